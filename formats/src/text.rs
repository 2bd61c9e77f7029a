//! The one place where bytes become text.
//!
//! No encoding is guessed. A byte-order mark decides, then the encoding that was named, and all
//! else is UTF-8.
//!
//! XML is the exception. It declares its own encoding, which the filter's reader must follow, so
//! its bytes go to that reader as they are.

use std::borrow::Cow;
use std::io::Read;

use encoding_rs::{Encoding, UTF_8};
use encoding_rs_io::DecodeReaderBytesBuilder;

/// What a byte-order mark at the start of some bytes means.
#[derive(Clone, Copy)]
pub enum ByteOrderMark {
    /// The bytes are a file, so a mark names their encoding and is dropped.
    NamesEncoding,
    /// The bytes are one value, such as a database's, and all of them belong to it.
    IsData,
}

pub struct Decoded<'b> {
    pub text: Cow<'b, str>,
    /// The encoding that was used, which a mark may have chosen.
    pub encoding: &'static Encoding,
    /// Some bytes were not in that encoding, and have become U+FFFD.
    pub is_lossy: bool,
}

/// A file holds bytes that are not in its encoding.
pub(crate) struct Undecodable {
    pub line: usize,
    pub encoding: &'static str,
}

pub fn decode<'b>(
    bytes: &'b [u8],
    encoding: &'static Encoding,
    mark: ByteOrderMark,
) -> Decoded<'b> {
    let (text, encoding, is_lossy) = match mark {
        ByteOrderMark::NamesEncoding => encoding.decode(bytes),
        ByteOrderMark::IsData => {
            let (text, is_lossy) = encoding.decode_without_bom_handling(bytes);
            (text, encoding, is_lossy)
        }
    };
    Decoded {
        text,
        encoding,
        is_lossy,
    }
}

/// Reads a value as UTF-8, with U+FFFD for the bytes that are not.
pub fn lossy(value: &[u8]) -> Cow<'_, str> {
    decode(value, UTF_8, ByteOrderMark::IsData).text
}

/// Reads a value as UTF-8, or gives `None` if it is not.
pub fn exact(value: &[u8]) -> Option<Cow<'_, str>> {
    let decoded = decode(value, UTF_8, ByteOrderMark::IsData);
    if decoded.is_lossy {
        return None;
    }
    Some(decoded.text)
}

/// Ends every line in a line feed, whichever system wrote it.
pub(crate) fn with_line_feeds(mut text: Cow<'_, str>) -> Cow<'_, str> {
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
    text
}

/// Reads a whole file, and ends each of its lines in a line feed.
pub(crate) fn file<'b>(
    bytes: &'b [u8],
    encoding: &'static Encoding,
) -> Result<Cow<'b, str>, Undecodable> {
    let decoded = decode(bytes, encoding, ByteOrderMark::NamesEncoding);
    let text = with_line_feeds(decoded.text);
    if !decoded.is_lossy {
        return Ok(text);
    }
    let sound_lines = text
        .lines()
        .take_while(|line| !line.contains(char::REPLACEMENT_CHARACTER));
    Err(Undecodable {
        line: sound_lines.count() + 1,
        encoding: decoded.encoding.name(),
    })
}

/// Reads a file that people write for xsieve itself, for which no encoding can be named. The error
/// is the number of the faulty line, and the cause.
pub fn decode_strictly(bytes: &[u8]) -> Result<String, (usize, String)> {
    match file(bytes, UTF_8) {
        Ok(text) => Ok(text.into_owned()),
        Err(Undecodable { line, encoding }) => {
            let cause = format!("this line is not {encoding}; save the file as UTF-8");
            Err((line, cause))
        }
    }
}

/// Whether a file starts with the mark of UTF-16. Such a file cannot be cut into lines as bytes.
pub fn is_marked_as_utf16(head: &[u8]) -> bool {
    Encoding::for_bom(head).is_some_and(|(encoding, _)| encoding != UTF_8)
}

/// Gives a marked stream as UTF-8. It stands in for [`decode`] where the input may never end.
pub fn stream_as_utf8(input: impl Read + Send) -> impl Read + Send {
    DecodeReaderBytesBuilder::new().strip_bom(true).build(input)
}
