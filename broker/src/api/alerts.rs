//! Listing and acknowledging alerts.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use xsieve_notifiers::Reading;

use super::{Caller, Page, Paging, check_line};
use crate::catalog::Catalog;
use crate::reports::readings;
use crate::rules::{Alert, Details};
use crate::scopes::{ALERT_COLUMNS, Action, StoredAlert, read_alert};
use crate::store::{Row, Statement, sql};
use crate::{
    Acknowledgement, AlertId, AlertState, Broker, Error, Hold, Result, Span, SubscriptionId, Time,
};

#[derive(Clone, Debug, Default, Deserialize, IntoParams, ToSchema)]
#[into_params(parameter_in = Query)]
pub struct AlertFilter {
    #[param(inline)]
    pub state: Option<AlertState>,
    #[param(value_type = Option<String>)]
    pub subscription: Option<SubscriptionId>,
    pub view: Option<String>,
    pub scope: Option<String>,
    pub key: Option<String>,
    pub acknowledged: Option<bool>,
}

#[derive(Clone, Debug, Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct AckRequest {
    pub comment: Option<String>,
    /// After this long, reminders and escalation resume.
    pub expire_after: Option<Span>,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct Named {
    pub id: SubscriptionId,
    pub name: String,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct AlertInfo {
    pub id: AlertId,
    pub subscription: Named,
    pub view: String,
    pub scope: String,
    /// Null for the document as a whole.
    pub key: Option<String>,
    pub state: AlertState,
    pub opened_at: Time,
    pub ended_at: Option<Time>,
    pub acknowledged: bool,
    pub acknowledgement: Option<Acknowledgement>,
    /// Why news of it is being held back, or was when it ended.
    pub held: Option<Hold>,
    /// Its key has been absent since then, and `keep_missing` holds it open.
    pub missing_since: Option<Time>,
    /// The values that the subscription tests: the present ones while it is open.
    pub values: Vec<Reading>,
    /// What they were when it opened, if that differs.
    pub opening_values: Vec<Reading>,
    pub message: Option<String>,
    /// The value of the subscription's `watch`.
    pub value: Option<String>,
    /// What to write after `ack` in a chat.
    pub code: String,
    /// The record inside its ancestors; only when one alert is read.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub event: Option<String>,
}

/// `present` are its details in the current data, if that has changed since it opened.
fn describe(
    catalog: &Catalog,
    StoredAlert { alert, view, scope }: StoredAlert,
    present: Option<&Details>,
) -> AlertInfo {
    let details = alert.details.clone();
    let shown = present.unwrap_or(&details);
    let opening_values = readings(&alert.opening_values_besides(&shown.values));
    let Alert {
        id,
        subscription,
        key,
        state,
        opened_at,
        ended_at,
        acknowledgement,
        hold,
        missing_since,
        ..
    } = alert;
    let name = catalog
        .subscriptions
        .get(&subscription)
        .map_or("(deleted)", |own| &own.spec().name)
        .into();
    AlertInfo {
        id,
        subscription: Named {
            id: subscription,
            name,
        },
        view,
        scope,
        key: key.as_deref().map(Into::into),
        state,
        opened_at,
        ended_at,
        acknowledged: acknowledgement.is_some(),
        acknowledgement: acknowledgement.map(|boxed| *boxed),
        held: hold,
        missing_since,
        values: readings(&shown.values),
        opening_values,
        message: shown.message.clone(),
        value: details.watched.clone(),
        code: id.code(),
        event: None,
    }
}

/// `FROM alerts WHERE …` for the caller's alerts that fit the filter, other than those of views now
/// closed to them.
pub(super) fn from_own_alerts(
    catalog: &Catalog,
    caller: &Caller,
    filter: &AlertFilter,
) -> Statement {
    let equals = |column: &str, value: &Option<String>| {
        value
            .as_ref()
            .map(|value| sql!(format!("AND {column} = ?"), value.replace('\0', "")))
    };
    let closed = catalog.closed_views(caller.id());
    // With a subscription given, its index is the narrower one; the sum keeps the planner off the
    // owner's.
    sql!(if filter.subscription.is_some() {
        "FROM alerts WHERE owner + 0 IN"
    } else {
        "FROM alerts WHERE owner IN"
    })
    .list(
        catalog
            .owners_for(caller.id())
            .into_iter()
            .map(|owner| owner.number()),
    )
    .then_if((!closed.is_empty()).then(|| sql!("AND view NOT IN").list(closed)))
    .then_if(
        filter
            .state
            .map(|state| sql!("AND state = ?", state.name())),
    )
    .then_if(
        filter
            .subscription
            .map(|id| sql!("AND subscription = ?", id)),
    )
    .then_if(equals("view", &filter.view))
    .then_if(equals("scope", &filter.scope))
    .then_if(equals("key", &filter.key))
    .then_if(
        filter
            .acknowledged
            .map(|acknowledged| sql!("AND acknowledged = ?", acknowledged)),
    )
}

impl Broker {
    pub(super) async fn own_alerts(
        &self,
        caller: &Caller,
        filter: &AlertFilter,
        more: Statement,
    ) -> Result<Vec<Row>> {
        let from = from_own_alerts(&*self.catalog().await?, caller, filter);
        self.store
            .rows(
                sql!(format!("SELECT {ALERT_COLUMNS}"))
                    .then(from)
                    .then(more),
            )
            .await
    }

    async fn describe_alerts(&self, alerts: Vec<StoredAlert>) -> Result<Vec<AlertInfo>> {
        let catalog = self.catalog().await?;
        let present = self.present_details(&catalog, &alerts).await?;
        let described = alerts.into_iter().map(|located| {
            let details = present.get(&located.alert.id);
            describe(&catalog, located, details)
        });
        Ok(described.collect())
    }

    /// Newest first.
    pub async fn alerts(
        &self,
        caller: &Caller,
        filter: &AlertFilter,
        paging: &Paging,
    ) -> Result<Page<AlertInfo>> {
        let before = paging.cursor()?.unwrap_or(AlertId(i64::MAX));
        let page = sql!("AND id < ?", before)
            .then_if(paging.like("coalesce(key, view)"))
            .then(sql!("ORDER BY id DESC LIMIT ?", paging.limit() + 1));
        // A query for each state walks an index in order, where one for all states would have to
        // sort them.
        let mut alerts = Vec::new();
        for state in AlertState::ALL
            .into_iter()
            .filter(|&state| filter.state.is_none_or(|wanted| wanted == state))
        {
            let rows = self
                .own_alerts(
                    caller,
                    &AlertFilter {
                        state: Some(state),
                        ..filter.clone()
                    },
                    page.clone(),
                )
                .await?;
            alerts.extend(
                rows.iter()
                    .map(StoredAlert::read)
                    .collect::<Result<Vec<_>>>()?,
            );
        }
        alerts.sort_by_key(|located| std::cmp::Reverse(located.alert.id));
        let Page { items, next } = paging.take(alerts, |located| located.alert.id);
        Ok(Page {
            items: self.describe_alerts(items).await?,
            next,
        })
    }

    pub async fn count_alerts(&self, caller: &Caller, filter: &AlertFilter) -> Result<u64> {
        let from = from_own_alerts(&*self.catalog().await?, caller, filter);
        Ok(self
            .store
            .number(sql!("SELECT count(*)").then(from))
            .await? as u64)
    }

    pub(super) async fn alert_row(&self, caller: &Caller, id: AlertId) -> Result<Row> {
        self.own_alerts(caller, &AlertFilter::default(), sql!("AND id = ?", id))
            .await?
            .pop()
            .ok_or_else(|| id.not_found())
    }

    pub async fn alert(&self, caller: &Caller, id: AlertId) -> Result<AlertInfo> {
        let located = StoredAlert::read(&self.alert_row(caller, id).await?)?;
        let event = self
            .events(located.alert.details.event.map(|event| event.0))
            .await?
            .into_values()
            .next();
        let described = self
            .describe_alerts(vec![located])
            .await?
            .pop()
            .ok_or_else(|| id.not_found())?;
        Ok(AlertInfo {
            event: event.as_deref().map(Into::into),
            ..described
        })
    }

    /// With no request, takes the acknowledgement back. Another user's acknowledgement stays as it
    /// is.
    pub async fn acknowledge(
        &self,
        caller: &Caller,
        id: AlertId,
        request: Option<&AckRequest>,
    ) -> Result<AlertInfo> {
        if self
            .acknowledge_rows(caller, vec![self.alert_row(caller, id).await?], request)
            .await?
            == 0
        {
            return Err(Error::conflict("the alert is not open"));
        }
        self.alert(caller, id).await
    }

    /// Acknowledges the open alerts that fit and are not acknowledged yet. Returns how many.
    pub async fn acknowledge_all(
        &self,
        caller: &Caller,
        filter: AlertFilter,
        search: Option<String>,
        request: &AckRequest,
    ) -> Result<u64> {
        let filter = AlertFilter {
            state: Some(AlertState::Open),
            acknowledged: Some(false),
            ..filter
        };
        let search = sql!("").then_if(
            Paging {
                search,
                ..Paging::default()
            }
            .like("coalesce(key, view)"),
        );
        self.acknowledge_rows(
            caller,
            self.own_alerts(caller, &filter, search).await?,
            Some(request),
        )
        .await
    }

    /// Acknowledges those that are open and not acknowledged yet. Returns how many.
    ///
    /// It amends none, as the links and chats of a shared address act for several people under one
    /// user's name.
    pub async fn acknowledge_these(
        &self,
        caller: &Caller,
        ids: &[AlertId],
        request: &AckRequest,
    ) -> Result<u64> {
        let unanswered = AlertFilter {
            acknowledged: Some(false),
            ..AlertFilter::default()
        };
        let rows = self.alert_rows(caller, &unanswered, ids).await?;
        self.acknowledge_rows(caller, rows, Some(request)).await
    }

    /// Those of the alerts that are still open.
    pub(crate) async fn open_among(
        &self,
        caller: &Caller,
        ids: &[AlertId],
    ) -> Result<Vec<AlertInfo>> {
        let open = AlertFilter {
            state: Some(AlertState::Open),
            ..AlertFilter::default()
        };
        let catalog = self.catalog().await?;
        let rows = self.alert_rows(caller, &open, ids).await?;
        rows.iter()
            .map(|row| Ok(describe(&catalog, StoredAlert::read(row)?, None)))
            .collect()
    }

    async fn alert_rows(
        &self,
        caller: &Caller,
        filter: &AlertFilter,
        ids: &[AlertId],
    ) -> Result<Vec<Row>> {
        let mut rows = Vec::new();
        for among in sql!("AND id IN").lists(ids) {
            rows.extend(self.own_alerts(caller, filter, among).await?);
        }
        Ok(rows)
    }

    async fn acknowledge_rows(
        &self,
        caller: &Caller,
        rows: Vec<Row>,
        request: Option<&AckRequest>,
    ) -> Result<u64> {
        check_line(
            "comment",
            request.and_then(|request| request.comment.as_deref()),
            1000,
        )?;
        let (catalog, at) = (self.catalog().await?, self.now());
        let how = request.cloned().map(
            |AckRequest {
                 comment,
                 expire_after,
             }| Acknowledgement {
                by: caller.0.name.clone(),
                at,
                comment,
                until: expire_after.map(|span| at + span),
            },
        );
        let mut by_scope: BTreeMap<(String, String), Vec<_>> = BTreeMap::new();
        for row in rows {
            let alert = read_alert(&row)?;
            by_scope
                .entry((row.text(8)?, row.text(9)?))
                .or_default()
                .push((alert.record_key(), alert.id));
        }
        let mut count = 0;
        for ((view, scope), alerts) in by_scope {
            if let Some(view) = catalog.views.get(&view) {
                count += self
                    .take_turn(view, &scope, Action::Acknowledge(alerts, how.clone()))
                    .await?
                    .acknowledged;
            }
        }
        Ok(count)
    }
}
