//! Keeping only those records of a feed that are new or revised, as a stream would tell the others
//! again.

use std::collections::HashSet;

use base64::Engine;
use base64::prelude::BASE64_STANDARD_NO_PAD as BASE64;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use xsieve_broker::{Checkpoint, Limits, Publishable, ViewSpec};
use xsieve_filter::{Document, Node, Options, Records, XPath};

/// An item that drops out of a feed and comes back is still known, among this many.
const REMEMBERED: usize = 5000;

/// Digests of records, the most recently seen first.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Seen {
    seen: Vec<String>,
}

/// Of the record alone: the date on a feed changes when none of its items has.
fn digest(doc: &Document, record: Node) -> String {
    let (mut digest, mut waiting) = (Sha256::new(), vec![record]);
    digest.update(
        doc.string_value(record)
            .split_whitespace()
            .collect::<Vec<_>>()
            .join(" "),
    );
    while let Some(element) = waiting.pop() {
        digest.update(format!("\0{}", doc.local_name(element)));
        doc.attributes_of(element).for_each(|own| {
            digest.update(format!(
                "\0{}={}",
                doc.local_name(own),
                doc.string_value(own)
            ))
        });
        waiting.extend(doc.elements_in(element));
    }
    BASE64.encode(&digest.finalize()[..12])
}

impl Seen {
    pub fn only_news(
        self,
        data: Publishable,
        view: &ViewSpec,
        limits: &Limits,
    ) -> Result<Publishable, String> {
        let options = view
            .namespaces
            .iter()
            .fold(Options::new(), |options, (prefix, uri)| {
                options.namespace(prefix, uri)
            });
        let split = XPath::with_options(view.split.as_deref().unwrap_or("/*"), &options)
            .map_err(|error| error.to_string())?;
        let (mut known, mut present, mut news): (HashSet<_>, _, _) =
            (self.seen.iter().cloned().collect(), Vec::new(), Vec::new());
        for doc in limits
            .reader()
            .replace_illegal_characters(view.replace_illegal_characters)
            .documents(&data.xml)
        {
            let doc = doc.map_err(|error| error.to_string())?;
            let nodes = split
                .on(&doc)
                .select(Node::ROOT)
                .map_err(|_| "the view's split exceeds its step budget")?;
            let (records, first) = (Records::new(&doc, &nodes), news.len());
            for (number, record) in records.nodes().enumerate() {
                let digest = digest(&doc, record);
                news.extend(
                    known
                        .insert(digest.clone())
                        .then(|| records.event(Some(number))),
                );
                present.push(digest);
            }
            // A feed has its newest item first.
            if matches!(doc.local_name(doc.root_element()), "rss" | "feed" | "RDF") {
                news[first..].reverse();
            }
        }
        if present.is_empty() {
            return Ok(data);
        }
        present.sort();
        let earlier: Vec<String> = self
            .seen
            .into_iter()
            .filter(|own| present.binary_search(own).is_err())
            .take(REMEMBERED)
            .collect();
        let checkpoint = Some(Checkpoint::of(&Self {
            seen: [present, earlier].concat(),
        }));
        Ok(Publishable {
            xml: news.join("\n").into(),
            is_quiet: news.is_empty(),
            checkpoint,
            ..data
        })
    }
}
