//! The list of all a view's records.

use std::cmp::Reverse;
use std::collections::HashMap;

use serde::Serialize;
use url::form_urlencoded;
use xsieve_broker::{Paging, RecordField, RecordInfo, RecordQuery, Time, ViewInfo};
use xsieve_formats::inspect::Notation;

use super::has_record_pages;
use crate::extract::{Path, Query, QueryPairs};
use crate::pages::paging::paged;
use crate::pages::request::{PageResponse, SignedIn};

const USUAL_COLUMNS: usize = 8;

#[derive(Serialize)]
struct RecordsPage<'a> {
    view: &'a ViewInfo,
    has_record_pages: bool,
    has_scopes: bool,
    total: u64,
    warnings: &'a [String],
    /// The columns that can be chosen.
    fields: &'a [RecordField],
    /// The paths of those that were.
    chosen: &'a [String],
    key_heading: Heading,
    columns: Vec<Column<'a>>,
    rows: Vec<Row<'a>>,
    first_page: String,
    next_page: Option<String>,
}

#[derive(Serialize)]
struct Heading {
    /// The query that sorts by this column, or reverses it.
    link: String,
    /// How the list is sorted by it now, in the words of `aria-sort`.
    sorted: Option<&'static str>,
}

#[derive(Serialize)]
struct Column<'a> {
    field: &'a RecordField,
    is_numeric: bool,
    heading: Heading,
}

#[derive(Serialize)]
struct Row<'a> {
    scope: &'a str,
    key: Option<&'a str>,
    at: Time,
    stale: bool,
    cells: Vec<String>,
}

pub(super) async fn list_records(
    SignedIn(request, me): SignedIn,
    Path(name): Path<String>,
    Query(mut query): Query<RecordQuery>,
    Query(paging): Query<Paging>,
    Query(pairs): Query<QueryPairs>,
) -> PageResponse {
    let broker = &request.broker;
    let paging = paged(paging);
    query.fields = pairs.all("field");
    let list = broker.records.list(&me, &name, &query, &paging).await?;
    let view = broker.views.get(&me, &name).await?;

    let mut shown = Vec::new();
    for chosen in &query.fields {
        shown.extend(list.fields.iter().find(|field| field.is_called(chosen)));
    }
    if query.fields.is_empty() {
        shown = usual_columns(&list.items, query.sort.as_deref());
    }

    let links = Links {
        query: &query,
        search: paging.search.as_deref(),
        shown: &shown,
    };
    let columns = shown.iter().map(|field| links.column(field, &list.items));
    let page = RecordsPage {
        view: &view,
        has_record_pages: has_record_pages(&view),
        has_scopes: list.items.iter().any(|record| !record.scope.is_empty()),
        total: list.total,
        warnings: &list.warnings,
        fields: &list.fields,
        chosen: &query.fields,
        key_heading: links.heading(None, false),
        columns: columns.collect(),
        rows: list
            .items
            .iter()
            .map(|record| row(record, &shown))
            .collect(),
        first_page: links.to_page(None),
        next_page: list.next.as_deref().map(|next| links.to_page(Some(next))),
    };
    request.show("records", &page)
}

/// How a field is filled in the records of a page.
struct FieldUse<'a> {
    field: &'a RecordField,
    first_value: &'a str,
    varies: bool,
    repeats_the_key: bool,
    records: usize,
}

/// The field that is sorted by, then those that differ between records, and the commonest first.
fn usual_columns<'a>(records: &'a [RecordInfo], sort: Option<&str>) -> Vec<&'a RecordField> {
    let mut uses: Vec<FieldUse> = Vec::new();
    let mut places = HashMap::new();
    for record in records {
        for value in &record.values {
            let place = *places.entry(&value.field.path).or_insert(uses.len());
            if place == uses.len() {
                uses.push(FieldUse {
                    field: &value.field,
                    first_value: &value.value,
                    varies: false,
                    repeats_the_key: true,
                    records: 0,
                });
            }
            let usage = &mut uses[place];
            usage.varies |= value.value != usage.first_value;
            usage.repeats_the_key &= record.key.as_ref() == Some(&value.value);
            usage.records = records.len().min(usage.records + 1);
        }
    }

    uses.retain(|usage| !usage.repeats_the_key);
    uses.sort_by_key(|usage| {
        let is_sorted = sort.is_some_and(|sort| usage.field.is_called(sort));
        Reverse((is_sorted, usage.varies, usage.records))
    });
    uses.iter()
        .take(USUAL_COLUMNS)
        .map(|usage| usage.field)
        .collect()
}

fn values_of<'a>(record: &'a RecordInfo, field: &RecordField) -> Vec<&'a str> {
    let own = record
        .values
        .iter()
        .filter(|value| value.field.path == field.path);
    own.map(|value| value.value.as_str()).collect()
}

fn row<'a>(record: &'a RecordInfo, shown: &[&RecordField]) -> Row<'a> {
    let cells = shown.iter().map(|field| cell(record, field));
    Row {
        scope: &record.scope,
        key: record.key.as_deref(),
        at: record.at,
        stale: record.stale,
        cells: cells.collect(),
    }
}

/// Each value has its own unit, as records may differ in that.
fn cell(record: &RecordInfo, field: &RecordField) -> String {
    let mut texts = Vec::new();
    for value in record
        .values
        .iter()
        .filter(|value| value.field.path == field.path)
    {
        texts.push(match &value.field.unit {
            Some(unit) => format!("{} {unit}", value.value),
            None => value.value.clone(),
        });
    }
    texts.join(", ")
}

/// The queries of a list's links. They name the columns, which would otherwise follow each page's
/// records.
struct Links<'a> {
    query: &'a RecordQuery,
    search: Option<&'a str>,
    shown: &'a [&'a RecordField],
}

impl<'a> Links<'a> {
    fn column(&self, field: &'a RecordField, records: &[RecordInfo]) -> Column<'a> {
        let mut values = records.iter().flat_map(|record| values_of(record, field));
        let is_numeric = values.any(|value| Notation::read(value).is_some());
        Column {
            field,
            is_numeric,
            heading: self.heading(Some(field), is_numeric),
        }
    }

    /// Without a field, it is the heading of the keys.
    fn heading(&self, field: Option<&RecordField>, starts_descending: bool) -> Heading {
        let is_sorted = match (field, self.query.sort.as_deref()) {
            (Some(field), Some(sort)) => field.is_called(sort),
            (None, None) => true,
            _ => false,
        };
        let (sorted, descending) = match (is_sorted, self.query.descending) {
            (false, _) => (None, starts_descending),
            (true, false) => (Some("ascending"), true),
            (true, true) => (Some("descending"), false),
        };
        let sort = field.map(|field| field.path.as_str());
        Heading {
            link: self.write(sort, descending, None),
            sorted,
        }
    }

    fn to_page(&self, cursor: Option<&str>) -> String {
        self.write(self.query.sort.as_deref(), self.query.descending, cursor)
    }

    fn write(&self, sort: Option<&str>, descending: bool, cursor: Option<&str>) -> String {
        let mut link = form_urlencoded::Serializer::new(String::new());
        for (name, value) in [
            ("search", self.search),
            ("scope", self.query.scope.as_deref()),
            ("key", self.query.key.as_deref()),
            ("sort", sort),
            ("descending", descending.then_some("true")),
            ("cursor", cursor),
        ] {
            if let Some(value) = value {
                link.append_pair(name, value);
            }
        }
        for field in self.shown {
            link.append_pair("field", &field.path);
        }
        link.finish()
    }
}
