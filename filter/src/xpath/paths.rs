//! Evaluating location paths: depth first where that keeps document order, otherwise a step at a
//! time.

use std::ops::ControlFlow::{self, Break, Continue};

use foldhash::HashSet;

use super::ast::{Axis, Expr, Path, Start, Step, Type};
use super::axes::{along, passes};
use super::eval::{Context, Evaluated, Evaluator};
use super::memo::{NodeList, NodeSet};
use crate::xml::{Kind, Node, NodeId};

/// A search breaks with the node that was looked for, or with the end of the budget.
type Search = ControlFlow<Evaluated<Node>>;

fn or_break<T>(result: Evaluated<T>) -> ControlFlow<Evaluated<Node>, T> {
    match result {
        Ok(value) => Continue(value),
        Err(over_budget) => Break(Err(over_budget)),
    }
}

/// Returns the node that a search ended at, if any.
#[inline]
pub(super) fn found(search: Search) -> Evaluated<Option<Node>> {
    match search {
        Break(node) => Ok(Some(node?)),
        Continue(()) => Ok(None),
    }
}

#[inline(always)]
fn stop_if(is_done: bool, node: Node) -> Search {
    if is_done {
        Break(Ok(node))
    } else {
        Continue(())
    }
}

impl Evaluator<'_, '_> {
    pub(super) fn origin(path: &Path, at: Context) -> Node {
        if matches!(path.start, Start::Root) {
            Node::ROOT
        } else {
            at.node
        }
    }

    /// Walks the steps depth first, until `wanted` accepts a node at their end.
    pub(super) fn stream(
        &mut self,
        steps: &[Step],
        from: Node,
        wanted: &mut dyn FnMut(&mut Self, Node) -> Evaluated<bool>,
    ) -> Search {
        let Some((step, rest)) = steps.split_first() else {
            let is_wanted = or_break(wanted(self, from))?;
            return stop_if(is_wanted, from);
        };
        along(self.doc, step.axis, from, |node| {
            if or_break(self.admits(step, &step.predicates, node))? {
                self.stream(rest, node, wanted)
            } else {
                Continue(())
            }
        })
    }

    /// Applies the node test, and predicates that do not depend on position.
    #[inline(always)]
    fn admits(&mut self, step: &Step, predicates: &[Expr], node: Node) -> Evaluated<bool> {
        self.spend(1)?;
        if !passes(self.doc, step.axis, &step.test, node) {
            return Ok(false);
        }
        for predicate in predicates {
            if !self.boolean(predicate, node.into())? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    pub(super) fn exists(&mut self, path: &Path, at: Context) -> Evaluated<bool> {
        if path.streams {
            let search = self.stream(&path.steps, Self::origin(path, at), &mut |_, _| Ok(true));
            return Ok(found(search)?.is_some());
        }
        let nodes = self.stepwise(path, at, 1)?;
        Ok(!nodes.is_empty())
    }

    pub(super) fn path(&mut self, path: &Path, at: Context) -> Evaluated<NodeSet> {
        if !path.streams {
            return self.stepwise(path, at, usize::MAX);
        }

        let mut nodes = NodeList::new();
        let mut keep = |_: &mut Self, node| {
            nodes.push(node);
            Ok(false)
        };
        let search = self.stream(&path.steps, Self::origin(path, at), &mut keep);
        found(search)?;
        Ok(NodeSet::Own(nodes))
    }

    /// The last step may stop once it has `enough` nodes.
    fn stepwise(&mut self, path: &Path, at: Context, enough: usize) -> Evaluated<NodeSet> {
        let mut nodes = match &path.start {
            Start::Nodes(expr) => self.nodes(expr, at)?,
            _ => NodeSet::one(Self::origin(path, at)),
        };
        for (number, step) in path.steps.iter().enumerate() {
            if nodes.is_empty() {
                break;
            }
            let is_last = number + 1 == path.steps.len();
            let limit = if is_last { enough } else { usize::MAX };
            nodes = self.step(step, &nodes, limit)?;
        }
        Ok(nodes)
    }

    pub fn step(&mut self, step: &Step, from: &[Node], enough: usize) -> Evaluated<NodeSet> {
        self.spend(from.len())?;
        if step.axis == Axis::Namespace {
            let declarations = from.iter().map(|node| self.doc.scope_len(node.index)).sum();
            self.spend(declarations)?;
        }
        let nodes = if step.positional {
            self.positional_step(step, from)?
        } else {
            self.plain_step(step, from, enough)?
        };
        Ok(NodeSet::sorted(nodes))
    }

    fn plain_step(&mut self, step: &Step, from: &[Node], enough: usize) -> Evaluated<NodeList> {
        // What precedes the last node includes what precedes the others.
        let from = if step.axis == Axis::Preceding {
            &from[from.len().saturating_sub(1)..]
        } else {
            from
        };
        let descends = matches!(step.axis, Axis::Descendant | Axis::DescendantOrSelf);
        // On these axes, meeting a node again means that all beyond it were met too.
        let overlaps = from.len() > 1
            && !descends
            && !matches!(step.axis, Axis::Child | Axis::Attribute | Axis::Itself);

        let mut nodes = NodeList::new();
        let mut met = HashSet::default();
        let mut covered_until = NodeId::ROOT;
        for &origin in from {
            // The descendants of a node within an earlier origin were visited with that origin's.
            if descends && matches!(self.doc.kind(origin), Kind::Root | Kind::Element) {
                if origin.index < covered_until {
                    continue;
                }
                covered_until = self.doc.slot(origin.index).end;
            }

            let search = along(self.doc, step.axis, origin, |node| {
                if overlaps && !met.insert(node) {
                    return Break(Ok(node));
                }
                if or_break(self.admits(step, &step.predicates, node))? {
                    nodes.push(node);
                }
                stop_if(nodes.len() >= enough, node)
            });
            found(search)?;
            if nodes.len() >= enough {
                break;
            }
        }
        Ok(nodes)
    }

    fn positional_step(&mut self, step: &Step, from: &[Node]) -> Evaluated<NodeList> {
        let plain_count = step
            .predicates
            .iter()
            .take_while(|predicate| !predicate.is_positional())
            .count();
        let (plain, counted) = step.predicates.split_at(plain_count);
        // `following-sibling::a[1]` need not look past the first.
        let enough = match counted.first() {
            Some(Expr::Number(id)) => self.literals[id.as_usize()].number() as usize,
            _ => usize::MAX,
        };

        let mut all = NodeList::new();
        for &origin in from {
            let mut nodes = NodeList::new();
            let search = along(self.doc, step.axis, origin, |node| {
                if or_break(self.admits(step, plain, node))? {
                    nodes.push(node);
                }
                stop_if(nodes.len() >= enough, node)
            });
            found(search)?;

            self.filter(&mut nodes, counted)?;
            if step.axis.is_reverse() {
                nodes.reverse();
            }
            self.gather(&nodes, &mut all)?;
        }
        Ok(all)
    }

    /// Applies predicates to nodes that are in the order of their axis.
    pub(super) fn filter(&mut self, nodes: &mut NodeList, predicates: &[Expr]) -> Evaluated<()> {
        for predicate in predicates {
            let size = nodes.len();
            self.spend(size)?;

            let mut kept = 0;
            for position in 1..=size {
                let at = Context {
                    node: nodes[position - 1],
                    position,
                    size,
                };
                let holds = match predicate.kind() {
                    Type::Number => self.number(predicate, at)? == position as f64,
                    _ => self.boolean(predicate, at)?,
                };
                nodes[kept] = at.node;
                kept += usize::from(holds);
            }
            nodes.truncate(kept);
        }
        Ok(())
    }
}
