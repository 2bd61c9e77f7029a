//! A server on loopback that answers as a test tells it to.

use std::sync::{Arc, Mutex};

use axum::Router;
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use serde_json::Value;
use tokio::net::TcpListener;

#[derive(Clone)]
pub struct Request {
    pub method: Method,
    pub uri: String,
    pub headers: HeaderMap,
    pub body: String,
}

impl Request {
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap()
    }
}

pub struct Receiver {
    pub url: String,
    accepted: Arc<Mutex<Vec<Request>>>,
}

impl Receiver {
    pub async fn start(answer: impl FnMut(&Request) -> (u16, String) + Send + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let receiver = Self {
            url: format!("http://{}", listener.local_addr().unwrap()),
            accepted: Arc::default(),
        };

        let accepted = receiver.accepted.clone();
        let answer = Arc::new(Mutex::new(answer));
        let handler = async move |method: Method, uri: Uri, headers: HeaderMap, body: String| {
            let uri = uri.to_string();
            let request = Request {
                method,
                uri,
                headers,
                body,
            };
            let (status, text) = answer.lock().unwrap()(&request);
            if status < 300 {
                accepted.lock().unwrap().push(request);
            }
            (StatusCode::from_u16(status).unwrap(), text)
        };
        tokio::spawn(axum::serve(listener, Router::new().fallback(handler)).into_future());
        receiver
    }

    /// Answers 400 to a request that breaks the rules.
    pub async fn keeping(rules: fn(&Request) -> bool) -> Self {
        Self::start(move |request| (if rules(request) { 200 } else { 400 }, String::new())).await
    }

    /// Gives the requests that were accepted since the last call.
    pub fn take(&self) -> Vec<Request> {
        std::mem::take(&mut self.accepted.lock().unwrap())
    }

    pub fn take_one(&self) -> Request {
        let mut requests = self.take();
        assert_eq!(requests.len(), 1);
        requests.remove(0)
    }
}
