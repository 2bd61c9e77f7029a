//! A table's columns, and the values that they take.

mod definition;
mod values;

pub(crate) use definition::{
    ColumnType, Definition, GLITE_SYSTEM_COLUMNS, RgmaRow, SYSTEM_COLUMNS, TableColumn, check_name,
};
pub(crate) use values::{EXACT_IN_A_FLOAT, read_timestamp, text_of, timestamp, write_timestamp};
