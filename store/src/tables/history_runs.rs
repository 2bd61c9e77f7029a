//! `history_runs` and `history_blocks`: packed publications, arranged by key for charts.
//!
//! A run's content never changes. Merging or thinning replaces it by a run with a new id.

use xsieve_engine::codec::to_json;
use xsieve_engine::history::{Block, Contents, Resolutions, Run};
use xsieve_engine::{Result, Time};

use super::listing::without_nulls;
use crate::{Batch, Row, Statement, Store, row, sql};

const SELECT_SUMMARY: &str = "SELECT id, view, scope, rule, first_at, last_at, publications, \
    publication_bytes, timeline_bytes, largest_block, thinnable, resolutions FROM history_runs WHERE";

#[derive(Clone, Copy, PartialEq)]
pub struct RunId(pub i64);

/// A run without its members and blocks.
#[derive(Clone)]
pub struct RunSummary {
    pub id: RunId,
    pub view: String,
    pub scope: String,
    /// The view's [`timeline_rule`](xsieve_engine::history::timeline_rule) when it was made.
    pub rule: u32,
    pub first_at: Time,
    pub last_at: Time,
    pub publications: u64,
    /// What its rows of `history` take.
    pub publication_bytes: u64,
    pub timeline_bytes: u64,
    pub largest_block: u64,
    /// This is false once thinning has found nothing to drop.
    pub may_be_thinned: bool,
    pub resolutions: Resolutions,
}

fn read_summary(row: &Row) -> Result<RunSummary> {
    let rule: i64 = row.read("rule")?;
    Ok(RunSummary {
        id: RunId(row.read("id")?),
        view: row.read("view")?,
        scope: row.read("scope")?,
        rule: rule as u32,
        first_at: row.read("first_at")?,
        last_at: row.read("last_at")?,
        publications: row.read("publications")?,
        publication_bytes: row.read("publication_bytes")?,
        timeline_bytes: row.read("timeline_bytes")?,
        largest_block: row.read("largest_block")?,
        may_be_thinned: row.read("thinnable")?,
        resolutions: row.read_json("resolutions")?,
    })
}

/// Of one scope, or else of all. They come oldest first.
pub async fn summaries(store: &Store, view: &str, scope: Option<&str>) -> Result<Vec<RunSummary>> {
    let select = sql!(SELECT_SUMMARY)
        .then(sql!("view = ?", view))
        .then_if(scope.map(|scope| sql!("AND scope = ?", without_nulls(scope))))
        .then(sql!("ORDER BY first_at, last_at, id"));
    store.all(select, read_summary).await
}

/// The newest of a view's runs that was made under another rule.
pub async fn newest_outdated(store: &Store, view: &str, rule: u32) -> Result<Option<RunSummary>> {
    let condition = "view = ? AND rule <> ? ORDER BY last_at DESC LIMIT 1";
    let select = sql!(SELECT_SUMMARY).then(sql!(condition, view, i64::from(rule)));
    store.first(select, read_summary).await
}

/// What a view's runs and bases take.
pub struct PackedSize {
    pub view: String,
    pub bytes: u64,
}

/// Of one view, or else of each that has any.
pub async fn packed_sizes(store: &Store, view: Option<&str>) -> Result<Vec<PackedSize>> {
    let select = "SELECT view, CAST(sum(size) AS BIGINT) AS bytes FROM (\
            SELECT view, publication_bytes + timeline_bytes AS size FROM history_runs \
            UNION ALL SELECT view, size FROM history_bases\
        ) AS parts";
    let select = sql!(select)
        .then_if(view.map(|view| sql!("WHERE view = ?", view)))
        .then(sql!("GROUP BY view"));
    let read = |row: &Row| {
        Ok(PackedSize {
            view: row.read("view")?,
            bytes: row.read("bytes")?,
        })
    };
    store.all(select, read).await
}

/// What a view's runs and bases take.
pub async fn packed_bytes(store: &Store, view: &str) -> Result<u64> {
    let size = packed_sizes(store, Some(view)).await?.pop();
    Ok(size.map_or(0, |size| size.bytes))
}

/// Gives none if the run has been replaced, as do the next two.
pub async fn contents(store: &Store, run: &RunSummary) -> Result<Option<Contents>> {
    let select = sql!("SELECT contents FROM history_runs WHERE id = ?", run.id.0);
    let read = |row: &Row| Contents::unpack(&row.read::<Vec<u8>>("contents")?);
    store.first(select, read).await
}

pub async fn load(store: &Store, run: &RunSummary) -> Result<Option<Run>> {
    load_blocks(store, run, sql!("ORDER BY first_key")).await
}

/// Gives the run with only the block in which a key belongs.
pub async fn load_for_key(store: &Store, run: &RunSummary, key: &str) -> Result<Option<Run>> {
    let choice = "AND first_key <= ? ORDER BY first_key DESC LIMIT 1";
    load_blocks(store, run, sql!(choice, Vec::from(key))).await
}

async fn load_blocks(store: &Store, run: &RunSummary, choice: Statement) -> Result<Option<Run>> {
    let select = "SELECT first_key, body FROM history_blocks WHERE view = ? AND run = ?";
    let read = |row: &Row| {
        Ok(Block {
            first_key: row.read("first_key")?,
            body: row.read("body")?,
        })
    };
    let select = sql!(select, &run.view, run.id.0).then(choice);
    let blocks = store.all(select, read).await?;
    // These are read last, so that the blocks were there if they are.
    let contents = contents(store, run).await?;
    Ok(contents.map(|contents| Run { contents, blocks }))
}

pub struct NewRun<'a> {
    pub id: RunId,
    pub view: &'a str,
    pub scope: &'a str,
    pub rule: u32,
    pub resolutions: Resolutions,
    pub run: Run,
}

pub fn insert(batch: &mut Batch, new: NewRun<'_>) {
    let insert = "INSERT INTO history_runs (id, rule, first_at, last_at, publications, \
        publication_bytes, timeline_bytes, largest_block, resolutions, contents, view, scope, thinnable) \
        VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, 1)";
    batch.push(with_columns(insert, &new));
    insert_blocks(batch, new);
}

/// Puts a run in place of some others, under guards that they are still there.
pub fn replace(batch: &mut Batch, old: &[&RunSummary], new: NewRun<'_>) {
    let Some((first, others)) = old.split_first() else {
        return insert(batch, new);
    };
    // The row is updated, as a deletion of the view that is under way would miss a new one.
    let update = "UPDATE history_runs SET id = ?, rule = ?, first_at = ?, last_at = ?, \
        publications = ?, publication_bytes = ?, timeline_bytes = ?, largest_block = ?, \
        resolutions = ?, contents = ?, thinnable = 1 WHERE view = ? AND scope = ?";
    batch.guard(with_columns(update, &new).then(sql!("AND id = ?", first.id.0)));
    batch.push(delete_blocks(first));
    for other in others {
        delete(batch, other);
    }
    insert_blocks(batch, new);
}

fn with_columns(text: &'static str, new: &NewRun<'_>) -> Statement {
    let members = &new.run.contents.members;
    let times = || members.iter().map(|member| member.at);
    let publication_bytes: u64 = members.iter().map(|member| member.stored_bytes).sum();
    let block_sizes = || new.run.blocks.iter().map(|block| block.body.len());
    let contents = new.run.contents.pack();
    sql!(
        text,
        new.id.0,
        i64::from(new.rule),
        times().min().unwrap_or_default(),
        times().max().unwrap_or_default(),
        members.len(),
        publication_bytes as i64,
        block_sizes().sum::<usize>() + contents.len(),
        block_sizes().max().unwrap_or_default(),
        to_json(&new.resolutions),
        contents,
        new.view,
        new.scope,
    )
}

fn insert_blocks(batch: &mut Batch, new: NewRun<'_>) {
    let blocks = new.run.blocks.into_iter();
    let rows = blocks.map(|block| row![new.view, new.id.0, block.first_key, block.body]);
    let head = "INSERT INTO history_blocks (view, run, first_key, body)";
    batch.insert(head, rows, "");
}

/// Deletes a run but not its publications, under a guard that it is still there.
pub fn delete(batch: &mut Batch, run: &RunSummary) {
    batch.guard(sql!("DELETE FROM history_runs WHERE id = ?", run.id.0));
    batch.push(delete_blocks(run));
}

fn delete_blocks(run: &RunSummary) -> Statement {
    let delete = "DELETE FROM history_blocks WHERE view = ? AND run = ?";
    sql!(delete, &run.view, run.id.0)
}

pub fn note_cannot_be_thinned(run: RunId) -> Statement {
    sql!("UPDATE history_runs SET thinnable = 0 WHERE id = ?", run.0)
}

pub(super) fn delete_view(batch: &mut Batch, view: &str) {
    batch.push(sql!("DELETE FROM history_runs WHERE view = ?", view));
    batch.push(sql!("DELETE FROM history_blocks WHERE view = ?", view));
}

/// Deletes the runs that ended before a time.
pub(super) async fn purge(store: &Store, before: Time) -> Result {
    let select = sql!(SELECT_SUMMARY).then(sql!("last_at < ?", before));
    for run in store.all(select, read_summary).await? {
        let mut batch = Batch::default();
        delete(&mut batch, &run);
        store.try_write(batch).await?;
    }
    Ok(())
}
