//! What ada does at a site, and all that she is answered.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use reqwest::Method;
use serde_json::{Value, json};
use url::form_urlencoded;

use super::site::SiteOnTestClock;
use crate::access_table::AccessRule;
use crate::support::soap::{
    SIMPLE_DIALECT, SOAP_11, content_filter, select, subscribe, topic_filter,
};
use crate::support::{ADMIN, Browser, text};

const PRYING: &str = include_str!("prying.txt");

/// Two of these would end her session. The stream never ends, and has the reports that she fetches
/// one by one. The metrics are totals for the whole site, and need no login.
const LEFT_OUT: [&str; 4] = [
    "/logout",
    "/settings/password",
    "/api/v1/reports/stream",
    "/metrics",
];

static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\{(\w+)\}").unwrap());
/// Ids come from one sequence for everybody, and secrets are random.
static ID_OR_SECRET: LazyLock<Regex> = LazyLock::new(|| {
    let patterns = [
        r"127\.0\.0\.1:\d+",
        r#""code":"\w{5}""#,
        r"trace fresh \w+",
        r#"whsec_[^"<]+"#,
        // Unicode's word boundary would make the search of every page many times slower.
        r"(?-u:\b)[a-z]{2,4}_[\w-]{10,}",
        r"[\w-]{32,}",
        r"\d{6,}",
    ];
    Regex::new(&patterns.join("|")).unwrap()
});

/// Each of these would tell of others' records, if it were given them.
fn subscriptions_of_ada() -> Vec<Value> {
    vec![
        json!({"xpath": "//h[count(../h) > 1 or following-sibling::h]"}),
        json!({"xpath": "/c[sum(h/@load) > 6]", "message": "{count(//*)} {h/@n} {h/@peers}"}),
        json!({"xpath": "/c/h[1]", "watch": "count(//disk)"}),
        json!({"xpath": "//h[change(@load, '10m') > 0]"}),
        json!({"xpath": "//h[@load > 3]", "for": "90s", "clear": "count(../h) > 1 or @load < 2"}),
        json!({"xpath": "//disk[count(//disk[count(//disk[count(//disk) > 0]) > 0]) > 0]"}),
        json!({"xpath": "//h[@load > 5]", "view": "*"}),
    ]
}

pub struct Visit<'s> {
    site: &'s SiteOnTestClock,
    token: String,
    /// These are what the names in braces stand for.
    things: BTreeMap<&'static str, String>,
}

impl<'s> Visit<'s> {
    pub async fn prepare(site: &'s SiteOnTestClock, view: &Value) -> Self {
        let mut visit = Self {
            site,
            token: ADMIN.into(),
            things: BTreeMap::new(),
        };
        visit.set_up_as_administrator(view).await;
        visit.subscribe().await;
        visit.subscribe_by_soap().await;
        visit
    }

    async fn set_up_as_administrator(&mut self, view: &Value) {
        self.ok("PUT /views/v", view.clone()).await;
        let for_owners = json!({
            "name": "Yours", "view": "v", "audience": "owners",
            "xpath": "//h[@load > 4 or count(../h) > 3]", "message": "{sum(//@load)}",
        });
        self.make("for_owners", "POST /subscriptions", for_owners)
            .await;
        self.ok("POST /users", json!({"name": "bob"})).await;
        let ada = self
            .ok("POST /users", json!({"name": "ada", "role": "publisher"}))
            .await;
        self.token = text(&ada["token"]).into();
        self.things.insert("view", "v".into());
        self.things.insert("simple", SIMPLE_DIALECT.into());
    }

    async fn subscribe(&mut self) {
        // The pull point is told at once, so the two never race for their place in the log.
        self.ok("PATCH /me", json!({"schedule": "* * * * *"})).await;
        let feed = self
            .make("channel", "POST /channels", json!({"kind": "feed"}))
            .await;
        let feed_url = text(&feed["url"]).trim_end_matches("/rss");
        self.things.insert("feed_secret", last_segment(feed_url));
        let board = self
            .make("board", "POST /boards", json!({"name": "Mine"}))
            .await;
        self.things
            .insert("board_secret", last_segment(text(&board["url"])));

        for (number, mut subscription) in subscriptions_of_ada().into_iter().enumerate() {
            subscription["name"] = format!("Number {number}").into();
            subscription["channels"] = json!([feed["id"]]);
            if subscription["view"].is_null() {
                subscription["view"] = "v".into();
            }
            self.make("subscription", "POST /subscriptions", subscription)
                .await;
        }
        let events = json!({"e": {"subscription": self.things["subscription"]}});
        let pattern = json!({"detect": "e", "events": events});
        let pattern = json!({"name": "Pattern", "pattern": pattern, "channels": [feed["id"]]});
        self.make("pattern", "POST /subscriptions", pattern).await;
    }

    async fn subscribe_by_soap(&mut self) {
        let made = self.call_soap("<n:CreatePullPoint/>").await;
        let pull_point = select(&made, "//Address");
        self.things.insert("pull_point", last_segment(&pull_point));
        let filters = topic_filter("v") + &content_filter("count(//h) > 1 or //@load > 5");
        let made = self.call_soap(&subscribe(&pull_point, &filters)).await;
        self.things.insert(
            "soap_subscription",
            last_segment(&select(&made, "//Address")),
        );
    }

    pub async fn publish(&mut self, scope: &str, xml: String) {
        let path = format!("/api/v1/views/v/publications?scope={scope}");
        let (status, reply) = self.call(ADMIN, Method::POST, &path, xml).await;
        assert_eq!(status, 200, "{reply}");
        self.site.let_pass("1m").await;
    }

    /// Gives each reply after its request. Those that only read come first, as others delete
    /// things.
    pub async fn request_everything(mut self) -> Vec<String> {
        let mut requests = Vec::new();
        for (thing, list, item) in [
            ("alert", "/alerts", "/api/v1/alerts/ID"),
            ("alert", "/alerts", "/api/v1/alerts/ID/why"),
            ("delivery", "/deliveries", "/api/v1/deliveries/ID/report"),
            (
                "publication",
                "/views/v/history",
                "/api/v1/views/v/history/ID",
            ),
        ] {
            let page = self.ok(&format!("GET {list}?limit=1000"), json!("")).await;
            for listed in page["items"].as_array().unwrap() {
                let id = text(&listed["id"]);
                self.things.insert(thing, id.into());
                requests.push((Method::GET, item.replace("ID", id), String::new()));
            }
        }
        for line in PRYING.lines().filter(|line| line.starts_with(['G', 'P'])) {
            let (method, rest) = line.split_once(' ').unwrap();
            let (path, body) = rest.split_once(' ').unwrap_or((rest, ""));
            requests.push((
                method.parse().unwrap(),
                self.fill_in(path),
                self.fill_in(body),
            ));
        }
        for rule in AccessRule::all() {
            if !LEFT_OUT.contains(&rule.path) {
                requests.push((
                    rule.method,
                    self.fill_in(rule.path),
                    self.fill_in(rule.body),
                ));
            }
        }

        requests.sort_by_key(|(method, path, _)| {
            (
                method == Method::DELETE || path.ends_with("/delete"),
                method != Method::GET,
            )
        });

        let mut browser = Browser::at(&self.site.url, &self.site.http);
        let csrf_token = browser.sign_in("ada", &self.token).await.csrf_token();
        let mut replies = Vec::new();
        for (method, path, body) in requests {
            let request = format!("{method} {path} {body}");
            let (status, reply) = if path.starts_with("/api/") || path.starts_with("/R-GMA/") {
                self.call(&self.token, method, &path, body).await
            } else if path.starts_with("/wsn/") {
                self.call(&self.token, method, &path, SOAP_11.envelope(&body))
                    .await
            } else {
                browse(&mut browser, &csrf_token, method, &path, &body).await
            };
            assert!(
                status < 500 || path.starts_with("/wsn/"),
                "{request}: {reply}"
            );
            let whole = format!("{request}\n{status}\n{}", reply.replace("},{", "},\n{"));
            replies.push(ID_OR_SECRET.replace_all(&whole, "ID").into_owned());
        }
        replies
    }

    /// A thing that ada does not have stands for itself.
    fn fill_in(&self, template: &str) -> String {
        let thing = |found: &Captures| {
            self.things
                .get(&found[1])
                .cloned()
                .unwrap_or(found[1].into())
        };
        PLACEHOLDER.replace_all(template, thing).into_owned()
    }

    async fn make(&mut self, thing: &'static str, route: &str, body: Value) -> Value {
        let made = self.ok(route, body).await;
        self.things.insert(thing, text(&made["id"]).into());
        made
    }

    async fn ok(&self, route: &str, body: Value) -> Value {
        let (method, path) = route.split_once(' ').unwrap();
        let path = format!("/api/v1{path}");
        let (status, reply) = self
            .call(
                &self.token,
                method.parse().unwrap(),
                &path,
                body.to_string(),
            )
            .await;
        assert!(status < 300, "{route}: {reply}");
        serde_json::from_str(&reply).unwrap()
    }

    async fn call_soap(&self, operation: &str) -> String {
        let envelope = SOAP_11.envelope(operation);
        let (status, reply) = self
            .call(&self.token, Method::POST, "/wsn/broker", envelope)
            .await;
        assert_eq!(status, 200, "{reply}");
        reply
    }

    async fn call(&self, token: &str, method: Method, path: &str, body: String) -> (u16, String) {
        let request = self
            .site
            .http
            .request(method, format!("{}{path}", self.site.url));
        let response = request.bearer_auth(token).body(body).send().await.unwrap();
        (response.status().as_u16(), response.text().await.unwrap())
    }
}

async fn browse(
    browser: &mut Browser,
    csrf_token: &str,
    method: Method,
    path: &str,
    body: &str,
) -> (u16, String) {
    let page = if method == Method::POST {
        let mut fields = vec![("csrf".to_owned(), csrf_token.to_owned())];
        fields.extend(form_urlencoded::parse(body.as_bytes()).into_owned());
        browser.post(path, &fields).await
    } else {
        browser.get(path).await
    };
    let notice = browser.take_notice().unwrap_or_default();
    (page.status, format!("{}{notice}", page.html))
}

fn last_segment(url: &str) -> String {
    url.rsplit('/').next().unwrap().to_owned()
}
