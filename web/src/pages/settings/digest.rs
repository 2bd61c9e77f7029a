//! A schedule of reports as times of day, which is easier to write than cron.

use xsieve_broker::{Error, Schedule, TimesOfDay};

/// The two fields of the form that make a schedule.
#[derive(Debug, PartialEq)]
pub(super) struct DigestTimes {
    /// Times such as `8am, 17:30`. Anything else is taken for cron.
    pub times: String,
    pub weekdays_only: bool,
}

impl DigestTimes {
    /// A schedule stays in cron unless it is simple enough.
    pub fn from_schedule(schedule: &str) -> Self {
        let simple = Self::from_times(schedule).or_else(|| Self::from_simple_cron(schedule));
        simple.unwrap_or_else(|| Self {
            times: schedule.into(),
            weekdays_only: false,
        })
    }

    fn from_times(schedule: &str) -> Option<Self> {
        let mut times = TimesOfDay::read(schedule)?;
        let weekdays_only = std::mem::take(&mut times.weekdays_only);
        Some(Self {
            times: times.to_string(),
            weekdays_only,
        })
    }

    fn from_simple_cron(cron: &str) -> Option<Self> {
        let fields: Vec<&str> = cron.split(' ').collect();
        let [minute, hours, "*", "*", days @ ("*" | "1-5")] = fields[..] else {
            return None;
        };

        let minute: u8 = minute.parse().ok()?;
        let mut times = Vec::new();
        for hour in hours.split(',') {
            let hour: u8 = hour.parse().ok()?;
            times.push(format!("{hour:02}:{minute:02}"));
        }
        Some(Self {
            times: times.join(", "),
            weekdays_only: days == "1-5",
        })
    }

    /// `opened` is the schedule that the form was opened with. It stays as it is written, unless
    /// the fields were touched.
    pub fn to_schedule(&self, opened: Option<&str>) -> Result<Option<String>, Error> {
        let shown = Self::from_schedule(opened.unwrap_or_default());
        if *self == shown {
            return Ok(opened.map(String::from));
        }
        if self.times.is_empty() {
            // Whoever only empties the times wants no digest, whatever the box still says.
            if self.weekdays_only && !shown.weekdays_only {
                let cause = "“on weekdays only” needs times of day, such as 08:00";
                return Err(Error::invalid_setting("times", cause));
            }
            return Ok(None);
        }
        match TimesOfDay::read(&self.times) {
            Some(times) => Ok(Some(self.schedule_of_times(times))),
            None => self.schedule_of_cron().map(Some),
        }
    }

    /// Programs that read a profile may know only cron, so that is used wherever one line will do.
    fn schedule_of_times(&self, mut times: TimesOfDay) -> String {
        times.weekdays_only |= self.weekdays_only;
        match times.lines_of_cron().as_slice() {
            [only] => only.clone(),
            _ => times.to_string(),
        }
    }

    fn schedule_of_cron(&self) -> Result<String, Error> {
        let schedule = Schedule::try_from(self.times.clone())
            .map_err(|cause| Error::invalid_setting("times", cause))?;
        if self.weekdays_only {
            return Err(Error::invalid_setting(
                "times",
                "“on weekdays only” goes with times of day; in cron, write 1-5 as the last field",
            ));
        }
        Ok(schedule.into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn daily(times: &str) -> DigestTimes {
        DigestTimes {
            times: times.into(),
            weekdays_only: false,
        }
    }

    fn on_weekdays(times: &str) -> DigestTimes {
        DigestTimes {
            times: times.into(),
            weekdays_only: true,
        }
    }

    #[test]
    fn what_is_typed_becomes_a_schedule_and_comes_back() {
        for (typed, schedule) in [
            (on_weekdays("08:30, 17:30"), "30 8,17 * * 1-5"),
            (on_weekdays("08:00, 17:30"), "08:00, 17:30 on weekdays"),
            (daily("0 */2 * * *"), "0 */2 * * *"),
        ] {
            assert_eq!(typed.to_schedule(None).unwrap().unwrap(), schedule);
            assert_eq!(DigestTimes::from_schedule(schedule), typed);
        }
    }

    #[test]
    fn a_schedule_that_is_not_touched_keeps_its_text() {
        let kept = daily("08:00").to_schedule(Some("08:00"));
        assert_eq!(kept.unwrap().unwrap(), "08:00");
    }

    #[test]
    fn weekdays_are_never_dropped_in_silence() {
        assert!(on_weekdays("0 */2 * * *").to_schedule(None).is_err());
        assert!(on_weekdays("").to_schedule(None).is_err());
        let emptied = on_weekdays("").to_schedule(Some("0 8 * * 1-5"));
        assert_eq!(emptied.unwrap(), None);
    }
}
