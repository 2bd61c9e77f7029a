//! Times one engine on one workload folder, and prints the figures as JSON. `benches/matching.py`
//! drives it.

mod churn;
mod measure;
#[cfg(feature = "quamina")]
mod rival;

use std::error::Error;
use std::path::Path;
use std::time::Instant;

use measure::{Heap, floor, median};
use serde_json::{Value, json};
use xsieve_filter::{Document, Filter, Node, Reader, Records, Scratch, XPath};

// The allocator of the `xsieve` binary.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

type Outcome<T> = Result<T, Box<dyn Error>>;

/// Events that warm the caches. All that are timed are new to the engine.
const WARM_UP: usize = 8000;
const BATCH: usize = 1000;
/// The answers for this many events are printed, to be checked against the other engines.
const CHECKED: usize = 200;

fn main() -> Outcome<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [task, folder] = &arguments[..] else {
        return Err("usage: xsieve-benches TASK FOLDER".into());
    };
    let read = |name| std::fs::read_to_string(Path::new(folder).join(name));
    let figures = match task.as_str() {
        "match" => matching(&read("subs.txt")?, &read("events.xml")?)?,
        "one-document" => one_document(&read("subs.txt")?, &read("events.xml")?)?,
        "churn" => churn::run(&read("subs.txt")?, &read("events.xml")?)?,
        #[cfg(feature = "quamina")]
        "quamina" => rival::run(&read("patterns.jsonl")?, &read("events.jsonl")?)?,
        _ => return Err(format!("there is no task {task}").into()),
    };
    println!("{figures}");
    Ok(())
}

fn load(subscriptions: &str) -> Outcome<Filter> {
    let mut filter = Filter::new();
    subscriptions
        .lines()
        .try_for_each(|xpath| filter.add(xpath).map(drop))?;
    Ok(filter)
}

/// Parses and matches every document of `input`, and returns the number of matches.
fn match_all(filter: &Filter, input: &str, scratch: &mut Scratch) -> Outcome<usize> {
    let (mut documents, mut doc, mut matches) = (
        Reader::new().documents(input.as_bytes()),
        Document::default(),
        0,
    );
    while documents.read_into(&mut doc)? {
        matches += filter.matches(&doc, scratch).subscriptions().len();
    }
    Ok(matches)
}

fn matching(subscriptions: &str, events: &str) -> Outcome<Value> {
    let events: Vec<&str> = events.lines().collect();
    let (heap, start) = (Heap::now()?, Instant::now());
    let filter = load(subscriptions)?;
    let (build_seconds, bytes) = (start.elapsed().as_secs_f64(), heap.growth()?);

    let mut scratch = Scratch::new();
    match_all(&filter, &events[..WARM_UP].join("\n"), &mut scratch)?;
    let (mut floors, mut times, mut matches) = (Vec::new(), Vec::new(), 0);
    for batch in events[WARM_UP..].chunks_exact(BATCH) {
        let input = batch.join("\n");
        let start = Instant::now();
        floor(&input)?;
        floors.push(start.elapsed().as_secs_f64());
        let start = Instant::now();
        matches += match_all(&filter, &input, &mut scratch)?;
        times.push(start.elapsed().as_secs_f64());
    }
    let mut answers = Vec::new();
    for event in &events[..CHECKED] {
        let doc = Document::parse(event)?;
        answers.push(
            filter
                .matches(&doc, &mut scratch)
                .subscriptions()
                .iter()
                .map(|id| id.index())
                .collect::<Vec<_>>(),
        );
    }
    Ok(json!({
        "build_seconds": build_seconds, "bytes": bytes, "cache_bytes": scratch.cache_bytes(),
        "matches": matches as f64 / (times.len() * BATCH) as f64,
        "floor_seconds": median(floors) / BATCH as f64, "seconds": median(times) / BATCH as f64, "answers": answers,
    }))
}

fn one_document(subscriptions: &str, events: &str) -> Outcome<Value> {
    let (filter, mut scratch, mut doc) =
        (load(subscriptions)?, Scratch::new(), Document::default());
    let separate = events.lines().take(10_000).collect::<Vec<_>>().join("\n");
    let (together, split) = (
        format!("<CLUSTER>{separate}</CLUSTER>"),
        XPath::new("/CLUSTER/*")?,
    );
    let (mut separate_times, mut together_times) = (Vec::new(), Vec::new());
    for _ in 0..7 {
        let start = Instant::now();
        let mut unaccounted = match_all(&filter, &separate, &mut scratch)? as i64;
        separate_times.push(start.elapsed().as_secs_f64());
        let start = Instant::now();
        Reader::new()
            .documents(together.as_bytes())
            .read_into(&mut doc)?;
        let records = Records::new(&doc, &split.on(&doc).select(Node::ROOT)?);
        filter
            .matches(&doc, &mut scratch)
            .by_record(&records, |_, ids| unaccounted -= ids.len() as i64);
        together_times.push(start.elapsed().as_secs_f64());
        if unaccounted != 0 {
            return Err("one document and separate documents gave different answers".into());
        }
    }
    Ok(
        json!({"separate_seconds": median(separate_times), "together_seconds": median(together_times)}),
    )
}
