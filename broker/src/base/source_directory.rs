//! What is known of the configured sources, for those who do not poll them.

use std::sync::{Arc, PoisonError, RwLock};

use xsieve_engine::Span;

#[derive(Clone)]
pub(crate) struct SourceFacts {
    pub name: String,
    pub kind: String,
    pub view: String,
    pub scope: String,
    /// If it is an export, the publications of its view wait this long for it.
    pub exports_within: Option<Span>,
}

#[derive(Default)]
pub(crate) struct SourceDirectory(RwLock<Arc<Vec<SourceFacts>>>);

impl SourceDirectory {
    pub fn all(&self) -> Arc<Vec<SourceFacts>> {
        self.0
            .read()
            .unwrap_or_else(PoisonError::into_inner)
            .clone()
    }

    pub fn named(&self, name: &str) -> Option<SourceFacts> {
        self.all()
            .iter()
            .find(|source| source.name == name)
            .cloned()
    }

    pub fn replace(&self, sources: Vec<SourceFacts>) {
        *self.0.write().unwrap_or_else(PoisonError::into_inner) = Arc::new(sources);
    }
}
