//! How much has been asked of the store. Metrics show it, and tests of cost go by it.

use std::ops::Sub;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::batch::Step;
use crate::{Batch, Value};

#[derive(Clone, Copy, Debug, Default)]
pub struct Work {
    pub rows_read: u64,
    /// A statement that is no insert counts as one row.
    pub rows_written: u64,
    /// These are the bytes of the texts and binary values that were written.
    pub bytes_written: u64,
}

impl Sub for Work {
    type Output = Self;

    fn sub(self, earlier: Self) -> Self {
        Self {
            rows_read: self.rows_read - earlier.rows_read,
            rows_written: self.rows_written - earlier.rows_written,
            bytes_written: self.bytes_written - earlier.bytes_written,
        }
    }
}

#[derive(Default)]
pub(crate) struct WorkCounters {
    rows_read: AtomicU64,
    rows_written: AtomicU64,
    bytes_written: AtomicU64,
}

impl WorkCounters {
    pub fn count_read(&self, rows: usize) {
        self.rows_read.fetch_add(rows as u64, Ordering::Relaxed);
    }

    pub fn count_write(&self, batch: &Batch) {
        let mut rows = 0;
        let mut bytes = 0;
        for step in &batch.steps {
            let (count, values) = match step {
                Step::Run(statement) | Step::Guard(statement) => (1, &statement.values),
                Step::Insert(insertion) => (
                    insertion.values.len() / insertion.columns,
                    &insertion.values,
                ),
            };
            rows += count;
            bytes += values.iter().map(size_of_value).sum::<usize>();
        }
        self.rows_written.fetch_add(rows as u64, Ordering::Relaxed);
        self.bytes_written
            .fetch_add(bytes as u64, Ordering::Relaxed);
    }

    pub fn totals(&self) -> Work {
        Work {
            rows_read: self.rows_read.load(Ordering::Relaxed),
            rows_written: self.rows_written.load(Ordering::Relaxed),
            bytes_written: self.bytes_written.load(Ordering::Relaxed),
        }
    }
}

fn size_of_value(value: &Value) -> usize {
    match value {
        Value::Text(Some(text)) => text.len(),
        Value::Bytes(bytes) => bytes.len(),
        Value::Integer(_) | Value::Text(None) => 0,
    }
}
