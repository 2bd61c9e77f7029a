//! A change of the catalog in the making.

use std::collections::BTreeMap;

use xsieve_engine::catalog::{Catalog, Entity, Owner, Reach, ViewRecord};
use xsieve_engine::journal::{Decision, JournalWriter};
use xsieve_engine::warnings::changes_of_access;
use xsieve_engine::{Error, Result, SilenceId, SubscriptionId, Time};
use xsieve_store::Batch;
use xsieve_store::tables::catalog::{self, EncodedEntity};
use xsieve_store::tables::journal::{self, Origin};
use xsieve_store::tables::{notices, patterns, scopes, troubles};

use super::auditing::Auditing;
use crate::base::caller::Caller;
use crate::base::channel_kinds::ChannelKinds;
use crate::base::node::Node;

/// It reads as the catalog that it will give.
pub(crate) struct Edit<'a> {
    catalog: Catalog,
    /// An entity that is removed has `None`.
    changed: BTreeMap<i64, Option<EncodedEntity>>,
    pub node: &'a Node,
    pub kinds: &'a ChannelKinds,
    pub now: Time,
    /// This is written in the same transaction.
    pub batch: Batch,
    /// This has what must be done to alerts and notices, after all that was decided before.
    pub(super) journal: JournalWriter,
    pub(super) auditing: Auditing,
    /// An administrator who applies files acts for every team, without being a member.
    pub is_for_whole_site: bool,
}

pub(super) struct FinishedEdit {
    pub catalog: Catalog,
    pub batch: Batch,
    pub effects: Effects,
}

/// What is left to do once an edit is committed.
#[derive(Default)]
pub(super) struct Effects {
    /// Some of their scopes must be evaluated again.
    pub touched_views: Vec<String>,
    /// It has added to the journal.
    pub has_entries: bool,
}

impl std::ops::Deref for Edit<'_> {
    type Target = Catalog;

    fn deref(&self) -> &Catalog {
        &self.catalog
    }
}

impl<'a> Edit<'a> {
    pub(super) fn new(node: &'a Node, kinds: &'a ChannelKinds, before: &Catalog) -> Self {
        let mut catalog = before.clone();
        catalog.version = before.version.next();
        Self {
            catalog,
            changed: BTreeMap::new(),
            node,
            kinds,
            now: node.now(),
            batch: Batch::default(),
            journal: JournalWriter::default(),
            auditing: Auditing::default(),
            is_for_whole_site: false,
        }
    }

    pub fn new_id(&self) -> i64 {
        self.node.ids.next(self.now)
    }

    pub fn put(&mut self, entity: Entity) -> Result {
        let id = entity.id();
        self.changed.insert(id, Some(EncodedEntity::of(&entity)?));
        self.catalog.set_within_quotas(entity)
    }

    /// This is for what follows from removing something else, which must always be possible.
    pub(super) fn put_regardless_of_quotas(&mut self, entity: Entity) -> Result {
        let id = entity.id();
        self.changed.insert(id, Some(EncodedEntity::of(&entity)?));
        self.catalog.set(id, Some(entity))
    }

    pub fn remove(&mut self, id: i64) -> Result {
        if let Some(subscription) = self.catalog.subscriptions.get(&SubscriptionId(id))
            && subscription.pattern().is_some()
        {
            patterns::delete(&mut self.batch, subscription.id());
        }
        self.changed.insert(id, None);
        self.catalog.set(id, None)
    }

    pub fn changed_ids(&self) -> impl Iterator<Item = i64> {
        self.changed.keys().copied()
    }

    /// Nothing that was done so far will be committed. The edit must end here.
    pub fn discard(&mut self) {
        self.changed.clear();
    }

    /// Whether the caller may define things for this user or team.
    pub fn defines_for(&self, caller: &Caller, owner: Owner) -> bool {
        self.is_for_whole_site || self.acts_for(caller.id(), owner)
    }

    /// The caller, or with a name, a team for which they may define things.
    pub fn owner_for(&self, caller: &Caller, team: Option<&str>) -> Result<Owner> {
        match team {
            Some(name) if self.is_for_whole_site => match self.named(name) {
                Some(team @ Owner::Team(_)) => Ok(team),
                _ => Err(Error::not_found(format!("team {name:?}"))),
            },
            _ => self.acting_as(caller.id(), team),
        }
    }

    /// Gives `None` if nothing was changed.
    pub(super) fn finish(mut self, before: &Catalog) -> Result<Option<FinishedEdit>> {
        if self.changed.is_empty() {
            return Ok(None);
        }
        self.audit_differences(before);
        self.reopen_views(before)?;

        let changed_ids: Vec<i64> = self.changed.keys().copied().collect();
        let touched_views = self.catalog.views_just_touched();

        let mut batch = Batch::default();
        catalog::write_version(
            &mut batch,
            self.catalog.version,
            self.changed,
            &touched_views,
            self.now,
        );
        let reach = Reach::of_change(before, &self.catalog, &changed_ids);
        for (view, scopes) in &reach.scopes {
            batch.push(scopes::make_due(view, scopes));
        }
        for view in &touched_views {
            if !reach.alerts.is_empty() {
                batch.push(scopes::make_blind_ones_due(view));
            }
            batch.push(troubles::make_due(view));
        }
        for alerts in &reach.alerts {
            self.journal.add(&Decision::Revisit {
                owner: alerts.owner.number(),
                subscription: alerts.subscription,
                view: alerts.view.as_deref(),
                scope: alerts.scope.as_deref(),
            });
        }
        batch.append(self.batch);

        let was_silence = |&id: &i64| before.silences.contains_key(&SilenceId(id));
        if changed_ids.iter().any(was_silence) {
            batch.push(notices::make_holds_due());
        }
        let announcements = changes_of_access(before, &self.catalog, &changed_ids, self.now);
        self.journal.add_announcements(announcements);
        let entries = self.journal.finish();
        let has_entries = !entries.is_empty();
        journal::append(&mut batch, Origin::edit(self.now), entries);

        Ok(Some(FinishedEdit {
            catalog: self.catalog,
            batch,
            effects: Effects {
                touched_views,
                has_entries,
            },
        }))
    }

    /// Has every expression run again in the views that somebody has come to be able to read.
    fn reopen_views(&mut self, before: &Catalog) -> Result {
        let changed_ids: Vec<i64> = self.changed.keys().copied().collect();
        for view in self.catalog.views_opened_since(before, &changed_ids) {
            let record = ViewRecord {
                since: self.version,
                ..view.record.clone()
            };
            self.put(Entity::View(Box::new(record)))?;
        }
        Ok(())
    }
}
