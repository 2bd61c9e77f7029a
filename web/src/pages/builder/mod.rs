//! Conditions as people state them, and the XPath that they mean. This is stored with a
//! subscription, to reopen it.

mod amount;
mod comparisons;
mod condition;
mod quantity;
#[cfg(test)]
mod tests;
mod trend;
mod wording;
mod xpath;

pub(super) use comparisons::Comparison;
pub(super) use condition::Condition;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

/// This goes up whenever a comparison takes on another meaning, so that saved rows can keep theirs.
const VERSION: u64 = 1;
const MAX_NAME_CHARACTERS: usize = 200;
const MAX_MESSAGE_BYTES: usize = 1000;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Conditions {
    /// The records' element name, where a view has several kinds.
    pub element: String,
    /// Whether `all`, `any` or `none` of the rows must hold.
    pub combine: String,
    pub rows: Vec<Condition>,
}

/// A subscription's `xpath`, `clear` and `critical_when`.
pub(super) struct Expressions {
    pub xpath: String,
    pub clear: Option<String>,
    pub critical_when: Option<String>,
}

impl Conditions {
    /// The value of a subscription's `builder`. By its `name` and `message`, the broker knows those that
    /// are automatic.
    pub fn to_saved(&self) -> Value {
        let mut saved = json!(self);
        saved["version"] = VERSION.into();
        saved["name"] = self.in_words().into();
        if let Some(message) = self.message() {
            saved["message"] = message.into();
        }
        saved
    }

    pub fn from_saved(saved: &Value) -> Option<Self> {
        let mut conditions = Self::deserialize(saved).ok()?;
        if saved["version"].is_null() {
            for row in &mut conditions.rows {
                row.keep_unversioned_meaning();
            }
        }
        Some(conditions)
    }

    /// The name that saved conditions gave, in the words of the version that saved them.
    pub fn name_of_saved(saved: &Value) -> Option<String> {
        let conditions = Self::deserialize(saved).ok()?;
        Some(conditions.in_words())
    }

    /// What the conditions mean in a view with this split.
    pub fn expressions(&self, split: Option<&str>) -> Result<Expressions, String> {
        let records = self.records_path(split.unwrap_or("/*").trim());
        if self.rows.is_empty() {
            return Ok(Expressions {
                xpath: records,
                clear: None,
                critical_when: None,
            });
        }

        let mut predicates = Vec::new();
        for row in &self.rows {
            predicates.push(row.predicate()?);
        }
        let predicate = match self.combine.as_str() {
            "none" => format!("not({})", predicates.join(" or ")),
            "any" => predicates.join(" or "),
            _ => predicates.join(" and "),
        };
        Ok(Expressions {
            xpath: format!("{records}[{predicate}]"),
            clear: self.clear()?,
            critical_when: self.critical_when()?,
        })
    }

    /// The id of the first input that `expressions` cannot use, in the editor's form.
    pub fn input_at_fault(&self) -> Option<String> {
        self.rows.iter().enumerate().find_map(|(number, row)| {
            let input = if row.predicate().is_err() {
                "value"
            } else if row.clearing_predicate(false).is_err() {
                "level"
            } else if row.critical_predicate().is_err() {
                "critical"
            } else {
                return None;
            };
            Some(format!("{input}-{number}"))
        })
    }

    /// The path of the view's records that have the chosen element name.
    fn records_path(&self, split: &str) -> String {
        let element = &self.element;
        let is_union = split.contains('|');
        if is_union && element.is_empty() {
            return format!("({split})");
        }
        if is_union {
            return format!("({split})[self::{element}]");
        }
        match split.strip_suffix("/*") {
            Some(parents) if !element.is_empty() => format!("{parents}/{element}"),
            _ => split.into(),
        }
    }

    /// Only a threshold needs a `clear`. Without one, an alert ends when its record stops matching.
    fn clear(&self) -> Result<Option<String>, String> {
        let has_threshold = self.rows.iter().any(Condition::has_level);
        if self.combine == "none" || !has_threshold {
            return Ok(None);
        }

        // Under "any", every row must clear, so a field that a record lacks must not hold it open.
        // Under "all", one row that clears is enough.
        let is_any = self.combine == "any";
        let or_absent = is_any && self.rows.len() > 1;
        let mut predicates = Vec::new();
        for row in &self.rows {
            predicates.push(row.clearing_predicate(or_absent)?);
        }
        let separator = if is_any { " and " } else { " or " };
        Ok(Some(predicates.join(separator)))
    }

    /// The second thresholds combine as their rows do.
    fn critical_when(&self) -> Result<Option<String>, String> {
        if self.combine == "none" {
            return Ok(None);
        }
        let mut predicates = Vec::new();
        for row in &self.rows {
            predicates.extend(row.critical_predicate()?);
        }
        let separator = if self.combine == "any" {
            " or "
        } else {
            " and "
        };
        Ok((!predicates.is_empty()).then(|| predicates.join(separator)))
    }

    /// A message for the subscription, if its owner gives none. Only a trend needs one, as the
    /// values of other conditions speak for themselves.
    pub fn message(&self) -> Option<String> {
        if !self.rows.iter().any(Condition::is_trend) {
            return None;
        }
        let mut parts = Vec::new();
        for row in &self.rows {
            let part = row.message().ok()?;
            if !parts.contains(&part) {
                parts.push(part);
            }
        }
        let message = parts.join("; ");
        let is_one_line = !message.contains(char::is_control);
        (is_one_line && message.len() <= MAX_MESSAGE_BYTES).then_some(message)
    }

    /// A name for the subscription, if its owner gives none.
    pub fn in_words(&self) -> String {
        if self.rows.is_empty() {
            return format!("Any {}", self.element);
        }

        let phrases: Vec<String> = self.rows.iter().map(Condition::in_words).collect();
        let words = match self.combine.as_str() {
            "all" => phrases.join(" and "),
            "none" => format!("not: {}", phrases.join(" or ")),
            _ => phrases.join(" or "),
        };
        let name = format!("{} {words}", self.element);
        name.trim().chars().take(MAX_NAME_CHARACTERS).collect()
    }
}
