//! The core function library of XPath 1.0, and xsieve's additions.

use std::borrow::Cow;
use std::ops::Range;

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::Offset;

use super::ast::{Expr, Literal, Type};
use super::eval::{Context, Evaluated, Evaluator};
use super::memo::{NodeList, NodeSet};
use super::signatures::Function;
use crate::xml::chars::{trim, words};
use crate::{Node, number};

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
                let language = self
                    .language(at.node)?
                    .map(|language| language.to_ascii_lowercase());
                language.is_some_and(|own| {
                    own.strip_prefix(&wanted)
                        .is_some_and(|rest| rest.is_empty() || rest.starts_with('-'))
                })
            }
            (Function::Matches, [text, Expr::Text(slot)]) => {
                let text = self.text(text, at)?;
                self.spend_on_text(text.len() * 8)?;
                matches!(&self.literals[*slot], Literal::Pattern(regex) if regex.is_match(&text))
            }
            (_, [text, part]) => {
                let (text, part) = (self.text(text, at)?, self.text(part, at)?);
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
        Ok(match function {
            Function::Count => self.nodes(argument, at)?.len() as f64,
            Function::Sum => {
                let nodes = self.nodes(argument, at)?;
                match self.summary(&nodes)? {
                    Some(summary) => summary.sum,
                    None => nodes.iter().try_fold(0.0, |sum, &node| {
                        Ok(sum + number::parse(&self.value_of(node)?))
                    })?,
                }
            }
            Function::StringLength => self.text(argument, at)?.chars().count() as f64,
            Function::LeadingNumber => number::leading(&self.text(argument, at)?),
            Function::Epoch => epoch(&self.text(argument, at)?).unwrap_or(f64::NAN),
            Function::Floor => self.number(argument, at)?.floor(),
            Function::Ceiling => self.number(argument, at)?.ceil(),
            Function::Round => number::round(self.number(argument, at)?),
            _ => self.number(argument, at)?,
        })
    }

    pub(super) fn text_call(
        &mut self,
        function: Function,
        arguments: &[Expr],
        at: Context,
    ) -> Evaluated<Cow<'a, str>> {
        let doc = self.doc;
        if function.needs_nodes() {
            let name = self.first(&arguments[0], at)?.map(|node| match function {
                Function::LocalName => doc.local_name(node),
                Function::NamespaceUri => doc.namespace_uri(node),
                _ => doc.qualified_name(node),
            });
            return Ok(name.unwrap_or_default().into());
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
            (Function::Concat, rest) => rest
                .iter()
                .try_fold(text.into_owned(), |mut all, part| {
                    let part = self.text(part, at)?;
                    self.spend_on_text(part.len() * 4)?;
                    all.push_str(&part);
                    Ok(all)
                })?
                .into(),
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
                let offset = |position: f64| {
                    text.char_indices()
                        .nth((position - 1.0) as usize)
                        .map_or(text.len(), |at| at.0)
                };
                let range = if start < end {
                    offset(start)..offset(end)
                } else {
                    0..0
                };
                slice(text, range)
            }
            (Function::Translate, [from, to]) => {
                let (from, to) = (self.text(from, at)?, self.text(to, at)?);
                self.spend(from.len())?;
                translate(&text, &from, &to).into()
            }
            (Function::NormalizeSpace, _) => words(&text).collect::<Vec<_>>().join(" ").into(),
            (Function::LowerCase, _) => text.to_lowercase().into(),
            (Function::UpperCase, _) => text.to_uppercase().into(),
            _ => text,
        })
    }

    pub(super) fn id(&mut self, argument: &Expr, at: Context) -> Evaluated<NodeSet> {
        let doc = self.doc;
        let mut found = NodeList::new();
        let mut look_up = |this: &mut Self, ids: &str| {
            this.spend_on_text(ids.len() * 8)?;
            this.gather(
                &words(ids)
                    .filter_map(|id| doc.element_with_id(id))
                    .collect::<NodeList>(),
                &mut found,
            )
        };
        if argument.kind() == Type::Nodes {
            for &node in self.nodes(argument, at)?.iter() {
                let ids = self.value_of(node)?;
                look_up(self, &ids)?;
            }
        } else {
            let ids = self.text(argument, at)?;
            look_up(self, &ids)?;
        }
        Ok(NodeSet::sorted(found))
    }

    fn language(&mut self, node: Node) -> Evaluated<Option<Cow<'a, str>>> {
        let doc = self.doc;
        for holder in std::iter::successors(Some(node), |&node| doc.parent(node)) {
            self.spend(1 + doc.attributes(holder.index).len())?;
            if let Some(attribute) = doc
                .attributes(holder.index)
                .find(|&attribute| doc.is_xml_lang(attribute))
            {
                return self.value_of(Node::at(attribute)).map(Some);
            }
        }
        Ok(None)
    }
}

fn slice(text: Cow<'_, str>, range: Range<usize>) -> Cow<'_, str> {
    match text {
        Cow::Borrowed(text) => text[range].into(),
        Cow::Owned(text) => text[range].to_owned().into(),
    }
}

fn translate(text: &str, from: &str, to: &str) -> String {
    let mut table: Vec<(char, Option<char>)> = from
        .chars()
        .zip(to.chars().map(Some).chain(std::iter::repeat(None)))
        .collect();
    // The sort is stable, so a character's first mention is the one kept.
    table.sort_by_key(|entry| entry.0);
    table.dedup_by_key(|entry| entry.0);
    text.chars()
        .filter_map(|c| {
            table
                .binary_search_by_key(&c, |entry| entry.0)
                .map_or(Some(c), |at| table[at].1)
        })
        .collect()
}

/// Seconds since 1970 of an RFC 3339 or RFC 2822 time, of `ctime`'s format, or of a number. No zone
/// means UTC.
fn epoch(text: &str) -> Option<f64> {
    let text = trim(text);
    let seconds = number::parse(text);
    if !seconds.is_nan() {
        return Some(seconds);
    }
    let time = text.parse::<Timestamp>().ok().or_else(|| {
        let civil = text
            .parse::<DateTime>()
            .or_else(|_| DateTime::strptime("%a %b %e %H:%M:%S %Y", text));
        match civil {
            Ok(civil) => Offset::UTC.to_timestamp(civil).ok(),
            Err(_) => jiff::fmt::rfc2822::DateTimeParser::new()
                .relaxed_weekday(true)
                .parse_timestamp(text)
                .ok(),
        }
    })?;
    Some(time.as_duration().as_secs_f64())
}
