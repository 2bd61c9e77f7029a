//! The silences that bear on one scope, and which alerts their XPaths select.

use std::collections::BTreeMap;

use xsieve_filter::{Document, Evaluation, Node, OverBudget};

use super::context::{EvaluationContext, RecordPosition};
use super::{Alert, ScopeUpdate};
use crate::catalog::{Catalog, EventSelector, Owner, Silence, SilenceTarget, Subscription};
use crate::{SilenceId, Time};

/// An `xpath` that no budget pays for gets this many steps on an event.
const UNPAID_STEPS: u64 = 10_000;

/// A silence that is in force, or whose `xpath` must be followed for when it will be.
#[derive(Clone, Copy)]
pub(super) struct RelevantSilence<'a> {
    silence: &'a Silence,
    in_force_until: Option<Time>,
}

impl RelevantSilence<'_> {
    pub fn holds_until(&self, target: SilenceTarget<'_>) -> Option<Time> {
        self.in_force_until.filter(|_| self.silence.covers(target))
    }
}

pub(super) struct ScopeSilences<'a> {
    by_owner: BTreeMap<Owner, Vec<RelevantSilence<'a>>>,
    for_everyone: Vec<RelevantSilence<'a>>,
}

impl<'a> ScopeSilences<'a> {
    pub fn new(catalog: &'a Catalog, view: &str, scope: &str, now: Time) -> Self {
        let mut by_owner: BTreeMap<Owner, Vec<RelevantSilence<'a>>> = BTreeMap::new();
        let mut for_everyone = Vec::new();
        for silence in catalog.silences.values() {
            if silence.has_ended(now) || !silence.covers_place(view, scope) {
                continue;
            }
            let in_force_until = silence.in_force_until(now);
            if in_force_until.is_none() && silence.xpath.is_none() {
                continue;
            }
            let relevant = RelevantSilence {
                silence,
                in_force_until,
            };
            if silence.is_for_everyone {
                for_everyone.push(relevant);
            } else {
                by_owner.entry(silence.owner).or_default().push(relevant);
            }
        }
        Self {
            by_owner,
            for_everyone,
        }
    }

    /// Those that can cover the alerts which a subscription has for this owner.
    pub fn binding(
        &self,
        owner: Owner,
        subscription: &Subscription,
    ) -> impl Iterator<Item = RelevantSilence<'a>> {
        let of_owner = self.by_owner.get(&owner).into_iter().flatten();
        let all = of_owner.chain(&self.for_everyone).copied();
        all.filter(move |relevant| relevant.silence.binds(owner, subscription))
    }
}

impl<'a: 'd, 'd> ScopeUpdate<'a> {
    /// Notes which silences' `xpath` is true of the alert's record. Its timers run without the
    /// record, and so need this.
    pub(super) fn follow_selectors(
        &mut self,
        alert: &mut Alert,
        position: RecordPosition,
        context: &mut EvaluationContext<'d>,
    ) {
        let Some(audience) = self.audience_of(alert) else {
            return;
        };
        let mut selected_by: Vec<SilenceId> = Vec::new();
        for RelevantSilence { silence, .. } in audience.silences() {
            let Some(selector) = &silence.xpath else {
                continue;
            };
            // Nobody's budget pays for a silence that somebody else made.
            let payer = (!silence.is_for_everyone).then_some(audience.subscription);
            if context.is_selected(selector, position, payer) {
                selected_by.push(silence.id);
            }
        }
        alert.unsaved |= alert.selected_by != selected_by;
        alert.selected_by = selected_by;
    }
}

/// One record within its ancestors, as a document of its own.
pub(super) struct CopiedEvent {
    position: RecordPosition,
    event: Document,
    record: Node,
}

impl EvaluationContext<'_> {
    /// A selector that runs out of budget selects nothing, as an alert too many is the lesser harm.
    pub fn is_selected(
        &mut self,
        selector: &EventSelector,
        position: RecordPosition,
        paying: Option<&Subscription>,
    ) -> bool {
        let payer = paying.map(|subscription| self.payer(subscription));
        let split = self.document(position.doc);
        let (event, record) = match position.record {
            None => (split.doc, split.doc.root_element()),
            Some(number) => {
                self.copied_event
                    .take_if(|copied| copied.position != position);
                let copied = self.copied_event.get_or_insert_with(|| {
                    let mut event = Document::default();
                    let record = split.records.copy_event(number, &mut event);
                    CopiedEvent {
                        position,
                        event,
                        record,
                    }
                });
                (&copied.event, copied.record)
            }
        };

        let mut evaluation = selector.xpath().on(event);
        let test = |evaluation: &mut Evaluation<'_>| -> Result<bool, OverBudget> {
            evaluation.boolean(record)
        };
        let truth = match payer {
            Some(payer) => payer.run(&mut evaluation, test),
            None => evaluation.within(UNPAID_STEPS, test).0,
        };
        truth == Ok(true)
    }
}
