//! The core function library of XPath 1.0, and xsieve's additions.

use std::borrow::Cow;
use std::ops::Range;

use super::amounts;
use super::ast::{Expr, Literal, Type};
use super::eval::{Context, Evaluated, Evaluator};
use super::memo::{NodeList, NodeSet};
use super::picture::Picture;
use super::signatures::Function;
use crate::xml::Kind;
use crate::xml::chars::words;
use crate::{Node, number, times, units};

impl<'a> Evaluator<'a, '_> {
    pub(super) fn boolean_call(
        &mut self,
        function: Function,
        arguments: &[Expr],
        at: Context,
    ) -> Evaluated<bool> {
        Ok(match (function, arguments) {
            (Function::Boolean, [value]) => self.boolean(value, at)?,
            (Function::Not, [value]) => !self.boolean(value, at)?,
            (Function::Lang, [wanted]) => {
                let wanted = self.text(wanted, at)?.to_ascii_lowercase();
                match self.language(at.node)? {
                    Some(language) => is_language(&language.to_ascii_lowercase(), &wanted),
                    None => false,
                }
            }
            (Function::Matches, [text, Expr::Text(id)]) => {
                let text = self.text(text, at)?;
                self.spend_on_text(text.len() * 8)?;
                match &self.literals[id.as_usize()] {
                    Literal::Pattern(regex) => regex.is_match(&text),
                    _ => false,
                }
            }
            (_, [text, part]) => {
                let text = self.text(text, at)?;
                let part = self.text(part, at)?;
                match function {
                    Function::StartsWith => text.starts_with(&*part),
                    Function::EndsWith => text.ends_with(&*part),
                    _ => text.contains(&*part),
                }
            }
            _ => function == Function::True,
        })
    }

    pub(super) fn number_call(
        &mut self,
        function: Function,
        arguments: &[Expr],
        at: Context,
    ) -> Evaluated<f64> {
        self.spend(1)?;
        let Some(argument) = arguments.first() else {
            return Ok(match function {
                Function::Last => at.size as f64,
                Function::Position => at.position as f64,
                _ => self.doc.time(),
            });
        };

        if function.is_aggregate() && self.lacks_all_data(arguments) {
            return Ok(f64::NAN);
        }
        Ok(match function {
            Function::Count => self.nodes(argument, at)?.len() as f64,
            Function::Sum => self.sum(argument, at)?,
            Function::Min | Function::Max | Function::Avg => {
                self.statistic(function, arguments, at)?
            }
            Function::Abs => self.number(argument, at)?.abs(),
            Function::StringLength => self.text(argument, at)?.chars().count() as f64,
            Function::LeadingNumber => number::leading(&self.text(argument, at)?),
            Function::Epoch => times::epoch(&self.text(argument, at)?).unwrap_or(f64::NAN),
            Function::Bytes => self.amount(argument, at, units::bytes)?,
            Function::Seconds => self.amount(argument, at, units::seconds)?,
            Function::Floor => self.number(argument, at)?.floor(),
            Function::Ceiling => self.number(argument, at)?.ceil(),
            Function::Round => number::round(self.number(argument, at)?),
            _ => self.number(argument, at)?,
        })
    }

    /// Evaluates `bytes()` or `seconds()`, whose text `read` understands.
    fn amount(
        &mut self,
        argument: &Expr,
        at: Context,
        read: fn(&str) -> Option<f64>,
    ) -> Evaluated<f64> {
        if argument.kind() != Type::Nodes {
            return Ok(read(&self.text(argument, at)?).unwrap_or(f64::NAN));
        }
        let Some(node) = self.first(argument, at)? else {
            return Ok(f64::NAN);
        };

        let text = self.value_of(node)?;
        let count = number::parse(&text);
        let amount = match self.unit_of(node)? {
            // A unit may be a multiple, as a block of `512B` is.
            Some(unit) if !count.is_nan() => {
                let one = read(&unit).or_else(|| read(&format!("1{unit}")));
                one.map(|one| count * one)
            }
            _ => read(&text),
        };
        Ok(amount.unwrap_or(f64::NAN))
    }

    /// The attribute `unit` or `units` of the element that holds a value.
    pub(super) fn unit_of(&mut self, value: Node) -> Evaluated<Option<Cow<'a, str>>> {
        let doc = self.doc;
        let holder = match doc.parent(value) {
            Some(parent) if doc.kind(value) != Kind::Element => parent,
            _ => value,
        };
        for attribute in doc.attributes_of(holder) {
            self.spend(1)?;
            let name = doc.local_name(attribute);
            if name.eq_ignore_ascii_case("unit") || name.eq_ignore_ascii_case("units") {
                return self.value_of(attribute).map(Some);
            }
        }
        Ok(None)
    }

    fn sum(&mut self, nodes: &Expr, at: Context) -> Evaluated<f64> {
        let nodes = self.nodes(nodes, at)?;
        if let Some(summary) = self.summary(&nodes)? {
            return Ok(summary.sum);
        }

        let mut sum = 0.0;
        for &node in nodes.iter() {
            sum += number::parse(&self.value_of(node)?);
        }
        Ok(sum)
    }

    /// Evaluates `min()`, `max()` or `avg()`. As in a sum, one value that is no number makes it NaN.
    fn statistic(&mut self, function: Function, arguments: &[Expr], at: Context) -> Evaluated<f64> {
        let mut values = Vec::new();
        for argument in arguments {
            if argument.kind() != Type::Nodes {
                values.push(self.number(argument, at)?);
                continue;
            }
            for &node in self.nodes(argument, at)?.iter() {
                values.push(number::parse(&self.value_of(node)?));
            }
        }
        if values.is_empty() || values.iter().any(|value| value.is_nan()) {
            return Ok(f64::NAN);
        }

        Ok(match function {
            Function::Min => values.into_iter().fold(f64::INFINITY, f64::min),
            Function::Max => values.into_iter().fold(f64::NEG_INFINITY, f64::max),
            _ => values.iter().sum::<f64>() / values.len() as f64,
        })
    }

    fn format_number(&mut self, arguments: &[Expr], at: Context) -> Evaluated<String> {
        let number = self.number(&arguments[0], at)?;
        let picture = self.text(&arguments[1], at)?;
        self.spend_on_text(picture.len() * 4)?;
        Ok(Picture::read(&picture).format(number))
    }

    pub(super) fn text_call(
        &mut self,
        function: Function,
        arguments: &[Expr],
        at: Context,
    ) -> Evaluated<Cow<'a, str>> {
        if function.needs_nodes() {
            return Ok(self.name(function, &arguments[0], at)?.into());
        }

        match (function, arguments) {
            (Function::FormatNumber, _) => return Ok(self.format_number(arguments, at)?.into()),
            (Function::FormatBytes, [size]) => {
                return Ok(amounts::bytes(self.number(size, at)?).into());
            }
            (Function::FormatSeconds, [duration]) => {
                return Ok(amounts::seconds(self.number(duration, at)?).into());
            }
            (Function::If, [test, if_true, if_false]) => {
                let chosen = if self.boolean(test, at)? {
                    if_true
                } else {
                    if_false
                };
                return self.text(chosen, at);
            }
            _ => {}
        }

        let text = self.text(&arguments[0], at)?;
        if !matches!(
            function,
            Function::String | Function::SubstringBefore | Function::SubstringAfter
        ) {
            // These build a new string, or go through it a character at a time.
            self.spend_on_text(text.len() * 4)?;
        }

        Ok(match (function, &arguments[1..]) {
            (Function::Concat, rest) => self.concat(text.into_owned(), rest, at)?.into(),
            (Function::SubstringBefore | Function::SubstringAfter, [separator]) => {
                let separator = self.text(separator, at)?;
                let range = match text.find(&*separator) {
                    Some(found) if function == Function::SubstringBefore => 0..found,
                    Some(found) => found + separator.len()..text.len(),
                    None => 0..0,
                };
                slice(text, range)
            }
            (Function::Substring, [start, length @ ..]) => {
                let start = number::round(self.number(start, at)?);
                let end = match length {
                    [length] => start + number::round(self.number(length, at)?),
                    _ => f64::INFINITY,
                };
                let range = character_range(&text, start, end);
                slice(text, range)
            }
            (Function::Translate, [from, to]) => {
                let from = self.text(from, at)?;
                let to = self.text(to, at)?;
                self.spend(from.len())?;
                translate(&text, &from, &to).into()
            }
            (Function::NormalizeSpace, _) => words(&text).collect::<Vec<_>>().join(" ").into(),
            (Function::LowerCase, _) => text.to_lowercase().into(),
            (Function::UpperCase, _) => text.to_uppercase().into(),
            _ => text,
        })
    }

    /// Evaluates `name()`, `local-name()` or `namespace-uri()`.
    fn name(&mut self, function: Function, nodes: &Expr, at: Context) -> Evaluated<&'a str> {
        let doc = self.doc;
        let Some(node) = self.first(nodes, at)? else {
            return Ok("");
        };
        Ok(match function {
            Function::LocalName => doc.local_name(node),
            Function::NamespaceUri => doc.namespace_uri(node),
            _ => doc.qualified_name(node),
        })
    }

    fn concat(&mut self, mut all: String, parts: &[Expr], at: Context) -> Evaluated<String> {
        for part in parts {
            let part = self.text(part, at)?;
            self.spend_on_text(part.len() * 4)?;
            all.push_str(&part);
        }
        Ok(all)
    }

    pub(super) fn id(&mut self, argument: &Expr, at: Context) -> Evaluated<NodeSet> {
        let mut found = NodeList::new();
        if argument.kind() == Type::Nodes {
            for &node in self.nodes(argument, at)?.iter() {
                let ids = self.value_of(node)?;
                self.gather_ids(&ids, &mut found)?;
            }
        } else {
            let ids = self.text(argument, at)?;
            self.gather_ids(&ids, &mut found)?;
        }
        Ok(NodeSet::sorted(found))
    }

    fn gather_ids(&mut self, ids: &str, found: &mut NodeList) -> Evaluated<()> {
        self.spend_on_text(ids.len() * 8)?;
        let elements: NodeList = words(ids)
            .filter_map(|id| self.doc.element_with_id(id))
            .collect();
        self.gather(&elements, found)
    }

    /// Returns the nearest `xml:lang` at or above `node`.
    fn language(&mut self, node: Node) -> Evaluated<Option<Cow<'a, str>>> {
        let doc = self.doc;
        for holder in doc.self_and_ancestors(node) {
            let mut attributes = doc.attributes(holder.index);
            self.spend(1 + attributes.len())?;
            if let Some(attribute) = attributes.find(|&attribute| doc.is_xml_lang(attribute)) {
                return self.value_of(Node::at(attribute)).map(Some);
            }
        }
        Ok(None)
    }
}

/// Whether `language` is `wanted` or a dialect of it, as `en-gb` is of `en`.
fn is_language(language: &str, wanted: &str) -> bool {
    match language.strip_prefix(wanted) {
        Some(rest) => rest.is_empty() || rest.starts_with('-'),
        None => false,
    }
}

/// Returns the bytes of the characters from position `start` up to `end`, which count from 1.
fn character_range(text: &str, start: f64, end: f64) -> Range<usize> {
    let offset = |position: f64| match text.char_indices().nth((position - 1.0) as usize) {
        Some((offset, _)) => offset,
        None => text.len(),
    };
    // A position that is NaN fails this test too.
    if start < end {
        offset(start)..offset(end)
    } else {
        0..0
    }
}

fn slice(text: Cow<'_, str>, range: Range<usize>) -> Cow<'_, str> {
    match text {
        Cow::Borrowed(text) => text[range].into(),
        Cow::Owned(text) => text[range].to_owned().into(),
    }
}

fn translate(text: &str, from: &str, to: &str) -> String {
    // A character beyond the end of `to` has no replacement, and is dropped.
    let replacements = to.chars().map(Some).chain(std::iter::repeat(None));
    let mut table: Vec<(char, Option<char>)> = from.chars().zip(replacements).collect();
    // The sort is stable, so a character's first mention is the one kept.
    table.sort_by_key(|entry| entry.0);
    table.dedup_by_key(|entry| entry.0);

    let replace = |c| match table.binary_search_by_key(&c, |entry| entry.0) {
        Ok(at) => table[at].1,
        Err(_) => Some(c),
    };
    text.chars().filter_map(replace).collect()
}
