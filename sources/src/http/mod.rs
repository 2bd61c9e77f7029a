//! A document at a URL.

mod redirects;

use std::sync::{Mutex, MutexGuard, PoisonError};

use async_trait::async_trait;
use redirects::RedirectingClient;
use reqwest::StatusCode;
use reqwest::header::{
    ACCEPT_ENCODING, CONTENT_TYPE, DATE, ETAG, HeaderMap, HeaderName, HeaderValue,
    IF_MODIFIED_SINCE, IF_NONE_MATCH, LAST_MODIFIED,
};
use xsieve_broker::{Error, Fetched, Mode, Poll, Publishable, Result, Source};
use xsieve_formats::Origin;

use crate::novelty::SeenRecords;
use crate::{ClientTls, Input, off_thread, read_response, web_address};

pub struct HttpSettings {
    pub url: String,
    /// A username and its password.
    pub login: Option<(String, Option<String>)>,
    pub headers: Vec<(String, String)>,
    pub tls: ClientTls,
    pub input: Input,
}

pub struct Http {
    client: RedirectingClient,
    input: Input,
    cache: Mutex<Option<CachedDocument>>,
}

#[derive(Clone)]
struct CachedDocument {
    /// This header asks the server whether the document has changed.
    condition: (HeaderName, HeaderValue),
    data: Publishable,
}

impl Http {
    pub fn new(settings: HttpSettings) -> Result<Self> {
        let headers = header_map(&settings.headers)?;
        let url = web_address(&settings.url)?;
        Ok(Self {
            client: RedirectingClient::new(url, settings.login, headers, &settings.tls)?,
            input: settings.input,
            cache: Mutex::default(),
        })
    }

    fn cache(&self) -> MutexGuard<'_, Option<CachedDocument>> {
        self.cache.lock().unwrap_or_else(PoisonError::into_inner)
    }

    async fn get(&self, poll: &Poll) -> Result<Publishable> {
        let cached = self.cache().clone();
        let mut public_headers = HeaderMap::new();
        if let Some(cached) = &cached {
            public_headers.extend([cached.condition.clone()]);
        }
        public_headers.insert(ACCEPT_ENCODING, HeaderValue::from_static("gzip"));

        let answer = self.client.get(&public_headers).await?;
        let status = answer.response.status();
        if status == StatusCode::NOT_MODIFIED
            && let Some(cached) = cached
        {
            // It is published all the same, so that its scope stays fresh and `now()` moves on.
            return Ok(cached.data);
        }
        if !status.is_success() {
            return Err(answer.refusal());
        }

        let headers = answer.response.headers();
        let condition = condition_for(headers);
        let content_type = headers.get(CONTENT_TYPE);
        let content_type = content_type.and_then(|value| value.to_str().ok());
        let origin = Origin::new(content_type, self.client.url().path());

        let body = read_response(answer.response, poll.limit()).await?;
        let data = self.input.read(body, origin, poll).await?;
        *self.cache() = condition.map(|condition| CachedDocument {
            condition,
            data: data.clone(),
        });
        Ok(data)
    }
}

#[async_trait]
impl Source for Http {
    async fn fetch(&self, poll: &Poll) -> Result<Vec<Fetched>> {
        let mut data = self.get(poll).await?;

        let has_records = poll.view.split.is_some() || poll.view.key.is_some();
        if poll.view.mode == Mode::Stream && has_records && !data.is_quiet {
            let seen: SeenRecords = poll.checkpoint().unwrap_or_default();
            let poll = poll.clone();
            let keep_news = move || {
                let limits = poll.limits();
                seen.only_news(data, &poll.view, limits)
            };
            data = off_thread(keep_news).await?;
        }
        Ok(vec![Fetched::Data(data)])
    }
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
