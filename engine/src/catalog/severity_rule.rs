//! How a subscription says how much its alerts matter.

use xsieve_filter::{Options, XPath};

use crate::xpaths::compile;
use crate::{Error, Result, Severity};

/// A subscription's `severity`.
#[derive(Debug)]
pub(crate) enum SeverityRule {
    Fixed(Severity),
    OfRecord(Box<XPath>),
}

impl SeverityRule {
    pub fn new(text: &str, options: &Options) -> Result<Self> {
        if let Some(severity) = Severity::named(text) {
            return Ok(Self::Fixed(severity));
        }
        // A slip such as `critcal` is a valid path too, which would make every alert a warning.
        if text.trim().chars().all(char::is_alphabetic) {
            let cause = format!(
                "{text:?} is not info, warning or critical; to read an element of that name, \
                 write ./{text}"
            );
            return Err(Error::invalid_field("severity", cause));
        }
        let xpath = compile("severity", text, options)?;
        Ok(Self::OfRecord(Box::new(xpath)))
    }

    pub fn expression(&self) -> Option<&XPath> {
        match self {
            Self::Fixed(_) => None,
            Self::OfRecord(xpath) => Some(xpath),
        }
    }

    pub fn to_text(&self) -> String {
        match self {
            Self::Fixed(severity) => severity.name().into(),
            Self::OfRecord(xpath) => xpath.to_string(),
        }
    }
}
