//! Statements as data. Every write is a batch that was worked out beforehand, so no transaction
//! waits for anything.

use std::borrow::Cow;

use crate::Time;

const LONGEST_LIST: usize = 512;

/// Nulls have a type, because PostgreSQL fixes the types of a prepared statement at its first use.
#[derive(Clone, Debug)]
pub enum Value {
    Integer(Option<i64>),
    Text(Option<String>),
    Bytes(Vec<u8>),
}

macro_rules! value_from {
    ($($from:ty: $value:ident => $made:expr;)*) => {$(
        impl From<$from> for Value {
            fn from($value: $from) -> Self {
                $made
            }
        }
    )*};
}

value_from! {
    i64: value => Self::Integer(Some(value));
    usize: value => Self::Integer(Some(value as i64));
    bool: value => Self::Integer(Some(value.into()));
    Time: value => Self::Integer(Some(value.0));
    Option<i64>: value => Self::Integer(value);
    Option<Time>: value => Self::Integer(value.map(|time| time.0));
    &str: value => Self::Text(Some(value.into()));
    &String: value => Self::Text(Some(value.clone()));
    String: value => Self::Text(Some(value));
    Option<String>: value => Self::Text(value);
    Vec<u8>: value => Self::Bytes(value);
}

/// SQL that both databases understand, with `?` for each value.
#[derive(Clone, Debug)]
pub struct Statement {
    pub text: Cow<'static, str>,
    pub values: Vec<Value>,
}

/// `sql!("… ? …", value, …)`.
#[macro_export]
macro_rules! sql {
    ($text:expr $(, $value:expr)* $(,)?) => {
        $crate::store::Statement { text: $text.into(), values: vec![$($value.into()),*] }
    };
}

/// A row of values, for [`Batch::insert`].
#[macro_export]
macro_rules! row {
    ($($value:expr),* $(,)?) => {
        [$($crate::store::Value::from($value)),*]
    };
}

impl Statement {
    pub fn then(mut self, more: Self) -> Self {
        self.text.to_mut().extend([" ", &more.text]);
        self.values.extend(more.values);
        self
    }

    pub fn then_if(self, more: Option<Self>) -> Self {
        more.into_iter().fold(self, Self::then)
    }

    /// Appends `(?, ?, …)`, which must not be empty.
    pub fn list(self, values: impl IntoIterator<Item = impl Into<Value>>) -> Self {
        let values: Vec<Value> = values.into_iter().map(Into::into).collect();
        self.then(Self {
            text: placeholders(values.len()).into(),
            values,
        })
    }

    /// The same for any number of values, in as many statements as that takes.
    pub fn lists<T: Copy + Into<Value>>(self, values: &[T]) -> impl Iterator<Item = Self> {
        values
            .chunks(LONGEST_LIST)
            .map(move |some| self.clone().list(some.iter().copied()))
    }
}

pub(super) fn placeholders(count: usize) -> String {
    format!("({})", vec!["?"; count].join(","))
}

/// Statements that take effect together or not at all.
#[derive(Debug, Default)]
pub struct Batch {
    /// Each with whether it must find a row.
    pub(super) statements: Vec<(Statement, bool)>,
}

impl From<Statement> for Batch {
    fn from(statement: Statement) -> Self {
        Self {
            statements: vec![(statement, false)],
        }
    }
}

impl Batch {
    pub fn push(&mut self, statement: Statement) {
        self.statements.push((statement, false));
    }

    /// Unless this statement selects or changes a row, the batch fails as
    /// [`Outdated`](crate::ErrorKind::Outdated).
    pub fn guard(&mut self, statement: Statement) {
        self.statements.push((statement, true));
    }

    pub fn guarded(statement: Statement) -> Self {
        Self {
            statements: vec![(statement, true)],
        }
    }

    pub fn append(&mut self, mut other: Self) {
        self.statements.append(&mut other.statements);
    }

    /// `head VALUES (…), (…) tail`, in a few fixed sizes so that the statements can stay prepared.
    pub fn insert<const N: usize>(
        &mut self,
        head: &str,
        rows: impl IntoIterator<Item = [Value; N]>,
        tail: &str,
    ) {
        let mut values = rows.into_iter().flatten().collect::<Vec<_>>().into_iter();
        for size in [256, 64, 16, 4, 1] {
            while values.len() >= size * N {
                let text = format!(
                    "{head} VALUES {} {tail}",
                    vec![placeholders(N); size].join(",")
                );
                self.push(Statement {
                    text: text.into(),
                    values: values.by_ref().take(size * N).collect(),
                });
            }
        }
    }

    /// `head (…)` for any number of values.
    pub fn for_all(&mut self, head: Statement, values: &[i64]) {
        head.lists(values)
            .for_each(|statement| self.push(statement));
    }
}
