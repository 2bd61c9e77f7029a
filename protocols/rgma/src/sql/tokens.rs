//! From text to tokens, and from tokens to a syntax tree.

use std::fmt::Display;

use sqlparser::ast::{Expr, ObjectName, Statement};
use sqlparser::dialect::SQLiteDialect;
use sqlparser::parser::{Parser, ParserError};
use sqlparser::tokenizer::{Token, TokenWithSpan, Tokenizer};
use xsieve_broker::{Error, Result, require};

/// A syntax tree is dropped recursively, and `1+1+…` makes it as deep as it is long.
const MOST_TOKENS: usize = 4000;
/// gLite puts this before every table's name.
pub(crate) const DATABASE: &str = "default";

pub(super) fn unreadable(cause: impl Display) -> Error {
    Error::invalid(format!("the SQL cannot be read: {cause}"))
}

fn syntax_error(error: ParserError) -> Error {
    let cause = match &error {
        ParserError::TokenizerError(cause) | ParserError::ParserError(cause) => cause.as_str(),
        ParserError::RecursionLimitExceeded => "recursion limit exceeded",
    };
    unreadable(cause).with_source(error)
}

/// The tokens keep their quotes as they were written.
pub(super) fn tokenize(text: &str) -> Result<Vec<TokenWithSpan>> {
    Tokenizer::new(&SQLiteDialect {}, text)
        .with_unescape(false)
        .tokenize_with_location()
        .map_err(|error| unreadable(&error).with_source(error))
}

pub(super) fn is_word(token: &Token, word: &str) -> bool {
    matches!(token, Token::Word(found) if found.value.eq_ignore_ascii_case(word))
}

pub(super) fn has_word(tokens: &[TokenWithSpan], word: &str) -> bool {
    tokens.iter().any(|token| is_word(&token.token, word))
}

/// Comments count as blank too.
pub(super) fn is_blank(token: &Token) -> bool {
    matches!(token, Token::Whitespace(_))
}

pub(super) fn text_of_tokens(tokens: &[TokenWithSpan]) -> String {
    tokens.iter().map(|token| token.token.to_string()).collect()
}

/// Takes every `default.` out.
pub(super) fn without_database(tokens: Vec<TokenWithSpan>) -> Vec<TokenWithSpan> {
    let mut kept: Vec<TokenWithSpan> = Vec::with_capacity(tokens.len());
    for token in tokens {
        let ends_prefix = token.token == Token::Period
            && kept
                .last()
                .is_some_and(|last| is_word(&last.token, DATABASE));
        if ends_prefix {
            kept.pop();
        } else {
            kept.push(token);
        }
    }
    kept
}

/// Takes `default.` off a table's name that a parameter gives.
pub(crate) fn plain_name(name: &str) -> &str {
    let name = name.trim();
    match name.split_once('.') {
        Some((database, table)) if database.eq_ignore_ascii_case(DATABASE) => table,
        _ => name,
    }
}

pub(super) fn table_name(name: &ObjectName) -> Result<String> {
    if let [only_part] = &name.0[..]
        && let Some(identifier) = only_part.as_ident()
    {
        return Ok(identifier.value.clone());
    }
    Err(Error::invalid(format!(
        "there is no table {name}: the only virtual database is {DATABASE}"
    )))
}

pub(super) fn statement_tree(tokens: &[TokenWithSpan]) -> Result<Statement> {
    let mut parser = parser_of(tokens)?;
    let statement = parser.parse_statement().map_err(syntax_error)?;
    expect_end(&mut parser)?;
    Ok(statement)
}

pub(super) fn expression_tree(tokens: &[TokenWithSpan]) -> Result<Expr> {
    let mut parser = parser_of(tokens)?;
    let expression = parser.parse_expr().map_err(syntax_error)?;
    expect_end(&mut parser)?;
    Ok(expression)
}

fn parser_of(tokens: &[TokenWithSpan]) -> Result<Parser<'static>> {
    let words = tokens.iter().filter(|token| !is_blank(&token.token));
    require(
        words.count() <= MOST_TOKENS,
        format!("the SQL has more than {MOST_TOKENS} words and signs"),
    )?;
    Ok(Parser::new(&SQLiteDialect {}).with_tokens_with_locations(tokens.to_vec()))
}

fn expect_end(parser: &mut Parser<'_>) -> Result {
    let mut has_semicolon = false;
    while parser.consume_token(&Token::SemiColon) {
        has_semicolon = true;
    }

    let next = parser.peek_token();
    if next.token == Token::EOF {
        return Ok(());
    }
    if has_semicolon {
        return Err(Error::invalid("send one statement at a time"));
    }
    Err(unreadable(format!(
        "{} is not expected{}",
        next.token, next.span.start
    )))
}
