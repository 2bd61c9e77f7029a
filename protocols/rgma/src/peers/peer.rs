//! One peer: asking it for rows and lists, and remembering what its producers cover.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use reqwest::{Method, StatusCode};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use xsieve_broker::{Error, Result, Span};
use xsieve_sources::{ClientTls, web_address};

use super::client::PeerClient;
use super::messages::{Share, ShareRequest};
use crate::schema::Definition;
use crate::sql::{Predicate, Region};

/// What a peer last said of its producers holds for this long, once it cannot be asked.
const COVERAGE_LIFE: Duration = Duration::from_secs(900);
const LISTING_TIMEOUT: Duration = Duration::from_secs(5);
const MOST_PAGES: usize = 100;

pub struct PeerSettings {
    pub url: String,
    /// What its user there may read is all that can be read from here.
    pub token: String,
    pub tls: ClientTls,
    /// Only these users and teams here may use the peer. `None` stands for all.
    pub readers: Option<Vec<String>>,
}

pub struct Peer {
    /// The URL does not end in a slash.
    url: String,
    readers: Option<Vec<String>>,
    client: PeerClient,
    /// The keys are the names of tables, in lower case.
    coverage: Mutex<HashMap<String, TableCoverage>>,
}

/// What a peer last said of one table's producers.
struct TableCoverage {
    /// There is no definition if the peer has no such table.
    definition: Option<Definition>,
    predicates: Vec<Option<String>>,
    heard_at: Instant,
}

impl TableCoverage {
    fn is_fresh(&self) -> bool {
        self.heard_at.elapsed() < COVERAGE_LIFE
    }

    fn excludes(&self, region: &Region) -> bool {
        let Some(table) = &self.definition else {
            return true;
        };
        let overlaps = |predicate: &Option<String>| {
            Predicate::region_of(predicate.as_deref()).overlaps(region, table)
        };
        !self.predicates.is_empty() && !self.predicates.iter().any(overlaps)
    }
}

#[derive(Deserialize)]
struct PeerPage<T> {
    items: Vec<T>,
    next: Option<String>,
}

impl Peer {
    pub fn new(settings: PeerSettings) -> Result<Self> {
        let url = web_address(&settings.url)?;
        if url.password().is_some() {
            return Err(Error::invalid(
                "a peer's url is shown to users, so it cannot hold a password",
            ));
        }
        let url = url.as_str().trim_end_matches('/');
        Ok(Self {
            url: url.into(),
            readers: settings.readers,
            client: PeerClient::new(web_address(url)?, settings.token, &settings.tls)?,
            coverage: Mutex::default(),
        })
    }

    pub(crate) fn url(&self) -> &str {
        &self.url
    }

    pub(crate) fn readers(&self) -> Option<&[String]> {
        self.readers.as_deref()
    }

    pub(crate) fn serves(&self, url: &str) -> bool {
        let path = url.strip_prefix(self.url());
        path.is_some_and(|path| path.is_empty() || path.starts_with('/'))
    }

    /// Words a failure for the user whose answer lacks this peer's part.
    pub(crate) fn cannot_be_asked(&self, cause: &Error) -> String {
        format!("{} cannot be asked: {cause}", self.url)
    }

    /// Gives `None` if the peer has no such table.
    pub(crate) async fn share(
        &self,
        table: &str,
        request: &ShareRequest,
        timeout: Span,
    ) -> Result<Option<Share>> {
        if !table.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
            return Ok(None);
        }

        let timeout = Duration::from(timeout);
        let wait = Duration::from(request.wait.unwrap_or_default());
        let post = self
            .client
            .request(Method::POST, &["tables", table, "share"], timeout + wait);
        let share = match self.client.call::<Share>(post.json(request)).await {
            Ok(share) => {
                share.table.check_names().map_err(Error::unavailable)?;
                Some(share)
            }
            Err(failure) => {
                let is_not_found = failure.status == Some(StatusCode::NOT_FOUND);
                if !is_not_found || !self.client.has_api(timeout).await {
                    return Err(failure.error);
                }
                None
            }
        };

        self.remember_coverage(table, share.as_ref());
        Ok(share)
    }

    /// Returns when the peer may have new rows, or when it is time to try it again.
    pub(crate) async fn await_rows(&self, table: &str, mut request: ShareRequest, most: Duration) {
        request.wait = Some(Span::seconds(most.as_secs() as i64 + 1));
        let share = self.share(table, &request, Span::seconds(5)).await;
        if !matches!(share, Ok(Some(_))) {
            tokio::time::sleep(Duration::from_secs(1)).await;
        }
    }

    fn coverage(&self) -> MutexGuard<'_, HashMap<String, TableCoverage>> {
        self.coverage.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn remember_coverage(&self, table: &str, share: Option<&Share>) {
        let heard = TableCoverage {
            definition: share.map(|share| share.table.clone()),
            predicates: share
                .map(|share| share.predicates.clone())
                .unwrap_or_default(),
            heard_at: Instant::now(),
        };
        let mut coverage = self.coverage();
        coverage.retain(|_, known| known.is_fresh());
        coverage.insert(table.to_lowercase(), heard);
    }

    /// Says whether, when the peer last answered, none of its producers had rows in this region.
    pub(crate) fn is_known_not_to_matter(&self, table: &str, region: &Region) -> bool {
        let coverage = self.coverage();
        let known = coverage.get(&table.to_lowercase());
        known.is_some_and(|known| known.is_fresh() && known.excludes(region))
    }

    /// Lists the peer's own `tables` or `producers`.
    pub(crate) async fn list<T: DeserializeOwned + Send + 'static>(
        &self,
        collection: &str,
        table: Option<&str>,
    ) -> Result<Vec<T>> {
        let mut items = Vec::new();
        let mut cursor = None;
        for _ in 0..MOST_PAGES {
            let query = [
                ("local", Some("true")),
                ("limit", Some("1000")),
                ("table", table),
                ("cursor", cursor.as_deref()),
            ];
            let request = self
                .client
                .request(Method::GET, &[collection], LISTING_TIMEOUT);
            let reply = self.client.call(request.query(&query)).await;
            let page: PeerPage<T> = reply.map_err(|failure| failure.error)?;

            items.extend(page.items);
            cursor = page.next;
            if cursor.is_none() {
                break;
            }
        }
        Ok(items)
    }
}
