//! From bytes to documents: encodings, the size limit, and inputs that hold several documents.

use encoding_rs::{DecoderResult, Encoding, UTF_8, UTF_16BE, UTF_16LE};

use super::builder::Builder;
use super::chars::{find_illegal, is_legal, is_space};
use super::cursor::Cursor;
use super::error::{Fault, Parsed};
use super::{Document, Reader, XmlError, prolog};

const UTF8_MARK: &[u8] = b"\xEF\xBB\xBF";
/// A document in a legacy encoding is first looked for in about this many bytes.
const FIRST_WINDOW: usize = 4096;
/// From this size on, an input is measured before it is read.
const LARGE_INPUT: usize = 1 << 20;

/// The documents of one input. After an error there are no more.
#[derive(Debug)]
pub struct Documents<'a> {
    reader: Reader,
    input: &'a [u8],
    /// If the input was UTF-16, this is all of it, and `offset` counts in this text.
    utf16: Option<Decoded>,
    /// This run of valid UTF-8 starts at `text_start`.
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
    /// No invalid bytes follow the text.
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

fn decode_legacy(encoding: &'static Encoding, label: &str, bytes: &[u8]) -> Decoded {
    // Browsers read Latin-1 as Windows-1252; XML parsers do not.
    let is_latin1 = ["iso-8859-1", "latin1", "iso_8859-1"]
        .iter()
        .any(|name| label.eq_ignore_ascii_case(name));
    if !is_latin1 {
        return decode(encoding, bytes);
    }
    Decoded {
        text: encoding_rs::mem::decode_latin1(bytes).into_owned(),
        whole: true,
    }
}

/// Returns the first `size` bytes, and those up to the next `>`, so that no character is cut.
fn window(bytes: &[u8], size: usize) -> &[u8] {
    let beyond = bytes.get(size..).unwrap_or_default();
    match memchr::memchr(b'>', beyond) {
        Some(at) => &bytes[..size + at + 1],
        None => bytes,
    }
}

impl<'a> Documents<'a> {
    pub(super) fn new(reader: Reader, input: &'a [u8]) -> Self {
        let utf16 = match input {
            [0xFF, 0xFE, ..] | [1..=0x7F, 0, 1..=0x7F, 0, ..] => Some(decode(UTF_16LE, input)),
            [0xFE, 0xFF, ..] | [0, 1..=0x7F, 0, 1..=0x7F, ..] => Some(decode(UTF_16BE, input)),
            _ => None,
        };
        Self {
            reader,
            input,
            utf16,
            text: "",
            text_start: 0,
            offset: 0,
            count: 0,
            failed: false,
        }
    }

    /// Reads the next document into `doc`, reusing its memory. Returns false when there is none
    /// left. An input with no document at all is an error.
    pub fn read_into(&mut self, doc: &mut Document) -> Result<bool, XmlError> {
        if self.failed || (self.count > 0 && self.offset == self.bytes().len()) {
            return Ok(false);
        }

        // Arrays that grow leave their earlier copies behind, which can double the peak of memory.
        let is_measured = self.count == 0 && self.input.len() >= LARGE_INPUT && doc.is_new();
        if is_measured {
            let first_document = self.input.len().min(self.reader.max_bytes);
            doc.make_room_for(&self.input[..first_document]);
        }

        let len = match self.read(doc) {
            Ok(len) => len,
            Err(error) => {
                self.failed = true;
                doc.clear();
                return Err(error);
            }
        };
        let is_one_of_many = len < self.bytes().len() / 2;
        if is_measured && is_one_of_many {
            // A copy has no spare room, which was reserved for the whole input.
            *doc = doc.clone();
        }
        self.offset += len;
        self.count += 1;
        Ok(true)
    }

    /// How many bytes the documents read so far took up. For UTF-16, it counts them as UTF-8.
    pub fn offset(&self) -> usize {
        self.offset
    }

    /// Reads an input that must hold exactly one document.
    pub(super) fn only(mut self) -> Result<Document, XmlError> {
        let mut doc = Document::default();
        self.read_into(&mut doc)?;
        if self.offset < self.bytes().len() {
            let fault = Fault::new(0, "a second document follows the first");
            return Err(self.error(fault, ""));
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
        let before = before.strip_prefix(UTF8_MARK).unwrap_or(before);
        XmlError::new(fault, before, text)
    }

    /// Reads the document at `offset`, and returns its length.
    fn read(&mut self, doc: &mut Document) -> Result<usize, XmlError> {
        let has_mark = self.bytes()[self.offset..].starts_with(UTF8_MARK);
        if has_mark {
            self.offset += UTF8_MARK.len();
        }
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

        // A fault in the declaration is reported when the document is parsed.
        let mut label = None;
        if !has_mark && !self.reader.transcoded {
            let declaration = prolog::declaration(&mut Cursor::new(text));
            label = declaration.unwrap_or_default().encoding;
        }
        let as_utf8 = self.parse(doc, text, text.len() == rest.len(), "UTF-8");
        let Some(label) = label else {
            return as_utf8.map_err(|fault| self.error(fault, text));
        };

        let encoding = Encoding::for_label_no_replacement(label.as_bytes());
        let len = as_utf8.as_ref().map_or(rest.len(), |&len| len);
        let reads_as_utf8 = match encoding {
            // These bytes read as ASCII, so whatever they declare they are not UTF-16.
            Some(encoding) if [UTF_8, UTF_16LE, UTF_16BE].contains(&encoding) => true,
            Some(encoding) => encoding.is_ascii_compatible() && rest[..len].is_ascii(),
            None => rest[..len].is_ascii(),
        };
        if reads_as_utf8 {
            return as_utf8.map_err(|fault| self.error(fault, text));
        }

        let Some(encoding) = encoding else {
            let cause = format!("the encoding {label} is unknown");
            return Err(self.error(Fault::new(0, cause), text));
        };
        self.read_legacy(doc, encoding, label)
    }

    /// Returns the valid UTF-8 from `offset` on. Each run is checked once, for all its documents.
    fn valid_utf8(&mut self) -> &'a str {
        if let Some(text) = self.text.get(self.offset - self.text_start..)
            && !text.is_empty()
        {
            return text;
        }

        let rest = &self.input[self.offset..];
        let valid =
            str::from_utf8(rest).or_else(|error| str::from_utf8(&rest[..error.valid_up_to()]));
        self.text = valid.unwrap_or_default();
        self.text_start = self.offset;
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
        let mut size = FIRST_WINDOW;
        loop {
            let window = window(rest, size);
            let Decoded { text, whole } = decode_legacy(encoding, label, window);
            let can_grow = whole && window.len() < rest.len();

            match self.parse(doc, &text, whole, label) {
                Ok(len) if len == text.len() && !can_grow => return Ok(window.len()),
                Ok(len) if len < text.len() => {
                    // The next document starts at a `<`, or at a byte-order mark just before one.
                    let brackets = memchr::memchr_iter(b'<', &text.as_bytes()[..len]).count();
                    let next_start = memchr::memchr_iter(b'<', window).nth(brackets);
                    return Ok(next_start.unwrap_or(window.len()));
                }
                Err(fault) if !can_grow || !fault.is_truncated() => {
                    return Err(self.error(fault, &text));
                }
                _ => size = window.len() * 4,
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
            return Err(Fault::too_large(limit));
        }
        if reached == text.len() && !whole {
            let cause = format!(
                "these bytes are not {encoding}; name the real encoding in the XML declaration"
            );
            let bytes_left = self.bytes().len().saturating_sub(self.offset + reached);
            let is_cut_in_a_character = parsed.is_err() && bytes_left < 4;
            if is_cut_in_a_character {
                return Err(Fault::truncated(reached, cause));
            }
            return Err(Fault::new(reached, cause));
        }
        parsed
    }

    /// Characters are checked after parsing, because only then is it known where the document ends.
    fn parse_checking_characters(&self, doc: &mut Document, text: &str) -> Parsed<usize> {
        let parsed = Builder::new(doc, &self.reader).document(text);
        let reached = match &parsed {
            Ok(len) => *len,
            Err(fault) => text.ceil_char_boundary(fault.at() + 1),
        };
        let Some((at, illegal)) = find_illegal(&text[..reached]) else {
            return parsed;
        };

        if !self.reader.replace_illegal {
            let code = u32::from(illegal);
            let cause = format!("the character U+{code:04X} is not allowed in XML");
            return Err(Fault::new(at, cause));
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
        match self.read_into(&mut doc) {
            Ok(true) => Some(Ok(doc)),
            Ok(false) => None,
            Err(error) => Some(Err(error)),
        }
    }
}
