//! The audit log. An entry is committed together with its act.

use serde::Serialize;
use utoipa::ToSchema;

use super::{Caller, Page, Paging};
use crate::change::Edit;
use crate::store::{Row, Statement, sql};
use crate::{Broker, Result, Role, Time};

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct AuditEntry {
    pub id: String,
    pub at: Time,
    /// Null for whoever runs the server, as through the configuration.
    pub actor: Option<String>,
    /// Such as `user.create` or `link.cut`.
    pub act: String,
    pub subject: String,
    pub detail: String,
}

pub(crate) fn audit_entry(
    at: Time,
    actor: Option<&str>,
    act: &str,
    subject: &str,
    detail: &str,
) -> Statement {
    let insert = "INSERT INTO audit (at, actor, act, subject, detail) VALUES (?, ?, ?, ?, ?)";
    sql!(insert, at, actor.map(String::from), act, subject, detail)
}

impl Edit<'_> {
    pub(crate) fn audit(&mut self, actor: Option<&Caller>, act: &str, subject: &str, detail: &str) {
        self.batch.push(audit_entry(
            self.now,
            actor.map(Caller::name),
            act,
            subject,
            detail,
        ));
    }
}

impl Broker {
    /// For the batch of the act.
    pub fn audit(
        &self,
        actor: Option<&Caller>,
        act: &str,
        subject: &str,
        detail: &str,
    ) -> Statement {
        audit_entry(self.now(), actor.map(Caller::name), act, subject, detail)
    }

    /// Newest first.
    pub async fn audit_log(&self, caller: &Caller, paging: &Paging) -> Result<Page<AuditEntry>> {
        caller.require(Role::Admin)?;
        let before = paging.cursor()?.unwrap_or(i64::MAX);
        let list = sql!(
            "SELECT sequence, at, actor, act, subject, detail FROM audit WHERE sequence < ?",
            before
        )
        .then_if(paging.like("coalesce(actor, '') || ' ' || act || ' ' || subject"))
        .then(sql!("ORDER BY sequence DESC LIMIT ?", paging.limit() + 1));
        let read = |row: &Row| {
            let (id, at, actor) = (row.number(0)?.to_string(), row.time(1)?, row.get(2)?);
            Ok(AuditEntry {
                id,
                at,
                actor,
                act: row.text(3)?,
                subject: row.text(4)?,
                detail: row.text(5)?,
            })
        };
        Ok(paging.take(self.store.all(list, read).await?, |entry| entry.id.clone()))
    }
}
