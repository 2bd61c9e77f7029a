//! Making a run's timelines again from its publications, after an edit of the view's keys or fields.

use std::sync::Arc;

use xsieve_engine::Result;
use xsieve_engine::catalog::View;
use xsieve_engine::history::{Member, Run, RunBuilder, timeline_rule};
use xsieve_store::tables::history::{self, PublicationId, StoredPublication};
use xsieve_store::tables::history_runs;
use xsieve_store::{Batch, off_thread};

use super::Packer;

const PUBLICATIONS_AT_ONCE: usize = 32;

/// The publications may be too large for one builder, so the run is made in parts.
struct Rebuilding {
    view: Arc<View>,
    builder: RunBuilder,
    parts: Vec<Run>,
}

impl Packer {
    /// Starts with the newest, as that is charted most. Says whether there was one.
    pub(super) async fn rebuild_a_run(&self, view: &Arc<View>) -> Result<bool> {
        let store = &self.node.store;
        let rule = timeline_rule(view);
        let Some(old) = history_runs::newest_outdated(store, view.name(), rule).await? else {
            return Ok(false);
        };
        let Some(contents) = history_runs::contents(store, &old).await? else {
            return Ok(false);
        };
        let run = self.make_run(view, &contents.members).await?;

        let mut batch = Batch::default();
        if run.contents.members.is_empty() {
            history_runs::delete(&mut batch, &old);
        } else {
            let mut new = self.successor(&old, run, old.resolutions.clone());
            new.rule = rule;
            history_runs::replace(&mut batch, &[&old], new);
        }
        store.try_write(batch).await
    }

    /// It lacks the members that are no longer kept.
    async fn make_run(&self, view: &Arc<View>, members: &[Member]) -> Result<Run> {
        let mut rebuilding = Rebuilding {
            view: view.clone(),
            builder: RunBuilder::new(view.clone()),
            parts: Vec::new(),
        };
        for chunk in members.chunks(PUBLICATIONS_AT_ONCE) {
            let ids: Vec<_> = chunk
                .iter()
                .map(|member| PublicationId(member.id))
                .collect();
            let newest_first = history::with_ids(&self.node.store, &ids).await?;
            rebuilding = off_thread(move || rebuilding.with(&newest_first)).await?;
        }
        off_thread(move || rebuilding.finish()).await?
    }
}

impl Rebuilding {
    fn with(mut self, newest_first: &[StoredPublication]) -> Self {
        for publication in newest_first.iter().rev() {
            if self.builder.is_full() {
                self.parts.push(self.builder.finish());
                self.builder = RunBuilder::new(self.view.clone());
            }
            self.builder
                .add(publication.as_member(), || publication.xml());
        }
        self
    }

    fn finish(mut self) -> Result<Run> {
        self.parts.push(self.builder.finish());
        Run::merge(&self.parts)
    }
}
