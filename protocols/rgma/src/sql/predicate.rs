//! Conditions on the rows of one table, as producers and grants state them.

use sqlparser::keywords::Keyword;
use sqlparser::tokenizer::Token;
use xsieve_broker::{Result, require};

use super::literals::literal;
use super::region::Region;
use super::region_of_condition::region_of_condition;
use super::tokens::{expression_tree, has_word, is_word, tokenize};

pub(super) const CURRENT_SUBJECT: &str = "CURRENT_DN";

pub(crate) struct Predicate {
    /// The text has no `WHERE` before it.
    pub text: String,
    pub region: Region,
}

impl Predicate {
    /// A blank text gives `None`. The executor must still check the predicate against its table.
    pub fn parse(text: &str) -> Result<Option<Self>> {
        let text = without_where(text.trim())?;
        if text.is_empty() {
            return Ok(None);
        }

        let tokens = tokenize(text)?;
        let has_semicolon = tokens.iter().any(|token| token.token == Token::SemiColon);
        require(
            !has_semicolon && !has_word(&tokens, "select"),
            "a predicate tests one row, and holds no SELECT",
        )?;

        let condition = expression_tree(&tokens)?;
        Ok(Some(Self {
            text: text.into(),
            region: region_of_condition(&condition, None),
        }))
    }

    /// Checks a predicate's syntax, and gives its text in the form that is stored.
    pub fn normal_text(text: Option<&str>) -> Result<Option<String>> {
        let predicate = Self::parse(text.unwrap_or_default())?;
        Ok(predicate.map(|predicate| predicate.text))
    }

    /// Gives the region of a predicate that was accepted before.
    pub fn region_of(text: Option<&str>) -> Region {
        match text.map(Self::parse) {
            Some(Ok(Some(predicate))) => predicate.region,
            _ => Region::default(),
        }
    }
}

fn without_where(text: &str) -> Result<&str> {
    match tokenize(text)?.first() {
        Some(first) if is_word(&first.token, "where") => {
            Ok(text.get("where".len()..).unwrap_or_default().trim())
        }
        _ => Ok(text),
    }
}

/// Puts a user's name in place of `CURRENT_USER`, and a certificate's subject in place of
/// `CURRENT_DN`.
pub(crate) fn for_user(predicate: &str, user: &str, subject: &str) -> Result<String> {
    let tokens = tokenize(predicate)?;
    let is_about_user = |token: &Token| is_current_user(token) || is_current_subject(token);
    if !tokens.iter().any(|token| is_about_user(&token.token)) {
        return Ok(predicate.into());
    }

    let mut text = String::new();
    for token in tokens {
        if is_current_user(&token.token) {
            text += &literal(user);
        } else if is_current_subject(&token.token) {
            text += &literal(subject);
        } else {
            text += &token.token.to_string();
        }
    }
    Ok(text)
}

pub(crate) fn needs_subject(predicate: &str) -> Result<bool> {
    let tokens = tokenize(predicate)?;
    Ok(tokens.iter().any(|token| is_current_subject(&token.token)))
}

pub(super) fn is_current_subject(token: &Token) -> bool {
    let Token::Word(word) = token else {
        return false;
    };
    word.quote_style.is_none() && word.value.eq_ignore_ascii_case(CURRENT_SUBJECT)
}

fn is_current_user(token: &Token) -> bool {
    matches!(token, Token::Word(word) if word.keyword == Keyword::CURRENT_USER)
}
