//! From the bytes that a source has fetched to what it publishes.

use xsieve_broker::{Error, Fetched, Mode, Poll, Publishable, Result};
use xsieve_formats::{Origin, ReadOptions};

use crate::off_thread;

/// The broker knows this document, exactly as it is, for a snapshot with nothing in it.
pub(crate) const NO_RECORDS: &str = "<empty/>";
const UTF8_MARK: &[u8] = b"\xEF\xBB\xBF";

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
            conversion: converted.conversion.map(Box::new),
            ..Publishable::default()
        })
    }

    /// Reads bytes that came with no name and no content type.
    pub(crate) async fn fetched(&self, bytes: Vec<u8>, poll: &Poll) -> Result<Vec<Fetched>> {
        let data = self.read(bytes, Origin::default(), poll).await?;
        Ok(vec![Fetched::Data(data)])
    }
}

/// Makes one publication of two parts.
pub(crate) fn append(all: &mut Publishable, more: Publishable, poll: &Poll) -> Result {
    let unmarked = more.xml.strip_prefix(UTF8_MARK).unwrap_or(&more.xml);
    all.xml.push(b'\n');
    all.xml.extend_from_slice(unmarked);
    all.is_quiet &= more.is_quiet;

    if let Some(conversion) = &mut all.conversion {
        let input_bytes = more.conversion.map(|conversion| conversion.input_bytes);
        conversion.input_bytes += input_bytes.unwrap_or(more.xml.len());
    }
    poll.limits()
        .check_size(all.xml.len(), all.conversion.as_deref())
}

/// A snapshot needs a document to say that all its records are gone. Other views need only a sign
/// of life.
fn no_records(poll: &Poll) -> Publishable {
    let mut data = Publishable {
        scope: poll.scope.clone(),
        ..Publishable::default()
    };
    if poll.view.mode == Mode::Snapshot {
        data.xml = NO_RECORDS.into();
    } else {
        data.is_quiet = true;
    }
    data
}
