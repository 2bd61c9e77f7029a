//! Sorting a report's items by subscription, and then by what happened.

use std::collections::BTreeMap;

use serde::Serialize;

use super::clock::ReaderClock;
use super::line::Line;
use super::summary::{Verbosity, summarise};
use super::topic::{Tone, Topic};
use crate::report::Item;
use crate::text::{one_line, web_link};
use crate::{Report, Severity, Status, SubscriptionState};

const MAX_LINES_OF_A_SHORT_SECTION: usize = 5;

/// All that a report says of one subscription.
#[derive(Serialize)]
pub(super) struct Group<'a> {
    pub id: &'a str,
    pub name: String,
    pub open: u64,
    pub runbook: Option<String>,
    pub all_clear: bool,
    summary: String,
    pub sections: Vec<Section<'a>>,
}

/// The items of a group that have one status and one severity.
#[derive(Serialize)]
pub(super) struct Section<'a> {
    pub status: Status,
    #[serde(skip)]
    pub topic: Topic,
    /// It is `warning` for news that calls for no action, whatever the alert's own.
    pub severity: Severity,
    pub heading: String,
    pub tone: Tone,
    /// It has too many lines for each to have a link of its own in a chat.
    pub is_long: bool,
    pub lines: Vec<Line<'a>>,
    /// This counts the items that have no line.
    pub omitted: u64,
}

/// Collects the sections of each subscription, by the subscription's id.
#[derive(Default)]
struct Grouping<'a> {
    drafts: BTreeMap<&'a str, GroupDraft<'a>>,
}

struct GroupDraft<'a> {
    subscription: &'a SubscriptionState,
    sections: BTreeMap<Topic, Section<'a>>,
}

pub(super) fn group_items<'a>(report: &'a Report, clock: &ReaderClock) -> Vec<Group<'a>> {
    let mut grouping = Grouping::default();
    for items in items_by_line(report) {
        if let Some(line) = Line::new(items, clock) {
            grouping
                .section(&line.item.subscription, Topic::of(line.item))
                .lines
                .push(line);
        }
    }
    for (subscription, status, count) in &report.omitted_by_subscription {
        let topic = Topic::plain(*status);
        grouping.section(subscription, topic).omitted += count;
    }

    let drafts = grouping.drafts.into_values();
    let mut groups: Vec<Group<'_>> = drafts.map(|draft| draft.finish(report)).collect();

    // Bad news comes first, since the subject has room for two groups only.
    groups.sort_by_key(|group| (group.all_clear, group.most_urgent_topic()));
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
                Topic::of(item),
                &item.acknowledged_by,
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
    fn section(&mut self, subscription: &'a SubscriptionState, topic: Topic) -> &mut Section<'a> {
        let draft = self.drafts.entry(&subscription.id).or_insert(GroupDraft {
            subscription,
            sections: BTreeMap::new(),
        });
        draft
            .sections
            .entry(topic)
            .or_insert_with(|| Section::new(topic))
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
            runbook: self.subscription.runbook.as_deref().and_then(web_link),
            all_clear,
            summary: String::new(),
            sections: self.sections.into_values().collect(),
        };
        for section in &mut group.sections {
            section.is_long = section.lines.len() > MAX_LINES_OF_A_SHORT_SECTION;
            if section.has_only_good_outcomes() {
                section.tone = Tone::Good;
            }
            // The severity of what is only counted is not known, and a job's end is no warning.
            let is_usual = section.severity == Severity::Warning;
            if section.lines.is_empty() || (is_usual && section.is_about_jobs()) {
                section.heading = section.topic.words().into();
            }
        }
        group.summary = summarise(&group, Verbosity::Values);
        group
    }

    /// A report that waited may have a count that is older or newer than its items, so both must
    /// agree.
    fn is_all_clear(&self) -> bool {
        let is_recovery = |topic: &Topic| matches!(topic.status, Status::Restored | Status::Gone);
        let is_doubtful = |topic: &Topic| match topic.status {
            Status::Acknowledged | Status::OnCall => false,
            Status::Cancelled | Status::WithinBudget => true,
            status => !status.is_ending(),
        };

        let has_recovery = self.sections.keys().any(is_recovery);
        let has_doubt = self.sections.keys().any(is_doubtful);
        let is_quiet = self.subscription.open == 0 && self.subscription.warning.is_none();
        has_recovery && !has_doubt && is_quiet && !self.subscription.is_about_jobs
    }
}

impl Group<'_> {
    fn most_urgent_topic(&self) -> Option<Topic> {
        self.sections.first().map(|section| section.topic)
    }

    pub fn has_bad_news(&self) -> bool {
        let is_bad = |section: &Section<'_>| section.tone == Tone::Bad;
        !self.all_clear && self.sections.iter().any(is_bad)
    }
}

impl Section<'_> {
    /// It counts those that have no line too.
    pub fn item_count(&self) -> u64 {
        let listed: usize = self.lines.iter().map(|line| line.items.len()).sum();
        listed as u64 + self.omitted
    }

    pub fn is_about_jobs(&self) -> bool {
        let mut items = self.lines.iter().map(|line| line.item);
        items.any(|item| item.subscription.is_about_jobs || item.labels.outcome.is_some())
    }

    fn has_only_good_outcomes(&self) -> bool {
        let mut items = self.lines.iter().flat_map(|line| &line.items);
        !self.lines.is_empty() && items.all(|item| item.labels.went_well)
    }

    fn new(topic: Topic) -> Self {
        Self {
            status: topic.status,
            topic,
            severity: topic.severity(),
            heading: topic.heading(),
            tone: topic.tone(),
            is_long: false,
            lines: Vec::new(),
            omitted: 0,
        }
    }
}

/// The highest severity of the news in these groups.
pub(super) fn highest_severity(groups: &[Group<'_>]) -> Severity {
    let sections = groups.iter().flat_map(|group| &group.sections);
    let severities = sections.map(|section| section.severity);
    severities.max().unwrap_or_default()
}
