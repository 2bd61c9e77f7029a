//! The XPath that one condition means: when it holds, and when its alert clears.
//!
//! A threshold clears a little short of where it matches, so that a value which hovers there does
//! not open and end alerts in turn. "`t` is above 80" holds as `t > 80`, and clears as `t <= 76`.
//! The second is not `not(t > 76)`, which an unreadable value would satisfy too.

use xsieve_formats::inspect::literal;

use super::amount::Amount;
use super::condition::Condition;

impl Condition {
    pub(super) fn amount(&self, text: &str) -> Result<Amount, String> {
        Amount::typed(text, self)
    }

    /// The predicate that is true of a record which meets the condition.
    pub(super) fn predicate(&self) -> Result<String, String> {
        let comparison = self.comparison.as_str();
        let may_be_blank = matches!(comparison, "is" | "is-not" | "has-other" | "changed-from");
        if self.takes_a_value() && self.value.is_empty() && !may_be_blank {
            return Err(format!("Give a value for {}.", self.label));
        }

        if let Some(trend) = self.trend() {
            return self.trend_predicate(trend);
        }

        let path = &self.path;
        let text = literal(&self.value);
        let number = || self.amount(&self.value);
        let predicate = match comparison {
            "changed" => self.changed("", "")?,
            "changed-from" => self.changed(&self.value, &self.level)?,
            "present" => path.clone(),
            "missing" => format!("not({path})"),
            "is" => format!("{path} = {text}"),
            "is-not" => format!("not({path} = {text})"),
            "has-other" => format!("{path} != {text}"),
            "one-of" => self.is_one_of(),
            "lacks" => format!("not({})", self.calls("contains", &text)),
            "contains" | "starts-with" | "matches" => self.calls(comparison, &text),
            "!=" if self.repeats => self.has_only_other_numbers(&number()?),
            "!=" | "has-other-number" => self.has_other_number(&number()?),
            ">" | ">=" | "<" | "<=" | "=" => self.compared(comparison, &number()?),
            _ => return Err(format!("Choose a comparison for {}.", self.label)),
        };
        Ok(predicate)
    }

    /// A blank `from` or `to` stands for any value.
    fn changed(&self, from: &str, to: &str) -> Result<String, String> {
        let new = &self.path;
        let Some(old) = self.path_before() else {
            return Err("Only a column of a database's change can have changed.".into());
        };

        let null_changed = format!("old and count({old}/@null) != count({new}/@null) and new");
        let mut tests = vec![format!("({old} != {new} or {null_changed})")];
        if !from.is_empty() {
            tests.push(format!("{old} = {}", self.operand(from)?));
        }
        if !to.is_empty() {
            tests.push(format!("{new} = {}", self.operand(to)?));
        }
        Ok(format!("({})", tests.join(" and ")))
    }

    fn operand(&self, value: &str) -> Result<String, String> {
        if self.numeric {
            Ok(self.amount(value)?.value.to_string())
        } else {
            Ok(literal(value))
        }
    }

    fn is_one_of(&self) -> String {
        let test = |choice: &str| format!("{} = {}", self.path, literal(choice.trim()));
        let tests: Vec<String> = self.value.split(',').map(test).collect();
        format!("({})", tests.join(" or "))
    }

    /// A function looks only at a field's first value, so one that repeats is tested value by value.
    fn for_any_value(&self, test: impl Fn(&str) -> String) -> String {
        if self.repeats {
            format!("{}[{}]", self.path, test("."))
        } else {
            test(&self.path)
        }
    }

    fn calls(&self, function: &str, argument: &str) -> String {
        self.for_any_value(|field| format!("{function}({field}, {argument})"))
    }

    fn compared(&self, operator: &str, number: &Amount) -> String {
        let measure = number.measure();
        let number = number.xpath();
        if let Some(measure) = measure {
            self.for_any_value(|field| format!("{} {operator} {number}", measure.call(field)))
        } else if self.has_unit {
            self.for_any_value(|field| format!("leading-number({field}) {operator} {number}"))
        } else {
            format!("{} {operator} {number}", self.path)
        }
    }

    /// XPath's own `!=` is true of N/A, which nobody means.
    fn has_other_number(&self, number: &Amount) -> String {
        let below = self.compared("<", number);
        let above = self.compared(">", number);
        format!("({below} or {above})")
    }

    fn has_only_other_numbers(&self, number: &Amount) -> String {
        let other = self.has_other_number(number);
        let equal = self.compared("=", number);
        format!("({other} and not({equal}))")
    }

    pub(super) fn is_upper_limit(&self) -> bool {
        self.comparison.starts_with('>')
    }

    /// The level at which a threshold clears by default, as it could be typed.
    pub fn usual_level(&self) -> Option<String> {
        match self.trend() {
            Some(trend) => self.usual_trend_level(trend),
            None => self.usual_clearing_amount().map(|level| level.to_string()),
        }
    }

    fn usual_clearing_amount(&self) -> Option<Amount> {
        if !self.is_threshold() {
            return None;
        }
        let threshold = self.amount(&self.value).ok()?;
        threshold.short_of_it(self.is_upper_limit(), self.counts)
    }

    /// The level at which a threshold clears. Other comparisons have none.
    pub(super) fn clearing_amount(&self) -> Result<Option<Amount>, String> {
        let Some(usual_level) = self.usual_clearing_amount() else {
            return Ok(None);
        };
        let level = if self.level.trim().is_empty() {
            usual_level
        } else {
            self.amount(&self.level)?
        };
        self.check_level(&level, &self.amount(&self.value)?, self.is_upper_limit())?;
        Ok(Some(level))
    }

    /// The predicate that is true once a readable value is past the level. With `or_absent`, it is
    /// also true of a record that has no such field.
    pub(super) fn clearing_predicate(&self, or_absent: bool) -> Result<String, String> {
        if let Some(trend) = self.trend() {
            let test = self.trend_clearing_predicate(trend)?;
            if or_absent {
                return Ok(format!("({test} or not({}))", self.path));
            }
            return Ok(test);
        }
        let Some(level) = self.clearing_amount()? else {
            return Ok(format!("not({})", self.predicate()?));
        };

        let (back, beyond) = if self.is_upper_limit() {
            ("<=", ">")
        } else {
            (">=", "<")
        };
        let mut test = self.compared(back, &level);
        if !self.repeats && !or_absent {
            return Ok(test);
        }
        if self.repeats {
            test = format!("{test} and not({})", self.compared(beyond, &level));
        }
        if or_absent {
            test = format!("{test} or not({})", self.path);
        }
        Ok(format!("({test})"))
    }

    /// The predicate that is true beyond the second threshold, if there is one.
    pub(super) fn critical_predicate(&self) -> Result<Option<String>, String> {
        if !self.is_threshold() || matches!(self.critical.trim(), "" | "never") {
            return Ok(None);
        }
        let label = &self.label;
        let threshold = self.amount(&self.value)?;
        let critical = self.amount(&self.critical)?;
        if critical.measure() != threshold.measure() {
            return Err(format!("Give both levels of {label} a unit, or neither."));
        }
        if self.is_upper_limit() && critical.value < threshold.value {
            return Err(format!(
                "{label} must turn critical at {threshold} or above."
            ));
        }
        if !self.is_upper_limit() && critical.value > threshold.value {
            return Err(format!(
                "{label} must turn critical at {threshold} or below."
            ));
        }
        Ok(Some(self.compared(&self.comparison, &critical)))
    }

    /// Refuses a level at which the condition still holds.
    pub(super) fn check_level(
        &self,
        level: &Amount,
        threshold: &Amount,
        is_upper_limit: bool,
    ) -> Result<(), String> {
        let label = &self.label;
        if level.measure() != threshold.measure() {
            return Err(format!("Give both levels of {label} a unit, or neither."));
        }
        if is_upper_limit && level.value > threshold.value {
            return Err(format!("{label} must clear at {threshold} or below."));
        }
        if !is_upper_limit && level.value < threshold.value {
            return Err(format!("{label} must clear at {threshold} or above."));
        }
        Ok(())
    }
}
