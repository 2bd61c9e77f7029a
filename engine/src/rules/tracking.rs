//! Keeping a scope's tracks in step with the catalog: those that nobody calls any more go, and new
//! ones start from the history.

use std::sync::Arc;

use foldhash::HashSet;
use xsieve_filter::{Document, Records, Trend};

use super::following::Follower;
use super::owned::for_each_owned;
use super::owners::OwnersRun;
use super::{Scope, ScopeUpdate, StoredDocument};
use crate::Result;
use crate::catalog::{Catalog, Mode, View, sort_calls};
use crate::trends::{Past, PastPublication, Subject, Tracks, own_series_key};

impl Scope {
    /// Makes a test of whether a track of this name would be of other keys or other fields than
    /// the view has now.
    fn outdated_tracks(&self, view: &View) -> impl Fn(&str) -> bool + use<> {
        let has_other_keys = self.facts.rule != view.rule;
        let edited = view.fields.fingerprints.edited_since(&self.facts.fields);
        move |name| has_other_keys || edited.may_occur_in(name)
    }

    /// The calls for which it needs its [`Past`], with those within them.
    pub fn untracked_calls(&self, catalog: &Catalog, view: &View, name: &str) -> Vec<Arc<Trend>> {
        let is_outdated = self.outdated_tracks(view);
        let mut calls = Vec::new();
        for call in catalog.calls_in(view, name) {
            let trend = call.trend;
            if !self.tracks().has(trend) || is_outdated(trend.series()) {
                calls.extend(trend.argument().trends());
                calls.push(trend.clone());
            }
        }
        sort_calls(&mut calls);
        calls
    }
}

impl<'a> ScopeUpdate<'a> {
    /// `past` is for the scope's [`Scope::untracked_calls`], if it has any.
    pub(super) fn update_tracks(&mut self, scope: &mut Scope, past: Option<Past>) {
        let calls = self.catalog.calls_in(self.view, self.scope_name);
        let called: HashSet<&str> = calls.iter().map(|call| &**call.trend.series()).collect();
        let is_outdated = scope.outdated_tracks(self.view);
        let is_wanted = |name: &str| called.contains(name) && !is_outdated(name);
        if scope.tracks().has_other_than(is_wanted) {
            scope.tracks_mut().retain(is_wanted);
        }

        let Some(Past {
            calls,
            publications,
        }) = past
        else {
            return;
        };
        // The past is paid for as if it were one publication.
        let budgets = std::mem::take(&mut self.budgets);
        let is_new = |trend: &Trend| calls.iter().any(|call| call.id() == trend.id());
        let mut follower = self.follower(is_new);
        let of_owners = self.catalog.matchers_for(self.view).of_owners;
        let mut owners = of_owners.map(OwnersRun::new).filter(OwnersRun::has_calls);
        let mut tracks = Tracks::default();
        for publication in publications {
            // One that cannot be read is a gap, and must not stop the scope for ever.
            let replayed = publication.and_then(|past| {
                if let Some(owners) = &mut owners {
                    self.replay_for_owners(&past, owners, &is_new, &mut tracks)?;
                }
                self.replay(&past, &mut follower, &mut tracks)
            });
            if let Err(error) = replayed {
                self.warn(format!("a publication of the history is left out: {error}"));
            }
        }
        scope.tracks_mut().adopt(tracks, &calls);

        self.changes.steps.extend(self.budgets.taken());
        self.budgets = budgets;
    }

    /// Notes whether publications come too seldom for some call. One long pause is only a gap, and
    /// a stream has no usual pause.
    pub(super) fn note_pause(&self, scope: &mut Scope) {
        let is_regular = self.view.spec().mode != Mode::Stream && scope.facts.publications > 0;
        let shortest_reach = scope.tracks().shortest_reach();

        let facts = &mut scope.facts;
        let earlier_pause = facts.last_pause.take();
        facts.starving_pause = None;
        if is_regular && let Some(reach) = shortest_reach {
            let pause = self.now - facts.published_at;
            facts.last_pause = Some(pause);
            let usual_pause = earlier_pause.map(|earlier| earlier.min(pause));
            facts.starving_pause = usual_pause.filter(|&usual| usual > reach);
        }
    }

    fn replay_for_owners(
        &self,
        past: &PastPublication,
        owners: &mut OwnersRun<'a>,
        is_new: &impl Fn(&Trend) -> bool,
        tracks: &mut Tracks,
    ) -> Result {
        let mut round = tracks.start_round(past.at, past.weight);
        for_each_owned(self.view, &past.xml, past.at, |key, owned| {
            if self.view.spec().mode != Mode::Snapshot {
                round = tracks.start_round(past.at, past.weight);
            }
            for watcher in owners.watchers(&self.catalog.holders_of(&owned.names)) {
                let Some(follower) =
                    owners.follower(watcher, |calls| self.follower_of(calls, is_new))
                else {
                    continue;
                };
                let prepared = owned.prepared(past.at)?;
                let (mut event, node) =
                    prepared.unwrap_or_else(|| (owned.event.clone(), owned.node));
                self.budgets.add_own_document(self.catalog, watcher, &event);
                let subject = Subject::alone(own_series_key(&owned.names, &key), node);
                follower.sample(tracks, round, &mut event, &[subject]);
            }
            Ok(())
        })
    }

    fn replay(
        &self,
        past: &PastPublication,
        follower: &mut Follower<'_>,
        tracks: &mut Tracks,
    ) -> Result {
        if follower.is_idle() {
            return Ok(());
        }

        let snapshot = tracks.start_round(past.at, past.weight);
        let mut event = Document::default();
        for mut stored in StoredDocument::of_publication(self.view, &past.xml, past.at)? {
            self.budgets.add_document(&stored.doc);
            if self.view.spec().mode == Mode::Snapshot {
                let subjects = Subject::all_in(&stored.doc, &stored.records, &stored.keys);
                follower.sample(tracks, snapshot, &mut stored.doc, &subjects);
                continue;
            }

            let removals = stored.removals(self.view);
            let records = Records::new(&stored.doc, &stored.records);
            for (number, key) in stored.keys.iter().enumerate() {
                if removals[number] {
                    continue;
                }
                let record = records.copy_event(number, &mut event);
                let round = tracks.start_round(past.at, past.weight);
                follower.sample(
                    tracks,
                    round,
                    &mut event,
                    &[Subject::alone(key.clone(), record)],
                );
            }
        }
        Ok(())
    }
}
