//! The `quamina` crate, on the same workload as JSON.

use std::time::Instant;

use serde_json::{Value, json};

use crate::measure::{Heap, median};
use crate::{BenchResult, CHECKED};

pub fn run(patterns: &str, events: &str) -> BenchResult<Value> {
    let heap = Heap::now()?;
    let start = Instant::now();
    let mut matcher = quamina::QuaminaBuilder::<usize>::new()
        .with_arena_byte_budget(usize::MAX)
        .build()?;
    for (number, pattern) in patterns.lines().enumerate() {
        matcher.add_pattern(number, pattern)?;
    }
    // The first match finishes the build.
    matcher.matches_for_event(b"{}")?;
    let build_seconds = start.elapsed().as_secs_f64();
    let bytes = heap.growth()?;

    let events: Vec<&str> = events.lines().collect();
    let mut times = Vec::new();
    let mut answers = Vec::new();
    for batch in events.chunks_exact(CHECKED) {
        let start = Instant::now();
        let found = batch
            .iter()
            .map(|event| matcher.matches_for_event(event.as_bytes()))
            .collect::<Result<Vec<_>, _>>()?;
        times.push(start.elapsed().as_secs_f64());
        if answers.is_empty() {
            answers = found;
        }
    }

    for numbers in &mut answers {
        numbers.sort_unstable();
    }
    Ok(json!({
        "build_seconds": build_seconds,
        "bytes": bytes,
        "seconds": median(times) / CHECKED as f64,
        "answers": answers,
    }))
}
