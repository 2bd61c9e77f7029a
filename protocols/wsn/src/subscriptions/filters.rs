//! The filters of a Subscribe, as the XPath expressions that the broker takes.

use std::collections::BTreeMap;

use xsieve_broker::ViewPath as Topic;
use xsieve_filter::{Options, XPath};

use crate::namespaces::WSNT;
use crate::soap::{Element, Fault, FaultName};
use crate::topics::TopicExpression;

const XPATH_DIALECT: &str = "http://www.w3.org/TR/1999/REC-xpath-19991116";
const MAX_NAME_CHARS: usize = 200;

/// A message must pass all of them.
#[derive(Default)]
pub(super) struct Filters {
    topics: Vec<TopicExpression>,
    /// Each tests a message's content, and is written with its brackets.
    predicates: Vec<String>,
    /// These are the prefixes that the predicates use.
    pub namespaces: BTreeMap<String, String>,
}

impl Filters {
    pub fn read(subscribe: Element<'_>) -> Result<Self, Fault> {
        let mut filters = Self::default();
        for filter in subscribe.elements_within("Filter") {
            if filter.is(WSNT, "TopicExpression") {
                filters.topics.push(TopicExpression::read(filter)?);
            } else if filter.is(WSNT, "MessageContent") {
                filters.add_content_filter(filter)?;
            } else {
                let name = FaultName::InvalidFilter;
                return Err(Fault::of_unsupported(name, "wsnt:UnknownFilter", filter));
            }
        }
        Ok(filters)
    }

    fn add_content_filter(&mut self, filter: Element<'_>) -> Result<(), Fault> {
        if let Some(dialect) = filter.attribute("Dialect")
            && dialect != XPATH_DIALECT
        {
            let reason = format!("the dialect {dialect} is not XPath 1.0, {XPATH_DIALECT}");
            return Err(invalid_content(reason));
        }

        let text = filter.text();
        let mut options = Options::new();
        for (prefix, uri) in filter.namespaces_in_scope() {
            let is_used = !prefix.is_empty() && text.contains(&format!("{prefix}:"));
            if is_used {
                self.bind(prefix, uri)?;
                options = options.namespace(prefix, uri);
            }
        }

        XPath::with_options(&text, &options).map_err(|error| invalid_content(error.to_string()))?;
        self.predicates.push(format!("[boolean({text})]"));
        Ok(())
    }

    /// The predicates become one expression, in which a prefix can have only one meaning.
    fn bind(&mut self, prefix: &str, uri: &str) -> Result<(), Fault> {
        let earlier = self.namespaces.insert(prefix.into(), uri.into());
        if earlier.is_some_and(|earlier| earlier != uri) {
            let reason = format!("two filters bind the prefix {prefix} differently");
            return Err(invalid_content(reason));
        }
        Ok(())
    }

    pub fn xpath(&self) -> String {
        format!("/*{}", self.predicates.concat())
    }

    /// A subscription to one topic joins the automaton of that topic's view. Any other shares the
    /// automaton of the subscriptions to all views.
    pub fn single_topic(&self) -> Option<Topic> {
        self.topics
            .iter()
            .find_map(|expression| expression.topic.clone())
    }

    /// Gives the test that a topic must pass, unless [`Self::single_topic`] says all there is.
    pub fn view_selector(&self) -> Option<String> {
        match &self.topics[..] {
            [] => None,
            [only] if only.topic.is_some() => None,
            expressions => {
                let tests: Vec<String> = expressions
                    .iter()
                    .map(|expression| format!("({})", expression.xpath))
                    .collect();
                Some(tests.join(" and "))
            }
        }
    }

    pub fn subscription_name(&self) -> String {
        let texts: Vec<&str> = self
            .topics
            .iter()
            .map(|expression| expression.text.as_str())
            .collect();
        let name = if texts.is_empty() {
            "SOAP: every topic".into()
        } else {
            format!("SOAP: {}", texts.join(" and "))
        };

        let words: Vec<&str> = name.split_whitespace().collect();
        words.join(" ").chars().take(MAX_NAME_CHARS).collect()
    }
}

fn invalid_content(reason: String) -> Fault {
    Fault::new(FaultName::InvalidMessageContentExpression, reason)
}
