//! A subscription's one-line message: text with `{XPath}` placeholders. `{{` and `}}` are braces.

use xsieve_filter::{Options, XPath};

use super::compile;
use crate::{Error, Result};

#[derive(Debug)]
pub struct MessageTemplate(pub Vec<Piece>);

#[derive(Debug)]
pub enum Piece {
    Text(String),
    Value(XPath),
}

impl MessageTemplate {
    pub fn new(mut rest: &str, options: &Options) -> Result<Self> {
        let unpaired =
            || Error::invalid("message: a brace has no partner; write {{ or }} for a brace itself");
        let mut pieces = Vec::new();
        while let Some(at) = rest.find(['{', '}']) {
            let (brace, inside) = rest[at..].split_at(1);
            if let Some(after) = inside.strip_prefix(brace) {
                pieces.push(Piece::Text(rest[..=at].into()));
                rest = after;
                continue;
            }
            let end = closing_brace(inside)
                .filter(|_| brace == "{")
                .ok_or_else(unpaired)?;
            pieces.extend([
                Piece::Text(rest[..at].into()),
                Piece::Value(compile("message", &inside[..end], options)?),
            ]);
            rest = &inside[end + 1..];
        }
        pieces.push(Piece::Text(rest.into()));
        Ok(Self(pieces))
    }
}

/// A brace within an XPath literal closes nothing.
fn closing_brace(text: &str) -> Option<usize> {
    let mut quote = None;
    text.bytes().position(|byte| {
        match quote {
            None if matches!(byte, b'\'' | b'"') => quote = Some(byte),
            Some(open) if open == byte => quote = None,
            _ => {}
        }
        quote.is_none() && byte == b'}'
    })
}
