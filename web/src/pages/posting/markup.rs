//! The elements of a rendered page, and edits to them that leave all else as it was written.

use std::collections::BTreeMap;
use std::ops::Range;

use html5gum::{DefaultEmitter, StartTag, Token, Tokenizer};
use xsieve_templates::escaped;

/// These have no end tag.
const VOID_ELEMENTS: [&str; 7] = ["br", "col", "hr", "img", "input", "link", "meta"];

/// An element's place in the order of the page.
pub(super) type ElementId = usize;

pub(super) struct Element {
    pub name: String,
    pub parent: Option<ElementId>,
    attributes: BTreeMap<String, String>,
    /// This leaves out the text of its children.
    own_text: String,
    /// The id after that of its last descendant.
    end: ElementId,
    start_tag: Range<usize>,
    content: Range<usize>,
    has_new_attributes: bool,
    has_new_text: bool,
}

impl Element {
    fn opened_by(tag: StartTag<usize>, id: ElementId, parent: Option<ElementId>) -> Self {
        let attributes = tag
            .attributes
            .iter()
            .map(|(name, value)| (text_of(name), text_of(value)));
        Self {
            name: text_of(&tag.name),
            parent,
            attributes: attributes.collect(),
            own_text: String::new(),
            end: id + 1,
            start_tag: tag.span.start..tag.span.end,
            content: tag.span.end..tag.span.end,
            has_new_attributes: false,
            has_new_text: false,
        }
    }

    pub fn attribute(&self, name: &str) -> Option<&str> {
        self.attributes.get(name).map(String::as_str)
    }

    /// Its own text as a browser shows it, with single spaces.
    pub fn words(&self) -> String {
        let words: Vec<&str> = self.own_text.split_whitespace().collect();
        words.join(" ")
    }

    pub fn set_attribute(&mut self, name: &str, value: &str) {
        self.attributes.insert(name.into(), value.into());
        self.has_new_attributes = true;
    }

    /// Gives or takes an attribute such as `checked`.
    pub fn set_flag(&mut self, name: &str, is_set: bool) {
        if is_set {
            self.set_attribute(name, "");
        } else if self.attributes.remove(name).is_some() {
            self.has_new_attributes = true;
        }
    }

    /// Replaces all that it contains.
    pub fn set_text(&mut self, text: &str) {
        self.own_text = text.into();
        self.has_new_text = true;
    }

    fn written_start_tag(&self) -> String {
        let mut tag = format!("<{}", self.name);
        for (name, value) in &self.attributes {
            tag += &format!(" {name}=\"{}\"", escaped(value));
        }
        tag + ">"
    }
}

fn text_of(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

pub(super) struct Markup {
    html: String,
    pub elements: Vec<Element>,
}

impl Markup {
    pub fn new(html: String) -> Self {
        let mut elements: Vec<Element> = Vec::new();
        let mut open: Vec<ElementId> = Vec::new();
        let emitter = DefaultEmitter::<usize>::new_with_span();
        for Ok(token) in Tokenizer::new_with_emitter(html.as_str(), emitter) {
            match token {
                Token::StartTag(tag) => {
                    let id = elements.len();
                    let is_self_closing = tag.self_closing;
                    let element = Element::opened_by(tag, id, open.last().copied());
                    if !is_self_closing && !VOID_ELEMENTS.contains(&element.name.as_str()) {
                        open.push(id);
                    }
                    elements.push(element);
                }
                Token::EndTag(tag) => {
                    let name = text_of(&tag.name);
                    let Some(depth) = open.iter().rposition(|&id| elements[id].name == name) else {
                        continue;
                    };
                    for id in open.drain(depth..) {
                        elements[id].end = elements.len();
                        elements[id].content.end = tag.span.start;
                    }
                }
                Token::String(text) => {
                    if let Some(&id) = open.last() {
                        elements[id].own_text += &text_of(&text);
                    }
                }
                _ => {}
            }
        }
        Self { html, elements }
    }

    pub fn all(&self) -> Range<ElementId> {
        0..self.elements.len()
    }

    pub fn descendants(&self, id: ElementId) -> Range<ElementId> {
        id + 1..self.elements[id].end
    }

    /// Finds the first of `candidates` whose attribute has this value.
    pub fn find(
        &self,
        mut candidates: Range<ElementId>,
        attribute: &str,
        value: &str,
    ) -> Option<ElementId> {
        candidates.find(|&id| self.elements[id].attribute(attribute) == Some(value))
    }

    pub fn into_html(self) -> String {
        let mut html = String::new();
        let mut copied_up_to = 0;
        for element in &self.elements {
            let is_edited = element.has_new_attributes || element.has_new_text;
            if !is_edited {
                continue;
            }
            // An element is out of reach if an ancestor's text has replaced it.
            let Some(before) = self.html.get(copied_up_to..element.start_tag.start) else {
                continue;
            };
            html += before;
            html += &element.written_start_tag();
            copied_up_to = element.start_tag.end;
            if element.has_new_text {
                html += &escaped(&element.own_text);
                copied_up_to = element.content.end;
            }
        }
        html + self.html.get(copied_up_to..).unwrap_or_default()
    }
}
