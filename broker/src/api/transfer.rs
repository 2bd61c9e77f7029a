//! Subscriptions as a file of JSON Lines. It calls channels and other subscriptions by name, so
//! that it fits another broker.

use super::Caller;
use crate::{Broker, Error, Result};

impl Broker {
    /// All or nothing. Returns how many were made.
    pub async fn import_subscriptions(&self, caller: &Caller, lines: String) -> Result<u64> {
        let (user, limits) = (caller.clone(), self.settings.limits.clone());
        self.change(move |edit| {
            let lines = lines
                .trim_start_matches('\u{FEFF}')
                .lines()
                .map(str::trim_end)
                .zip(1..);
            let mut created = 0;
            for (line, number) in
                lines.filter(|(line, _)| !line.is_empty() && !line.trim_start().starts_with('#'))
            {
                let mut make = || {
                    let spec = edit.read_portable(user.id(), line)?;
                    edit.put_subscription(&user, None, spec, &limits)
                };
                make().map_err(|error| {
                    Error::invalid(format!("line {number}: {error}; nothing was imported"))
                })?;
                created += 1;
            }
            Ok(created)
        })
        .await
    }

    /// The caller's own, and their teams'.
    pub async fn export_subscriptions(&self, caller: &Caller) -> Result<String> {
        let (catalog, user) = (self.catalog().await?, caller.id());
        crate::off_thread(move || catalog.export_subscriptions(user)).await?
    }
}
