//! From the bytes that a source has fetched to what it publishes.

use xsieve_broker::{Error, Fetched, Mode, Poll, Publishable, Result};
use xsieve_formats::{Origin, ReadOptions};

use crate::off_thread;

#[derive(Clone, Default)]
pub struct Input {
    pub reading: ReadOptions,
    /// No bytes mean no records, as when `qstat` has no job to list.
    pub may_be_empty: bool,
}

impl Input {
    pub async fn read(&self, bytes: Vec<u8>, origin: Origin, poll: &Poll) -> Result<Publishable> {
        if self.may_be_empty && bytes.trim_ascii().is_empty() {
            return Ok(no_records(poll));
        }

        let reading = self.reading.clone();
        let limits = poll.limits().input();
        let converted = off_thread(move || {
            let converted = reading.convert(bytes, origin, limits);
            converted.map_err(Error::from)
        })
        .await?;
        Ok(Publishable {
            scope: poll.scope.clone(),
            xml: converted.xml,
            conversion: converted.conversion,
            ..Publishable::default()
        })
    }

    /// Reads bytes that came with no name and no content type.
    pub(crate) async fn fetched(&self, bytes: Vec<u8>, poll: &Poll) -> Result<Vec<Fetched>> {
        let data = self.read(bytes, Origin::default(), poll).await?;
        Ok(vec![Fetched::Data(data)])
    }
}

/// A snapshot needs a document to say that all its records are gone. Other views need only a sign
/// of life.
fn no_records(poll: &Poll) -> Publishable {
    let mut data = Publishable {
        scope: poll.scope.clone(),
        ..Publishable::default()
    };
    if poll.view.mode == Mode::Snapshot {
        data.xml = "<empty/>".into();
    } else {
        data.is_quiet = true;
    }
    data
}
