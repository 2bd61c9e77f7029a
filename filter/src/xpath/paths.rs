//! Evaluating location paths: depth first where that keeps document order, otherwise a step at a
//! time.

use std::ops::ControlFlow::{self, Break, Continue};

use foldhash::HashSet;

use super::ast::{Axis, Expr, Path, Start, Step, Type};
use super::axes::{along, passes};
use super::eval::{Context, Evaluated, Evaluator};
use super::memo::{NodeList, NodeSet};
use crate::xml::{Kind, Node};

/// Breaks with the node that was looked for, or with the end of the budget.
type Search = ControlFlow<Evaluated<Node>>;

fn or_break<T>(result: Evaluated<T>) -> ControlFlow<Evaluated<Node>, T> {
    result.map_or_else(|over| Break(Err(over)), Continue)
}

impl Evaluator<'_, '_> {
    pub(super) fn origin(path: &Path, at: Context) -> Node {
        if matches!(path.start, Start::Root) {
            Node::ROOT
        } else {
            at.node
        }
    }

    pub(super) fn stream(
        &mut self,
        steps: &[Step],
        from: Node,
        wanted: &mut dyn FnMut(&mut Self, Node) -> Evaluated<bool>,
    ) -> Search {
        let Some((step, rest)) = steps.split_first() else {
            return if or_break(wanted(self, from))? {
                Break(Ok(from))
            } else {
                Continue(())
            };
        };
        along(self.doc, step.axis, from, |node| {
            if or_break(self.admits(step, &step.predicates, node))? {
                self.stream(rest, node, wanted)
            } else {
                Continue(())
            }
        })
    }

    /// The node test, and predicates that do not depend on position.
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
            let found = self.stream(&path.steps, Self::origin(path, at), &mut |_, _| Ok(true));
            return found.break_value().transpose().map(|node| node.is_some());
        }
        self.stepwise(path, at, 1).map(|nodes| !nodes.is_empty())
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
        self.stream(&path.steps, Self::origin(path, at), &mut keep)
            .break_value()
            .transpose()?;
        Ok(NodeSet::Own(nodes))
    }

    /// The last step may stop once it has `enough` nodes.
    fn stepwise(&mut self, path: &Path, at: Context, enough: usize) -> Evaluated<NodeSet> {
        let mut nodes = match &path.start {
            Start::Nodes(expr) => self.nodes(expr, at)?,
            _ => NodeSet::Own(smallvec::smallvec![Self::origin(path, at)]),
        };
        for (number, step) in path.steps.iter().enumerate() {
            if nodes.is_empty() {
                break;
            }
            nodes = self.step(
                step,
                &nodes,
                if number + 1 == path.steps.len() {
                    enough
                } else {
                    usize::MAX
                },
            )?;
        }
        Ok(nodes)
    }

    pub fn step(&mut self, step: &Step, from: &[Node], enough: usize) -> Evaluated<NodeSet> {
        self.spend(from.len())?;
        if step.axis == Axis::Namespace {
            self.spend(from.iter().map(|node| self.doc.scope_len(node.index)).sum())?;
        }
        let found = if step.positional {
            self.positional_step(step, from)?
        } else {
            self.plain_step(step, from, enough)?
        };
        Ok(NodeSet::sorted(found))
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
        let (mut found, mut met, mut covered) = (NodeList::new(), HashSet::default(), 0);
        for &origin in from {
            if descends && matches!(self.doc.kind(origin), Kind::Root | Kind::Element) {
                if origin.index < covered {
                    continue;
                }
                covered = self.doc.slot(origin.index).end;
            }
            let flow = along(self.doc, step.axis, origin, |node| {
                if overlaps && !met.insert(node) {
                    return Break(Ok(node));
                }
                if or_break(self.admits(step, &step.predicates, node))? {
                    found.push(node);
                }
                if found.len() >= enough {
                    Break(Ok(node))
                } else {
                    Continue(())
                }
            });
            flow.break_value().transpose()?;
            if found.len() >= enough {
                break;
            }
        }
        Ok(found)
    }

    fn positional_step(&mut self, step: &Step, from: &[Node]) -> Evaluated<NodeList> {
        let plain = step
            .predicates
            .iter()
            .take_while(|predicate| !predicate.is_positional())
            .count();
        let (plain, counted) = step.predicates.split_at(plain);
        // `following-sibling::a[1]` need not look past the first.
        let enough = match counted.first() {
            Some(Expr::Number(slot)) => self.literals[*slot].number() as usize,
            _ => usize::MAX,
        };
        let mut found = NodeList::new();
        for &origin in from {
            let mut nodes = NodeList::new();
            let flow = along(self.doc, step.axis, origin, |node| {
                if or_break(self.admits(step, plain, node))? {
                    nodes.push(node);
                }
                if nodes.len() >= enough {
                    Break(Ok(node))
                } else {
                    Continue(())
                }
            });
            flow.break_value().transpose()?;
            self.filter(&mut nodes, counted)?;
            if step.axis.is_reverse() {
                nodes.reverse();
            }
            self.gather(&nodes, &mut found)?;
        }
        Ok(found)
    }

    /// Applies predicates to nodes that are in the order of their axis.
    pub(super) fn filter(&mut self, nodes: &mut NodeList, predicates: &[Expr]) -> Evaluated<()> {
        for predicate in predicates {
            let (size, mut kept) = (nodes.len(), 0);
            self.spend(size)?;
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
