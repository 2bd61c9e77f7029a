//! Ada's things, which the rules name in braces. Each is made when a rule asks for it.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicU32, Ordering};

use regex::Regex;
use serde_json::{Value, json};
use tokio::sync::OnceCell;
use xsieve_testkit::eventually;

use crate::support::soap::{SIMPLE_DIALECT, SoapClient, notify, subscribe};
use crate::support::{ADMIN, Server, text};

/// This word is in ada's data, which administrators may read.
pub const IN_HER_DATA: &str = "Classified";
/// This word is in the names of ada's own things, which administrators may not read.
pub const IN_HER_NAMES: &str = "Personal";
/// This word is in the name of ada's channel, which only a few routes show to administrators.
pub const IN_HER_CHANNEL: &str = "Handheld";

static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\{(\w+)\}").unwrap());

/// Returns a name that nothing has yet.
fn fresh_name() -> String {
    static NEXT: AtomicU32 = AtomicU32::new(0);
    format!("n{}", NEXT.fetch_add(1, Ordering::Relaxed))
}

fn id_of(thing: &Value) -> String {
    text(&thing["id"]).to_owned()
}

fn last_segment(url: &str) -> String {
    url.rsplit('/').next().unwrap().to_owned()
}

/// The things that others are built on are made once, so that those in one request fit together.
pub struct Things<'a> {
    server: &'a Server,
    adas_token: &'a str,
    view: OnceCell<String>,
    feed: OnceCell<Value>,
    subscription: OnceCell<String>,
    table: OnceCell<String>,
}

impl<'a> Things<'a> {
    pub fn new(server: &'a Server, adas_token: &'a str) -> Self {
        Self {
            server,
            adas_token,
            view: OnceCell::new(),
            feed: OnceCell::new(),
            subscription: OnceCell::new(),
            table: OnceCell::new(),
        }
    }

    /// Replaces each name in braces with the id or the name of such a thing.
    pub async fn fill_in(&self, template: &str) -> String {
        let mut filled = template.to_owned();
        for found in PLACEHOLDER.captures_iter(template) {
            let value = self.named(&found[1]).await;
            filled = filled.replacen(&found[0], &value, 1);
        }
        filled
    }

    /// Makes the things that have her words in them, so that a list has something to give away.
    pub async fn make_confidential_ones(&self) {
        self.token().await;
        self.board().await;
        self.silence().await;
        self.pattern().await;
        self.delivery().await;
    }

    async fn named(&self, name: &str) -> String {
        match name {
            "address" => self.email_channel().await,
            "alert" => self.alert().await,
            "board" => id_of(&self.board().await),
            "board_secret" => last_segment(text(&self.board().await["url"])),
            "calendar_secret" => self.calendar_secret().await,
            "channel" => id_of(self.feed().await),
            "delivery" => self.delivery().await,
            "feed_secret" => self.feed_secret().await,
            "for_owners" => self.subscription_for_owners().await,
            "fresh" => fresh_name(),
            "invitation" => self.invitation().await,
            "jobs" => self.view_of_jobs().await,
            "notify" => notify(self.view().await, "<c/>"),
            "pattern" => self.pattern().await,
            "producer" => self.producer().await,
            "publication" => self.publication().await,
            "publisher" => self.publisher().await,
            "pull_point" => last_segment(&self.pull_point_address().await),
            "service" => self.heartbeat_service().await,
            "silence" => self.silence().await,
            "simple" => SIMPLE_DIALECT.to_owned(),
            "soap_subscription" => self.soap_subscription().await,
            "subscription" => self.subscription().await.to_owned(),
            "suggestion" => self.suggestion().await,
            "table" => self.table().await.to_owned(),
            "team" => self.team().await,
            "token" => self.token().await,
            "trace" => self.trace().await,
            "user" => self.user().await,
            "view" => self.view().await.to_owned(),
            _ => panic!("the table names the unknown thing {name:?}"),
        }
    }

    async fn as_ada(&self, route: &str, body: Value) -> Value {
        self.server.ok(self.adas_token, route, body).await
    }

    async fn adas_list(&self, path: &str) -> Vec<Value> {
        self.server.list_as(self.adas_token, path).await
    }

    async fn publication(&self) -> String {
        let history = format!("/views/{}/history", self.view().await);
        id_of(&self.adas_list(&history).await[0])
    }

    async fn user(&self) -> String {
        let user = json!({"name": fresh_name()});
        id_of(&self.server.ok(ADMIN, "POST /users", user).await)
    }

    async fn team(&self) -> String {
        let name = fresh_name();
        let team = json!({"members": ["ada"], "rotation": {
            "members": ["ada"], "period": "7d", "hand_over": "2027-01-04 09:00", "timezone": "UTC",
            "overrides": [{"user": "ada", "from": "2900-01-01 09:00", "until": "2900-01-02 09:00"}],
        }});
        self.server
            .ok(ADMIN, &format!("PUT /teams/{name}"), team)
            .await;
        name
    }

    async fn calendar_secret(&self) -> String {
        let route = format!("GET /teams/{}/rotation", self.team().await);
        let rotation = self.as_ada(&route, Value::Null).await;
        last_segment(text(&rotation["calendar_url"]).trim_end_matches("/on-call.ics"))
    }

    async fn invitation(&self) -> String {
        let invitation = json!({"role": "subscriber"});
        id_of(&self.server.ok(ADMIN, "POST /invitations", invitation).await)
    }

    async fn token(&self) -> String {
        let token = json!({"name": IN_HER_NAMES});
        id_of(&self.as_ada("POST /tokens", token).await)
    }

    async fn board(&self) -> Value {
        self.as_ada("POST /boards", json!({"name": IN_HER_NAMES}))
            .await
    }

    async fn view(&self) -> &str {
        let make = async || {
            let name = fresh_name();
            let view = json!({"split": "/c/h", "key": "@n", "readers": []});
            self.as_ada(&format!("PUT /views/{name}"), view).await;

            let data = format!("<c><h n='{IN_HER_DATA}'/></c>");
            let publish = format!("POST /views/{name}/publications");
            self.as_ada(&publish, data.into()).await;
            name
        };
        self.view.get_or_init(make).await
    }

    /// Its one job belongs to ada.
    async fn view_of_jobs(&self) -> String {
        let name = fresh_name();
        let view = json!({"recipe": "slurm-jobs", "readers": []});
        self.as_ada(&format!("PUT /views/{name}"), view).await;
        let job = json!({"job_id": IN_HER_DATA, "user_name": "ada", "job_state": "RUNNING"});
        self.as_ada(
            &format!("POST /views/{name}/publications"),
            json!({"jobs": [job]}),
        )
        .await;
        name
    }

    async fn subscription_for_owners(&self) -> String {
        let view = self.view_of_jobs().await;
        let subscription =
            json!({"name": "Jobs", "view": view, "xpath": "/json/jobs", "audience": "owners"});
        id_of(&self.as_ada("POST /subscriptions", subscription).await)
    }

    async fn heartbeat_service(&self) -> String {
        self.as_ada("POST /views/pulse/heartbeats/cron", json!(""))
            .await;
        "cron".to_owned()
    }

    async fn suggestion(&self) -> String {
        let suggestions = self.adas_list("/views/pulse/suggestions").await;
        text(&suggestions[0]["name"]).to_owned()
    }

    async fn feed(&self) -> &Value {
        let feed = json!({"kind": "feed", "name": IN_HER_CHANNEL});
        self.feed
            .get_or_init(|| self.as_ada("POST /channels", feed))
            .await
    }

    async fn feed_secret(&self) -> String {
        let url = text(&self.feed().await["url"]);
        last_segment(url.trim_end_matches("/rss"))
    }

    async fn email_channel(&self) -> String {
        let address = format!("{}@example.org", fresh_name());
        let channel = json!({"kind": "email", "address": address});
        id_of(&self.as_ada("POST /channels", channel).await)
    }

    /// The subscription has an open alert from the start, which is told to the feed.
    async fn subscription(&self) -> &str {
        let make = async || {
            let subscription = json!({
                "name": IN_HER_NAMES,
                "view": self.view().await,
                "xpath": "//h",
                "channels": [self.feed().await["id"]],
                "interval": "0s",
            });
            id_of(&self.as_ada("POST /subscriptions", subscription).await)
        };
        self.subscription.get_or_init(make).await
    }

    async fn pattern(&self) -> String {
        let events = json!({"e": {"subscription": self.subscription().await}});
        let pattern = json!({"name": IN_HER_NAMES, "pattern": {"detect": "e", "events": events}});
        id_of(&self.as_ada("POST /subscriptions", pattern).await)
    }

    async fn silence(&self) -> String {
        let silence = json!({"subscription": self.subscription().await, "for": "1h"});
        id_of(&self.as_ada("POST /silences", silence).await)
    }

    async fn alert(&self) -> String {
        let path = format!("/alerts?subscription={}", self.subscription().await);
        id_of(&self.adas_list(&path).await[0])
    }

    async fn delivery(&self) -> String {
        self.subscription().await;
        let channel = id_of(self.feed().await);
        let path = format!("/deliveries?channel={channel}&state=delivered");
        eventually("a delivery to ada's feed", async || {
            self.adas_list(&path).await.first().map(id_of)
        })
        .await
    }

    async fn table(&self) -> &str {
        let make = async || {
            let name = fresh_name();
            let create = format!("CREATE TABLE {name} (n INTEGER)");
            let table = json!({"create": create, "readers": [], "writers": []});
            self.as_ada("POST /tables", table).await;
            name
        };
        self.table.get_or_init(make).await
    }

    async fn producer(&self) -> String {
        let producer = json!({"table": self.table().await, "visible_to": []});
        id_of(&self.as_ada("POST /producers", producer).await)
    }

    async fn trace(&self) -> String {
        let name = fresh_name();
        let import = format!("POST /traces/{name}/import?visible_to=");
        let events = json!([{"ph": "X", "ts": 1, "dur": 1, "name": IN_HER_DATA}]);
        self.as_ada(&import, events).await;
        name
    }

    async fn publisher(&self) -> String {
        let publisher = json!({"name": "p", "topics": [self.view().await]});
        id_of(&self.as_ada("POST /publishers", publisher).await)
    }

    async fn pull_point_address(&self) -> String {
        let client = SoapClient::new(self.server, self.adas_token);
        client.ask_broker("<n:CreatePullPoint/>").await.address()
    }

    async fn soap_subscription(&self) -> String {
        let request = subscribe(&self.pull_point_address().await, "");
        let client = SoapClient::new(self.server, self.adas_token);
        last_segment(&client.ask_broker(&request).await.address())
    }
}
