//! A producer, and how long it counts as alive.

use std::fmt::Display;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use xsieve_broker::{Error, Principal, Span, Time, UserId};

use super::ids::ProducerId;
use super::query::{ProducerAddress, QueryOptions, QueryType};
use super::rules::ReadRule;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum ProducerKind {
    /// Keeps its newest rows; a slow consumer is told how many it missed.
    Circular,
    /// Loses nothing but by its retention.
    #[default]
    Database,
    /// Consumes, keeps and republishes what others produce.
    Archiver,
    /// Answered by a source of the configuration, at each query.
    OnDemand,
    /// On another server, and registered here.
    Registered,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Producer {
    pub id: ProducerId,
    pub owner: Option<UserId>,
    /// A name is unique for its owner. Making a producer with it again reopens this one, with its
    /// rows.
    pub name: Option<String>,
    /// This has a column of its own in the store, because every call moves it.
    #[serde(skip)]
    pub alive_at: Time,
    pub kind: ProducerKind,
    pub buffer: Option<u32>,
    /// Without a ttl, the producer lives for ever.
    pub ttl: Option<Span>,
    pub closed_at: Option<Time>,
    /// This counts how often it has been reopened by its name.
    pub reopenings: u64,
    pub visible_to: Option<Vec<Principal>>,
    pub readers: Option<Vec<ReadRule>>,
    /// A gLite producer says which queries it answers.
    pub has_no_latest: bool,
    pub has_no_history: bool,
    /// A registered producer lives on another server.
    pub elsewhere: Option<ProducerAddress>,
    /// A source of the configuration fills tables through it.
    pub source: Option<FillingSource>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct FillingSource {
    pub name: String,
    pub predicate: Option<String>,
    /// The root of its last data with records had this name.
    pub usual_root: Option<String>,
    /// Its last data was read with this doubt.
    pub warning: Option<String>,
}

impl Producer {
    /// After this time the producer is presumed gone, though its rows stay as long as it asked.
    pub fn valid_to(&self) -> Option<Time> {
        let lapses_at = self.ttl.map(|ttl| self.alive_at + ttl);
        self.closed_at.or(lapses_at)
    }

    pub fn is_valid(&self, now: Time) -> bool {
        self.closed_at.is_none() && self.valid_to().is_none_or(|end| end > now)
    }

    pub fn is_unrestricted(&self) -> bool {
        self.visible_to.is_none() && self.readers.is_none()
    }

    /// Says whether only users that its owner has named can read any of its rows.
    pub fn is_private(&self) -> bool {
        let all_name_readers = |rules: &Vec<ReadRule>| rules.iter().all(|rule| rule.to.is_some());
        self.visible_to.is_some() || self.readers.as_ref().is_some_and(all_name_readers)
    }

    pub fn answers(&self, query: QueryType) -> bool {
        if self.kind == ProducerKind::OnDemand {
            return matches!(query, QueryType::Latest | QueryType::Static);
        }
        match query {
            QueryType::Latest => !self.has_no_latest,
            QueryType::History => !self.has_no_history,
            // Another producer has already streamed each of an archiver's rows.
            QueryType::Continuous => self.kind != ProducerKind::Archiver,
            QueryType::Static => false,
        }
    }

    /// An archiver streams its copies to a consumer that asks for them. It streams none to another
    /// archiver, as two could feed each other for ever.
    pub fn answers_when_chosen(&self, options: &QueryOptions) -> bool {
        let is_stream_of_copies = self.kind == ProducerKind::Archiver && options.is_continuous();
        if is_stream_of_copies {
            return !options.is_for_archiver();
        }
        self.answers(options.query)
    }
}

pub(crate) fn no_producer(id: impl Display) -> Error {
    Error::not_found(format!("producer {id}"))
}
