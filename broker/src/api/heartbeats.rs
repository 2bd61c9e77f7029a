//! When each service of a `heartbeat` source last called in.

use super::{Credential, check_line};
use crate::store::{Batch, Row, row, sql};
use crate::{Broker, Error, Result, Time};

pub struct LastCall {
    pub name: String,
    pub called_at: Option<Time>,
    /// Moved on by any downtime of the broker.
    pub silent_since: Time,
}

impl Broker {
    /// A writer of the view may; a token for one scope, for the service of that name.
    async fn check_heartbeat(&self, credential: &Credential, view: &str, service: &str) -> Result {
        check_line(
            "a service's name",
            Some(service),
            super::publications::LONGEST_SCOPE,
        )?;
        self.check_may_publish(credential, view, Some(service))
            .await?;
        let is_watched = self
            .sources()
            .iter()
            .any(|source| source.kind == "heartbeat" && source.view == view);
        is_watched
            .then_some(())
            .ok_or_else(|| Error::conflict(format!("no heartbeat source feeds the view {view:?}")))
    }

    pub async fn note_heartbeat(
        &self,
        credential: &Credential,
        view: &str,
        service: &str,
    ) -> Result {
        self.check_heartbeat(credential, view, service).await?;
        let note = "INSERT INTO heartbeats (view, service, called_at, silent_since) VALUES (?, ?, ?, ?) \
            ON CONFLICT (view, service) DO UPDATE SET called_at = excluded.called_at, silent_since = excluded.silent_since";
        self.store
            .write(sql!(note, view, service, self.now(), self.now()))
            .await
    }

    pub async fn forget_heartbeat(
        &self,
        credential: &Credential,
        view: &str,
        service: &str,
    ) -> Result {
        self.check_heartbeat(credential, view, service).await?;
        let forget = Batch::guarded(sql!(
            "DELETE FROM heartbeats WHERE view = ? AND service = ?",
            view,
            service
        ));
        self.store
            .try_write(forget)
            .await?
            .then_some(())
            .ok_or_else(|| Error::not_found(format!("service {service:?}")))
    }

    /// The silence of an `expected` service that has never called counts from when it was first
    /// asked for.
    pub async fn heartbeats(&self, view: &str, expected: &[String]) -> Result<Vec<LastCall>> {
        self.watch_clock().await?;
        let read = |row: &Row| {
            Ok(LastCall {
                name: row.text(0)?,
                called_at: row.optional_time(1)?,
                silent_since: row.time(2)?,
            })
        };
        let select = sql!(
            "SELECT service, called_at, silent_since FROM heartbeats WHERE view = ?",
            view
        );
        let (mut known, now, mut batch) = (
            self.store.all(select, read).await?,
            self.now(),
            Batch::default(),
        );
        let new: Vec<&String> = expected
            .iter()
            .filter(|name| known.iter().all(|own| own.name != **name))
            .collect();
        if !new.is_empty() {
            let rows = new.iter().map(|name| row![view, *name, now]);
            batch.insert(
                "INSERT INTO heartbeats (view, service, silent_since)",
                rows,
                "ON CONFLICT DO NOTHING",
            );
            self.store.write(batch).await?;
        }
        known.retain(|own| own.called_at.is_some() || expected.contains(&own.name));
        known.extend(new.into_iter().map(|name| LastCall {
            name: name.clone(),
            called_at: None,
            silent_since: now,
        }));
        known.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(known)
    }
}
