//! Lists that take in the peers' items.

use futures_util::future::join_all;
use serde::Serialize;
use serde::de::DeserializeOwned;
use utoipa::ToSchema;
use xsieve_broker::Page;

use crate::access::Asker;
use crate::peers::Peer;
use crate::service::Rgma;

/// A list that takes in other servers'.
#[derive(Debug, Serialize, ToSchema)]
pub struct Listing<T> {
    pub items: Vec<T>,
    #[schema(required)]
    pub next: Option<String>,
    /// The peers that could not be asked.
    pub warnings: Vec<String>,
}

impl<T> Listing<T> {
    pub(super) fn whole(items: Vec<T>, warnings: Vec<String>) -> Self {
        Self {
            items,
            next: None,
            warnings,
        }
    }

    pub(crate) fn of_page(page: Page<T>, warnings: Vec<String>) -> Self {
        Self {
            items: page.items,
            next: page.next,
            warnings,
        }
    }

    pub(super) fn empty() -> Self {
        Self::whole(Vec::new(), Vec::new())
    }
}

impl Rgma {
    /// Asks every peer that the asker may use. `adopt` gets each item with its peer's URL.
    pub(super) async fn list_at_peers<T: DeserializeOwned + Send + 'static>(
        &self,
        asker: &Asker,
        collection: &str,
        table: Option<&str>,
        adopt: fn(T, &str) -> T,
    ) -> Listing<T> {
        let mut peers: Vec<&Peer> = self.settings.peers.iter().collect();
        peers.retain(|peer| asker.is_named_in(peer.readers()));
        let replies = join_all(peers.iter().map(|peer| peer.list(collection, table))).await;

        let mut listing = Listing::empty();
        for (peer, reply) in peers.iter().zip(replies) {
            match reply {
                Ok(items) => {
                    let adopted = items.into_iter().map(|item| adopt(item, peer.url()));
                    listing.items.extend(adopted);
                }
                Err(cause) => listing.warnings.push(peer.cannot_be_asked(&cause)),
            }
        }
        listing
    }
}
