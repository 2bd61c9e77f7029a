//! `xsieve serve` on loopback, and its API.

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use reqwest::header::HeaderMap;
use reqwest::redirect::Policy;
use reqwest::{Client, Method, Response};
use serde_json::{Value, json};
use tempfile::TempDir;
use xsieve_testkit::eventually;

use super::{Finished, run, xsieve};

/// This token is the administrator's.
pub const ADMIN: &str = "the-admin-token";
pub const ALLOW_LOOPBACK: &str = "[callbacks]\nallow_networks = ['127.0.0.0/8']\n";
pub const QUICK_RETRIES: &str =
    "[delivery]\nretry = ['1s', '1s', '1s', '1s', '1s', '1s', '1s', '1s']\n";

/// Returns the string that a JSON value must be.
#[track_caller]
pub fn text(value: &Value) -> &str {
    let Some(text) = value.as_str() else {
        panic!("{value} is not a string");
    };
    text
}

pub struct ApiReply {
    pub status: u16,
    pub headers: HeaderMap,
    /// The body is null if it was not JSON.
    pub body: Value,
}

impl ApiReply {
    /// Checks that the reply is a problem with this status, whose detail contains `cause`.
    #[track_caller]
    pub fn assert_problem(&self, status: u16, cause: &str) {
        assert_eq!(self.status, status, "{}", self.body);
        let detail = text(&self.body["detail"]);
        assert!(detail.contains(cause), "{cause:?} is not in: {detail}");
    }
}

/// The process is killed when this is dropped.
pub struct Server {
    pub url: String,
    /// This client follows no redirect and keeps no cookie.
    pub http: Client,
    process: Child,
    folder: TempDir,
}

impl Drop for Server {
    fn drop(&mut self) {
        self.kill();
    }
}

impl Server {
    pub fn start(config: &str) -> Self {
        let folder = Self::folder_with(config);
        let mut process = launch(folder.path());
        Self {
            url: read_url(&mut process),
            http: http_client(),
            process,
            folder,
        }
    }

    /// Makes a folder that has only this configuration.
    pub fn folder_with(config: &str) -> TempDir {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("xsieve.toml"), config).unwrap();
        folder
    }

    /// Returns the command that serves from a folder, on a free port.
    pub fn command(folder: &Path) -> Command {
        let mut command = xsieve();
        command.args(["serve", "--config", "xsieve.toml"]);
        command.args(["--listen", "127.0.0.1:0"]);
        command.current_dir(folder);
        command.env("XSIEVE_ADMIN_TOKEN", ADMIN);
        command
    }

    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// Returns the path of a file beside the configuration.
    pub fn file(&self, name: &str) -> PathBuf {
        self.folder().join(name)
    }

    /// Kills the process as `kill -9` does, and starts another on its data, at a new URL.
    pub fn crash_and_restart(&mut self) {
        self.kill();
        self.process = launch(self.folder());
        self.url = read_url(&mut self.process);
    }

    fn kill(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }

    /// Returns the most bytes of memory that the process has held so far.
    #[cfg(target_os = "linux")]
    pub fn peak_memory(&self) -> usize {
        let status =
            std::fs::read_to_string(format!("/proc/{}/status", self.process.id())).unwrap();
        let (_, rest) = status.split_once("VmHWM:").unwrap();
        let kibibytes: usize = rest.split_whitespace().next().unwrap().parse().unwrap();
        kibibytes << 10
    }

    /// Runs a command that must succeed, as the administrator.
    #[track_caller]
    pub fn run_client(&self, arguments: &[&str]) -> Finished {
        let mut command = xsieve();
        command.args(arguments);
        command.env("XSIEVE_URL", &self.url);
        command.env("XSIEVE_TOKEN", ADMIN);
        let finished = run(&mut command, b"");
        assert_eq!(finished.code, 0, "{arguments:?}: {}", finished.stderr);
        finished
    }

    /// Gets a path outside the API, with no login.
    pub async fn fetch(&self, path: &str) -> Response {
        let url = format!("{}{path}", self.url);
        self.http.get(url).send().await.unwrap()
    }

    /// Returns the value of a metric that has no labels.
    pub async fn metric(&self, name: &str) -> usize {
        let metrics = self.fetch("/metrics").await.text().await.unwrap();
        let start = format!("xsieve_{name} ");
        let value = metrics.lines().find_map(|line| line.strip_prefix(&start));
        value.expect(name).parse().unwrap()
    }

    /// Calls a route of the API, such as `PUT /views/v`. An empty token is not sent. A body that
    /// is a string is sent as it is, and any other as JSON.
    pub async fn call(&self, token: &str, route: &str, body: Value) -> ApiReply {
        let (method, path) = route.split_once(' ').unwrap();
        let method: Method = method.parse().unwrap();
        let url = format!("{}/api/v1{path}", self.url);
        let body = match body {
            Value::String(raw) => raw,
            other => other.to_string(),
        };

        let mut request = self.http.request(method, url).body(body);
        if !token.is_empty() {
            request = request.bearer_auth(token);
        }

        let response = request.send().await.unwrap();
        ApiReply {
            status: response.status().as_u16(),
            headers: response.headers().clone(),
            body: response.json().await.unwrap_or_default(),
        }
    }

    /// Calls a route that must succeed, and returns the reply's body.
    pub async fn ok(&self, token: &str, route: &str, body: Value) -> Value {
        let ApiReply { status, body, .. } = self.call(token, route, body).await;
        assert!((200..300).contains(&status), "{route}: {status} {body}");
        body
    }

    pub async fn get_as(&self, token: &str, path: &str) -> Value {
        self.ok(token, &format!("GET {path}"), json!("")).await
    }

    pub async fn get(&self, path: &str) -> Value {
        self.get_as(ADMIN, path).await
    }

    /// Returns the items on the first page of a list.
    pub async fn list_as(&self, token: &str, path: &str) -> Vec<Value> {
        let page = self.get_as(token, path).await;
        page["items"].as_array().unwrap().clone()
    }

    pub async fn list(&self, path: &str) -> Vec<Value> {
        self.list_as(ADMIN, path).await
    }

    /// Returns the new user's token.
    pub async fn add_user(&self, name: &str, role: &str) -> String {
        let user = json!({"name": name, "role": role});
        let made = self.ok(ADMIN, "POST /users", user).await;
        text(&made["token"]).to_owned()
    }

    /// Makes the view `v` and a channel, and subscribes a user to the hosts with a load above 5.
    /// Returns the channel.
    pub async fn subscribe_as(&self, token: &str, channel: Value) -> Value {
        let view = json!({"split": "/c/h", "key": "@n"});
        self.ok(ADMIN, "PUT /views/v", view).await;
        self.ok(token, "PATCH /me", json!({"interval": "0s"})).await;

        let channel = self.ok(token, "POST /channels", channel).await;
        let subscription = json!({
            "name": "Load",
            "view": "v",
            "xpath": "//h[@load > 5]",
            "channels": [channel["id"]],
        });
        self.ok(token, "POST /subscriptions", subscription).await;
        channel
    }

    pub async fn subscribe(&self, channel: Value) -> Value {
        self.subscribe_as(ADMIN, channel).await
    }

    /// Publishes a snapshot of this many overloaded hosts, named from `h0` on.
    pub async fn publish_overloaded(&self, count: usize) {
        let hosts: String = (0..count)
            .map(|number| format!("<h n='h{number}' load='9'/>"))
            .collect();
        let snapshot = format!("<c>{hosts}</c>");
        self.ok(ADMIN, "POST /views/v/publications", snapshot.into())
            .await;
    }

    /// Waits until the administrator's newest delivery has had an attempt, and returns it.
    pub async fn attempted_delivery(&self) -> Value {
        eventually("an attempt", async || {
            let newest = self.list("/deliveries").await.into_iter().next()?;
            newest["attempts"][0].is_object().then_some(newest)
        })
        .await
    }
}

fn launch(folder: &Path) -> Child {
    let mut command = Server::command(folder);
    command.env("XSIEVE_LOG", "error").stdout(Stdio::piped());
    command.spawn().unwrap()
}

/// The broker prints its URL at the end of its first line, once it listens.
fn read_url(process: &mut Child) -> String {
    let mut stdout = BufReader::new(process.stdout.as_mut().unwrap());
    let mut greeting = String::new();
    stdout.read_line(&mut greeting).unwrap();

    let url = greeting.split_whitespace().last();
    url.expect("the broker did not start").to_owned()
}

pub fn http_client() -> Client {
    #[allow(deprecated, reason = "the binary uses this provider")]
    let _ = rustls::crypto::ring::default_provider().install_default();

    Client::builder()
        .no_proxy()
        .redirect(Policy::none())
        .timeout(Duration::from_secs(60))
        .build()
        .unwrap()
}
