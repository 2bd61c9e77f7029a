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
use crate::codec::{
    Form, append_binary, as_bytes, binary_items, form_of, new_binary, read_json, take_binary,
};
use crate::reports::Entry;
use crate::rules::{Details, Key, Notice, NoticeAddendum, ReportSchedule};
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
    /// The lowest bit is `is_told_again`, and the next two are the place of the grounds in
    /// [`Grounds::ALL`]. The highest is [`HAS_ADDENDUM`]. Until format 8 this was only that boolean.
    marks: u8,
    opening_values: Vec<(String, String)>,
}

/// An item with this mark is followed by its notice's addendum.
const HAS_ADDENDUM: u8 = 1 << 7;

#[derive(Serialize)]
struct BorrowedItem<'a> {
    subscription: SubscriptionId,
    #[serde(with = "BinaryNotice")]
    notice: &'a Notice,
    marks: u8,
    opening_values: &'a [(String, String)],
}

fn append_item(subscription: SubscriptionId, notice: &Notice, items: &mut Vec<u8>) {
    let has_addendum = !notice.addendum.is_empty();
    let mut marks = (notice.grounds as u8) << 1 | u8::from(notice.is_told_again);
    if has_addendum {
        marks |= HAS_ADDENDUM;
    }
    let item = BorrowedItem {
        subscription,
        notice,
        marks,
        opening_values: &notice.opening_values,
    };
    append_binary(&item, items);
    if has_addendum {
        append_binary(&notice.addendum, items);
    }
}

fn read_items(mut items: &[u8]) -> Result<Vec<(SubscriptionId, Notice)>> {
    let mut notices = Vec::new();
    while !items.is_empty() {
        let item: Item = take_binary(&mut items)?;
        let grounds = Grounds::ALL.get(usize::from(item.marks >> 1 & 0b11));
        let mut notice = Notice {
            is_told_again: item.marks & 1 == 1,
            grounds: grounds.copied().unwrap_or_default(),
            opening_values: item.opening_values,
            ..item.notice
        };
        if item.marks & HAS_ADDENDUM != 0 {
            notice.addendum = take_binary(&mut items)?;
        }
        notices.push((item.subscription, notice));
    }
    Ok(notices)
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
    #[serde(skip)]
    addendum: NoticeAddendum,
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
        let mut items = read_items(section.items)?;
        // The rules go record by record, but a report reads better subscription by subscription.
        items.sort_by_key(|(subscription, _)| *subscription);
        let view: Arc<str> = section.view.into();
        let scope: Arc<str> = section.scope.into();
        for (subscription, notice) in items {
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
            append_item(entry.subscription, &entry.notice, &mut items);
        }
        let section = Section {
            view: &together[0].view,
            scope: &together[0].scope,
            items: &items,
        };
        append_binary(&section, out);
    }
}

/// The notices that one update of a scope has made.
#[derive(Debug, Default)]
pub struct NoticeLists(BTreeMap<(ChannelId, ReportSchedule), NoticeList>);

#[derive(Debug, Default)]
struct NoticeList {
    /// Each has the items of one section.
    sections: Vec<Vec<u8>>,
    has_urgent_news: bool,
}

impl NoticeLists {
    pub fn add(
        &mut self,
        channel: ChannelId,
        schedule: ReportSchedule,
        subscription: SubscriptionId,
        notice: &Notice,
    ) {
        let list = self.0.entry((channel, schedule)).or_default();
        list.has_urgent_news |= notice.is_urgent();
        let sections = &mut list.sections;
        match sections.last_mut() {
            Some(items) if items.len() < SECTION_BYTES => {}
            Some(full) => {
                full.shrink_to_fit();
                sections.push(Vec::new());
            }
            None => sections.push(Vec::new()),
        }
        if let Some(items) = sections.last_mut() {
            append_item(subscription, notice, items);
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = Notice> {
        let sections = self.0.values().flat_map(|list| &list.sections);
        let items = sections.flat_map(|items| read_items(items).unwrap_or_default());
        items.map(|(_, notice)| notice)
    }
}

impl JournalWriter {
    /// A channel's notices stay in one entry, so that it gets one report of them.
    pub fn add_notices(&mut self, lists: NoticeLists, view: &str, scope: &str) {
        for ((channel, schedule), list) in lists.0 {
            for items in &list.sections {
                let mut section = std::mem::take(&mut self.scratch);
                section.clear();
                append_binary(&Section { view, scope, items }, &mut section);
                self.add_sections(channel, schedule, &section, list.has_urgent_news);
                self.scratch = section;
            }
            self.end_entry_if_full();
        }
    }

    pub fn add_announcements(&mut self, announcements: Announcements) {
        for announcement in announcements {
            let mut section = Vec::new();
            let is_urgent = announcement.entry.notice.is_urgent();
            append_sections(&[announcement.entry], &mut section);
            self.add_sections(
                announcement.channel,
                announcement.schedule,
                &section,
                is_urgent,
            );
            self.end_entry_if_full();
        }
    }

    fn add_sections(
        &mut self,
        channel: ChannelId,
        schedule: ReportSchedule,
        sections: &[u8],
        is_urgent: bool,
    ) {
        let decision = if is_urgent {
            Decision::UrgentNotices {
                channel,
                schedule,
                sections,
            }
        } else {
            Decision::Notices {
                channel,
                schedule,
                sections,
            }
        };
        self.add_to_entry(&decision, sections.len().div_ceil(BYTES_PER_WEIGHT));
    }
}
