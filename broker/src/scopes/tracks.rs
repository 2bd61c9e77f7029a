//! Reading from the store what a scope's functions of time need: its tracks, and the publications
//! from which new ones start.

use std::sync::Arc;

use xsieve_engine::catalog::View;
use xsieve_engine::rules::Scope;
use xsieve_engine::trends::{Past, PastPublication, Pick, Tracks, pick_snapshots, reach_of};
use xsieve_engine::{Mode, Result, Time};
use xsieve_filter::Trend;
use xsieve_store::tables::history::{self, Arrival, StoredPublication};
use xsieve_store::tables::{scopes, series_log};
use xsieve_store::{Store, off_thread};

/// The scope's next publication waits while its past is read, so there is little of that.
const MOST_PAST_BYTES: usize = 16 << 20;
const MOST_SNAPSHOTS: usize = 256;
const LEAST_SNAPSHOTS: usize = 4;
const MOST_ARRIVALS: usize = 100_000;

/// Brings the scope's tracks up to what its facts say.
pub(super) async fn catch_up(store: &Store, view: &str, name: &str, scope: &mut Scope) -> Result {
    let last_entry = scope.facts.last_series_entry;
    if scope.tracks().last_entry() == last_entry {
        return Ok(());
    }
    let mut tracks = scope.take_tracks();
    if tracks.last_entry() > last_entry {
        tracks = Tracks::default();
    }

    let entries = series_log::after(store, view, name, tracks.last_entry()).await?;
    let take_in = move || {
        for (number, body) in entries {
            tracks.take_in(number, &body)?;
        }
        Result::<_>::Ok(tracks)
    };
    // Damaged samples must not stop the scope's plain subscriptions too.
    let tracks = off_thread(take_in).await?.unwrap_or_else(|cause| {
        tracing::error!(
            view,
            scope = name,
            "the functions of time start over: {cause}"
        );
        Tracks::starting_over_after(last_entry)
    });
    scope.set_tracks(tracks);
    Ok(())
}

/// A scope's past, and how much XML it holds.
pub(crate) struct FetchedPast {
    pub past: Past,
    pub xml_bytes: usize,
}

/// Fetches what these calls would have seen up to the scope's publication at `until`. There is
/// nothing to fetch for no calls.
pub(crate) async fn fetch_past(
    store: &Store,
    view: &View,
    scope: &str,
    calls: Vec<Arc<Trend>>,
    until: Time,
) -> Result<Option<FetchedPast>> {
    let Some(reach) = calls.iter().map(|call| reach_of(call)).max() else {
        return Ok(None);
    };
    // The history may also have an earlier scope of this name, which was deleted.
    let state = scopes::states(store, view.name(), Some(scope), None, 1)
        .await?
        .pop();
    let since = state
        .map_or(until, |state| state.first_published_at)
        .max(until - reach);
    let mut arrivals = history::arrivals(store, view.name(), scope, since, MOST_ARRIVALS).await?;
    arrivals.retain(|arrival| arrival.at <= until);
    arrivals.reverse();

    let is_snapshot = view.spec().mode == Mode::Snapshot;
    let picks = if is_snapshot {
        let affordable = affordable_count(store, arrivals.last()).await?;
        let times: Vec<Time> = arrivals.iter().map(|arrival| arrival.at).collect();
        pick_snapshots(
            &times,
            &calls,
            affordable.clamp(LEAST_SNAPSHOTS, MOST_SNAPSHOTS),
        )
    } else {
        // Each may be about other keys, so none can stand for another.
        (0..arrivals.len())
            .map(|index| Pick { index, weight: 1 })
            .collect()
    };

    // The picked snapshots are about as large as was meant, and their oldest must not be cut off.
    let most_bytes = if is_snapshot {
        4 * MOST_PAST_BYTES
    } else {
        MOST_PAST_BYTES
    };
    let (newest_first, xml_bytes) = fetch_newest(store, &arrivals, &picks, most_bytes).await?;

    let unpack = |(publication, weight): (StoredPublication, u32)| {
        Ok(PastPublication {
            at: publication.at,
            weight,
            xml: publication.xml()?,
        })
    };
    let publications = Box::new(newest_first.into_iter().rev().map(unpack));
    Ok(Some(FetchedPast {
        past: Past {
            calls,
            publications,
        },
        xml_bytes,
    }))
}

/// How many publications fit, if they are like this one.
async fn affordable_count(store: &Store, newest: Option<&Arrival>) -> Result<usize> {
    let Some(newest) = newest else {
        return Ok(0);
    };
    let publication = history::get(store, newest.id).await?;
    let bytes = publication.and_then(|publication| publication.xml_bytes().ok());
    Ok(MOST_PAST_BYTES / bytes.unwrap_or(0).max(1))
}

/// Fetches picks from the last one back, until they have `most_bytes` of XML. Gives that size too.
async fn fetch_newest(
    store: &Store,
    arrivals: &[Arrival],
    mut picks: &[Pick],
    most_bytes: usize,
) -> Result<(Vec<(StoredPublication, u32)>, usize)> {
    let mut newest_first = Vec::new();
    let mut xml_bytes = 0;
    while !picks.is_empty() {
        let sizes = picks
            .iter()
            .rev()
            .map(|pick| arrivals[pick.index].compressed_bytes);
        let (older, batch) = picks.split_at(picks.len() - history::count_to_fetch(sizes));
        picks = older;

        for (publication, weight) in fetch_picks(store, arrivals, batch).await? {
            if xml_bytes > most_bytes && newest_first.len() >= LEAST_SNAPSHOTS {
                return Ok((newest_first, xml_bytes));
            }
            xml_bytes += publication.xml_bytes().unwrap_or(0);
            newest_first.push((publication, weight));
        }
    }
    Ok((newest_first, xml_bytes))
}

/// They come newest first, each with its weight. Retention may have deleted some meanwhile.
async fn fetch_picks(
    store: &Store,
    arrivals: &[Arrival],
    picks: &[Pick],
) -> Result<Vec<(StoredPublication, u32)>> {
    let ids: Vec<_> = picks.iter().map(|pick| arrivals[pick.index].id).collect();
    let weigh = |publication: StoredPublication| {
        let place = picks.partition_point(|pick| arrivals[pick.index].at < publication.at);
        let weight = picks.get(place).map_or(1, |pick| pick.weight);
        (publication, weight)
    };
    let publications = history::with_ids(store, &ids).await?;
    Ok(publications.into_iter().map(weigh).collect())
}
