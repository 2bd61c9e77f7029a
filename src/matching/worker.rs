//! Matching the documents of one piece of input, and wording the result.

use std::fmt::Write;

use xsieve_filter::{
    Document, Node, OverBudget, Reader, Records, Scratch, SubscriptionId, XPath, XmlError,
};

use super::subscriptions::Subscriptions;

#[derive(Clone, Copy, PartialEq)]
pub enum Output {
    People,
    Json,
    Count,
}

pub struct Job<'a> {
    pub subscriptions: &'a Subscriptions,
    pub split: Option<XPath>,
    pub key: Option<XPath>,
    pub reader: Reader,
    pub max_bytes: usize,
    pub output: Output,
    pub tracks_matched: bool,
    pub now: f64,
}

/// What became of a piece. Its documents count from 0, as those before it may not have been read
/// yet.
#[derive(Default)]
pub struct Findings {
    pub documents: usize,
    pub records: usize,
    pub matches: usize,
    /// Lines of output without their file and document, and for each its document and its end.
    pub text: String,
    pub lines: Vec<(usize, usize)>,
    pub notices: Vec<(usize, String)>,
    /// A budget ran out, so some answer is missing.
    pub undecided: bool,
    /// The length of the whole documents that came before any error.
    pub read: usize,
    pub error: Option<XmlError>,
}

pub struct Worker<'a> {
    pub job: &'a Job<'a>,
    scratch: Scratch,
    doc: Document,
    matched: Vec<bool>,
}

impl<'a> Worker<'a> {
    pub fn new(job: &'a Job<'a>) -> Self {
        let matched = vec![
            false;
            if job.tracks_matched {
                job.subscriptions.filter.len()
            } else {
                0
            }
        ];
        Self {
            job,
            scratch: Scratch::new(),
            doc: Document::default(),
            matched,
        }
    }

    pub fn has_matched(&self, index: usize) -> bool {
        self.matched.get(index) == Some(&true)
    }

    pub fn process(&mut self, reader: &Reader, bytes: &[u8]) -> Findings {
        let mut findings = Findings::default();
        let mut documents = reader.documents(bytes);
        loop {
            match documents.read_into(&mut self.doc) {
                Ok(true) => {}
                Ok(false) => return findings,
                Err(error) => {
                    return Findings {
                        error: Some(error),
                        ..findings
                    };
                }
            }
            self.doc.set_time(self.job.now);
            if self.doc.replaced_characters() > 0 {
                let notice = format!(
                    "warning: replaced {} characters that XML forbids",
                    self.doc.replaced_characters()
                );
                findings.notices.push((findings.documents, notice));
            }
            if self.document(&mut findings).is_err() {
                findings.over_budget("--split or --key");
            }
            findings.documents += 1;
            findings.read = documents.offset();
        }
    }

    fn document(&mut self, findings: &mut Findings) -> Result<(), OverBudget> {
        let (job, doc) = (self.job, &self.doc);
        let split = job
            .split
            .as_ref()
            .map(|split| split.on(doc).select(Node::ROOT))
            .transpose()?;
        let records = Records::new(doc, &split.unwrap_or_default());
        findings.records += records.nodes().len();
        let mut matches = job.subscriptions.filter.matches(doc, &mut self.scratch);
        for id in matches.over_budget() {
            findings.over_budget(&format!(
                "subscription {}",
                job.subscriptions.get(id.index()).0
            ));
        }
        let (mut keys, mut outcome) = (job.key.as_ref().map(|key| key.on(doc)), Ok(()));
        matches.by_record(&records, |record, ids| {
            findings.matches += ids.len();
            if job.tracks_matched {
                ids.iter().for_each(|id| self.matched[id.index()] = true);
            }
            if job.output != Output::Count {
                match keys
                    .as_mut()
                    .filter(|_| record.is_some())
                    .map(|keys| keys.string(records.node(record)))
                    .transpose()
                {
                    Ok(key) => findings.report(job, record, key.as_deref(), ids),
                    Err(over) => outcome = Err(over),
                }
            }
        });
        outcome
    }
}

impl Findings {
    fn over_budget(&mut self, what: &str) {
        self.undecided = true;
        self.notices.push((
            self.documents,
            format!("{what} exceeds its step budget; simplify it, or raise --budget"),
        ));
    }

    fn report(
        &mut self,
        job: &Job<'_>,
        record: Option<usize>,
        key: Option<&str>,
        ids: &[SubscriptionId],
    ) {
        let record = record.map(|record| record + 1);
        let subscriptions = ids.iter().map(|id| job.subscriptions.get(id.index()));
        if job.output == Output::Json {
            let numbers: Vec<usize> = subscriptions.map(|(number, _)| number).collect();
            let numbers = serde_json::to_string(&numbers).unwrap_or_default();
            let (record, key) = (serde_json::json!(record), serde_json::json!(key));
            let _ = writeln!(
                self.text,
                ",\"record\":{record},\"key\":{key},\"subscriptions\":{numbers}}}"
            );
            self.lines.push((self.documents, self.text.len()));
            return;
        }
        let place = match (record, key) {
            (_, Some(key)) if key.contains(char::is_control) || key.is_empty() => {
                format!(" {key:?}")
            }
            (_, Some(key)) => format!(" {key}"),
            (Some(record), None) => format!(" record {record}"),
            (None, None) if job.split.is_some() => " (whole document)".into(),
            (None, None) => String::new(),
        };
        for (number, text) in subscriptions {
            let _ = writeln!(self.text, "{place} matches {number}: {}", text.trim());
            self.lines.push((self.documents, self.text.len()));
        }
    }
}
