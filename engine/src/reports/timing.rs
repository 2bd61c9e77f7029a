//! When the next report of a report schedule is due.

pub use crate::calendar::Zone;
use crate::calendar::{QuietHours, Schedule};
use crate::{Span, Time};

/// After a report with critical news, more of it is gathered for this long.
const CRITICAL_INTERVAL: Span = Span::seconds(30);

/// This many of a schedule's times are searched for one that lies in the quiet hours.
const TIMES_SEARCHED: usize = 48;

/// How often the reports of one report schedule may be made.
#[derive(Clone, Debug, Default)]
pub struct Frequency {
    pub interval: Span,
    pub schedule: Option<Schedule>,
    pub zone: Zone,
    pub quiet_hours: Option<QuietHours>,
    pub lists_open: bool,
}

impl Frequency {
    /// When the report is due whose first news came at `since`. That is never before `now`.
    pub fn due(&self, since: Time, last_report: Option<Time>, now: Time) -> Time {
        let earliest = match &self.schedule {
            Some(schedule) => {
                let start = since.max(last_report.unwrap_or(since));
                schedule.after(start, &self.zone)
            }
            None => last_report.map(|last| last.min(now) + self.interval),
        };
        self.outside_quiet_hours(earliest.unwrap_or(now).max(now))
    }

    /// When critical news may go ahead of the report that is due at `next_report`. `hurried_at` is
    /// when some last did.
    pub fn due_if_critical(&self, next_report: Time, hurried_at: Option<Time>, now: Time) -> Time {
        let pause = match self.schedule {
            Some(_) => CRITICAL_INTERVAL,
            None => CRITICAL_INTERVAL.min(self.interval),
        };
        let earliest = hurried_at.map_or(now, |last| last.min(now) + pause);
        earliest.max(now).min(next_report)
    }

    /// A time of the schedule after `since` that lies in the quiet hours, and when those end.
    pub fn first_time_put_off(&self, since: Time) -> Option<(Time, Time)> {
        let schedule = self.schedule.as_ref()?;
        let quiet_hours = self.quiet_hours?;
        let next = |&time: &Time| schedule.after(time, &self.zone);
        let mut times = std::iter::successors(next(&since), next).take(TIMES_SEARCHED);
        times.find_map(|time| Some((time, quiet_hours.end_around(time, &self.zone)?)))
    }

    pub fn ends_quiet_hours(&self, time: Time) -> bool {
        self.outside_quiet_hours(time - Span::seconds(1)) == time
    }

    /// Whether news that comes just after a report has to wait.
    pub fn gathers_news(&self) -> bool {
        self.schedule.is_some() || self.interval > Span::default()
    }

    /// The first time from `time` on that is not in the quiet hours.
    pub(super) fn outside_quiet_hours(&self, time: Time) -> Time {
        let Some(quiet_hours) = self.quiet_hours else {
            return time;
        };
        match quiet_hours.end_around(time, &self.zone) {
            Some(end) => end.max(time),
            None => time,
        }
    }
}

#[cfg(test)]
mod tests {
    use jiff::Timestamp;

    use super::*;

    fn at(text: &str) -> Time {
        text.parse::<Timestamp>().unwrap().into()
    }

    fn in_rome(schedule: Option<&str>, quiet_hours: Option<&str>) -> Frequency {
        Frequency {
            schedule: schedule.map(|text| text.to_owned().try_into().unwrap()),
            quiet_hours: quiet_hours.map(|text| text.to_owned().try_into().unwrap()),
            zone: Zone("Europe/Rome".into()),
            ..Frequency::default()
        }
    }

    #[test]
    fn a_digest_comes_once_a_day_across_both_changes_of_the_clocks() {
        let frequency = in_rome(Some("30 2 * * *"), None);
        let series = |start| {
            std::iter::successors(Some(at(start)), |&last| {
                Some(frequency.due(last, Some(last), last))
            })
        };
        let next_three = |start| {
            series(start)
                .skip(1)
                .take(3)
                .map(|time| time.to_string())
                .collect::<Vec<_>>()
        };
        assert_eq!(
            next_three("2026-03-27T12:00Z"),
            [
                "2026-03-28T01:30:00Z",
                "2026-03-29T01:00:00Z",
                "2026-03-30T00:30:00Z"
            ]
        );
        assert_eq!(
            next_three("2026-10-23T12:00Z"),
            [
                "2026-10-24T00:30:00Z",
                "2026-10-25T00:30:00Z",
                "2026-10-26T01:30:00Z"
            ]
        );
        let between_the_two = at("2026-10-25T01:10Z");
        assert_eq!(
            frequency.due(
                between_the_two,
                Some(at("2026-10-25T00:30Z")),
                between_the_two
            ),
            at("2026-10-26T01:30Z")
        );
    }

    #[test]
    fn times_of_day_need_not_share_their_minute() {
        let frequency = in_rome(Some("8am, 17:30 on weekdays"), None);
        let mut time = at("2026-01-09T05:00Z");
        for expected in [
            "2026-01-09T07:00Z",
            "2026-01-09T16:30Z",
            "2026-01-12T07:00Z",
        ] {
            time = frequency.due(time, Some(time), time);
            assert_eq!(time, at(expected));
        }
    }

    #[test]
    fn quiet_hours_defer_to_their_end() {
        let due = |hours, now| in_rome(None, Some(hours)).due(at(now), None, at(now));
        assert_eq!(
            due("22:00-07:00", "2026-01-05T21:00Z"),
            at("2026-01-06T06:00Z")
        );
        assert_eq!(
            due("22:00-07:00", "2026-01-06T05:59Z"),
            at("2026-01-06T06:00Z")
        );
        assert_eq!(
            due("22:00-07:00", "2026-01-06T06:00Z"),
            at("2026-01-06T06:00Z")
        );
        assert_eq!(
            due("12:00-13:00", "2026-01-06T11:30Z"),
            at("2026-01-06T12:00Z")
        );
        assert_eq!(
            due("12:00-13:00", "2026-01-06T10:30Z"),
            at("2026-01-06T10:30Z")
        );
    }

    #[test]
    fn a_schedule_that_can_never_come_is_refused() {
        for text in ["0 0 30 2 *", "* * * *", "0 0 8 * * *", "61 * * * *"] {
            assert!(Schedule::try_from(text.to_owned()).is_err(), "{text}");
        }
    }
}
