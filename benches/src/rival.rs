//! The `quamina` crate, on the same workload as JSON.

use std::time::Instant;

use serde_json::{Value, json};

use crate::measure::{Heap, median};
use crate::{CHECKED, Outcome};

pub fn run(patterns: &str, events: &str) -> Outcome<Value> {
    let (heap, start) = (Heap::now()?, Instant::now());
    let mut matcher = quamina::QuaminaBuilder::<usize>::new()
        .with_arena_byte_budget(usize::MAX)
        .build()?;
    patterns
        .lines()
        .enumerate()
        .try_for_each(|(number, pattern)| matcher.add_pattern(number, pattern))?;
    // The first match finishes the build.
    matcher.matches_for_event(b"{}")?;
    let (build_seconds, bytes) = (start.elapsed().as_secs_f64(), heap.growth()?);
    let (mut times, mut answers) = (Vec::new(), Vec::new());
    for batch in events.lines().collect::<Vec<_>>().chunks_exact(CHECKED) {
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
    answers
        .iter_mut()
        .for_each(|numbers| numbers.sort_unstable());
    Ok(
        json!({"build_seconds": build_seconds, "bytes": bytes, "seconds": median(times) / CHECKED as f64, "answers": answers}),
    )
}
