//! The wording of syntax errors, with the fix where it can be guessed.

use super::Parser;
use crate::XPathError;
use crate::xpath::error::nearest;
use crate::xpath::lexer::{Token, TokenKind};
use crate::xpath::signatures::Signature;

impl Parser<'_> {
    pub(super) fn error(&self, at: usize, cause: impl Into<String>) -> XPathError {
        XPathError::new(self.tokens.source, at, cause)
    }

    pub(super) fn unexpected(&self, wanted: &str) -> XPathError {
        let Token { text, at, kind } = self.peek();
        if kind != TokenKind::End {
            self.error(at, format!("expected {wanted}, found `{text}`"))
        } else if self.next == 0 {
            self.error(0, "the expression is empty")
        } else {
            self.error(at, format!("expected {wanted}, but the expression ends"))
        }
    }

    /// An error where an operator could have stood.
    pub(super) fn missing_operator(&self, wanted: &str) -> XPathError {
        let Token { text, at, kind } = self.peek();
        let previous = self.tokens.list[self.next.saturating_sub(1)];
        let after_number = matches!(previous.kind, TokenKind::Number(_));

        let lower = text.to_lowercase();
        let fix = match lower.as_str() {
            word @ ("and" | "or" | "div" | "mod") => word,
            "eq" | "is" => "=",
            "ne" => "!=",
            "lt" => "<",
            "le" => "<=",
            "gt" => ">",
            "ge" => ">=",
            "like" | "contains" => "contains(text, 'part')",
            "in" => "x = 'a' or x = 'b'",
            "/" if after_number => "div",
            "," if after_number => {
                return self.error(at, "a number is written with a point, as in 0.5");
            }
            _ if after_number && kind == TokenKind::Name => {
                let cause = format!(
                    "a number cannot have a unit; drop `{text}`, or for a size or a duration \
                     write as in bytes(free) < bytes('5 GB') or seconds(age) > seconds('2h')"
                );
                return self.error(at, cause);
            }
            _ => return self.unexpected(wanted),
        };
        self.error(at, format!("write `{fix}` instead of `{text}`"))
    }

    /// Says that the next token names no function or no axis, and suggests one that is `known`.
    pub(super) fn unknown_name<'k>(
        &self,
        what: &str,
        known: impl Iterator<Item = &'k str>,
    ) -> XPathError {
        let Token { text: name, at, .. } = self.peek();
        let cause = match nearest(name, known) {
            Some(near) => format!("there is no {what} `{name}`; did you mean `{near}`?"),
            None => format!("there is no {what} `{name}` in XPath 1.0"),
        };
        self.error(at, cause)
    }

    pub(super) fn wrong_argument_count(
        &self,
        at: usize,
        signature: &Signature,
        given: usize,
    ) -> XPathError {
        let count = match (signature.least, signature.most) {
            (1, 1) => "1 argument".into(),
            (least, usize::MAX) => format!("{least} or more arguments"),
            (least, most) if least == most => format!("{least} arguments"),
            (least, most) => format!("{least} or {most} arguments"),
        };
        let name = signature.name;
        self.error(at, format!("{name}() takes {count}, not {given}"))
    }
}
