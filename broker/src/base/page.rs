//! Lists, a page at a time.

use std::str::FromStr;

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use xsieve_engine::{Error, Result};
use xsieve_store::tables::Listing;

const USUAL_LIMIT: usize = 100;
const GREATEST_LIMIT: usize = 1000;

#[derive(Clone, Debug, Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Paging {
    /// The `next` of the page before.
    pub cursor: Option<String>,
    /// Up to 1000; 100 by default.
    pub limit: Option<usize>,
    /// Only items whose name or key holds this text.
    pub search: Option<String>,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct Page<T> {
    pub items: Vec<T>,
    #[schema(required)]
    pub next: Option<String>,
}

impl Paging {
    pub fn first(limit: usize) -> Self {
        Self {
            limit: Some(limit),
            ..Self::default()
        }
    }

    pub(crate) fn limit(&self) -> usize {
        self.limit.unwrap_or(USUAL_LIMIT).clamp(1, GREATEST_LIMIT)
    }

    pub(crate) fn cursor<T: FromStr>(&self) -> Result<Option<T>> {
        match self.cursor.as_deref() {
            None | Some("") => Ok(None),
            Some(cursor) => match cursor.parse() {
                Ok(place) => Ok(Some(place)),
                Err(_) => Err(Error::invalid("the cursor is not one that this list gave")),
            },
        }
    }

    pub fn finds(&self, text: &str) -> bool {
        match &self.search {
            Some(search) => text.to_lowercase().contains(&search.to_lowercase()),
            None => true,
        }
    }

    /// Asks the store for one row more than the page holds, which shows whether another follows.
    pub(crate) fn listing(&self) -> Listing<'_> {
        Listing {
            search: self.search.as_deref(),
            most_rows: self.limit() + 1,
        }
    }

    /// A page of items that already start after the cursor.
    pub(crate) fn take<T, K: ToString>(
        &self,
        items: impl IntoIterator<Item = T>,
        key: impl Fn(&T) -> K,
    ) -> Page<T> {
        let mut items: Vec<T> = items.into_iter().take(self.limit() + 1).collect();
        let mut next = None;
        if items.len() > self.limit() {
            items.truncate(self.limit());
            next = items.last().map(|last| key(last).to_string());
        }
        Page { items, next }
    }

    /// A page of all the items, which are in the order of their keys.
    pub fn of<T, K: ToString + FromStr + Ord>(
        &self,
        all: impl IntoIterator<Item = T>,
        key: impl Fn(&T) -> K,
    ) -> Result<Page<T>> {
        let cursor: Option<K> = self.cursor()?;
        let is_after_cursor = |item: &T| cursor.as_ref().is_none_or(|cursor| key(item) > *cursor);
        Ok(self.take(all.into_iter().filter(is_after_cursor), &key))
    }
}

impl<T> Page<T> {
    pub fn map<U>(self, convert: impl FnMut(T) -> U) -> Page<U> {
        Page {
            items: self.items.into_iter().map(convert).collect(),
            next: self.next,
        }
    }
}
