//! The subscriptions that changed last, by their `since`.

use imbl::OrdSet;

use super::{CatalogVersion, FIRST_ID};
use crate::SubscriptionId;

/// Few scopes are ever further behind, so an index of all subscriptions is not worth its memory.
const MOST_KEPT: usize = 50_000;

#[derive(Clone, Default)]
pub(super) struct RecentChanges {
    changes: OrdSet<(CatalogVersion, SubscriptionId)>,
    /// Some changes up to this version have been dropped.
    complete_after: CatalogVersion,
}

impl RecentChanges {
    pub fn insert(&mut self, since: CatalogVersion, id: SubscriptionId) {
        self.changes.insert((since, id));
        if self.changes.len() > MOST_KEPT
            && let Some((dropped, _)) = self.changes.remove_min()
        {
            self.complete_after = self.complete_after.max(dropped);
        }
    }

    pub fn remove(&mut self, since: CatalogVersion, id: SubscriptionId) {
        self.changes.remove(&(since, id));
    }

    /// Gives `None` if the version is too long ago.
    pub fn after(&self, version: CatalogVersion) -> Option<impl Iterator<Item = SubscriptionId>> {
        let later = self.changes.range((version.next(), FIRST_ID)..);
        (version >= self.complete_after).then(|| later.map(|&(_, id)| id))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_gives_all_changes_after_a_version_or_none() {
        let before = CatalogVersion::default();
        let import = before.next();
        let mut recent = RecentChanges::default();
        for id in 0..MOST_KEPT as i64 {
            recent.insert(import, SubscriptionId(id));
        }
        assert_eq!(recent.after(before).unwrap().count(), MOST_KEPT);

        recent.insert(import.next(), SubscriptionId(7));
        assert!(recent.after(before).is_none());
        assert!(recent.after(import).unwrap().eq([SubscriptionId(7)]));
    }
}
