//! Calling a peer's API.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use reqwest::redirect::Policy;
use reqwest::{Client, Method, RequestBuilder, StatusCode, Url};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use xsieve_broker::{Error, Result, off_thread};
use xsieve_sources::{ClientTls, read_response, request_failed};

const CONNECTING: Duration = Duration::from_secs(3);
/// A peer that hung is not waited for again so soon.
const PAUSE_AFTER_HANGING: Duration = Duration::from_secs(5);
const MOST_BYTES: usize = 128 << 20;

pub(super) struct PeerClient {
    url: Url,
    token: String,
    client: Client,
    hung_at: Mutex<Option<Instant>>,
    /// Some call has succeeded, so the URL is that of an xsieve's API.
    has_succeeded: AtomicBool,
}

/// Why a call gave nothing.
pub(super) struct PeerFailure {
    /// There is a status only if the peer refused in the way that xsieve's API does.
    pub status: Option<StatusCode>,
    pub error: Error,
}

impl From<Error> for PeerFailure {
    fn from(error: Error) -> Self {
        Self {
            status: None,
            error,
        }
    }
}

/// The API's errors have this body.
#[derive(Deserialize)]
struct PeerProblem {
    detail: String,
}

impl PeerClient {
    pub fn new(url: Url, token: String, tls: &ClientTls) -> Result<Self> {
        let builder = Client::builder()
            .connect_timeout(CONNECTING)
            .redirect(Policy::none());
        Ok(Self {
            url,
            token,
            client: tls.client(builder)?,
            hung_at: Mutex::default(),
            has_succeeded: AtomicBool::new(false),
        })
    }

    /// The path is the part after `/api/v1`.
    pub fn request(&self, method: Method, path: &[&str], timeout: Duration) -> RequestBuilder {
        let mut url = self.url.clone();
        // Every http or https URL has a path.
        if let Ok(mut segments) = url.path_segments_mut() {
            segments.pop_if_empty().extend(["api", "v1"]).extend(path);
        }
        self.client
            .request(method, url)
            .bearer_auth(&self.token)
            .timeout(timeout)
    }

    pub async fn call<T: DeserializeOwned + Send + 'static>(
        &self,
        request: RequestBuilder,
    ) -> Result<T, PeerFailure> {
        let body = self.send(request).await?;
        match off_thread(move || serde_json::from_slice(&body)).await? {
            Ok(reply) => Ok(reply),
            Err(cause) => {
                let error = Error::unavailable("its reply is not an xsieve's");
                Err(error.with_source(cause).into())
            }
        }
    }

    /// A wrong URL gives 404 as a missing table does. To tell them apart, this asks for something
    /// that every xsieve has, unless an earlier call has settled it.
    pub async fn has_api(&self, timeout: Duration) -> bool {
        if self.has_succeeded.load(Ordering::Relaxed) {
            return true;
        }
        let request = self.request(Method::GET, &["tables"], timeout);
        let request = request.query(&[("local", "true"), ("limit", "1")]);
        self.send(request).await.is_ok()
    }

    async fn send(&self, request: RequestBuilder) -> Result<Vec<u8>, PeerFailure> {
        if self
            .hung_at()
            .is_some_and(|time| time.elapsed() < PAUSE_AFTER_HANGING)
        {
            return Err(Error::unavailable("it did not answer in time").into());
        }
        let response = match request.send().await {
            Ok(response) => response,
            Err(error) => {
                if error.is_timeout() {
                    *self.hung_at() = Some(Instant::now());
                }
                return Err(request_failed(error).into());
            }
        };

        let status = response.status();
        let body = read_response(response, MOST_BYTES).await?;
        if !status.is_success() {
            let failure = off_thread(move || read_refusal(status, &body)).await?;
            return Err(failure);
        }
        self.has_succeeded.store(true, Ordering::Relaxed);
        Ok(body)
    }

    fn hung_at(&self) -> MutexGuard<'_, Option<Instant>> {
        self.hung_at.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn read_refusal(status: StatusCode, body: &[u8]) -> PeerFailure {
    match serde_json::from_slice::<PeerProblem>(body) {
        Ok(problem) => PeerFailure {
            status: Some(status),
            error: Error::unavailable(format!("it answered {status}: {}", problem.detail)),
        },
        Err(_) => {
            let message = format!("it answered {status}: is that an xsieve's address?");
            Error::unavailable(message).into()
        }
    }
}
