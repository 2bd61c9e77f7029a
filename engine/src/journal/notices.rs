//! Notices as the journal and the table `notices` have them.
//!
//! A row of `notices` is for one channel and report schedule. Its body is a row of sections, each of
//! which has notices from one scope. So the worker joins the notices of many commits into one row
//! without reading them.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Decision, JournalWriter};
use crate::catalog::Grounds;
use crate::codec::{Form, append_binary, as_bytes, binary_items, form_of, new_binary, read_json};
use crate::reports::Entry;
use crate::rules::{Details, Key, Notice, ReportSchedule};
use crate::warnings::Announcements;
use crate::{AlertId, ChannelId, Result, Status, SubscriptionId, Time, WarningKind};

/// A section ends at about this size, so that a report can read its notices a few at a time.
const SECTION_BYTES: usize = 128 << 10;
/// Writing this many bytes of notices costs about as much as writing one alert's row.
const BYTES_PER_WEIGHT: usize = 1 << 10;

#[derive(Serialize, Deserialize)]
struct Section<'a> {
    view: &'a str,
    scope: &'a str,
    /// This is a row of [`Item`]s.
    #[serde(serialize_with = "as_bytes")]
    items: &'a [u8],
}

#[derive(Deserialize)]
struct Item {
    subscription: SubscriptionId,
    #[serde(with = "BinaryNotice")]
    notice: Notice,
    /// The lowest bit is `is_told_again`, and the rest is the place of the grounds in
    /// [`Grounds::ALL`]. Until format 8 this byte was only that boolean.
    marks: u8,
    opening_values: Vec<(String, String)>,
}

#[derive(Serialize)]
struct BorrowedItem<'a> {
    subscription: SubscriptionId,
    #[serde(with = "BinaryNotice")]
    notice: &'a Notice,
    marks: u8,
    opening_values: &'a [(String, String)],
}

impl<'a> BorrowedItem<'a> {
    fn new(subscription: SubscriptionId, notice: &'a Notice) -> Self {
        Self {
            subscription,
            notice,
            marks: (notice.grounds as u8) << 1 | u8::from(notice.is_told_again),
            opening_values: &notice.opening_values,
        }
    }
}

impl Item {
    fn into_notice(self) -> Notice {
        let grounds = Grounds::ALL.get(usize::from(self.marks >> 1));
        Notice {
            is_told_again: self.marks & 1 == 1,
            grounds: grounds.copied().unwrap_or_default(),
            opening_values: self.opening_values,
            ..self.notice
        }
    }
}

/// A notice's JSON leaves out what is empty, which the binary form cannot do.
#[derive(Serialize, Deserialize)]
#[serde(remote = "Notice")]
struct BinaryNotice {
    status: Status,
    at: Time,
    alert: Option<AlertId>,
    key: Key,
    opened_at: Option<Time>,
    details: Arc<Details>,
    previous: Option<String>,
    problem: Option<WarningKind>,
    is_over: bool,
    is_held: bool,
    // An [`Item`] has the rest.
    #[serde(skip)]
    is_told_again: bool,
    #[serde(skip)]
    grounds: Grounds,
    #[serde(skip)]
    opening_values: Vec<(String, String)>,
}

/// Until format 4, a row had the notices of one commit for the subscription in its own column.
#[derive(Deserialize)]
struct JsonRow {
    view: String,
    scope: String,
    notices: Vec<Notice>,
}

/// `subscription` is the row's column of that name.
pub fn read_notice_row(body: &[u8], subscription: SubscriptionId) -> Result<Vec<Entry>> {
    let sections = match form_of(body)? {
        Form::Binary(sections) => sections,
        Form::Json(json) => {
            let row: JsonRow = read_json(json)?;
            let entry = |notice| Entry::new(subscription, &row.view, &row.scope, notice);
            return Ok(row.notices.into_iter().map(entry).collect());
        }
    };

    let mut entries = Vec::new();
    for section in binary_items::<Section<'_>>(sections) {
        let section = section?;
        let mut items: Vec<Item> = binary_items(section.items).collect::<Result<_>>()?;
        // The rules go record by record, but a report reads better subscription by subscription.
        items.sort_by_key(|item| item.subscription);
        let view: Arc<str> = section.view.into();
        let scope: Arc<str> = section.scope.into();
        for item in items {
            let subscription = item.subscription;
            let notice = item.into_notice();
            entries.push(Entry {
                subscription,
                view: view.clone(),
                scope: scope.clone(),
                was_open: notice.is_told_again.then_some(true),
                labels: None,
                notice,
                came_and_went: false,
                is_repeat: false,
            });
        }
    }
    Ok(entries)
}

/// Makes the body of a row that has these entries, in this order.
pub fn write_notice_row(entries: &[Entry]) -> Vec<u8> {
    let mut body = new_binary();
    append_sections(entries, &mut body);
    body
}

fn append_sections(entries: &[Entry], out: &mut Vec<u8>) {
    let go_together = |a: &Entry, b: &Entry| {
        a.view == b.view && a.scope == b.scope && a.subscription <= b.subscription
    };
    for together in entries.chunk_by(go_together) {
        let mut items = Vec::new();
        for entry in together {
            append_binary(
                &BorrowedItem::new(entry.subscription, &entry.notice),
                &mut items,
            );
        }
        let section = Section {
            view: &together[0].view,
            scope: &together[0].scope,
            items: &items,
        };
        append_binary(&section, out);
    }
}

/// The notices that one update of a scope has made. Each list has the items of its sections.
#[derive(Debug, Default)]
pub struct NoticeLists(BTreeMap<(ChannelId, ReportSchedule), Vec<Vec<u8>>>);

impl NoticeLists {
    pub fn add(
        &mut self,
        channel: ChannelId,
        schedule: ReportSchedule,
        subscription: SubscriptionId,
        notice: &Notice,
    ) {
        let sections = self.0.entry((channel, schedule)).or_default();
        match sections.last_mut() {
            Some(items) if items.len() < SECTION_BYTES => {}
            Some(full) => {
                full.shrink_to_fit();
                sections.push(Vec::new());
            }
            None => sections.push(Vec::new()),
        }
        if let Some(items) = sections.last_mut() {
            append_binary(&BorrowedItem::new(subscription, notice), items);
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = Notice> {
        let sections = self.0.values().flatten();
        let items = sections.flat_map(|items| binary_items(items).flatten());
        items.map(Item::into_notice)
    }
}

impl JournalWriter {
    /// A channel's notices stay in one entry, so that it gets one report of them.
    pub fn add_notices(&mut self, lists: NoticeLists, view: &str, scope: &str) {
        for ((channel, schedule), sections) in lists.0 {
            for items in &sections {
                let mut section = std::mem::take(&mut self.scratch);
                section.clear();
                append_binary(&Section { view, scope, items }, &mut section);
                self.add_sections(channel, schedule, &section);
                self.scratch = section;
            }
            self.end_entry_if_full();
        }
    }

    pub fn add_announcements(&mut self, announcements: Announcements) {
        for announcement in announcements {
            let mut section = Vec::new();
            append_sections(&[announcement.entry], &mut section);
            self.add_sections(announcement.channel, announcement.schedule, &section);
            self.end_entry_if_full();
        }
    }

    fn add_sections(&mut self, channel: ChannelId, schedule: ReportSchedule, sections: &[u8]) {
        let decision = Decision::Notices {
            channel,
            schedule,
            sections,
        };
        self.add_to_entry(&decision, sections.len().div_ceil(BYTES_PER_WEIGHT));
    }
}
