//! What a format's module writes to, and how it says that it cannot go on.

use std::collections::BTreeSet;

use crate::{Conversion, Converted, Format, FormatError, InputLimits, Markup};

const EXCERPT_CHARS: usize = 40;

/// A conversion under way.
pub(crate) struct Output {
    pub xml: Markup,
    pub warnings: Vec<String>,
    pub empty_lists: BTreeSet<String>,
    pub specimen: Option<String>,
    pub limits: InputLimits,
    input_bytes: usize,
}

/// Why a text cannot be read.
pub(crate) enum Fault {
    At {
        line: usize,
        column: Option<usize>,
        cause: String,
        /// The text ends too early, so more of it might mend the fault.
        is_incomplete: bool,
    },
    TooWide {
        line: usize,
        columns: usize,
    },
    OverLimit(FormatError),
}

impl From<FormatError> for Fault {
    fn from(error: FormatError) -> Self {
        Self::OverLimit(error)
    }
}

pub(crate) fn fault(line: usize, cause: impl Into<String>) -> Fault {
    Fault::At {
        line,
        column: None,
        cause: cause.into(),
        is_incomplete: false,
    }
}

/// Quotes the start of a text for a message.
pub(crate) fn excerpt(text: &str) -> String {
    let mut start: String = text.chars().take(EXCERPT_CHARS).collect();
    if start.len() < text.len() {
        start.push('…');
    }
    format!("{start:?}")
}

impl Fault {
    /// `first_line` is the line of the whole input at which the text began.
    pub fn into_error(self, format: Format, first_line: usize) -> FormatError {
        match self {
            Self::OverLimit(error) => error,
            Self::TooWide { line, columns } => {
                let line = line + first_line - 1;
                let message = format!(
                    "line {line}, read as {}: it has more than {columns} columns (limits.columns)",
                    format.name()
                );
                FormatError::over_limit(message).at(line, None)
            }
            Self::At {
                line,
                column,
                cause,
                is_incomplete,
            } => {
                let line = line + first_line - 1;
                let place = match column {
                    Some(column) => format!("line {line}, column {column}"),
                    None => format!("line {line}"),
                };
                let message = format!("{place}, read as {}: {cause}", format.name());
                let error = if is_incomplete {
                    FormatError::incomplete(message)
                } else {
                    FormatError::malformed(message)
                };
                error.at(line, column)
            }
        }
    }
}

impl Output {
    pub fn new(xml: Markup, limits: InputLimits, input_bytes: usize) -> Self {
        Self {
            xml,
            warnings: Vec::new(),
            empty_lists: BTreeSet::new(),
            specimen: None,
            limits,
            input_bytes,
        }
    }

    /// A long name over many short values can make the XML any size, so this is asked after each
    /// record.
    pub fn check_size(&self) -> Result<(), Fault> {
        self.limits.check_cells(self.xml.elements())?;
        self.limits.check_xml(self.xml.size(), self.input_bytes)?;
        Ok(())
    }

    pub fn check_columns(&self, count: usize, line: usize) -> Result<(), Fault> {
        let columns = self.limits.columns;
        if count > columns {
            return Err(Fault::TooWide { line, columns });
        }
        Ok(())
    }

    pub fn warn_of_replacements(&mut self) {
        let replaced = self.xml.replaced();
        if replaced > 0 {
            let warning = format!("{replaced} characters that XML forbids were replaced");
            self.warnings.push(warning);
        }
    }

    pub fn finish(self, format: Format) -> Converted {
        let conversion = Conversion {
            format: format.name(),
            input_bytes: self.input_bytes,
            elements: format.elements(),
            warnings: self.warnings,
            has_all_wanted_pages: false,
            empty_lists: self.empty_lists.into_iter().collect(),
            specimen: self.specimen.map(String::into_boxed_str),
        };
        Converted {
            xml: self.xml.finish().into(),
            format,
            conversion: Some(conversion),
        }
    }
}
