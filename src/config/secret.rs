//! A secret in the configuration: the text itself, `{ file = "…" }` or `{ env = "…" }`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::Deserialize;

#[derive(Clone, Deserialize)]
#[serde(
    untagged,
    deny_unknown_fields,
    expecting = "expected text in quotes, { file = \"PATH\" } or { env = \"NAME\" }"
)]
pub enum Secret {
    Text(String),
    File { file: PathBuf },
    Environment { env: String },
}

impl Secret {
    /// A file's path is taken from `folder`, that of the configuration.
    pub fn reveal(&self, folder: &Path) -> Result<String> {
        match self {
            Self::Text(text) => Ok(text.clone()),
            Self::File { file } => {
                let text = crate::text_file::read(&folder.join(file))?;
                Ok(text.trim_end_matches('\n').into())
            }
            Self::Environment { env } => {
                let value = std::env::var(env).ok();
                value.with_context(|| format!("the environment variable {env} is not set"))
            }
        }
    }

    pub fn reveal_if_given(secret: Option<&Self>, folder: &Path) -> Result<Option<String>> {
        secret.map(|secret| secret.reveal(folder)).transpose()
    }
}
