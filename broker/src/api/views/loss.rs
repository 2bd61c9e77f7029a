//! What a change of a view would cost, so that it can be confirmed first.

use serde::Serialize;

use super::editable;
use crate::api::{Caller, Patch, patched};
use crate::catalog::{View, ViewRecord};
use crate::store::sql;
use crate::{Broker, Result, ViewSpec};

/// What goes when a view's keys come to mean something else.
#[derive(Clone, Debug, Serialize)]
pub struct Loss {
    /// Open ones, of all subscribers.
    pub alerts: i64,
    pub acknowledgements: i64,
    /// Stored in update mode.
    pub records: i64,
}

impl Broker {
    /// Changes nothing. `None` if nothing would be lost.
    pub async fn loss_by_change(
        &self,
        caller: &Caller,
        name: &str,
        patch: &Patch,
    ) -> Result<Option<Loss>> {
        let catalog = self.catalog().await?;
        let before = editable(&catalog, caller, name)?;
        let spec = patched::<ViewSpec>(before.spec(), patch)?.with_recipe_after(before.spec())?;
        let after = View::new(
            ViewRecord {
                spec,
                ..before.record.clone()
            },
            &self.settings.limits.options(),
        )?;
        if after.rule == before.rule || after.had_rule(before.rule) {
            return Ok(None);
        }
        let open = "SELECT count(*) FROM alerts WHERE view = ? AND live = 1 AND state = 'open'";
        let alerts = self.store.number(sql!(open, name)).await?;
        let acknowledgements = self
            .store
            .number(sql!(format!("{open} AND acknowledged = 1"), name))
            .await?;
        let records = self
            .store
            .number(sql!("SELECT count(*) FROM records WHERE view = ?", name))
            .await?;
        Ok((alerts > 0 || records > 0).then_some(Loss {
            alerts,
            acknowledgements,
            records,
        }))
    }
}
