//! Reading a scope's state from the store.

use super::line::Ticket;
use super::rows::{ALERT_COLUMNS, read_alert};
use crate::catalog::{Catalog, Mode, View};
use crate::rules::{Alert, Inhibitors, Input, Scope};
use crate::store::codec::{decompress, unpack};
use crate::store::sql;
use crate::{Broker, Result};

/// A scope as of one version of its row.
#[derive(Default)]
pub(super) struct Loaded {
    /// `None` until its first publication.
    pub version: Option<i64>,
    pub latest: Option<i64>,
    pub scope: Scope,
    /// Its alerts have been settled since they were read, so their timers are known.
    pub is_settled: bool,
    /// The last publication that was applied to it in memory, and perhaps is not committed yet.
    pub applied: Ticket,
}

impl Broker {
    /// Memory is only a cache: with other nodes about, it serves only while the row's version is
    /// the same.
    pub(super) async fn load_scope(
        &self,
        view: &str,
        name: &str,
        cached: Option<Loaded>,
    ) -> Result<Loaded> {
        let cached = match cached {
            Some(cached) if !self.store.is_shared() => return Ok(cached),
            other => other,
        };
        let read = sql!(
            "SELECT version, silent_since, latest, data FROM scopes WHERE view = ? AND name = ?",
            view,
            name
        );
        let row = self.store.row(read).await?;
        let version = row.as_ref().map(|row| row.number(0)).transpose()?;
        if let Some(cached) = cached.filter(|cached| cached.version == version) {
            return Ok(cached);
        }
        self.work_off_backlog(view, name).await?;
        let Some(row) = row else {
            return Ok(Loaded::default());
        };
        let live = sql!(
            format!("SELECT {ALERT_COLUMNS} FROM alerts WHERE view = ? AND scope = ? AND live = 1"),
            view,
            name
        );
        let rows = self.store.rows(live).await?;
        crate::off_thread(move || {
            let mut scope = Scope {
                facts: row.json(3)?,
                silent_since: row.time(1)?,
                ..Scope::default()
            };
            for row in rows {
                let alert = read_alert(&row)?;
                scope
                    .alerts
                    .entry(alert.record_key())
                    .or_insert_with(|| Vec::with_capacity(1))
                    .push(alert);
            }
            let order = |a: &Alert, b: &Alert| a.identity().cmp(&b.identity());
            scope
                .alerts
                .values_mut()
                .for_each(|alerts| alerts.sort_by(order));
            Ok(Loaded {
                version,
                latest: row.get(2)?,
                scope,
                ..Loaded::default()
            })
        })
        .await?
    }

    /// The scope's current data, if subscriptions have to be evaluated on it again.
    pub(super) async fn input_for_review(
        &self,
        catalog: &Catalog,
        view: &View,
        name: &str,
        loaded: &Loaded,
    ) -> Result<Option<Input>> {
        let facts = &loaded.scope.facts;
        let is_needed = catalog.reopens(view, facts.reviewed)
            || catalog
                .changed_since(facts.reviewed)
                .any(|subscription| subscription.spec().covers(view.name(), name));
        match view.spec().mode {
            Mode::Update if facts.rule != view.rule && !view.had_rule(facts.rule) => Ok(None),
            _ if is_needed => self.current_data(view, name, loaded.latest, i64::MAX).await,
            _ => Ok(None),
        }
    }

    /// A snapshot's last publication, or at most `most` of the records in update mode. A stream has
    /// no current data.
    pub(crate) async fn current_data(
        &self,
        view: &View,
        name: &str,
        latest: Option<i64>,
        most: i64,
    ) -> Result<Option<Input>> {
        let mode = view.spec().mode;
        let read = match mode {
            Mode::Snapshot => sql!("SELECT body FROM history WHERE id = ?", latest),
            Mode::Update => {
                sql!(
                    "SELECT body FROM records WHERE view = ? AND scope = ? LIMIT ?",
                    view.name(),
                    name,
                    most
                )
            }
            Mode::Stream => return Ok(None),
        };
        let rows = self.store.rows(read).await?;
        crate::off_thread(move || match mode {
            Mode::Snapshot => rows
                .first()
                .map(|row| decompress(&row.bytes(0)?).map(Input::Snapshot))
                .transpose(),
            _ => rows
                .iter()
                .map(|row| unpack(&row.bytes(0)?))
                .collect::<Result<_>>()
                .map(|records| Some(Input::Records(records))),
        })
        .await?
    }

    /// The open alerts, in other scopes, of the subscriptions that this view's subscriptions name
    /// in `unless`.
    pub(super) async fn inhibitors(
        &self,
        catalog: &Catalog,
        view: &str,
        name: &str,
    ) -> Result<Inhibitors> {
        let matchers = catalog
            .matchers(view)
            .into_iter()
            .filter(|matcher| matcher.inhibited > 0);
        let subscriptions = matchers.flat_map(|matcher| matcher.subscriptions());
        let mut named: Vec<_> = subscriptions
            .filter_map(|own| Some(own.spec().unless.as_ref()?.subscription))
            .collect();
        named.sort_unstable();
        named.dedup();
        let mut inhibitors = Inhibitors::new(named.iter().copied());
        let open = format!(
            "SELECT {ALERT_COLUMNS} FROM alerts WHERE state = 'open' AND NOT (view = ? AND scope = ?) AND subscription IN"
        );
        for some in sql!(open, view, name).lists(&named) {
            for row in self.store.rows(some).await? {
                inhibitors.count(&row.text(9)?, &read_alert(&row)?, 1);
            }
        }
        Ok(inhibitors)
    }
}
