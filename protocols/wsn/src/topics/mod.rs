//! Topic expressions in the Simple, Concrete and Full dialects of WS-Topics.

mod path;

use std::collections::BTreeMap;

use path::{Prefixes, TopicPath};
use serde::{Deserialize, Serialize};
use xsieve_broker::{ViewPath as Topic, check_name};
use xsieve_formats::Markup;

use crate::namespaces::{BROKERED, WSNT};
use crate::soap::{Element, Fault, FaultName, Version};

const DIALECT_BASE: &str = "http://docs.oasis-open.org/wsn/t-1/TopicExpression/";
const MAX_BYTES: usize = 2000;

/// Each dialect can say all that the ones before it can.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Dialect {
    Simple,
    Concrete,
    Full,
}

impl Dialect {
    fn name(self) -> &'static str {
        match self {
            Self::Simple => "Simple",
            Self::Concrete => "Concrete",
            Self::Full => "Full",
        }
    }

    fn of(element: Element<'_>) -> Result<Self, Fault> {
        let Some(uri) = element.attribute("Dialect") else {
            return Ok(Self::Full);
        };
        match uri.strip_prefix(DIALECT_BASE) {
            Some("Simple") => Ok(Self::Simple),
            Some("Concrete") => Ok(Self::Concrete),
            Some("Full") => Ok(Self::Full),
            _ => {
                let reason =
                    format!("the dialect {uri} is not Simple, Concrete or Full of WS-Topics 1.3");
                Err(Fault::new(FaultName::TopicExpressionDialectUnknown, reason))
            }
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct TopicExpression {
    pub text: String,
    /// These are the namespaces that the text uses, by prefix.
    namespaces: BTreeMap<String, String>,
    /// This is set if the expression names just one topic.
    pub topic: Option<Topic>,
    /// This XPath is true of the document of each topic that the expression selects.
    pub xpath: String,
}

impl TopicExpression {
    pub fn read(element: Element<'_>) -> Result<Self, Fault> {
        let dialect = Dialect::of(element)?;

        let mut in_scope = BTreeMap::new();
        for (prefix, uri) in element.namespaces_in_scope() {
            // A default namespace that is the message's own was not meant for the topic.
            if prefix.is_empty() && is_namespace_of_the_message(uri) {
                continue;
            }
            in_scope.insert(prefix.into(), uri.into());
        }
        Self::parse(&element.text(), dialect, &in_scope)
    }

    /// Parses an expression in the Full dialect.
    pub fn full(text: &str, namespaces: &BTreeMap<String, String>) -> Result<Self, Fault> {
        Self::parse(text.trim(), Dialect::Full, namespaces)
    }

    fn parse(
        text: &str,
        dialect: Dialect,
        in_scope: &BTreeMap<String, String>,
    ) -> Result<Self, Fault> {
        if text.len() > MAX_BYTES {
            return Err(invalid("…", &format!("is longer than {MAX_BYTES} bytes")));
        }

        let mut prefixes = Prefixes::new(in_scope);
        let mut paths = Vec::new();
        for alternative in text.split('|') {
            let path = TopicPath::parse(alternative.trim(), &mut prefixes);
            paths.push(path.map_err(|cause| invalid(text, cause))?);
        }

        let topic = match &paths[..] {
            [only] => only.topic.clone(),
            _ => None,
        };
        let xpaths: Vec<String> = paths.into_iter().map(|path| path.xpath).collect();
        let expression = Self {
            text: text.into(),
            namespaces: prefixes.used,
            topic,
            xpath: xpaths.join(" or "),
        };
        expression.check(dialect)?;
        Ok(expression)
    }

    fn check(&self, declared: Dialect) -> Result<(), Fault> {
        let needed = self.simplest_dialect();
        if needed > declared {
            let cause = format!("needs the dialect {}", needed.name());
            return Err(invalid(&self.text, &cause));
        }

        if let Some(topic) = &self.topic
            && let Err(error) = check_name("a topic's view", &topic.view_name())
        {
            return Err(Fault::new(FaultName::TopicNotSupported, error.to_string()));
        }
        Ok(())
    }

    /// Makes an expression that is only to be written, and so has no XPath.
    pub fn naming(topic: &Topic) -> Self {
        let mut text = topic.path.clone();
        let mut namespaces = BTreeMap::new();
        if !topic.namespace.is_empty() {
            text.insert_str(0, "t:");
            namespaces.insert("t".into(), topic.namespace.clone());
        }
        Self {
            text,
            namespaces,
            topic: Some(topic.clone()),
            xpath: String::new(),
        }
    }

    fn simplest_dialect(&self) -> Dialect {
        match &self.topic {
            Some(topic) if topic.path.contains('/') => Dialect::Concrete,
            Some(_) => Dialect::Simple,
            None => Dialect::Full,
        }
    }

    pub fn into_single_topic(self) -> Result<Topic, Fault> {
        self.topic.ok_or_else(|| {
            let reason = format!("{:?} can select more than one topic", self.text);
            Fault::new(FaultName::MultipleTopicsSpecified, reason)
        })
    }

    /// Writes it as the element of WS-BaseNotification that has this local name.
    pub fn write(&self, xml: &mut Markup, name: &str) {
        // The element's own prefix must not be one that the expression binds.
        let mut element_prefix = String::from("wsnt");
        while self.namespaces.contains_key(&element_prefix) {
            element_prefix.push('_');
        }
        xml.open(&format!("{element_prefix}:{name}"));
        if element_prefix != "wsnt" {
            xml.attribute(&format!("xmlns:{element_prefix}"), WSNT);
        }

        for (prefix, uri) in &self.namespaces {
            if prefix.is_empty() {
                xml.attribute("xmlns", uri);
            } else {
                xml.attribute(&format!("xmlns:{prefix}"), uri);
            }
        }

        let dialect = self.simplest_dialect().name();
        xml.attribute("Dialect", &format!("{DIALECT_BASE}{dialect}"));
        xml.text(&self.text).close();
    }
}

fn is_namespace_of_the_message(uri: &str) -> bool {
    uri == WSNT || uri == BROKERED || Version::of_namespace(uri).is_some()
}

fn invalid(text: &str, cause: &str) -> Fault {
    let reason = format!("the topic expression {text:?} {cause}");
    Fault::new(FaultName::InvalidTopicExpression, reason)
}

#[cfg(test)]
mod tests {
    use xsieve_filter::{Node, XPath};

    use super::*;

    const TOPICS: [&str; 7] = ["a", "a/b", "a/b/c", "a/c", "b", "t:a", "t:a/b"];

    fn parse(text: &str, dialect: Dialect) -> Result<TopicExpression, Fault> {
        let in_scope = BTreeMap::from([("t".into(), "urn:t".into())]);
        TopicExpression::parse(text, dialect, &in_scope)
    }

    fn selected_by(text: &str) -> String {
        let expression = parse(text, Dialect::Full).unwrap();
        let xpath = XPath::new(&expression.xpath).unwrap();

        let mut selected = Vec::new();
        for name in TOPICS {
            let topic = parse(name, Dialect::Concrete).unwrap().topic.unwrap();
            if xpath.on(&topic.document()).boolean(Node::ROOT).unwrap() {
                selected.push(name);
            }
        }
        selected.join(" ")
    }

    #[test]
    fn each_expression_selects_its_topics() {
        assert_eq!(selected_by("a"), "a");
        assert_eq!(selected_by("t:a/t:b"), "t:a/b");
        assert_eq!(selected_by("*"), "a b");
        assert_eq!(selected_by("a/*"), "a/b a/c");
        assert_eq!(selected_by("a//."), "a a/b a/b/c a/c");
        assert_eq!(selected_by("a//*"), "a/b a/b/c a/c");
        assert_eq!(selected_by("//c"), "a/b/c a/c");
        assert_eq!(selected_by("t://*"), "t:a t:a/b");
        assert_eq!(selected_by("a/*/c | b|t:a/."), "a/b/c b t:a");
    }

    #[test]
    fn a_malformed_expression_is_refused() {
        let malformed = [
            "", "/a", "a/", "a///b", ".", "x:a", "a[1]", "a/t:b", "a|", "a b", "_a",
        ];
        for text in malformed {
            assert!(parse(text, Dialect::Full).is_err(), "{text}");
        }
    }

    #[test]
    fn an_expression_must_keep_to_its_dialect() {
        assert!(parse("a/b", Dialect::Simple).is_err());
        assert!(parse("a/*", Dialect::Concrete).is_err());
    }
}
