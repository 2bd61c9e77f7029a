//! A row of either database, read by the names of its columns.

use rusqlite::types::FromSql;
use serde::de::DeserializeOwned;
use sqlx::postgres::PgRow;
use sqlx::{Decode, Postgres, Row as _, Type};
use xsieve_engine::catalog::CatalogVersion;
use xsieve_engine::codec::{read_json, unpack};
use xsieve_engine::rules::ReportSchedule;
use xsieve_engine::{
    AlertId, ChannelId, DeliveryId, EventId, Result, SubscriptionId, Time, TokenId, UserId,
};

use crate::driver::explain;
use crate::driver::sqlite::SqliteRow;

pub enum Row {
    Sqlite(SqliteRow),
    Postgres(PgRow),
}

/// A value that one column holds.
pub trait FromColumn: Sized {
    fn from_column(row: &Row, column: &str) -> Result<Self>;
}

impl Row {
    /// A computed column needs a name from `AS`, since the databases would give it different ones.
    pub fn read<T: FromColumn>(&self, column: &str) -> Result<T> {
        T::from_column(self, column)
    }

    /// Reads a text column that holds JSON.
    pub fn read_json<T: DeserializeOwned>(&self, column: &str) -> Result<T> {
        let text: String = self.read(column)?;
        read_json(text)
    }

    /// Reads a binary column that [`pack`](crate::codec::pack) filled.
    pub fn unpack<T: DeserializeOwned>(&self, column: &str) -> Result<T> {
        let packed: Vec<u8> = self.read(column)?;
        unpack(&packed)
    }

    fn decode<T>(&self, column: &str) -> Result<T>
    where
        T: FromSql + for<'r> Decode<'r, Postgres> + Type<Postgres>,
    {
        match self {
            Self::Sqlite(row) => row.get(row.place_of(column)?),
            Self::Postgres(row) => row.try_get(column).map_err(explain),
        }
    }

    pub(crate) fn first_number(&self) -> Result<i64> {
        match self {
            Self::Sqlite(row) => row.get(0),
            Self::Postgres(row) => row.try_get(0).map_err(explain),
        }
    }
}

/// The drivers read these types themselves.
macro_rules! plain_columns {
    ($($type:ty),*) => {$(
        impl FromColumn for $type {
            fn from_column(row: &Row, column: &str) -> Result<Self> {
                row.decode(column)
            }
        }
    )*};
}

plain_columns!(i64, Option<i64>, String, Option<String>, Vec<u8>);

/// Each of these types wraps one integer.
macro_rules! integer_columns {
    ($($type:ident),*) => {$(
        impl FromColumn for $type {
            fn from_column(row: &Row, column: &str) -> Result<Self> {
                row.read(column).map($type)
            }
        }

        impl FromColumn for Option<$type> {
            fn from_column(row: &Row, column: &str) -> Result<Self> {
                let number: Option<i64> = row.read(column)?;
                Ok(number.map($type))
            }
        }
    )*};
}

integer_columns!(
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

impl FromColumn for bool {
    fn from_column(row: &Row, column: &str) -> Result<Self> {
        let number: i64 = row.read(column)?;
        Ok(number != 0)
    }
}

impl FromColumn for u64 {
    fn from_column(row: &Row, column: &str) -> Result<Self> {
        let number: i64 = row.read(column)?;
        Ok(number as u64)
    }
}
