//! RSS 2.0 and Atom, with an entry for each report.

use std::sync::Arc;

use async_trait::async_trait;
use atom_syndication as atom;
use jiff::Timestamp;
use jiff::fmt::rfc2822::DateTimePrinter;
use rss::extension::atom::AtomExtension;
use xsieve_engine::Result;
use xsieve_templates::{TemplateError, Templates};

use crate::wording::Wording;
use crate::{Capabilities, Channel, Choice, Destination, Message, Outcome, Reach, Report};

pub struct Feed(pub Arc<Templates>);

#[derive(Clone, Copy, PartialEq)]
pub enum FeedFormat {
    Rss,
    Atom,
}

pub struct FeedHead {
    /// The id stays the same when the secret link is replaced.
    pub id: String,
    pub user: String,
    pub link: String,
    pub own_url: String,
    pub updated: Timestamp,
}

/// One report, worded for a feed of either format.
struct FeedEntry<'a> {
    report: &'a Report,
    title: String,
    html: String,
}

impl Feed {
    /// The reports are given newest first.
    pub fn render(
        &self,
        format: FeedFormat,
        head: &FeedHead,
        reports: &[Report],
    ) -> Result<String, TemplateError> {
        let Self(templates) = self;
        let mut entries = Vec::new();
        for report in reports {
            let wording = Wording::new(report);
            entries.push(FeedEntry {
                report,
                title: wording.subject(templates)?,
                html: wording.html(templates)?,
            });
        }

        let title = format!("xsieve: reports for {}", head.user);
        match format {
            FeedFormat::Rss => Ok(rss_feed(head, title, entries)),
            FeedFormat::Atom => Ok(atom_feed(head, title, entries)),
        }
    }
}

fn urn(id: &str) -> String {
    format!("urn:xsieve:{id}")
}

fn link(href: &str, rel: &str) -> atom::Link {
    atom::Link {
        href: href.into(),
        rel: rel.into(),
        ..atom::Link::default()
    }
}

fn rss_feed(head: &FeedHead, title: String, entries: Vec<FeedEntry<'_>>) -> String {
    let self_link = AtomExtension {
        links: vec![link(&head.own_url, "self")],
    };
    let channel = rss::Channel {
        description: title.clone(),
        title,
        link: head.link.clone(),
        last_build_date: rss_date(head.updated),
        atom_ext: Some(self_link),
        items: entries.into_iter().map(rss_item).collect(),
        ..rss::Channel::default()
    };
    channel.to_string()
}

fn rss_item(entry: FeedEntry<'_>) -> rss::Item {
    // Readers take an RSS title for HTML, so markup in it must be escaped once more to stay text.
    let title = html_escape::encode_text_minimal(&entry.title);
    let guid = rss::Guid {
        value: urn(&entry.report.id),
        permalink: false,
    };
    rss::Item {
        title: Some(title.into_owned()),
        link: Some(entry.report.link.clone()),
        description: Some(entry.html),
        guid: Some(guid),
        pub_date: rss_date(entry.report.created_at),
        ..rss::Item::default()
    }
}

fn rss_date(time: Timestamp) -> Option<String> {
    let printer = DateTimePrinter::new();
    printer.timestamp_to_rfc9110_string(&time).ok()
}

fn atom_feed(head: &FeedHead, title: String, entries: Vec<FeedEntry<'_>>) -> String {
    let author = atom::Person {
        name: "xsieve".into(),
        ..atom::Person::default()
    };
    let feed = atom::Feed {
        id: urn(&head.id),
        title: title.into(),
        updated: atom_date(head.updated),
        authors: vec![author],
        links: vec![link(&head.own_url, "self"), link(&head.link, "alternate")],
        entries: entries.into_iter().map(atom_entry).collect(),
        ..atom::Feed::default()
    };
    feed.to_string()
}

fn atom_entry(entry: FeedEntry<'_>) -> atom::Entry {
    let content = atom::Content {
        value: Some(entry.html),
        content_type: Some("html".into()),
        ..atom::Content::default()
    };
    atom::Entry {
        id: urn(&entry.report.id),
        title: entry.title.into(),
        updated: atom_date(entry.report.created_at),
        links: vec![link(&entry.report.link, "alternate")],
        content: Some(content),
        ..atom::Entry::default()
    }
}

fn atom_date(time: Timestamp) -> atom::FixedDateTime {
    time.to_string().parse().unwrap_or_default()
}

#[async_trait]
impl Channel for Feed {
    fn capabilities(&self) -> Capabilities {
        const CHOICES: &[Choice] = &[Choice::usual("RSS or Atom feed")];
        Capabilities {
            kind: "feed",
            reach: Reach::Fetched,
            max_items: 200,
            formats: &[],
            choices: CHOICES,
            takes_password_resets: false,
        }
    }

    /// A feed needs no address; one that is given serves as a label.
    fn check(&self, address: &str) -> Result<String> {
        Ok(address.trim().into())
    }

    async fn send(&self, _: &Destination, _: &Message) -> Outcome {
        Outcome::Delivered("in the feed".into())
    }
}
