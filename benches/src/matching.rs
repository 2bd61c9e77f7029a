//! Matching with a filter that does not change: event by event, and as one large document.

use std::time::Instant;

use serde_json::{Value, json};
use xsieve_filter::{Document, Filter, Node, Reader, Records, Scratch, XPath};

use crate::measure::{Heap, floor, median};
use crate::{BenchResult, CHECKED};

/// This many events warm the caches. All that are timed are new to the engine.
const WARM_UP: usize = 8000;
/// The first of those are timed apart, while the caches are still cold.
const COLD: usize = 600;
const BATCH: usize = 1000;

fn load(subscriptions: &str) -> BenchResult<Filter> {
    let mut filter = Filter::new();
    for xpath in subscriptions.lines() {
        filter.add(xpath)?;
    }
    Ok(filter)
}

/// Parses and matches every document of `input`, and returns the number of matches.
pub fn match_all(filter: &Filter, input: &str, scratch: &mut Scratch) -> BenchResult<usize> {
    let mut documents = Reader::new().documents(input.as_bytes());
    let mut doc = Document::default();
    let mut matches = 0;
    while documents.read_into(&mut doc)? {
        matches += filter.matches(&doc, scratch).subscriptions().len();
    }
    Ok(matches)
}

/// Times batches of events, each beside a bare pass of the tokenizer over the same bytes.
pub fn run(subscriptions: &str, events: &str) -> BenchResult<Value> {
    let events: Vec<&str> = events.lines().collect();
    let heap = Heap::now()?;
    let start = Instant::now();
    let filter = load(subscriptions)?;
    let build_seconds = start.elapsed().as_secs_f64();
    let bytes = heap.growth()?;

    let mut scratch = Scratch::new();
    let first_events = events[..COLD].join("\n");
    let start = Instant::now();
    match_all(&filter, &first_events, &mut scratch)?;
    let cold_seconds = start.elapsed().as_secs_f64() / COLD as f64;
    match_all(&filter, &events[COLD..WARM_UP].join("\n"), &mut scratch)?;

    let mut floors = Vec::new();
    let mut times = Vec::new();
    let mut matches = 0;
    for batch in events[WARM_UP..].chunks_exact(BATCH) {
        let input = batch.join("\n");
        let start = Instant::now();
        floor(&input)?;
        floors.push(start.elapsed().as_secs_f64());

        let start = Instant::now();
        matches += match_all(&filter, &input, &mut scratch)?;
        times.push(start.elapsed().as_secs_f64());
    }

    let answers = answers(&filter, &events[..CHECKED], &mut scratch)?;
    let timed_events = times.len() * BATCH;
    Ok(json!({
        "build_seconds": build_seconds,
        "bytes": bytes,
        "cache_bytes": scratch.cache_bytes(),
        "matches": matches as f64 / timed_events as f64,
        "floor_seconds": median(floors) / BATCH as f64,
        "seconds": median(times) / BATCH as f64,
        "cold_seconds": cold_seconds,
        "answers": answers,
    }))
}

/// Returns the numbers of the subscriptions that each event matches.
fn answers(
    filter: &Filter,
    events: &[&str],
    scratch: &mut Scratch,
) -> BenchResult<Vec<Vec<usize>>> {
    let mut answers = Vec::new();
    for event in events {
        let doc = Document::parse(event)?;
        let mut matches = filter.matches(&doc, scratch);
        answers.push(
            matches
                .subscriptions()
                .iter()
                .map(|id| id.index())
                .collect(),
        );
    }
    Ok(answers)
}

/// Times the same events as separate documents, and as the records of one.
pub fn one_document(subscriptions: &str, events: &str) -> BenchResult<Value> {
    let filter = load(subscriptions)?;
    let mut scratch = Scratch::new();
    let mut doc = Document::default();
    let separate = events.lines().take(10_000).collect::<Vec<_>>().join("\n");
    let together = format!("<CLUSTER>{separate}</CLUSTER>");
    let split = XPath::new("/CLUSTER/*")?;

    let mut separate_times = Vec::new();
    let mut together_times = Vec::new();
    for _ in 0..7 {
        let start = Instant::now();
        let separate_matches = match_all(&filter, &separate, &mut scratch)?;
        separate_times.push(start.elapsed().as_secs_f64());

        let start = Instant::now();
        Reader::new()
            .documents(together.as_bytes())
            .read_into(&mut doc)?;
        let records = Records::new(&doc, &split.on(&doc).select(Node::ROOT)?);
        let mut together_matches = 0;
        let mut matches = filter.matches(&doc, &mut scratch);
        matches.by_record(&records, |_, ids| together_matches += ids.len());
        together_times.push(start.elapsed().as_secs_f64());

        if together_matches != separate_matches {
            return Err("one document and separate documents gave different answers".into());
        }
    }
    Ok(json!({
        "separate_seconds": median(separate_times),
        "together_seconds": median(together_times),
    }))
}
