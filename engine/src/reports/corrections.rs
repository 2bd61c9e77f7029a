//! What takes a channel from what it believes of each subject to what it should.

use std::collections::{HashMap, HashSet};

use super::content::{Content, Entry};
use super::fold::{Aspect, Subject};
use crate::{Status, Time};

/// All that says what a channel should believe, of the subjects in one portion.
pub struct ChannelNews {
    /// The entries of the report that the catch-up goes into, with those that it had no room for.
    pub in_report: Vec<Entry>,
    /// The entries of the channel's later reports, and then the notices that wait for one.
    pub later: Vec<Entry>,
    /// The alerts that the channel is taken to have heard of, once all news has reached it.
    pub heard: Vec<Entry>,
    /// The ends of the doubted alerts that are over.
    pub ends: Vec<Entry>,
}

/// Keeps, of any amount of news, the first on each of some subjects.
#[derive(Clone)]
pub struct FirstNews {
    wanted: HashSet<Subject>,
    found: Vec<Entry>,
}

impl FirstNews {
    /// It looks for news on the subjects of these entries.
    pub fn on<'e>(entries: impl Iterator<Item = &'e Entry>) -> Self {
        Self {
            wanted: entries.filter_map(Entry::subject).collect(),
            found: Vec::new(),
        }
    }

    pub fn wants_more(&self) -> bool {
        !self.wanted.is_empty()
    }

    pub fn look_through(&mut self, news: impl IntoIterator<Item = Entry>) {
        for entry in news {
            if let Some(subject) = entry.subject()
                && self.wanted.remove(&subject)
            {
                self.found.push(entry);
            }
        }
    }

    pub fn into_entries(self) -> Vec<Entry> {
        self.found
    }
}

type BySubject<'e> = HashMap<Subject, &'e Entry>;

fn first_on_each_subject<'e>(entries: impl IntoIterator<Item = &'e Entry>) -> BySubject<'e> {
    let mut first = HashMap::new();
    for entry in entries {
        if let Some(subject) = entry.subject() {
            first.entry(subject).or_insert(entry);
        }
    }
    first
}

/// The [`ChannelNews`], by subject.
pub(super) struct Present<'e> {
    heard: BySubject<'e>,
    /// This has the first news that has yet to reach the channel, in this report or a later one.
    untold: BySubject<'e>,
    ends: BySubject<'e>,
    in_report: BySubject<'e>,
    listed_in_report: BySubject<'e>,
}

pub(super) struct Corrections {
    pub entries: Vec<Entry>,
    /// The report or its corrections speak of these.
    pub spoken_of: HashSet<Subject>,
    /// The report's first entry on each of these builds on a start that the channel never heard.
    pub never_started: HashSet<Subject>,
    /// The report only counts these. Each has `was_open` as what the channel really believes.
    pub recounted: Vec<Entry>,
}

impl<'e> Present<'e> {
    pub fn of(report: &'e Content, news: &'e ChannelNews) -> Self {
        Self {
            heard: first_on_each_subject(&news.heard),
            untold: first_on_each_subject(news.in_report.iter().chain(&news.later)),
            ends: first_on_each_subject(&news.ends),
            in_report: first_on_each_subject(&news.in_report),
            listed_in_report: first_on_each_subject(&report.entries),
        }
    }

    pub fn has_news_to_come(&self, doubt: &Entry) -> bool {
        doubt
            .subject()
            .is_some_and(|subject| self.untold.contains_key(&subject))
    }

    pub fn correct_all(&self, doubts: &[Entry]) -> Corrections {
        let mut corrections = Corrections {
            entries: Vec::new(),
            spoken_of: self.in_report.keys().cloned().collect(),
            never_started: HashSet::new(),
            recounted: Vec::new(),
        };
        for doubt in doubts {
            let Some(subject) = doubt.subject() else {
                continue;
            };
            let Some(correction) = self.correction(&subject, doubt) else {
                continue;
            };
            let is_listed = self.listed_in_report.contains_key(&subject);
            match self.in_report.get(&subject) {
                Some(&counted) if !is_listed => corrections.recounted.push(Entry {
                    was_open: correction.was_open,
                    ..counted.clone()
                }),
                Some(listed) if ends_a_told_alert(listed) && !correction.was_open() => {
                    corrections.never_started.insert(subject);
                }
                // The correction takes its place, as it knows that this is the first telling.
                Some(listed) if listed.notice.is_told_again && !correction.was_open() => {
                    corrections.entries.push(correction);
                    corrections.never_started.insert(subject);
                }
                _ => {
                    corrections.entries.push(correction);
                    corrections.spoken_of.insert(subject);
                }
            }
        }
        corrections
    }

    /// What takes the channel from what it believes to where the untold news starts.
    fn correction(&self, subject: &Subject, doubt: &Entry) -> Option<Entry> {
        if !matches!(subject.aspect, Aspect::Alert(_)) {
            return (!doubt.changes_nothing()).then(|| doubt.clone());
        }
        let status = doubt.notice.status;
        let heard = self.heard.get(subject).copied();
        let should_be_open = match self.untold.get(subject) {
            Some(first) => first.was_open(),
            None => heard.is_some(),
        };
        let has_new_values =
            matches!(status, Status::Matched | Status::Changed) && !doubt.is_repeat;

        let model = match (doubt.was_open(), should_be_open) {
            (false, false) => return None,
            (true, true) if has_new_values => doubt,
            (true, true) if doubt.is_repeat && !self.untold.contains_key(subject) => {
                return change_of_severity(doubt, heard?);
            }
            (true, true) => return None,
            (false, true) if status == Status::Matched => doubt,
            (false, true) => heard?,
            (true, false) if status.is_ending() => doubt,
            (true, false) => self.ends.get(subject)?,
        };
        Some(Entry {
            was_open: Some(doubt.was_open()),
            ..model.clone()
        })
    }

    /// The open alerts that nothing else in the report speaks of.
    pub fn ongoing(&self, spoken_of: &HashSet<Subject>, now: Time) -> Vec<Entry> {
        let mut entries = Vec::new();
        for (subject, &heard) in &self.heard {
            let untold = self.untold.get(subject);
            let is_told = untold
                .is_none_or(|first| first.was_open() && first.notice.alert == heard.notice.alert);
            if is_told && !heard.notice.is_held && !spoken_of.contains(subject) {
                entries.push(heard.as_ongoing(now));
            }
        }
        entries.sort_by_key(|entry| entry.notice.alert);
        entries
    }
}

fn ends_a_told_alert(entry: &Entry) -> bool {
    let is_end = matches!(
        entry.notice.status,
        Status::Restored | Status::Gone | Status::Cancelled
    );
    is_end && entry.was_open()
}

/// An old report that was sent again has left the channel with the severity of its time.
fn change_of_severity(repeated: &Entry, heard: &Entry) -> Option<Entry> {
    let believed = repeated.notice.addendum.severity;
    if believed == heard.notice.addendum.severity {
        return None;
    }
    let mut change = heard.clone();
    change.was_open = Some(true);
    change.notice.status = Status::Changed;
    change.notice.addendum.previous_severity = Some(believed);
    Some(change)
}
