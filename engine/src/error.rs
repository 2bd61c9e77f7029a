//! Why xsieve did not do what it was asked.
//!
//! An error's message is whole: it names the cause in words for the user, and needs nothing from
//! `source()`. A program asks [`Error::kind`], [`Error::field`] and [`Error::position`], and never
//! reads the message.

use std::fmt;
use std::sync::Arc;

use serde::de::DeserializeOwned;
use xsieve_filter::{XPathError, XmlError};
use xsieve_formats::FormatError;

use crate::Span;

pub type Result<T = (), E = Error> = std::result::Result<T, E>;

pub(crate) type Cause = Box<dyn std::error::Error + Send + Sync>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// The data cannot be read at all.
    Malformed,
    /// The data can be read, but breaks a rule.
    Invalid,
    Unauthenticated,
    Forbidden,
    /// This is also said of what exists but is someone else's.
    NotFound,
    Conflict,
    TooLarge,
    /// The caller asks too often, and [`Error::retry_after`] says how long to wait.
    Throttled,
    /// What a write was based on has changed. The broker tries again by itself before it gives
    /// this to a caller.
    Outdated,
    /// Something outside xsieve has failed or does not answer: a server, a program or a file.
    Unavailable,
    /// The store does not answer, or cannot write.
    Store,
    /// xsieve itself is at fault. The message must stay in the log.
    Internal,
}

/// A place in a text, counted from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Position {
    /// An expression counts as one line, and so has none.
    pub line: Option<usize>,
    pub column: Option<usize>,
}

/// The details are boxed, so that a `Result` costs little while all goes well.
#[derive(Clone, Debug)]
pub struct Error(Box<ErrorDetails>);

#[derive(Clone, Debug)]
struct ErrorDetails {
    kind: ErrorKind,
    message: String,
    field: Option<String>,
    position: Option<Position>,
    retry_after: Option<Span>,
    /// It is shared, as one failed commit is the answer to many writers.
    source: Option<Arc<dyn std::error::Error + Send + Sync>>,
}

impl Error {
    pub fn new(kind: ErrorKind, message: String) -> Self {
        Self(Box::new(ErrorDetails {
            kind,
            message,
            field: None,
            position: None,
            retry_after: None,
            source: None,
        }))
    }

    /// The message is that of the cause, which is kept as the source.
    pub fn caused_by(kind: ErrorKind, cause: impl Into<Cause>) -> Self {
        let cause = cause.into();
        let mut error = Self::new(kind, cause.to_string());
        error.0.source = Some(cause.into());
        error
    }

    pub fn malformed(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Malformed, message.into())
    }

    pub fn invalid(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Invalid, message.into())
    }

    /// The message is `field: cause`.
    pub fn invalid_field(field: &str, cause: impl fmt::Display) -> Self {
        Self::invalid(format!("{field}: {cause}")).with_field(field)
    }

    /// This is for a message that names the setting in its own words.
    pub fn invalid_setting(setting: &str, message: impl Into<String>) -> Self {
        Self::invalid(message).with_field(setting)
    }

    /// The field holds an XPath expression that does not compile.
    pub fn invalid_expression(field: &str, cause: XPathError) -> Self {
        let position = Position {
            line: None,
            column: Some(cause.column()),
        };
        Self::invalid_field(field, &cause)
            .with_position(position)
            .with_source(cause)
    }

    pub fn unauthenticated(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Unauthenticated, message.into())
    }

    pub fn forbidden(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Forbidden, message.into())
    }

    /// The message is `there is no thing`.
    pub fn not_found(thing: impl fmt::Display) -> Self {
        Self::new(ErrorKind::NotFound, format!("there is no {thing}"))
    }

    pub fn conflict(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Conflict, message.into())
    }

    pub fn too_large(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::TooLarge, message.into())
    }

    pub fn throttled(message: &str, retry_after: Span) -> Self {
        let mut error = Self::new(ErrorKind::Throttled, message.into());
        error.0.retry_after = Some(retry_after);
        error
    }

    pub fn outdated() -> Self {
        let message = "too much is changing at once; try again";
        Self::new(ErrorKind::Outdated, message.into())
    }

    pub fn unavailable(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Unavailable, message.into())
    }

    pub fn unavailable_from(cause: impl Into<Cause>) -> Self {
        Self::caused_by(ErrorKind::Unavailable, cause)
    }

    /// Something outside xsieve has failed. The message is `context: cause`.
    pub fn failed(context: impl fmt::Display, cause: impl Into<Cause>) -> Self {
        Self::unavailable_from(cause).with_context(context)
    }

    /// The message is `the store is unavailable: cause`.
    pub fn store(cause: impl fmt::Display) -> Self {
        let message = format!("the store is unavailable: {cause}");
        Self::new(ErrorKind::Store, message)
    }

    pub fn internal(cause: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Internal, cause.to_string())
    }

    pub fn internal_from(cause: impl Into<Cause>) -> Self {
        Self::caused_by(ErrorKind::Internal, cause)
    }

    pub fn with_field(mut self, field: &str) -> Self {
        self.0.field = Some(field.into());
        self
    }

    pub fn with_position(mut self, position: Position) -> Self {
        self.0.position = Some(position);
        self
    }

    pub fn with_source(mut self, source: impl std::error::Error + Send + Sync + 'static) -> Self {
        self.0.source = Some(Arc::new(source));
        self
    }

    /// Puts `context: ` before the message, and keeps all else.
    pub fn with_context(mut self, context: impl fmt::Display) -> Self {
        self.0.message = format!("{context}: {}", self.0.message);
        self
    }

    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    pub fn is(&self, kind: ErrorKind) -> bool {
        self.0.kind == kind
    }

    /// Whether the data is at fault, so that sending it again cannot help.
    pub fn is_about_the_data(&self) -> bool {
        matches!(
            self.kind(),
            ErrorKind::Malformed | ErrorKind::Invalid | ErrorKind::TooLarge
        )
    }

    /// The field of the request or the setting that is at fault, such as `pattern.within`.
    pub fn field(&self) -> Option<&str> {
        self.0.field.as_deref()
    }

    /// Where the fault is, in the field's text or else in the data.
    pub fn position(&self) -> Option<Position> {
        self.0.position
    }

    pub fn retry_after(&self) -> Option<Span> {
        self.0.retry_after
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0.message)
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        let source = self.0.source.as_deref()?;
        Some(source)
    }
}

impl From<XmlError> for Error {
    fn from(cause: XmlError) -> Self {
        let position = Position {
            line: Some(cause.line()),
            column: Some(cause.column()),
        };
        Self::malformed(cause.to_string())
            .with_position(position)
            .with_source(cause)
    }
}

impl From<FormatError> for Error {
    fn from(cause: FormatError) -> Self {
        let kind = if cause.is_too_large() {
            ErrorKind::TooLarge
        } else {
            ErrorKind::Malformed
        };
        let mut error = Self::new(kind, cause.to_string());
        if cause.line().is_some() {
            error = error.with_position(Position {
                line: cause.line(),
                column: cause.column(),
            });
        }
        error.with_source(cause)
    }
}

/// Words a library's error with its causes, which libraries tend to keep in `source()`.
pub fn explain(error: &dyn std::error::Error) -> String {
    let mut text = error.to_string();
    for cause in std::iter::successors(error.source(), |cause| cause.source()) {
        let cause = cause.to_string();
        if !text.contains(&cause) {
            text = format!("{text}: {cause}");
        }
    }
    text
}

pub fn require(condition: bool, otherwise: impl Into<String>) -> Result {
    if !condition {
        return Err(Error::invalid(otherwise));
    }
    Ok(())
}

/// Does the same as [`require`], and gives the error the setting as its field.
pub fn require_setting(setting: &str, condition: bool, otherwise: impl Into<String>) -> Result {
    require(condition, otherwise).map_err(|error| error.with_field(setting))
}

/// Reads a request, naming the field that is at fault.
pub fn from_json<T: DeserializeOwned>(value: serde_json::Value) -> Result<T> {
    serde_path_to_error::deserialize(value).map_err(unreadable_request)
}

fn unreadable_request(error: serde_path_to_error::Error<serde_json::Error>) -> Error {
    let path = error.path().to_string();
    let cause = error.into_inner();
    let error = if path == "." {
        Error::invalid(cause.to_string())
    } else {
        Error::invalid_field(&path, &cause)
    };
    error.with_source(cause)
}

#[cfg(test)]
mod tests {
    use std::error::Error as _;

    use xsieve_filter::{Document, XPath};

    use super::*;

    #[test]
    fn a_faulty_expression_gives_its_field_its_column_and_its_source() {
        let cause = XPath::new("//host[@load >]").unwrap_err();
        let error = Error::invalid_expression("clear", cause.clone());
        assert_eq!(error.kind(), ErrorKind::Invalid);
        assert_eq!(error.field(), Some("clear"));
        assert_eq!(error.position().unwrap().column, Some(15));
        assert_eq!(error.source().unwrap().downcast_ref(), Some(&cause));
        assert_eq!(error.to_string(), format!("clear: {cause}"));
    }

    #[test]
    fn a_failure_outside_names_its_cause_and_keeps_it() {
        let error = Error::failed("cannot read x", std::io::Error::other("it is gone"));
        assert_eq!(error.kind(), ErrorKind::Unavailable);
        assert_eq!(error.to_string(), "cannot read x: it is gone");
        assert!(error.source().unwrap().is::<std::io::Error>());
    }

    #[test]
    fn ill_formed_xml_gives_its_line() {
        let error = Error::from(Document::parse("<a>\n<b></a>").unwrap_err());
        assert_eq!(error.kind(), ErrorKind::Malformed);
        assert_eq!(error.position().unwrap().line, Some(2));
    }

    #[test]
    fn a_request_that_does_not_fit_gives_the_path_of_its_field() {
        let request = serde_json::json!({"quiet_hours": null, "interval": 5});
        let error = from_json::<crate::Profile>(request).unwrap_err();
        assert_eq!(error.field(), Some("interval"));
    }
}
