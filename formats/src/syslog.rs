//! Syslog, as RFC 5424 and RFC 3164 have it on the wire and as daemons write it to files:
//! `<log><line>`, with a child for each part that the line has.
//!
//! As RFC 3164 asks, no line is refused. What has no header is all message.

use crate::Markup;
use crate::log::{quote_or_backslash, take_quoted};
use crate::output::{Fault, Output};

const SEVERITIES: [&str; 8] = [
    "emerg", "alert", "crit", "err", "warning", "notice", "info", "debug",
];
const FACILITIES: [&str; 24] = [
    "kern", "user", "mail", "daemon", "auth", "syslog", "lpr", "news", "uucp", "cron", "authpriv",
    "ftp", "ntp", "audit", "alert", "clock", "local0", "local1", "local2", "local3", "local4",
    "local5", "local6", "local7",
];
const MONTHS: [&str; 12] = [
    "Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec",
];

pub(crate) fn write(text: &str, output: &mut Output) -> Result<(), Fault> {
    output.xml.open("log");
    for line in text.lines() {
        // Some libraries end a message as C ends a string.
        let line = line.trim_end_matches('\0').trim();
        if !line.is_empty() {
            Entry::parse(line).write(&mut output.xml);
            output.check_size()?;
        }
    }
    Ok(())
}

/// Many logs start with a time, so a line without a priority must also name a host and a program.
pub(crate) fn is_entry(line: &str) -> bool {
    let entry = Entry::parse(line);
    entry.priority.is_some() || (entry.host.is_some() && entry.app.is_some())
}

#[derive(Default)]
struct Entry<'l> {
    priority: Option<usize>,
    /// It stays as it was written, as RFC 3164's has neither year nor zone.
    time: Option<&'l str>,
    host: Option<&'l str>,
    app: Option<&'l str>,
    pid: Option<&'l str>,
    msgid: Option<&'l str>,
    data: Vec<StructuredData<'l>>,
    message: &'l str,
}

struct StructuredData<'l> {
    id: &'l str,
    parameters: Vec<(&'l str, String)>,
}

impl<'l> Entry<'l> {
    fn parse(line: &'l str) -> Self {
        let Some((priority, rest)) = take_priority(line) else {
            return Self::of_rfc3164(line);
        };
        let entry = Self::of_rfc5424(rest).unwrap_or_else(|| Self::of_rfc3164(rest));
        Self {
            priority: Some(priority),
            ..entry
        }
    }

    fn of_rfc5424(text: &'l str) -> Option<Self> {
        let mut fields = text.strip_prefix("1 ")?.splitn(6, ' ');
        let mut next_field = || {
            fields
                .next()
                .map(|field| Some(field).filter(|field| *field != "-"))
        };
        let mut entry = Self {
            time: next_field()?,
            host: next_field()?,
            app: next_field()?,
            pid: next_field()?,
            msgid: next_field()?,
            ..Self::default()
        };
        if !entry.time.is_none_or(is_iso_time) {
            return None;
        }

        let mut rest = fields.next().unwrap_or_default();
        while let Some((data, after_data)) = take_structured_data(rest) {
            entry.data.push(data);
            rest = after_data;
        }
        if let ("-", message) = first_word(rest)
            && entry.data.is_empty()
        {
            rest = message;
        }
        entry.message = rest.trim_start().trim_start_matches('\u{FEFF}');
        Some(entry)
    }

    fn of_rfc3164(text: &'l str) -> Self {
        let mut entry = Self {
            message: text.trim_start(),
            ..Self::default()
        };
        let Some((time, rest)) = take_time(entry.message) else {
            return entry;
        };
        entry.time = Some(time);
        entry.message = rest;

        // A program that logs on its own machine names no host.
        let (word, after_word) = first_word(rest);
        if !word.is_empty() && !word.ends_with(':') {
            entry.host = Some(word);
            entry.message = after_word;
        }
        let (word, after_word) = first_word(entry.message);
        if let Some(tag) = word.strip_suffix(':') {
            let with_pid = tag.strip_suffix(']').and_then(|tag| tag.split_once('['));
            entry.app = Some(with_pid.map_or(tag, |(app, _)| app));
            entry.pid = with_pid.map(|(_, pid)| pid);
            entry.message = after_word;
        }
        entry
    }

    fn write(&self, xml: &mut Markup) {
        xml.open("line");
        if let Some(priority) = self.priority {
            let level = priority % SEVERITIES.len();
            xml.leaf("facility", FACILITIES[priority / SEVERITIES.len()]);
            xml.leaf("severity", SEVERITIES[level]);
            xml.leaf("level", &level.to_string());
        }
        let parts = [
            ("time", self.time),
            ("host", self.host),
            ("app", self.app),
            ("pid", self.pid),
            ("msgid", self.msgid),
        ];
        for (name, part) in parts {
            if let Some(text) = part {
                xml.leaf(name, text);
            }
        }
        for data in &self.data {
            xml.open("data").attribute("id", data.id);
            for (name, value) in &data.parameters {
                xml.field(name, Some(value));
            }
            xml.close();
        }
        xml.leaf("message", self.message).close();
    }
}

fn first_word(text: &str) -> (&str, &str) {
    let (word, rest) = text.split_once(' ').unwrap_or((text, ""));
    (word, rest.trim_start())
}

fn take_priority(line: &str) -> Option<(usize, &str)> {
    let (digits, rest) = line.strip_prefix('<')?.split_once('>')?;
    let priority: usize = digits.parse().ok()?;
    (priority < FACILITIES.len() * SEVERITIES.len()).then_some((priority, rest))
}

/// Takes `Mar  4 10:00:00`, or the time of RFC 3339 that rsyslog writes in its place.
fn take_time(text: &str) -> Option<(&str, &str)> {
    let (word, after_word) = first_word(text);
    if is_iso_time(word) {
        return Some((word, after_word));
    }

    let (day, after_day) = first_word(after_word);
    let (clock, rest) = first_word(after_day);
    if !MONTHS.contains(&word) || day.parse::<u8>().is_err() || !starts_like(clock, "00:00:00") {
        return None;
    }
    let time = text[..text.len() - rest.len()].trim_end_matches([' ', ':']);
    Some((time, rest))
}

fn is_iso_time(text: &str) -> bool {
    starts_like(text, "0000-00-00T00:00:00")
}

/// In the pattern, `0` stands for any digit.
fn starts_like(text: &str, pattern: &str) -> bool {
    let fits =
        |(byte, wanted): (u8, u8)| byte == wanted || (wanted == b'0' && byte.is_ascii_digit());
    text.len() >= pattern.len() && text.bytes().zip(pattern.bytes()).all(fits)
}

/// Takes `[id name="value"]`.
fn take_structured_data(text: &str) -> Option<(StructuredData<'_>, &str)> {
    let inner = text.strip_prefix('[')?;
    let (id, mut rest) = inner.split_at(inner.find([' ', ']'])?);
    let unescape = |sign| quote_or_backslash(sign).or((sign == ']').then_some(sign));

    let mut parameters = Vec::new();
    while let Some(parameter) = rest.strip_prefix(' ') {
        let (name, quoted) = parameter.split_once("=\"")?;
        let (value, after_value) = take_quoted(quoted, unescape)?;
        parameters.push((name, value));
        rest = after_value;
    }
    Some((StructuredData { id, parameters }, rest.strip_prefix(']')?))
}
