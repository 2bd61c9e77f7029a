//! `troubles`: a source whose polls fail, or a scope whose last publication was refused.
//!
//! A trouble that is over keeps its row until its end has been told.

use xsieve_engine::codec::pack;
use xsieve_engine::warnings::{
    DataOrigin, FAILURES_TO_TELL, LASTING_TO_TELL, ToldOfTrouble, Trouble,
};
use xsieve_engine::{Result, Time};

use super::listing::without_nulls;
use crate::{Row, Statement, Store, sql};

const COLUMNS: &str = "view, scope, source, since, cause";
const END: &str = "UPDATE troubles SET is_over = 1, due_at = 0, version = version + 1";
const LONGEST_CAUSE: usize = 1000;

fn from_origin(origin: DataOrigin<'_>) -> Statement {
    sql!(
        "WHERE view = ? AND scope = ? AND source = ?",
        origin.view,
        origin.scope,
        origin.source
    )
}

fn read(row: &Row) -> Result<Trouble> {
    Ok(Trouble {
        view: row.read("view")?,
        scope: row.read("scope")?,
        source: row.read("source")?,
        since: row.read("since")?,
        cause: row.read("cause")?,
    })
}

pub async fn ongoing_in(store: &Store, views: &[&str]) -> Result<Vec<Trouble>> {
    let select = format!("SELECT {COLUMNS} FROM troubles WHERE is_over = 0 AND view IN");
    let rows = store.rows_among(sql!(select), views).await?;
    rows.iter().map(read).collect()
}

pub async fn last_seen_before(store: &Store, time: Time) -> Result<Vec<Trouble>> {
    let select = format!("SELECT {COLUMNS} FROM troubles WHERE last_at < ?");
    store.all(sql!(select, time), read).await
}

/// A trouble that may have to be told, or whose end may.
pub struct DueTrouble {
    pub trouble: Trouble,
    /// This many came in a row.
    pub failures: i64,
    pub is_over: bool,
    pub told: ToldOfTrouble,
    version: i64,
}

pub async fn due(store: &Store, now: Time) -> Result<Vec<DueTrouble>> {
    let read_due = |row: &Row| {
        Ok(DueTrouble {
            trouble: read(row)?,
            failures: row.read("failures")?,
            is_over: row.read("is_over")?,
            told: row.unpack("told").unwrap_or_default(),
            version: row.read("version")?,
        })
    };
    let select = format!(
        "SELECT {COLUMNS}, version, failures, is_over, told FROM troubles WHERE due_at <= ?"
    );
    store.all(sql!(select, now), read_due).await
}

/// These guards hold if the row is as it was read.
impl DueTrouble {
    fn unchanged(&self) -> Statement {
        from_origin(self.trouble.origin()).then(sql!("AND version = ?", self.version))
    }

    pub fn delete(&self) -> Statement {
        sql!("DELETE FROM troubles").then(self.unchanged())
    }

    /// Stores who has been told. Nothing more is due.
    pub fn save_told(&self) -> Statement {
        let update = "UPDATE troubles SET version = version + 1, told = ?, due_at = NULL";
        sql!(update, pack(&self.told)).then(self.unchanged())
    }

    /// This also fails if the failures have meanwhile become enough to be told.
    pub fn wait_until(&self, time: Time) -> Statement {
        sql!(
            "UPDATE troubles SET version = version + 1, due_at = ?",
            time
        )
        .then(self.unchanged())
        .then(sql!("AND failures < ?", FAILURES_TO_TELL))
    }
}

/// Starts a trouble, or counts one more failure of it.
pub fn note_failure(origin: DataOrigin<'_>, cause: &str, now: Time) -> Statement {
    let upsert = "INSERT INTO troubles \
        (view, scope, source, since, last_at, cause, due_at, told, failures, is_over, version) \
        VALUES (?, ?, ?, ?, ?, ?, ?, ?, 1, 0, 0) ON CONFLICT (view, scope, source) DO UPDATE SET \
        since = CASE WHEN troubles.is_over = 1 THEN excluded.since ELSE troubles.since END, \
        due_at = CASE WHEN troubles.failures + 1 = ? THEN 0 ELSE troubles.due_at END, \
        failures = CASE WHEN troubles.is_over = 1 THEN 1 ELSE troubles.failures + 1 END, \
        version = troubles.version + troubles.is_over, is_over = 0, \
        last_at = excluded.last_at, cause = excluded.cause";
    let DataOrigin {
        view,
        scope,
        source,
    } = origin;
    let cause: String = without_nulls(cause).chars().take(LONGEST_CAUSE).collect();
    let due_at = now + LASTING_TO_TELL;
    let told = pack(&ToldOfTrouble::new());
    sql!(
        upsert,
        view,
        scope,
        source,
        now,
        now,
        cause,
        due_at,
        told,
        FAILURES_TO_TELL
    )
}

pub fn end_refusals(view: &str, scope: &str) -> Statement {
    end(DataOrigin::publications(view, scope))
}

pub fn end(origin: DataOrigin<'_>) -> Statement {
    sql!(END)
        .then(from_origin(origin))
        .then(sql!("AND is_over = 0"))
}

/// Ends the troubles of all the view's sources but these.
pub fn end_of_sources_except(view: &str, other_sources: &[&str]) -> Statement {
    // The empty name stands for publications, which no source speaks for.
    let unaffected = other_sources.iter().copied().chain([""]);
    sql!(END)
        .then(sql!(
            "WHERE is_over = 0 AND view = ? AND source NOT IN",
            view
        ))
        .list(unaffected)
}

/// Has a view's troubles told to those who have begun to listen.
pub fn make_due(view: &str) -> Statement {
    sql!(
        "UPDATE troubles SET due_at = 0, version = version + 1 WHERE view = ?",
        view
    )
}

pub fn delete(origin: DataOrigin<'_>) -> Statement {
    sql!("DELETE FROM troubles").then(from_origin(origin))
}

pub fn delete_view(view: &str) -> Statement {
    sql!("DELETE FROM troubles WHERE view = ?", view)
}
