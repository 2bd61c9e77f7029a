//! One condition: a field, a comparison and a value.

use serde::{Deserialize, Serialize};
use xsieve_formats::inspect::{Field, FieldType, literal};

/// By default an alert clears this share of its threshold short of it.
const MARGIN: f64 = 0.05;

/// It keeps what was known of its field when that was chosen, so that later data cannot change what
/// it means.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(in crate::pages) struct Row {
    pub path: String,
    pub label: String,
    pub numeric: bool,
    /// Its numbers come with a unit.
    pub has_unit: bool,
    pub repeats: bool,
    /// All its numbers are whole.
    pub counts: bool,
    pub comparison: String,
    pub value: String,
    /// The level at which the alert clears, blank for the usual one; or the value that a column
    /// changed to.
    pub level: String,
}

/// Its name in forms and saved rows, and its words.
type Comparison = (&'static str, &'static str);

const NUMBER_COMPARISONS: [Comparison; 8] = [
    (">", "is above"),
    (">=", "is at least"),
    ("<", "is below"),
    ("<=", "is at most"),
    ("=", "equals"),
    ("!=", "does not equal"),
    ("present", "is present"),
    ("missing", "is missing"),
];

const TEXT_COMPARISONS: [Comparison; 9] = [
    ("is", "is"),
    ("is-not", "is not"),
    ("one-of", "is one of"),
    ("contains", "contains"),
    ("lacks", "does not contain"),
    ("starts-with", "starts with"),
    ("matches", "matches the pattern"),
    ("present", "is present"),
    ("missing", "is missing"),
];

const CHANGE_COMPARISONS: [Comparison; 2] =
    [("changed", "changed"), ("changed-from", "changed from")];

/// What "is not" and "does not equal" mean in unversioned rows. They are offered only to a row that
/// has them.
const FORMER_COMPARISONS: [Comparison; 2] = [
    ("has-other", "has a value other than"),
    ("has-other-number", "has a number other than"),
];

fn has(comparisons: &[Comparison], name: &str) -> bool {
    comparisons.iter().any(|known| known.0 == name)
}

fn number(text: &str) -> Result<f64, String> {
    let parsed = text
        .trim()
        .parse::<f64>()
        .ok()
        .filter(|number| number.is_finite());
    parsed.ok_or_else(|| format!("“{text}” is not a number. Write it like 7.5, without a unit."))
}

impl Row {
    /// A row for a field, with the first comparison that suits it.
    pub fn of(field: &Field) -> Self {
        let numeric = field.kind != FieldType::Text;
        let usual = if numeric {
            NUMBER_COMPARISONS[0]
        } else {
            TEXT_COMPARISONS[0]
        };
        Self {
            path: field.path.clone(),
            label: field.label.clone(),
            numeric,
            has_unit: field.kind == FieldType::Quantity,
            repeats: field.repeats,
            counts: field.samples.iter().all(|sample| !sample.contains('.')),
            comparison: usual.0.into(),
            ..Self::default()
        }
    }

    /// Takes a comparison, if it is among those offered. `field` is the row's field as the data has
    /// it now.
    pub fn choose(&mut self, comparison: &str, field: Option<&Field>) -> bool {
        if !has(&self.offered_comparisons(field), comparison) {
            return false;
        }
        if let Some(field) = field.filter(|_| !has(&self.comparisons(), comparison)) {
            *self = Self {
                numeric: has(&NUMBER_COMPARISONS, comparison),
                ..Self::of(field)
            };
        }
        self.comparison = comparison.into();
        true
    }

    /// Those of the row's own type.
    pub fn comparisons(&self) -> Vec<Comparison> {
        let mut comparisons = if self.numeric {
            NUMBER_COMPARISONS.to_vec()
        } else {
            TEXT_COMPARISONS.to_vec()
        };
        if self.path_before().is_some() {
            comparisons.extend(CHANGE_COMPARISONS);
        }
        comparisons.extend(
            FORMER_COMPARISONS
                .iter()
                .filter(|former| former.0 == self.comparison),
        );
        comparisons
    }

    /// Its own, and any others that suit what its field holds now.
    pub fn offered_comparisons(&self, field: Option<&Field>) -> Vec<Comparison> {
        let mut suitable = Vec::new();
        if field.is_some_and(|field| field.kind != FieldType::Text) {
            suitable.extend(NUMBER_COMPARISONS);
        }
        if field.is_some_and(|field| field.has_text) {
            suitable.extend(TEXT_COMPARISONS);
        }
        let mut offered = self.comparisons();
        for comparison in suitable {
            if !offered.contains(&comparison) {
                offered.push(comparison);
            }
        }
        offered
    }

    /// Rows without a version took "is not" for "has some other value".
    pub(super) fn keep_unversioned_meaning(&mut self) {
        match self.comparison.as_str() {
            "is-not" => self.comparison = "has-other".into(),
            "!=" if self.repeats => self.comparison = "has-other-number".into(),
            _ => {}
        }
    }

    /// Where a database's change has this column's earlier value.
    fn path_before(&self) -> Option<String> {
        self.path
            .strip_prefix("new/")
            .map(|column| format!("old/{column}"))
    }

    /// Either value may be left open.
    fn changed(&self, from: &str, to: &str) -> Result<String, String> {
        let (old, new) = (
            self.path_before()
                .ok_or("Only a column of a database's change can have changed.")?,
            &self.path,
        );
        let mut tests = vec![format!(
            "({old} != {new} or old and count({old}/@null) != count({new}/@null) and new)"
        )];
        for (path, value) in [(&old, from), (new, to)]
            .into_iter()
            .filter(|own| !own.1.is_empty())
        {
            tests.push(format!(
                "{path} = {}",
                if self.numeric {
                    number(value)?.to_string()
                } else {
                    literal(value)
                }
            ));
        }
        Ok(format!("({})", tests.join(" and ")))
    }

    pub fn takes_a_value(&self) -> bool {
        !matches!(self.comparison.as_str(), "present" | "missing" | "changed")
    }

    pub fn is_threshold(&self) -> bool {
        self.comparison.starts_with(['<', '>'])
    }

    /// A test of the field; of any of its values, if it has several.
    fn test(&self, around: impl Fn(&str) -> String) -> String {
        if self.repeats {
            format!("{}[{}]", self.path, around("."))
        } else {
            around(&self.path)
        }
    }

    fn compared(&self, comparison: &str, value: f64) -> String {
        match self.has_unit {
            true => self.test(|field| format!("leading-number({field}) {comparison} {value}")),
            false => format!("{} {comparison} {value}", self.path),
        }
    }

    /// XPath's own `!=` is true of N/A, which nobody means.
    fn has_other_number(&self, value: f64) -> String {
        format!(
            "({} or {})",
            self.compared("<", value),
            self.compared(">", value)
        )
    }

    pub(super) fn condition(&self) -> Result<String, String> {
        let (path, text) = (&self.path, literal(&self.value));
        if self.takes_a_value()
            && self.value.is_empty()
            && !matches!(
                self.comparison.as_str(),
                "is" | "is-not" | "has-other" | "changed-from"
            )
        {
            return Err(format!("Give a value for {}.", self.label));
        }
        Ok(match self.comparison.as_str() {
            "changed" => self.changed("", "")?,
            "changed-from" => self.changed(&self.value, &self.level)?,
            "present" => path.clone(),
            "missing" => format!("not({path})"),
            "is" => format!("{path} = {text}"),
            "is-not" => format!("not({path} = {text})"),
            "has-other" => format!("{path} != {text}"),
            "one-of" => format!(
                "({})",
                self.value
                    .split(',')
                    .map(|one| format!("{path} = {}", literal(one.trim())))
                    .collect::<Vec<_>>()
                    .join(" or ")
            ),
            "lacks" => format!(
                "not({})",
                self.test(|field| format!("contains({field}, {text})"))
            ),
            function @ ("contains" | "starts-with" | "matches") => {
                self.test(|field| format!("{function}({field}, {text})"))
            }
            "!=" if self.repeats => {
                let value = number(&self.value)?;
                format!(
                    "({} and not({}))",
                    self.has_other_number(value),
                    self.compared("=", value)
                )
            }
            "!=" | "has-other-number" => self.has_other_number(number(&self.value)?),
            comparison @ (">" | ">=" | "<" | "<=" | "=") => {
                self.compared(comparison, number(&self.value)?)
            }
            _ => return Err(format!("Choose a comparison for {}.", self.label)),
        })
    }

    /// A little short of the threshold, but never where a count or a percentage cannot get.
    pub fn usual_level(&self) -> Option<f64> {
        let threshold = number(&self.value).ok().filter(|_| self.is_threshold())?;
        let margin = if self.counts {
            (threshold.abs() * MARGIN).trunc()
        } else {
            threshold.abs() * MARGIN
        };
        let level = match self.comparison.starts_with('>') {
            true => threshold - margin,
            false if threshold <= 100.0 && threshold + margin >= 100.0 => threshold,
            false => threshold + margin,
        };
        format!("{level:.9e}").parse().ok()
    }

    /// True once a readable value is past the level. With `or_absent`, also of a record that has no
    /// such field.
    pub(super) fn cleared(&self, or_absent: bool) -> Result<String, String> {
        let Some(usual) = self.usual_level() else {
            return Ok(format!("not({})", self.condition()?));
        };
        let (level, threshold) = (
            if self.level.trim().is_empty() {
                usual
            } else {
                number(&self.level)?
            },
            number(&self.value)?,
        );
        let is_rising = self.comparison.starts_with('>');
        if if is_rising {
            level > threshold
        } else {
            level < threshold
        } {
            return Err(format!(
                "{} must clear at {threshold} or {}.",
                self.label,
                if is_rising { "below" } else { "above" }
            ));
        }
        let (back, beyond) = if is_rising { ("<=", ">") } else { (">=", "<") };
        let all_back = if self.repeats {
            format!(" and not({})", self.compared(beyond, level))
        } else {
            String::new()
        };
        let absent = if or_absent {
            format!(" or not({})", self.path)
        } else {
            String::new()
        };
        let test = self.compared(back, level);
        Ok(if all_back.is_empty() && absent.is_empty() {
            test
        } else {
            format!("({test}{all_back}{absent})")
        })
    }
}
