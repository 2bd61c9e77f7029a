//! Reading who did what.

use std::sync::Arc;

use serde::Serialize;
use utoipa::ToSchema;
use xsieve_engine::{Result, Role, Time};
use xsieve_store::tables::audit;

use crate::base::caller::Caller;
use crate::base::node::Node;
use crate::base::page::{Page, Paging};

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

pub struct AuditLog {
    pub(crate) node: Arc<Node>,
}

impl AuditLog {
    /// They come newest first.
    pub async fn list(&self, caller: &Caller, paging: &Paging) -> Result<Page<AuditEntry>> {
        caller.require(Role::Admin)?;
        let before = paging.cursor()?.unwrap_or(i64::MAX);
        let rows = audit::list(&self.node.store, before, paging.listing()).await?;
        let page = paging.take(rows, |row| row.sequence);
        Ok(page.map(|row| AuditEntry {
            id: row.sequence.to_string(),
            at: row.at,
            actor: row.actor,
            act: row.act,
            subject: row.subject,
            detail: row.detail,
        }))
    }
}
