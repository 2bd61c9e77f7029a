//! Lists, a page at a time.

use std::str::FromStr;

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::{Error, Result};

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

    pub(super) fn limit(&self) -> usize {
        self.limit.unwrap_or(100).clamp(1, 1000)
    }

    pub(super) fn cursor<T: FromStr>(&self) -> Result<Option<T>> {
        let given = self.cursor.as_deref().filter(|cursor| !cursor.is_empty());
        given
            .map(|cursor| {
                cursor
                    .parse()
                    .map_err(|_| Error::invalid("the cursor is not one that this list gave"))
            })
            .transpose()
    }

    pub fn finds(&self, text: &str) -> bool {
        self.search
            .as_deref()
            .is_none_or(|search| text.to_lowercase().contains(&search.to_lowercase()))
    }

    /// `AND column LIKE …`, if there is a search.
    pub(super) fn like(&self, column: &str) -> Option<crate::store::Statement> {
        let search = self
            .search
            .as_deref()
            .filter(|search| !search.is_empty())?
            .replace('\0', "");
        let pattern = format!(
            "%{}%",
            search
                .replace('!', "!!")
                .replace('%', "!%")
                .replace('_', "!_")
        );
        Some(crate::store::sql!(
            format!("AND lower({column}) LIKE lower(?) ESCAPE '!'"),
            pattern
        ))
    }

    /// A page of items that already start after the cursor.
    pub(super) fn take<T, K: ToString>(
        &self,
        items: impl IntoIterator<Item = T>,
        key: impl Fn(&T) -> K,
    ) -> Page<T> {
        let mut items: Vec<T> = items.into_iter().take(self.limit() + 1).collect();
        let has_more = items.len() > self.limit();
        items.truncate(self.limit());
        Page {
            next: items
                .last()
                .filter(|_| has_more)
                .map(|last| key(last).to_string()),
            items,
        }
    }

    /// A page of all the items, which are in the order of their keys.
    pub fn of<T, K: ToString + FromStr + Ord>(
        &self,
        all: impl IntoIterator<Item = T>,
        key: impl Fn(&T) -> K,
    ) -> Result<Page<T>> {
        let cursor: Option<K> = self.cursor()?;
        Ok(self.take(
            all.into_iter()
                .filter(|item| cursor.as_ref().is_none_or(|cursor| key(item) > *cursor)),
            &key,
        ))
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
