//! The one evaluator. Each expression is evaluated straight to the type that its user needs.

use std::borrow::Cow;
use std::ops::ControlFlow;

use super::OverBudget;
use super::ast::{Anchor, Expr, Literal, Operator, Type};
use super::memo::{Memo, NodeList, NodeSet, Remembered};
use crate::{Document, Node, number};

pub(crate) type Evaluated<T> = Result<T, OverBudget>;

/// Text costs one step for this many bytes.
const BYTES_PER_STEP: usize = 32;

#[derive(Clone, Copy)]
pub(crate) struct Context {
    pub node: Node,
    pub position: usize,
    pub size: usize,
}

impl From<Node> for Context {
    #[inline]
    fn from(node: Node) -> Self {
        Self {
            node,
            position: 1,
            size: 1,
        }
    }
}

pub(crate) struct Evaluator<'a, 'm> {
    pub doc: &'a Document,
    pub literals: &'a [Literal],
    pub memo: &'m mut Memo,
    pub steps_left: u64,
}

impl<'a> Evaluator<'a, '_> {
    #[inline]
    pub fn spend(&mut self, steps: usize) -> Evaluated<()> {
        match self.steps_left.checked_sub(steps as u64) {
            Some(left) => self.steps_left = left,
            None => {
                self.steps_left = 0;
                return Err(OverBudget);
            }
        }
        Ok(())
    }

    #[inline]
    pub fn spend_on_text(&mut self, bytes: usize) -> Evaluated<()> {
        self.spend(1 + bytes / BYTES_PER_STEP)
    }

    #[inline]
    pub fn value_of(&mut self, node: Node) -> Evaluated<Cow<'a, str>> {
        let value = self.doc.string_value(node);
        if let Cow::Owned(_) = value {
            self.spend((self.doc.slot(node.index).end - node.index) as usize)?;
        }
        self.spend_on_text(value.len()).map(|()| value)
    }

    pub fn boolean(&mut self, expr: &Expr, at: Context) -> Evaluated<bool> {
        self.spend(1)?;
        match expr {
            Expr::Compare(comparison, pair) => self.compare(*comparison, pair, at),
            Expr::Or(parts) | Expr::And(parts) => {
                let decisive = matches!(expr, Expr::Or(_));
                for part in parts {
                    if self.boolean(part, at)? == decisive {
                        return Ok(decisive);
                    }
                }
                Ok(!decisive)
            }
            Expr::Among(set) => Ok(self.nodes(set, at)?.binary_search(&at.node).is_ok()),
            Expr::Path(path) => self.exists(path, at),
            Expr::Call(function, arguments) if expr.kind() == Type::Boolean => {
                self.boolean_call(*function, arguments, at)
            }
            Expr::Once(anchor, inner) if expr.kind() == Type::Boolean => Ok(matches!(
                self.once(*anchor, inner, at)?,
                Remembered::Boolean(true)
            )),
            _ => match expr.kind() {
                Type::Number => self
                    .number(expr, at)
                    .map(|number| number != 0.0 && !number.is_nan()),
                Type::Text => self.text(expr, at).map(|text| !text.is_empty()),
                _ => self.nodes(expr, at).map(|nodes| !nodes.is_empty()),
            },
        }
    }

    pub fn number(&mut self, expr: &Expr, at: Context) -> Evaluated<f64> {
        match (expr, expr.kind()) {
            (Expr::Number(slot), _) => Ok(self.literals[*slot].number()),
            (Expr::Negate(inner), _) => Ok(-self.number(inner, at)?),
            (Expr::Arithmetic(first, rest), _) => {
                self.spend(rest.len())?;
                rest.iter()
                    .try_fold(self.number(first, at)?, |left, (operator, right)| {
                        let right = self.number(right, at)?;
                        Ok(match operator {
                            Operator::Add => left + right,
                            Operator::Subtract => left - right,
                            Operator::Multiply => left * right,
                            Operator::Divide => left / right,
                            Operator::Modulo => left % right,
                        })
                    })
            }
            (Expr::Call(function, arguments), Type::Number) => {
                self.number_call(*function, arguments, at)
            }
            (Expr::Once(anchor, inner), Type::Number) => match self.once(*anchor, inner, at)? {
                Remembered::Number(number) => Ok(number),
                _ => Ok(f64::NAN),
            },
            (_, Type::Boolean) => self
                .boolean(expr, at)
                .map(|truth| f64::from(u8::from(truth))),
            _ => self.text(expr, at).map(|text| number::parse(&text)),
        }
    }

    pub fn text(&mut self, expr: &Expr, at: Context) -> Evaluated<Cow<'a, str>> {
        let text = match (expr, expr.kind()) {
            (Expr::Text(slot), _) => self.literals[*slot].text().into(),
            (Expr::Call(function, arguments), Type::Text) => {
                self.text_call(*function, arguments, at)?
            }
            (Expr::Once(anchor, inner), Type::Text) => match self.once(*anchor, inner, at)? {
                Remembered::Text(text) => text.to_string().into(),
                _ => "".into(),
            },
            (_, Type::Boolean) => if self.boolean(expr, at)? {
                "true"
            } else {
                "false"
            }
            .into(),
            (_, Type::Number) => number::format(self.number(expr, at)?).into(),
            _ => {
                return self
                    .first(expr, at)?
                    .map_or(Ok("".into()), |node| self.value_of(node));
            }
        };
        self.spend_on_text(Cow::<str>::as_ref(&text).len())
            .map(|()| text)
    }

    pub fn nodes(&mut self, expr: &Expr, at: Context) -> Evaluated<NodeSet> {
        let mut all = NodeList::new();
        match expr {
            Expr::Path(path) => return self.path(path, at),
            Expr::Call(_, arguments) => return self.id(&arguments[0], at),
            Expr::Once(anchor, inner) => {
                if let Remembered::Nodes(set) = self.once(*anchor, inner, at)? {
                    return Ok(NodeSet::Shared(set));
                }
            }
            Expr::Filter(inner, predicates) => {
                let nodes = self.nodes(inner, at)?;
                self.gather(&nodes, &mut all)?;
                self.filter(&mut all, predicates)?;
            }
            Expr::Union(arms) => {
                for arm in arms {
                    let nodes = self.nodes(arm, at)?;
                    self.gather(&nodes, &mut all)?;
                }
            }
            Expr::Each(pair) => match *self.nodes(&pair[0], at)? {
                [only] => return self.nodes(&pair[1], only.into()),
                ref several => {
                    for &node in several {
                        let nodes = self.nodes(&pair[1], node.into())?;
                        self.gather(&nodes, &mut all)?;
                    }
                }
            },
            _ => {}
        }
        Ok(NodeSet::sorted(all))
    }

    /// The nodes of a node-set. Any other result stands for the context node, if it is true.
    pub fn select(&mut self, expr: &Expr, at: Node) -> Evaluated<NodeSet> {
        if expr.kind() == Type::Nodes {
            return self.nodes(expr, at.into());
        }
        Ok(NodeSet::Own(
            self.boolean(expr, at.into())?
                .then_some(at)
                .into_iter()
                .collect(),
        ))
    }

    /// Adds to a list that is sorted later. Repeats are dropped on the way, so that they cannot
    /// fill memory.
    pub fn gather(&mut self, nodes: &[Node], all: &mut NodeList) -> Evaluated<()> {
        self.spend(nodes.len())?;
        if all.len() + nodes.len() > all.capacity() && all.len() > self.doc.slots.len() {
            self.spend(all.len())?;
            all.sort_unstable();
            all.dedup();
        }
        all.extend_from_slice(nodes);
        Ok(())
    }

    /// The first node of a node-set, in document order.
    pub fn first(&mut self, expr: &Expr, at: Context) -> Evaluated<Option<Node>> {
        self.find(expr, at, &mut |_, _| Ok(true))
    }

    /// The first node of a node-set that `wanted` accepts, without building the set where that can
    /// be avoided.
    pub fn find(
        &mut self,
        expr: &Expr,
        at: Context,
        wanted: &mut dyn FnMut(&mut Self, Node) -> Evaluated<bool>,
    ) -> Evaluated<Option<Node>> {
        let flow = match expr {
            Expr::Path(path) if path.streams => {
                self.stream(&path.steps, Self::origin(path, at), wanted)
            }
            _ => self
                .nodes(expr, at)?
                .iter()
                .try_for_each(|&node| self.stream(&[], node, wanted)),
        };
        match flow {
            ControlFlow::Break(found) => found.map(Some),
            ControlFlow::Continue(()) => Ok(None),
        }
    }

    fn once(&mut self, anchor: Anchor, expr: &Expr, at: Context) -> Evaluated<Remembered> {
        let node = match anchor {
            Anchor::Up(levels) => (0..levels).try_fold(at.node, |node, _| self.doc.parent(node)),
            Anchor::Root => None,
        };
        let key = (
            std::ptr::from_ref(expr).addr(),
            self.literals.as_ptr().addr(),
            node,
        );
        self.spend(2)?;
        if let Some(value) = self.memo.get(&key) {
            return Ok(value);
        }
        let value = match expr.kind() {
            Type::Boolean => Remembered::Boolean(self.boolean(expr, at)?),
            Type::Number => Remembered::Number(self.number(expr, at)?),
            Type::Text => Remembered::Text(self.text(expr, at)?.into()),
            Type::Nodes => Remembered::Nodes(self.nodes(expr, at)?.into_shared()),
        };
        self.memo.insert(key, value.clone());
        Ok(value)
    }
}
