//! Replacing every subscription while another thread matches, each change published to it at once.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError};
use std::time::Instant;

use serde_json::{Value, json};
use xsieve_filter::{Filter, Scratch, SubscriptionId};

use crate::BenchResult;
use crate::matching::match_all;
use crate::measure::Heap;

/// This many changes are published one by one and timed; the rest only show what becomes of memory.
const PUBLISHED: usize = 50_000;

/// The copy of the filter that the matching thread reads.
struct Published(Mutex<Filter>);

impl Published {
    fn get(&self) -> Filter {
        self.0
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .clone()
    }

    /// Returns the copy that was replaced, so that it is freed outside the lock.
    fn replace(&self, filter: &Filter) -> Filter {
        let mut latest = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        std::mem::replace(&mut *latest, filter.clone())
    }
}

pub fn run(subscriptions: &str, events: &str) -> BenchResult<Value> {
    let texts: Vec<&str> = subscriptions.lines().collect();
    let heap = Heap::now()?;
    let mut filter = Filter::new();
    let mut ids = texts
        .iter()
        .map(|text| filter.add(text))
        .collect::<Result<Vec<_>, _>>()?;
    let loaded_bytes = heap.growth()?;

    let published = Published(Mutex::new(filter.clone()));
    let done = AtomicBool::new(false);
    let (seconds, matched) = std::thread::scope(|scope| -> BenchResult<_> {
        let matcher = scope.spawn(|| match_until_done(&published, events, &done));
        let start = Instant::now();
        let replaced = replace_one_by_one(&mut filter, &mut ids, &texts, &published);
        let seconds = start.elapsed().as_secs_f64();
        done.store(true, Ordering::Relaxed);
        let matched = matcher.join().map_err(|_| "the matcher panicked")?;
        replaced?;
        Ok((seconds, matched))
    })?;
    drop(published);

    for round in 0..3 {
        for &id in &ids {
            filter.remove(id);
        }
        let prefix = format!("sit{round}-");
        let add_renamed = |text: &&str| filter.add(&text.replace("site-", &prefix));
        ids = texts.iter().map(add_renamed).collect::<Result<_, _>>()?;
    }

    let changes = 2 * PUBLISHED.min(texts.len());
    Ok(json!({
        "change_seconds": seconds / changes as f64,
        "events_per_second": matched as f64 / seconds,
        "loaded_bytes": loaded_bytes,
        "churned_bytes": heap.growth()?,
    }))
}

/// Matches events, each with the latest filter, and returns how many.
fn match_until_done(published: &Published, events: &str, done: &AtomicBool) -> usize {
    let mut scratch = Scratch::new();
    let mut matched = 0;
    for event in events.lines().cycle() {
        if done.load(Ordering::Relaxed) {
            break;
        }
        if match_all(&published.get(), event, &mut scratch).is_ok() {
            matched += 1;
        }
    }
    matched
}

/// Removes and adds again an even sample of the subscriptions, and publishes each change.
fn replace_one_by_one(
    filter: &mut Filter,
    ids: &mut [SubscriptionId],
    texts: &[&str],
    published: &Published,
) -> BenchResult<()> {
    let stride = (texts.len() / PUBLISHED).max(1);
    let sample = ids.iter_mut().zip(texts).step_by(stride).take(PUBLISHED);
    for (id, text) in sample {
        filter.remove(*id);
        let _before_removal = published.replace(filter);
        *id = filter.add(text)?;
        let _before_addition = published.replace(filter);
    }
    Ok(())
}
