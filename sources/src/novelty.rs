//! Keeping only those records of a feed that are new or revised, as a stream would tell the others
//! again.

use std::collections::HashSet;

use base64::Engine;
use base64::prelude::BASE64_STANDARD_NO_PAD as BASE64;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use xsieve_broker::{Checkpoint, Error, Limits, Publishable, Result, ViewSpec};
use xsieve_filter::{Document, Node, Records};

/// An item that drops out of a feed and comes back is still known, among this many.
const REMEMBERED: usize = 5000;
const DIGEST_BYTES: usize = 12;

/// Digests of records, the most recently seen first.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct SeenRecords {
    seen: Vec<String>,
}

impl SeenRecords {
    pub fn only_news(
        self,
        data: Publishable,
        view: &ViewSpec,
        limits: &Limits,
    ) -> Result<Publishable> {
        let split = view.compile_split()?;
        let reader = limits.publication_reader(view.replace_illegal_characters);

        let mut known: HashSet<String> = self.seen.iter().cloned().collect();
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

        Ok(Publishable {
            xml: news.join("\n").into(),
            is_quiet: news.is_empty(),
            checkpoint: Some(Checkpoint::of(&self.after_seeing(present))),
            ..data
        })
    }

    fn after_seeing(self, mut present: Vec<String>) -> Self {
        present.sort();
        let mut absent = self.seen;
        absent.retain(|digest| present.binary_search(digest).is_err());
        absent.truncate(REMEMBERED);
        Self {
            seen: [present, absent].concat(),
        }
    }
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
