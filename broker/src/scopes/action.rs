//! What an update of a scope is for.

use std::sync::Arc;

use xsieve_engine::rules::Key;
use xsieve_engine::{Acknowledgement, AlertId, Conversion, Error, Receipt};
use xsieve_filter::Document;
use xsieve_store::Statement;
use xsieve_store::tables::polls::PollLease;

use super::line::Place;

pub(crate) enum Action {
    Publish(Box<ParsedPublication>),
    /// Does only what every update does: whatever timers and changes of the catalog ask for.
    RunTimers,
    Acknowledge {
        alerts: Vec<(Key, AlertId)>,
        /// With `None`, the acknowledgement is taken back.
        acknowledgement: Option<Acknowledgement>,
    },
    Delete {
        audit_entry: Statement,
    },
}

impl Action {
    /// Only publications wait in line.
    pub(super) fn place(&self) -> Option<&Place> {
        match self {
            Self::Publish(publication) => Some(&publication.place),
            _ => None,
        }
    }
}

pub(crate) struct ParsedPublication {
    pub documents: Vec<Document>,
    pub compressed: Vec<u8>,
    pub digest: String,
    pub options: PublishOptions,
    pub place: Arc<Place>,
}

/// What is checked and committed together with a publication.
#[derive(Default)]
pub(crate) struct PublishOptions {
    /// This identifies the `Idempotency-Key`, with its user, view and scope.
    pub reply_key: Option<String>,
    /// A source's publication is committed only while it holds this.
    pub lease: Option<PollLease>,
    /// The source has got to here. It needs a lease.
    pub checkpoint: Option<String>,
    pub conversion: Option<Conversion>,
    /// There is no body: the publisher is alive, and has no news.
    pub is_quiet: bool,
    /// These are the sites that it came through.
    pub route: Vec<String>,
}

#[derive(Default)]
pub(crate) struct ActionResult {
    pub receipt: Receipt,
    pub acknowledged: u64,
}

pub(crate) fn taken_over() -> Error {
    Error::conflict("another node has taken over this source")
}
