//! Fetching a view's newest publications, as far back as a number of bytes allows.

use xsieve_engine::Result;
use xsieve_store::Store;
use xsieve_store::tables::history::{self, PublicationSummary, StoredPublication};

// A publication's size as XML shows only once it is fetched, so each query fetches little.
const BATCH_PUBLICATIONS: usize = 500;
const BATCH_COMPRESSED_BYTES: u64 = 1 << 20;

#[derive(Default)]
pub(super) struct RecentPublications {
    /// They are still compressed.
    pub newest_first: Vec<StoredPublication>,
    /// Older ones were left out for their size.
    pub is_cut_short: bool,
}

impl RecentPublications {
    /// `wanted` must come newest first. The newest is taken whatever its size.
    pub async fn fetch(
        store: &Store,
        mut wanted: &[PublicationSummary],
        most_xml_bytes: usize,
    ) -> Result<Self> {
        let mut recent = Self::default();
        let mut xml_bytes: usize = 0;
        while !wanted.is_empty() {
            let (batch, rest) = wanted.split_at(batch_length(wanted));
            wanted = rest;

            let ids: Vec<_> = batch.iter().map(|summary| summary.id).collect();
            for publication in history::with_ids(store, &ids).await? {
                xml_bytes = xml_bytes.saturating_add(publication.xml_bytes()?);
                if xml_bytes > most_xml_bytes && !recent.newest_first.is_empty() {
                    recent.is_cut_short = true;
                    return Ok(recent);
                }
                recent.newest_first.push(publication);
            }
        }
        Ok(recent)
    }
}

fn batch_length(wanted: &[PublicationSummary]) -> usize {
    let mut length = 0;
    let mut bytes = 0;
    for summary in wanted.iter().take(BATCH_PUBLICATIONS) {
        length += 1;
        bytes += summary.compressed_bytes;
        if bytes >= BATCH_COMPRESSED_BYTES {
            break;
        }
    }
    length
}
