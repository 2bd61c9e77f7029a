//! What the items of one section have in common, and how that is headed.

use std::cmp::{Ordering, Reverse};

use serde::Serialize;

use crate::{Item, Severity, Status};

/// Topics sort by falling urgency.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Topic {
    severity: Reverse<Severity>,
    /// A status is stored by its place among the others, so newer ones borrow an older one's rank.
    rank: Status,
    pub status: Status,
    shift: Shift,
}

/// How an alert's severity has changed since it was last told.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Shift {
    Rise,
    Level,
    Fall,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Tone {
    Bad,
    Notice,
    Good,
}

impl Shift {
    pub fn of(item: &Item) -> Self {
        let previous = item.previous_severity.unwrap_or(item.severity);
        match item.severity.cmp(&previous) {
            Ordering::Greater => Self::Rise,
            Ordering::Equal => Self::Level,
            Ordering::Less => Self::Fall,
        }
    }
}

impl Topic {
    pub fn of(item: &Item) -> Self {
        let mut topic = Self::plain(item.status);
        if topic.calls_for_action() {
            topic.severity = Reverse(item.severity);
        }
        if item.status == Status::Changed {
            topic.shift = Shift::of(item);
        }
        topic
    }

    /// The topic of items that have the usual severity, or whose severity is not known.
    pub fn plain(status: Status) -> Self {
        // People are shown no difference between a reminder and an ongoing alert.
        let status = match status {
            Status::Reminder => Status::Ongoing,
            other => other,
        };
        let rank = match status {
            Status::OnCall => Status::Warning,
            Status::Unacknowledged => Status::Matched,
            Status::Acknowledged => Status::Cancelled,
            other => other,
        };
        Self {
            severity: Reverse(Severity::default()),
            rank,
            status,
            shift: Shift::Level,
        }
    }

    pub fn severity(self) -> Severity {
        self.severity.0
    }

    /// The end of a critical alert, or its being taken on, must not look like an emergency, so
    /// only such news has a severity.
    pub fn calls_for_action(self) -> bool {
        self.status.is_open() || matches!(self.status, Status::Flapping | Status::Unacknowledged)
    }

    /// Whether the two differ at most in their severity.
    pub fn is_like(self, other: Self) -> bool {
        self.status == other.status && self.shift == other.shift
    }

    /// Says what happened, such as `New`.
    pub fn words(self) -> &'static str {
        match self.shift {
            Shift::Rise => "Raised",
            Shift::Fall => "Lowered",
            Shift::Level => words_and_tone(self.status).0,
        }
    }

    /// This starts a subject: the severity of news that calls for action, or else what happened.
    pub fn lead(self) -> &'static str {
        match self.severity() {
            _ if !self.calls_for_action() => self.words(),
            Severity::Critical => "CRITICAL",
            Severity::Warning => "Warning",
            Severity::Info => "Info",
        }
    }

    /// An example is `CRITICAL, new`.
    pub fn heading(self) -> String {
        if !self.calls_for_action() {
            return self.words().into();
        }
        format!("{}, {}", self.lead(), self.words().to_lowercase())
    }

    /// This follows a key or a count, as `raised to critical` does.
    pub fn predicate(self) -> String {
        let words = self.words().to_lowercase();
        let severity = self.severity().name();
        match self.shift {
            Shift::Level if self.severity() == Severity::Warning => words,
            Shift::Level => format!("{words} ({severity})"),
            Shift::Rise | Shift::Fall => format!("{words} to {severity}"),
        }
    }

    pub fn tone(self) -> Tone {
        if self.severity() == Severity::Info {
            return Tone::Notice;
        }
        if self.severity() == Severity::Critical || self.shift == Shift::Rise {
            return Tone::Bad;
        }
        let (_, tone) = words_and_tone(self.status);
        tone
    }
}

fn words_and_tone(status: Status) -> (&'static str, Tone) {
    match status {
        Status::Warning => ("Warning", Tone::Bad),
        Status::Matched => ("New", Tone::Bad),
        Status::Changed => ("Changed", Tone::Notice),
        Status::Flapping => ("Flapping", Tone::Notice),
        Status::Reminder | Status::Ongoing => ("Ongoing", Tone::Bad),
        Status::Stale => ("No data", Tone::Notice),
        Status::OverBudget => ("Not evaluated", Tone::Notice),
        Status::Cancelled => ("No longer watched", Tone::Notice),
        Status::Steady => ("No longer flapping", Tone::Notice),
        Status::Restored => ("Restored", Tone::Good),
        Status::Gone => ("Gone", Tone::Notice),
        Status::Fresh => ("Data again", Tone::Good),
        Status::WithinBudget => ("Evaluated again", Tone::Good),
        Status::Test => ("Test", Tone::Good),
        Status::Acknowledged => ("Acknowledged", Tone::Notice),
        Status::Unacknowledged => ("No longer acknowledged", Tone::Bad),
        Status::OnCall => ("On call", Tone::Notice),
    }
}
