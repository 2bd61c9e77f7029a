//! Statements as data: SQL that both databases understand, and the values to bind to it.

use std::borrow::Cow;

use xsieve_engine::catalog::CatalogVersion;
use xsieve_engine::rules::ReportSchedule;
use xsieve_engine::{
    AlertId, ChannelId, DeliveryId, EventId, SubscriptionId, Time, TokenId, UserId,
};

const LONGEST_LIST: usize = 512;

/// Nulls have a type, because PostgreSQL fixes the types of a prepared statement at its first use.
#[derive(Clone, Debug, PartialEq)]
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
    Option<i64>: value => Self::Integer(value);
    &str: value => Self::Text(Some(value.into()));
    &String: value => Self::Text(Some(value.clone()));
    String: value => Self::Text(Some(value));
    Option<String>: value => Self::Text(value);
    Vec<u8>: value => Self::Bytes(value);
}

/// Each of these types wraps one integer.
macro_rules! integer_values {
    ($($type:ty),*) => {
        value_from! {$(
            $type: value => Self::Integer(Some(value.0));
            Option<$type>: value => Self::Integer(value.map(|value| value.0));
        )*}
    };
}

integer_values!(
    AlertId,
    CatalogVersion,
    ChannelId,
    DeliveryId,
    EventId,
    ReportSchedule,
    SubscriptionId,
    Time,
    TokenId,
    UserId
);

/// The text has a `?` for each value. It is always xsieve's own; what users wrote is only ever
/// bound.
///
/// A few words in braces stand for each database's own syntax:
///
/// - `{serial}` and `{bytes}` are types of columns.
/// - `{row_id}` is the type of a key by which SQLite arranges the table itself. Each of its indexes
///   then ends with that key, which PostgreSQL's do only with `{then_id}`.
/// - `{share}` takes a shared row lock.
/// - `{data_as_bytes}` is the text of the column `data`, in UTF-8.
#[derive(Clone, Debug)]
pub struct Statement {
    pub(crate) text: Cow<'static, str>,
    pub(crate) values: Vec<Value>,
}

/// Makes a [`Statement`], as in `sql!("… ? …", value)`.
#[macro_export]
macro_rules! sql {
    ($text:expr $(, $value:expr)* $(,)?) => {
        $crate::Statement::new($text.into(), vec![$($value.into()),*])
    };
}

/// Makes a row of values, for [`Batch::insert`](crate::Batch::insert).
#[macro_export]
macro_rules! row {
    ($($value:expr),* $(,)?) => {
        [$($crate::Value::from($value)),*]
    };
}

impl Statement {
    pub fn new(text: Cow<'static, str>, values: Vec<Value>) -> Self {
        Self { text, values }
    }

    pub fn push(&mut self, more: Self) {
        let text = self.text.to_mut();
        text.push(' ');
        text.push_str(&more.text);
        self.values.extend(more.values);
    }

    pub fn then(mut self, more: Self) -> Self {
        self.push(more);
        self
    }

    pub fn then_if(self, more: Option<Self>) -> Self {
        match more {
            Some(more) => self.then(more),
            None => self,
        }
    }

    /// Appends `(?, ?, …)`. There must be at least one value.
    pub fn list(self, values: impl IntoIterator<Item = impl Into<Value>>) -> Self {
        let values: Vec<Value> = values.into_iter().map(Into::into).collect();
        let text = placeholders(values.len());
        self.then(Self::new(text.into(), values))
    }

    /// Like [`Self::list`], for any number of values, in as many statements as that takes.
    pub fn lists<T: Copy + Into<Value>>(self, values: &[T]) -> impl Iterator<Item = Self> {
        values
            .chunks(LONGEST_LIST)
            .map(move |chunk| self.clone().list(chunk.iter().copied()))
    }
}

/// `(?,?,?)` for a count of three.
pub(crate) fn placeholders(count: usize) -> String {
    format!("({})", vec!["?"; count].join(","))
}
