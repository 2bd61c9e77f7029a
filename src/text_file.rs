//! Text files that people write for xsieve, however their editors save them.

use std::path::Path;

use anyhow::{Context, Result, anyhow};

pub fn read(path: &Path) -> Result<String> {
    let name = path.display();
    let bytes = std::fs::read(path).with_context(|| format!("cannot read {name}"))?;
    decode(&bytes, name)
}

pub fn decode(bytes: &[u8], name: impl std::fmt::Display) -> Result<String> {
    xsieve_formats::text::decode_strictly(bytes)
        .map_err(|(line, cause)| anyhow!("{name}:{line}: {cause}"))
}
