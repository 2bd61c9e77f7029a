//! The values that an expression tests at one node, named for people: `load_one = 7.2`.

use super::ast::{Axis, Expr, Path, Start, Step};
use super::axes::passes;
use super::eval::{Evaluated, Evaluator};
use super::signatures::Function;
use crate::Node;
use crate::xml::Kind;
use crate::xml::chars::words;

const MAX_READINGS: usize = 8;
const MAX_VALUE_CHARS: usize = 120;

pub(super) struct Readings<'e, 'a, 'm> {
    pub evaluator: &'e mut Evaluator<'a, 'm>,
    pub focus: Node,
    pub found: Vec<(String, String)>,
}

impl Readings<'_, '_, '_> {
    /// Reads what `expr` tests. `label` is the key that picked out `at`, if one did.
    pub fn of(&mut self, expr: &Expr, at: Node, label: Option<&str>) -> Evaluated<()> {
        match expr {
            Expr::Path(
                path @ Path {
                    start: Start::Root | Start::Context,
                    ..
                },
            ) => self.path(path, expr, at, label),
            Expr::Call(Function::Count | Function::Sum, _) => {
                let name = super::display::Shown(expr, self.evaluator.literals).to_string();
                let value = self.evaluator.text(expr, at.into())?;
                self.add(name, &value);
                Ok(())
            }
            Expr::Compare(comparison, pair) => match &**pair {
                // Of several nodes, show one that made the comparison true.
                [Expr::Path(path), value]
                    if value.anchor().is_none() && !self.leads_to_focus(at) =>
                {
                    let test = Expr::Compare(
                        *comparison,
                        Box::new([Expr::relative(Vec::new()), value.clone()]),
                    );
                    let mut passes =
                        |this: &mut Evaluator<'_, '_>, node: Node| this.boolean(&test, node.into());
                    let witness = self.evaluator.find(&pair[0], at.into(), &mut passes)?;
                    if comparison.is_equality() {
                        return self.walk(path, witness, at, label);
                    }
                    self.numbers(path, &pair[0], witness, at, label)
                }
                _ => pair
                    .iter()
                    .try_for_each(|operand| self.of(operand, at, label)),
            },
            _ => expr
                .operands()
                .into_iter()
                .try_for_each(|operand| self.of(operand, at, label)),
        }
    }

    /// Beside one of several numbers, shows a value that is none, as that might have decided the
    /// comparison.
    fn numbers(
        &mut self,
        path: &Path,
        expr: &Expr,
        witness: Option<Node>,
        at: Node,
        label: Option<&str>,
    ) -> Evaluated<()> {
        let is_nan = super::unknown::is_nan(Expr::relative(Vec::new()));
        let mut is_unknown =
            |this: &mut Evaluator<'_, '_>, node: Node| this.boolean(&is_nan, node.into());
        let Some(unknown) = self.evaluator.find(expr, at.into(), &mut is_unknown)? else {
            return self.walk(path, witness, at, label);
        };
        let mut is_known =
            |this: &mut Evaluator<'_, '_>, node: Node| Ok(!this.boolean(&is_nan, node.into())?);
        let known = if witness.is_some() {
            witness
        } else {
            self.evaluator.find(expr, at.into(), &mut is_known)?
        };
        if known.is_some() {
            self.walk(path, known, at, label)?;
        }
        self.walk(path, Some(unknown), at, label)
    }

    /// Paths outside all predicates are followed to the focus, whatever else they select.
    fn leads_to_focus(&self, at: Node) -> bool {
        at == Node::ROOT && self.focus != Node::ROOT
    }

    fn path(&mut self, path: &Path, expr: &Expr, at: Node, label: Option<&str>) -> Evaluated<()> {
        let witness = if self.leads_to_focus(at) {
            None
        } else {
            self.evaluator.first(expr, at.into())?
        };
        self.walk(path, witness, at, label)
    }

    /// Follows a path through one node at each step, reading its predicates on the way and its
    /// value at the end.
    fn walk(
        &mut self,
        path: &Path,
        witness: Option<Node>,
        at: Node,
        label: Option<&str>,
    ) -> Evaluated<()> {
        let doc = self.evaluator.doc;
        let guide = if self.leads_to_focus(at) {
            self.focus
        } else {
            witness.unwrap_or(at)
        };
        let mut node = if matches!(path.start, Start::Root) {
            Node::ROOT
        } else {
            at
        };
        let mut label = label.map(str::to_owned);
        for (number, step) in path.steps.iter().enumerate() {
            let conjuncts: Vec<&Expr> = step.predicates.iter().flat_map(Expr::conjuncts).collect();
            let is_field = number + 1 < path.steps.len() || conjuncts.len() > 1;
            let key = conjuncts.iter().position(|test| {
                is_field && matches!(test.as_equality(), Some((_, Expr::Text(_))))
            });
            let Some(next) = self.choose(step, key.map(|key| conjuncts[key]), node, guide)? else {
                return Ok(());
            };
            node = next;
            // On the way down to the focus, an equality says which record this is; it names no
            // field.
            let key = key.filter(|_| !doc.contains(node.index, self.focus.index));
            if let Some((_, name)) = key.and_then(|key| conjuncts[key].as_equality()) {
                label = Some(self.evaluator.text(name, node.into())?.into_owned());
            }
            for (_, conjunct) in conjuncts
                .iter()
                .enumerate()
                .filter(|(number, _)| Some(*number) != key)
            {
                self.of(conjunct, node, label.as_deref())?;
            }
        }
        let holds_a_value = doc
            .simple_value(node.index)
            .is_some_and(|value| !value.is_empty() || doc.kind(node) != Kind::Element);
        if holds_a_value && node != Node::ROOT {
            let name = self.name(node, label);
            let names_one_item = path.steps.last().is_some_and(|step| step.positional);
            let list = if names_one_item {
                None
            } else {
                self.list_around(node)?
            };
            self.add(
                name,
                &list.map_or_else(|| doc.string_value(node), Into::into),
            );
        }
        Ok(())
    }

    /// All the values of the list that `item` is in, such as a JSON array. `None` if it is in none,
    /// or if the list would be cut, which might lose the item that matters.
    fn list_around(&mut self, item: Node) -> Evaluated<Option<String>> {
        let doc = self.evaluator.doc;
        let is_bare = |node: Node| {
            doc.kind(node) == Kind::Element && doc.attributes_of(node).next().is_none()
        };
        // A value beside the focus is shared by all records, and looking through them for each
        // would be quadratic.
        let is_within_focus = item != self.focus && doc.contains(self.focus.index, item.index);
        let Some(parent) = doc
            .parent(item)
            .filter(|_| is_within_focus && is_bare(item))
        else {
            return Ok(None);
        };
        let mut list = String::new();
        for sibling in doc.elements_in(parent) {
            self.evaluator.spend(1)?;
            if doc.local_name(sibling) != doc.local_name(item) || !is_bare(sibling) {
                continue;
            }
            let Some(value) = doc
                .simple_value(sibling.index)
                .filter(|value| !value.is_empty())
            else {
                continue;
            };
            if !list.is_empty() {
                list.push_str(", ");
            }
            if list.len() + value.len() > MAX_VALUE_CHARS {
                return Ok(None);
            }
            list.push_str(value);
        }
        Ok(Some(list))
    }

    /// The step's node on the way to `guide`; failing that, the first that passes all its tests, or
    /// its key alone.
    fn choose(
        &mut self,
        step: &Step,
        key: Option<&Expr>,
        from: Node,
        guide: Node,
    ) -> Evaluated<Option<Node>> {
        let doc = self.evaluator.doc;
        if from != guide
            && doc.contains(from.index, guide.index)
            && step.axis != Axis::Itself
            && !step.axis.is_reverse()
        {
            let mut line = std::iter::successors(Some(guide), |&node| doc.parent(node))
                .take_while(|&node| node != from);
            let fits = |node: &Node| {
                passes(doc, step.axis, &step.test, *node)
                    && match step.axis {
                        Axis::Child | Axis::Attribute => doc.parent(*node) == Some(from),
                        axis => axis.is_downward(),
                    }
            };
            if let Some(on_line) = line.find(fits) {
                return Ok(Some(on_line));
            }
        }
        if let Some(&node) = self.evaluator.step(step, &[from], 1)?.first() {
            return Ok(Some(node));
        }
        let keyed = Step::new(
            step.axis,
            step.test.clone(),
            key.cloned().into_iter().collect(),
        );
        Ok(self.evaluator.step(&keyed, &[from], 1)?.first().copied())
    }

    fn name(&self, node: Node, label: Option<String>) -> String {
        let doc = self.evaluator.doc;
        let node = if doc.kind(node) == Kind::Text {
            doc.parent(node).unwrap_or(node)
        } else {
            node
        };
        let own = doc.local_name(node);
        // Beside a key, `VAL`, `value` and HTCondor's one-letter types add nothing.
        let is_generic = own.len() == 1
            || ["val", "value", "data"]
                .iter()
                .any(|word| own.eq_ignore_ascii_case(word));
        match (label, doc.parent(node)) {
            (Some(label), _) if is_generic => label,
            (Some(label), _) => format!("{label} {own}"),
            (None, Some(parent))
                if parent != Node::ROOT && parent != self.focus && node != self.focus =>
            {
                format!("{} {own}", doc.local_name(parent))
            }
            (None, _) => own.to_owned(),
        }
    }

    fn add(&mut self, name: String, value: &str) {
        let mut short = words(value)
            .take(MAX_VALUE_CHARS)
            .collect::<Vec<_>>()
            .join(" ");
        if let Some((cut, _)) = short.char_indices().nth(MAX_VALUE_CHARS) {
            short.replace_range(cut.., "…");
        }
        let reading = (name, short);
        if self.found.len() < MAX_READINGS && !self.found.contains(&reading) {
            self.found.push(reading);
        }
    }
}
