//! Applying the commit journal: turning its decisions into rows of `alerts`, `records` and `notices`.
//!
//! **Invariant:** those tables hold what applying the entries one after another would give, in an
//! order that keeps each scope's own. One batch writes the rows and deletes their entries, under a
//! guard that no other node has applied any meanwhile. So each entry is applied exactly once,
//! whatever crashes.
//!
//! Many entries at once cost far less than each alone, as they touch the same pages of the indexes,
//! and only the last state of an alert or a record is written.

mod choice;
mod edits;
mod gulp;

use xsieve_engine::Result;

pub use choice::GULP_WEIGHT;

use crate::tables::journal;
use crate::{Batch, Store, off_thread};

/// What one call of [`apply_some`] did, and left.
#[derive(Clone, Copy, Default)]
pub struct Progress {
    pub applied_weight: usize,
    /// This counts only the entries that were seen.
    pub left_weight: usize,
    /// This is the share of it that no request waits for.
    pub left_acknowledged: usize,
}

/// Applies as many entries as are worth writing together. It fails as
/// [`Outdated`](xsieve_engine::ErrorKind::Outdated) if another node gets in first.
pub async fn apply_some(store: &Store) -> Result<Progress> {
    let listed = journal::list(store).await?;
    let Some(oldest) = listed.first() else {
        return Ok(Progress::default());
    };
    let chosen = choice::choose(&listed);

    let mut batch = Batch::guarded(oldest.round.claim());
    // The entries go first, so that SQLite can use their pages for the rows.
    journal::delete(&mut batch, &chosen);
    let entries = journal::read(store, &chosen).await?;
    if oldest.is_of_an_edit() {
        for entry in &entries {
            edits::apply(store, &mut batch, entry).await?;
        }
    }
    batch.append(off_thread(move || gulp::rows_of(&entries)).await?);
    store.write(batch).await?;

    let mut progress = Progress::default();
    for entry in &listed {
        if chosen.binary_search(&entry.sequence).is_ok() {
            progress.applied_weight += entry.weight;
            continue;
        }
        progress.left_weight += entry.weight;
        if !entry.is_awaited {
            progress.left_acknowledged += entry.weight;
        }
    }
    Ok(progress)
}
