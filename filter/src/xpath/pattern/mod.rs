//! The regular expressions of `matches()`, compiled to keep little memory.

mod alphabet;

use regex_automata::meta::{Config, Regex};
use regex_automata::nfa::thompson::WhichCaptures;
use regex_syntax::hir::Hir;

use alphabet::Alphabet;

/// Bounds both the memory of a regular expression and its time for each byte.
const MAX_AUTOMATON_BYTES: usize = 1 << 20;
/// A regular expression keeps about this much that it does not report, with its working memory
/// after a short search.
const UNREPORTED_BYTES: usize = 8 << 10;

#[derive(Debug)]
pub(crate) struct Pattern {
    source: Box<str>,
    regex: Regex,
    /// If there is one, `regex` is right only on text that was translated to it.
    alphabet: Option<Alphabet>,
}

impl Pattern {
    /// Compiles a pattern, or says in one line why it is refused.
    pub fn new(source: &str) -> Result<Self, String> {
        let tree = regex_syntax::parse(source).map_err(|error| syntax_fault(&error))?;

        // In rare cases narrowing scatters a class, and only the tree as written is within the limit.
        let narrowed = Alphabet::narrow(&tree)
            .and_then(|(alphabet, narrowed)| Some((compile(&narrowed).ok()?, Some(alphabet))));
        let (regex, alphabet) = match narrowed {
            Some(compiled) => compiled,
            None => (compile(&tree)?, None),
        };
        Ok(Self {
            source: source.into(),
            regex,
            alphabet,
        })
    }

    pub fn as_str(&self) -> &str {
        &self.source
    }

    pub fn is_match(&self, text: &str) -> bool {
        match &self.alphabet {
            Some(alphabet) if !text.is_ascii() => self.regex.is_match(&alphabet.translate(text)),
            _ => self.regex.is_match(text),
        }
    }

    pub fn bytes(&self) -> usize {
        let alphabet = self.alphabet.as_ref().map_or(0, Alphabet::bytes);
        UNREPORTED_BYTES + self.source.len() + self.regex.memory_usage() + alphabet
    }
}

fn compile(tree: &Hir) -> Result<Regex, String> {
    // Only whether there is a match is ever asked, so nothing is built for finding groups.
    let config = Config::new()
        .nfa_size_limit(Some(MAX_AUTOMATON_BYTES))
        .which_captures(WhichCaptures::Implicit)
        .onepass(false);
    let compiled = Regex::builder().configure(config).build_from_hir(tree);
    compiled.map_err(|error| match error.size_limit() {
        Some(limit) => format!("Compiled regex exceeds size limit of {limit} bytes."),
        None => error.to_string(),
    })
}

/// The error's own text is a drawing over several lines.
fn syntax_fault(error: &regex_syntax::Error) -> String {
    match error {
        regex_syntax::Error::Parse(error) => error.kind().to_string(),
        regex_syntax::Error::Translate(error) => error.kind().to_string(),
        _ => error.to_string(),
    }
}
