//! Times one engine on one workload folder, and prints the figures as JSON. `benches/matching.py`
//! drives it.

mod churn;
mod matching;
mod measure;
#[cfg(feature = "quamina")]
mod rival;

use std::error::Error;
use std::path::Path;

// The allocator of the `xsieve` binary.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

type BenchResult<T> = Result<T, Box<dyn Error>>;

/// The answers for this many events are printed, to be checked against the other engines.
const CHECKED: usize = 200;

fn main() -> BenchResult<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [task, folder] = &arguments[..] else {
        return Err("usage: xsieve-benches TASK FOLDER".into());
    };

    let read = |name| std::fs::read_to_string(Path::new(folder).join(name));
    let figures = match task.as_str() {
        "match" => matching::run(&read("subs.txt")?, &read("events.xml")?)?,
        "one-document" => matching::one_document(&read("subs.txt")?, &read("events.xml")?)?,
        "churn" => churn::run(&read("subs.txt")?, &read("events.xml")?)?,
        #[cfg(feature = "quamina")]
        "quamina" => rival::run(&read("patterns.jsonl")?, &read("events.jsonl")?)?,
        _ => return Err(format!("there is no task {task}").into()),
    };
    println!("{figures}");
    Ok(())
}
