//! Acknowledging alerts. It is an update of their scopes, like a publication.

mod chat;

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Deserialize;
use utoipa::ToSchema;
use xsieve_engine::reports::StoredAlert;
use xsieve_engine::{Acknowledgement, AlertId, AlertState, Error, Result, Span, check_line};
use xsieve_store::tables::alerts;

pub(crate) use chat::Chat;

use crate::base::caller::Caller;
use crate::base::catalog_cache::CatalogCache;
use crate::base::node::Node;
use crate::queries::{AlertFilter, AlertInfo, Alerts};
use crate::scopes::{Action, Scopes};

#[derive(Clone, Debug, Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct AckRequest {
    pub comment: Option<String>,
    /// After this long, reminders and escalation resume.
    #[serde(default, deserialize_with = "Span::or_never")]
    pub expire_after: Option<Span>,
}

pub struct Acknowledgements {
    pub(crate) node: Arc<Node>,
    pub(crate) catalog: Arc<CatalogCache>,
    pub(crate) scopes: Arc<Scopes>,
    pub(crate) alerts: Arc<Alerts>,
}

impl Acknowledgements {
    /// With no request, it takes the acknowledgement back. Another user's acknowledgement stays as
    /// it is.
    pub async fn set(
        &self,
        caller: &Caller,
        id: AlertId,
        request: Option<&AckRequest>,
    ) -> Result<AlertInfo> {
        let alert = self.alerts.stored(caller, id).await?;
        if self.apply(caller, vec![alert], request).await? == 0 {
            return Err(Error::conflict("the alert is not open"));
        }
        self.alerts.get(caller, id).await
    }

    /// Acknowledges the open alerts that fit and are not acknowledged yet. Returns how many.
    pub async fn add_to_all(
        &self,
        caller: &Caller,
        mut filter: AlertFilter,
        search: Option<String>,
        request: &AckRequest,
    ) -> Result<u64> {
        filter.state = Some(AlertState::Open);
        filter.acknowledged = Some(false);
        let catalog = self.catalog.current().await?;
        let selection = filter.selection(&catalog, caller, self.node.now())?;
        let store = self.node.store_up_to_date().await?;
        let found = alerts::search(store, &selection, search.as_deref()).await?;
        self.apply(caller, found, Some(request)).await
    }

    /// Acknowledges those that are open and not acknowledged yet. Returns how many.
    ///
    /// It amends none, as the links and chats of a shared address act for several people under one
    /// user's name.
    pub async fn add_to_these(
        &self,
        caller: &Caller,
        ids: &[AlertId],
        request: &AckRequest,
    ) -> Result<u64> {
        let unanswered = AlertFilter {
            acknowledged: Some(false),
            ..AlertFilter::default()
        };
        let found = self.alerts.stored_among(caller, &unanswered, ids).await?;
        self.apply(caller, found, Some(request)).await
    }

    async fn apply(
        &self,
        caller: &Caller,
        alerts: Vec<StoredAlert>,
        request: Option<&AckRequest>,
    ) -> Result<u64> {
        let acknowledgement = match request {
            Some(request) => Some(self.acknowledgement_by(caller, request)?),
            None => None,
        };
        let mut by_scope: BTreeMap<(String, String), Vec<_>> = BTreeMap::new();
        for StoredAlert { alert, view, scope } in alerts {
            let in_scope = by_scope.entry((view, scope)).or_default();
            in_scope.push((alert.record_key(), alert.id));
        }

        let catalog = self.catalog.current().await?;
        let mut count = 0;
        for ((view, scope), alerts) in by_scope {
            if let Some(view) = catalog.views.get(&view) {
                let action = Action::Acknowledge {
                    alerts,
                    acknowledgement: acknowledgement.clone(),
                };
                count += self.scopes.update(view, &scope, action).await?.acknowledged;
            }
        }
        Ok(count)
    }

    fn acknowledgement_by(&self, caller: &Caller, request: &AckRequest) -> Result<Acknowledgement> {
        check_line("comment", request.comment.as_deref(), 1000)?;
        let now = self.node.now();
        Ok(Acknowledgement {
            by: caller.name().into(),
            at: now,
            comment: request.comment.clone(),
            until: request.expire_after.map(|span| now + span),
        })
    }
}
