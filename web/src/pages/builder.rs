//! Conditions as people state them, and the XPath that they mean. This is stored with a subscription, to reopen it.

use serde::{Deserialize, Serialize};
use xsieve_sources::inspect::{Field, FieldType, literal};

/// By default an alert clears this share of its threshold short of it.
const MARGIN: f64 = 0.05;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Conditions {
    /// The records' element name, where a view has several kinds.
    pub element: String,
    /// `all`, `any` or `none`.
    pub combine: String,
    pub rows: Vec<Row>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Row {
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
    /// The level at which the alert clears, blank for the usual one; or the value that a column changed to.
    pub level: String,
}

pub(super) const NUMBER_COMPARISONS: [(&str, &str); 8] = [
    (">", "is above"),
    (">=", "is at least"),
    ("<", "is below"),
    ("<=", "is at most"),
    ("=", "equals"),
    ("!=", "does not equal"),
    ("present", "is present"),
    ("missing", "is missing"),
];

pub(super) const TEXT_COMPARISONS: [(&str, &str); 9] = [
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

const CHANGE_COMPARISONS: [(&str, &str); 2] = [("changed", "changed"), ("changed-from", "changed from")];

fn number(text: &str) -> Result<f64, String> {
    let parsed = text.trim().parse::<f64>().ok().filter(|number| number.is_finite());
    parsed.ok_or_else(|| format!("“{text}” is not a number. Write it like 7.5, without a unit."))
}

impl Row {
    /// Takes on a field's type, and a comparison that suits it.
    pub fn describe(&mut self, field: &Field) {
        (self.path, self.label, self.repeats) = (field.path.clone(), field.label.clone(), field.repeats);
        (self.numeric, self.has_unit) = (field.kind != FieldType::Text, field.kind == FieldType::Quantity);
        self.counts = field.samples.iter().all(|sample| !sample.contains('.'));
        if self.comparisons().iter().all(|known| known.0 != self.comparison) {
            self.comparison = self.comparisons()[0].0.into();
        }
    }

    pub fn comparisons(&self) -> Vec<(&'static str, &'static str)> {
        let usual = if self.numeric { &NUMBER_COMPARISONS[..] } else { &TEXT_COMPARISONS };
        [usual, if self.path_before().is_some() { &CHANGE_COMPARISONS } else { &[] }].concat()
    }

    /// Where a database's change has this column's earlier value.
    fn path_before(&self) -> Option<String> {
        self.path.strip_prefix("new/").map(|column| format!("old/{column}"))
    }

    /// Either value may be left open.
    fn changed(&self, from: &str, to: &str) -> Result<String, String> {
        let (old, new) =
            (self.path_before().ok_or("Only a column of a database's change can have changed.")?, &self.path);
        let mut tests = vec![format!("({old} != {new} or old and count({old}/@null) != count({new}/@null) and new)")];
        for (path, value) in [(&old, from), (new, to)].into_iter().filter(|own| !own.1.is_empty()) {
            tests.push(format!("{path} = {}", if self.numeric { number(value)?.to_string() } else { literal(value) }));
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
        if self.repeats { format!("{}[{}]", self.path, around(".")) } else { around(&self.path) }
    }

    fn compared(&self, comparison: &str, value: f64) -> String {
        match self.has_unit {
            true => self.test(|field| format!("leading-number({field}) {comparison} {value}")),
            false => format!("{} {comparison} {value}", self.path),
        }
    }

    fn condition(&self) -> Result<String, String> {
        let (path, text) = (&self.path, literal(&self.value));
        if self.takes_a_value()
            && self.value.is_empty()
            && !matches!(self.comparison.as_str(), "is" | "is-not" | "changed-from")
        {
            return Err(format!("Give a value for {}.", self.label));
        }
        Ok(match self.comparison.as_str() {
            "changed" => self.changed("", "")?,
            "changed-from" => self.changed(&self.value, &self.level)?,
            "present" => path.clone(),
            "missing" => format!("not({path})"),
            "is" => format!("{path} = {text}"),
            "is-not" => format!("{path} != {text}"),
            "one-of" => format!(
                "({})",
                self.value
                    .split(',')
                    .map(|one| format!("{path} = {}", literal(one.trim())))
                    .collect::<Vec<_>>()
                    .join(" or ")
            ),
            "lacks" => format!("not({})", self.test(|field| format!("contains({field}, {text})"))),
            function @ ("contains" | "starts-with" | "matches") => {
                self.test(|field| format!("{function}({field}, {text})"))
            }
            // "Does not equal" is true of N/A in XPath, which nobody means.
            "!=" => format!(
                "({} or {})",
                self.compared("<", number(&self.value)?),
                self.compared(">", number(&self.value)?)
            ),
            comparison @ (">" | ">=" | "<" | "<=" | "=") => self.compared(comparison, number(&self.value)?),
            _ => return Err(format!("Choose a comparison for {}.", self.label)),
        })
    }

    /// A little short of the threshold, but never where a count or a percentage cannot get.
    pub fn usual_level(&self) -> Option<f64> {
        let threshold = number(&self.value).ok().filter(|_| self.is_threshold())?;
        let margin = if self.counts { (threshold.abs() * MARGIN).trunc() } else { threshold.abs() * MARGIN };
        let level = match self.comparison.starts_with('>') {
            true => threshold - margin,
            false if threshold <= 100.0 && threshold + margin >= 100.0 => threshold,
            false => threshold + margin,
        };
        format!("{level:.9e}").parse().ok()
    }

    /// True once a readable value is past the level. With `or_absent`, also of a record that has no such field.
    fn cleared(&self, or_absent: bool) -> Result<String, String> {
        let Some(usual) = self.usual_level() else { return Ok(format!("not({})", self.condition()?)) };
        let (level, threshold) =
            (if self.level.trim().is_empty() { usual } else { number(&self.level)? }, number(&self.value)?);
        let is_rising = self.comparison.starts_with('>');
        if if is_rising { level > threshold } else { level < threshold } {
            return Err(format!(
                "{} must clear at {threshold} or {}.",
                self.label,
                if is_rising { "below" } else { "above" }
            ));
        }
        let (back, beyond) = if is_rising { ("<=", ">") } else { (">=", "<") };
        let all_back = if self.repeats { format!(" and not({})", self.compared(beyond, level)) } else { String::new() };
        let absent = if or_absent { format!(" or not({})", self.path) } else { String::new() };
        let test = self.compared(back, level);
        Ok(if all_back.is_empty() && absent.is_empty() { test } else { format!("({test}{all_back}{absent})") })
    }
}

impl Conditions {
    /// The subscription's `xpath` and `clear`, for a view with this split.
    pub fn xpath(&self, split: Option<&str>) -> Result<(String, Option<String>), String> {
        let split = split.unwrap_or("/*").trim();
        let records = match split.strip_suffix("/*") {
            _ if split.contains('|') && !self.element.is_empty() => format!("({split})[self::{}]", self.element),
            _ if split.contains('|') => format!("({split})"),
            Some(parents) if !self.element.is_empty() => format!("{parents}/{}", self.element),
            _ => split.into(),
        };
        let conditions = self.rows.iter().map(Row::condition).collect::<Result<Vec<_>, _>>()?;
        let (xpath, cleared) = match self.combine.as_str() {
            _ if conditions.is_empty() => return Ok((records, None)),
            "none" => return Ok((format!("{records}[not({})]", conditions.join(" or ")), None)),
            "any" => (format!("{records}[{}]", conditions.join(" or ")), " and "),
            _ => (format!("{records}[{}]", conditions.join(" and ")), " or "),
        };
        // Under "all", the rows that only say which record this is play no part in clearing until they stop holding.
        let clears = self
            .rows
            .iter()
            .map(|row| row.cleared(self.combine == "any" && self.rows.len() > 1))
            .collect::<Result<Vec<_>, _>>()?;
        Ok((xpath, self.rows.iter().any(Row::is_threshold).then(|| clears.join(cleared))))
    }

    /// A name for the subscription, if its owner gives none.
    pub fn in_words(&self) -> String {
        let words = |row: &Row| {
            let comparison =
                row.comparisons().iter().find(|known| known.0 == row.comparison).map_or("", |known| known.1);
            let to = if row.comparison == "changed-from" { format!(" to {}", row.level) } else { String::new() };
            format!("{} {comparison} {}{to}", row.label, if row.takes_a_value() { &row.value } else { "" })
                .trim()
                .to_owned()
        };
        let rows =
            self.rows.iter().map(words).collect::<Vec<_>>().join(if self.combine == "all" { " and " } else { " or " });
        let rows = if self.combine == "none" { format!("not: {rows}") } else { rows };
        if self.rows.is_empty() {
            format!("Any {}", self.element)
        } else {
            format!("{} {rows}", self.element).trim().chars().take(200).collect()
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use xsieve_filter::{Document, Node, XPath};

    use super::*;

    /// Whether the record matches, and whether it clears.
    fn verdict(conditions: &serde_json::Value, record: &str) -> (bool, bool) {
        let conditions: Conditions = serde_json::from_value(conditions.clone()).unwrap();
        let ((xpath, clear), doc) = (conditions.xpath(None).unwrap(), Document::parse(record).unwrap());
        let holds = |text: &str, node| XPath::new(text).unwrap().on(&doc).boolean(node).unwrap();
        (holds(&xpath, Node::ROOT), clear.is_none_or(|clear| holds(&clear, doc.root_element())))
    }

    #[test]
    fn a_hovering_or_unreadable_value_does_not_clear() {
        let hot = json!({"rows": [{"path": "t", "has_unit": true, "repeats": true, "comparison": ">", "value": "80"}]});
        let cases = [
            ("<t>81 C</t>", (true, false)),
            ("<t>78 C</t><t>9 C</t>", (false, false)),
            ("<t>N/A</t>", (false, false)),
            ("<t>76 C</t>", (false, true)),
        ];
        cases.iter().for_each(|(values, expected)| {
            assert_eq!(verdict(&hot, &format!("<h>{values}</h>")), *expected, "{values}")
        });
    }

    #[test]
    fn a_count_or_a_percentage_can_always_clear() {
        let below =
            |value, counts| json!({"rows": [{"path": "@n", "counts": counts, "comparison": "<", "value": value}]});
        assert_eq!(verdict(&below("1", true), "<h n='1'/>"), (false, true));
        assert_eq!(verdict(&below("99.5", false), "<h n='100'/>"), (false, true));
    }

    #[test]
    fn a_column_changed_from_one_value_to_another() {
        let row = |comparison, from, to| json!({"rows": [{"path": "new/s", "comparison": comparison, "value": from, "level": to}]});
        let changes = [
            "<old><s>a</s></old><new><s>b</s></new>",
            "<old><s>b</s></old><new><s>b</s></new>",
            "<new><s>b</s></new>",
            "<old><s null='true'/></old><new><s/></new>",
        ];
        let verdicts = |row| changes.map(|change| verdict(&row, &format!("<change>{change}</change>")).0);
        assert_eq!(verdicts(row("changed", "", "")), [true, false, false, true]);
        assert_eq!(verdicts(row("changed-from", "a", "b")), [true, false, false, false]);
        assert_eq!(verdicts(row("changed-from", "", "c")), [false; 4]);
    }

    #[test]
    fn rows_combine_and_typed_text_stays_text() {
        let rows = json!([{"path": "@s", "comparison": "is", "value": "a'\"] | //*['"}, {"path": "@k", "comparison": "one-of", "value": "x, y"}]);
        let matches = |combine, record| verdict(&json!({"combine": combine, "rows": rows}), record).0;
        assert_eq!(["all", "any", "none"].map(|combine| matches(combine, "<h s='a' k='y'/>")), [false, true, false]);
        assert!(matches("all", "<h s=\"a'&quot;] | //*['\" k='x'/>") && matches("none", "<h/>"));
    }
}
