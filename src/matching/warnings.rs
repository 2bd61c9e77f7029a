//! What `match` says at its end of expressions that may be mistaken.

use xsieve_filter::{Document, Node, XPath};

use super::collector::Totals;
use super::pieces::Piece;
use super::subscriptions::Subscriptions;
use super::worker::{MatchJob, Worker};

const DOCUMENTS_TO_WARN_FROM: usize = 20;

/// An expression that may be mistaken.
struct Suspect {
    /// A warning calls it by this.
    name: String,
    xpath: XPath,
    has_matched: bool,
}

/// Says why a split or a subscription may have found nothing, or not what was meant.
pub fn warn(job: &MatchJob<'_>, workers: &[Worker<'_>], totals: &Totals) {
    let mut suspects = Vec::new();
    if let Some(split) = &job.split
        && totals.records == 0
        && totals.documents > 0
    {
        remark!("xsieve: warning: --split selects no element");
        suspects.push(Suspect {
            name: "--split".into(),
            xpath: split.clone(),
            has_matched: false,
        });
    }
    if workers.iter().any(|worker| worker.has_met_empty_key) {
        remark!(
            "xsieve: warning: the key of some record is empty; is it no record, or --split wrong?"
        );
    }
    if job.tracks_matched {
        suspects.extend(suspect_subscriptions(job.subscriptions, workers));
    }

    if suspects.is_empty() {
        return;
    }
    let Some((reader, sample)) = &totals.sample else {
        return;
    };
    let parsed: Vec<_>;
    let docs = match sample {
        Piece::Xml(bytes) => {
            let first = reader.documents(bytes).take(DOCUMENTS_TO_WARN_FROM);
            parsed = first.flatten().collect();
            &parsed
        }
        Piece::Documents(docs, _) => &docs[..docs.len().min(DOCUMENTS_TO_WARN_FROM)],
    };
    for suspect in suspects {
        for warning in suspect.warnings(docs) {
            remark!("xsieve: warning: {}: {warning}", suspect.name);
        }
    }
}

impl Suspect {
    fn warnings(&self, docs: &[Document]) -> Vec<String> {
        let evaluations = docs.iter().map(|doc| self.xpath.on(doc));
        if self.has_matched {
            let mut doubts = evaluations.map(|mut evaluation| evaluation.doubts(Node::ROOT));
            return doubts.find(|doubts| !doubts.is_empty()).unwrap_or_default();
        }
        // A name that occurs in any one document is no mistake.
        let warnings = evaluations.map(|mut evaluation| evaluation.warnings(Node::ROOT));
        warnings.min_by_key(Vec::len).unwrap_or_default()
    }
}

/// One that has matched is a suspect only if it could have doubts, which spares reading the sample
/// again.
fn suspect_subscriptions(subscriptions: &Subscriptions, workers: &[Worker<'_>]) -> Vec<Suspect> {
    let mut suspects = Vec::new();
    for index in 0..subscriptions.filter.len() {
        let has_matched = workers.iter().any(|worker| worker.has_matched(index));
        let (number, text) = subscriptions.get(index);
        if let Ok(xpath) = XPath::with_options(text, &subscriptions.options)
            && (!has_matched || xpath.may_have_doubts())
        {
            let name = format!("subscription {number}");
            suspects.push(Suspect {
                name,
                xpath,
                has_matched,
            });
        }
    }
    suspects
}
