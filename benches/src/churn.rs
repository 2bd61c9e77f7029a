//! Replacing every subscription while another thread matches, each change published to it at once.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use serde_json::{Value, json};
use xsieve_filter::{Filter, Scratch};

use crate::measure::Heap;
use crate::{Outcome, match_all};

/// This many changes are published one by one and timed; the rest only show what becomes of memory.
const PUBLISHED: usize = 50_000;

pub fn run(subscriptions: &str, events: &str) -> Outcome<Value> {
    let texts: Vec<&str> = subscriptions.lines().collect();
    let (heap, mut filter) = (Heap::now()?, Filter::new());
    let mut ids = texts
        .iter()
        .map(|text| filter.add(text))
        .collect::<Result<Vec<_>, _>>()?;
    let loaded_bytes = heap.growth()?;
    let (published, done) = (Mutex::new(filter.clone()), AtomicBool::new(false));
    let latest = || {
        published
            .lock()
            .unwrap_or_else(std::sync::PoisonError::into_inner)
    };

    let (seconds, matched) = std::thread::scope(|scope| -> Outcome<_> {
        let matcher = scope.spawn(|| {
            let mut scratch = Scratch::new();
            let pending = events
                .lines()
                .cycle()
                .take_while(|_| !done.load(Ordering::Relaxed));
            pending
                .map(|event| (latest().clone(), event))
                .filter(|(filter, event)| match_all(filter, event, &mut scratch).is_ok())
                .count()
        });
        let start = Instant::now();
        for (id, text) in ids
            .iter_mut()
            .zip(&texts)
            .step_by((texts.len() / PUBLISHED).max(1))
            .take(PUBLISHED)
        {
            filter.remove(*id);
            let _replaced = std::mem::replace(&mut *latest(), filter.clone());
            *id = filter.add(text)?;
            let _replaced = std::mem::replace(&mut *latest(), filter.clone());
        }
        let seconds = start.elapsed().as_secs_f64();
        done.store(true, Ordering::Relaxed);
        Ok((seconds, matcher.join().map_err(|_| "the matcher panicked")?))
    })?;
    drop(published);

    for round in 0..3 {
        ids.retain(|&id| !filter.remove(id));
        let renamed = |text: &&str| filter.add(&text.replace("site-", &format!("sit{round}-")));
        ids = texts.iter().map(renamed).collect::<Result<_, _>>()?;
    }
    Ok(json!({
        "change_seconds": seconds / (2 * PUBLISHED.min(texts.len())) as f64, "events_per_second": matched as f64 / seconds,
        "loaded_bytes": loaded_bytes, "churned_bytes": heap.growth()?,
    }))
}
