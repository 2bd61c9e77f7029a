//! The times at which a source is polled, instead of at an interval.

use tokio_cron_scheduler::Job;
use xsieve_engine::{Error, Result, Schedule};

/// A cron expression of five fields, in UTC.
#[derive(Clone, Debug)]
pub struct PollSchedule {
    /// The scheduler wants a field for the seconds in front.
    pub(crate) with_seconds: String,
}

impl PollSchedule {
    pub fn new(text: &str) -> Result<Self> {
        let invalid = |cause: String| Error::invalid_field("schedule", cause);
        Schedule::from_cron(text).map_err(invalid)?;

        // Cron takes a day that fits either field, but the scheduler only one that fits both.
        let fields: Vec<&str> = text.split_whitespace().collect();
        if let [_, _, day_of_month, _, day_of_week] = fields[..]
            && day_of_month != "*"
            && day_of_week != "*"
        {
            return Err(invalid(
                "give days of the month or days of the week, and * for the other".into(),
            ));
        }

        let with_seconds = format!("0 {}", fields.join(" "));
        if Job::new(&with_seconds, |_, _| {}).is_err() {
            return Err(invalid(format!(
                "{text:?} is not five fields of cron, such as \"30 6 * * 1-5\""
            )));
        }
        Ok(Self { with_seconds })
    }

    /// It lets a test see many minutes of an injected clock go by in seconds.
    #[doc(hidden)]
    pub fn every_second() -> Self {
        Self {
            with_seconds: "* * * * * *".into(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn five_fields_are_a_schedule() {
        let schedule = PollSchedule::new(" 30  6 * * 1-5 ").unwrap();
        assert_eq!(schedule.with_seconds, "0 30 6 * * 1-5");
    }

    #[test]
    fn what_would_not_run_as_written_is_refused() {
        for text in [
            "",
            "* * * *",
            "0 0 6 * * *",
            "61 * * * *",
            "0 0 30 2 *",
            "0 6 1 * 1",
        ] {
            let error = PollSchedule::new(text).unwrap_err();
            assert_eq!(error.field(), Some("schedule"), "{text}");
        }
    }
}
