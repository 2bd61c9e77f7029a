//! What a Nagios plug-in prints, and its exit status: `<check><output/><perf/></check>`.

use crate::Markup;

const STATES: [&str; 4] = ["ok", "warning", "critical", "unknown"];
const LIMITS: [&str; 4] = ["warn", "crit", "min", "max"];

/// `exit` is `None` if a signal ended the plug-in. No output is refused, as the state is news
/// whatever was printed.
pub fn check_to_xml(name: &str, exit: Option<i32>, printed: &str) -> String {
    let state = exit.and_then(|exit| STATES.get(usize::try_from(exit).ok()?));
    let (output, perfdata) = divide(printed);

    let mut xml = Markup::default();
    xml.open("check").attribute("name", name);
    xml.attribute("state", state.unwrap_or(&"unknown"));
    xml.optional("exit", exit.map(|exit| exit.to_string()).as_deref());
    xml.leaf("output", output.trim());

    let mut rest = perfdata.trim_start();
    while let Some((label, figures, after_figures)) = take_measurement(rest) {
        write_measurement(&label, figures, &mut xml);
        rest = after_figures.trim_start();
    }
    xml.finish()
}

/// Performance data follows a bar in the first line, and again a bar in the lines after it.
fn divide(printed: &str) -> (String, String) {
    let (first_line, more_lines) = printed.split_once('\n').unwrap_or((printed, ""));
    let (summary, perfdata) = at_bar(first_line);
    let (details, more_perfdata) = at_bar(more_lines);
    let output = format!("{}\n{details}", summary.trim_end());
    (output, format!("{perfdata} {more_perfdata}"))
}

/// A bar with no `=` after it is part of the text.
fn at_bar(text: &str) -> (&str, &str) {
    match text.split_once('|') {
        Some((words, perfdata)) if perfdata.contains('=') => (words, perfdata),
        _ => (text, ""),
    }
}

/// Takes `'a label'=figures`, and gives the label, the figures and what follows. The guidelines for
/// plug-ins allow no `=` in a label.
fn take_measurement(text: &str) -> Option<(String, &str, &str)> {
    let (written, after_label) = text.split_once('=')?;
    let unquoted = written
        .strip_prefix('\'')
        .and_then(|inner| inner.strip_suffix('\''));
    let label = unquoted.unwrap_or(written);
    let (figures, rest) = after_label
        .split_once(char::is_whitespace)
        .unwrap_or((after_label, ""));
    Some((label.replace("''", "'"), figures, rest))
}

/// The figures are `value[unit];warn;crit;min;max`, and any may be blank.
fn write_measurement(label: &str, figures: &str, xml: &mut Markup) {
    // Plug-ins follow the locale, and have no other use for a comma.
    let figures = figures.trim_end_matches(',').replace(',', ".");
    let mut figures = figures.split(';');
    let (value, unit) = value_and_unit(figures.next().unwrap_or_default());

    xml.open("perf")
        .attribute("label", label)
        .attribute("value", value);
    let limits = LIMITS.into_iter().zip(figures);
    for (name, figure) in [("unit", unit)].into_iter().chain(limits) {
        if !figure.is_empty() {
            xml.attribute(name, figure);
        }
    }
    xml.close();
}

/// `U` is a value that is not known.
fn value_and_unit(text: &str) -> (&str, &str) {
    match text.rfind(|c: char| c.is_ascii_digit()) {
        Some(last_digit) => text.split_at(last_digit + 1),
        None => (text, ""),
    }
}
