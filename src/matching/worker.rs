//! Matching the documents of one piece of input, and wording the result.

use std::fmt::Write;
use std::sync::atomic::{AtomicUsize, Ordering};

use xsieve_filter::{
    Document, Node, OverBudget, Reader, Records, Scratch, SubscriptionId, XPath, XmlError,
};

use super::subscriptions::Subscriptions;

const SIZE_WORTH_A_THREAD: usize = 20_000;

#[derive(Clone, Copy, PartialEq)]
pub enum OutputStyle {
    People,
    Json,
    Count,
}

pub struct MatchJob<'a> {
    pub subscriptions: &'a Subscriptions,
    pub split: Option<XPath>,
    pub key: Option<XPath>,
    pub reader: Reader,
    pub max_bytes: usize,
    pub output: OutputStyle,
    pub tracks_matched: bool,
    pub now: f64,
    pub threads: usize,
    /// This counts the workers that have a piece.
    pub busy: AtomicUsize,
}

impl MatchJob<'_> {
    /// A large document also gets the threads of the workers that have nothing to do.
    fn threads_for(&self, doc: &Document) -> usize {
        let worthwhile = doc.size() as usize / SIZE_WORTH_A_THREAD;
        let busy = self.busy.load(Ordering::Relaxed).max(1);
        worthwhile.min(self.threads / busy)
    }
}

/// What became of a piece. Its documents count from 0, as those before it may not have been read
/// yet.
#[derive(Default)]
pub struct ChunkResult {
    pub documents: usize,
    pub records: usize,
    pub matches: usize,
    /// It holds the lines of output, without their file and document.
    pub text: String,
    pub lines: Vec<OutputLine>,
    /// Each notice comes with the number of its document.
    pub notices: Vec<(usize, String)>,
    /// A budget ran out, so some answer is missing.
    pub undecided: bool,
    /// The length of the whole documents that came before any error.
    pub read: usize,
    pub error: Option<XmlError>,
}

pub struct OutputLine {
    pub document: usize,
    /// The line ends at this offset of the text.
    pub end: usize,
}

pub struct Worker<'a> {
    pub job: &'a MatchJob<'a>,
    scratch: Scratch,
    doc: Document,
    matched: Vec<bool>,
    /// Some record that matched has an empty key.
    pub has_met_empty_key: bool,
}

impl<'a> Worker<'a> {
    pub fn new(job: &'a MatchJob<'a>) -> Self {
        let mut matched = Vec::new();
        if job.tracks_matched {
            matched.resize(job.subscriptions.filter.len(), false);
        }
        Self {
            job,
            scratch: Scratch::new(),
            doc: Document::default(),
            matched,
            has_met_empty_key: false,
        }
    }

    pub fn has_matched(&self, index: usize) -> bool {
        self.matched.get(index) == Some(&true)
    }

    pub fn process(&mut self, reader: &Reader, bytes: &[u8]) -> ChunkResult {
        self.job.busy.fetch_add(1, Ordering::Relaxed);
        let mut result = ChunkResult::default();
        let mut doc = std::mem::take(&mut self.doc);
        let mut documents = reader.documents(bytes);
        result.error = loop {
            match documents.read_into(&mut doc) {
                Ok(true) => self.process_document(&mut doc, &mut result),
                Ok(false) => break None,
                Err(error) => break Some(error),
            }
            result.read = documents.offset();
        };
        self.doc = doc;
        self.job.busy.fetch_sub(1, Ordering::Relaxed);
        result
    }

    pub fn process_documents(&mut self, documents: &mut [Document]) -> ChunkResult {
        self.job.busy.fetch_add(1, Ordering::Relaxed);
        let mut result = ChunkResult::default();
        for doc in documents {
            self.process_document(doc, &mut result);
        }
        self.job.busy.fetch_sub(1, Ordering::Relaxed);
        result
    }

    fn process_document(&mut self, doc: &mut Document, result: &mut ChunkResult) {
        doc.set_time(self.job.now);
        let replaced = doc.replaced_characters();
        if replaced > 0 {
            result.notice(format!(
                "warning: replaced {replaced} characters that XML forbids"
            ));
        }
        if self.match_document(doc, result).is_err() {
            result.over_budget("--split or --key");
        }
        result.documents += 1;
    }

    fn match_document(
        &mut self,
        doc: &Document,
        result: &mut ChunkResult,
    ) -> Result<(), OverBudget> {
        let job = self.job;
        let record_nodes = match &job.split {
            Some(split) => split.on(doc).select(Node::ROOT)?,
            None => Vec::new(),
        };
        let records = Records::new(doc, &record_nodes);
        result.records += records.nodes().len();

        let filter = &job.subscriptions.filter;
        let mut matches = match job.threads_for(doc) {
            0 | 1 => filter.matches(doc, &mut self.scratch),
            threads => filter.matches_on_threads(doc, &mut self.scratch, threads),
        };
        for id in matches.over_budget() {
            let (number, _) = job.subscriptions.get(id.index());
            result.over_budget(&format!("subscription {number}"));
        }

        let mut keys = job.key.as_ref().map(|key| key.on(doc));
        let mut outcome = Ok(());
        matches.by_record(&records, |record, ids| {
            result.matches += ids.len();
            if job.tracks_matched {
                for id in ids {
                    self.matched[id.index()] = true;
                }
            }
            if job.output == OutputStyle::Count {
                return;
            }

            match &mut keys {
                Some(keys) if record.is_some() => match keys.string(records.node(record)) {
                    Ok(key) => {
                        self.has_met_empty_key |= key.is_empty();
                        result.report(job, record, Some(&key), ids);
                    }
                    Err(over_budget) => outcome = Err(over_budget),
                },
                _ => result.report(job, record, None, ids),
            }
        });
        outcome
    }
}

impl ChunkResult {
    fn notice(&mut self, text: String) {
        self.notices.push((self.documents, text));
    }

    fn over_budget(&mut self, what: &str) {
        self.undecided = true;
        self.notice(format!(
            "{what} exceeds its step budget; simplify it, or raise --budget"
        ));
    }

    fn add_line(&mut self, line: std::fmt::Arguments<'_>) {
        // Writing to a string cannot fail.
        let _ = writeln!(self.text, "{line}");
        self.lines.push(OutputLine {
            document: self.documents,
            end: self.text.len(),
        });
    }

    fn report(
        &mut self,
        job: &MatchJob<'_>,
        record: Option<usize>,
        key: Option<&str>,
        ids: &[SubscriptionId],
    ) {
        let record = record.map(|index| index + 1);
        let subscriptions = ids.iter().map(|id| job.subscriptions.get(id.index()));

        if job.output == OutputStyle::Json {
            let numbers: Vec<usize> = subscriptions.map(|(number, _)| number).collect();
            let numbers = serde_json::to_string(&numbers).unwrap_or_default();
            let record = serde_json::json!(record);
            let key = serde_json::json!(key);
            self.add_line(format_args!(
                ",\"record\":{record},\"key\":{key},\"subscriptions\":{numbers}}}"
            ));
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
            self.add_line(format_args!("{place} matches {number}: {}", text.trim()));
        }
    }
}
