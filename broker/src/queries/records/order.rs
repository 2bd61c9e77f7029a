//! The order of a list of records. A cursor is a place in it, so that it holds while records come
//! and go.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::fmt;
use std::str::FromStr;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use serde::{Deserialize, Serialize};
use xsieve_engine::codec::to_json;
use xsieve_formats::inspect::Notation;

/// A cursor holds a text, and must fit into a URL.
const SORTED_BYTES: usize = 200;

/// Where a record stands. No two records of a view have the same position.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Position<'a> {
    pub rank: Rank<'a>,
    pub scope: Cow<'a, str>,
    pub key: Option<Cow<'a, str>>,
    /// This and `repeat` tell records with the same key apart. It is 0 outside a stream.
    pub publication: i64,
    pub repeat: u32,
}

/// What a record is sorted by, before its scope and key.
#[derive(Clone, Serialize, Deserialize)]
pub(super) enum Rank<'a> {
    /// These are the number's bits, as JSON may not give a fraction back exactly.
    Number(u64),
    Text(Cow<'a, str>),
    Missing,
}

impl<'a> Rank<'a> {
    pub fn of_number(number: f64) -> Self {
        Self::Number(number.to_bits())
    }

    pub fn of_value(value: &'a str) -> Self {
        if value.is_empty() {
            return Self::Missing;
        }
        match Notation::read(value) {
            Some((number, _)) => Self::of_number(number),
            None => Self::Text(value[..value.floor_char_boundary(SORTED_BYTES)].into()),
        }
    }

    /// In either direction numbers come first, so that the highest load is not `N/A`.
    fn class(&self) -> u8 {
        match self {
            Self::Number(_) => 0,
            Self::Text(_) => 1,
            Self::Missing => 2,
        }
    }

    fn compare_within_class(&self, other: &Rank<'_>) -> Ordering {
        match (self, other) {
            (Self::Number(own), Rank::Number(other)) => {
                f64::from_bits(*own).total_cmp(&f64::from_bits(*other))
            }
            (Self::Text(own), Rank::Text(other)) => own.cmp(other),
            _ => Ordering::Equal,
        }
    }
}

impl Position<'_> {
    pub fn into_owned(self) -> Position<'static> {
        let rank = match self.rank {
            Rank::Number(bits) => Rank::Number(bits),
            Rank::Text(text) => Rank::Text(text.into_owned().into()),
            Rank::Missing => Rank::Missing,
        };
        Position {
            rank,
            scope: self.scope.into_owned().into(),
            key: self.key.map(|key| key.into_owned().into()),
            publication: self.publication,
            repeat: self.repeat,
        }
    }

    fn identity(&self) -> (&str, Option<&str>, i64, u32) {
        (
            &self.scope,
            self.key.as_deref(),
            self.publication,
            self.repeat,
        )
    }
}

#[derive(Clone, Copy)]
pub(super) struct Order {
    pub is_descending: bool,
}

impl Order {
    pub fn compare(self, first: &Position<'_>, second: &Position<'_>) -> Ordering {
        let by_class = first.rank.class().cmp(&second.rank.class());
        let by_rank = first.rank.compare_within_class(&second.rank);
        let ascending = by_rank.then_with(|| first.identity().cmp(&second.identity()));
        if self.is_descending {
            by_class.then(ascending.reverse())
        } else {
            by_class.then(ascending)
        }
    }
}

impl fmt::Display for Position<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&BASE64_URL_SAFE_NO_PAD.encode(to_json(self)))
    }
}

impl FromStr for Position<'static> {
    type Err = ();

    fn from_str(cursor: &str) -> Result<Self, ()> {
        let json = BASE64_URL_SAFE_NO_PAD.decode(cursor).map_err(drop)?;
        serde_json::from_slice(&json).map_err(drop)
    }
}
