//! Text as editors and spreadsheets save it: with a byte-order mark, as UTF-16, with any line ends.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};

/// By its mark; and text that starts with ASCII shows UTF-16 by its zero bytes.
pub fn evident_encoding(bytes: &[u8]) -> Option<&'static Encoding> {
    Encoding::for_bom(bytes)
        .map(|found| found.0)
        .or(match bytes {
            [1..=0x7F, 0, 1..=0x7F, 0, ..] => Some(UTF_16LE),
            [0, 1..=0x7F, 0, 1..=0x7F, ..] => Some(UTF_16BE),
            _ => None,
        })
}

/// Every line ends in a line feed. The error is the number of the first line that is not in that
/// encoding.
fn decode_as<'b>(bytes: &'b [u8], encoding: &'static Encoding) -> Result<Cow<'b, str>, usize> {
    let (mut text, is_malformed) = encoding.decode_with_bom_removal(bytes);
    if text.contains('\r') {
        text = text
            .replace("\r\r\n", "\n")
            .replace("\r\n", "\n")
            .replace('\r', "\n")
            .into();
    }
    // Files that were joined keep the mark of each.
    if text.contains("\n\u{FEFF}") {
        text = text.replace("\n\u{FEFF}", "\n").into();
    }
    let faulty_line = || {
        text.lines()
            .take_while(|line| !line.contains(char::REPLACEMENT_CHARACTER))
            .count()
            + 1
    };
    if is_malformed {
        Err(faulty_line())
    } else {
        Ok(text)
    }
}

/// What is not UTF-8, and has no trace of it, is taken for what Windows saves in the West.
pub(super) fn decode<'b>(
    bytes: &'b [u8],
    label: Option<&str>,
    warnings: &mut Vec<String>,
) -> Result<Cow<'b, str>, String> {
    let named = label.map(|label| {
        Encoding::for_label(label.as_bytes()).ok_or(format!("{label:?} is no known encoding"))
    });
    let known = evident_encoding(bytes).or(named.transpose()?);
    decode_as(bytes, known.unwrap_or(UTF_8)).or_else(|line| {
        let refusal = format!(
            "line {line} is not {}; save it as UTF-8, or set encoding",
            known.unwrap_or(UTF_8).name()
        );
        if known.is_some() || bytes.utf8_chunks().any(|chunk| !chunk.valid().is_ascii()) {
            return Err(refusal);
        }
        warnings.push(format!(
            "line {line} is not UTF-8, so the text was read as Windows-1252; encoding names another"
        ));
        decode_as(bytes, WINDOWS_1252).map_err(|_| refusal)
    })
}

/// For what people write for xsieve itself, where a wrong guess would change a meaning. The error
/// has its line.
pub fn decode_strictly(bytes: &[u8]) -> Result<String, (usize, String)> {
    let encoding = evident_encoding(bytes).unwrap_or(UTF_8);
    let refusal = |line| {
        (
            line,
            format!(
                "this line is not {}; save the file as UTF-8",
                encoding.name()
            ),
        )
    };
    decode_as(bytes, encoding)
        .map(Cow::into_owned)
        .map_err(refusal)
}
