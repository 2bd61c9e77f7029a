//! From the bytes that a source has fetched to what it publishes.

use xsieve_broker::{Fetched, Mode, Poll, Publishable};

use xsieve_formats::{Converted, Origin, Reading};

#[derive(Clone, Default)]
pub struct Input {
    pub reading: Reading,
    /// No bytes mean no records, as when `qstat` has no job to list.
    pub may_be_empty: bool,
}

impl Input {
    pub async fn read(
        &self,
        bytes: Vec<u8>,
        origin: Origin,
        poll: &Poll,
    ) -> Result<Publishable, String> {
        let scope = poll.scope.clone();
        if self.may_be_empty && bytes.trim_ascii().is_empty() {
            let xml = if poll.view.mode == Mode::Snapshot {
                "<empty/>"
            } else {
                ""
            };
            return Ok(Publishable {
                scope,
                xml: xml.into(),
                is_quiet: xml.is_empty(),
                ..Publishable::default()
            });
        }
        let (reading, limit) = (self.reading.clone(), poll.limit());
        let convert = move || reading.convert(bytes, origin, limit);
        let Converted {
            xml, conversion, ..
        } = crate::off_thread(move || convert().map_err(|error| error.to_string())).await?;
        Ok(Publishable {
            scope,
            xml,
            conversion,
            ..Publishable::default()
        })
    }

    pub(crate) async fn fetched(
        &self,
        bytes: Vec<u8>,
        poll: &Poll,
    ) -> Result<Vec<Fetched>, String> {
        Ok(vec![Fetched::Data(
            self.read(bytes, Origin::default(), poll).await?,
        )])
    }
}
