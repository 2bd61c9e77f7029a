//! Cutting a script into statements.

use sqlparser::dialect::SQLiteDialect;
use sqlparser::tokenizer::{Location, Token, Tokenizer};

use super::tokens::is_blank;

/// Returns the statements that a semicolon has ended, and the rest. The rest is empty if it holds
/// only comments.
pub fn split_statements(text: &str) -> (Vec<&str>, &str) {
    // When a string is still open, the tokenizer fails but keeps the tokens before it.
    let mut tokens = Vec::new();
    let is_whole = Tokenizer::new(&SQLiteDialect {}, text)
        .tokenize_with_location_into_buf(&mut tokens)
        .is_ok();

    let mut semicolons = find_semicolons(text).into_iter();
    let mut statements = Vec::new();
    let mut start = 0;
    let mut has_words = false;
    for token in tokens {
        if token.token != Token::SemiColon {
            has_words |= !is_blank(&token.token);
            continue;
        }
        let Some((_, end)) = semicolons.find(|(location, _)| *location == token.span.start) else {
            continue;
        };
        if has_words {
            statements.push(text[start..end].trim());
        }
        start = end + 1;
        has_words = false;
    }

    let rest = if has_words || !is_whole {
        &text[start..]
    } else {
        ""
    };
    (statements, rest)
}

/// A token knows only its line and column, so this pairs those with each semicolon's byte offset.
fn find_semicolons(text: &str) -> Vec<(Location, usize)> {
    let mut semicolons = Vec::new();
    let mut location = Location::new(1, 1);
    for (offset, c) in text.char_indices() {
        if c == ';' {
            semicolons.push((location, offset));
        }
        if c == '\n' {
            location = Location::new(location.line + 1, 1);
        } else {
            location.column += 1;
        }
    }
    semicolons
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_semicolon_ends_a_statement_only_outside_strings_and_comments() {
        let script = "SELECT 'é;' -- a;\nFROM t; ;\nSELECT 2; SELECT 'open;";
        let (statements, rest) = split_statements(script);
        assert_eq!(statements, ["SELECT 'é;' -- a;\nFROM t", "SELECT 2"]);
        assert_eq!(rest, " SELECT 'open;");

        let (statements, rest) = split_statements("SELECT 1; -- done");
        assert_eq!(statements, ["SELECT 1"]);
        assert_eq!(rest, "");
    }
}
