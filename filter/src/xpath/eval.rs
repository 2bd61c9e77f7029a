//! The one evaluator. Each expression is evaluated straight to the type that its user needs.

use std::borrow::Cow;

use super::OverBudget;
use super::ast::{Anchor, Expr, Literal, Type};
use super::memo::{Memo, MemoKey, NodeList, NodeSet, Remembered};
use super::paths::found;
use super::signatures::Function;
use crate::{Document, Node, number};

pub(crate) type Evaluated<T> = Result<T, OverBudget>;

/// Text costs one step for this many bytes.
const BYTES_PER_STEP: usize = 32;

/// The node that an expression is evaluated at, with its `position()` and `last()`.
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
        let Some(left) = self.steps_left.checked_sub(steps as u64) else {
            self.steps_left = 0;
            return Err(OverBudget);
        };
        self.steps_left = left;
        Ok(())
    }

    #[inline]
    pub fn spend_on_text(&mut self, bytes: usize) -> Evaluated<()> {
        self.spend(1 + bytes / BYTES_PER_STEP)
    }

    #[inline]
    pub fn value_of(&mut self, node: Node) -> Evaluated<Cow<'a, str>> {
        let value = self.doc.string_value(node);
        // An owned value was joined from all the nodes within this one.
        if let Cow::Owned(_) = value {
            self.spend(self.doc.subtree_len(node.index))?;
        }
        self.spend_on_text(value.len())?;
        Ok(value)
    }

    pub fn boolean(&mut self, expr: &Expr, at: Context) -> Evaluated<bool> {
        self.spend(1)?;
        match expr {
            Expr::Compare(comparison, pair) => self.compare(*comparison, pair, at),
            Expr::Or(parts) | Expr::And(parts) => {
                // One true part decides an `or`, and one false part decides an `and`.
                let decisive = matches!(expr, Expr::Or(_));
                for part in parts {
                    if self.boolean(part, at)? == decisive {
                        return Ok(decisive);
                    }
                }
                Ok(!decisive)
            }
            Expr::Among(set) => {
                let nodes = self.nodes(set, at)?;
                Ok(nodes.binary_search(&at.node).is_ok())
            }
            Expr::Path(path) => self.exists(path, at),
            Expr::Call(function, arguments) if expr.kind() == Type::Boolean => {
                self.boolean_call(*function, arguments, at)
            }
            Expr::Once(anchor, inner) if expr.kind() == Type::Boolean => {
                let value = self.once(*anchor, inner, at)?;
                Ok(matches!(value, Remembered::Boolean(true)))
            }
            _ => match expr.kind() {
                Type::Number => {
                    let number = self.number(expr, at)?;
                    Ok(number != 0.0 && !number.is_nan())
                }
                Type::Text => Ok(!self.text(expr, at)?.is_empty()),
                _ => Ok(!self.nodes(expr, at)?.is_empty()),
            },
        }
    }

    pub fn number(&mut self, expr: &Expr, at: Context) -> Evaluated<f64> {
        match (expr, expr.kind()) {
            (Expr::Number(id), _) => Ok(self.literals[id.as_usize()].number()),
            (Expr::Trend(call), _) => {
                self.spend(1)?;
                Ok(self.trend(*call, at.node))
            }
            (Expr::Negate(inner), _) => Ok(-self.number(inner, at)?),
            (Expr::Arithmetic(first, rest), _) => {
                self.spend(rest.len())?;
                let mut result = self.number(first, at)?;
                for (operator, term) in rest {
                    let right = self.number(term, at)?;
                    result = operator.apply(result, right);
                }
                Ok(result)
            }
            (Expr::Call(function, arguments), Type::Number) => {
                self.number_call(*function, arguments, at)
            }
            (Expr::Once(anchor, inner), Type::Number) => match self.once(*anchor, inner, at)? {
                Remembered::Number(number) => Ok(number),
                _ => Ok(f64::NAN),
            },
            (_, Type::Boolean) => {
                let truth = self.boolean(expr, at)?;
                Ok(f64::from(u8::from(truth)))
            }
            _ => Ok(number::parse(&self.text(expr, at)?)),
        }
    }

    pub fn text(&mut self, expr: &Expr, at: Context) -> Evaluated<Cow<'a, str>> {
        let text: Cow<'a, str> = match (expr, expr.kind()) {
            (Expr::Text(id), _) => self.literals[id.as_usize()].text().into(),
            (Expr::Call(function, arguments), Type::Text) => {
                self.text_call(*function, arguments, at)?
            }
            (Expr::Once(anchor, inner), Type::Text) => match self.once(*anchor, inner, at)? {
                Remembered::Text(text) => text.to_string().into(),
                _ => "".into(),
            },
            (_, Type::Boolean) => {
                let word = if self.boolean(expr, at)? {
                    "true"
                } else {
                    "false"
                };
                word.into()
            }
            (_, Type::Number) => number::format(self.number(expr, at)?).into(),
            _ => {
                return match self.first(expr, at)? {
                    Some(node) => self.value_of(node),
                    None => Ok("".into()),
                };
            }
        };
        self.spend_on_text(text.len())?;
        Ok(text)
    }

    pub fn nodes(&mut self, expr: &Expr, at: Context) -> Evaluated<NodeSet> {
        let mut all = NodeList::new();
        match expr {
            Expr::Path(path) => return self.path(path, at),
            Expr::Call(Function::Current, _) => return Ok(NodeSet::one(self.memo.current)),
            // Of the other functions, only `id()` returns nodes.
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
            Expr::Each(pair) => {
                let [outer, inner] = &**pair;
                let origins = self.nodes(outer, at)?;
                if let [only] = *origins {
                    return self.nodes(inner, only.into());
                }
                for &origin in origins.iter() {
                    let nodes = self.nodes(inner, origin.into())?;
                    self.gather(&nodes, &mut all)?;
                }
            }
            _ => {}
        }
        Ok(NodeSet::sorted(all))
    }

    /// The nodes of a node-set. Any other result stands for the context node, if it is true.
    pub fn select(&mut self, expr: &Expr, at: Node) -> Evaluated<NodeSet> {
        if expr.kind() == Type::Nodes {
            return self.nodes(expr, at.into());
        }
        if self.boolean(expr, at.into())? {
            Ok(NodeSet::one(at))
        } else {
            Ok(NodeSet::empty())
        }
    }

    /// Adds to a list that is sorted later. Repeats are dropped on the way, so that they cannot
    /// fill memory.
    pub fn gather(&mut self, nodes: &[Node], all: &mut NodeList) -> Evaluated<()> {
        self.spend(nodes.len())?;
        let must_grow = all.len() + nodes.len() > all.capacity();
        if must_grow && all.len() > self.doc.slots.len() {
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
        if let Expr::Path(path) = expr
            && path.streams
        {
            let search = self.stream(&path.steps, Self::origin(path, at), wanted);
            return found(search);
        }

        for &node in self.nodes(expr, at)?.iter() {
            if wanted(self, node)? {
                return Ok(Some(node));
            }
        }
        Ok(None)
    }

    /// Evaluates `expr`, unless its value is remembered for the anchor.
    fn once(&mut self, anchor: Anchor, expr: &Expr, at: Context) -> Evaluated<Remembered> {
        let node = match anchor {
            Anchor::Up(levels) => (0..levels).try_fold(at.node, |node, _| self.doc.parent(node)),
            Anchor::Root => None,
        };
        let key = MemoKey {
            expr: std::ptr::from_ref(expr).addr(),
            literals: self.literals.as_ptr().addr(),
            anchor: node,
        };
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
