//! `xsieve apply` and `xsieve export`.

mod access;
mod applying;
mod examples;
mod page;
mod pruning;
mod secrets;
mod warnings;

use serde_json::{Value, json};

use crate::support::{ADMIN, Finished, Server, run, xsieve};

const QUIET: &str = "watch_host = false\n";

/// A team with a view, a feed and a subscription, which tells of loads above 5.
const SITE: &str = r#"
label = "north/site"

[[subscription]]
name = "Load"
team = "ops"
view = "v"
xpath = "//h[@load > 5]"
channels = ["room"]

[[channel]]
name = "room"
team = "ops"
kind = "feed"

[[view]]
name = "v"
split = "/c/h"
key = "@n"

[[team]]
name = "ops"
members = ["ada"]
"#;

/// This goes after `SITE`, which ends with its team.
const ROTATION: &str = "rotation = { members = ['ADA'], period = '168h', \
    hand_over = 2027-01-04T09:00:00, timezone = 'Europe/Rome' }\n";

/// A broker, and a folder of files for it.
struct Site {
    server: Server,
    /// This is the token of the subscriber `ada`.
    ada: String,
    variables: Vec<(String, String)>,
}

impl Site {
    async fn start(config: &str) -> Self {
        let server = Server::start(&format!("{QUIET}{config}"));
        Self {
            ada: server.add_user("ada", "subscriber").await,
            server,
            variables: Vec::new(),
        }
    }

    fn write(&self, name: &str, text: &str) {
        std::fs::write(self.server.file(name), text).unwrap();
    }

    fn run_as(&self, token: &str, arguments: &[&str]) -> Finished {
        let mut command = xsieve();
        command.args(arguments).current_dir(self.server.folder());
        command
            .env("XSIEVE_URL", &self.server.url)
            .env("XSIEVE_TOKEN", token);
        command.envs(self.variables.iter().cloned());
        run(&mut command, b"")
    }

    fn try_apply_as(&self, token: &str, text: &str, flags: &[&str]) -> Finished {
        self.write("site.toml", text);
        self.run_as(token, &[&["apply", "site.toml"], flags].concat())
    }

    /// Returns all that it printed.
    #[track_caller]
    fn apply_as(&self, token: &str, text: &str, flags: &[&str]) -> String {
        let finished = self.try_apply_as(token, text, flags);
        assert_eq!(finished.code, 0, "{}", finished.stderr);
        finished.stdout + &finished.stderr
    }

    #[track_caller]
    fn apply(&self, text: &str, flags: &[&str]) -> String {
        self.apply_as(ADMIN, text, flags)
    }

    fn export(&self) -> String {
        self.server.run_client(&["export"]).stdout
    }

    /// Checks that applying the text prints no difference, and audits none.
    async fn assert_changes_nothing(&self, token: &str, text: &str) {
        let audited = self.server.list("/audit?limit=1000").await;
        assert_has(&self.apply_as(token, text, &[]), "Nothing to change");
        assert_eq!(self.server.list("/audit?limit=1000").await, audited);
    }

    async fn names_of_adas(&self, list: &str) -> Vec<Value> {
        let items = self.server.list_as(&self.ada, list).await;
        items.iter().map(|item| item["name"].clone()).collect()
    }

    async fn post_as_ada(&self, path: &str, body: Value) -> Value {
        self.server
            .ok(&self.ada, &format!("POST {path}"), body)
            .await
    }

    async fn acknowledge_one_alert(&self) -> Value {
        self.server.publish_overloaded(1).await;
        self.post_as_ada("/alerts/ack", json!({})).await;
        self.server.list_as(&self.ada, "/alerts").await.remove(0)
    }
}

#[track_caller]
fn assert_has(printed: &str, part: &str) {
    assert!(printed.contains(part), "{part:?} is not in:\n{printed}");
}
