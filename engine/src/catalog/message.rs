//! A subscription's one-line message: text with `{XPath}` placeholders. `{{` and `}}` are braces.

use xsieve_filter::{Options, XPath};

use crate::xpaths::compile;
use crate::{Error, Result};

#[derive(Debug)]
pub(crate) struct MessageTemplate {
    pub segments: Vec<MessageSegment>,
}

#[derive(Debug)]
pub(crate) enum MessageSegment {
    Text(String),
    Placeholder(XPath),
}

impl MessageTemplate {
    pub fn new(setting: &'static str, text: &str, options: &Options) -> Result<Self> {
        let mut segments = Vec::new();
        let mut rest = text;
        while let Some(at) = rest.find(['{', '}']) {
            let (brace, after_brace) = rest[at..].split_at(1);
            if let Some(after_pair) = after_brace.strip_prefix(brace) {
                segments.push(MessageSegment::Text(rest[..=at].into()));
                rest = after_pair;
                continue;
            }
            if brace == "}" {
                return Err(unpaired_brace(setting));
            }

            let end = closing_brace(after_brace).ok_or_else(|| unpaired_brace(setting))?;
            let xpath = compile(setting, &after_brace[..end], options)?;
            segments.push(MessageSegment::Text(rest[..at].into()));
            segments.push(MessageSegment::Placeholder(xpath));
            rest = &after_brace[end + 1..];
        }
        segments.push(MessageSegment::Text(rest.into()));
        Ok(Self { segments })
    }

    pub fn placeholders(&self) -> impl Iterator<Item = &XPath> {
        self.segments.iter().filter_map(|segment| match segment {
            MessageSegment::Placeholder(xpath) => Some(xpath),
            MessageSegment::Text(_) => None,
        })
    }
}

fn unpaired_brace(setting: &str) -> Error {
    Error::invalid(format!(
        "{setting}: a brace has no partner; write {{{{ or }}}} for a brace itself"
    ))
}

/// A brace within an XPath literal closes nothing.
fn closing_brace(text: &str) -> Option<usize> {
    let mut open_quote = None;
    for (at, byte) in text.bytes().enumerate() {
        match (open_quote, byte) {
            (None, b'}') => return Some(at),
            (None, b'\'' | b'"') => open_quote = Some(byte),
            (Some(quote), _) if quote == byte => open_quote = None,
            _ => {}
        }
    }
    None
}
