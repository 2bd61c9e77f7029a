//! How far an import has read, and what it finds wrong on the way.

use std::fmt;

use serde::{Deserialize, Serialize};
use xsieve_broker::{Error, LinkProgress, Time};

use crate::wire::Label;

/// This is stored as the link's checkpoint, so its fields must keep their names.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct ImportPosition {
    /// This tells a stream from a later one of the same name.
    stream_created: String,
    /// No message up to this one is needed again.
    pub sequence: u64,
    /// Messages began to be refused after this one. A new reader starts there, as it may have been
    /// given the right key.
    pub refused_after: Option<u64>,
    /// These three come from the last publication's signed label, so no relay can move them.
    numbered_at: Time,
    number: i64,
    published_at: Time,
    #[serde(flatten)]
    pub progress: LinkProgress,
}

/// What the server says of a stream. It keeps the messages from the first sequence to the last.
pub(super) struct StreamExtent {
    pub name: String,
    pub created: String,
    pub first_sequence: u64,
    pub last_sequence: u64,
}

/// Something that the import reports, and then reads on.
pub(super) enum ImportProblem {
    Expired {
        stream: String,
        first: u64,
        last: u64,
    },
    Missed {
        site: String,
        count: i64,
        since: Time,
        until: Time,
    },
    TooLarge {
        bytes: usize,
    },
    Unsigned {
        sequence: u64,
    },
}

impl ImportPosition {
    /// Moves to where a new reader of this stream must start.
    pub fn resume_in(&mut self, stream: StreamExtent) -> Option<ImportProblem> {
        if let Some(sequence) = self.refused_after.take() {
            self.sequence = sequence;
        }

        let mut problem = None;
        let is_another_stream =
            self.stream_created != stream.created || stream.last_sequence < self.sequence;
        if is_another_stream {
            self.stream_created = stream.created;
            self.sequence = 0;
        } else if stream.first_sequence > self.next_sequence() {
            problem = Some(ImportProblem::Expired {
                stream: stream.name,
                first: self.next_sequence(),
                last: stream.first_sequence - 1,
            });
        }

        let before_first = stream.first_sequence.saturating_sub(1);
        self.sequence = self.sequence.max(before_first);
        problem
    }

    pub fn next_sequence(&self) -> u64 {
        self.sequence + 1
    }

    pub fn has_passed(&self, label: &Label) -> bool {
        (label.numbered_at, label.number) <= (self.numbered_at, self.number)
    }

    /// Moves past a publication, and reports those that were skipped before it.
    pub fn pass(&mut self, label: &Label) -> Option<ImportProblem> {
        let skipped = label.number.saturating_sub(self.number + 1);
        let is_first = self.number <= 0;
        let since = self.published_at;

        self.refused_after = None;
        self.numbered_at = label.numbered_at;
        self.number = label.number;
        self.published_at = label.published_at;

        if is_first || skipped <= 0 {
            return None;
        }
        self.progress.missed = self.progress.missed.saturating_add(skipped as u64);
        Some(ImportProblem::Missed {
            site: label.from.site.clone(),
            count: skipped,
            since,
            until: label.published_at,
        })
    }
}

impl From<ImportProblem> for Error {
    fn from(problem: ImportProblem) -> Self {
        Self::unavailable(problem.to_string())
    }
}

impl fmt::Display for ImportProblem {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Expired {
                stream,
                first,
                last,
            } => write!(
                formatter,
                "missed messages {first} to {last} of {stream}, which it no longer keeps"
            ),
            Self::Missed {
                site,
                count,
                since,
                until,
            } => write!(
                formatter,
                "missed {count} of the publications that {site} made between {since} and {until}"
            ),
            Self::TooLarge { bytes } => write!(
                formatter,
                "a publication of {bytes} bytes was refused (limits.publication_bytes)"
            ),
            Self::Unsigned { sequence } => write!(
                formatter,
                "message {sequence} was refused, as none of public_keys signed it"
            ),
        }
    }
}
