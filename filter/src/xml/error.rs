//! Why a document was refused, and where.

use std::fmt;

/// Input that is not well-formed XML, or that exceeds a limit.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct XmlError {
    line: usize,
    column: usize,
    cause: String,
    truncated: bool,
}

impl XmlError {
    /// The line of the fault, from 1.
    pub fn line(&self) -> usize {
        self.line
    }

    /// The column of the fault in characters, from 1.
    pub fn column(&self) -> usize {
        self.column
    }

    /// What is wrong, without the position.
    pub fn cause(&self) -> &str {
        &self.cause
    }

    /// Whether the input ended inside a document, so that more of it might have made it whole.
    pub fn is_truncated(&self) -> bool {
        self.truncated
    }

    /// Locates `fault` in `text`, which follows `before` in the input.
    pub(super) fn new(fault: Fault, before: &[u8], text: &str) -> Self {
        let mut line = 1;
        let mut column = 1;
        let mut previous = 0;
        let up_to_fault = text.as_bytes().iter().take(fault.at());
        for &byte in before.iter().chain(up_to_fault) {
            match byte {
                b'\n' if previous == b'\r' => {}
                b'\n' | b'\r' => {
                    line += 1;
                    column = 1;
                }
                // These bytes continue a character.
                0x80..=0xBF => {}
                _ => column += 1,
            }
            previous = byte;
        }
        Self {
            line,
            column,
            cause: fault.0.cause,
            truncated: fault.0.truncated,
        }
    }
}

impl fmt::Display for XmlError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "line {}, column {}: {}",
            self.line, self.column, self.cause
        )
    }
}

impl std::error::Error for XmlError {}

/// An error at a byte offset. It is boxed, to keep results on the hot path one word wide.
pub(super) struct Fault(Box<Details>);

struct Details {
    at: usize,
    cause: String,
    truncated: bool,
    /// The cause already names the entity that the fault is in.
    names_entity: bool,
}

pub(super) type Parsed<T = ()> = Result<T, Fault>;

impl Fault {
    pub fn too_large(limit: usize) -> Self {
        let cause = format!("the document is larger than the size limit of {limit} bytes");
        Self::new(0, cause)
    }

    #[cold]
    pub fn new(at: usize, cause: impl Into<String>) -> Self {
        Self(Box::new(Details {
            at,
            cause: cause.into(),
            truncated: false,
            names_entity: false,
        }))
    }

    #[cold]
    pub fn truncated(at: usize, cause: impl Into<String>) -> Self {
        let mut fault = Self::new(at, cause);
        fault.0.truncated = true;
        fault
    }

    pub fn at(&self) -> usize {
        self.0.at
    }

    pub fn is_truncated(&self) -> bool {
        self.0.truncated
    }

    /// Makes the offset count from `by` bytes earlier.
    pub fn shifted(mut self, by: usize) -> Self {
        self.0.at += by;
        self
    }

    /// Moves a fault in an entity's text to the reference at `at`. Only the innermost entity is
    /// named.
    pub fn in_entity(mut self, name: &str, at: usize) -> Self {
        if !self.0.names_entity {
            self.0.cause += &format!(" (in the entity {name})");
            self.0.names_entity = true;
        }
        self.0.at = at;
        // More input would not make an entity's text any longer.
        self.0.truncated = false;
        self
    }
}
