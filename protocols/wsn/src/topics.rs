//! Topic expressions in the Simple, Concrete and Full dialects of WS-Topics.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use xsieve_broker::{ViewPath as Topic, check_name};
use xsieve_formats::inspect::literal;
use xsieve_formats::{Markup, is_name};

use crate::envelope::{BROKERED, Element, Version, WSNT};
use crate::faults::Fault;

const DIALECTS: &str = "http://docs.oasis-open.org/wsn/t-1/TopicExpression/";
const LONGEST: usize = 2000;

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
enum Dialect {
    Simple,
    Concrete,
    Full,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Expression {
    pub text: String,
    /// Those that it uses, by prefix.
    namespaces: BTreeMap<String, String>,
    /// The one that it names, if it names just one.
    pub topic: Option<Topic>,
    /// True of the documents of the topics that it selects.
    pub xpath: String,
}

fn invalid(text: &str, cause: &str) -> Fault {
    Fault::new(
        "InvalidTopicExpression",
        format!("the topic expression {text:?} {cause}"),
    )
}

/// One alternative, as an XPath to its topics, and as a topic if it has no wildcard.
fn read_path(
    path: &str,
    resolve: &mut impl FnMut(&str) -> Option<String>,
) -> Result<(String, Option<Topic>), &'static str> {
    let has_prefix = |parts: &(&str, &str)| !parts.0.contains('/');
    let (prefix, rest) = path
        .split_once(':')
        .filter(has_prefix)
        .unwrap_or(("", path));
    let namespace = resolve(prefix).ok_or("has a prefix that is not bound")?;
    let (mut xpath, mut names, mut is_concrete) = (String::new(), Vec::new(), true);
    let steps: Vec<&str> = rest
        .strip_prefix("//")
        .map_or(rest, |_| &rest[1..])
        .split('/')
        .collect();
    for (at, &step) in steps.iter().enumerate() {
        let local = match step.split_once(':') {
            Some((prefix, local)) if resolve(prefix).as_ref() == Some(&namespace) => local,
            Some(_) => {
                return Err(
                    "has a child topic in another namespace than its root's, which is not supported",
                );
            }
            None => step,
        };
        let is_gap = local.is_empty()
            && steps.get(at + 1).is_some_and(|next| !next.is_empty())
            && (at > 0 || rest.starts_with("//"));
        if !(is_name(local) || is_gap || local == "*" || local == "." && at > 0) {
            return Err("is not a path of names");
        }
        is_concrete &= is_name(local);
        xpath.extend(["/", local]);
        names.push(local);
    }
    let xpath = format!(
        "/*[@namespace = {}] and {xpath}/@topic",
        literal(&namespace)
    );
    Ok((
        xpath,
        is_concrete.then(|| Topic {
            namespace,
            path: names.join("/"),
        }),
    ))
}

impl Expression {
    pub fn read(element: Element<'_>) -> Result<Self, Fault> {
        let dialect = element.attribute("Dialect");
        let dialect = match dialect.as_deref().map(|own| own.strip_prefix(DIALECTS)) {
            Some(Some("Simple")) => Dialect::Simple,
            Some(Some("Concrete")) => Dialect::Concrete,
            Some(Some("Full")) | None => Dialect::Full,
            _ => {
                let reason = format!(
                    "the dialect {} is not Simple, Concrete or Full of WS-Topics 1.3",
                    dialect.unwrap_or_default()
                );
                return Err(Fault::new("TopicExpressionDialectUnknown", reason));
            }
        };
        // A default namespace that is the message's own was not meant for the topic.
        let is_meant = |(prefix, uri): &(&str, &str)| {
            !prefix.is_empty()
                || ![
                    WSNT,
                    BROKERED,
                    Version::Soap11.namespace(),
                    Version::Soap12.namespace(),
                ]
                .contains(uri)
        };
        let scope = element
            .doc
            .namespaces_at(element.node)
            .filter(is_meant)
            .map(|(prefix, uri)| (prefix.into(), uri.into()));
        Self::parse(&element.text(), dialect, &scope.collect())
    }

    pub fn full(text: &str, namespaces: &BTreeMap<String, String>) -> Result<Self, Fault> {
        Self::parse(text.trim(), Dialect::Full, namespaces)
    }

    fn parse(
        text: &str,
        dialect: Dialect,
        scope: &BTreeMap<String, String>,
    ) -> Result<Self, Fault> {
        if text.len() > LONGEST {
            return Err(invalid("…", "is longer than 2000 bytes"));
        }
        let mut namespaces = BTreeMap::new();
        let mut resolve = |prefix: &str| {
            let uri = scope
                .get(prefix)
                .cloned()
                .or(prefix.is_empty().then(String::new))?;
            namespaces.extend((!uri.is_empty()).then(|| (prefix.to_owned(), uri.clone())));
            Some(uri)
        };
        let paths = text
            .split('|')
            .map(|path| read_path(path.trim(), &mut resolve))
            .collect::<Result<Vec<_>, _>>();
        let (xpaths, topics): (Vec<_>, Vec<_>) = paths
            .map_err(|cause| invalid(text, cause))?
            .into_iter()
            .unzip();
        let topic = if let [only] = &topics[..] {
            only.clone()
        } else {
            None
        };
        let own = Self {
            text: text.into(),
            namespaces,
            topic,
            xpath: xpaths.join(" or "),
        };
        if own.dialect() > dialect {
            return Err(invalid(
                text,
                &format!("needs the dialect {:?}", own.dialect()),
            ));
        }
        let unfit = own
            .topic
            .as_ref()
            .and_then(|topic| check_name("a topic's view", &topic.view_name()).err());
        unfit.map_or(Ok(own), |error| {
            Err(Fault::new("TopicNotSupported", error.to_string()))
        })
    }

    pub fn of(topic: &Topic) -> Self {
        let is_plain = topic.namespace.is_empty();
        let namespaces = (!is_plain)
            .then(|| ("t".into(), topic.namespace.clone()))
            .into_iter()
            .collect();
        let text = if is_plain {
            topic.path.clone()
        } else {
            format!("t:{}", topic.path)
        };
        Self {
            text,
            namespaces,
            topic: Some(topic.clone()),
            xpath: String::new(),
        }
    }

    /// The simplest that can say it.
    fn dialect(&self) -> Dialect {
        self.topic.as_ref().map_or(Dialect::Full, |topic| {
            if topic.path.contains('/') {
                Dialect::Concrete
            } else {
                Dialect::Simple
            }
        })
    }

    /// For an operation that takes one topic.
    pub fn single(self) -> Result<Topic, Fault> {
        let several = || {
            Fault::new(
                "MultipleTopicsSpecified",
                format!("{:?} can select more than one topic", self.text),
            )
        };
        self.topic.clone().ok_or_else(several)
    }

    /// As an element of WS-BaseNotification, whose own prefix cannot be one of the expression's.
    pub fn write(&self, xml: &mut Markup, name: &str) {
        let prefix = (1..)
            .map(|count| format!("wsnt{}", "_".repeat(count - 1)))
            .find(|own| !self.namespaces.contains_key(own));
        let prefix = prefix.unwrap_or_default();
        xml.open(&format!("{prefix}:{name}")).optional(
            &format!("xmlns:{prefix}"),
            (prefix != "wsnt").then_some(WSNT),
        );
        for (prefix, uri) in &self.namespaces {
            xml.attribute(format!("xmlns:{prefix}").trim_end_matches(':'), uri);
        }
        xml.attribute("Dialect", &format!("{DIALECTS}{:?}", self.dialect()))
            .text(&self.text)
            .close();
    }
}

#[cfg(test)]
mod tests {
    use xsieve_filter::{Node, XPath};

    use super::*;

    #[test]
    fn each_expression_selects_its_topics() {
        let scope = BTreeMap::from([("t".into(), "urn:t".into())]);
        let topics = ["a", "a/b", "a/b/c", "a/c", "b", "t:a", "t:a/b"];
        for (text, selected) in [
            ("a", "a"),
            ("t:a/t:b", "t:a/b"),
            ("*", "a b"),
            ("a/*", "a/b a/c"),
            ("a//.", "a a/b a/b/c a/c"),
            ("a//*", "a/b a/b/c a/c"),
            ("//c", "a/b/c a/c"),
            ("t://*", "t:a t:a/b"),
            ("a/*/c | b|t:a/.", "a/b/c b t:a"),
        ] {
            let xpath = XPath::new(&Expression::full(text, &scope).unwrap().xpath).unwrap();
            let is_selected = |topic: &&str| {
                xpath
                    .on(&Expression::full(topic, &scope)
                        .unwrap()
                        .topic
                        .unwrap()
                        .document())
                    .boolean(Node::ROOT)
                    .unwrap()
            };
            assert_eq!(
                topics
                    .into_iter()
                    .filter(is_selected)
                    .collect::<Vec<_>>()
                    .join(" "),
                selected,
                "{text}"
            );
        }
        for text in [
            "", "/a", "a/", "a///b", ".", "x:a", "a[1]", "a/t:b", "a|", "a b", "_a",
        ] {
            assert!(Expression::full(text, &scope).is_err(), "{text}");
        }
        assert!(
            Expression::parse("a/b", Dialect::Simple, &scope).is_err()
                && Expression::parse("a/*", Dialect::Concrete, &scope).is_err()
        );
    }
}
