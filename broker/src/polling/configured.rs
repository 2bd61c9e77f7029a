//! The sources that this node polls: those of the configuration, and their targets.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, PoisonError, RwLock, RwLockReadGuard};

use super::source::PolledSource;

/// The sources of each fleet's targets, by the fleet's name.
pub(super) type TargetsByFleet = BTreeMap<String, Arc<[PolledSource]>>;

#[derive(Default)]
struct Sources {
    configured: Arc<Vec<PolledSource>>,
    targets: TargetsByFleet,
    by_name: HashMap<String, PolledSource>,
}

/// A reload, or a change of some fleet's targets, replaces them all at once.
#[derive(Default)]
pub(crate) struct ConfiguredSources(RwLock<Sources>);

impl ConfiguredSources {
    fn read(&self) -> RwLockReadGuard<'_, Sources> {
        self.0.read().unwrap_or_else(PoisonError::into_inner)
    }

    /// Targets are left out.
    pub(super) fn all(&self) -> Arc<Vec<PolledSource>> {
        self.read().configured.clone()
    }

    pub(super) fn named(&self, name: &str) -> Option<PolledSource> {
        self.read().by_name.get(name).cloned()
    }

    pub(super) fn targets_of(&self, fleet: &str) -> Option<Arc<[PolledSource]>> {
        self.read().targets.get(fleet).cloned()
    }

    pub(super) fn has_targets(&self, targets: &TargetsByFleet) -> bool {
        let known = &self.read().targets;
        let mut pairs = known.values().zip(targets.values());
        known.len() == targets.len() && pairs.all(|(old, new)| Arc::ptr_eq(old, new))
    }

    pub(super) fn replace(&self, configured: Arc<Vec<PolledSource>>, targets: TargetsByFleet) {
        let by_name =
            with_targets(&configured, &targets).map(|source| (source.name.clone(), source.clone()));
        let sources = Sources {
            by_name: by_name.collect(),
            configured,
            targets,
        };
        *self.0.write().unwrap_or_else(PoisonError::into_inner) = sources;
    }
}

pub(super) fn with_targets<'s>(
    configured: &'s [PolledSource],
    targets: &'s TargetsByFleet,
) -> impl Iterator<Item = &'s PolledSource> {
    configured
        .iter()
        .chain(targets.values().flat_map(|fleet| fleet.iter()))
}
