//! What an update of a scope is for.

use xsieve_engine::codec::{compress, decompress};
use xsieve_engine::ids::digest;
use xsieve_engine::rules::Key;
use xsieve_engine::{Acknowledgement, AlertId, Conversion, Error, Limits, Receipt, Result};
use xsieve_filter::Document;
use xsieve_store::Statement;
use xsieve_store::tables::polls::PollLease;

/// The documents of a larger publication would add much to the peak of its commit.
const KEPT_PARSED_BYTES: usize = 8 << 20;

pub(crate) enum Action {
    /// They apply one after another.
    Publish(Vec<IncomingPublication>),
    /// Does only what every update does: whatever timers and changes of the catalog ask for.
    RunTimers,
    /// Tells new accounts of the records that have waited for them.
    Welcome,
    Acknowledge {
        alerts: Vec<(Key, AlertId)>,
        /// With `None`, the acknowledgement is taken back.
        acknowledgement: Option<Acknowledgement>,
    },
    Delete {
        audit_entry: Statement,
        /// A link that passes a deletion on has a lease, a checkpoint and a route.
        options: PublishOptions,
    },
}

pub(crate) struct IncomingPublication {
    body: Body,
    settings: ParseSettings,
    pub(super) documents: Vec<Document>,
    pub(super) compressed: Vec<u8>,
    size: usize,
    /// Unless a reply must be looked up by it, it is empty until the publication has been read.
    pub(super) digest: String,
    pub(super) options: PublishOptions,
}

enum Body {
    Unread(Vec<u8>),
    /// It is in `documents` and in `compressed`.
    Read,
    OnlyCompressed,
}

/// How a publication's body is to be read.
pub(crate) struct ParseSettings {
    pub limits: Limits,
    pub replaces_illegal_characters: bool,
}

impl IncomingPublication {
    pub fn new(xml: Vec<u8>, settings: ParseSettings, options: PublishOptions) -> Self {
        let digest = if options.reply_key.is_some() {
            digest(&xml)
        } else {
            String::new()
        };
        Self {
            size: xml.len(),
            digest,
            body: Body::Unread(xml),
            settings,
            documents: Vec::new(),
            compressed: Vec::new(),
            options,
        }
    }

    pub(super) fn size(&self) -> usize {
        self.size
    }

    /// Parses the body, unless that has been done. Call it off the async threads.
    pub fn read(&mut self) -> Result {
        match &self.body {
            Body::Read => {}
            Body::OnlyCompressed => self.documents = self.parse(&decompress(&self.compressed)?)?,
            Body::Unread(xml) => {
                self.documents = self.parse(xml)?;
                self.compressed = compress(xml);
                if self.digest.is_empty() {
                    self.digest = digest(xml);
                }
            }
        }
        self.body = Body::Read;
        Ok(())
    }

    fn parse(&self, xml: &[u8]) -> Result<Vec<Document>> {
        if self.options.is_quiet {
            return Ok(Vec::new());
        }
        let _span = tracing::debug_span!("parse", bytes = xml.len()).entered();
        let ParseSettings {
            limits,
            replaces_illegal_characters,
        } = &self.settings;
        limits.read_documents(xml, *replaces_illegal_characters)
    }

    /// Frees the documents of a large publication. Another attempt would read them again.
    pub(super) fn note_evaluated(&mut self) {
        if self.size > KEPT_PARSED_BYTES {
            self.documents = Vec::new();
            self.body = Body::OnlyCompressed;
        }
    }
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
    /// There is one for each publication.
    pub receipts: Vec<Receipt>,
    pub acknowledged: u64,
}

pub(crate) fn taken_over() -> Error {
    Error::conflict("another node has taken over this source")
}
