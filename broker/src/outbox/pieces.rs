//! Sending a report in several messages: for a receiver that finds it too large, or that wants a
//! message for each group.

use serde::{Deserialize, Serialize};
use xsieve_notifiers::{Layout, Report};

use crate::reports::{Content, PART_ITEMS, part_length};

/// How far a report has got. The default is a report of which nothing has been delivered.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Progress {
    /// The entries before this one have been delivered.
    pub sent: usize,
    /// How many messages that took.
    pieces: u32,
    /// The receiver found a longer piece too large.
    most_items: Option<usize>,
    /// The receiver found the next item too large even alone.
    without_event: bool,
}

/// What goes into the next message.
pub(super) struct Piece {
    length: usize,
    /// How many entries come after it.
    remaining: usize,
    pub with_events: bool,
}

impl Progress {
    pub(super) fn next_piece(&self, content: &Content, layout: Layout, with_events: bool) -> Piece {
        let unsent = content.entries.get(self.sent..).unwrap_or_default();
        let mut most_items = self.most_items.unwrap_or(PART_ITEMS);
        if layout == Layout::Groups {
            let first_group = unsent
                .chunk_by(|a, b| a.group() == b.group())
                .next()
                .unwrap_or_default();
            most_items = most_items.min(first_group.len());
        }
        let length = part_length(unsent, with_events, most_items);
        Piece {
            length,
            remaining: unsent.len() - length,
            with_events: with_events && !self.without_event,
        }
    }

    /// What was omitted is counted in the last piece.
    pub(super) fn cut_out(&self, piece: &Piece, content: &Content) -> Content {
        Content {
            entries: content
                .entries
                .iter()
                .skip(self.sent)
                .take(piece.length)
                .cloned()
                .collect(),
            omitted: if piece.is_last() {
                content.omitted.clone()
            } else {
                Vec::new()
            },
            subscriptions: content.subscriptions.clone(),
            escalated: content.escalated,
            part: content.part + self.pieces,
            parts: content.parts
                + self.pieces
                + piece.remaining.div_ceil(piece.length.max(1)) as u32,
            ..Content::default()
        }
    }

    /// A piece has an id of its own, which is the same in each of its attempts.
    pub(super) fn name(&self, piece: &Piece, report: &mut Report) {
        if self.sent > 0 || !piece.is_last() {
            report.id = format!("{}-{}-{}", report.id, self.pieces + 1, piece.length);
        }
    }

    pub(super) fn note_delivered(&mut self, piece: &Piece) {
        self.sent += piece.length;
        self.pieces += 1;
        self.without_event = false;
    }

    /// Makes the next piece smaller than this one. Returns false if it cannot be.
    pub(super) fn shrink(&mut self, piece: &Piece, may_drop_event: bool) -> bool {
        if piece.length > 1 {
            self.most_items = Some(piece.length.div_ceil(2));
        } else if piece.with_events && may_drop_event {
            self.without_event = true;
        } else {
            return false;
        }
        true
    }
}

impl Piece {
    pub fn is_last(&self) -> bool {
        self.remaining == 0
    }
}
