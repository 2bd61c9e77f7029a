//! One event of a file. Profilers differ in whether they write ids and times as numbers or as text.

use serde_json::{Map, Value};

/// A pid and a tid must fit into one process's name together.
const LONGEST_ID: usize = 120;
/// No clock gives more microseconds than this, and sums of such times stay finite.
const GREATEST_TIME: f64 = 1e19;

type Fields = Map<String, Value>;

/// Why an event is skipped, worded as the kind of events that it belongs to.
type Skipped = &'static str;

/// The events of one asynchronous operation, or of one flow, have this in common.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct LinkId {
    category: String,
    scope: String,
    name: String,
    id: String,
    /// A local id holds only within this process.
    pid: Option<String>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum FlowStage {
    Start,
    Step,
    End,
    /// It receives, and leaves the flow where it was, so that one sender can reach many.
    Branch,
}

pub(super) enum Phase {
    Begin,
    End,
    /// A block that was still running has no duration.
    Complete(Option<f64>),
    Instant,
    AsyncBegin(Box<LinkId>),
    AsyncEnd(Box<LinkId>),
    AsyncInstant,
    /// The event is nothing but its `flow`.
    Flow,
    ProcessName,
    ThreadName,
}

pub(super) struct ChromeEvent {
    pub phase: Phase,
    pub pid: String,
    pub tid: String,
    /// Metadata has here the name that it gives.
    pub name: String,
    /// It is in microseconds, on the file's own clock.
    pub time: f64,
    /// The arguments and the category, as a JSON object.
    pub detail: Option<String>,
    pub flow: Option<(FlowStage, Box<LinkId>)>,
}

impl ChromeEvent {
    pub fn read(json: Value) -> Result<Self, Skipped> {
        let Value::Object(fields) = json else {
            return Err("entries that are not objects");
        };
        let letter = text_of(&fields, "ph").ok_or("entries with no phase (ph)")?;
        let pid = text_of(&fields, "pid").unwrap_or("0".into());
        let tid = text_of(&fields, "tid").unwrap_or_else(|| pid.clone());
        let is_unfit = |id: &str| id.len() > LONGEST_ID || id.contains('\0');
        if is_unfit(&pid) || is_unfit(&tid) {
            return Err("events whose pid or tid is too long or holds U+0000");
        }

        let mut event = Self {
            phase: phase_of(&letter, &fields, &pid)?,
            flow: flow_of(&letter, &fields, &pid)?,
            name: text_of(&fields, "name").unwrap_or_default(),
            time: 0.0,
            detail: None,
            pid,
            tid,
        };
        if event.is_metadata() {
            let given = fields.get("args").and_then(|args| args["name"].as_str());
            event.name = given.ok_or("metadata other than names")?.into();
        } else {
            event.time = time_of(&fields, "ts").ok_or("events with no usable time (ts)")?;
            event.detail = detail_of(fields);
        }
        Ok(event)
    }

    pub fn is_metadata(&self) -> bool {
        matches!(self.phase, Phase::ProcessName | Phase::ThreadName)
    }
}

fn phase_of(letter: &str, fields: &Fields, pid: &str) -> Result<Phase, Skipped> {
    match letter {
        "B" => Ok(Phase::Begin),
        "E" => Ok(Phase::End),
        "X" => {
            let duration = time_of(fields, "dur");
            let is_given = fields.get("dur").is_some_and(|given| !given.is_null());
            if is_given && duration.is_none() {
                return Err("blocks with no usable duration (dur)");
            }
            Ok(Phase::Complete(
                duration.filter(|duration| *duration >= 0.0),
            ))
        }
        "i" | "I" | "R" => Ok(Phase::Instant),
        "b" | "S" => link_id_of(fields, pid).map(Phase::AsyncBegin),
        "e" | "F" => link_id_of(fields, pid).map(Phase::AsyncEnd),
        "n" | "T" | "p" => Ok(Phase::AsyncInstant),
        "s" | "t" | "f" => Ok(Phase::Flow),
        "M" => match text_of(fields, "name").as_deref() {
            Some("process_name") => Ok(Phase::ProcessName),
            Some("thread_name") => Ok(Phase::ThreadName),
            _ => Err("metadata other than names"),
        },
        "C" => Err("counters"),
        "P" => Err("samples"),
        "N" | "O" | "D" => Err("snapshots of objects"),
        "v" | "V" => Err("memory dumps"),
        _ => Err("events of other phases"),
    }
}

/// A flow has events of its own, or else rides on blocks that share a `bind_id`.
fn flow_of(
    letter: &str,
    fields: &Fields,
    pid: &str,
) -> Result<Option<(FlowStage, Box<LinkId>)>, Skipped> {
    let own_stage = match letter {
        "s" => Some(FlowStage::Start),
        "t" => Some(FlowStage::Step),
        "f" => Some(FlowStage::End),
        _ => None,
    };
    if let Some(stage) = own_stage {
        return Ok(Some((stage, link_id_of(fields, pid)?)));
    }

    let Some(id) = text_of(fields, "bind_id") else {
        return Ok(None);
    };
    let is_set = |name: &str| fields.get(name) == Some(&Value::Bool(true));
    let stage = match (is_set("flow_in"), is_set("flow_out")) {
        (false, true) => FlowStage::Start,
        (true, true) => FlowStage::Step,
        (true, false) => FlowStage::Branch,
        (false, false) => return Ok(None),
    };
    let link = LinkId {
        category: String::new(),
        scope: "bind_id".into(),
        name: String::new(),
        id,
        pid: None,
    };
    Ok(Some((stage, link.into())))
}

fn link_id_of(fields: &Fields, pid: &str) -> Result<Box<LinkId>, Skipped> {
    let scoped_ids = fields.get("id2").and_then(Value::as_object);
    let local = scoped_ids.and_then(|ids| text_of(ids, "local"));
    let global = scoped_ids.and_then(|ids| text_of(ids, "global"));
    let pid = local.is_some().then(|| pid.to_owned());
    let id = local.or(global).or_else(|| text_of(fields, "id"));

    Ok(Box::new(LinkId {
        category: text_of(fields, "cat").unwrap_or_default(),
        scope: text_of(fields, "scope").unwrap_or_default(),
        name: text_of(fields, "name").unwrap_or_default(),
        id: id.ok_or("flows and asynchronous events with no id")?,
        pid,
    }))
}

fn text_of(fields: &Fields, name: &str) -> Option<String> {
    match fields.get(name)? {
        Value::String(text) => Some(text.clone()),
        Value::Number(number) => Some(number.to_string()),
        _ => None,
    }
}

fn time_of(fields: &Fields, name: &str) -> Option<f64> {
    let time = match fields.get(name)? {
        Value::String(text) => text.trim().parse().ok()?,
        other => other.as_f64()?,
    };
    (time.abs() < GREATEST_TIME).then_some(time)
}

fn detail_of(mut fields: Fields) -> Option<String> {
    let mut detail = match fields.remove("args") {
        Some(Value::Object(arguments)) => arguments,
        None | Some(Value::Null) => Fields::new(),
        Some(other) => Fields::from_iter([("args".to_owned(), other)]),
    };
    if let Some(category) = fields.remove("cat") {
        detail.entry("cat").or_insert(category);
    }
    if detail.is_empty() {
        return None;
    }
    Some(Value::Object(detail).to_string())
}

/// The arguments of a block's end are added to those of its begin, and replace those of one name.
pub(super) fn merge_details(begin: Option<String>, end: Option<String>) -> Option<String> {
    if end.is_none() || begin == end {
        return begin;
    }
    let mut merged = Fields::new();
    for detail in [begin, end].into_iter().flatten() {
        let fields: Fields = serde_json::from_str(&detail).unwrap_or_default();
        merged.extend(fields);
    }
    Some(Value::Object(merged).to_string())
}
