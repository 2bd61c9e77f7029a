//! One target's source, whose documents say which target they are from.

use std::sync::Arc;

use async_trait::async_trait;
use xsieve_broker::{Fetched, Poll, Result, Source};
use xsieve_formats::with_labels;

use super::targets::Target;
use crate::input::NO_RECORDS;
use crate::off_thread;

pub(super) struct Labelled {
    source: Arc<dyn Source>,
    labels: Arc<[(String, String)]>,
}

impl Labelled {
    pub fn new(source: Arc<dyn Source>, target: &Target) -> Self {
        let name = ("target".into(), target.name.clone());
        Self {
            source,
            labels: [name].into_iter().chain(target.labels.clone()).collect(),
        }
    }
}

#[async_trait]
impl Source for Labelled {
    async fn fetch(&self, poll: &Poll) -> Result<Vec<Fetched>> {
        let mut fetched = self.source.fetch(poll).await?;
        let labels = self.labels.clone();
        let reader = poll.publication_reader();
        off_thread(move || {
            for piece in &mut fetched {
                if let Fetched::Data(data) = piece
                    && !data.is_quiet
                    && data.xml != NO_RECORDS.as_bytes()
                {
                    data.xml = with_labels(&data.xml, &labels, &reader)?;
                }
            }
            Ok(fetched)
        })
        .await
    }
}
