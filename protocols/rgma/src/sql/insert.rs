//! Reading `INSERT`. Its values are read straight from the tokens, because a batch is far too long
//! to be worth a syntax tree.

use serde_json::Value;
use sqlparser::tokenizer::{Token, TokenWithSpan};
use xsieve_broker::{Error, Result};

use super::literals::{read_number, read_text};
use super::select::SelectQuery;
use super::tokens::{is_blank, is_word, text_of_tokens, unreadable};

pub(crate) struct Insert {
    pub table: String,
    /// `None` stands for the table's own columns, in their order.
    pub columns: Option<Vec<String>>,
    pub rows: InsertedRows,
}

pub(crate) enum InsertedRows {
    Values(Vec<Vec<Value>>),
    Select(SelectQuery),
}

pub(super) fn read_insert(
    tokens: &[TokenWithSpan],
    parse_select: fn(&str) -> Result<SelectQuery>,
) -> Result<Insert> {
    let mut reader = TokenReader { rest: tokens };
    if !(reader.skip_word("insert") && reader.skip_word("into")) {
        return Err(reader.expected("INTO"));
    }
    let table = reader.name()?;

    let mut columns = None;
    if reader.skip(&Token::LParen) {
        columns = Some(reader.rest_of_list(TokenReader::name)?);
    }

    let rows = if reader.skip_word("values") {
        InsertedRows::Values(reader.rows()?)
    } else if reader.is_at_word("select") || reader.is_at_word("with") {
        InsertedRows::Select(parse_select(&text_of_tokens(reader.rest))?)
    } else {
        return Err(reader.expected("VALUES or SELECT"));
    };
    Ok(Insert {
        table,
        columns,
        rows,
    })
}

struct TokenReader<'t> {
    rest: &'t [TokenWithSpan],
}

impl<'t> TokenReader<'t> {
    /// Moves on to the next token that is not blank, and returns it.
    fn peek(&mut self) -> Option<&'t Token> {
        loop {
            let next = &self.rest.first()?.token;
            if !is_blank(next) {
                return Some(next);
            }
            self.advance();
        }
    }

    fn advance(&mut self) {
        self.rest = self.rest.get(1..).unwrap_or_default();
    }

    fn is_at_word(&mut self, word: &str) -> bool {
        self.peek().is_some_and(|next| is_word(next, word))
    }

    /// Passes the sign if it comes next, and says whether it did.
    fn skip(&mut self, sign: &Token) -> bool {
        let is_next = self.peek() == Some(sign);
        if is_next {
            self.advance();
        }
        is_next
    }

    fn skip_word(&mut self, word: &str) -> bool {
        let is_next = self.is_at_word(word);
        if is_next {
            self.advance();
        }
        is_next
    }

    fn expected(&self, what: &str) -> Error {
        match self.rest.first() {
            Some(next) => unreadable(format!(
                "expected {what}, found {}{}",
                next.token, next.span.start
            )),
            None => unreadable(format!("expected {what} at the end")),
        }
    }

    fn name(&mut self) -> Result<String> {
        let Some(Token::Word(word)) = self.peek() else {
            return Err(self.expected("a name"));
        };
        self.advance();
        Ok(word.value.clone())
    }

    /// Reads what follows an opening parenthesis.
    fn rest_of_list<T>(&mut self, read_item: fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = vec![read_item(self)?];
        while self.skip(&Token::Comma) {
            items.push(read_item(self)?);
        }
        if !self.skip(&Token::RParen) {
            return Err(self.expected("a comma or )"));
        }
        Ok(items)
    }

    /// Reads from after `VALUES` to the end of the statement.
    fn rows(&mut self) -> Result<Vec<Vec<Value>>> {
        let mut rows = vec![self.row()?];
        while self.skip(&Token::Comma) {
            rows.push(self.row()?);
        }

        while self.skip(&Token::SemiColon) {}
        if self.peek().is_some() {
            return Err(self.expected("the end"));
        }
        Ok(rows)
    }

    fn row(&mut self) -> Result<Vec<Value>> {
        if !self.skip(&Token::LParen) {
            return Err(self.expected("("));
        }
        self.rest_of_list(Self::value)
    }

    fn value(&mut self) -> Result<Value> {
        let sign = if self.skip(&Token::Minus) {
            "-"
        } else if self.skip(&Token::Plus) {
            "+"
        } else {
            ""
        };
        // In `DATE '2002-01-31'` the type adds nothing, because the column has one.
        for type_name in ["timestamp", "date", "time"] {
            if self.skip_word(type_name) {
                break;
            }
        }

        let Some(value) = self.peek().and_then(|token| value_of(sign, token)) else {
            return Err(self.expected("a number, 'text' or NULL"));
        };
        self.advance();
        Ok(value)
    }
}

fn value_of(sign: &str, token: &Token) -> Option<Value> {
    match token {
        Token::Number(digits, _) => read_number(&format!("{sign}{digits}")),
        _ if !sign.is_empty() => None,
        Token::SingleQuotedString(text) => Some(read_text(text)),
        // Among values it cannot be a column's name.
        Token::Word(word) if word.quote_style == Some('"') => {
            Some(word.value.replace("\"\"", "\"").into())
        }
        _ if is_word(token, "null") => Some(Value::Null),
        _ if is_word(token, "false") => Some(0.into()),
        _ if is_word(token, "true") => Some(1.into()),
        _ => None,
    }
}
