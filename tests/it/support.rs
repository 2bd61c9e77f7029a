//! A real broker process, and a real receiver, on loopback.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Output, Stdio};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use axum::http::{HeaderMap, StatusCode};
use reqwest::Method;
use serde_json::{Value, json};
use tokio::net::TcpListener;

pub const ADMIN: &str = "the-admin-token";
pub const LOOPBACK: &str = "[callbacks]\nallow_networks = ['127.0.0.0/8']\n[delivery]\nretry = ['1s', '1s', '1s', '1s', '1s', '1s', '1s', '1s']\n";

pub fn xsieve() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_xsieve"));
    command.env_remove("XSIEVE_TOKEN").env_remove("XSIEVE_URL");
    command
}

/// The exit code, standard output and standard error.
pub fn run(command: &mut Command, input: &[u8]) -> (i32, String, String) {
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let mut stdin = child.stdin.take().unwrap();
    let Output {
        status,
        stdout,
        stderr,
    } = std::thread::scope(|scope| {
        scope.spawn(move || stdin.write_all(input));
        child.wait_with_output().unwrap()
    });
    (
        status.code().unwrap(),
        String::from_utf8(stdout).unwrap(),
        String::from_utf8(stderr).unwrap(),
    )
}

pub async fn eventually<T>(what: &str, mut look: impl AsyncFnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + Duration::from_secs(40);
    loop {
        if let Some(found) = look().await {
            return found;
        }
        assert!(Instant::now() < deadline, "never happened: {what}");
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
}

pub struct Server {
    child: Child,
    pub url: String,
    pub folder: Arc<tempfile::TempDir>,
    pub http: reqwest::Client,
}

impl Drop for Server {
    fn drop(&mut self) {
        self.kill();
    }
}

impl Server {
    pub fn start(config: &str) -> Self {
        let folder = Arc::new(tempfile::tempdir().unwrap());
        std::fs::write(folder.path().join("xsieve.toml"), config).unwrap();
        Self::start_in(folder)
    }

    pub fn command(folder: &std::path::Path) -> Command {
        let mut command = xsieve();
        command
            .args([
                "serve",
                "--config",
                "xsieve.toml",
                "--listen",
                "127.0.0.1:0",
            ])
            .current_dir(folder)
            .env("XSIEVE_ADMIN_TOKEN", ADMIN);
        command
    }

    pub fn start_in(folder: Arc<tempfile::TempDir>) -> Self {
        #[allow(deprecated, reason = "the provider that the binary uses")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let mut child = Self::command(folder.path())
            .env("XSIEVE_LOG", "error")
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let mut greeting = String::new();
        BufReader::new(child.stdout.as_mut().unwrap())
            .read_line(&mut greeting)
            .unwrap();
        let url = greeting
            .split_whitespace()
            .last()
            .expect("the broker did not start")
            .into();
        let http = reqwest::Client::builder()
            .no_proxy()
            .redirect(reqwest::redirect::Policy::none())
            .build()
            .unwrap();
        Self {
            child,
            url,
            folder,
            http,
        }
    }

    /// As `kill -9` does.
    pub fn kill(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }

    /// `route` is a method and a path. A string is sent as it is, and anything else as JSON.
    pub async fn call(&self, token: &str, route: &str, body: Value) -> (u16, Value) {
        let (method, path) = route.split_once(' ').unwrap();
        let mut request = self.http.request(
            method.parse::<Method>().unwrap(),
            format!("{}/api/v1{path}", self.url),
        );
        if !token.is_empty() {
            request = request.bearer_auth(token);
        }
        let response = request
            .body(body.as_str().map_or_else(|| body.to_string(), String::from))
            .send()
            .await
            .unwrap();
        (
            response.status().as_u16(),
            response.json().await.unwrap_or_default(),
        )
    }

    pub async fn ok(&self, token: &str, route: &str, body: Value) -> Value {
        let (status, reply) = self.call(token, route, body).await;
        assert!((200..300).contains(&status), "{route}: {status} {reply}");
        reply
    }

    pub async fn get(&self, path: &str) -> Value {
        self.ok(ADMIN, &format!("GET {path}"), json!("")).await
    }

    /// Makes the view `v`, and subscribes the administrator to its hosts with a load above 5.
    /// Returns the channel.
    pub async fn subscribe(&self, channel: Value) -> Value {
        self.ok(ADMIN, "PATCH /me", json!({"interval": "0s"})).await;
        self.ok(ADMIN, "PUT /views/v", json!({"split": "/c/h", "key": "@n"}))
            .await;
        let channel = self.ok(ADMIN, "POST /channels", channel).await;
        self.ok(
            ADMIN,
            "POST /subscriptions",
            json!({"name": "Load", "view": "v", "xpath": "//h[@load > 5]", "channels": [channel["id"]]}),
        )
        .await;
        channel
    }

    /// Publishes this many overloaded hosts.
    pub async fn publish(&self, count: usize) {
        let hosts: String = (0..count)
            .map(|n| format!("<h n='h{n}' load='9'/>"))
            .collect();
        self.ok(
            ADMIN,
            "POST /views/v/publications",
            format!("<c>{hosts}</c>").into(),
        )
        .await;
    }

    /// The newest delivery, once it has had an attempt.
    pub async fn attempted(&self) -> Value {
        eventually("an attempt", async || {
            Some(self.get("/deliveries").await["items"][0].clone())
                .filter(|newest| newest["attempts"][0].is_object())
        })
        .await
    }
}

#[derive(Clone)]
pub struct Receiver {
    pub url: String,
    pub calls: Arc<Mutex<Vec<(HeaderMap, String)>>>,
}

impl Receiver {
    pub async fn start(status: u16) -> Self {
        Self::on(TcpListener::bind("127.0.0.1:0").await.unwrap(), status)
    }

    /// A redirect leads to another of its own paths, where a call would be counted too.
    pub fn on(listener: TcpListener, status: u16) -> Self {
        let receiver = Self {
            url: format!("http://{}/hook", listener.local_addr().unwrap()),
            calls: Arc::default(),
        };
        let calls = receiver.calls.clone();
        let app = axum::Router::new().fallback(async move |headers: HeaderMap, body: String| {
            calls.lock().unwrap().push((headers, body));
            (
                StatusCode::from_u16(status).unwrap(),
                [("location", "/elsewhere"), ("retry-after", "600")],
                "<c><h n='polled' load='9'/></c>",
            )
        });
        tokio::spawn(async { axum::serve(listener, app).await });
        receiver
    }

    pub async fn call(&self, number: usize) -> (HeaderMap, String) {
        eventually("a call", async || {
            self.calls.lock().unwrap().get(number).cloned()
        })
        .await
    }
}
