//! Sorting a report's items by subscription, and then by what happened.

use std::collections::BTreeMap;

use serde::Serialize;

use super::clock::ReaderClock;
use super::line::Line;
use super::summary::{Verbosity, summarise};
use crate::report::Item;
use crate::text::one_line;
use crate::{Report, Status, SubscriptionState};

/// All that a report says of one subscription.
#[derive(Serialize)]
pub(super) struct Group<'a> {
    pub id: &'a str,
    pub name: String,
    open: u64,
    pub all_clear: bool,
    summary: String,
    pub sections: Vec<Section<'a>>,
}

/// The items of a group that have one status.
#[derive(Serialize)]
pub(super) struct Section<'a> {
    pub status: Status,
    pub heading: &'static str,
    tone: Tone,
    pub lines: Vec<Line<'a>>,
    /// This counts the items that have no line.
    pub omitted: u64,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Tone {
    Bad,
    Notice,
    Good,
}

/// Collects the sections of each subscription, by the subscription's id.
#[derive(Default)]
struct Grouping<'a> {
    drafts: BTreeMap<&'a str, GroupDraft<'a>>,
}

struct GroupDraft<'a> {
    subscription: &'a SubscriptionState,
    sections: BTreeMap<Status, Section<'a>>,
}

pub(super) fn group_items<'a>(report: &'a Report, clock: &ReaderClock) -> Vec<Group<'a>> {
    let mut grouping = Grouping::default();
    for items in items_by_line(report) {
        if let Some(line) = Line::new(items, clock) {
            grouping
                .section(&line.item.subscription, line.item.status)
                .lines
                .push(line);
        }
    }
    for (subscription, status, count) in &report.omitted_by_subscription {
        grouping.section(subscription, *status).omitted += count;
    }

    let drafts = grouping.drafts.into_values();
    let mut groups: Vec<Group<'_>> = drafts.map(|draft| draft.finish(report)).collect();

    // Bad news comes first, since the subject has room for two groups only.
    groups.sort_by_key(|group| (group.all_clear, group.most_urgent_status()));
    groups
}

/// Items share a line if they tell the same news of one of their view's groups.
fn items_by_line(report: &Report) -> Vec<Vec<&Item>> {
    let mut lines: Vec<Vec<&Item>> = Vec::new();
    let mut places = BTreeMap::new();
    for item in &report.items {
        let mut place = lines.len();
        if let Some(group) = &item.labels.group {
            let news = (
                &item.subscription.id,
                item.status,
                &item.view,
                &item.scope,
                group,
            );
            place = *places.entry(news).or_insert(place);
        }
        match lines.get_mut(place) {
            Some(line) => line.push(item),
            None => lines.push(vec![item]),
        }
    }
    lines
}

impl<'a> Grouping<'a> {
    fn section(&mut self, subscription: &'a SubscriptionState, status: Status) -> &mut Section<'a> {
        // People are shown no difference between a reminder and an ongoing alert.
        let status = match status {
            Status::Reminder => Status::Ongoing,
            other => other,
        };
        let draft = self.drafts.entry(&subscription.id).or_insert(GroupDraft {
            subscription,
            sections: BTreeMap::new(),
        });
        draft.sections.entry(status).or_insert(Section::new(status))
    }
}

impl<'a> GroupDraft<'a> {
    fn finish(self, report: &Report) -> Group<'a> {
        // A report that is sent again may be out of date, so it never sounds the all clear.
        let all_clear = self.is_all_clear() && !report.is_replay;
        let mut group = Group {
            id: &self.subscription.id,
            name: one_line(&self.subscription.name),
            open: self.subscription.open,
            all_clear,
            summary: String::new(),
            sections: self.sections.into_values().collect(),
        };
        for section in &mut group.sections {
            if section.has_only_good_outcomes() {
                section.tone = Tone::Good;
            }
        }
        group.summary = summarise(&group, Verbosity::Values);
        group
    }

    /// A report that waited may have a count that is older or newer than its items, so both must
    /// agree.
    fn is_all_clear(&self) -> bool {
        let is_recovery = |status: &Status| matches!(status, Status::Restored | Status::Gone);
        let is_doubtful = |status: &Status| {
            !status.is_ending() || matches!(status, Status::Cancelled | Status::WithinBudget)
        };

        let has_recovery = self.sections.keys().any(is_recovery);
        let has_doubt = self.sections.keys().any(is_doubtful);
        let is_quiet = self.subscription.open == 0 && self.subscription.warning.is_none();
        has_recovery && !has_doubt && is_quiet && !self.subscription.is_about_jobs
    }
}

impl Group<'_> {
    fn most_urgent_status(&self) -> Option<Status> {
        self.sections.first().map(|section| section.status)
    }

    pub fn has_bad_news(&self) -> bool {
        let is_bad = |section: &Section<'_>| section.tone == Tone::Bad;
        !self.all_clear && self.sections.iter().any(is_bad)
    }
}

impl Section<'_> {
    fn has_only_good_outcomes(&self) -> bool {
        let mut items = self.lines.iter().flat_map(|line| &line.items);
        !self.lines.is_empty() && items.all(|item| item.labels.went_well)
    }

    fn new(status: Status) -> Self {
        let (heading, tone) = match status {
            Status::Warning => ("Warning", Tone::Bad),
            Status::Matched => ("New", Tone::Bad),
            Status::Changed => ("Changed", Tone::Notice),
            Status::Flapping => ("Flapping", Tone::Notice),
            Status::Reminder | Status::Ongoing => ("Ongoing", Tone::Bad),
            Status::Stale => ("No data", Tone::Notice),
            Status::OverBudget => ("Not evaluated", Tone::Notice),
            Status::Cancelled => ("No longer watched", Tone::Notice),
            Status::Steady => ("No longer flapping", Tone::Notice),
            Status::Restored => ("Restored", Tone::Good),
            Status::Gone => ("Gone", Tone::Notice),
            Status::Fresh => ("Data again", Tone::Good),
            Status::WithinBudget => ("Evaluated again", Tone::Good),
            Status::Test => ("Test", Tone::Good),
            Status::Acknowledged => ("Acknowledged", Tone::Notice),
            Status::Unacknowledged => ("No longer acknowledged", Tone::Bad),
            Status::OnCall => ("On call", Tone::Notice),
        };
        Self {
            status,
            heading,
            tone,
            lines: Vec::new(),
            omitted: 0,
        }
    }
}
