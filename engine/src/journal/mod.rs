//! The commit journal's entries: decisions that are on disk, and have yet to reach their tables.
//!
//! A commit appends a few entries, however many alerts it changes, and a worker applies them later.
//! An entry holds what was decided and never what it was decided from, so applying it needs neither
//! the catalog nor the rules.
//!
//! An entry's body is a row of [`Decision`]s in the binary form of [`crate::codec`].

mod alerts;
mod backlog;
mod notices;
mod records;
#[cfg(test)]
mod stored_forms;

use serde::{Deserialize, Serialize};

pub use alerts::{AlertRow, FurtherColumns, read_alert_body};
pub use notices::{NoticeLists, read_notice_row, write_notice_row};
pub use records::{RecordRow, SharedHeader, read_record_body};

use crate::catalog::Grounds;
use crate::codec::{
    Form, append_binary, as_bytes, binary_items, compress, decompress, form_of, new_binary,
    uncompressed,
};
use crate::rules::ReportSchedule;
use crate::{ChannelId, Result, SubscriptionId};

/// An entry ends at about this weight or size, so that applying it holds nobody up for long.
const ENTRY_WEIGHT: usize = 10_000;
const ENTRY_BYTES: usize = 4 << 20;
/// An entry is soon deleted, so only a large one is compressed, to save memory until its commit.
const WORTH_COMPRESSING: usize = 256 << 10;

/// A new kind of decision goes at the end, as each is stored by its number.
#[derive(Debug, Serialize, Deserialize)]
pub enum Decision<'a> {
    /// An alert of the entry's scope opened or changed.
    #[serde(borrow)]
    Alert(AlertRow<'a>),
    /// A key of the entry's scope has a new record.
    #[serde(borrow)]
    Record(RecordRow<'a>),
    RemoveRecord {
        key: Option<&'a str>,
    },
    RemoveAllRecords,
    /// A channel must be told these. They can be appended to a row of `notices` as they are.
    Notices {
        channel: ChannelId,
        schedule: ReportSchedule,
        #[serde(serialize_with = "as_bytes")]
        sections: &'a [u8],
    },
    /// A subscription's alerts have a new owner.
    HandOver {
        subscription: SubscriptionId,
        owner: i64,
    },
    /// What waits to be told follows a subscription to another report schedule.
    Move {
        subscription: SubscriptionId,
        channel: ChannelId,
        from: ReportSchedule,
        to: ReportSchedule,
    },
    /// A view's alerts are cancelled, and its records go.
    RemoveView {
        name: &'a str,
    },
    /// The scopes in which an owner has live alerts, or some of them, are made due.
    Revisit {
        owner: i64,
        subscription: Option<SubscriptionId>,
        view: Option<&'a str>,
        scope: Option<&'a str>,
    },
    /// Format 8 wrote this for an [`Self::Alert`] whose grounds were not a reader's.
    AlertOnGrounds(Grounds, #[serde(borrow)] AlertRow<'a>),
    /// This is an [`Self::Alert`] whose further columns are not all at their defaults.
    AlertWithColumns(
        #[serde(borrow)] FurtherColumns<'a>,
        #[serde(borrow)] AlertRow<'a>,
    ),
    /// These are [`Self::Notices`] with critical news among them.
    UrgentNotices {
        channel: ChannelId,
        schedule: ReportSchedule,
        #[serde(serialize_with = "as_bytes")]
        sections: &'a [u8],
    },
}

impl Decision<'_> {
    /// Whether later decisions of any scope would come out wrong if they were applied before it.
    fn must_not_be_overtaken(&self) -> bool {
        matches!(
            self,
            Self::Notices { .. }
                | Self::UrgentNotices { .. }
                | Self::Move { .. }
                | Self::RemoveView { .. }
        )
    }
}

#[derive(Debug)]
pub struct JournalEntry {
    /// This is about the number of rows that applying it writes.
    pub weight: usize,
    /// If the entry is of no scope, all later ones must wait for it.
    pub is_barrier: bool,
    pub body: Vec<u8>,
}

/// Gathers decisions, and divides them into entries.
#[derive(Debug, Default)]
pub struct JournalWriter {
    entries: Vec<JournalEntry>,
    body: Vec<u8>,
    weight: usize,
    is_barrier: bool,
    /// This is the memory in which the body of a row is made.
    scratch: Vec<u8>,
}

impl JournalWriter {
    pub fn add(&mut self, decision: &Decision<'_>) {
        self.add_to_entry(decision, 1);
        self.end_entry_if_full();
    }

    fn add_to_entry(&mut self, decision: &Decision<'_>, weight: usize) {
        if self.body.is_empty() {
            self.body = new_binary();
        }
        append_binary(decision, &mut self.body);
        self.weight += weight;
        self.is_barrier |= decision.must_not_be_overtaken();
    }

    fn end_entry_if_full(&mut self) {
        if self.weight >= ENTRY_WEIGHT || self.body.len() >= ENTRY_BYTES {
            self.end_entry();
        }
    }

    fn end_entry(&mut self) {
        let body = std::mem::take(&mut self.body);
        self.entries.push(JournalEntry {
            weight: std::mem::take(&mut self.weight),
            is_barrier: std::mem::take(&mut self.is_barrier),
            body: if body.len() < WORTH_COMPRESSING {
                uncompressed(&body)
            } else {
                compress(&body)
            },
        });
    }

    /// There is no entry if nothing was decided.
    pub fn finish(mut self) -> Vec<JournalEntry> {
        if !self.body.is_empty() {
            self.end_entry();
        }
        self.entries
    }
}

/// The body of an entry, ready to be read.
pub struct Decisions(Vec<u8>);

impl Decisions {
    /// `view` and `scope` are the entry's.
    pub fn unpack(body: &[u8], view: &str, scope: &str) -> Result<Self> {
        let mut bytes = decompress(body)?;
        if let Form::Json(json) = form_of(&bytes)? {
            bytes = backlog::convert(json, view, scope)?;
        }
        bytes.remove(0);
        Ok(Self(bytes))
    }

    pub fn iter(&self) -> impl Iterator<Item = Result<Decision<'_>>> {
        binary_items(&self.0)
    }
}
