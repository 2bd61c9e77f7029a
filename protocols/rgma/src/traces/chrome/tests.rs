use serde_json::{Value, json};

use super::*;

fn import(events: Value) -> (TraceRows, Remarks) {
    read(&events.to_string()).unwrap()
}

fn microseconds(seconds: f64) -> i64 {
    (seconds * 1e6).round() as i64
}

fn blocks(rows: &TraceRows) -> Vec<(&str, &str, i64, Option<i64>)> {
    let mut blocks = Vec::new();
    for block in &rows.blocks {
        let started = microseconds(block.started);
        let ended = block.ended.map(microseconds);
        blocks.push((&*block.process, &*block.region, started, ended));
    }
    blocks
}

/// Each message reads `sender@time>receiver@time`.
fn messages(rows: &TraceRows) -> Vec<String> {
    let mut messages = Vec::new();
    for sides in rows.messages.chunks(2) {
        let places: Vec<String> = sides
            .iter()
            .map(|side| format!("{}@{}", side.process, microseconds(side.occurred)))
            .collect();
        messages.push(places.join(">"));
    }
    messages
}

fn skipped(remarks: &Remarks) -> Vec<String> {
    let kinds = remarks.skipped().into_iter();
    kinds
        .map(|kind| format!("{} {}", kind.count, kind.what))
        .collect()
}

#[test]
fn begins_and_ends_are_paired_by_thread_and_time_in_any_order() {
    let (rows, remarks) = import(json!([
        {"ph": "E", "pid": 1, "tid": 2, "ts": 9000, "args": {"b": 2}},
        {"ph": "B", "pid": "1", "tid": "2", "ts": "5000", "name": "outer", "args": {"a": 1}},
        {"ph": "B", "pid": 1, "tid": 2, "ts": 6000, "name": "inner"},
        {"ph": "E", "pid": 1, "tid": 3, "ts": 6500},
        {"ph": "E", "pid": 1, "tid": 2, "ts": 7000},
        {"ph": "M", "pid": 1, "tid": 2, "ts": 0, "name": "thread_name", "args": {"name": "io"}},
        {"ph": "M", "pid": 1, "name": "process_name", "args": {"name": "db"}},
    ]));
    let expected = [
        ("1/2", "outer", 0, Some(4000)),
        ("1/2", "inner", 1000, Some(2000)),
    ];
    assert_eq!(blocks(&rows), expected);
    assert_eq!(rows.blocks[0].detail.as_deref(), Some(r#"{"a":1,"b":2}"#));
    assert_eq!(rows.processes.len(), 1);
    assert_eq!(rows.processes[0].name.as_deref(), Some("db: io"));
    assert_eq!(skipped(&remarks), ["1 ends of blocks that have no begin"]);
}

#[test]
fn an_unfinished_block_keeps_its_process_alive_to_the_end_of_the_file() {
    let (rows, remarks) = import(json!([
        {"ph": "B", "pid": 1, "ts": 0, "name": "begun"},
        {"ph": "X", "pid": 2, "ts": 1, "dur": -1, "name": "cut"},
        {"ph": "X", "pid": 3, "ts": 2, "dur": 8, "name": "whole"},
    ]));
    assert_eq!(blocks(&rows)[0], ("1/1", "begun", 0, None));
    assert_eq!(blocks(&rows)[1], ("2/2", "cut", 1, None));
    assert_eq!(microseconds(rows.processes[0].ended), 10);
    assert_eq!(
        remarks.warnings(),
        ["blocks that have no end in the file: 2"]
    );
}

#[test]
fn a_block_that_follows_another_at_once_does_not_overlap_it() {
    let (rows, _) = import(json!([
        {"ph": "i", "ts": 0},
        {"ph": "X", "ts": 0.1, "dur": 0.2},
        {"ph": "X", "ts": 0.3, "dur": 1},
    ]));
    assert_eq!(rows.blocks[0].ended, Some(rows.blocks[1].started));
}

#[test]
fn asynchronous_blocks_are_paired_by_id_and_a_local_id_stays_in_its_process() {
    let (rows, _) = import(json!([
        {"ph": "b", "pid": 1, "tid": 1, "ts": 0, "name": "get", "id2": {"local": "0x1"}},
        {"ph": "b", "pid": 2, "tid": 1, "ts": 1, "name": "get", "id2": {"local": "0x1"}},
        {"ph": "S", "pid": 1, "tid": 1, "ts": 2, "name": "get", "id": 7},
        {"ph": "e", "pid": 1, "tid": 9, "ts": 3, "name": "get", "id2": {"local": "0x1"}},
        {"ph": "F", "pid": 2, "tid": 1, "ts": 4, "name": "get", "id": "7"},
    ]));
    let expected = [
        ("1/async", "get", 0, Some(3)),
        ("2/async", "get", 1, None),
        ("1/async", "get", 2, Some(4)),
    ];
    assert_eq!(blocks(&rows), expected);
}

#[test]
fn a_flow_gives_a_message_for_each_hop() {
    let (rows, remarks) = import(json!([
        {"ph": "s", "pid": 1, "ts": 0, "id": 1},
        {"ph": "t", "pid": 2, "ts": 1, "id": 1},
        {"ph": "f", "pid": 3, "ts": 2, "id": 1},
        {"ph": "s", "pid": 3, "ts": 3, "id": 1},
        {"ph": "f", "pid": 1, "ts": 4, "id": 1},
        {"ph": "X", "pid": 1, "ts": 5, "dur": 1, "bind_id": "0xa", "flow_out": true},
        {"ph": "X", "pid": 2, "ts": 6, "dur": 1, "bind_id": "0xa", "flow_in": true},
        {"ph": "X", "pid": 3, "ts": 6, "dur": 1, "bind_id": "0xa", "flow_in": true},
        {"ph": "f", "pid": 2, "ts": 7, "id": "skewed"},
        {"ph": "s", "pid": 1, "ts": 8, "id": "skewed"},
        {"ph": "s", "pid": 1, "ts": 9, "id": "never received"},
        {"ph": "f", "pid": 1, "ts": 9, "id": "never sent"},
    ]));
    let expected = [
        "1/1@0>2/2@1",
        "2/2@1>3/3@2",
        "3/3@3>1/1@4",
        "1/1@5>2/2@6",
        "1/1@5>3/3@6",
        "1/1@8>2/2@7",
    ];
    assert_eq!(messages(&rows), expected);
    assert_eq!(skipped(&remarks), ["2 flow events with no other end"]);
}

#[test]
fn what_cannot_become_a_row_is_counted() {
    let (rows, remarks) = import(json!({"traceEvents": [
        {"ph": "i", "ts": 1, "name": "é\0".repeat(200)},
        {"ph": "C", "ts": 1}, {"ph": "C", "ts": 2},
        {"ph": "X", "ts": "NaN"}, {"ph": "X", "ts": 1e300}, {"ph": "X"},
        {"ph": "b", "ts": 1},
        {"ph": "M", "name": "thread_name", "args": 5},
        {}, null,
    ], "samples": []}));
    assert_eq!(rows.events[0].name.chars().count(), 255);
    assert!(!rows.events[0].name.contains('\0'));
    let expected = [
        "2 counters",
        "1 entries that are not objects",
        "1 entries with no phase (ph)",
        "3 events with no usable time (ts)",
        "1 flows and asynchronous events with no id",
        "1 lists of samples",
        "1 metadata other than names",
    ];
    assert_eq!(skipped(&remarks), expected);
    assert!(remarks.warnings()[0].contains("shortened"));
}

#[test]
fn a_file_that_stops_anywhere_gives_its_whole_events_and_says_so() {
    let event = r#"{"ph": "i", "ts": 1.5e1, "name": "a\u00e9", "args": {"b": [true, -1]}}"#;
    for opening in ["[", r#"{"traceEvents": ["#] {
        let start = format!("{opening}{event},\n");
        for length in 0..=event.len() {
            let (rows, remarks) = read(&format!("{start}{}", &event[..length])).unwrap();
            let is_cut = length > 0 && length < event.len();
            assert_eq!(rows.events.len(), 1 + length / event.len());
            assert_eq!(remarks.skipped().len(), usize::from(is_cut));
            assert!(remarks.warnings()[0].contains("no closing bracket"));
        }
    }
}

#[test]
fn what_is_no_trace_is_refused_with_the_cause() {
    let refusal = |json: &str| read(json).unwrap_err().to_string();
    assert!(refusal("").contains("not Chrome's trace-event JSON"));
    assert!(refusal("7").contains("an array of events"));
    assert!(refusal(r#"{"nodes": []}"#).contains("no traceEvents"));
    assert!(refusal("[{},\n{oops}]").contains("line 2"));
    assert!(refusal("[] []").contains("trailing characters"));
    assert!(refusal(&"[".repeat(1000)).contains("recursion"));
    assert!(refusal(r#"[{"ph": "C"}]"#).ends_with("skipped counters: 1"));
}
