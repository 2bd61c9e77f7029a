//! Statements that take effect together or not at all.
//!
//! Every write is a batch that was worked out beforehand. A guard in it checks that what the work
//! was based on still holds, so nothing has to be locked in the meantime.

use crate::statement::placeholders;
use crate::{Statement, Value};

/// Statements insert these numbers of rows only, so that they can stay prepared.
const INSERT_SIZES: [usize; 5] = [256, 64, 16, 4, 1];

#[derive(Debug, Default)]
pub struct Batch {
    pub(crate) steps: Vec<Step>,
}

#[derive(Debug)]
pub(crate) enum Step {
    Run(Statement),
    /// The statement must select or change a row.
    Guard(Statement),
    Insert(Insertion),
}

/// This is `head VALUES (…), (…) tail`, for any number of rows.
#[derive(Debug)]
pub(crate) struct Insertion {
    head: String,
    tail: String,
    pub columns: usize,
    /// These are the rows, one after another.
    pub values: Vec<Value>,
}

impl Insertion {
    fn text(&self, rows: usize) -> String {
        self.text_with(&vec![placeholders(self.columns); rows].join(","))
    }

    pub fn text_with(&self, tuples: &str) -> String {
        format!("{} VALUES {tuples} {}", self.head, self.tail)
    }

    pub fn into_statements(mut self) -> Vec<Statement> {
        let mut statements = Vec::new();
        let mut values = std::mem::take(&mut self.values).into_iter();
        for rows in INSERT_SIZES {
            while values.len() >= rows * self.columns {
                let taken = values.by_ref().take(rows * self.columns).collect();
                statements.push(Statement::new(self.text(rows).into(), taken));
            }
        }
        statements
    }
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
        self.steps.push(Step::Run(statement));
    }

    /// Unless this statement selects or changes a row, the batch fails as
    /// [`Outdated`](xsieve_engine::ErrorKind::Outdated).
    pub fn guard(&mut self, statement: Statement) {
        self.steps.push(Step::Guard(statement));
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
        let rows = rows.into_iter();
        let mut values = Vec::with_capacity(COLUMNS * rows.size_hint().0);
        values.extend(rows.flatten());
        if !values.is_empty() {
            self.steps.push(Step::Insert(Insertion {
                head: head.into(),
                tail: tail.into(),
                columns: COLUMNS,
                values,
            }));
        }
    }

    /// Adds `head (…)`, for any number of values.
    pub fn for_all<T: Copy + Into<Value>>(&mut self, head: Statement, values: &[T]) {
        for statement in head.lists(values) {
            self.push(statement);
        }
    }
}
