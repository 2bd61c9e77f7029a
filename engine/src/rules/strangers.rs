//! Owners whom a subscription for owners would tell, and who have no account.
//!
//! The rules cannot make one, so they leave the name for the broker. A new account has the view's
//! current data evaluated again. A stream has none, so its records are kept for their owners.

use super::owned::OwnedRecord;
use super::records::{LoneRecord, RecordRun};
use super::transitions::Cause;
use super::{Scope, ScopeUpdate, StoredRecord};
use crate::catalog::OwnerNames;
use crate::keys::Key;
use crate::{Mode, Result};

/// They are only examples, for whoever wonders why somebody is not told.
const MOST_UNTOLD_NAMES: usize = 20;

/// A record of a stream that has waited for its owner's account.
#[derive(Debug)]
pub struct AwaitedRecord {
    pub name: String,
    pub record: StoredRecord,
}

impl ScopeUpdate<'_> {
    /// A subscription for owners has selected the record.
    pub(super) fn note_strangers(&mut self, scope: &mut Scope, owned: &OwnedRecord<'_>, key: &Key) {
        let catalog = self.catalog;
        for name in owned.names.iter() {
            if catalog.holder_of(name).is_some() {
                continue;
            }

            if !catalog.can_get_account(name) {
                let untold = &mut scope.facts.untold_owners;
                if untold.len() < MOST_UNTOLD_NAMES {
                    untold.insert(name.into());
                }
                continue;
            }

            self.changes.newcomers.insert(name.into());
            if self.view.spec().mode == Mode::Stream {
                self.changes.awaited_records.push(AwaitedRecord {
                    name: name.into(),
                    record: owned.to_stored(key.clone(), self.now),
                });
            }
        }
    }

    /// Forgets the names that the next publication will show again, or that somebody has by now.
    pub(super) fn forget_untold_owners(&self, scope: &mut Scope) {
        let untold = &mut scope.facts.untold_owners;
        if self.view.spec().mode == Mode::Snapshot {
            untold.clear();
        }
        untold.retain(|name| self.catalog.holder_of(name).is_none());
    }

    /// Tells owners who have just got an account what they would have been told of these records.
    pub fn welcome(&mut self, scope: &mut Scope, awaited: &[AwaitedRecord]) -> Result {
        let mut matchers = self.catalog.matchers_for(self.view);
        if self.view.spec().mode != Mode::Stream || matchers.of_owners.is_none() {
            return Ok(());
        }

        matchers.of_readers.clear();
        let cause = Cause::Reevaluation {
            after: self.catalog.version,
        };
        let mut run = RecordRun::new(self, &matchers, cause);
        for AwaitedRecord { name, record } in awaited {
            if let Some(owners) = &mut run.owners {
                owners.only_for = Some(OwnerNames::only(name));
            }
            let (mut event, node) = record.parse()?;
            let lone = LoneRecord::of_stored(record, &mut event, node);
            // An error here would come back for ever.
            if let Err(error) = self.evaluate_record(scope, lone, &mut run) {
                self.warn(error.to_string());
            }
        }
        Ok(())
    }
}

/// It is noted under the empty name. A slip in `belongs_to` would otherwise show nowhere.
pub(super) fn note_record_without_owner(scope: &mut Scope) {
    scope.facts.untold_owners.insert(String::new());
}
