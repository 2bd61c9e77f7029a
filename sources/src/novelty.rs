//! Passing on only the records that are new or revised, as a stream would tell the others again at
//! each poll.

use std::collections::{BTreeMap, HashSet};

use async_trait::async_trait;
use base64::Engine;
use base64::prelude::BASE64_STANDARD_NO_PAD as BASE64;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use xsieve_broker::{Checkpoint, Error, Fetched, Mode, Poll, Publishable, Result, Source};
use xsieve_filter::{Document, Node, Records};

use crate::off_thread;
use crate::refusal::Refusal;

/// An item that drops out of a feed and comes back is still known, among this many.
const REMEMBERED: usize = 5000;
const DIGEST_BYTES: usize = 12;

/// A source that fetches all that there is at each poll.
pub struct OnlyNews<S> {
    pub source: S,
    /// Without a key, a program that prints one line twice may mean two events. A feed does not.
    pub needs_key: bool,
}

#[async_trait]
impl<S: Source> Source for OnlyNews<S> {
    async fn fetch(&self, poll: &Poll) -> Result<Vec<Fetched>> {
        let fetched = self.source.fetch(poll).await?;

        let view = &poll.view;
        let has_records = view.key.is_some() || (view.split.is_some() && !self.needs_key);
        if view.mode != Mode::Stream || !has_records {
            return Ok(fetched);
        }
        let poll = poll.clone();
        off_thread(move || Ok(keep_news(fetched, &poll))).await
    }
}

fn keep_news(fetched: Vec<Fetched>, poll: &Poll) -> Vec<Fetched> {
    let mut seen: SeenRecords = poll.checkpoint().unwrap_or_default();
    seen.forget_deleted_files(&fetched);

    let mut news = Vec::new();
    for piece in fetched {
        news.push(match piece {
            Fetched::Data(data) if !data.is_quiet => seen
                .only_news(data, poll)
                .map_or_else(Fetched::Failed, Fetched::Data),
            other => other,
        });
    }
    news
}

/// Each entry is a digest of a record, then a space and one of its key if it has one. The most
/// recently seen come first.
#[derive(Default, Serialize, Deserialize)]
struct SeenRecords {
    seen: Vec<String>,
    /// Each file of a glob has a scope, and so a list, of its own.
    #[serde(default)]
    by_scope: BTreeMap<String, Vec<String>>,
}

impl SeenRecords {
    /// A file that could not be read has not said which it is, so then none is forgotten.
    fn forget_deleted_files(&mut self, fetched: &[Fetched]) {
        let mut scopes = HashSet::new();
        for piece in fetched {
            let Fetched::Data(data) = piece else {
                return;
            };
            scopes.insert(&data.scope);
        }
        self.by_scope.retain(|scope, _| scopes.contains(scope));
    }

    fn only_news(&mut self, data: Publishable, poll: &Poll) -> Result<Publishable> {
        let limits = poll.limits();
        let split = poll.view.compile_split()?;
        let key = poll.view.compile_key()?;
        let refusal = Refusal::of(poll)?;
        let reader = poll.publication_reader();
        let seen = if data.scope == poll.scope {
            &mut self.seen
        } else {
            self.by_scope.entry(data.scope.clone()).or_default()
        };

        let mut known: HashSet<String> =
            seen.iter().map(|entry| parts_of(entry).0.into()).collect();
        let mut present = Vec::new();
        let mut news = Vec::new();
        let mut news_bytes = 0;
        for doc in reader.documents(&data.xml) {
            let mut doc = doc?;
            // The broker is to refuse it as it came. With no checkpoint, it holds up no later file.
            if refusal.applies_to(&mut doc) {
                return Ok(data.clone());
            }
            let nodes = split
                .on(&doc)
                .select(Node::ROOT)
                .map_err(|_| Error::invalid("the view's split exceeds its step budget"))?;
            let records = Records::new(&doc, &nodes);

            let mut keys = key.on(&doc);
            let mut events = Vec::new();
            for (number, record) in records.nodes().enumerate() {
                let digest = digest(&doc, record);
                if known.insert(digest.clone()) {
                    // Each event repeats its ancestors, so together they can be any size.
                    let event = records.event(Some(number));
                    news_bytes += event.len();
                    limits.check_size(news_bytes, data.conversion.as_deref())?;
                    events.push(event);
                }
                present.push(entry_of(digest, &keys.string(record).unwrap_or_default()));
            }
            if has_newest_first(&doc) {
                events.reverse();
            }
            news.append(&mut events);
        }
        if present.is_empty() {
            return Ok(data);
        }

        note_present(seen, present);
        Ok(Publishable {
            xml: news.join("\n").into(),
            is_quiet: news.is_empty(),
            checkpoint: (!news.is_empty()).then(|| Checkpoint::of(self)),
            ..data
        })
    }
}

fn entry_of(record_digest: String, key: &str) -> String {
    if key.is_empty() {
        return record_digest;
    }
    let key_digest = BASE64.encode(&Sha256::digest(key)[..DIGEST_BYTES]);
    format!("{record_digest} {key_digest}")
}

/// Gives the digest of the record, and that of its key.
fn parts_of(entry: &str) -> (&str, Option<&str>) {
    match entry.split_once(' ') {
        Some((record, key)) => (record, Some(key)),
        None => (entry, None),
    }
}

/// A key's earlier values are forgotten, as going back to one is news too.
fn note_present(seen: &mut Vec<String>, present: Vec<String>) {
    let records: HashSet<&str> = present.iter().map(|entry| parts_of(entry).0).collect();
    let keys: HashSet<&str> = present
        .iter()
        .filter_map(|entry| parts_of(entry).1)
        .collect();
    seen.retain(|entry| {
        let (record, key) = parts_of(entry);
        !records.contains(record) && key.is_none_or(|key| !keys.contains(key))
    });
    seen.truncate(REMEMBERED);
    seen.splice(..0, present);
}

/// RSS and Atom list their newest item first.
fn has_newest_first(doc: &Document) -> bool {
    matches!(doc.local_name(doc.root_element()), "rss" | "feed" | "RDF")
}

/// Only the record itself counts, as the date on a feed changes when none of its items has.
fn digest(doc: &Document, record: Node) -> String {
    let mut digest = Sha256::new();
    let text = doc.string_value(record);
    let words: Vec<&str> = text.split_whitespace().collect();
    digest.update(words.join(" "));

    let mut waiting = vec![record];
    while let Some(element) = waiting.pop() {
        digest.update(format!("\0{}", doc.local_name(element)));
        for attribute in doc.attributes_of(element) {
            let name = doc.local_name(attribute);
            let value = doc.string_value(attribute);
            digest.update(format!("\0{name}={value}"));
        }
        waiting.extend(doc.elements_in(element));
    }
    BASE64.encode(&digest.finalize()[..DIGEST_BYTES])
}
