//! Why the broker did not do what it was asked.

use crate::Span;

pub type Result<T = (), E = Error> = std::result::Result<T, E>;

/// Each message names the cause in words for the user; `Internal` alone must stay in the log.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// Data that cannot be read at all.
    #[error("{0}")]
    Malformed(String),
    #[error("{0}")]
    Invalid(String),
    #[error("{0}")]
    Unauthenticated(&'static str),
    #[error("{0}")]
    Forbidden(String),
    /// Also for what exists but is someone else's.
    #[error("there is no {0}")]
    NotFound(String),
    #[error("{0}")]
    Conflict(String),
    #[error("{0}")]
    TooLarge(String),
    #[error("{0}")]
    Throttled(&'static str, Span),
    /// What a write was based on has changed. The broker tries again by itself before it gives this
    /// to a caller.
    #[error("too much is changing at once; try again")]
    Outdated,
    /// Another server that is needed does not answer.
    #[error("{0}")]
    Unavailable(String),
    #[error("the store is unavailable: {0}")]
    Store(String),
    #[error("{0}")]
    Internal(String),
}

impl Error {
    pub fn internal(cause: impl std::fmt::Display) -> Self {
        Self::Internal(cause.to_string())
    }
}

impl From<tokio::task::JoinError> for Error {
    fn from(error: tokio::task::JoinError) -> Self {
        Self::internal(error)
    }
}

pub fn require(condition: bool, otherwise: impl Into<String>) -> Result {
    if condition {
        Ok(())
    } else {
        Err(Error::Invalid(otherwise.into()))
    }
}

/// Reads a request, naming the field that is at fault.
pub fn from_json<T: serde::de::DeserializeOwned>(value: serde_json::Value) -> Result<T> {
    serde_path_to_error::deserialize(value).map_err(|error| {
        match error.path().to_string().as_str() {
            "." => Error::Invalid(error.inner().to_string()),
            path => Error::Invalid(format!("{path}: {}", error.inner())),
        }
    })
}
