//! How much memory an expression keeps.

use std::sync::Arc;

use crate::filter::Shape;
use crate::index::plan::{Finish, Route};
use crate::xpath::ast::{Expr, Literal, Step};
use crate::{Filter, SubscriptionId, XPath};

/// These are what a filter keeps for each shape, for each step of a route and for each condition,
/// with the slack of their allocations.
const SHAPE_BYTES: usize = 512;
const STEP_BYTES: usize = 256;
const CONDITION_BYTES: usize = 768;
/// A subscription has an entry in the index for each condition of each branch.
const ENTRY_BYTES: usize = 48;

/// About how much memory a subscription keeps in its [`Filter`], for counting against a quota. The
/// caches that grow while matching are left out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Footprint {
    /// Its literals and regular expressions, and its entries in the index.
    pub own_bytes: usize,
    /// What it shares with the expressions that differ from it only in their literals.
    pub shared_bytes: usize,
    /// This is equal for those expressions.
    pub shape: u64,
}

impl Filter {
    /// There is none for an id that names no subscription.
    pub fn footprint(&self, id: SubscriptionId) -> Option<Footprint> {
        let query = self.subscriptions.get(id)?;
        let mut own_bytes = query.literals.iter().map(literal_bytes).sum();
        let longest_literal = query
            .literals
            .iter()
            .map(|literal| literal.text().len())
            .max();
        for branch in query.shape.routes.iter().flat_map(|route| &route.branches) {
            own_bytes += branch.stages.len().max(1) * ENTRY_BYTES + longest_literal.unwrap_or(0);
        }
        Some(Footprint {
            own_bytes,
            shared_bytes: query.shape.bytes,
            shape: query.shape.hash(),
        })
    }
}

impl XPath {
    /// About how many bytes the expression keeps, its regular expressions included.
    pub fn compiled_bytes(&self) -> usize {
        let literals: usize = self.literals.iter().map(literal_bytes).sum();
        size_of::<Self>() + self.source.len() + literals + 2 * tree_bytes(&self.written)
    }
}

impl Shape {
    pub(crate) fn bytes_of(source: &str, written: &Expr, routes: &[Route]) -> usize {
        // A shape keeps the source and its skeleton. Plain evaluation adds two trees.
        let mut bytes = SHAPE_BYTES + 3 * source.len() + 2 * tree_bytes(written);

        let mut last_whole = None;
        for route in routes {
            bytes += route.path.len() * STEP_BYTES;
            for branch in &route.branches {
                bytes += branch.stages.len() * CONDITION_BYTES;
            }
            match &route.finish {
                Finish::AtElement { check, tail, .. } => {
                    for tree in check.iter().chain(tail) {
                        bytes += tree_bytes(tree);
                    }
                }
                // Routes that share a tree follow one another.
                Finish::Whole(tree) if last_whole == Some(Arc::as_ptr(tree)) => {}
                Finish::Whole(tree) => {
                    last_whole = Some(Arc::as_ptr(tree));
                    bytes += tree_bytes(tree);
                }
            }
        }
        bytes
    }
}

fn literal_bytes(literal: &Literal) -> usize {
    let outside = match literal {
        Literal::Pattern(pattern) => pattern.bytes(),
        Literal::Trend(trend) => trend.bytes(),
        _ => literal.text().len(),
    };
    size_of::<Literal>() + outside
}

fn tree_bytes(tree: &Expr) -> usize {
    let mut bytes = 0;
    tree.walk(&mut |expr| {
        bytes += size_of::<Expr>();
        if let Expr::Path(path) = expr {
            for step in &path.steps {
                let name_len = step.test.local().map_or(0, |name| name.text.len());
                bytes += size_of::<Step>() + name_len;
            }
        }
    });
    bytes
}
