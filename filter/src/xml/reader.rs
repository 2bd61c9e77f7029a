//! From bytes to documents: encodings, limits, and inputs that hold several documents.

use encoding_rs::{DecoderResult, Encoding, UTF_8, UTF_16BE, UTF_16LE};

use super::builder::Builder;
use super::chars::{find_illegal, is_legal, is_space};
use super::cursor::Cursor;
use super::error::{Fault, Parsed};
use super::{Document, XmlError, prolog};

/// Offsets are 32 bits wide, and a document's text can be a few times as long as its source.
const HARD_LIMIT: usize = 512 << 20;
const UTF8_MARK: &[u8] = b"\xEF\xBB\xBF";

/// How to read XML. Nothing external is ever loaded.
#[derive(Clone, Debug)]
pub struct Reader {
    max_bytes: usize,
    pub(super) max_depth: usize,
    pub(super) max_expansion: usize,
    pub(super) replace_illegal: bool,
    transcoded: bool,
}

impl Default for Reader {
    fn default() -> Self {
        Self {
            max_bytes: 64 << 20,
            max_depth: 256,
            max_expansion: 4 << 20,
            replace_illegal: false,
            transcoded: false,
        }
    }
}

impl Reader {
    /// A reader with the default limits.
    pub fn new() -> Self {
        Self::default()
    }

    /// The size of the largest document: 64 MiB by default, and 512 MiB at most.
    pub fn max_bytes(self, bytes: usize) -> Self {
        Self {
            max_bytes: bytes.min(HARD_LIMIT),
            ..self
        }
    }

    /// How deep elements may nest: 256 by default.
    pub fn max_depth(self, max_depth: usize) -> Self {
        Self { max_depth, ..self }
    }

    /// How many bytes entities and attribute defaults may add to a document: 4 MiB by default.
    pub fn max_expansion(self, bytes: usize) -> Self {
        Self {
            max_expansion: bytes.min(HARD_LIMIT),
            ..self
        }
    }

    /// Replace characters that XML forbids, such as a terminal's escape, with U+FFFD instead of
    /// refusing them.
    pub fn replace_illegal_characters(self, replace_illegal: bool) -> Self {
        Self {
            replace_illegal,
            ..self
        }
    }

    /// The input was already converted to UTF-8, so the encodings that it declares no longer apply.
    pub fn transcoded(self, transcoded: bool) -> Self {
        Self { transcoded, ..self }
    }

    /// The documents that follow one another in `input`.
    pub fn documents<'a>(&self, input: &'a [u8]) -> Documents<'a> {
        let mut documents = Documents {
            reader: self.clone(),
            input,
            utf16: None,
            text: "",
            text_start: 0,
            offset: 0,
            count: 0,
            failed: false,
        };
        documents.utf16 = match input {
            [0xFF, 0xFE, ..] | [1..=0x7F, 0, 1..=0x7F, 0, ..] => Some(decode(UTF_16LE, input)),
            [0xFE, 0xFF, ..] | [0, 1..=0x7F, 0, 1..=0x7F, ..] => Some(decode(UTF_16BE, input)),
            _ => None,
        };
        documents
    }
}

/// The documents of one input. After an error there are no more.
#[derive(Debug)]
pub struct Documents<'a> {
    reader: Reader,
    input: &'a [u8],
    /// The whole input, if it was UTF-16. `offset` then counts in this text.
    utf16: Option<Decoded>,
    /// The run of valid UTF-8 that starts at `text_start`.
    text: &'a str,
    text_start: usize,
    offset: usize,
    count: usize,
    failed: bool,
}

/// As much of some bytes as is valid in their encoding.
#[derive(Debug)]
struct Decoded {
    text: String,
    whole: bool,
}

fn decode(encoding: &'static Encoding, bytes: &[u8]) -> Decoded {
    let mut decoder = encoding.new_decoder_without_bom_handling();
    let mut text = String::with_capacity(decoder.max_utf8_buffer_length(bytes.len()).unwrap_or(0));
    let (result, _) = decoder.decode_to_string_without_replacement(bytes, &mut text, true);
    Decoded {
        text,
        whole: result == DecoderResult::InputEmpty,
    }
}

impl<'a> Documents<'a> {
    /// Reads the next document into `doc`, reusing its memory. Returns false when there is none
    /// left. An input with no document at all is an error.
    pub fn read_into(&mut self, doc: &mut Document) -> Result<bool, XmlError> {
        if self.failed || self.count > 0 && self.offset == self.bytes().len() {
            return Ok(false);
        }
        let read = self.read(doc);
        self.failed = read.is_err();
        self.offset += read.inspect_err(|_| doc.clear())?;
        self.count += 1;
        Ok(true)
    }

    /// How many bytes the documents read so far took up. For UTF-16, it counts them as UTF-8.
    pub fn offset(&self) -> usize {
        self.offset
    }

    pub(super) fn only(mut self) -> Result<Document, XmlError> {
        let mut doc = Document::default();
        self.read_into(&mut doc)?;
        if self.offset < self.bytes().len() {
            return Err(self.error(Fault::new(0, "a second document follows the first"), ""));
        }
        Ok(doc)
    }

    fn bytes(&self) -> &[u8] {
        self.utf16
            .as_ref()
            .map_or(self.input, |decoded| decoded.text.as_bytes())
    }

    fn error(&self, fault: Fault, text: &str) -> XmlError {
        let before = &self.bytes()[..self.offset];
        XmlError::new(
            fault,
            before.strip_prefix(UTF8_MARK).unwrap_or(before),
            text,
        )
    }

    fn read(&mut self, doc: &mut Document) -> Result<usize, XmlError> {
        let marked = self.bytes()[self.offset..].starts_with(UTF8_MARK);
        self.offset += if marked { UTF8_MARK.len() } else { 0 };
        if let Some(decoded) = &self.utf16 {
            let text = &decoded.text[self.offset..];
            return self
                .parse(doc, text, decoded.whole, "UTF-16")
                .map_err(|fault| self.error(fault, text));
        }
        let text = self.valid_utf8();
        let rest = &self.input[self.offset..];
        if rest.iter().all(|&byte| is_space(byte)) {
            return Err(self.error(Fault::truncated(0, "the input is empty"), text));
        }
        let label = prolog::declaration(&mut Cursor::new(text)).ok().flatten();
        let label = label.filter(|_| !marked && !self.reader.transcoded);
        let encoding = label.map_or(Some(UTF_8), |label| {
            Encoding::for_label_no_replacement(label.as_bytes())
        });
        let as_utf8 = self.parse(doc, text, text.len() == rest.len(), "UTF-8");
        let read = as_utf8.as_ref().map_or(rest.len(), |&len| len);
        match (encoding, label) {
            // These bytes read as ASCII, so whatever they declare they are not UTF-16.
            (Some(encoding), _) if [UTF_8, UTF_16LE, UTF_16BE].contains(&encoding) => {}
            _ if rest[..read].is_ascii() && encoding.is_none_or(Encoding::is_ascii_compatible) => {}
            (Some(encoding), Some(label)) => return self.read_legacy(doc, encoding, label),
            _ => {
                let cause = format!("the encoding {} is unknown", label.unwrap_or_default());
                return Err(self.error(Fault::new(0, cause), text));
            }
        }
        as_utf8.map_err(|fault| self.error(fault, text))
    }

    fn valid_utf8(&mut self) -> &'a str {
        if let Some(text) = self
            .text
            .get(self.offset - self.text_start..)
            .filter(|text| !text.is_empty())
        {
            return text;
        }
        let rest = &self.input[self.offset..];
        let valid =
            str::from_utf8(rest).or_else(|error| str::from_utf8(&rest[..error.valid_up_to()]));
        (self.text, self.text_start) = (valid.unwrap_or_default(), self.offset);
        self.text
    }

    /// Each document has its own encoding, so this decodes a growing window until it holds the
    /// whole of one.
    fn read_legacy(
        &self,
        doc: &mut Document,
        encoding: &'static Encoding,
        label: &str,
    ) -> Result<usize, XmlError> {
        let rest = &self.input[self.offset..];
        let mut size = 4096;
        loop {
            let end = rest
                .get(size..)
                .and_then(|tail| memchr::memchr(b'>', tail))
                .map_or(rest.len(), |at| size + at + 1);
            let window = &rest[..end];
            // Browsers read Latin-1 as Windows-1252; XML parsers do not.
            let latin1 = ["iso-8859-1", "latin1", "iso_8859-1"]
                .iter()
                .any(|name| label.eq_ignore_ascii_case(name));
            let Decoded { text, whole } = if latin1 {
                Decoded {
                    text: encoding_rs::mem::decode_latin1(window).into_owned(),
                    whole: true,
                }
            } else {
                decode(encoding, window)
            };
            let more = whole && end < rest.len();
            match self.parse(doc, &text, whole, label) {
                Ok(len) if len == text.len() && !more => return Ok(end),
                Ok(len) if len < text.len() => {
                    // The next document starts at a `<`, or at a byte-order mark just before one.
                    let brackets = memchr::memchr_iter(b'<', &text.as_bytes()[..len]).count();
                    return Ok(memchr::memchr_iter(b'<', window)
                        .nth(brackets)
                        .unwrap_or(end));
                }
                Err(fault) if !(more && fault.is_truncated()) => {
                    return Err(self.error(fault, &text));
                }
                _ => size = end * 4,
            }
        }
    }

    /// Parses the document at the start of `text`. Unless `whole`, bytes that are not `encoding`
    /// follow the text.
    fn parse(&self, doc: &mut Document, text: &str, whole: bool, encoding: &str) -> Parsed<usize> {
        let limit = self.reader.max_bytes;
        // One more character shows whether a document of exactly the limit has ended.
        let allowed = &text[..text.ceil_char_boundary(limit + 1)];
        let parsed = self.parse_checking_characters(doc, allowed);
        let reached = match &parsed {
            Ok(len) => *len,
            Err(fault) if fault.is_truncated() => allowed.len(),
            Err(_) => return parsed,
        };
        if reached > limit {
            return Err(Fault::new(
                0,
                format!("the document is larger than the size limit of {limit} bytes"),
            ));
        }
        if reached == text.len() && !whole {
            let cause = format!(
                "these bytes are not {encoding}; name the real encoding in the XML declaration"
            );
            let cut_in_a_character =
                parsed.is_err() && self.bytes().len().saturating_sub(self.offset + reached) < 4;
            return Err(if cut_in_a_character {
                Fault::truncated(reached, cause)
            } else {
                Fault::new(reached, cause)
            });
        }
        parsed
    }

    fn parse_checking_characters(&self, doc: &mut Document, text: &str) -> Parsed<usize> {
        let parsed = Builder::new(doc, &self.reader).document(text);
        let reached = parsed
            .as_ref()
            .map_or_else(|fault| text.ceil_char_boundary(fault.at() + 1), |&len| len);
        let Some((at, illegal)) = find_illegal(&text[..reached]) else {
            return parsed;
        };
        if !self.reader.replace_illegal {
            return Err(Fault::new(
                at,
                format!(
                    "the character U+{:04X} is not allowed in XML",
                    u32::from(illegal)
                ),
            ));
        }
        parsed?;
        let legal = text[..reached].replace(|c| !is_legal(c), "\u{FFFD}");
        Builder::new(doc, &self.reader).document(&legal)?;
        doc.replaced += text[..reached].chars().filter(|&c| !is_legal(c)).count();
        Ok(reached)
    }
}

impl Iterator for Documents<'_> {
    type Item = Result<Document, XmlError>;

    fn next(&mut self) -> Option<Self::Item> {
        let mut doc = Document::default();
        self.read_into(&mut doc)
            .map(|more| more.then_some(doc))
            .transpose()
    }
}
