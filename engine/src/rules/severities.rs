//! An alert's severity: reading it from the record, and what follows when it changes.

use xsieve_filter::{Evaluation, Node, OverBudget, XPath};

use super::Alert;
use super::context::{EvaluationContext, RecordPosition};
use crate::Severity;
use crate::catalog::{SeverityRule, Subscription};

/// Whether `critical_when` holds of an alert.
enum Criticality {
    Critical,
    NotCritical,
    /// A number that it tests is unknown, or it ran out of budget.
    Unknown,
}

impl Alert {
    /// Whoever took the alert on did so for a smaller problem, so a rise undoes that.
    pub(super) fn set_severity(&mut self, severity: Severity) {
        if severity > self.severity {
            self.acknowledgement = None;
        }
        self.unsaved |= severity != self.severity;
        self.severity = severity;
    }

    /// Flapping must not hide that a key which was only a warning has become critical.
    pub(super) fn has_turned_critical_unheard(&self) -> bool {
        let is_known = self
            .heard
            .as_ref()
            .is_some_and(|heard| heard.severity == Severity::Critical);
        self.is_open() && self.lasted && self.severity == Severity::Critical && !is_known
    }
}

impl<'d> EvaluationContext<'d> {
    /// The severity that the record at `position` gives an alert. What the record does not show
    /// lowers nothing.
    pub fn severity(
        &mut self,
        subscription: &'d Subscription,
        alert: &Alert,
        position: RecordPosition,
    ) -> Severity {
        let policy = subscription.policy();
        let usual = match &policy.severity {
            None => Severity::default(),
            Some(SeverityRule::Fixed(severity)) => *severity,
            Some(SeverityRule::OfRecord(xpath)) => {
                let stated = self.stated_severity(subscription, xpath, position);
                stated.unwrap_or(alert.severity)
            }
        };
        let Some(test) = policy.critical_when.as_deref() else {
            return usual;
        };
        match self.criticality(subscription, test, alert, position) {
            Criticality::Critical => Severity::Critical,
            Criticality::Unknown if alert.severity == Severity::Critical => Severity::Critical,
            Criticality::Unknown | Criticality::NotCritical => usual,
        }
    }

    /// Of several values, the most severe counts.
    fn stated_severity(
        &mut self,
        subscription: &Subscription,
        xpath: &'d XPath,
        position: RecordPosition,
    ) -> Option<Severity> {
        let record = self.node(position);
        let values = self.evaluate(subscription, xpath, position.doc, |xpath| {
            xpath.strings(record)
        });
        self.note_budget(subscription, &values);
        let values = values.ok()?;
        let words = values
            .iter()
            .map(|value| value.trim())
            .filter(|word| !word.is_empty());
        words.map(Severity::of_word).max()
    }

    fn criticality(
        &mut self,
        subscription: &'d Subscription,
        test: &'d XPath,
        alert: &Alert,
        position: RecordPosition,
    ) -> Criticality {
        let strictly = self.holds_of(subscription, test, alert, position, Reading::Strict);
        self.note_budget(subscription, &strictly);
        match strictly {
            Ok(true) => Criticality::Critical,
            Err(_) => Criticality::Unknown,
            Ok(false) if alert.severity != Severity::Critical => Criticality::NotCritical,
            Ok(false) => {
                match self.holds_of(subscription, test, alert, position, Reading::UnknownsMatch) {
                    Ok(false) => Criticality::NotCritical,
                    Ok(true) | Err(_) => Criticality::Unknown,
                }
            }
        }
    }

    fn holds_of(
        &mut self,
        subscription: &'d Subscription,
        test: &'d XPath,
        alert: &Alert,
        position: RecordPosition,
        reading: Reading,
    ) -> Result<bool, OverBudget> {
        let record = self.node(position);
        let payer = self.payer(subscription);
        let selected = match reading {
            Reading::Strict => self.evaluate(subscription, test, position.doc, |strict| {
                selection(test, strict, record)
            })?,
            Reading::UnknownsMatch => {
                let strict = test.on(self.document(position.doc).doc);
                let Some(mut lenient) = strict.with_unknowns_matching() else {
                    return Ok(false);
                };
                payer.run(&mut lenient, |lenient| selection(test, lenient, record))?
            }
        };
        self.selects_part_of(subscription, alert, position, selected)
    }

    /// With a `key`, a host has an alert for each disk, and a test that selects disks raises just
    /// theirs. One that selects nothing with a key is about the whole record.
    fn selects_part_of(
        &mut self,
        subscription: &'d Subscription,
        alert: &Alert,
        position: RecordPosition,
        selected: Vec<Node>,
    ) -> Result<bool, OverBudget> {
        let record = self.node(position);
        for node in selected {
            if node == record {
                return Ok(true);
            }
            let part = self
                .part(subscription, position.doc, node)?
                .unwrap_or_default();
            if part.is_empty() || alert.part.as_deref() == Some(&part) {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

#[derive(Clone, Copy)]
enum Reading {
    Strict,
    /// A comparison with an unknown number is true.
    UnknownsMatch,
}

/// What a test selects in a record. One that is merely true selects the record.
fn selection(
    test: &XPath,
    evaluation: &mut Evaluation<'_>,
    record: Node,
) -> Result<Vec<Node>, OverBudget> {
    if test.selects_nodes() {
        return evaluation.select(record);
    }
    let is_true = evaluation.boolean(record)?;
    Ok(Vec::from_iter(is_true.then_some(record)))
}
