//! Applying the rules to a loaded scope. This waits for nothing, and runs off the async threads.

use std::sync::Arc;

use xsieve_engine::catalog::{Catalog, Channel, View, glob_matches};
use xsieve_engine::codec::compress;
use xsieve_engine::rules::{Elsewhere, Scope, ScopeUpdate};
use xsieve_engine::{Layout, Mode, Receipt, Result};
use xsieve_store::Batch;
use xsieve_store::tables::exports::{self, NewExport};
use xsieve_store::tables::history::{self, PublicationId};
use xsieve_store::tables::newcomers::ReleasedRecord;
use xsieve_store::tables::{newcomers, replies, troubles};

use super::action::{Action, ActionResult, IncomingPublication, PublishOptions};
use super::cache::LoadedScope;
use super::commit::{Appended, Commit};
use super::load::Reevaluation;
use crate::base::channel_kinds::ChannelKinds;
use crate::base::node::Node;
use crate::base::source_directory::SourceFacts;

/// All that one attempt at an update works on.
pub(super) struct UpdateInputs {
    pub catalog: Arc<Catalog>,
    pub view: Arc<View>,
    pub name: String,
    pub reevaluation: Option<Reevaluation>,
    pub released: Vec<ReleasedRecord>,
    /// An earlier attempt has found this out about the inhibitors of other scopes.
    pub inhibitors: Arc<Elsewhere>,
}

pub(super) struct Decision {
    pub result: ActionResult,
    pub batch: Batch,
    pub appended: Appended,
    /// The batch queues something for patterns.
    pub has_signals: bool,
    pub has_newcomers: bool,
    /// It stands only if these are true.
    pub guesses: Elsewhere,
}

/// Leaves `loaded` as it will be once the batch is committed. After an error it must be rolled back.
pub(super) fn decide(
    node: &Node,
    kinds: &ChannelKinds,
    sources: &[SourceFacts],
    inputs: UpdateInputs,
    loaded: &mut LoadedScope,
    action: &mut Action,
) -> Result<Decision> {
    let UpdateInputs {
        catalog,
        view,
        name,
        reevaluation,
        released,
        inhibitors,
    } = inputs;
    let now = node.now();
    let commit = Commit {
        ids: &node.ids,
        view: &view,
        name: &name,
        catalog_version: catalog.version,
        now,
    };
    let update = ScopeUpdate::new(&catalog, &view, &name, &node.ids, now);
    let mut update = update.heeding_inhibitors(&mut loaded.scope, inhibitors);

    bring_to_the_present(&mut update, loaded, reevaluation)?;

    let mut result = ActionResult::default();
    let mut beside = Batch::default();
    match action {
        Action::Publish(publications) => {
            for publication in publications {
                let receipt = publish(&mut update, &mut loaded.scope, publication)?;
                keep_in_history(&mut beside, &commit, loaded, publication);
                keep_reply(&mut beside, &commit, publication, &receipt);
                let options = &publication.options;
                queue_for_exports(
                    &mut beside,
                    &commit,
                    sources,
                    options,
                    Some(&publication.compressed),
                );
                guard_lease(&mut beside, options);
                result.receipts.push(receipt);
                publication.note_evaluated();
            }
            beside.push(troubles::end_refusals(view.name(), &name));
        }
        Action::Acknowledge {
            alerts,
            acknowledgement,
        } => {
            result.acknowledged =
                update.acknowledge(&mut loaded.scope, alerts, acknowledgement.as_ref());
        }
        Action::Delete {
            audit_entry,
            options,
        } => {
            update.delete(&mut loaded.scope, "its scope was deleted");
            beside.push(audit_entry.clone());
            queue_for_exports(&mut beside, &commit, sources, options, None);
            guard_lease(&mut beside, options);
        }
        Action::Welcome => {
            let ids: Vec<i64> = released.iter().map(|record| record.id).collect();
            newcomers::delete_records(&mut beside, &ids);
            let awaited: Vec<_> = released.into_iter().map(|record| record.awaited).collect();
            update.welcome(&mut loaded.scope, &awaited)?;
        }
        Action::RunTimers => {}
    }
    if !update.changes.deleted {
        let is_for_people = |channel: &Channel| kinds.layout(channel) == Some(Layout::ForPeople);
        update.watch_scope(&mut loaded.scope, &is_for_people);
    }

    node.counters.count_steps(&update.changes.steps);
    let guesses = update.finish_inhibiting(&mut loaded.scope);
    let has_signals = !update.changes.signals.is_empty();
    let has_newcomers = !update.changes.newcomers.is_empty();
    let (mut batch, appended) = commit.prepare(loaded, update.changes);
    batch.append(beside);
    Ok(Decision {
        result,
        batch,
        appended,
        has_signals,
        has_newcomers,
        guesses,
    })
}

/// Applies what the catalog and the passing of time ask for. None of it shows in the receipt.
fn bring_to_the_present(
    update: &mut ScopeUpdate<'_>,
    loaded: &mut LoadedScope,
    reevaluation: Option<Reevaluation>,
) -> Result {
    let settles_all = reevaluation.is_some();
    if let Some(reevaluation) = reevaluation {
        update.reevaluate(&mut loaded.scope, reevaluation.input, reevaluation.past)?;
    }
    update.run_timers(&mut loaded.scope, settles_all);
    update.changes.receipt = Receipt::default();

    if update.view.spec().mode != Mode::Snapshot {
        loaded.row.latest = None;
    }
    Ok(())
}

fn publish(
    update: &mut ScopeUpdate<'_>,
    scope: &mut Scope,
    publication: &mut IncomingPublication,
) -> Result<Receipt> {
    publication.read()?;
    let conversion = publication.options.conversion.as_ref();
    update.admit(scope, &mut publication.documents, conversion)?;
    update.publish(scope, &mut publication.documents)?;

    let mut receipt = std::mem::take(&mut update.changes.receipt);
    if let Some(conversion) = conversion {
        for warning in &conversion.warnings {
            receipt.warn(warning.clone());
        }
    }
    if !publication.documents.is_empty() {
        scope.facts.warning = receipt.warnings.first().cloned();
    }
    Ok(receipt)
}

/// A snapshot that repeats the one before only refers to it.
fn keep_in_history(
    batch: &mut Batch,
    commit: &Commit<'_>,
    loaded: &mut LoadedScope,
    publication: &IncomingPublication,
) {
    if publication.documents.is_empty() {
        return;
    }
    let id = PublicationId(commit.next_id());
    let view = commit.view.name();
    if let Some(latest) = loaded.row.latest
        && loaded.scope.facts.digest == publication.digest
    {
        batch.push(history::insert_repeat(
            id,
            view,
            commit.name,
            commit.now,
            latest,
        ));
        return;
    }
    let body = publication.compressed.clone();
    batch.push(history::insert(id, view, commit.name, commit.now, body));

    loaded.scope.facts.digest.clone_from(&publication.digest);
    if commit.view.spec().mode == Mode::Snapshot {
        loaded.row.latest = Some(id);
    }
}

fn keep_reply(
    batch: &mut Batch,
    commit: &Commit<'_>,
    publication: &IncomingPublication,
    receipt: &Receipt,
) {
    if let Some(key) = &publication.options.reply_key {
        replies::insert(batch, key, &publication.digest, receipt, commit.now);
    }
}

/// A publication is queued in its own commit, so none is lost while a link is down. With no
/// `compressed` body, what is queued is the deletion of the scope.
fn queue_for_exports(
    batch: &mut Batch,
    commit: &Commit<'_>,
    sources: &[SourceFacts],
    options: &PublishOptions,
    compressed: Option<&[u8]>,
) {
    for link in sources {
        if let Some(lifetime) = link.exports_within
            && link.view == commit.view.name()
            && glob_matches(&link.scope, commit.name)
        {
            batch.push(exports::insert(NewExport {
                link: &link.name,
                scope: commit.name,
                at: commit.now,
                expires_at: commit.now + lifetime,
                route: &options.route,
                compressed: compressed.map_or_else(|| compress(b""), Vec::from),
                is_deletion: compressed.is_none(),
            }));
        }
    }
}

fn guard_lease(batch: &mut Batch, options: &PublishOptions) {
    let Some(lease) = &options.lease else {
        return;
    };
    if let Some(checkpoint) = &options.checkpoint {
        batch.guard(lease.save_checkpoint(checkpoint));
    }
    batch.guard(lease.still_held());
}
