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

/// Digests of records, the most recently seen first.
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
        let reader = limits.publication_reader(poll.view.replace_illegal_characters);
        let seen = if data.scope == poll.scope {
            &mut self.seen
        } else {
            self.by_scope.entry(data.scope.clone()).or_default()
        };

        let mut known: HashSet<String> = seen.iter().cloned().collect();
        let mut present = Vec::new();
        let mut news = Vec::new();
        let mut news_bytes = 0;
        for doc in reader.documents(&data.xml) {
            let doc = doc?;
            let nodes = split
                .on(&doc)
                .select(Node::ROOT)
                .map_err(|_| Error::invalid("the view's split exceeds its step budget"))?;
            let records = Records::new(&doc, &nodes);

            let mut events = Vec::new();
            for (number, record) in records.nodes().enumerate() {
                let digest = digest(&doc, record);
                if known.insert(digest.clone()) {
                    // Each event repeats its ancestors, so together they can be any size.
                    let event = records.event(Some(number));
                    news_bytes += event.len();
                    limits.check_size(news_bytes, data.conversion.as_ref())?;
                    events.push(event);
                }
                present.push(digest);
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

fn note_present(seen: &mut Vec<String>, mut present: Vec<String>) {
    present.sort();
    seen.retain(|digest| present.binary_search(digest).is_err());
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
