//! Importing subscriptions from JSON Lines.

use std::collections::{HashMap, HashSet};

use serde::Serialize;
use utoipa::ToSchema;
use xsieve_engine::catalog::{Catalog, Subscription};
use xsieve_engine::codec::to_json;
use xsieve_engine::{Error, Result, SubscriptionSpec, UserId};

use super::Subscriptions;
use crate::base::caller::Caller;
use crate::editing::Edit;

#[derive(Default, Serialize, ToSchema)]
pub struct Imported {
    pub created: u64,
    /// These lines were skipped, as you had just such a subscription already.
    pub unchanged: u64,
    /// These of the new ones have the name of one that you had, and other settings.
    pub namesakes: u64,
}

impl Subscriptions {
    /// Makes all the subscriptions of a file that the caller does not have yet, or none.
    pub async fn import(&self, caller: &Caller, file: String) -> Result<Imported> {
        let importer = caller.clone();
        let import = move |edit: &mut Edit<'_>| {
            let before = Catalog::clone(edit);
            let mut earlier = Earlier::of(&before, importer.id());
            let mut imported = Imported::default();
            for (line, number) in file.trim_start_matches('\u{FEFF}').lines().zip(1..) {
                let line = line.trim_end();
                if line.is_empty() || line.trim_start().starts_with('#') {
                    continue;
                }
                import_line(edit, &importer, line, &mut earlier, &mut imported).map_err(
                    |error| Error::invalid(format!("line {number}: {error}; nothing was imported")),
                )?;
            }
            Ok(imported)
        };
        self.editor.change_by(caller, import).await
    }
}

fn import_line(
    edit: &mut Edit<'_>,
    caller: &Caller,
    line: &str,
    earlier: &mut Earlier<'_>,
    imported: &mut Imported,
) -> Result {
    let spec = edit.read_portable(caller.id(), line)?;
    if earlier.names.contains(spec.name.as_str()) {
        if earlier.take_equal(&spec) {
            imported.unchanged += 1;
            return Ok(());
        }
        imported.namesakes += 1;
    }
    edit.put_subscription(caller, None, spec)?;
    imported.created += 1;
    Ok(())
}

/// The subscriptions that a user had before an import. Each stands for one line, so a file that
/// repeats a line on purpose gives as many as it says.
struct Earlier<'c> {
    catalog: &'c Catalog,
    names: HashSet<&'c str>,
    /// There may be a million, so they are written out only when a line has their name.
    unread: HashMap<&'c str, Vec<&'c Subscription>>,
    counts_by_json: HashMap<String, usize>,
}

impl<'c> Earlier<'c> {
    fn of(catalog: &'c Catalog, user: UserId) -> Self {
        let mut unread: HashMap<&str, Vec<&Subscription>> = HashMap::new();
        for subscription in catalog.subscriptions_for(user) {
            unread
                .entry(subscription.name())
                .or_default()
                .push(subscription);
        }
        Self {
            catalog,
            names: unread.keys().copied().collect(),
            unread,
            counts_by_json: HashMap::new(),
        }
    }

    fn take_equal(&mut self, spec: &SubscriptionSpec) -> bool {
        for subscription in self.unread.remove(spec.name.as_str()).unwrap_or_default() {
            *self
                .counts_by_json
                .entry(to_json(&subscription.to_spec()))
                .or_default() += 1;
        }
        // One that is faulty is refused when it is made, in better words.
        let Ok(spec) = self.catalog.in_stored_form(spec.clone()) else {
            return false;
        };
        match self.counts_by_json.get_mut(&to_json(&spec)) {
            Some(count) if *count > 0 => {
                *count -= 1;
                true
            }
            _ => false,
        }
    }
}
