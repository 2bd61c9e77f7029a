//! The figures of one group of alerts.

use std::ops::Range;

use crate::rules::Alert;
use crate::{AlertState, Span, Time};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Figures {
    /// The alerts that outlasted `for`, and the occurrences.
    pub alerts: u64,
    /// These three are among `alerts`.
    pub still_open: u64,
    pub cancelled: u64,
    pub occurred: u64,
    /// The matches that have not outlasted `for`. They count towards nothing else.
    pub brief: u64,
    /// For how long at least one alert was open.
    pub time_open: Span,
    /// The part of the period in which the group was watched, if that is known.
    pub time_watched: Option<Span>,
}

impl Figures {
    /// The percentage of the time watched in which no alert was open. It is rounded down to three
    /// decimals, so that 100 means that none ever was.
    pub fn availability(&self) -> Option<f64> {
        let watched = self.time_watched?;
        let clear = watched.millis() - self.time_open.millis();
        let thousandths = (clear * 100_000).checked_div(watched.millis())?;
        Some(thousandths as f64 / 1000.0)
    }
}

pub(super) struct Tally {
    period: Range<Time>,
    figures: Figures,
    /// All the time open before this has been counted.
    counted_until: Time,
    watched_since: Time,
    /// Some alert, other than an occurrence, is of a subscription that still exists.
    is_still_watched: bool,
    last_cancelled_at: Option<Time>,
    /// Nothing is known of the time from a cancellation to the next alert.
    unknown_millis: i64,
}

impl Tally {
    pub fn new(period: Range<Time>) -> Self {
        Self {
            figures: Figures::default(),
            counted_until: period.start,
            watched_since: period.end,
            is_still_watched: false,
            last_cancelled_at: None,
            unknown_millis: 0,
            period,
        }
    }

    /// Alerts must come in the order in which they opened. `subscribed_at` is when the alert's
    /// subscription was made, unless that has been deleted.
    pub fn add(&mut self, alert: &Alert, subscribed_at: Option<Time>) {
        if alert.state == AlertState::Occurred {
            self.figures.alerts += 1;
            self.figures.occurred += 1;
            return;
        }

        let opened_at = self.clip(alert.opened_at);
        let subscribed_at_or_later = subscribed_at.map_or(opened_at, |time| self.clip(time));
        self.watched_since = self
            .watched_since
            .min(subscribed_at_or_later)
            .min(opened_at);
        self.is_still_watched |= subscribed_at.is_some();
        if !alert.lasted {
            self.figures.brief += 1;
            return;
        }

        if self.last_cancelled_at == Some(self.counted_until) {
            self.unknown_millis += (opened_at - self.counted_until).millis();
        }
        let ended_at = alert.ended_at.map_or(self.period.end, |end| self.clip(end));
        let uncounted = ended_at - opened_at.max(self.counted_until);
        self.figures.time_open = Span(self.figures.time_open.millis() + uncounted.millis());
        self.counted_until = self.counted_until.max(ended_at);

        self.figures.alerts += 1;
        if alert.is_open() {
            self.figures.still_open += 1;
        }
        if alert.state == AlertState::Cancelled {
            self.figures.cancelled += 1;
            self.last_cancelled_at = self.last_cancelled_at.max(Some(ended_at));
        }
    }

    pub fn figures(&self) -> Figures {
        Figures {
            time_watched: self.time_watched(),
            ..self.figures
        }
    }

    fn time_watched(&self) -> Option<Span> {
        let was_open_to_the_end = self.counted_until == self.period.end;
        // Neither a cancellation nor a deletion is a recovery, so nothing is known of the rest.
        let was_left_unwatched =
            !self.is_still_watched || self.last_cancelled_at == Some(self.counted_until);
        let has_only_occurrences =
            self.figures.occurred == self.figures.alerts && self.figures.brief == 0;
        if has_only_occurrences || (was_left_unwatched && !was_open_to_the_end) {
            return None;
        }
        let since_first_watched = self.period.end - self.watched_since;
        Some(Span(since_first_watched.millis() - self.unknown_millis))
    }

    fn clip(&self, time: Time) -> Time {
        time.max(self.period.start).min(self.period.end)
    }
}
