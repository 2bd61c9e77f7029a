//! `INSERT`. Its values are read from the tokens, as a batch is far too long to be worth a syntax
//! tree.

use serde_json::Value;
use sqlparser::tokenizer::{Token, TokenWithSpan};
use xsieve_broker::Result;

use super::{SelectQuery, is_blank, is_word, unreadable, written};

pub(crate) struct Insert {
    pub table: String,
    /// Without them, the table's own in their order.
    pub columns: Option<Vec<String>>,
    pub rows: Inserted,
}

pub(crate) enum Inserted {
    Values(Vec<Vec<Value>>),
    Select(SelectQuery),
}

struct TokenReader<'t>(&'t [TokenWithSpan]);

impl<'t> TokenReader<'t> {
    fn take<T>(&mut self, read: impl FnOnce(&'t Token) -> Option<T>) -> Option<T> {
        self.0 = &self.0[self.0.iter().take_while(|own| is_blank(&own.token)).count()..];
        let (first, rest) = self.0.split_first()?;
        read(&first.token).inspect(|_| self.0 = rest)
    }

    fn skip(&mut self, sign: &Token) -> bool {
        self.take(|token| (token == sign).then_some(())).is_some()
    }

    fn skip_word(&mut self, word: &str) -> bool {
        self.take(|token| is_word(token, word).then_some(()))
            .is_some()
    }

    fn expect<T>(&self, found: Option<T>, what: &str) -> Result<T> {
        found.ok_or_else(|| match self.0.first() {
            Some(own) => unreadable(format!(
                "expected {what}, found {}{}",
                own.token, own.span.start
            )),
            None => unreadable(format!("expected {what} at the end")),
        })
    }

    fn name(&mut self) -> Result<String> {
        let name = self.take(|token| {
            if let Token::Word(word) = token {
                Some(word.value.clone())
            } else {
                None
            }
        });
        self.expect(name, "a name")
    }

    /// What follows an opening parenthesis.
    fn list<T>(&mut self, item: impl Fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.skip(&Token::Comma) {
            items.push(item(self)?);
        }
        let is_closed = self.skip(&Token::RParen);
        self.expect(is_closed.then_some(items), "a comma or )")
    }

    fn value(&mut self) -> Result<Value> {
        let sign = if self.skip(&Token::Minus) {
            "-"
        } else {
            ["", "+"][usize::from(self.skip(&Token::Plus))]
        };
        let _is_typed = ["timestamp", "date", "time"]
            .iter()
            .any(|word| self.skip_word(word));
        let value = self.take(|token| match token {
            Token::Number(digits, _) => number(&format!("{sign}{digits}")),
            _ if !sign.is_empty() => None,
            Token::SingleQuotedString(text) => Some(text.replace("''", "'").into()),
            _ if is_word(token, "null") => Some(Value::Null),
            _ => ["false", "true"]
                .iter()
                .position(|word| is_word(token, word))
                .map(Value::from),
        });
        self.expect(value, "a number, 'text' or NULL")
    }
}

pub(super) fn number(text: &str) -> Option<Value> {
    let real = || {
        text.parse::<f64>()
            .ok()
            .filter(|real| real.is_finite())
            .map(Value::from)
    };
    text.parse::<i64>().ok().map(Value::from).or_else(real)
}

pub(super) fn parse(tokens: &[TokenWithSpan]) -> Result<Insert> {
    let mut cursor = TokenReader(tokens);
    let is_into = cursor.skip_word("insert") && cursor.skip_word("into");
    cursor.expect(is_into.then_some(()), "INTO")?;
    let table = cursor.name()?;
    let columns = cursor
        .skip(&Token::LParen)
        .then(|| cursor.list(TokenReader::name))
        .transpose()?;
    if !cursor.skip_word("values") {
        let is_query = cursor
            .0
            .first()
            .is_some_and(|own| is_word(&own.token, "select") || is_word(&own.token, "with"));
        cursor.expect(is_query.then_some(()), "VALUES or SELECT")?;
        return Ok(Insert {
            table,
            columns,
            rows: Inserted::Select(super::parse_select(&written(cursor.0))?),
        });
    }
    let mut rows = Vec::new();
    while rows.is_empty() || cursor.skip(&Token::Comma) {
        let is_open = cursor.skip(&Token::LParen);
        cursor.expect(is_open.then_some(()), "(")?;
        rows.push(cursor.list(TokenReader::value)?);
    }
    while cursor.skip(&Token::SemiColon) {}
    cursor.expect(
        cursor.0.is_empty().then_some(Insert {
            table,
            columns,
            rows: Inserted::Values(rows),
        }),
        "the end",
    )
}
