//! The credentials in gLite's rules of access, which are names in square brackets.

use sqlparser::ast::{BinaryOperator, Expr, Value};
use sqlparser::tokenizer::Token;
use xsieve_broker::{Error, Result};

use super::predicate::{CURRENT_SUBJECT, is_current_subject};
use super::tokens::{expression_tree, tokenize};

const SUBJECT: &str = "DN";

/// Writes `CURRENT_DN` for each `[DN]`, which a grant would take for a column's name.
pub(crate) fn without_credentials(predicate: &str) -> Result<String> {
    let mut text = String::new();
    for token in tokenize(predicate)? {
        match &token.token {
            Token::Word(word) if word.quote_style == Some('[') => {
                check_is_subject(&word.value)?;
                // The brackets may have been all that set it off from its neighbours.
                text += &format!("({CURRENT_SUBJECT})");
            }
            other => text += &other.to_string(),
        }
    }
    Ok(text)
}

/// Writes `[DN]` for each `CURRENT_DN`.
pub(crate) fn with_credentials(predicate: &str) -> Result<String> {
    let mut text = String::new();
    for token in tokenize(predicate)? {
        if is_current_subject(&token.token) {
            text += &format!("[{SUBJECT}]");
        } else {
            text += &token.token.to_string();
        }
    }
    Ok(text)
}

/// Gives the subjects of `[DN] = 'a' OR [DN] = 'b'`.
pub(crate) fn subjects_in(credentials: &str) -> Result<Vec<String>> {
    let tree = expression_tree(&tokenize(credentials)?)?;
    let mut subjects = Vec::new();
    let mut unread = vec![&tree];
    while let Some(expression) = unread.pop() {
        match expression {
            Expr::Nested(inner) => unread.push(inner),
            Expr::BinaryOp {
                left,
                op: BinaryOperator::Or,
                right,
            } => {
                unread.push(right);
                unread.push(left);
            }
            Expr::BinaryOp {
                left,
                op: BinaryOperator::Eq,
                right,
            } => {
                subjects.push(compared_subject(left, right)?);
            }
            _ => return Err(other_form()),
        }
    }
    Ok(subjects)
}

fn compared_subject(credential: &Expr, constant: &Expr) -> Result<String> {
    let (Expr::Identifier(name), Expr::Value(constant)) = (credential, constant) else {
        return Err(other_form());
    };
    check_is_subject(&name.value)?;
    match &constant.value {
        Value::SingleQuotedString(written) => Ok(written.replace("''", "'")),
        _ => Err(other_form()),
    }
}

fn check_is_subject(credential: &str) -> Result {
    if credential.eq_ignore_ascii_case(SUBJECT) {
        return Ok(());
    }
    Err(Error::invalid(format!(
        "[{credential}] is unknown: the only credential is [DN], as VOMS attributes are not read"
    )))
}

fn other_form() -> Error {
    Error::invalid("credentials are [DN] = 'SUBJECT', or several of those joined by OR")
}
