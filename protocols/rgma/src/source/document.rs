//! An answer's rows as the XML that a view gets.

use std::collections::BTreeMap;

use xsieve_broker::{Error, Result};
use xsieve_formats::{Markup, is_name};

use crate::model::Answer;
use crate::schema::{RgmaRow, text_of};

/// The rows are nested in one level of elements for each column of `group_by`.
pub(super) fn document_of(answer: &Answer, group_by: &[String]) -> Result<String> {
    let columns = &answer.columns;
    let mut group_indexes = Vec::new();
    for name in group_by {
        match columns
            .iter()
            .position(|column| column.eq_ignore_ascii_case(name))
        {
            Some(index) => group_indexes.push(index),
            None => {
                let message = format!("group_by names {name}, which the query does not select");
                return Err(Error::invalid_setting("group_by", message));
            }
        }
    }

    let mut xml = Markup::default();
    xml.open("table");
    write_groups(
        &mut xml,
        columns,
        &group_indexes,
        answer.rows.iter().collect(),
    );
    Ok(xml.finish())
}

fn write_groups(
    xml: &mut Markup,
    columns: &[String],
    group_indexes: &[usize],
    rows: Vec<&RgmaRow>,
) {
    let Some((&index, inner_indexes)) = group_indexes.split_first() else {
        for row in rows {
            write_row(xml, columns, row);
        }
        return;
    };

    let mut groups: BTreeMap<_, Vec<&RgmaRow>> = BTreeMap::new();
    for row in rows {
        let value = row.get(index).and_then(text_of);
        groups.entry(value).or_default().push(row);
    }

    let column = columns[index].as_str();
    let element = if is_name(column) { column } else { "group" };
    for (value, rows) in groups {
        xml.open(element);
        match value {
            Some(value) => xml.attribute("name", &value),
            None => xml.attribute("null", "true"),
        };
        write_groups(xml, columns, inner_indexes, rows);
        xml.close();
    }
}

fn write_row(xml: &mut Markup, columns: &[String], row: &RgmaRow) {
    xml.open("row");
    for (name, cell) in columns.iter().zip(row) {
        xml.field(name, text_of(cell).as_deref());
    }
    xml.close();
}
