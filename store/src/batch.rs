//! Statements that take effect together or not at all.
//!
//! Every write is a batch that was worked out beforehand. A guard in it checks that what the work
//! was based on still holds, so nothing has to be locked in the meantime.

use crate::statement::placeholders;
use crate::{Statement, Value};

/// Inserts come in these numbers of rows only, so that their statements can stay prepared.
const INSERT_SIZES: [usize; 5] = [256, 64, 16, 4, 1];

#[derive(Debug, Default)]
pub struct Batch {
    pub(crate) steps: Vec<Step>,
}

#[derive(Debug)]
pub(crate) struct Step {
    pub statement: Statement,
    /// The statement must select or change a row.
    pub is_guard: bool,
}

impl From<Statement> for Batch {
    fn from(statement: Statement) -> Self {
        let mut batch = Self::default();
        batch.push(statement);
        batch
    }
}

impl Batch {
    pub fn guarded(statement: Statement) -> Self {
        let mut batch = Self::default();
        batch.guard(statement);
        batch
    }

    pub fn push(&mut self, statement: Statement) {
        self.steps.push(Step {
            statement,
            is_guard: false,
        });
    }

    /// Unless this statement selects or changes a row, the batch fails as
    /// [`Outdated`](xsieve_engine::ErrorKind::Outdated).
    pub fn guard(&mut self, statement: Statement) {
        self.steps.push(Step {
            statement,
            is_guard: true,
        });
    }

    pub fn append(&mut self, other: Self) {
        self.steps.extend(other.steps);
    }

    /// Adds `head VALUES (…), (…) tail`, for any number of rows.
    pub fn insert<const COLUMNS: usize>(
        &mut self,
        head: &str,
        rows: impl IntoIterator<Item = [Value; COLUMNS]>,
        tail: &str,
    ) {
        let values = rows.into_iter().flatten().collect();
        self.insert_values(head, COLUMNS, values, tail);
    }

    fn insert_values(&mut self, head: &str, columns: usize, values: Vec<Value>, tail: &str) {
        let mut values = values.into_iter();
        for rows in INSERT_SIZES {
            while values.len() >= rows * columns {
                let tuples = vec![placeholders(columns); rows].join(",");
                let text = format!("{head} VALUES {tuples} {tail}");
                let taken = values.by_ref().take(rows * columns).collect();
                self.push(Statement::new(text.into(), taken));
            }
        }
    }

    /// Adds `head (…)`, for any number of values.
    pub fn for_all<T: Copy + Into<Value>>(&mut self, head: Statement, values: &[T]) {
        for statement in head.lists(values) {
            self.push(statement);
        }
    }
}
