//! An expression's tokens and literals, and the slips that show at this level.

use std::sync::Arc;

use super::ast::Literal;
use super::{Options, XPathError};
use crate::number;
use crate::xml::chars::{is_space, name_len};

/// Bounds both the memory of a regular expression and its time for each byte.
const MAX_REGEX_BYTES: usize = 1 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum TokenKind {
    Symbol,
    /// `name`, `prefix:name` or `prefix:*`.
    Name,
    Text(usize),
    Number(usize),
    End,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Token<'a> {
    pub kind: TokenKind,
    pub text: &'a str,
    pub at: usize,
}

pub(crate) struct Tokens<'a> {
    pub(super) source: &'a str,
    /// Ends in [`TokenKind::End`].
    pub(super) list: Vec<Token<'a>>,
    pub(super) literals: Vec<Literal>,
}

fn slip(rest: &str) -> Option<&'static str> {
    Some(match rest.as_bytes() {
        [b'=', b'=', ..] => "write `=` instead of `==`",
        [b'=', b'>', ..] => "write `>=` instead of `=>`",
        [b'=', b'<', ..] => "write `<=` instead of `=<`",
        [b'=', b'~', ..] => "write `matches(text, 'pattern')` instead of `=~`",
        [b'<', b'>', ..] => "write `!=` instead of `<>`",
        [b'|', b'|', ..] => "write `or` instead of `||`",
        [b'&', b'l' | b'g', b't', b';', ..] => {
            "write `<` and `>` as they are, not as `&lt;` and `&gt;`"
        }
        [b'&', ..] => "write `and` instead of `&&`",
        [b'!', b'=', ..] => return None,
        [b'!', ..] => "write `not(…)` instead of `!`",
        [b'%', ..] => "`%` is no operator: drop it after a number, or write `mod` for a remainder",
        [b'\\', ..] => "write `/` instead of `\\`",
        [0..0x80, ..] => return None,
        _ => match rest.chars().next()? {
            '‘' | '’' | '“' | '”' | '„' | '´' => {
                "this is a curly quote; write a straight one, ' or \""
            }
            '\u{A0}' | '\u{202F}' => "this is a no-break space; write an ordinary one",
            '–' | '—' | '−' => "this is a typographic dash; write `-`",
            '≥' | '≤' | '≠' => "write `>=`, `<=` or `!=`",
            _ => return None,
        },
    })
}

fn qualified_name_len(source: &str, at: usize) -> usize {
    let len = name_len(source, at);
    match &source.as_bytes()[at + len..] {
        [b':', b'*', ..] if len > 0 => len + 2,
        [b':', ..] if len > 0 && name_len(source, at + len + 1) > 0 => {
            len + 1 + name_len(source, at + len + 1)
        }
        _ => len,
    }
}

impl<'a> Tokens<'a> {
    pub fn new(source: &'a str, options: &Options) -> Result<Self, XPathError> {
        if source.len() > options.max_bytes {
            let cause = format!(
                "the expression is longer than the size limit of {} bytes",
                options.max_bytes
            );
            return Err(XPathError::new(source, options.max_bytes, cause));
        }
        let mut tokens = Self {
            source,
            list: Vec::with_capacity(32),
            literals: Vec::new(),
        };
        let mut at = 0;
        loop {
            at += source
                .bytes()
                .skip(at)
                .take_while(|&byte| is_space(byte))
                .count();
            let (kind, len) = tokens
                .next(at, options)
                .map_err(|cause| XPathError::new(source, at, cause))?;
            tokens.list.push(Token {
                kind,
                text: &source[at..at + len],
                at,
            });
            if kind == TokenKind::End {
                return Ok(tokens);
            }
            at += len;
        }
    }

    fn next(&mut self, at: usize, options: &Options) -> Result<(TokenKind, usize), String> {
        let rest = &self.source[at..];
        if let Some(fix) = slip(rest) {
            return Err(fix.into());
        }
        let slot = self.literals.len();
        Ok(match rest.as_bytes() {
            [] => (TokenKind::End, 0),
            [quote @ (b'"' | b'\''), body @ ..] => {
                let Some(len) = memchr::memchr(*quote, body) else {
                    let hint = if rest.contains(['‘', '’', '“', '”']) {
                        "; a curly quote does not close it"
                    } else {
                        ""
                    };
                    return Err(format!("this {} is never closed{hint}", char::from(*quote)));
                };
                self.literals.push(Literal::Text(rest[1..=len].into()));
                (TokenKind::Text(slot), len + 2)
            }
            [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => {
                let len = number::prefix_len(rest);
                self.literals
                    .push(Literal::Number(number::parse(&rest[..len])));
                (TokenKind::Number(slot), len)
            }
            [b'$', ..] => {
                let name = &rest[1..=qualified_name_len(rest, 1)];
                let value = options
                    .variables
                    .get(name)
                    .ok_or_else(|| format!("the variable ${name} has no value"))?;
                self.literals.push(Literal::Text(value.as_str().into()));
                (TokenKind::Text(slot), name.len() + 1)
            }
            [b'/', b'/', ..]
            | [b'.', b'.', ..]
            | [b':', b':', ..]
            | [b'!' | b'<' | b'>', b'=', ..] => (TokenKind::Symbol, 2),
            [byte, ..] if b"/[]()@,.|+-*=<>".contains(byte) => (TokenKind::Symbol, 1),
            _ => match qualified_name_len(rest, 0) {
                0 => {
                    return Err(format!(
                        "{:?} has no meaning here",
                        rest.chars().next().unwrap_or_default()
                    ));
                }
                len => (TokenKind::Name, len),
            },
        })
    }

    /// Everything that parsing depends on. Expressions with one skeleton differ only in their
    /// literals.
    pub fn skeleton(&self, options: &Options) -> String {
        let mut skeleton = String::with_capacity(self.source.len() * 2);
        let mut keeps_literals = false;
        for token in &self.list {
            // The target in `processing-instruction('x')` is part of the tree.
            keeps_literals |= token.text == "processing-instruction";
            match token.kind {
                TokenKind::Text(slot) if keeps_literals => {
                    skeleton += &format!("{:?}", self.literals[slot].text())
                }
                TokenKind::Text(_) => skeleton.push('\''),
                TokenKind::Number(_) => skeleton.push('0'),
                _ => skeleton.push_str(token.text),
            }
            skeleton.push(' ');
        }
        if options.strict || !options.namespaces.is_empty() {
            skeleton += &format!("{:?}", (options.strict, &options.namespaces));
        }
        skeleton
    }

    /// The literals, with those numbered in `patterns` compiled as regular expressions.
    pub fn into_literals(mut self, patterns: &[usize]) -> Result<Arc<[Literal]>, XPathError> {
        for &slot in patterns {
            let compiled = regex::RegexBuilder::new(self.literals[slot].text())
                .size_limit(MAX_REGEX_BYTES)
                .build();
            let regex = compiled.map_err(|error| {
                let at = self
                    .list
                    .iter()
                    .find(|token| token.kind == TokenKind::Text(slot))
                    .map_or(0, |token| token.at);
                let error = error.to_string();
                let cause = error
                    .lines()
                    .last()
                    .unwrap_or_default()
                    .trim_start_matches("error: ");
                XPathError::new(
                    self.source,
                    at,
                    format!("this is no usable regular expression: {cause}"),
                )
            })?;
            self.literals[slot] = Literal::Pattern(Arc::new(regex));
        }
        Ok(self.literals.into())
    }
}
