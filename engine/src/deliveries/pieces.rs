//! Sending a report in several messages: for a receiver that finds it too large, or that wants a
//! message for each group.

use serde::{Deserialize, Serialize};

use crate::Layout;
use crate::reports::{Content, PART_ITEMS, part_length};

/// How far a report has got. The default is a report of which nothing has been delivered.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Progress {
    /// The entries before this one have been delivered.
    pub sent: usize,
    /// That took this many messages.
    pieces: u32,
    /// The receiver found a longer piece too large.
    most_items: Option<usize>,
    /// The receiver found the next item too large even alone.
    without_event: bool,
}

/// What goes into the next message.
pub struct ReportPiece {
    length: usize,
    /// This many entries come after it.
    remaining: usize,
    pub with_events: bool,
}

impl ReportPiece {
    pub fn is_last(&self) -> bool {
        self.remaining == 0
    }
}

impl Progress {
    pub fn next_piece(&self, content: &Content, layout: Layout, with_events: bool) -> ReportPiece {
        let unsent = content.entries.get(self.sent..).unwrap_or_default();
        let mut most_items = self.most_items.unwrap_or(PART_ITEMS);
        if layout == Layout::Groups {
            let mut groups = unsent.chunk_by(|a, b| a.group() == b.group());
            let first_group = groups.next().unwrap_or_default();
            most_items = most_items.min(first_group.len());
        }
        let length = part_length(unsent, with_events, most_items);
        ReportPiece {
            length,
            remaining: unsent.len() - length,
            with_events: with_events && !self.without_event,
        }
    }

    /// What was omitted is counted in the last piece.
    pub fn cut_out(&self, piece: &ReportPiece, content: &Content) -> Content {
        let unsent = content.entries.iter().skip(self.sent);
        let omitted = if piece.is_last() {
            content.omitted.clone()
        } else {
            Vec::new()
        };
        let pieces_to_come = piece.remaining.div_ceil(piece.length.max(1)) as u32;
        Content {
            entries: unsent.take(piece.length).cloned().collect(),
            omitted,
            subscriptions: content.subscriptions.clone(),
            escalated: content.escalated,
            part: content.part + self.pieces,
            parts: content.parts + self.pieces + pieces_to_come,
            catch_up: None,
        }
    }

    /// A piece has an id of its own, which is the same in each of its attempts.
    pub fn id_of(&self, piece: &ReportPiece, report_id: &str) -> String {
        let is_whole_report = self.sent == 0 && piece.is_last();
        if is_whole_report {
            return report_id.into();
        }
        format!("{report_id}-{}-{}", self.pieces + 1, piece.length)
    }

    pub fn note_delivered(&mut self, piece: &ReportPiece) {
        self.sent += piece.length;
        self.pieces += 1;
        self.without_event = false;
    }

    /// Makes the next piece smaller than this one. Returns false if it cannot be.
    pub fn shrink(&mut self, piece: &ReportPiece, may_drop_event: bool) -> bool {
        if piece.length > 1 {
            self.most_items = Some(piece.length.div_ceil(2));
            return true;
        }
        if piece.with_events && may_drop_event {
            self.without_event = true;
            return true;
        }
        false
    }
}
