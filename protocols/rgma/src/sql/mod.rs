//! Reading SQL, with sqlparser. Nothing is executed here.

mod create;
mod insert;
mod region;
mod select;

pub(crate) use insert::{Insert, Inserted};
pub(crate) use region::Region;
pub(crate) use select::SelectQuery;
use sqlparser::ast::{self, Expr, ObjectName};
use sqlparser::dialect::SQLiteDialect;
use sqlparser::keywords::Keyword;
use sqlparser::parser::{Parser, ParserError};
use sqlparser::tokenizer::{Token, TokenWithSpan, Tokenizer};
use xsieve_broker::{Error, Result, require};

use crate::schema::Definition;

/// A syntax tree is dropped recursively, and `1+1+…` makes it as deep as it is long.
const MOST_TOKENS: usize = 4000;
/// gLite puts this before every table's name.
pub(crate) const DATABASE: &str = "default";

pub(crate) enum SqlStatement {
    Select(SelectQuery),
    Insert(Insert),
    Create {
        definition: Definition,
        if_absent: bool,
    },
    Drop {
        table: String,
        if_present: bool,
    },
}

fn unreadable(cause: impl std::fmt::Display) -> Error {
    Error::invalid(format!(
        "the SQL cannot be read: {}",
        cause.to_string().trim_start_matches("sql parser error: ")
    ))
}

/// With their quotes as they were written.
fn tokenize(text: &str) -> Result<Vec<TokenWithSpan>> {
    Tokenizer::new(&SQLiteDialect {}, text)
        .with_unescape(false)
        .tokenize_with_location()
        .map_err(unreadable)
}

fn is_word(token: &Token, word: &str) -> bool {
    matches!(token, Token::Word(own) if own.value.eq_ignore_ascii_case(word))
}

fn is_blank(token: &Token) -> bool {
    matches!(token, Token::Whitespace(_))
}

fn written(tokens: &[TokenWithSpan]) -> String {
    tokens.iter().map(|own| own.token.to_string()).collect()
}

/// Takes `default.` out, and says whether there was any.
fn strip_database(tokens: &mut Vec<TokenWithSpan>) -> bool {
    let (before, mut kept) = (
        tokens.len(),
        Vec::<TokenWithSpan>::with_capacity(tokens.len()),
    );
    for token in tokens.drain(..) {
        if token.token != Token::Period
            || kept.pop_if(|last| is_word(&last.token, DATABASE)).is_none()
        {
            kept.push(token);
        }
    }
    *tokens = kept;
    tokens.len() < before
}

fn parse_all<T>(
    tokens: &[TokenWithSpan],
    parse: impl FnOnce(&mut Parser<'_>) -> Result<T, ParserError>,
) -> Result<T> {
    let count = tokens.iter().filter(|own| !is_blank(&own.token)).count();
    require(
        count <= MOST_TOKENS,
        format!("the SQL has more than {MOST_TOKENS} words and signs"),
    )?;
    let mut parser = Parser::new(&SQLiteDialect {}).with_tokens_with_locations(tokens.to_vec());
    let parsed = parse(&mut parser).map_err(unreadable)?;
    let is_ended =
        std::iter::from_fn(|| parser.consume_token(&Token::SemiColon).then_some(())).count() > 0;
    match parser.peek_token() {
        rest if rest.token == Token::EOF => Ok(parsed),
        _ if is_ended => Err(Error::invalid("send one statement at a time")),
        rest => Err(unreadable(format!(
            "{} is not expected{}",
            rest.token, rest.span.start
        ))),
    }
}

fn table_name(name: &ObjectName) -> Result<String> {
    match &name.0[..] {
        [only] => only.as_ident().map(|ident| ident.value.clone()),
        _ => None,
    }
    .ok_or_else(|| {
        Error::invalid(format!(
            "there is no table {name}: the only virtual database is {DATABASE}"
        ))
    })
}

/// A name as a parameter gives it, perhaps with the virtual database.
pub(crate) fn plain_name(name: &str) -> &str {
    name.trim()
        .split_once('.')
        .filter(|(first, _)| first.eq_ignore_ascii_case(DATABASE))
        .map_or(name.trim(), |own| own.1)
}

pub(crate) fn parse(text: &str) -> Result<SqlStatement> {
    let mut tokens = tokenize(text)?;
    let is_changed = strip_database(&mut tokens);
    match tokens
        .iter()
        .find(|own| !is_blank(&own.token))
        .map(|own| &own.token)
    {
        None => return Err(Error::invalid("the SQL is empty")),
        Some(Token::Word(first)) if first.keyword == Keyword::INSERT => {
            return insert::parse(&tokens).map(SqlStatement::Insert);
        }
        Some(_) => {}
    }
    match parse_all(&tokens, |parser| parser.parse_statement())? {
        ast::Statement::Query(query) => SelectQuery::new(
            &query,
            if is_changed {
                written(&tokens)
            } else {
                text.into()
            },
            &tokens,
        )
        .map(SqlStatement::Select),
        ast::Statement::CreateTable(table) => Ok(SqlStatement::Create {
            definition: create::definition(&table)?,
            if_absent: table.if_not_exists,
        }),
        ast::Statement::Drop {
            object_type: ast::ObjectType::Table,
            names,
            if_exists,
            ..
        } if names.len() == 1 => Ok(SqlStatement::Drop {
            table: table_name(&names[0])?,
            if_present: if_exists,
        }),
        _ => Err(Error::invalid(
            "only SELECT, INSERT, CREATE TABLE and DROP TABLE are understood; a newer row replaces an older one",
        )),
    }
}

pub(crate) fn parse_select(text: &str) -> Result<SelectQuery> {
    let SqlStatement::Select(select) = parse(text)? else {
        return Err(Error::invalid("this must be a SELECT"));
    };
    Ok(select)
}

pub(crate) fn parse_insert(text: &str) -> Result<Insert> {
    let SqlStatement::Insert(insert) = parse(text)? else {
        return Err(Error::invalid("this must be an INSERT"));
    };
    Ok(insert)
}

pub(crate) fn parse_create(text: &str) -> Result<Definition> {
    match parse(text)? {
        SqlStatement::Create { definition, .. } => Ok(definition),
        _ => Err(Error::invalid("this must be a CREATE TABLE")),
    }
}

/// The statements that a semicolon has ended, and the rest, which is empty if it holds only
/// comments.
pub fn split_statements(text: &str) -> (Vec<&str>, &str) {
    let mut tokens = Vec::new();
    // What comes before a string that is still open is whole.
    let is_whole = Tokenizer::new(&SQLiteDialect {}, text)
        .tokenize_with_location_into_buf(&mut tokens)
        .is_ok();
    let (mut line, mut column) = (1, 1);
    let mut semicolons = text.char_indices().filter_map(|(at, c)| {
        let place = (line, column);
        (line, column) = if c == '\n' {
            (line + 1, 1)
        } else {
            (line, column + 1)
        };
        (c == ';').then_some((place, at))
    });
    let (mut statements, mut start, mut has_words) = (Vec::new(), 0, false);
    for TokenWithSpan { token, span } in tokens {
        if token != Token::SemiColon {
            has_words |= !is_blank(&token);
        } else if let Some((_, end)) =
            semicolons.find(|own| own.0 == (span.start.line, span.start.column))
        {
            statements.extend(std::mem::take(&mut has_words).then(|| text[start..end].trim()));
            start = end + 1;
        }
    }
    (
        statements,
        if has_words || !is_whole {
            &text[start..]
        } else {
            ""
        },
    )
}

/// A condition on the rows of one table.
pub(crate) struct Predicate {
    /// Without `WHERE`.
    pub text: String,
    expression: Expr,
}

impl Predicate {
    /// `None` for a blank one. The engine must still check it against the table.
    pub fn parse(text: &str) -> Result<Option<Self>> {
        let mut text = text.trim();
        if tokenize(text)?
            .first()
            .is_some_and(|first| is_word(&first.token, "where"))
        {
            text = text.get("where".len()..).unwrap_or_default().trim();
        }
        if text.is_empty() {
            return Ok(None);
        }
        let tokens = tokenize(text)?;
        let is_more = |token: &Token| is_word(token, "select") || *token == Token::SemiColon;
        require(
            !tokens.iter().any(|own| is_more(&own.token)),
            "a predicate tests one row, and holds no SELECT",
        )?;
        Ok(Some(Self {
            expression: parse_all(&tokens, |parser| parser.parse_expr())?,
            text: text.into(),
        }))
    }

    pub fn region(&self) -> Region {
        Region::of(&self.expression, &|_| true)
    }

    /// The region of one that was accepted before.
    pub fn region_of(text: Option<&str>) -> Region {
        text.and_then(|text| Self::parse(text).ok()?)
            .map_or_else(Region::default, |own| own.region())
    }
}

pub(crate) fn literal(text: &str) -> String {
    format!("'{}'", text.replace('\'', "''"))
}

pub(crate) fn quoted(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

/// A predicate with a user's name in place of `CURRENT_USER`.
pub(crate) fn for_user(predicate: &str, user: &str) -> Result<String> {
    let tokens = tokenize(predicate)?;
    let is_user =
        |token: &Token| matches!(token, Token::Word(word) if word.keyword == Keyword::CURRENT_USER);
    if !tokens.iter().any(|own| is_user(&own.token)) {
        return Ok(predicate.into());
    }
    Ok(tokens
        .iter()
        .map(|own| {
            if is_user(&own.token) {
                literal(user)
            } else {
                own.token.to_string()
            }
        })
        .collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_semicolon_ends_a_statement_only_outside_strings_and_comments() {
        let text = "SELECT 'é;' -- a;\nFROM t; ;\nSELECT 2; SELECT 'open;";
        assert_eq!(
            split_statements(text),
            (
                vec!["SELECT 'é;' -- a;\nFROM t", "SELECT 2"],
                " SELECT 'open;"
            )
        );
        assert_eq!(
            split_statements("SELECT 1; -- done"),
            (vec!["SELECT 1"], "")
        );
    }

    #[test]
    fn a_long_chain_is_refused_before_it_is_a_tree() {
        let chain = "+1".repeat(200_000);
        for text in [
            format!("SELECT 1{chain}"),
            format!("INSERT INTO t VALUES (1{chain})"),
        ] {
            assert!(parse(&text).is_err());
        }
        assert!(
            parse(&format!(
                "SELECT 1 FROM t WHERE a = 1{}",
                " OR a".repeat(1990)
            ))
            .is_ok()
        );
    }
}
