//! The values that a statement gets for one item of a report.

use xsieve_engine::codec::to_json;
use xsieve_engine::{Error, Result};
use xsieve_filter::{Document, Node, Options, XPath};
use xsieve_notifiers::{Item, Report, Status};

/// A value is text, or NULL.
pub(crate) type Values = Vec<Option<String>>;

/// Each is an XPath on the item's event, in which variables give the item's other fields.
pub struct Parameters(Vec<String>);

fn variables(report: &Report, item: &Item) -> Options {
    let text = |field: &Option<String>| field.clone().unwrap_or_default();
    Options::new()
        .variable("report", &report.id)
        .variable("user", &report.user)
        .variable("alert", text(&item.alert))
        .variable("status", to_json(&item.status).trim_matches('"'))
        .variable("severity", item.severity.name())
        .variable("host", text(&item.host))
        .variable("subscription", &item.subscription.name)
        .variable("view", text(&item.view))
        .variable("scope", text(&item.scope))
        .variable("key", text(&item.key))
        .variable("message", text(&item.message))
        .variable("at", item.at.strftime("%Y-%m-%d %H:%M:%S%.3f").to_string())
}

fn compile(text: &str, options: &Options) -> Result<XPath> {
    XPath::with_options(text, options)
        .map_err(|error| Error::invalid_expression("parameters", error))
}

impl Parameters {
    pub fn new(expressions: Vec<String>) -> Result<Self> {
        let options = variables(&Report::default(), &Item::default());
        for text in &expressions {
            compile(text, &options)?;
        }
        Ok(Self(expressions))
    }

    pub(crate) fn count(&self) -> usize {
        self.0.len()
    }

    /// A path that selects nothing, or a value that is marked as null, gives NULL.
    pub(crate) fn values_for(&self, report: &Report, item: &Item) -> Result<Values> {
        let options = variables(report, item);
        let mut event = Document::parse(item.event.as_deref().unwrap_or("<none/>"))?;
        event.set_time(item.at.as_second() as f64);

        let should_have_event = matches!(item.status, Status::Matched | Status::Changed);
        let lacks_its_event = should_have_event && item.event.is_none();

        let mut values = Values::new();
        for text in &self.0 {
            let xpath = compile(text, &options)?;
            // Without its event, an expression would give NULL or NaN as if the data had said so.
            if lacks_its_event && !is_variable(text) {
                return Err(Error::invalid(format!(
                    "{text} needs the event, and the report has none; is the channel's events false?"
                )));
            }
            values.push(value_of(&xpath, &event)?);
        }
        Ok(values)
    }
}

fn is_variable(expression: &str) -> bool {
    let name = expression.trim().strip_prefix('$');
    name.is_some_and(|name| name.chars().all(char::is_alphabetic))
}

fn value_of(xpath: &XPath, event: &Document) -> Result<Option<String>> {
    let over_budget = |_| Error::invalid(format!("{xpath} exceeds its step budget"));
    let mut evaluation = xpath.on(event);
    if !xpath.selects_nodes() {
        return evaluation.string(Node::ROOT).map(Some).map_err(over_budget);
    }

    let nodes = evaluation.select(Node::ROOT).map_err(over_budget)?;
    let Some(&first) = nodes.first() else {
        return Ok(None);
    };
    let text = event.string_value(first);
    let mut attributes = event.attributes_of(first);
    let is_null =
        text.is_empty() && attributes.any(|attribute| event.local_name(attribute) == "null");
    Ok((!is_null).then(|| text.into()))
}
