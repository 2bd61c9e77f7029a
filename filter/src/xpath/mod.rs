//! XPath 1.0: reading an expression, and evaluating it on one document.

mod amounts;
pub(crate) mod ast;
pub(crate) mod axes;
pub(crate) mod compare;
pub(crate) mod display;
mod doubts;
mod error;
pub(crate) mod eval;
mod fit;
mod functions;
pub(crate) mod hoist;
mod inspect;
pub(crate) mod lexer;
mod lint;
pub(crate) mod memo;
pub(crate) mod options;
pub(crate) mod parser;
mod paths;
mod pattern;
mod picture;
mod readings;
pub(crate) mod signatures;
mod thresholds;
mod trend;
mod unknown;

use std::fmt;
use std::sync::{Arc, OnceLock};

use ast::{Expr, Literal, Type};
pub use error::{OverBudget, XPathError};
use eval::Evaluator;
use lexer::Tokens;
use memo::Memo;
use options::Budget;
pub use options::Options;
pub use thresholds::Threshold;
pub(crate) use trend::TrendValues;
pub use trend::{Trend, TrendFunction};

use crate::{Document, Node};

/// One compiled expression, evaluated plainly. To match many at once, use a
/// [`Filter`](crate::Filter).
#[derive(Clone, Debug)]
pub struct XPath {
    pub(crate) source: Box<str>,
    /// This is the tree as it was written, for whatever explains it.
    pub(crate) written: Expr,
    /// This is the tree as it is evaluated. It is made when it is first needed.
    hoisted: OnceLock<Expr>,
    /// This is [`Self::with_unknowns_matching`], made when it is first needed.
    lenient: OnceLock<Option<Box<Self>>>,
    pub(crate) literals: Arc<[Literal]>,
    budget: Budget,
}

impl XPath {
    /// Compiles an expression with the default [`Options`].
    pub fn new(source: &str) -> Result<Self, XPathError> {
        Self::with_options(source, &Options::new())
    }

    /// Compiles an expression.
    pub fn with_options(source: &str, options: &Options) -> Result<Self, XPathError> {
        Self::of_tokens(Tokens::new(source, options)?, options)
    }

    fn of_tokens(tokens: Tokens<'_>, options: &Options) -> Result<Self, XPathError> {
        let (written, patterns) = parser::parse(&tokens, options)?;
        let source = tokens.source[tokens.span()].into();
        let literals = tokens.into_literals(&patterns)?;
        Ok(Self {
            source,
            written,
            hoisted: OnceLock::new(),
            lenient: OnceLock::new(),
            literals,
            budget: options.budget,
        })
    }

    /// Whether the result is a node-set, rather than a truth value, a number or a string.
    pub fn selects_nodes(&self) -> bool {
        self.written.kind() == Type::Nodes
    }

    /// Whether the result is a number that it computes, rather than text that may look like one.
    pub fn gives_number(&self) -> bool {
        self.written.kind() == Type::Number
    }

    /// Whether [`Evaluation::doubts`] could find anything, in any document.
    pub fn may_have_doubts(&self) -> bool {
        doubts::may_have_doubts(&self.written)
    }

    fn rewritten(&self, written: Expr) -> Self {
        Self {
            source: self.source.clone(),
            written,
            hoisted: OnceLock::new(),
            lenient: OnceLock::new(),
            literals: self.literals.clone(),
            budget: self.budget,
        }
    }

    /// Prepares to evaluate at any number of nodes of `doc`. The evaluations share one budget, and
    /// what they learn.
    pub fn on<'a>(&'a self, doc: &'a Document) -> Evaluation<'a> {
        self.on_with_literals(doc, &self.literals)
    }

    /// Evaluates another expression of the same shape, which has these literals.
    pub(crate) fn on_with_literals<'a>(
        &'a self,
        doc: &'a Document,
        literals: &'a Arc<[Literal]>,
    ) -> Evaluation<'a> {
        Evaluation {
            xpath: self,
            literals,
            doc,
            memo: Memo::default(),
            steps_left: self.budget.on(doc),
        }
    }
}

impl fmt::Display for XPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.source)
    }
}

/// An [`XPath`] at work on one [`Document`]. Each method takes a node of that document, such as
/// [`Node::ROOT`].
#[derive(Debug)]
pub struct Evaluation<'a> {
    xpath: &'a XPath,
    literals: &'a Arc<[Literal]>,
    doc: &'a Document,
    memo: Memo,
    steps_left: u64,
}

impl<'a> Evaluation<'a> {
    fn with_evaluator<T>(&mut self, work: impl FnOnce(&mut Evaluator<'a, '_>) -> T) -> T {
        let mut evaluator = Evaluator {
            doc: self.doc,
            literals: self.literals,
            memo: &mut self.memo,
            steps_left: self.steps_left,
        };
        let result = work(&mut evaluator);
        self.steps_left = evaluator.steps_left;
        result
    }

    fn run<T>(
        &mut self,
        context: Node,
        work: impl FnOnce(&mut Evaluator<'a, '_>, &'a Expr) -> T,
    ) -> T {
        let expr = self
            .xpath
            .hoisted
            .get_or_init(|| hoist::repeated(self.xpath.written.clone()));
        self.memo.current = context;
        self.with_evaluator(|evaluator| work(evaluator, expr))
    }

    /// Lets `work` take at most `steps` of the budget, and gives how many it took.
    pub fn within<T>(&mut self, steps: u64, work: impl FnOnce(&mut Self) -> T) -> (T, u64) {
        let allowed = steps.min(self.steps_left);
        let held_back = self.steps_left - allowed;
        self.steps_left = allowed;
        let result = work(self);
        let taken = allowed.saturating_sub(self.steps_left);
        self.steps_left = self.steps_left.saturating_add(held_back);
        (result, taken)
    }

    /// An evaluation of [`XPath::with_unknowns_matching`] on the same document, with a budget of
    /// its own.
    pub fn with_unknowns_matching(&self) -> Option<Self> {
        let make = || self.xpath.with_unknowns_matching().map(Box::new);
        let lenient = self.xpath.lenient.get_or_init(make).as_deref()?;
        Some(lenient.on_with_literals(self.doc, self.literals))
    }

    /// The selected nodes, in document order. A result that is no node-set selects `context` if it
    /// is true.
    pub fn select(&mut self, context: Node) -> Result<Vec<Node>, OverBudget> {
        let nodes = self.run(context, |evaluator, expr| evaluator.select(expr, context))?;
        Ok(nodes.to_vec())
    }

    /// The result, converted as `boolean()` does.
    pub fn boolean(&mut self, context: Node) -> Result<bool, OverBudget> {
        self.run(context, |evaluator, expr| {
            evaluator.boolean(expr, context.into())
        })
    }

    /// The result, converted as `number()` does.
    pub fn number(&mut self, context: Node) -> Result<f64, OverBudget> {
        self.run(context, |evaluator, expr| {
            evaluator.number(expr, context.into())
        })
    }

    /// The result, converted as `string()` does.
    pub fn string(&mut self, context: Node) -> Result<String, OverBudget> {
        let text = self.run(context, |evaluator, expr| {
            evaluator.text(expr, context.into())
        })?;
        Ok(text.into_owned())
    }

    /// The text of every selected node, in document order. A result that is no node-set gives its
    /// one string.
    pub fn strings(&mut self, context: Node) -> Result<Vec<String>, OverBudget> {
        if !self.xpath.selects_nodes() {
            return Ok(vec![self.string(context)?]);
        }
        let nodes = self.select(context)?;
        self.with_evaluator(|evaluator| {
            nodes
                .iter()
                .map(|&node| evaluator.value_of(node).map(Into::into))
                .collect()
        })
    }

    /// Likely mistakes, for people: names that do not occur, text that is compared as a number, and
    /// the [`doubts`](Self::doubts).
    pub fn warnings(&mut self, context: Node) -> Vec<String> {
        self.lint(&[context], false)
    }

    /// The same for an expression that is evaluated on each of several nodes. A name must be absent
    /// from all of them to count as a mistake.
    pub fn warnings_among(&mut self, contexts: &[Node]) -> Vec<String> {
        self.lint(contexts, false)
    }

    /// Those mistakes that matter even if the expression matches: values that `bytes()`,
    /// `seconds()` or `epoch()` cannot read, and a path that is compared with itself.
    pub fn doubts(&mut self, context: Node) -> Vec<String> {
        if !self.xpath.may_have_doubts() {
            return Vec::new();
        }
        self.lint(&[context], true)
    }

    fn lint(&mut self, contexts: &[Node], wants_only_doubts: bool) -> Vec<String> {
        self.memo.current = contexts.first().copied().unwrap_or(Node::ROOT);
        let written = &self.xpath.written;
        self.with_evaluator(|evaluator| {
            let mut lint = lint::Lint {
                evaluator,
                warnings: Vec::new(),
                wants_only_doubts,
            };
            // What was found before the budget ran out still holds.
            let _ = lint.check(written, contexts, false);
            lint.warnings
        })
    }

    /// The values that the expression tests at or around `focus`, whether or not it selects it,
    /// each with a name for people: `("load_one", "7.2")`. A list, which is a repeated element with
    /// nothing but text, is one value with commas.
    pub fn readings(&mut self, focus: Node) -> Vec<(String, String)> {
        let written = &self.xpath.written;
        self.with_evaluator(|evaluator| {
            let mut readings = readings::Readings {
                evaluator,
                focus,
                found: Vec::new(),
                shows_units: false,
            };
            // What was found before the budget ran out still holds.
            let _ = readings.read(written, Node::ROOT, None);
            readings.found
        })
    }
}
