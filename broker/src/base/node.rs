//! One running broker: its store, settings and clock, and the signals between its loops.

use std::sync::Arc;

use tokio::sync::{Notify, watch};
use xsieve_engine::catalog::Channel;
use xsieve_engine::ids::Ids;
use xsieve_engine::{Clock, Result, Time};
use xsieve_store::tables::audit;
use xsieve_store::tables::journal::Part;
use xsieve_store::{Statement, Store};

use super::caller::Caller;
use super::counters::Counters;
use super::journal::Journal;
use super::settings::Settings;
use super::user_news::UserNews;

pub struct Node {
    pub(crate) store: Store,
    pub(crate) settings: Settings,
    pub(crate) clock: Arc<dyn Clock>,
    pub(crate) ids: Ids,
    pub(crate) counters: Counters,
    pub(crate) wakeups: Arc<Wakeups>,
    pub(crate) journal: Journal,
}

/// Each loop also looks for work by itself now and then, so a wake-up only saves time.
#[derive(Default)]
pub(crate) struct Wakeups {
    pub patterns: Notify,
    pub reporter: Notify,
    pub outbox: Notify,
    pub health: Notify,
    pub newcomers: Notify,
    pub users: UserNews,
    news: watch::Sender<()>,
}

impl Wakeups {
    /// A publication was committed, and may have to be exported.
    pub fn published(&self) {
        self.news.send_replace(());
    }

    pub fn reports_queued(&self, channel: &Channel) {
        self.outbox.notify_one();
        if let Some(user) = channel.user() {
            self.users.announce(user);
        }
    }
}

impl Node {
    pub fn now(&self) -> Time {
        self.clock.now()
    }

    /// The protocols keep tables of their own in it.
    pub fn store(&self) -> &Store {
        &self.store
    }

    /// The store, once its alerts, records and notices show every request that has been answered.
    pub(crate) async fn store_up_to_date(&self) -> Result<&Store> {
        self.journal.catch_up(Part::Acknowledged).await?;
        Ok(&self.store)
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// Changes when there may be new publications or alerts. Other nodes' news does not show here, so
    /// look now and then too.
    pub fn news(&self) -> watch::Receiver<()> {
        self.wakeups.news.subscribe()
    }

    /// An entry of the audit log, to be committed together with its act.
    pub fn audit_entry(
        &self,
        actor: Option<&Caller>,
        act: &str,
        subject: &str,
        detail: &str,
    ) -> Statement {
        audit::insert(self.now(), actor.map(Caller::name), act, subject, detail)
    }

    pub(crate) fn next_id(&self) -> i64 {
        self.ids.next(self.now())
    }
}
