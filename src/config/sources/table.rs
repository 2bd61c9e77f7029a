//! The settings of a source that fills tables instead of a view.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::Deserialize;
use xsieve_broker::Span;
use xsieve_rgma::{FilledTables, RecordReader, SinkSettings};

use super::Kind;
use crate::config::place::invalid_key;

#[derive(Default, Deserialize)]
pub struct TableSection {
    pub table: Option<String>,
    object_classes: Option<Vec<String>>,
    #[serde(rename = "where")]
    pub predicate: Option<String>,
    split: Option<String>,
    #[serde(default)]
    values: BTreeMap<String, String>,
    refuse: Option<String>,
    pub readers: Option<Vec<String>>,
    keep_history: Option<Span>,
    keep_latest: Option<Span>,
}

impl TableSection {
    pub fn is_given(&self) -> bool {
        self.table.is_some() || self.object_classes.is_some()
    }

    /// The source is called this, unless it has a name.
    pub(super) fn usual_name(&self) -> Option<String> {
        match (&self.table, &self.object_classes) {
            (Some(table), _) => Some(xsieve_rgma::name_of_table(table)),
            (None, Some(_)) => Some("object-classes".into()),
            (None, None) => None,
        }
    }

    pub fn records(&self) -> Result<RecordReader> {
        Ok(RecordReader::new(self.split.as_deref(), &self.values)?)
    }

    /// Some of its settings are about stored rows, of which an on-demand producer has none.
    pub fn is_for_stored_rows(&self) -> bool {
        self.object_classes.is_some()
            || self.refuse.is_some()
            || self.readers.is_some()
            || self.keep_history.is_some()
            || self.keep_latest.is_some()
    }

    /// For a source that feeds a view, this names a setting that it should not have.
    pub(super) fn stray_setting(&self) -> Option<&'static str> {
        let given = [
            ("where", self.predicate.is_some()),
            ("split", self.split.is_some()),
            ("values", !self.values.is_empty()),
            ("refuse", self.refuse.is_some()),
            ("readers", self.readers.is_some()),
            ("keep_history", self.keep_history.is_some()),
            ("keep_latest", self.keep_latest.is_some()),
        ];
        given
            .into_iter()
            .find(|&(_, is_given)| is_given)
            .map(|(name, _)| name)
    }

    pub(super) fn sink_settings(
        &self,
        source: String,
        kind: &Kind,
        every: Option<Span>,
    ) -> Result<SinkSettings> {
        if matches!(kind, Kind::Heartbeat { .. }) {
            let cause = "services call in at a view, so a heartbeat source cannot fill a table";
            return Err(invalid_key("kind", cause));
        }
        if kind.has_rules_of_access() && self.readers.is_none() {
            let cause = "it must name its readers, as they will see all that this source can";
            return Err(invalid_key("kind", cause));
        }
        Ok(SinkSettings {
            source,
            tables: self.tables()?,
            records: self.records()?,
            predicate: self.predicate.clone(),
            refuse: self.refuse.clone(),
            readers: self.readers.clone(),
            is_snapshot: !kind.brings_news(),
            every,
            keep_history: self.keep_history,
            keep_latest: self.keep_latest,
        })
    }

    fn tables(&self) -> Result<FilledTables> {
        let refused = |cause| Err(invalid_key("object_classes", cause));
        match (&self.table, &self.object_classes) {
            (Some(table), None) => Ok(FilledTables::One(table.clone())),
            (None, Some(_)) if self.predicate.is_some() => {
                refused("where needs a table, and not object_classes")
            }
            (None, Some(classes)) if classes.is_empty() => {
                refused("object_classes must name a class, or \"*\" for all")
            }
            (None, Some(classes)) => Ok(FilledTables::ObjectClasses(classes.clone())),
            _ => refused("give either table or object_classes"),
        }
    }
}
