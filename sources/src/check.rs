//! A Nagios plug-in. Whatever state it reports is data, and only one that cannot run has failed.

use async_trait::async_trait;
use xsieve_broker::{Error, Fetched, Poll, Result, Source};
use xsieve_formats::{check_to_xml, text};

use crate::{Program, off_thread};

const MOST_OUTPUT_BYTES: usize = 1 << 20;

pub struct Check {
    pub name: String,
    pub program: Program,
}

#[async_trait]
impl Source for Check {
    async fn fetch(&self, poll: &Poll) -> Result<Vec<Fetched>> {
        let finished = self.program.run(MOST_OUTPUT_BYTES).await?;
        if finished.output.len() > MOST_OUTPUT_BYTES {
            let path = &self.program.path;
            return Err(Error::unavailable(format!(
                "{path} printed more than 1 MiB"
            )));
        }

        let name = self.name.clone();
        let xml = off_thread(move || {
            let mut printed = text::lossy(&finished.output);
            // A plug-in that crashes says why only on its standard error.
            if printed.trim().is_empty() {
                printed = finished.complaints.as_str().into();
            }
            Ok(check_to_xml(&name, finished.status.code(), &printed))
        })
        .await?;
        Ok(vec![poll.data(xml, None)])
    }
}
