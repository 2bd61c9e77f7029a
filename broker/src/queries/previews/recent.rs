//! Fetching a view's newest publications, as far back as a number of bytes allows.

use xsieve_engine::Result;
use xsieve_store::Store;
use xsieve_store::tables::history::{self, PublicationSummary, StoredPublication};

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
            let sizes = wanted.iter().map(|summary| summary.compressed_bytes);
            let (batch, rest) = wanted.split_at(history::count_to_fetch(sizes));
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
