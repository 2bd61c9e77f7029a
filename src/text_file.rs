//! Text files as editors save them: with a byte-order mark, as UTF-16, with any line ends.

use std::path::Path;

use anyhow::{Context, Result, bail};
use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};

pub fn read(path: &Path) -> Result<String> {
    let bytes = std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    let encoding = Encoding::for_bom(&bytes).map(|found| found.0).or(unmarked_utf16(&bytes)).unwrap_or(UTF_8);
    let (text, malformed) = encoding.decode_with_bom_removal(&bytes);
    let text = if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n") } else { text.into_owned() };
    if malformed {
        let line = text.lines().take_while(|line| !line.contains(char::REPLACEMENT_CHARACTER)).count() + 1;
        bail!("{}:{line}: this line is not {}; save the file as UTF-8", path.display(), encoding.name());
    }
    Ok(text)
}

/// Text that starts with ASCII shows UTF-16 by its zero bytes.
pub fn unmarked_utf16(bytes: &[u8]) -> Option<&'static Encoding> {
    match bytes {
        [1..=0x7F, 0, 1..=0x7F, 0, ..] => Some(UTF_16LE),
        [0, 1..=0x7F, 0, 1..=0x7F, ..] => Some(UTF_16BE),
        _ => None,
    }
}
