//! Other xsieve servers, whose producers are part of every query here.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use futures_util::future::join_all;
use reqwest::{Client, RequestBuilder, StatusCode};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use xsieve_broker::Span;
use xsieve_sources::{ClientTls, read_response, request_failed, web_address};

use super::{Share, ShareRequest};
use crate::Rgma;
use crate::access::Asker;
use crate::schema::Definition;
use crate::sql::{Predicate, Region};

const CONNECTING: Duration = Duration::from_secs(3);
/// A peer that hung is not waited for again so soon.
const PAUSE: Duration = Duration::from_secs(5);
/// For how long what a peer last said of its producers holds, once it cannot be asked.
const REGISTRY_LIFE: Duration = Duration::from_secs(900);
const MOST_BYTES: usize = 128 << 20;

pub struct PeerSettings {
    pub url: String,
    /// What its user there may read is all that can be read from here.
    pub token: String,
    pub tls: ClientTls,
    /// The users and teams here who may use it; `None` for all.
    pub readers: Option<Vec<String>>,
}

/// A table at a peer with its producers' predicates, or that it has none; and when it said so.
type Registered = (Option<(Definition, Vec<Option<String>>)>, Instant);

pub struct Peer {
    settings: PeerSettings,
    client: Client,
    registry: Mutex<HashMap<String, Registered>>,
    hung_at: Mutex<Option<Instant>>,
}

impl Peer {
    pub fn new(settings: PeerSettings) -> Result<Self, String> {
        let url = web_address(&settings.url)?;
        if url.password().is_some() {
            return Err("a peer's url is shown to users, so it cannot hold a password".into());
        }
        let builder = Client::builder()
            .connect_timeout(CONNECTING)
            .redirect(reqwest::redirect::Policy::none());
        let settings = PeerSettings {
            url: url.as_str().trim_end_matches('/').into(),
            ..settings
        };
        Ok(Self {
            client: settings.tls.client(builder)?,
            settings,
            registry: Mutex::default(),
            hung_at: Mutex::default(),
        })
    }

    pub(crate) fn url(&self) -> &str {
        &self.settings.url
    }

    pub(super) fn readers(&self) -> Option<&[String]> {
        self.settings.readers.as_deref()
    }

    pub(crate) fn serves(&self, url: &str) -> bool {
        url.strip_prefix(self.url())
            .is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    }

    /// `None` for 404.
    async fn call<T: DeserializeOwned + Send + 'static>(
        &self,
        request: RequestBuilder,
        timeout: Duration,
    ) -> Result<Option<T>, String> {
        let hung_at = || self.hung_at.lock().unwrap_or_else(PoisonError::into_inner);
        if hung_at().is_some_and(|at| at.elapsed() < PAUSE) {
            return Err("it did not answer in time".into());
        }
        let response = request
            .bearer_auth(&self.settings.token)
            .timeout(timeout)
            .send()
            .await
            .map_err(|error| {
                if error.is_timeout() {
                    *hung_at() = Some(Instant::now());
                }
                request_failed(error)
            })?;
        let (status, body) = (
            response.status(),
            read_response(response, MOST_BYTES).await?,
        );
        let read = move || {
            if status.is_success() {
                return serde_json::from_slice(&body)
                    .map(Some)
                    .map_err(|_| "its reply is not an xsieve's".into());
            }
            let problem: serde_json::Value = serde_json::from_slice(&body).unwrap_or_default();
            match problem["detail"].as_str() {
                Some(detail)
                    if status == StatusCode::NOT_FOUND
                        && detail.starts_with("there is no table") =>
                {
                    Ok(None)
                }
                detail => Err(format!(
                    "it answered {status}: {}",
                    detail.unwrap_or("is that an xsieve's address?")
                )),
            }
        };
        xsieve_broker::off_thread(read)
            .await
            .map_err(|error| error.to_string())?
    }

    /// `None` if it has no such table.
    pub(super) async fn share(
        &self,
        table: &str,
        request: &ShareRequest,
        timeout: Span,
    ) -> Result<Option<Share>, String> {
        if !table.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
            return Ok(None);
        }
        let post = self
            .client
            .post(format!("{}/api/v1/tables/{table}/share", self.url()))
            .json(request);
        let share: Option<Share> = self
            .call(
                post,
                Duration::from(timeout) + Duration::from(request.wait.unwrap_or_default()),
            )
            .await?;
        share
            .iter()
            .try_for_each(|share| share.table.check_names())?;
        let mut registry = self.registry.lock().unwrap_or_else(PoisonError::into_inner);
        registry.retain(|_, known| known.1.elapsed() < REGISTRY_LIFE);
        let registered = share
            .as_ref()
            .map(|share| (share.table.clone(), share.predicates.clone()));
        registry.insert(table.to_lowercase(), (registered, Instant::now()));
        Ok(share)
    }

    /// Returns when it may have new rows, or when it is time to try it again.
    pub(super) async fn await_rows(&self, table: &str, mut request: ShareRequest, most: Duration) {
        request.wait = Some(Span::seconds(most.as_secs() as i64 + 1));
        if !matches!(
            self.share(table, &request, Span::seconds(5)).await,
            Ok(Some(_))
        ) {
            tokio::time::sleep(Duration::from_secs(1)).await;
        }
    }

    /// Whether, when it last answered, none of its producers had rows in this region.
    pub(super) fn is_known_not_to_matter(&self, table: &str, region: &Region) -> bool {
        let registry = self.registry.lock().unwrap_or_else(PoisonError::into_inner);
        let known = registry
            .get(&table.to_lowercase())
            .filter(|known| known.1.elapsed() < REGISTRY_LIFE);
        known.is_some_and(|(registered, _)| {
            registered.as_ref().is_none_or(|(table, predicates)| {
                !predicates.is_empty()
                    && predicates
                        .iter()
                        .all(|own| !Predicate::region_of(own.as_deref()).overlaps(region, table))
            })
        })
    }

    async fn list<T: DeserializeOwned + Send + 'static>(
        &self,
        what: &str,
        table: Option<&str>,
    ) -> Result<Vec<T>, String> {
        #[derive(Deserialize)]
        struct PeerPage<T> {
            items: Vec<T>,
            next: Option<String>,
        }
        let (mut items, mut cursor) = (Vec::new(), None);
        for _ in 0..100 {
            let query = [
                ("local", Some("true")),
                ("limit", Some("1000")),
                ("table", table),
                ("cursor", cursor.as_deref()),
            ];
            let request = self
                .client
                .get(format!("{}/api/v1/{what}", self.url()))
                .query(&query);
            let Some(page) = self.call::<PeerPage<T>>(request, PAUSE).await? else {
                break;
            };
            items.extend(page.items);
            cursor = page.next;
            if cursor.is_none() {
                break;
            }
        }
        Ok(items)
    }
}

impl Rgma {
    /// The peers' items, each marked with its server, and which peers could not be asked.
    pub(crate) async fn list_at_peers<T: DeserializeOwned + Send + 'static>(
        &self,
        asker: &Asker,
        what: &str,
        table: Option<&str>,
        mark: impl Fn(T, String) -> T,
    ) -> (Vec<T>, Vec<String>) {
        let peers: Vec<&Peer> = self
            .settings
            .peers
            .iter()
            .filter(|peer| asker.is_named(peer.readers()))
            .collect();
        let (mut items, mut warnings) = (Vec::new(), Vec::new());
        for (peer, listed) in peers
            .iter()
            .zip(join_all(peers.iter().map(|peer| peer.list(what, table))).await)
        {
            match listed {
                Ok(listed) => {
                    items.extend(listed.into_iter().map(|item| mark(item, peer.url().into())))
                }
                Err(cause) => warnings.push(format!("{} cannot be asked: {cause}", peer.url())),
            }
        }
        (items, warnings)
    }
}
