//! A schedule of reports as times of day, which is easier to write than cron.

use jiff::civil::Time;
use xsieve_broker::{Error, require};

/// The two fields of the form that make a schedule.
#[derive(Debug, PartialEq)]
pub(super) struct DigestTimes {
    /// Times such as `08:00, 17:00`. Anything else is taken for cron.
    pub times: String,
    pub weekdays_only: bool,
}

impl DigestTimes {
    /// A schedule stays in cron unless it is simple enough.
    pub fn from_cron(cron: &str) -> Self {
        Self::from_simple_cron(cron).unwrap_or_else(|| Self {
            times: cron.into(),
            weekdays_only: false,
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

    pub fn to_cron(&self) -> Result<String, Error> {
        let parse = |text: &str| Time::strptime("%H:%M", text.trim()).ok();
        let times: Option<Vec<Time>> = self.times.split(',').map(parse).collect();
        let Some(times) = times else {
            require(
                !self.weekdays_only,
                "“on weekdays only” goes with times of day; in cron, write 1-5 as the last field",
            )?;
            return Ok(self.times.clone());
        };

        let minute = times.first().map_or(0, |time| time.minute());
        if times.iter().any(|time| time.minute() != minute) {
            return Err(Error::invalid(
                "Digest times must all be at the same minute of their hours.",
            ));
        }

        let hours: Vec<String> = times.iter().map(|time| time.hour().to_string()).collect();
        let days = if self.weekdays_only { "1-5" } else { "*" };
        Ok(format!("{minute} {} * * {days}", hours.join(",")))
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
    fn digest_times_become_cron_and_come_back() {
        let cron = "30 8,17 * * 1-5";
        assert_eq!(on_weekdays("8:30, 17:30").to_cron().unwrap(), cron);
        assert_eq!(DigestTimes::from_cron(cron), on_weekdays("08:30, 17:30"));
        assert!(daily("8:00, 17:30").to_cron().is_err());
    }

    #[test]
    fn any_other_schedule_stays_in_cron() {
        let cron = "0 */2 * * *";
        assert_eq!(daily(cron).to_cron().unwrap(), cron);
        assert_eq!(DigestTimes::from_cron(cron), daily(cron));
        assert!(on_weekdays(cron).to_cron().is_err());
    }
}
