//! A document at a URL.

mod redirects;

use std::sync::{Mutex, PoisonError};

use async_trait::async_trait;
use redirects::Getter;
use reqwest::StatusCode;
use reqwest::header::{
    ACCEPT_ENCODING, CONTENT_TYPE, ETAG, HeaderMap, HeaderName, HeaderValue, IF_MODIFIED_SINCE,
    IF_NONE_MATCH, LAST_MODIFIED,
};
use xsieve_broker::{Fetched, Mode, Poll, Publishable, Source};

use crate::novelty::Seen;
use crate::{ClientTls, Input, read_response, web_address};
use xsieve_formats::Origin;

pub struct HttpSettings {
    pub url: String,
    pub login: Option<(String, Option<String>)>,
    pub headers: Vec<(String, String)>,
    pub tls: ClientTls,
    pub input: Input,
}

pub struct Http {
    getter: Getter,
    input: Input,
    /// The last document, with the headers that ask whether it has changed.
    last: Mutex<Option<(HeaderMap, Publishable)>>,
}

impl Http {
    pub fn new(
        HttpSettings {
            url,
            login,
            headers,
            tls,
            input,
        }: HttpSettings,
    ) -> Result<Self, String> {
        let header = |(name, value): &(String, String)| {
            let header = HeaderName::try_from(name)
                .ok()
                .zip(HeaderValue::try_from(value).ok());
            header.ok_or_else(|| format!("the header {name:?} is not valid"))
        };
        let headers = headers
            .iter()
            .map(header)
            .collect::<Result<HeaderMap, _>>()?;
        let getter = Getter::new(web_address(&url)?, login, headers, &tls)?;
        Ok(Self {
            getter,
            input,
            last: Mutex::default(),
        })
    }

    async fn get(&self, poll: &Poll) -> Result<Publishable, String> {
        let last = || self.last.lock().unwrap_or_else(PoisonError::into_inner);
        let (conditions, known) = last().clone().unzip();
        let mut public_headers = conditions.unwrap_or_default();
        public_headers.insert(ACCEPT_ENCODING, HeaderValue::from_static("gzip"));
        let answer = self.getter.get(&public_headers).await?;
        match (answer.response.status(), known) {
            // It is published all the same, so that its scope stays fresh and `now()` moves on.
            (StatusCode::NOT_MODIFIED, Some(known)) => return Ok(known),
            (status, _) if !status.is_success() => return Err(answer.refusal()),
            _ => {}
        }
        let response = answer.response;
        let headers = response.headers().clone();
        let content_type = headers
            .get(CONTENT_TYPE)
            .and_then(|value| value.to_str().ok());
        let origin = Origin::new(content_type, self.getter.url().path());
        let data = self
            .input
            .read(read_response(response, poll.limit()).await?, origin, poll)
            .await?;
        // A date has only whole seconds, so it stands in for a tag only once it is past.
        let is_past = |date: &&HeaderValue| headers.get("date").is_some_and(|now| now != *date);
        let tag = headers.get(ETAG).map(|tag| (IF_NONE_MATCH, tag.clone()));
        let condition = tag.or(headers
            .get(LAST_MODIFIED)
            .filter(is_past)
            .map(|date| (IF_MODIFIED_SINCE, date.clone())));
        *last() = condition.map(|condition| (HeaderMap::from_iter([condition]), data.clone()));
        Ok(data)
    }
}

#[async_trait]
impl Source for Http {
    async fn fetch(&self, poll: &Poll) -> Result<Vec<Fetched>, String> {
        let (mut data, poll) = (self.get(poll).await?, poll.clone());
        if poll.view.mode == Mode::Stream
            && (poll.view.split.is_some() || poll.view.key.is_some())
            && !data.is_quiet
        {
            let seen: Seen = poll.checkpoint().unwrap_or_default();
            data = crate::off_thread(move || {
                seen.only_news(data, &poll.view, &poll.broker.settings().limits)
            })
            .await?;
        }
        Ok(vec![Fetched::Data(data)])
    }
}
