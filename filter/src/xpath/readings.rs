//! The values that an expression tests at one node, named for people: `load_one = 7.2`.

use super::ast::{Axis, Comparison, Expr, Path, Start, Step};
use super::axes::passes;
use super::display::{Shown, with_calls_as_written};
use super::eval::{Evaluated, Evaluator};
use super::signatures::Function;
use super::unknown::is_nan;
use crate::xml::Kind;
use crate::xml::chars::words;
use crate::{Node, number};

const MAX_READINGS: usize = 8;
const MAX_VALUE_CHARS: usize = 120;

pub(super) struct Readings<'e, 'a, 'm> {
    pub evaluator: &'e mut Evaluator<'a, 'm>,
    pub focus: Node,
    pub found: Vec<(String, String)>,
    /// The values that are being read are those of a call that heeds their unit.
    pub shows_units: bool,
}

impl Readings<'_, '_, '_> {
    /// Reads what `expr` tests. `label` is the key that picked out `at`, if one did.
    pub fn read(&mut self, expr: &Expr, at: Node, label: Option<&str>) -> Evaluated<()> {
        if let Expr::Compare(comparison, pair) = expr
            && let [Expr::Path(path), value] = &**pair
            && value.anchor().is_none()
            && !self.leads_to_focus(at)
        {
            return self.comparison(path, *comparison, pair, at, label);
        }

        match expr {
            Expr::Path(path) if !matches!(path.start, Start::Nodes(_)) => {
                self.path(path, expr, at, label)
            }
            Expr::Call(Function::Bytes | Function::Seconds, arguments) => {
                self.shows_units = true;
                self.read(&arguments[0], at, label)?;
                self.shows_units = false;
                Ok(())
            }
            Expr::Trend(call) => {
                if let Some(trend) = self.evaluator.literals[call.as_usize()].trend() {
                    let value = self.evaluator.doc.trend(trend, at);
                    self.add(trend.to_string(), &number::rounded(value));
                }
                Ok(())
            }
            Expr::Call(function, _) if function.is_aggregate() => {
                let literals = with_calls_as_written(self.evaluator.literals);
                let name = Shown(expr, &literals).to_string();
                let value = self.evaluator.text(expr, at.into())?;
                self.add(name, &value);
                Ok(())
            }
            _ => {
                for operand in expr.operands() {
                    self.read(operand, at, label)?;
                }
                Ok(())
            }
        }
    }

    /// Reads a path that is compared with a constant. Of several nodes, it shows one that made the
    /// comparison true.
    fn comparison(
        &mut self,
        path: &Path,
        comparison: Comparison,
        [nodes, constant]: &[Expr; 2],
        at: Node,
        label: Option<&str>,
    ) -> Evaluated<()> {
        let nodes = &self.evaluator.nodes(nodes, at.into())?;
        let test = Expr::context_compared(comparison, constant);
        let mut witness = self.first_where(nodes, &test, true)?;
        if comparison.is_equality() {
            return self.walk(path, witness, at, label);
        }

        // A value that is no number might have decided the comparison, so it is shown as well.
        let is_unknown = is_nan(Expr::context_node());
        let Some(unknown) = self.first_where(nodes, &is_unknown, true)? else {
            return self.walk(path, witness, at, label);
        };
        if witness.is_none() {
            witness = self.first_where(nodes, &is_unknown, false)?;
        }
        if witness.is_some() {
            self.walk(path, witness, at, label)?;
        }
        self.walk(path, Some(unknown), at, label)
    }

    /// Finds the first of `nodes` at which `test` has the `wanted` result.
    fn first_where(
        &mut self,
        nodes: &[Node],
        test: &Expr,
        wanted: bool,
    ) -> Evaluated<Option<Node>> {
        for &node in nodes {
            if self.evaluator.boolean(test, node.into())? == wanted {
                return Ok(Some(node));
            }
        }
        Ok(None)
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
            let conjuncts = step.conjuncts();
            let is_last = number + 1 == path.steps.len();
            let mut key = None;
            if !is_last || conjuncts.len() > 1 {
                key = conjuncts.iter().position(|test| is_text_equality(test));
            }
            let Some(next) = self.choose(step, key.map(|key| conjuncts[key]), node, guide)? else {
                return Ok(());
            };
            node = next;

            // A table's column whose name has a space is `field[@name = 'temp C']`.
            if let [test] = conjuncts[..]
                && is_last
                && is_test_of_name(test)
                && doc
                    .simple_value(node.index)
                    .is_some_and(|value| !value.is_empty())
            {
                key = Some(0);
            }

            // On the way down to the focus, an equality says which record this is; it names no
            // field.
            if doc.contains(node.index, self.focus.index) {
                key = None;
            }
            if let Some(key) = key
                && let Some((_, name)) = conjuncts[key].as_equality()
            {
                label = Some(self.evaluator.text(name, node.into())?.into_owned());
            }
            for (place, conjunct) in conjuncts.iter().enumerate() {
                if Some(place) != key {
                    self.read(conjunct, node, label.as_deref())?;
                }
            }
        }
        self.read_value(path, node, label)
    }

    /// Adds the value of the node that `path` ended at, if it has one.
    fn read_value(&mut self, path: &Path, node: Node, label: Option<String>) -> Evaluated<()> {
        let doc = self.evaluator.doc;
        let holds_a_value = doc
            .simple_value(node.index)
            .is_some_and(|value| !value.is_empty() || doc.kind(node) != Kind::Element);
        if !holds_a_value || node == Node::ROOT {
            return Ok(());
        }

        let name = self.name(node, label);
        let names_one_item = path.steps.last().is_some_and(|step| step.positional);
        if !names_one_item && let Some(list) = self.list_around(node)? {
            self.add(name, &list);
        } else if self.shows_units
            && let Some(unit) = self.evaluator.unit_of(node)?
        {
            self.add(name, &format!("{} {unit}", doc.string_value(node)));
        } else {
            self.add(name, &doc.string_value(node));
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
        if !is_within_focus || !is_bare(item) {
            return Ok(None);
        }
        let Some(parent) = doc.parent(item) else {
            return Ok(None);
        };

        let mut list = String::new();
        for sibling in doc.elements_in(parent) {
            self.evaluator.spend(1)?;
            if doc.local_name(sibling) != doc.local_name(item) || !is_bare(sibling) {
                continue;
            }
            let value = doc.simple_value(sibling.index).unwrap_or_default();
            if value.is_empty() {
                continue;
            }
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
        if let Some(node) = self.towards_guide(step, from, guide) {
            return Ok(Some(node));
        }
        if let Some(&node) = self.evaluator.step(step, &[from], 1)?.first() {
            return Ok(Some(node));
        }

        let predicates = key.into_iter().cloned().collect();
        let keyed = Step::new(step.axis, step.test.clone(), predicates);
        Ok(self.evaluator.step(&keyed, &[from], 1)?.first().copied())
    }

    /// Finds the node between `from` and `guide` that the step leads to.
    fn towards_guide(&self, step: &Step, from: Node, guide: Node) -> Option<Node> {
        let doc = self.evaluator.doc;
        if !doc.contains(from.index, guide.index) {
            return None;
        }

        let is_on_axis = |node| match step.axis {
            Axis::Child | Axis::Attribute => doc.parent(node) == Some(from),
            axis => axis.is_downward(),
        };
        doc.self_and_ancestors(guide)
            .take_while(|&node| node != from)
            .find(|&node| is_on_axis(node) && passes(doc, step.axis, &step.test, node))
    }

    fn name(&self, node: Node, label: Option<String>) -> String {
        let doc = self.evaluator.doc;
        let node = if doc.kind(node) == Kind::Text {
            doc.parent(node).unwrap_or(node)
        } else {
            node
        };
        let local_name = doc.local_name(node);
        // Beside a key, `VAL`, `value`, `field` and HTCondor's one-letter types add nothing.
        let is_generic = local_name.len() == 1
            || ["val", "value", "data", "field"]
                .iter()
                .any(|word| local_name.eq_ignore_ascii_case(word));
        match (label, doc.parent(node)) {
            (Some(label), _) if is_generic => label,
            (Some(label), _) => format!("{label} {local_name}"),
            (None, Some(parent))
                if parent != Node::ROOT && parent != self.focus && node != self.focus =>
            {
                format!("{} {local_name}", doc.local_name(parent))
            }
            (None, _) => local_name.to_owned(),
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

fn is_test_of_name(test: &Expr) -> bool {
    let Some((path, Expr::Text(_))) = test.as_equality() else {
        return false;
    };
    let [step] = &path.steps[..] else {
        return false;
    };
    step.axis == Axis::Attribute && step.test.local().is_some_and(|name| &*name.text == "name")
}

fn is_text_equality(test: &Expr) -> bool {
    matches!(test.as_equality(), Some((_, Expr::Text(_))))
}
