//! Conditions as people state them, and the XPath that they mean. This is stored with a
//! subscription, to reopen it.

mod row;

pub(super) use row::Row;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

/// Goes up whenever a comparison takes on another meaning, so that saved rows can keep theirs.
const VERSION: u64 = 1;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Conditions {
    /// The records' element name, where a view has several kinds.
    pub element: String,
    /// `all`, `any` or `none`.
    pub combine: String,
    pub rows: Vec<Row>,
}

impl Conditions {
    /// As a subscription's `builder`. The broker knows an automatic name by `name`.
    pub fn to_saved(&self) -> Value {
        let mut saved = json!(self);
        saved["version"] = VERSION.into();
        saved["name"] = self.in_words().into();
        saved
    }

    pub fn from_saved(saved: &Value) -> Option<Self> {
        let mut conditions = Self::deserialize(saved).ok()?;
        if saved["version"].is_null() {
            conditions
                .rows
                .iter_mut()
                .for_each(Row::keep_unversioned_meaning);
        }
        Some(conditions)
    }

    /// The name that saved conditions gave, in the words of the version that saved them.
    pub fn name_of_saved(saved: &Value) -> Option<String> {
        Self::deserialize(saved).ok().as_ref().map(Self::in_words)
    }

    /// The subscription's `xpath` and `clear`, for a view with this split.
    pub fn xpath(&self, split: Option<&str>) -> Result<(String, Option<String>), String> {
        let split = split.unwrap_or("/*").trim();
        let records = match split.strip_suffix("/*") {
            _ if split.contains('|') && !self.element.is_empty() => {
                format!("({split})[self::{}]", self.element)
            }
            _ if split.contains('|') => format!("({split})"),
            Some(parents) if !self.element.is_empty() => format!("{parents}/{}", self.element),
            _ => split.into(),
        };
        let conditions = self
            .rows
            .iter()
            .map(Row::condition)
            .collect::<Result<Vec<_>, _>>()?;
        let (xpath, cleared) = match self.combine.as_str() {
            _ if conditions.is_empty() => return Ok((records, None)),
            "none" => return Ok((format!("{records}[not({})]", conditions.join(" or ")), None)),
            "any" => (format!("{records}[{}]", conditions.join(" or ")), " and "),
            _ => (format!("{records}[{}]", conditions.join(" and ")), " or "),
        };
        // Under "all", the rows that only say which record this is play no part in clearing until
        // they stop holding.
        let clears = self
            .rows
            .iter()
            .map(|row| row.cleared(self.combine == "any" && self.rows.len() > 1))
            .collect::<Result<Vec<_>, _>>()?;
        Ok((
            xpath,
            self.rows
                .iter()
                .any(Row::is_threshold)
                .then(|| clears.join(cleared)),
        ))
    }

    /// A name for the subscription, if its owner gives none.
    pub fn in_words(&self) -> String {
        let words = |row: &Row| {
            let comparison = row
                .comparisons()
                .iter()
                .find(|known| known.0 == row.comparison)
                .map_or("", |known| known.1);
            let to = if row.comparison == "changed-from" {
                format!(" to {}", row.level)
            } else {
                String::new()
            };
            format!(
                "{} {comparison} {}{to}",
                row.label,
                if row.takes_a_value() { &row.value } else { "" }
            )
            .trim()
            .to_owned()
        };
        let rows = self
            .rows
            .iter()
            .map(words)
            .collect::<Vec<_>>()
            .join(if self.combine == "all" {
                " and "
            } else {
                " or "
            });
        let rows = if self.combine == "none" {
            format!("not: {rows}")
        } else {
            rows
        };
        if self.rows.is_empty() {
            format!("Any {}", self.element)
        } else {
            format!("{} {rows}", self.element)
                .trim()
                .chars()
                .take(200)
                .collect()
        }
    }
}

#[cfg(test)]
mod tests {
    use xsieve_filter::{Document, Node, XPath};

    use super::*;

    /// Whether the record matches, and whether it clears.
    fn verdict(conditions: &serde_json::Value, record: &str) -> (bool, bool) {
        let conditions: Conditions = serde_json::from_value(conditions.clone()).unwrap();
        let ((xpath, clear), doc) = (
            conditions.xpath(None).unwrap(),
            Document::parse(record).unwrap(),
        );
        let holds = |text: &str, node| XPath::new(text).unwrap().on(&doc).boolean(node).unwrap();
        (
            holds(&xpath, Node::ROOT),
            clear.is_none_or(|clear| holds(&clear, doc.root_element())),
        )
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
            assert_eq!(
                verdict(&hot, &format!("<h>{values}</h>")),
                *expected,
                "{values}"
            )
        });
    }

    #[test]
    fn a_count_or_a_percentage_can_always_clear() {
        let below = |value, counts| json!({"rows": [{"path": "@n", "counts": counts, "comparison": "<", "value": value}]});
        assert_eq!(verdict(&below("1", true), "<h n='1'/>"), (false, true));
        assert_eq!(
            verdict(&below("99.5", false), "<h n='100'/>"),
            (false, true)
        );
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
        let verdicts =
            |row| changes.map(|change| verdict(&row, &format!("<change>{change}</change>")).0);
        assert_eq!(verdicts(row("changed", "", "")), [true, false, false, true]);
        assert_eq!(
            verdicts(row("changed-from", "a", "b")),
            [true, false, false, false]
        );
        assert_eq!(verdicts(row("changed-from", "", "c")), [false; 4]);
    }

    #[test]
    fn is_not_means_that_no_value_is() {
        let records = [
            "<h><s>1</s><s>2</s></h>",
            "<h><s>2</s></h>",
            "<h><s>1</s></h>",
            "<h/>",
        ];
        let verdicts = |comparison| {
            let row = json!({"rows": [{"path": "s", "repeats": true, "comparison": comparison, "value": "1"}]});
            records.map(|record| verdict(&row, record).0)
        };
        assert_eq!(verdicts("is-not"), [false, true, false, true]);
        assert_eq!(verdicts("!="), [false, true, false, false]);
    }

    #[test]
    fn unversioned_conditions_keep_their_expression() {
        let rows = json!([
            {"path": "s", "comparison": "is-not", "value": "a"},
            {"path": "n", "numeric": true, "repeats": true, "comparison": "!=", "value": "1"},
        ]);
        let old = Conditions::from_saved(&json!({"rows": rows})).unwrap();
        let saved_again = Conditions::from_saved(&old.to_saved()).unwrap();
        for conditions in [old, saved_again] {
            assert_eq!(
                conditions.xpath(None).unwrap().0,
                "/*[s != 'a' and (n < 1 or n > 1)]"
            );
        }
    }

    #[test]
    fn rows_combine_and_typed_text_stays_text() {
        let rows = json!([{"path": "@s", "comparison": "is", "value": "a'\"] | //*['"}, {"path": "@k", "comparison": "one-of", "value": "x, y"}]);
        let matches =
            |combine, record| verdict(&json!({"combine": combine, "rows": rows}), record).0;
        assert_eq!(
            ["all", "any", "none"].map(|combine| matches(combine, "<h s='a' k='y'/>")),
            [false, true, false]
        );
        assert!(matches("all", "<h s=\"a'&quot;] | //*['\" k='x'/>") && matches("none", "<h/>"));
    }
}
