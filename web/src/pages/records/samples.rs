//! A sample of a view's current records, and tables of them.

use std::collections::HashMap;

use serde::Serialize;
use xsieve_broker::{Broker, Caller, Error, Sample, SampleSize, Samples, ViewInfo, off_thread};
use xsieve_formats::inspect::{self, Field, Group, Notation};

use super::has_record_pages;

const TABLE_ROWS: usize = 50;
const TABLE_COLUMNS: usize = 24;

#[derive(Default)]
pub(in crate::pages) struct SampledRecords {
    /// The kinds of record, by their element names.
    pub groups: Vec<Group>,
    records: Vec<SampledRecord>,
    /// The view may have records with other fields and values.
    pub is_partial: bool,
    /// The view's name, if its records have pages.
    linked_view: Option<String>,
}

struct SampledRecord {
    element: String,
    scope: String,
    key: Option<String>,
    /// Its scope and its key.
    name: String,
    /// The first value at each path.
    values: HashMap<String, String>,
}

#[derive(Serialize)]
pub(in crate::pages) struct RecordTable<'a> {
    element: &'a str,
    linked_view: Option<&'a str>,
    fields: Vec<&'a Field>,
    rows: Vec<RecordRow<'a>>,
    /// Whether records or fields were left out.
    is_partial: bool,
}

#[derive(Serialize)]
struct RecordRow<'a> {
    name: &'a str,
    scope: &'a str,
    key: Option<&'a str>,
    cells: Vec<Option<&'a String>>,
}

impl SampledRecords {
    /// A page that only shows records need read no more than those.
    pub const TO_SHOW: SampleSize = SampleSize {
        leading: 300,
        searched: 300,
    };
    /// The builder offers every field that it finds, but must keep up with somebody who types.
    pub const FOR_THE_BUILDER: SampleSize = SampleSize {
        leading: 300,
        searched: 5000,
    };

    pub async fn load(
        broker: &Broker,
        me: &Caller,
        view: &ViewInfo,
        size: SampleSize,
    ) -> Result<Self, Error> {
        let samples = broker.previews.samples(me, &view.name, size).await?;
        let key = view.spec.key.clone();
        let mut sampled = off_thread(move || Self::of(&samples, key.as_deref())).await?;
        if has_record_pages(view) {
            sampled.linked_view = Some(view.name.clone());
        }
        Ok(sampled)
    }

    /// `key` is the view's.
    fn of(samples: &Samples, key: Option<&str>) -> Self {
        let records = &samples.records;
        let nodes = records.iter().map(|sample| (&sample.doc, sample.node));
        Self {
            groups: inspect::groups(nodes, key),
            records: records
                .iter()
                .map(|sample| SampledRecord::of(sample, key))
                .collect(),
            is_partial: samples.is_partial,
            linked_view: None,
        }
    }

    /// The scope and key of the record whose number at a path is highest, or else lowest.
    pub fn extreme_at(&self, path: &str, highest: bool) -> Option<(&str, Option<&str>)> {
        let sign = if highest { 1.0 } else { -1.0 };
        let numbered = self.records.iter().filter_map(|record| {
            let (number, _) = Notation::read(record.values.get(path)?)?;
            Some((sign * number, record))
        });
        let (_, record) = numbered.max_by(|a, b| a.0.total_cmp(&b.0))?;
        Some((&record.scope, record.key.as_deref()))
    }

    /// A group's first records. The fields at `leading_paths` come first, and then those that
    /// differ between records.
    pub fn table<'a>(&'a self, group: &'a Group, leading_paths: &[&str]) -> RecordTable<'a> {
        let records: Vec<&SampledRecord> = self
            .records
            .iter()
            .filter(|record| record.element == group.element)
            .take(TABLE_ROWS)
            .collect();

        let mut fields: Vec<&Field> = group.fields.iter().collect();
        fields.retain(|field| !records.iter().all(|record| record.is_named_by(field)));
        fields.sort_by_key(|field| {
            let is_leading = leading_paths.contains(&field.path.as_str());
            let is_constant = field.distinct == 1 && group.records > 1;
            (!is_leading, is_constant)
        });
        fields.truncate(TABLE_COLUMNS);

        let rows: Vec<RecordRow> = records.iter().map(|record| record.row(&fields)).collect();
        RecordTable {
            element: &group.element,
            linked_view: self.linked_view.as_deref(),
            is_partial: self.is_partial
                || rows.len() < group.records
                || fields.len() == TABLE_COLUMNS,
            fields,
            rows,
        }
    }
}

impl SampledRecord {
    fn of(sample: &Sample, view_key: Option<&str>) -> Self {
        let mut values = HashMap::new();
        for value in inspect::values(&sample.doc, sample.node) {
            values.entry(value.path).or_insert(value.text);
        }

        let key = sample.key.as_deref().unwrap_or_default();
        Self {
            element: inspect::kind_of_record(&sample.doc, sample.node, view_key).into(),
            scope: sample.scope.clone(),
            key: sample.key.clone(),
            name: format!("{} {key}", sample.scope),
            values,
        }
    }

    /// Whether a field only repeats the key, which the table shows anyway.
    fn is_named_by(&self, field: &Field) -> bool {
        let Some(value) = self.values.get(&field.path) else {
            return false;
        };
        !value.is_empty() && self.name.ends_with(&format!(" {value}"))
    }

    fn row(&self, fields: &[&Field]) -> RecordRow<'_> {
        let cells = fields.iter().map(|field| self.values.get(&field.path));
        RecordRow {
            name: &self.name,
            scope: &self.scope,
            key: self.key.as_deref(),
            cells: cells.collect(),
        }
    }
}
