//! `polls`: when each source is due, how it last fared, and where it has got to.
//!
//! While `leased` is 1, `due_at` is the end of the lease, so a source whose node has died simply
//! comes due again.

use xsieve_engine::{Result, Time};

use crate::{Batch, Row, Statement, Store, row, sql};

const SELECT: &str = "SELECT source, fence, failure, succeeded_at, cut, due_at, leased FROM polls";

pub struct PollRow {
    pub source: String,
    /// This is why its last poll failed, if it did.
    pub failure: Option<String>,
    pub succeeded_at: Option<Time>,
    /// An operator has cut the link.
    pub is_cut: bool,
    pub due_at: Time,
    is_leased: bool,
    fence: i64,
}

fn read(row: &Row) -> Result<PollRow> {
    Ok(PollRow {
        source: row.read("source")?,
        failure: row.read("failure")?,
        succeeded_at: row.read("succeeded_at")?,
        is_cut: row.read("cut")?,
        due_at: row.read("due_at")?,
        is_leased: row.read("leased")?,
        fence: row.read("fence")?,
    })
}

/// They come in the order of their names. Sources that are no longer configured are among them.
pub async fn all(store: &Store) -> Result<Vec<PollRow>> {
    store
        .all(sql!(SELECT).then(sql!("ORDER BY source")), read)
        .await
}

pub async fn exists(store: &Store, source: &str) -> Result<bool> {
    store
        .finds(sql!("SELECT fence FROM polls WHERE source = ?", source))
        .await
}

pub async fn due(store: &Store, now: Time) -> Result<Vec<PollRow>> {
    let condition = sql!("WHERE due_at <= ? AND cut = 0", now);
    store.all(sql!(SELECT).then(condition), read).await
}

/// The right to commit for a source. It lasts until someone raises the fence.
#[derive(Clone)]
pub struct PollLease {
    source: String,
    fence: i64,
}

impl PollRow {
    /// For a row that is due: it was made due, or its last poll never finished.
    pub fn is_owed(&self) -> bool {
        self.due_at == Time::default() || self.is_leased
    }

    /// It does nothing if the source has been claimed or made due anew since it was read.
    pub fn put_off(&self, until: Time) -> Statement {
        let update = "UPDATE polls SET due_at = ?, leased = 0, fence = fence + 1 \
            WHERE source = ? AND fence = ? AND due_at = ?";
        sql!(update, until, &self.source, self.fence, self.due_at)
    }

    /// Every node may hold this lease at once, as it raises no fence.
    pub fn shared_lease(&self) -> PollLease {
        PollLease {
            source: self.source.clone(),
            fence: self.fence,
        }
    }
}

/// Gives `None` if another node was quicker.
pub async fn claim(
    store: &Store,
    poll: &PollRow,
    now: Time,
    until: Time,
) -> Result<Option<PollLease>> {
    let update = "UPDATE polls SET due_at = ?, leased = 1, fence = fence + 1 \
        WHERE source = ? AND fence = ? AND due_at <= ?";
    let is_claimed = store
        .try_guard(sql!(update, until, &poll.source, poll.fence, now))
        .await?;
    Ok(is_claimed.then(|| PollLease {
        source: poll.source.clone(),
        fence: poll.fence + 1,
    }))
}

/// What the holder of a lease reads before each round.
pub struct HeldPoll {
    pub checkpoint: Option<String>,
}

/// As guards, all of these hold only while the lease does.
impl PollLease {
    fn held(&self) -> Statement {
        sql!("WHERE source = ? AND fence = ?", &self.source, self.fence)
    }

    fn update(&self, change: Statement) -> Statement {
        sql!("UPDATE polls SET").then(change).then(self.held())
    }

    /// Gives `None` if the lease is lost.
    pub async fn read(&self, store: &Store) -> Result<Option<HeldPoll>> {
        let select = sql!("SELECT checkpoint FROM polls").then(self.held());
        store
            .first(select, |row| {
                Ok(HeldPoll {
                    checkpoint: row.read("checkpoint")?,
                })
            })
            .await
    }

    pub async fn is_held(&self, store: &Store) -> Result<bool> {
        store.finds(self.still_held()).await
    }

    pub fn still_held(&self) -> Statement {
        sql!("SELECT fence FROM polls")
            .then(self.held())
            .then(sql!("{share}"))
    }

    pub fn renew(&self, until: Time) -> Statement {
        self.update(sql!("due_at = ?", until))
    }

    pub fn release(&self, due_at: Time) -> Statement {
        self.update(sql!("leased = 0, due_at = ?", due_at))
    }

    pub fn save_checkpoint(&self, checkpoint: &str) -> Statement {
        self.update(sql!("checkpoint = ?", checkpoint))
    }

    pub fn note_success(&self, now: Time) -> Statement {
        self.update(sql!("failure = NULL, succeeded_at = ?", now))
    }

    pub fn note_failure(&self, cause: &str) -> Statement {
        self.update(sql!("failure = ?", cause))
    }

    pub fn count_refused_message(&self) -> Statement {
        self.update(sql!("refused = refused + 1"))
    }
}

/// A source that has no row yet gets one, and is due at once.
pub fn register(batch: &mut Batch, sources: &[&str]) {
    batch.insert(
        "INSERT INTO polls (source, due_at, fence)",
        sources.iter().map(|&source| row![source, 0_i64, 0_i64]),
        "ON CONFLICT DO NOTHING",
    );
}

/// A poll that is under way is left to finish.
pub fn make_due(source: &str) -> Statement {
    sql!(
        "UPDATE polls SET due_at = 0 WHERE source = ? AND leased = 0",
        source
    )
}

/// A poll that is under way loses its lease, and commits nothing more.
pub fn delete(source: &str) -> Statement {
    sql!("DELETE FROM polls WHERE source = ?", source)
}

pub fn make_all_due() -> Statement {
    sql!("UPDATE polls SET due_at = 0, leased = 0")
}

/// The row of a link to another site.
pub struct LinkRow {
    pub is_cut: bool,
    pub failure: Option<String>,
    pub checkpoint: Option<String>,
    pub refused_messages: u64,
}

pub async fn link(store: &Store, name: &str) -> Result<Option<LinkRow>> {
    let read = |row: &Row| {
        Ok(LinkRow {
            is_cut: row.read("cut")?,
            failure: row.read("failure")?,
            checkpoint: row.read("checkpoint")?,
            refused_messages: row.read("refused")?,
        })
    };
    let select = "SELECT cut, failure, checkpoint, refused FROM polls WHERE source = ?";
    store.first(sql!(select, name), read).await
}

/// This guard holds if it changes anything. It raises the fence, so that whoever holds the lease
/// commits nothing more.
pub fn set_cut(name: &str, is_cut: bool) -> Statement {
    let update = "UPDATE polls SET cut = ?, fence = fence + 1, leased = 0, due_at = 0, \
        failure = NULL WHERE source = ? AND cut <> ?";
    sql!(update, is_cut, name, is_cut)
}
