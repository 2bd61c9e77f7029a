//! Reading the forms of xsieve's own pages, so that a test posts what a browser would.
//!
//! This is no HTML parser. It relies on the templates, which quote every attribute's value and
//! close every element.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::{Captures, Regex};

/// This pattern matches the attributes of a start tag, whose values may contain `>`.
const ATTRIBUTES: &str = r#"((?:[^>"']|"[^"]*"|'[^']*')*)"#;

static FORM: LazyLock<Regex> = LazyLock::new(|| element_pattern("form"));
static BUTTON: LazyLock<Regex> = LazyLock::new(|| element_pattern("button"));
static PARAGRAPH: LazyLock<Regex> = LazyLock::new(|| element_pattern("p"));
static SELECT: LazyLock<Regex> = LazyLock::new(|| element_pattern("select"));
static OPTION: LazyLock<Regex> = LazyLock::new(|| element_pattern("option"));
static TEXTAREA: LazyLock<Regex> = LazyLock::new(|| element_pattern("textarea"));
static INPUT: LazyLock<Regex> = LazyLock::new(|| pattern(&format!(r"<input\b{ATTRIBUTES}>()")));
static ATTRIBUTE: LazyLock<Regex> = LazyLock::new(|| pattern(r#"([\w-]+)(?:=("[^"]*"|'[^']*'))?"#));
static REFERENCE: LazyLock<Regex> = LazyLock::new(|| pattern(r"&(#?\w+);"));

fn pattern(source: &str) -> Regex {
    Regex::new(source).unwrap()
}

fn element_pattern(name: &str) -> Regex {
    pattern(&format!(r"(?s)<{name}\b{ATTRIBUTES}>(.*?)</{name}>"))
}

/// A form with the values that it would send.
pub struct HtmlForm {
    /// The form is posted to this URL, which may be relative or empty.
    pub action: String,
    pub fields: Vec<(String, String)>,
}

impl HtmlForm {
    /// Finds the form that has a button with this label, and presses that button.
    pub fn with_button(html: &str, label: &str) -> Option<Self> {
        for form in elements(&FORM, html) {
            let buttons = elements(&BUTTON, form.content);
            let Some(button) = buttons.iter().find(|button| button.text() == label) else {
                continue;
            };
            assert_eq!(form.attribute("method"), Some("post"));

            let mut read = Self {
                action: form.attribute("action").unwrap_or_default().to_owned(),
                fields: Vec::new(),
            };
            read.add_controls(form.content);
            read.add(button, button.value());
            return Some(read);
        }
        None
    }

    /// Replaces the value of a field, which the form must have.
    #[track_caller]
    pub fn fill(&mut self, wanted: &str, typed: &str) {
        let Some((_, value)) = self.fields.iter_mut().find(|(name, _)| name == wanted) else {
            panic!("the form has no field {wanted}: {:?}", self.fields);
        };
        *value = typed.to_owned();
    }

    pub fn value(&self, wanted: &str) -> Option<&str> {
        let (_, value) = self.fields.iter().find(|(name, _)| name == wanted)?;
        Some(value)
    }

    pub fn remove(&mut self, unwanted: &str) {
        self.fields.retain(|(name, _)| name != unwanted);
    }

    fn add_controls(&mut self, html: &str) {
        for input in elements(&INPUT, html) {
            let is_box = matches!(input.attribute("type"), Some("checkbox" | "radio"));
            if !is_box {
                self.add(&input, input.value());
            } else if input.has("checked") {
                self.add(&input, input.attribute("value").unwrap_or("on").to_owned());
            }
        }

        for textarea in elements(&TEXTAREA, html) {
            self.add(&textarea, textarea.text());
        }

        for select in elements(&SELECT, html) {
            let options = elements(&OPTION, select.content);
            let selected = options.iter().find(|option| option.has("selected"));
            if let Some(option) = selected.or(options.first()) {
                self.add(&select, option.value());
            }
        }
    }

    fn add(&mut self, control: &HtmlElement<'_>, value: String) {
        if let Some(name) = control.attribute("name") {
            self.fields.push((name.to_owned(), value));
        }
    }
}

/// Returns the text of the message about a refusal, and the names of the fields that are marked.
pub fn refusal(html: &str) -> Option<(String, Vec<String>)> {
    let paragraphs = elements(&PARAGRAPH, html);
    let is_the_refusal =
        |paragraph: &&HtmlElement<'_>| paragraph.attribute("id") == Some("refusal");
    let message = paragraphs.iter().find(is_the_refusal)?.text();

    let mut marked = Vec::new();
    for kind in [&INPUT, &TEXTAREA, &SELECT] {
        for control in elements(kind, html) {
            if control.has("aria-invalid") {
                marked.extend(control.attribute("name").map(String::from));
            }
        }
    }
    Some((message, marked))
}

/// Returns the CSRF token that all forms of a page carry.
pub fn csrf_token(html: &str) -> Option<String> {
    let inputs = elements(&INPUT, html);
    let input = inputs
        .iter()
        .find(|input| input.attribute("name") == Some("csrf"))?;
    Some(input.value())
}

struct HtmlElement<'a> {
    attributes: BTreeMap<&'a str, String>,
    content: &'a str,
}

impl HtmlElement<'_> {
    fn attribute(&self, name: &str) -> Option<&str> {
        self.attributes.get(name).map(String::as_str)
    }

    fn has(&self, attribute: &str) -> bool {
        self.attributes.contains_key(attribute)
    }

    fn text(&self) -> String {
        unescape(self.content.trim())
    }

    /// An option that has no `value` stands for its text.
    fn value(&self) -> String {
        match self.attribute("value") {
            Some(value) => value.to_owned(),
            None => self.text(),
        }
    }
}

/// The two groups of `pattern` are an element's attributes and its content.
fn elements<'a>(pattern: &Regex, html: &'a str) -> Vec<HtmlElement<'a>> {
    let read = |found: Captures<'a>| {
        let (_, [attributes, content]) = found.extract();
        HtmlElement {
            attributes: read_attributes(attributes),
            content,
        }
    };
    pattern.captures_iter(html).map(read).collect()
}

fn read_attributes(source: &str) -> BTreeMap<&str, String> {
    let mut attributes = BTreeMap::new();
    for found in ATTRIBUTE.captures_iter(source) {
        let name = found.get(1).unwrap().as_str();
        let quoted = found.get(2).map_or("''", |value| value.as_str());
        attributes.insert(name, unescape(&quoted[1..quoted.len() - 1]));
    }
    attributes
}

fn unescape(html: &str) -> String {
    let replace = |found: &Captures<'_>| match &found[1] {
        "amp" => "&",
        "lt" => "<",
        "gt" => ">",
        "quot" => "\"",
        "#x27" => "'",
        "#x2f" => "/",
        other => panic!("the templates are not known to write &{other};"),
    };
    REFERENCE.replace_all(html, replace).into_owned()
}
