//! A document at a URL, with all its pages.

mod pages;
mod redirects;

use std::collections::HashSet;
use std::sync::{Mutex, MutexGuard, PoisonError};

use async_trait::async_trait;
pub use pages::NextPage;
pub use redirects::HttpClients;
use redirects::{FinalResponse, RedirectingClient};
use reqwest::header::{
    ACCEPT_ENCODING, CONTENT_TYPE, DATE, ETAG, HeaderMap, HeaderName, HeaderValue,
    IF_MODIFIED_SINCE, IF_NONE_MATCH, LAST_MODIFIED,
};
use reqwest::{StatusCode, Url};
use xsieve_broker::{Error, Fetched, Poll, Publishable, Result, Source};
use xsieve_formats::Origin;

use crate::input::append;
use crate::{Input, off_thread, read_response, web_address};

const MOST_PAGES: usize = 1000;

#[derive(Clone)]
pub struct HttpSettings {
    pub url: String,
    /// A username and its password.
    pub login: Option<(String, Option<String>)>,
    pub headers: Vec<(String, String)>,
    pub clients: HttpClients,
    pub next: NextPage,
    pub input: Input,
}

pub struct Http {
    client: RedirectingClient,
    next: NextPage,
    input: Input,
    cache: Mutex<Option<CachedDocument>>,
}

#[derive(Clone)]
struct CachedDocument {
    /// This header asks the server whether the document has changed.
    condition: (HeaderName, HeaderValue),
    data: Publishable,
}

struct FetchedPage {
    data: Publishable,
    next: Option<Url>,
    /// It came from another origin, which must not choose what is asked with the secrets.
    is_anonymous: bool,
}

impl Http {
    pub fn new(settings: HttpSettings) -> Result<Self> {
        let headers = header_map(&settings.headers)?;
        let url = web_address(&settings.url)?;
        Ok(Self {
            client: RedirectingClient::new(url, settings.login, headers, settings.clients)?,
            next: settings.next,
            input: settings.input,
            cache: Mutex::default(),
        })
    }

    fn cache(&self) -> MutexGuard<'_, Option<CachedDocument>> {
        self.cache.lock().unwrap_or_else(PoisonError::into_inner)
    }

    async fn get(&self, poll: &Poll) -> Result<Publishable> {
        let cached = self.cache().clone();
        let mut headers = public_headers();
        if let Some(cached) = &cached {
            headers.extend([cached.condition.clone()]);
        }

        let url = self.client.url().clone();
        let answer = self.client.get(url, true, &headers).await?;
        if answer.response.status() == StatusCode::NOT_MODIFIED
            && let Some(cached) = cached
        {
            // It is published all the same, so that its scope stays fresh and `now()` moves on.
            return Ok(cached.data);
        }

        let condition = condition_for(answer.response.headers());
        let first = self.read_page(answer, poll).await?;
        *self.cache() = match condition {
            // A first page that is unchanged says nothing of the others.
            Some(condition) if first.next.is_none() => Some(CachedDocument {
                condition,
                data: first.data.clone(),
            }),
            _ => None,
        };
        self.with_later_pages(first, poll).await
    }

    /// One page that fails fails the poll, as its records would otherwise seem gone.
    async fn with_later_pages(&self, mut all: FetchedPage, poll: &Poll) -> Result<Publishable> {
        let mut visited = HashSet::from([self.client.url().clone()]);
        while let Some(url) = all.next {
            if !visited.insert(url.clone()) {
                return Err(Error::unavailable(
                    "the pages of the reply lead in a circle",
                ));
            }
            if visited.len() > MOST_PAGES {
                return Err(Error::unavailable(format!(
                    "the reply has more than {MOST_PAGES} pages; ask for larger ones, or set \
                     next = \"\" to read only the first"
                )));
            }

            let in_page = |cause: Error| cause.with_context(format!("page {}", visited.len()));
            let may_show_secrets = !all.is_anonymous;
            let headers = public_headers();
            let answer = self.client.get(url, may_show_secrets, &headers).await;
            let answer = answer.map_err(in_page)?;
            let page = self.read_page(answer, poll).await.map_err(in_page)?;
            append(&mut all.data, page.data, poll)?;
            all.next = page.next;
            all.is_anonymous = page.is_anonymous;
        }
        Ok(all.data)
    }

    async fn read_page(&self, answer: FinalResponse, poll: &Poll) -> Result<FetchedPage> {
        if !answer.response.status().is_success() {
            return Err(answer.refusal());
        }
        let url = answer.response.url().clone();
        let headers = answer.response.headers().clone();
        let content_type = headers.get(CONTENT_TYPE);
        let content_type = content_type.and_then(|value| value.to_str().ok());
        let origin = Origin::new(content_type, self.client.url().path());

        let body = read_response(answer.response, poll.limit()).await?;
        let data = self.input.read(body, origin, poll).await?;

        let next = self.next.clone();
        let limits = poll.limits().clone();
        off_thread(move || {
            let address = next.address(&headers, &data.xml, &limits)?;
            let next = address.map(|address| url.join(&address)).transpose();
            Ok(FetchedPage {
                data,
                next: next
                    .map_err(|error| Error::failed("the next page has no valid address", error))?,
                is_anonymous: answer.is_anonymous,
            })
        })
        .await
    }
}

#[async_trait]
impl Source for Http {
    async fn fetch(&self, poll: &Poll) -> Result<Vec<Fetched>> {
        let mut data = self.get(poll).await?;
        if let Some(conversion) = &mut data.conversion {
            conversion.has_all_wanted_pages = true;
        }
        Ok(vec![Fetched::Data(data)])
    }
}

/// These go to every origin.
fn public_headers() -> HeaderMap {
    HeaderMap::from_iter([(ACCEPT_ENCODING, HeaderValue::from_static("gzip"))])
}

fn header_map(headers: &[(String, String)]) -> Result<HeaderMap> {
    let mut map = HeaderMap::new();
    for (name, value) in headers {
        let invalid = || Error::invalid(format!("the header {name:?} is not valid"));
        let name = HeaderName::try_from(name).map_err(|_| invalid())?;
        let value = HeaderValue::try_from(value).map_err(|_| invalid())?;
        map.append(name, value);
    }
    Ok(map)
}

/// Gives the header with which the next request can ask whether this response has changed.
fn condition_for(headers: &HeaderMap) -> Option<(HeaderName, HeaderValue)> {
    if let Some(tag) = headers.get(ETAG) {
        return Some((IF_NONE_MATCH, tag.clone()));
    }
    // A date has only whole seconds, so it stands in for a tag only once it is past.
    let modified_at = headers.get(LAST_MODIFIED)?;
    let now = headers.get(DATE)?;
    if modified_at == now {
        return None;
    }
    Some((IF_MODIFIED_SINCE, modified_at.clone()))
}
