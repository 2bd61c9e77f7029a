//! Why an input cannot be turned into XML.

use std::fmt;

#[derive(Clone, Debug)]
pub struct FormatError {
    message: String,
    is_too_large: bool,
    line: Option<usize>,
    column: Option<usize>,
}

impl FormatError {
    pub(crate) fn malformed(message: impl Into<String>) -> Self {
        Self {
            message: message.into(),
            is_too_large: false,
            line: None,
            column: None,
        }
    }

    pub(crate) fn too_large(message: String) -> Self {
        Self {
            is_too_large: true,
            ..Self::malformed(message)
        }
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
        self.is_too_large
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
