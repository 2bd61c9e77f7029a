//! Changing some fields of a subscription, and what follows from that for the others.

use super::SubscriptionSpec;
use crate::{Patch, Result, patched};

const LONGEST_NAME: usize = 200;

/// What a subscription is called that has only its XPath, or its pattern's `detect`.
pub fn name_from_expression(expression: &str) -> String {
    let words: Vec<&str> = expression.split_whitespace().collect();
    words.join(" ").chars().take(LONGEST_NAME).collect()
}

impl SubscriptionSpec {
    /// What was derived from the old condition does not outlive it, unless the patch names it.
    pub fn patched(&self, patch: &Patch) -> Result<Self> {
        let mut spec = patched(self, patch)?;

        let has_new_condition = spec.xpath != self.xpath
            || spec.clear != self.clear
            || spec.critical_when != self.critical_when;
        if has_new_condition && self.builder.is_some() && !patch.contains_key("builder") {
            spec.builder = None;
            if spec.xpath != self.xpath && !patch.contains_key("clear") {
                spec.clear = None;
            }
            if spec.xpath != self.xpath && !patch.contains_key("critical_when") {
                spec.critical_when = None;
            }
        }

        if spec.xpath != self.xpath
            && self.has_automatic_message()
            && !patch.contains_key("message")
        {
            spec.message = None;
        }

        let has_new_expression = spec.expression() != self.expression();
        if has_new_expression && self.has_automatic_name() && !patch.contains_key("name") {
            spec.name = name_from_expression(spec.expression());
        }
        Ok(spec)
    }

    fn expression(&self) -> &str {
        match &self.pattern {
            Some(pattern) => &pattern.detect,
            None => &self.xpath,
        }
    }

    fn has_automatic_message(&self) -> bool {
        let built = self
            .builder
            .as_ref()
            .and_then(|builder| builder["message"].as_str());
        built == self.message.as_deref()
    }

    fn has_automatic_name(&self) -> bool {
        let is_from_builder = self
            .builder
            .as_ref()
            .is_some_and(|builder| builder["name"] == self.name);
        is_from_builder || self.name == name_from_expression(self.expression())
    }
}
