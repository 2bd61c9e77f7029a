//! Cuts a stream into pieces that probably hold whole documents, without parsing it.
//!
//! A cut is a guess. If it falls inside a document, that piece ends too early, and the pipeline
//! joins it to the next.

use std::io::{self, Read};

use xsieve_formats::text;

const BLOCK: usize = 256 << 10;
/// A piece is cut at this size even if no document seems to end in it.
const LARGEST_PIECE: usize = 64 << 20;
/// The start of a document may have been cut off at the end of the block before.
const OVERLAP: usize = 8;

pub struct Chunks {
    input: Box<dyn Read + Send>,
    /// The input was UTF-16, and comes out as UTF-8.
    pub transcoded: bool,
    block: Vec<u8>,
    pending: Vec<u8>,
    /// The name of the first document's root element.
    root: Option<Vec<u8>>,
    max_bytes: usize,
}

impl Chunks {
    pub fn new(mut input: impl Read + Send + 'static, max_bytes: usize) -> io::Result<Self> {
        let mut head = Vec::new();
        input.by_ref().take(4).read_to_end(&mut head)?;
        let transcoded = text::is_marked_as_utf16(&head);
        let input = io::Cursor::new(head).chain(input);
        let input: Box<dyn Read + Send> = if transcoded {
            Box::new(text::stream_as_utf8(input))
        } else {
            Box::new(input)
        };
        Ok(Self {
            input,
            transcoded,
            block: vec![0; BLOCK],
            pending: Vec::new(),
            root: None,
            max_bytes,
        })
    }

    /// Gives the next piece, or `None` at the end.
    pub fn next(&mut self) -> io::Result<Option<Vec<u8>>> {
        loop {
            let searched = self.pending.len();
            let read = match self.input.read(&mut self.block) {
                Ok(0) if self.pending.is_empty() => return Ok(None),
                Ok(0) => return Ok(Some(std::mem::take(&mut self.pending))),
                Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                other => other?,
            };
            self.pending.extend_from_slice(&self.block[..read]);
            if let Some(cut) = self.cut(searched, read < BLOCK) {
                let rest = self.pending.split_off(cut);
                return Ok(Some(std::mem::replace(&mut self.pending, rest)));
            }
        }
    }

    /// `drained` means that the writer has nothing more for now, so a finished line should not wait
    /// for the next.
    fn cut(&mut self, searched: usize, drained: bool) -> Option<usize> {
        let bytes = &self.pending;
        if self.root.is_none() {
            self.root = first_name(&bytes[..bytes.len().min(BLOCK)]).map(<[u8]>::to_vec);
        }
        if let Some(root) = &self.root {
            if drained && bytes.ends_with(b"\n") && ends_document(bytes, root) {
                return Some(bytes.len());
            }
            let from = searched.saturating_sub(OVERLAP).max(1).min(bytes.len());
            for offset in memchr::memrchr_iter(b'<', &bytes[from..]) {
                let (before, after) = bytes.split_at(from + offset);
                if starts_document(after) && ends_document(before, root) {
                    return Some(before.len());
                }
            }
        }

        if bytes.len() <= self.max_bytes.min(LARGEST_PIECE) {
            return None;
        }
        let mut tags = memchr::memrchr_iter(b'<', bytes);
        let last_start = tags.find(|&offset| offset > 0 && starts_document(&bytes[offset..]));
        Some(last_start.unwrap_or(bytes.len()))
    }
}

fn starts_name(byte: u8) -> bool {
    byte.is_ascii_alphabetic() || byte == b'_' || !byte.is_ascii()
}

fn first_name(bytes: &[u8]) -> Option<&[u8]> {
    let opens_element = |&offset: &usize| bytes.get(offset + 1).copied().is_some_and(starts_name);
    let bracket = memchr::memchr_iter(b'<', bytes).find(opens_element)?;
    let rest = &bytes[bracket + 1..];

    let ends_name = |byte: &u8| byte.is_ascii_whitespace() || b"/>".contains(byte);
    let length = rest.iter().position(ends_name)?;
    Some(&rest[..length])
}

/// Comments and processing instructions do not count: they belong to the document before.
fn starts_document(bytes: &[u8]) -> bool {
    bytes.get(1).copied().is_some_and(starts_name)
        || bytes.starts_with(b"<?xml ")
        || bytes.starts_with(b"<!DOCTYPE")
}

/// Whether the last tag is `</root>` or `<root …/>`.
fn ends_document(bytes: &[u8], root: &[u8]) -> bool {
    let bytes = bytes.trim_ascii_end();
    if !bytes.ends_with(b">") {
        return false;
    }
    match memchr::memrchr(b'<', bytes).map(|at| &bytes[at..]) {
        Some([b'<', b'/', name @ .., b'>']) => name == root,
        Some(tag) => tag.ends_with(b"/>") && first_name(tag) == Some(root),
        None => false,
    }
}
