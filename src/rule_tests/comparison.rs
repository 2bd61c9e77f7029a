//! Comparing what was told with what a test expects, and showing both as one timeline.

use serde_json::json;
use xsieve_broker::{RecordedReport, Severity, Time};
use xsieve_notifiers::{Item, Status};

use super::playing::Happened;
use super::suite::{Expected, Suite, Test};
use crate::console::printable;

#[derive(Clone, Copy, PartialEq)]
enum Mark {
    Step,
    FailedStep,
    Expected,
    Ignored,
    Unexpected,
    Missing,
}

impl Mark {
    fn word(self) -> &'static str {
        match self {
            Self::Step => "",
            Self::FailedStep => "FAILED",
            Self::Expected => "ok",
            Self::Ignored => "ignored",
            Self::Unexpected => "UNEXPECTED",
            Self::Missing => "MISSING",
        }
    }

    fn is_failure(self) -> bool {
        matches!(self, Self::FailedStep | Self::Unexpected | Self::Missing)
    }
}

struct Line {
    at: Time,
    mark: Mark,
    words: String,
}

/// A notice that is checked, with the index of its line.
struct Told<'t> {
    line: usize,
    report: &'t RecordedReport,
    item: &'t Item,
}

pub struct Comparison<'t> {
    test: &'t Test,
    lines: Vec<Line>,
}

impl<'t> Comparison<'t> {
    pub fn of(suite: &Suite, test: &'t Test, timeline: Vec<Happened>) -> Self {
        let mut comparison = Self {
            test,
            lines: Vec::new(),
        };
        let mut told = Vec::new();
        for happened in &timeline {
            match happened {
                Happened::Step {
                    at,
                    words,
                    has_failed,
                } => {
                    let mark = if *has_failed {
                        Mark::FailedStep
                    } else {
                        Mark::Step
                    };
                    comparison.add(*at, mark, words.clone());
                }
                Happened::Report(report) => comparison.add_report(suite, report, &mut told),
            }
        }

        let mut pairing = Pairing {
            expected: &test.expected,
            told: &told,
            partners: vec![None; told.len()],
        };
        for (index, expected) in test.expected.iter().enumerate() {
            if !pairing.find_partner(index, &mut vec![false; told.len()]) {
                let words = format!(
                    "{} ({})",
                    describe_expected(expected),
                    suite.file.place(&expected.path)
                );
                comparison.add(expected.at, Mark::Missing, words);
            }
        }
        for (told, partner) in told.iter().zip(pairing.partners) {
            if partner.is_some() {
                comparison.lines[told.line].mark = Mark::Expected;
            }
        }
        comparison.lines.sort_by_key(|line| line.at);
        comparison
    }

    fn add(&mut self, at: Time, mark: Mark, words: String) {
        self.lines.push(Line { at, mark, words });
    }

    fn add_report<'r>(
        &mut self,
        suite: &Suite,
        report: &'r RecordedReport,
        told: &mut Vec<Told<'r>>,
    ) {
        let is_taken = |status| {
            report.kind != "action" || suite.config.action_runs_on(&report.address, status)
        };
        let mark_of = |status| match self.test.checks(&report.to, status) {
            true => Mark::Unexpected,
            false => Mark::Ignored,
        };
        for item in report
            .report
            .items
            .iter()
            .filter(|item| is_taken(item.status))
        {
            let mark = mark_of(item.status);
            if mark == Mark::Unexpected {
                told.push(Told {
                    line: self.lines.len(),
                    report,
                    item,
                });
            }
            let words = describe_item(&report.to, item);
            self.lines.push(Line {
                at: report.at,
                mark,
                words,
            });
        }
        // No expectation can account for what a report only counts.
        for (&status, count) in report
            .report
            .omitted
            .iter()
            .filter(|(status, _)| is_taken(**status))
        {
            let words = format!(
                "{}: {count} more {}, beyond its max_items",
                report.to,
                word_for(status)
            );
            self.lines.push(Line {
                at: report.at,
                mark: mark_of(status),
                words,
            });
        }
    }

    pub fn passes(&self) -> bool {
        !self.lines.iter().any(|line| line.mark.is_failure())
    }

    /// A step that repeats with nothing in between has one line.
    pub fn print(&self) {
        let calendar = &self.test.calendar;
        let is_repeat = |first: &Line, next: &Line| {
            first.mark == Mark::Step && next.mark == Mark::Step && first.words == next.words
        };
        for run in self.lines.chunk_by(is_repeat) {
            let (line, repeats) = match run {
                [only] => (only, String::new()),
                [first, .., last] => (
                    first,
                    format!(" ({} times, until {})", run.len(), calendar.show(last.at)),
                ),
                [] => continue,
            };
            let time = calendar.show(line.at);
            say!(
                "      {time:<28}  {:<10}  {}{repeats}",
                line.mark.word(),
                printable(&line.words)
            );
        }
    }
}

/// Gives each expectation a notice of its own, so that a vague one takes none that another needs.
struct Pairing<'p> {
    expected: &'p [Expected],
    told: &'p [Told<'p>],
    /// This has the index of each notice's expectation.
    partners: Vec<Option<usize>>,
}

impl Pairing<'_> {
    fn find_partner(&mut self, expected: usize, tried: &mut [bool]) -> bool {
        for (index, told) in self.told.iter().enumerate() {
            if tried[index] || !fits(&self.expected[expected], told) {
                continue;
            }
            tried[index] = true;
            if self.partners[index].is_none_or(|rival| self.find_partner(rival, tried)) {
                self.partners[index] = Some(expected);
                return true;
            }
        }
        false
    }
}

fn fits(expected: &Expected, told: &Told<'_>) -> bool {
    let item = told.item;
    let agrees = |wanted: &Option<String>, found: Option<&str>| {
        wanted.is_none() || wanted.as_deref() == found
    };
    let message = item.message.as_deref().unwrap_or_default();
    expected.at == told.report.at
        && expected.to == told.report.to
        && expected.status == item.status
        && expected
            .severity
            .is_none_or(|severity| severity == item.severity)
        && agrees(&expected.key, item.key.as_deref())
        && agrees(&expected.scope, item.scope.as_deref())
        && agrees(&expected.subscription, Some(&item.subscription.name))
        && expected
            .message
            .as_deref()
            .is_none_or(|part| message.contains(part))
}

fn word_for(value: impl serde::Serialize) -> String {
    json!(value).as_str().unwrap_or_default().into()
}

fn describe_item(to: &str, item: &Item) -> String {
    let severity = item.alert.as_ref().map(|_| item.severity);
    let subscription = Some(item.subscription.name.clone());
    describe(
        to,
        item.status,
        severity,
        [&item.key, &item.scope, &subscription, &item.message],
    )
}

fn describe_expected(expected: &Expected) -> String {
    let texts = [
        &expected.key,
        &expected.scope,
        &expected.subscription,
        &expected.message,
    ];
    describe(&expected.to, expected.status, expected.severity, texts)
}

fn describe(
    to: &str,
    status: Status,
    severity: Option<Severity>,
    texts: [&Option<String>; 4],
) -> String {
    let mut words = format!("{to}: {}", word_for(status));
    if let Some(severity) = severity {
        words.push_str(&format!(" severity={}", word_for(severity)));
    }
    for (field, text) in ["key", "scope", "subscription", "message"]
        .into_iter()
        .zip(texts)
    {
        if let Some(text) = text.as_deref().filter(|text| !text.is_empty()) {
            words.push_str(&format!(" {field}={text:?}"));
        }
    }
    words
}
