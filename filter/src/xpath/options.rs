//! How an expression is read, and how much it may cost.

use std::collections::BTreeMap;

use crate::Document;

/// Deeper nesting than this could overflow a thread's stack.
const NESTING_CEILING: usize = 128;

/// Namespaces, variables and limits for an expression.
#[derive(Clone, Debug)]
pub struct Options {
    pub(crate) namespaces: BTreeMap<String, String>,
    pub(crate) variables: BTreeMap<String, String>,
    pub(crate) strict: bool,
    pub(crate) functions_of_time: bool,
    pub(crate) max_bytes: usize,
    pub(crate) max_nesting: usize,
    pub(crate) budget: Budget,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Budget {
    steps: u64,
    steps_per_node: u64,
}

impl Budget {
    pub fn on(self, doc: &Document) -> u64 {
        let for_size = self.steps_per_node.saturating_mul(doc.size());
        self.steps.saturating_add(for_size)
    }
}

impl Default for Options {
    fn default() -> Self {
        Self {
            namespaces: BTreeMap::new(),
            variables: BTreeMap::new(),
            strict: false,
            functions_of_time: false,
            max_bytes: 8 << 10,
            max_nesting: 64,
            budget: Budget {
                steps: 1_000_000,
                steps_per_node: 100,
            },
        }
    }
}

impl Options {
    /// No prefixes, no variables, and the default limits.
    pub fn new() -> Self {
        Self::default()
    }

    /// Binds a prefix. `xml` is always bound.
    pub fn namespace(mut self, prefix: impl Into<String>, uri: impl Into<String>) -> Self {
        self.namespaces.insert(prefix.into(), uri.into());
        self
    }

    /// Gives `$name` a string value. This is the way to put text with both kinds of quote into an
    /// expression.
    pub fn variable(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.variables.insert(name.into(), value.into());
        self
    }

    /// The W3C rule: a name without a prefix matches only names in no namespace. By default it
    /// matches in any.
    pub fn strict_namespaces(self, strict: bool) -> Self {
        Self { strict, ..self }
    }

    /// Allows the functions of time, whose values the caller must supply: see
    /// [`Trend`](crate::Trend). By default they are refused.
    pub fn functions_of_time(self, are_allowed: bool) -> Self {
        Self {
            functions_of_time: are_allowed,
            ..self
        }
    }

    /// The length of the longest expression: 8 KiB by default.
    pub fn max_bytes(self, max_bytes: usize) -> Self {
        Self { max_bytes, ..self }
    }

    /// How deep brackets, calls and comparisons may nest: 64 by default, and 128 at most.
    pub fn max_nesting(self, nesting: usize) -> Self {
        Self {
            max_nesting: nesting.min(NESTING_CEILING),
            ..self
        }
    }

    /// The work allowed on one document: `steps`, and `steps_per_node` for each of its nodes and
    /// each 32 bytes of its text. A step is about one visit to a node. The defaults are 1,000,000
    /// and 100.
    pub fn budget(self, steps: u64, steps_per_node: u64) -> Self {
        Self {
            budget: Budget {
                steps,
                steps_per_node,
            },
            ..self
        }
    }
}
