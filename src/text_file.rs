//! Text files that people write for xsieve, however their editors save them.

use std::path::Path;

use anyhow::{Context, Result, anyhow};

pub fn read(path: &Path) -> Result<String> {
    decode(
        &std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))?,
        path.display(),
    )
}

pub fn decode(bytes: &[u8], name: impl std::fmt::Display) -> Result<String> {
    xsieve_formats::text::decode_strictly(bytes)
        .map_err(|(line, cause)| anyhow!("{name}:{line}: {cause}"))
}
