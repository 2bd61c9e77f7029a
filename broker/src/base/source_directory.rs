//! What is known of the configured sources, for those who do not poll them.

use std::collections::HashMap;
use std::sync::{Arc, PoisonError, RwLock, RwLockReadGuard};

use xsieve_engine::Span;

#[derive(Clone)]
pub(crate) struct SourceFacts {
    pub name: String,
    pub kind: String,
    pub view: String,
    pub scope: String,
    /// If it is an export, the publications of its view wait this long for it.
    pub exports_within: Option<Span>,
    /// It is one of a configured source's `targets`.
    pub is_target: bool,
}

#[derive(Default)]
struct Listing {
    configured: Arc<Vec<SourceFacts>>,
    /// This has the targets too, of which there may be thousands.
    by_name: HashMap<String, SourceFacts>,
}

#[derive(Default)]
pub(crate) struct SourceDirectory(RwLock<Listing>);

impl SourceDirectory {
    fn listing(&self) -> RwLockReadGuard<'_, Listing> {
        self.0.read().unwrap_or_else(PoisonError::into_inner)
    }

    /// Targets are left out.
    pub fn all(&self) -> Arc<Vec<SourceFacts>> {
        self.listing().configured.clone()
    }

    pub fn named(&self, name: &str) -> Option<SourceFacts> {
        self.listing().by_name.get(name).cloned()
    }

    /// Targets are among them.
    pub fn of_view(&self, view: &str) -> Vec<SourceFacts> {
        let listing = self.listing();
        listing
            .by_name
            .values()
            .filter(|source| source.view == view)
            .cloned()
            .collect()
    }

    pub fn replace(&self, sources: Vec<SourceFacts>) {
        let configured = sources.iter().filter(|source| !source.is_target);
        let listing = Listing {
            configured: Arc::new(configured.cloned().collect()),
            by_name: sources
                .into_iter()
                .map(|source| (source.name.clone(), source))
                .collect(),
        };
        *self.0.write().unwrap_or_else(PoisonError::into_inner) = listing;
    }
}
