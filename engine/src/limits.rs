//! The limits that an operator can set. The field names are those of the configuration file.

use std::num::NonZeroU32;

use serde::Deserialize;
use xsieve_filter::{Options, Reader};
use xsieve_formats::{Conversion, InputLimits};

use crate::{Error, Result, Span};

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    /// This counts what was sent, unpacked.
    pub publication_bytes: usize,
    // These bound the shape of one publication. `InputLimits` says what each counts.
    pub xml_growth: usize,
    pub documents: usize,
    pub cells: usize,
    pub columns: usize,
    /// This counts those of all a publication's documents.
    pub records: usize,
    pub depth: usize,
    pub expansion_bytes: usize,
    pub expression_bytes: usize,
    pub expression_nesting: usize,
    pub budget_steps: u64,
    pub budget_steps_per_node: u64,
    /// A user's subscriptions may together take this many budgets on a publication.
    pub budgets_per_user: u64,
    pub compiled_bytes_per_user: usize,
    /// A user's functions of time may follow this many series in one scope.
    pub series_per_user: usize,
    pub subscriptions_per_user: usize,
    pub channels_per_user: usize,
    pub requests_per_second: NonZeroU32,
    pub requests_at_once: NonZeroU32,
    /// This counts the bodies of all requests under way.
    pub bytes_at_once: usize,
    pub client_timeout: Span,
    /// A preview or a back-test reads no further once it has read this much XML.
    pub preview_bytes: usize,
    /// This counts back-tests and the samples on pages too.
    pub previews_at_once: NonZeroU32,
}

impl Default for Limits {
    fn default() -> Self {
        let input = InputLimits::default();
        Self {
            publication_bytes: input.bytes,
            xml_growth: input.xml_growth,
            documents: input.documents,
            cells: input.cells,
            columns: input.columns,
            records: 3_000_000,
            depth: 256,
            expansion_bytes: 4 << 20,
            expression_bytes: 8 << 10,
            expression_nesting: 64,
            budget_steps: 1_000_000,
            budget_steps_per_node: 100,
            budgets_per_user: 4,
            compiled_bytes_per_user: 512 << 20,
            series_per_user: 200_000,
            subscriptions_per_user: 1_000_000,
            channels_per_user: 10_000,
            requests_per_second: const { NonZeroU32::new(5000).unwrap() },
            requests_at_once: const { NonZeroU32::new(1024).unwrap() },
            bytes_at_once: 256 << 20,
            client_timeout: Span::seconds(75),
            preview_bytes: 64 << 20,
            previews_at_once: const { NonZeroU32::new(4).unwrap() },
        }
    }
}

impl Limits {
    pub fn reader(&self) -> Reader {
        Reader::new()
            .max_bytes(self.publication_bytes)
            .max_depth(self.depth)
            .max_expansion(self.expansion_bytes)
    }

    /// It takes documents as large as a conversion can make them, so use [`Self::check_size`] too.
    pub fn publication_reader(&self, replace_illegal_characters: bool) -> Reader {
        self.reader()
            .max_bytes(self.input().xml_bytes(self.publication_bytes))
            .replace_illegal_characters(replace_illegal_characters)
    }

    pub fn input(&self) -> InputLimits {
        InputLimits {
            bytes: self.publication_bytes,
            xml_growth: self.xml_growth,
            documents: self.documents,
            cells: self.cells,
            columns: self.columns,
        }
    }

    /// Checks a publication's XML, and what it was converted from.
    pub fn check_size(&self, xml_bytes: usize, conversion: Option<&Conversion>) -> Result {
        let input_bytes = conversion.map_or(xml_bytes, |conversion| conversion.input_bytes);
        let limits = self.input();
        limits.check_input(input_bytes)?;
        limits.check_xml(xml_bytes, input_bytes)?;
        Ok(())
    }

    pub fn check_records(&self, count: usize) -> Result {
        let limit = self.records;
        if count <= limit {
            return Ok(());
        }
        Err(Error::too_large(format!(
            "the data has more than {limit} records (limits.records)"
        )))
    }

    pub fn publication_too_large(&self) -> Error {
        let limit = self.publication_bytes;
        Error::too_large(format!(
            "the data is larger than the size limit of {limit} bytes (limits.publication_bytes)"
        ))
    }

    pub fn options(&self) -> Options {
        self.options_for_stored()
            .max_bytes(self.expression_bytes)
            .max_nesting(self.expression_nesting)
    }

    /// An expression that was once accepted must still load after the limits on size are lowered.
    pub fn options_for_stored(&self) -> Options {
        let unlimited = Options::new().max_bytes(usize::MAX).max_nesting(usize::MAX);
        unlimited.budget(self.budget_steps, self.budget_steps_per_node)
    }
}
