//! What a pattern subscription may be, and what it asks of the subscriptions that it uses.

use std::collections::BTreeSet;

use crate::catalog::{Catalog, Edit, Owner, Subscription, SubscriptionKind};
use crate::patterns::forget;
use crate::store::sql;
use crate::{Error, Happening, Mode, Result, SubscriptionId, SubscriptionSpec, require};

pub(super) fn check_shape(spec: &SubscriptionSpec) -> Result {
    if spec.pattern.is_none() {
        require(
            spec.kind != SubscriptionKind::Pattern,
            "a subscription of the kind pattern needs pattern",
        )?;
        return require(
            !spec.view.is_empty(),
            "a subscription needs view and xpath, or pattern",
        );
    }
    let others = [
        ("view", !spec.view.is_empty()),
        ("xpath", !spec.xpath.is_empty()),
        ("scopes", spec.scopes.is_some()),
        ("key", spec.key.is_some()),
        ("watch", spec.watch.is_some()),
        ("clear", spec.clear.is_some()),
        ("for", spec.lasting.is_some()),
        ("flapping", spec.flapping.is_some()),
        ("escalate", !spec.escalate.is_empty()),
        ("unless", spec.unless.is_some()),
    ];
    others.into_iter().try_for_each(|(field, is_set)| {
        require(!is_set, format!("{field} does not apply to a pattern"))
    })
}

impl Catalog {
    pub(super) fn check_events(
        &self,
        id: SubscriptionId,
        owner: Owner,
        spec: &SubscriptionSpec,
    ) -> Result {
        let (mut waiting, mut seen) = (spec.events().collect::<Vec<_>>(), BTreeSet::new());
        if let Some(unknown) = waiting.iter().find(|&&used| !self.can_refer(owner, used)) {
            return Err(unknown.not_found());
        }
        for event in spec
            .pattern
            .iter()
            .flat_map(|own| own.events.values())
            .filter(|own| own.on != Happening::Matched)
        {
            let Some(used) = self
                .subscriptions
                .get(&event.subscription)
                .map(|own| own.spec())
            else {
                continue;
            };
            let only_occurs = used.pattern.is_some()
                || self
                    .views
                    .get(&used.view)
                    .is_some_and(|own| own.spec().mode == Mode::Stream);
            require(
                !only_occurs,
                format!("the alerts of {:?} only occur, and never end", used.name),
            )?;
        }
        while let Some(used) = waiting.pop() {
            require(used != id, "patterns cannot use each other in a circle")?;
            let other = self.subscriptions.get(&used).filter(|_| seen.insert(used));
            waiting.extend(other.into_iter().flat_map(|other| other.spec().events()));
        }
        Ok(())
    }

    /// Refuses to take a subscription away from a pattern: to give it to `new_owner`, or without
    /// one to delete it.
    pub(super) fn check_unused(&self, id: SubscriptionId, new_owner: Option<Owner>) -> Result {
        let keeps = |own: &Subscription| {
            new_owner.is_some_and(|new_owner| self.shares(own.record.owner, new_owner))
        };
        match self
            .patterns_using(id)
            .find(|own| self.can_refer(own.record.owner, id) && !keeps(own))
        {
            Some(pattern) => Err(Error::conflict(format!(
                "the pattern {:?} of {} uses this subscription; change or delete that first",
                pattern.spec().name,
                self.name_of(pattern.record.owner)
            ))),
            None => Ok(()),
        }
    }
}

impl Edit<'_> {
    /// What waited for the pattern as it was means nothing to it now.
    pub(super) fn restart_pattern(&mut self, id: SubscriptionId) {
        forget(id, &mut self.batch);
        let start = "INSERT INTO patterns (pattern, since, version, dropped) VALUES (?, ?, 0, 0)";
        self.batch.push(sql!(start, id, self.version));
    }
}
