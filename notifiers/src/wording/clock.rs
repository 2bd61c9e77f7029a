//! Times as the reader of a report sees them.

use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::TimeZone;

use crate::Report;

pub(super) struct ReaderClock {
    zone: TimeZone,
    /// The report was made on this day, in the reader's zone.
    today: Date,
}

impl ReaderClock {
    pub fn of(report: &Report) -> Self {
        let zone = TimeZone::get(&report.timezone).unwrap_or(TimeZone::UTC);
        let today = report.created_at.to_zoned_datetime(zone.clone()).date();
        Self { zone, today }
    }

    /// A time on the day of the report is shown without its date.
    pub fn show(&self, time: Timestamp) -> String {
        let local = time.to_zoned_datetime(self.zone.clone());
        if local.date() != self.today {
            return self.with_date(time);
        }
        local.strftime("%H:%M:%S %Z").to_string()
    }

    pub fn with_date(&self, time: Timestamp) -> String {
        let local = time.to_zoned_datetime(self.zone.clone());
        local.strftime("%-d %b %H:%M %Z").to_string()
    }
}
