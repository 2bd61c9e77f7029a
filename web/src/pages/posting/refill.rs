//! Putting what was typed back into a form, and pointing at the field that was refused.
//!
//! This works on the rendered page, so every form gets it, an operator's own too.

use std::collections::HashMap;

use xsieve_templates::sentence;

use super::markup::{Element, ElementId, Markup};
use crate::pages::form::Form;
use crate::problem::Problem;

/// The id of the layout's message about a refusal.
const REFUSAL: &str = "refusal";

/// A rendered page that may have the form that was sent.
pub(in crate::pages) struct PageWithForm<'a> {
    page: Markup,
    sent: &'a Form,
    /// The fields of that form, in the order of the page.
    controls: Vec<ElementId>,
}

impl<'a> PageWithForm<'a> {
    /// `prefix` is that of every link.
    pub fn new(html: String, sent: &'a Form, prefix: &str) -> Self {
        let page = Markup::new(html);
        let action = format!("{prefix}{}", sent.action());
        let form = page.all().find(|&id| is_the_form(&page, id, &action, sent));
        let controls = form.map(|form| controls_of(&page, form));
        Self {
            page,
            sent,
            controls: controls.unwrap_or_default(),
        }
    }

    /// Gives each field the value that was sent for it.
    pub fn refill(&mut self) {
        // Fields that share a name are the rows of a table, and were sent in their order.
        let mut rows_seen: HashMap<String, usize> = HashMap::new();
        for id in self.controls.clone() {
            let control = &mut self.page.elements[id];
            let name = control.attribute("name").unwrap_or_default().to_owned();
            let values = self.sent.all(&name);

            if matches!(control.attribute("type"), Some("checkbox" | "radio")) {
                let value = control.attribute("value").unwrap_or("on");
                control.set_flag("checked", values.contains(&value));
                continue;
            }
            let row = rows_seen.entry(name).or_default();
            if let Some(value) = values.get(*row) {
                self.set_value(id, value);
            }
            *row += 1;
        }
    }

    fn set_value(&mut self, id: ElementId, value: &str) {
        let control = &mut self.page.elements[id];
        match control.name.as_str() {
            "select" => self.choose(id, value),
            "textarea" => {
                // A browser drops the first line break.
                control.set_text(&format!("\n{value}"));
                if !value.trim().is_empty() {
                    self.reveal(id);
                }
            }
            _ if takes_its_value_back(control) => control.set_attribute("value", value),
            _ => {}
        }
    }

    fn choose(&mut self, select: ElementId, value: &str) {
        for id in self.page.descendants(select) {
            let option = &mut self.page.elements[id];
            let is_chosen = match option.attribute("value") {
                Some(own) => own == value,
                None => option.words() == value,
            };
            option.set_flag("selected", is_chosen);
        }
    }

    /// Marks the field at fault, and words the message with that field's label.
    pub fn mark(&mut self, problem: &Problem) {
        let at_fault = problem.field().and_then(|field| self.control_for(field));
        let label = at_fault.and_then(|id| self.label_of(id));
        let mut message = sentence(&problem.in_words_of(label));
        if !self.sent.upload.is_empty() {
            message += " A browser does not keep the file, so choose it again.";
        }
        if let Some(id) = self.page.find(self.page.all(), "id", REFUSAL) {
            self.page.elements[id].set_text(&message);
        }

        if let Some(id) = at_fault {
            let control = &mut self.page.elements[id];
            let hint = control.attribute("aria-describedby").unwrap_or_default();
            let descriptions = format!("{REFUSAL} {hint}");
            control.set_attribute("aria-describedby", descriptions.trim_end());
            control.set_attribute("aria-invalid", "true");
        }
        // The focus brings the form into view, however far down the page it is.
        if let Some(id) = at_fault.or(self.visible_controls().next()) {
            self.page.elements[id].set_flag("autofocus", true);
            self.reveal(id);
        }
    }

    pub fn into_html(self) -> String {
        self.page.into_html()
    }

    fn visible_controls(&self) -> impl Iterator<Item = ElementId> + use<> {
        let mut controls = self.controls.clone();
        controls.retain(|&id| self.page.elements[id].attribute("type") != Some("hidden"));
        controls.into_iter()
    }

    /// A field of the API is a path, such as `pattern.within` or `escalate[0].after`. A control
    /// stands for it by its `data-field` or its id, or else by having one of its steps as its name.
    fn control_for(&self, field: &str) -> Option<ElementId> {
        let with = |attribute: &str, value: &str| {
            self.visible_controls()
                .find(|&id| self.page.elements[id].attribute(attribute) == Some(value))
        };
        let mut steps = field.rsplit(['.', '[', ']']);
        let exact = with("data-field", field).or_else(|| with("id", field));
        exact.or_else(|| steps.find_map(|step| with("name", step)))
    }

    fn label_of(&self, id: ElementId) -> Option<String> {
        let control = &self.page.elements[id];
        if let Some(label) = control.attribute("aria-label") {
            return Some(label.into());
        }
        let label = self
            .page
            .find(self.page.all(), "for", control.attribute("id")?)?;
        Some(self.page.elements[label].words())
    }

    /// Opens whatever a field is folded away in.
    fn reveal(&mut self, id: ElementId) {
        let mut ancestor = self.page.elements[id].parent;
        while let Some(id) = ancestor {
            let element = &mut self.page.elements[id];
            if element.name == "details" {
                element.set_flag("open", true);
            }
            ancestor = element.parent;
        }
    }
}

/// Forms that share an action differ in their hidden field `form`.
fn is_the_form(page: &Markup, id: ElementId, action: &str, sent: &Form) -> bool {
    let element = &page.elements[id];
    if element.name != "form" || element.attribute("method") != Some("post") {
        return false;
    }
    // A form without an action goes to its page's own address.
    if let Some(own_action) = element.attribute("action")
        && own_action != action
    {
        return false;
    }
    let name = page
        .find(page.descendants(id), "name", "form")
        .and_then(|field| page.elements[field].attribute("value"));
    name == sent.get("form")
}

fn controls_of(page: &Markup, form: ElementId) -> Vec<ElementId> {
    let is_control = |element: &Element| {
        let is_a_field = matches!(element.name.as_str(), "input" | "select" | "textarea");
        is_a_field && element.attribute("name").is_some()
    };
    page.descendants(form)
        .filter(|&id| is_control(&page.elements[id]))
        .collect()
}

fn takes_its_value_back(input: &Element) -> bool {
    match input.attribute("type") {
        Some("password" | "file") => false,
        // The fields are as old as `opened` is. Beside a newer one, they would all seem edited.
        Some("hidden") => input.attribute("name") == Some("opened"),
        _ => true,
    }
}
