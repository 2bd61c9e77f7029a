//! An expression's tokens and literals, and the slips that show at this level.

use std::ops::Range;
use std::sync::Arc;

use super::ast::{Literal, LiteralId};
use super::pattern::Pattern;
use super::trend::read_call;
use super::{Options, XPathError};
use crate::number;
use crate::xml::chars::{is_space, name_len};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum TokenKind {
    Symbol,
    /// `name`, `prefix:name` or `prefix:*`.
    Name,
    Text(LiteralId),
    Number(LiteralId),
    /// A whole call of a function of time.
    Trend(LiteralId),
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
    /// The tokens of an argument start here in the source, and all others at 0.
    start: usize,
    /// The list ends in [`TokenKind::End`].
    pub(super) list: Vec<Token<'a>>,
    pub(super) literals: Vec<Literal>,
}

/// Returns the fix for a common mistake that `rest` starts with.
fn common_mistake(rest: &str) -> Option<&'static str> {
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
    if len == 0 {
        return 0;
    }
    let local_len = match &source.as_bytes()[at + len..] {
        [b':', b'*', ..] => 1,
        [b':', ..] => name_len(source, at + len + 1),
        _ => 0,
    };
    if local_len == 0 {
        len
    } else {
        len + 1 + local_len
    }
}

/// Returns the text between the quote that `rest` starts with and the next of its kind.
fn quoted(rest: &str, quote: u8) -> Result<&str, String> {
    let body = &rest[1..];
    if let Some(len) = memchr::memchr(quote, body.as_bytes()) {
        return Ok(&body[..len]);
    }
    let hint = if rest.contains(['‘', '’', '“', '”']) {
        "; a curly quote does not close it"
    } else {
        ""
    };
    Err(format!("this {} is never closed{hint}", char::from(quote)))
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

        Self::of_argument(source, 0, options, 0)
    }

    /// Reads from `start` to the end, or within `depth` functions of time to the end of an argument.
    pub(super) fn of_argument(
        source: &'a str,
        start: usize,
        options: &Options,
        depth: usize,
    ) -> Result<Self, XPathError> {
        let mut tokens = Self {
            source,
            start,
            list: Vec::with_capacity(32),
            literals: Vec::new(),
        };
        let mut at = start;
        let mut open_brackets = 0_usize;
        loop {
            at += source
                .bytes()
                .skip(at)
                .take_while(|&byte| is_space(byte))
                .count();
            let ends_argument =
                depth > 0 && open_brackets == 0 && source[at..].starts_with([',', ')']);
            let (kind, len) = if ends_argument {
                (TokenKind::End, 0)
            } else {
                tokens.read_call_or_token(at, options, depth)?
            };

            let text = &source[at..at + len];
            tokens.list.push(Token { kind, text, at });
            match (kind, text) {
                (TokenKind::End, _) => return Ok(tokens),
                (_, "(" | "[") => open_brackets += 1,
                (_, ")" | "]") => open_brackets = open_brackets.saturating_sub(1),
                _ => {}
            }
            at += len;
        }
    }

    fn read_call_or_token(
        &mut self,
        at: usize,
        options: &Options,
        depth: usize,
    ) -> Result<(TokenKind, usize), XPathError> {
        let source = self.source;
        let (kind, len) = self
            .read_token(at, options)
            .map_err(|cause| XPathError::new(source, at, cause))?;
        if kind == TokenKind::Name
            && let Some((trend, len)) = read_call(source, at, options, depth)?
        {
            let id = self.add_literal(Literal::Trend(Arc::new(trend)));
            return Ok((TokenKind::Trend(id), len));
        }
        Ok((kind, len))
    }

    /// The part of the source that they were read from.
    pub(super) fn span(&self) -> Range<usize> {
        let end = self.list.last().map_or(self.start, |end| end.at);
        self.start..end
    }

    pub(super) fn is_empty(&self) -> bool {
        self.list.len() == 1
    }

    /// Gives the text, if they are nothing but one text in quotes.
    pub(super) fn only_text(&self) -> Option<&str> {
        match (self.list.as_slice(), self.literals.as_slice()) {
            ([_text, _end], [Literal::Text(text)]) => Some(text),
            _ => None,
        }
    }

    pub(super) fn has_trends(&self) -> bool {
        self.literals
            .iter()
            .any(|literal| literal.trend().is_some())
    }

    /// Returns the kind and length of the token at `at`, or what is wrong there.
    fn read_token(&mut self, at: usize, options: &Options) -> Result<(TokenKind, usize), String> {
        let rest = &self.source[at..];
        if let Some(fix) = common_mistake(rest) {
            return Err(fix.into());
        }

        Ok(match rest.as_bytes() {
            [] => (TokenKind::End, 0),
            [quote @ (b'"' | b'\''), ..] => {
                let text = quoted(rest, *quote)?;
                let id = self.add_literal(Literal::Text(text.into()));
                (TokenKind::Text(id), text.len() + 2)
            }
            [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => {
                let len = number::prefix_len(rest);
                let id = self.add_literal(Literal::Number(number::parse(&rest[..len])));
                (TokenKind::Number(id), len)
            }
            [b'$', ..] => {
                let name = &rest[1..=qualified_name_len(rest, 1)];
                let Some(value) = options.variables.get(name) else {
                    return Err(format!("the variable ${name} has no value"));
                };
                let id = self.add_literal(Literal::Text(value.as_str().into()));
                (TokenKind::Text(id), name.len() + 1)
            }
            [b'/', b'/', ..]
            | [b'.', b'.', ..]
            | [b':', b':', ..]
            | [b'!' | b'<' | b'>', b'=', ..] => (TokenKind::Symbol, 2),
            [byte, ..] if b"/[]()@,.|+-*=<>".contains(byte) => (TokenKind::Symbol, 1),
            _ => {
                let len = qualified_name_len(rest, 0);
                if len == 0 {
                    let character = rest.chars().next().unwrap_or_default();
                    return Err(format!("{character:?} has no meaning here"));
                }
                (TokenKind::Name, len)
            }
        })
    }

    fn add_literal(&mut self, literal: Literal) -> LiteralId {
        let id = LiteralId::new(self.literals.len());
        self.literals.push(literal);
        id
    }

    /// Finds where a function is first called.
    pub fn call_of(&self, name: &str) -> Option<usize> {
        let mut pairs = self.list.windows(2);
        let call = pairs.find(|pair| pair[0].text == name && pair[1].text == "(")?;
        Some(call[0].at)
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
                TokenKind::Text(id) if keeps_literals => {
                    skeleton += &format!("{:?}", self.literals[id.as_usize()].text());
                }
                TokenKind::Text(_) => skeleton.push('\''),
                TokenKind::Number(_) => skeleton.push('0'),
                TokenKind::Trend(_) => skeleton.push('~'),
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
    pub fn into_literals(mut self, patterns: &[LiteralId]) -> Result<Arc<[Literal]>, XPathError> {
        for &id in patterns {
            let regex = self.compile_pattern(id)?;
            self.literals[id.as_usize()] = Literal::Pattern(Arc::new(regex));
        }
        Ok(self.literals.into())
    }

    fn compile_pattern(&self, id: LiteralId) -> Result<Pattern, XPathError> {
        let pattern = self.literals[id.as_usize()].text();
        Pattern::new(pattern).map_err(|fault| {
            let token = self
                .list
                .iter()
                .find(|token| token.kind == TokenKind::Text(id));
            let at = token.map_or(0, |token| token.at);
            let cause = format!("this is no usable regular expression: {fault}");
            XPathError::new(self.source, at, cause)
        })
    }
}
