//! The limits that an operator can set. The field names are those of the configuration file.

use std::num::NonZeroU32;

use serde::Deserialize;
use xsieve_filter::{Options, Reader};

use crate::{Error, Span};

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    pub publication_bytes: usize,
    pub depth: usize,
    pub expansion_bytes: usize,
    pub expression_bytes: usize,
    pub expression_nesting: usize,
    pub budget_steps: u64,
    pub budget_steps_per_node: u64,
    pub subscriptions_per_user: usize,
    pub channels_per_user: usize,
    pub requests_per_second: NonZeroU32,
    pub requests_at_once: NonZeroU32,
    /// This counts the bodies of all requests under way.
    pub bytes_at_once: usize,
    pub client_timeout: Span,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            publication_bytes: 64 << 20,
            depth: 256,
            expansion_bytes: 4 << 20,
            expression_bytes: 8 << 10,
            expression_nesting: 64,
            budget_steps: 1_000_000,
            budget_steps_per_node: 100,
            subscriptions_per_user: 1_000_000,
            channels_per_user: 10_000,
            requests_per_second: const { NonZeroU32::new(5000).unwrap() },
            requests_at_once: const { NonZeroU32::new(1024).unwrap() },
            bytes_at_once: 256 << 20,
            client_timeout: Span::seconds(75),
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
