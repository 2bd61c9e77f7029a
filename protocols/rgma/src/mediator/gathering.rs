//! Gathering one table's rows, from this server and its peers at once.

use futures_util::future::join_all;
use xsieve_broker::{Error, Result};

use super::gathered::{Gathered, TableSearch};
use crate::executor::MergeRule;
use crate::model::{ProducerId, QueryOptions, no_table};
use crate::peers::{Peer, ShareRequest};
use crate::service::Rgma;

impl Rgma {
    pub(super) async fn gather(&self, search: TableSearch<'_>) -> Result<Gathered> {
        let name = search.table;
        let chosen = self.chosen_producers_here(search.options);
        let requests = self.requests_to_peers(search);

        let mut asking = Vec::new();
        for (peer, request) in &requests {
            asking.push(peer.share(name, request, self.settings.timeout));
        }
        let local = self.gather_locally(search, chosen.as_deref());
        let (gathered, shares) = tokio::join!(local, join_all(asking));

        let mut gathered = gathered?;
        let merge = MergeRule::of(search.options.query);
        for ((peer, _), share) in requests.iter().zip(shares) {
            match share {
                Ok(Some(share)) => gathered.add_share(peer.url(), share, merge),
                Ok(None) => {}
                Err(_) if peer.is_known_not_to_matter(name, search.region) => {}
                Err(cause) => gathered.failures.push(peer.cannot_be_asked(&cause)),
            }
        }

        if gathered.table.is_some() {
            return Ok(gathered);
        }
        match gathered.failures.first() {
            Some(failure) => Err(Error::unavailable(format!(
                "this server has no table {name}, and {failure}"
            ))),
            None => Err(no_table(name)),
        }
    }

    /// Gives `None` if the query leaves the choice to the mediator.
    fn chosen_producers_here(&self, options: &QueryOptions) -> Option<Vec<ProducerId>> {
        if options.producers.is_empty() {
            return None;
        }
        let here = options
            .producers
            .iter()
            .filter(|address| !self.is_at_a_peer(&address.url));
        Some(here.map(|address| address.id).collect())
    }

    pub(super) fn requests_to_peers(&self, search: TableSearch<'_>) -> Vec<(&Peer, ShareRequest)> {
        let mut requests = Vec::new();
        for peer in &self.settings.peers {
            if let Some(request) = request_to(peer, search) {
                requests.push((peer, request));
            }
        }
        requests
    }
}

/// Gives `None` if the asker may not use the peer, or has chosen producers elsewhere.
fn request_to(peer: &Peer, search: TableSearch<'_>) -> Option<ShareRequest> {
    let is_restricted = peer.readers().is_some();
    if !search.asker.is_named_in(peer.readers()) || (is_restricted && search.options.open_only) {
        return None;
    }

    let mut options = search.options.clone();
    if !options.producers.is_empty() {
        options
            .producers
            .retain(|address| peer.serves(&address.url));
        if options.producers.is_empty() {
            return None;
        }
    }

    let mut peer_cursor = None;
    if let Some(cursor) = search.cursor {
        peer_cursor = cursor.peers.get(peer.url()).cloned();
        // A peer that could not be reached at the start is asked for all that has come since.
        options.since = Some(cursor.since);
    }
    Some(ShareRequest {
        options,
        region: search.region.clone(),
        cursor: peer_cursor,
        wait: None,
    })
}
