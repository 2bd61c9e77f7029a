//! RSS 2.0 and Atom, with an entry for each report.

use std::sync::Arc;

use async_trait::async_trait;
use atom_syndication as atom;
use jiff::Timestamp;
use xsieve_templates::{TemplateError, Templates};

use crate::wording::Wording;
use crate::{Capabilities, Channel, Destination, Message, Outcome, Report, Role};

pub struct Feed(pub Arc<Templates>);

#[derive(Clone, Copy, PartialEq)]
pub enum FeedFormat {
    Rss,
    Atom,
}

pub struct FeedHead {
    /// Stays the same when the secret link is replaced.
    pub id: String,
    pub user: String,
    pub link: String,
    pub own_url: String,
    pub updated: Timestamp,
}

struct Entry<'a> {
    report: &'a Report,
    title: String,
    html: String,
}

fn urn(id: &str) -> String {
    format!("urn:xsieve:{id}")
}

impl Feed {
    /// `reports` are newest first.
    pub fn render(
        &self,
        format: FeedFormat,
        head: &FeedHead,
        reports: &[Report],
    ) -> Result<String, TemplateError> {
        let entry = |report| {
            let wording = Wording::new(report);
            Ok(Entry {
                report,
                title: wording.subject(&self.0)?,
                html: self.0.render("messages/report.html", &wording)?,
            })
        };
        let entries = reports
            .iter()
            .map(entry)
            .collect::<Result<Vec<_>, TemplateError>>()?;
        let title = format!("xsieve: reports for {}", head.user);
        Ok(if format == FeedFormat::Rss {
            as_rss(head, title, entries)
        } else {
            as_atom(head, title, entries)
        })
    }
}

fn link(href: &str, rel: &str) -> atom::Link {
    atom::Link {
        href: href.into(),
        rel: rel.into(),
        ..atom::Link::default()
    }
}

fn as_rss(head: &FeedHead, title: String, entries: Vec<Entry<'_>>) -> String {
    let date = |time| {
        jiff::fmt::rfc2822::DateTimePrinter::new()
            .timestamp_to_rfc9110_string(&time)
            .ok()
    };
    let item = |Entry {
                    report,
                    title,
                    html,
                }| rss::Item {
        // Readers take an RSS title for HTML, so markup in it must be escaped once more to stay
        // text.
        title: Some(title.replace('&', "&amp;").replace('<', "&lt;")),
        link: Some(report.link.clone()),
        description: Some(html),
        guid: Some(rss::Guid {
            value: urn(&report.id),
            permalink: false,
        }),
        pub_date: date(report.created_at),
        ..rss::Item::default()
    };
    let channel = rss::Channel {
        description: title.clone(),
        title,
        link: head.link.clone(),
        last_build_date: date(head.updated),
        atom_ext: Some(rss::extension::atom::AtomExtension {
            links: vec![link(&head.own_url, "self")],
        }),
        items: entries.into_iter().map(item).collect(),
        ..rss::Channel::default()
    };
    channel.to_string()
}

fn as_atom(head: &FeedHead, title: String, entries: Vec<Entry<'_>>) -> String {
    let date = |time: Timestamp| time.to_string().parse().unwrap_or_default();
    let entry = |Entry {
                     report,
                     title,
                     html,
                 }| atom::Entry {
        id: urn(&report.id),
        title: title.into(),
        updated: date(report.created_at),
        links: vec![link(&report.link, "alternate")],
        content: Some(atom::Content {
            value: Some(html),
            content_type: Some("html".into()),
            ..atom::Content::default()
        }),
        ..atom::Entry::default()
    };
    let feed = atom::Feed {
        id: urn(&head.id),
        title: title.into(),
        updated: date(head.updated),
        authors: vec![atom::Person {
            name: "xsieve".into(),
            ..atom::Person::default()
        }],
        links: vec![link(&head.own_url, "self"), link(&head.link, "alternate")],
        entries: entries.into_iter().map(entry).collect(),
        ..atom::Feed::default()
    };
    feed.to_string()
}

#[async_trait]
impl Channel for Feed {
    fn capabilities(&self) -> Capabilities {
        Capabilities {
            kind: "feed",
            role: Role::Fetched,
            max_items: 200,
            formats: &[],
        }
    }

    /// A feed needs no address; one that is given serves as a label.
    fn check(&self, address: &str) -> Result<String, String> {
        Ok(address.trim().into())
    }

    async fn send(&self, _: &Destination, _: &Message) -> Outcome {
        Outcome::Delivered("in the feed".into())
    }
}
