//! Why an input cannot be turned into XML.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq)]
enum FormatErrorKind {
    Malformed,
    Incomplete,
    TooLarge,
}

#[derive(Clone, Debug)]
pub struct FormatError {
    kind: FormatErrorKind,
    message: String,
    line: Option<usize>,
    column: Option<usize>,
}

impl FormatError {
    fn new(kind: FormatErrorKind, message: String) -> Self {
        Self {
            kind,
            message,
            line: None,
            column: None,
        }
    }

    pub(crate) fn malformed(message: impl Into<String>) -> Self {
        Self::new(FormatErrorKind::Malformed, message.into())
    }

    pub(crate) fn incomplete(message: impl Into<String>) -> Self {
        Self::new(FormatErrorKind::Incomplete, message.into())
    }

    pub(crate) fn too_large(subject: &str, limit: usize) -> Self {
        let message = format!(
            "{subject} is larger than the size limit of {limit} bytes (limits.publication_bytes)"
        );
        Self::over_limit(message)
    }

    pub(crate) fn over_limit(message: String) -> Self {
        Self::new(FormatErrorKind::TooLarge, message)
    }

    pub(crate) fn at(self, line: usize, column: Option<usize>) -> Self {
        Self {
            line: Some(line),
            column,
            ..self
        }
    }

    /// Whether only its size is at fault.
    pub fn is_too_large(&self) -> bool {
        self.kind == FormatErrorKind::TooLarge
    }

    /// Whether the input is blank or ends inside a JSON value, so that more of it might help.
    pub fn is_incomplete(&self) -> bool {
        self.kind == FormatErrorKind::Incomplete
    }

    /// The line of the fault, counted from 1.
    pub fn line(&self) -> Option<usize> {
        self.line
    }

    /// The column of the fault, counted from 1.
    pub fn column(&self) -> Option<usize> {
        self.column
    }
}

impl fmt::Display for FormatError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.message)
    }
}

impl std::error::Error for FormatError {}
