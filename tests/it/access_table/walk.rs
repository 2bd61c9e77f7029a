//! Every rule is tried as nobody, as each role and as the owner.
//!
//! A route must let in exactly its audience. Whether it does or not, its answer must show nothing
//! of ada's that the visitor may not read.

use std::path::Path;

use reqwest::Method;
use serde_json::json;
use url::form_urlencoded;
use xsieve_testkit::{ClosedPort, SmtpSink};

use super::things::{IN_HER_CHANNEL, IN_HER_DATA, IN_HER_NAMES, Things};
use super::{AccessRule, Audience, Visitor};
use crate::support::soap::SOAP_11;
use crate::support::{ADMIN, Browser, Server, run, xsieve};

/// The routes of heartbeats, alerts and suggestions need views with recipes.
const PULSE: &str = "
[[view]]
name = 'pulse'
recipe = 'heartbeat'
readers = ['ada']
writers = ['ada']

[[view]]
name = 'firing'
recipe = 'prometheus-alerts'
readers = ['ada']
writers = ['ada']

[[source]]
view = 'pulse'
kind = 'heartbeat'
within = '1h'
";

/// The routes of links need a link to another site, though it need not be up.
fn link_config(nats: &ClosedPort, key_folder: &Path) -> String {
    let key = key_folder.join("key");
    let made = run(xsieve().arg("site-key").arg(&key), b"");
    assert_eq!(made.code, 0, "{}", made.stderr);

    let address = nats.address();
    let key = key.display();
    format!(
        "[nats]\nurl = 'nats://{address}'\nsite = 's'\nsigning_key.file = '{key}'\n\
         [[nats.export]]\nview = 'x'\n"
    )
}

struct Login {
    name: &'static str,
    token: String,
}

/// A visitor calls the API and the protocols with a token, and the pages with a session.
struct VisitorSession<'a> {
    server: &'a Server,
    visitor: Visitor,
    login: Option<Login>,
    browser: Browser,
    csrf_token: String,
}

struct Verdict {
    is_allowed: bool,
    /// This is all that the visitor gets to read.
    shown: String,
}

impl<'a> VisitorSession<'a> {
    async fn open(server: &'a Server, visitor: Visitor) -> Self {
        let new_user = async |name, role| Login {
            name,
            token: server.add_user(name, role).await,
        };
        let login = match visitor {
            Visitor::Nobody => None,
            Visitor::Subscriber => Some(new_user("subscriber", "subscriber").await),
            Visitor::Publisher => Some(new_user("publisher", "publisher").await),
            Visitor::Ada => Some(new_user("ada", "publisher").await),
            Visitor::Admin => Some(Login {
                name: "admin",
                token: ADMIN.to_owned(),
            }),
        };

        let mut session = Self {
            server,
            visitor,
            login,
            browser: Browser::new(server),
            csrf_token: String::new(),
        };
        session.sign_in().await;
        session
    }

    async fn sign_in(&mut self) {
        self.browser = Browser::new(self.server);
        let page = match &self.login {
            Some(login) => self.browser.sign_in(login.name, &login.token).await,
            None => self.browser.open("/login").await,
        };
        assert_eq!(page.status, 200, "{:?} cannot sign in", self.visitor);
        self.csrf_token = page.csrf_token();
    }

    async fn try_rule(&mut self, rule: &AccessRule, things: &Things<'_>) -> Verdict {
        let path = things.fill_in(rule.path).await;
        let body = things.fill_in(rule.body).await;

        if path.starts_with("/api/") {
            return self.call(&rule.method, &path, body).await;
        }
        if path.starts_with("/wsn/") {
            return self
                .call(&rule.method, &path, SOAP_11.envelope(&body))
                .await;
        }
        if path.starts_with("/R-GMA/") {
            let mut verdict = self.call(&rule.method, &path, body).await;
            // A servlet answers 200 with a permanent or a temporary error in its XML.
            if verdict.shown.contains("<p m=") || verdict.shown.contains("<t m=") {
                verdict.is_allowed = false;
            }
            return verdict;
        }

        let verdict = self.visit(&rule.method, &path, &body).await;
        let may_end_session = matches!(rule.path, "/logout" | "/settings/password");
        if may_end_session {
            self.sign_in().await;
        }
        verdict
    }

    async fn call(&self, method: &Method, path: &str, body: String) -> Verdict {
        let url = format!("{}{path}", self.server.url);
        let mut request = self.server.http.request(method.clone(), url).body(body);
        if let Some(login) = &self.login {
            request = request.bearer_auth(&login.token);
        }

        let response = request.send().await.unwrap();
        let is_allowed = response.status().is_success();
        let media_type = response.headers().get("content-type");
        let is_endless = media_type.is_some_and(|media_type| media_type == "text/event-stream");
        let shown = if is_endless {
            String::new()
        } else {
            response.text().await.unwrap()
        };
        Verdict { is_allowed, shown }
    }

    async fn visit(&mut self, method: &Method, path: &str, body: &str) -> Verdict {
        let page = if method == Method::POST {
            let mut fields = vec![("csrf".to_owned(), self.csrf_token.clone())];
            fields.extend(form_urlencoded::parse(body.as_bytes()).into_owned());
            self.browser.post(path, &fields).await
        } else {
            self.browser.get(path).await
        };

        // A page also refuses by a redirect: to the login, or to a page that shows an error.
        let notice = self.browser.take_notice().unwrap_or_default();
        let is_sent_to_login = page
            .location()
            .is_some_and(|target| target.starts_with("/login?"));
        let is_refused = page.status >= 400 || is_sent_to_login || notice["kind"] == "error";
        Verdict {
            is_allowed: !is_refused,
            shown: format!("{}{}", page.html, notice["text"]),
        }
    }
}

/// Returns the words that a visitor must not find in the answer.
fn hidden_words(rule: &AccessRule, visitor: Visitor) -> &'static [&'static str] {
    let has_her_secret =
        rule.path.contains("{feed_secret}") || rule.path.contains("{board_secret}");
    if visitor == Visitor::Ada || has_her_secret {
        return &[];
    }
    if visitor != Visitor::Admin {
        return &[IN_HER_DATA, IN_HER_NAMES, IN_HER_CHANNEL];
    }

    // An administrator looks after everyone's deliveries, and these name their channels.
    let is_administering = rule.audience == Audience::Admin || rule.path.contains("/deliveries/");
    if is_administering {
        return &[];
    }
    // An export has the channels that a rotation counts on, or it could not rebuild the site.
    if matches!(rule.path, "/api/v1/site/export" | "/site-files/export") {
        return &[IN_HER_NAMES];
    }
    &[IN_HER_NAMES, IN_HER_CHANNEL]
}

fn faults_in(verdict: &Verdict, rule: &AccessRule, visitor: Visitor) -> Vec<String> {
    let request = format!("{} {} as {visitor:?}", rule.method, rule.path);
    let mut faults = Vec::new();

    let should_be_allowed = rule.audience.includes(visitor);
    if verdict.is_allowed && !should_be_allowed {
        faults.push(format!("{request} is allowed"));
    }
    if !verdict.is_allowed && should_be_allowed {
        faults.push(format!("{request} is refused: {}", verdict.shown));
    }

    for word in hidden_words(rule, visitor) {
        if verdict.shown.contains(word) {
            faults.push(format!("{request} shows what is {word}"));
        }
    }
    faults
}

#[tokio::test]
async fn every_route_keeps_its_rule() {
    let sink = SmtpSink::start();
    let nats = ClosedPort::reserve();
    let key_folder = tempfile::tempdir().unwrap();
    let link = link_config(&nats, key_folder.path());
    let server = Server::start(&format!(
        "watch_host = false\n{}{PULSE}{link}",
        sink.config()
    ));

    let open_table = json!({"create": "CREATE TABLE Open (n INTEGER)"});
    server.ok(ADMIN, "POST /tables", open_table).await;

    let ada = VisitorSession::open(&server, Visitor::Ada).await;
    let adas_token = ada.login.as_ref().unwrap().token.clone();
    let mut sessions = [
        VisitorSession::open(&server, Visitor::Nobody).await,
        VisitorSession::open(&server, Visitor::Subscriber).await,
        VisitorSession::open(&server, Visitor::Publisher).await,
        ada,
        VisitorSession::open(&server, Visitor::Admin).await,
    ];

    Things::new(&server, &adas_token)
        .make_confidential_ones()
        .await;

    let mut faults = Vec::new();
    for rule in AccessRule::all() {
        let mut things = Things::new(&server, &adas_token);
        for session in &mut sessions {
            let verdict = session.try_rule(&rule, &things).await;
            faults.extend(faults_in(&verdict, &rule, session.visitor));

            // The request may have changed or deleted what it named.
            if verdict.is_allowed && rule.method != Method::GET {
                things = Things::new(&server, &adas_token);
            }
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}
