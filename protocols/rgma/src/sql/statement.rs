//! Telling which statement a text holds.

use sqlparser::ast::{ObjectType, Statement};
use sqlparser::keywords::Keyword;
use sqlparser::tokenizer::{Token, TokenWithSpan};
use xsieve_broker::{Error, Result};

use super::alter::{Alteration, TableChange, read_alter, read_index};
use super::create::read_definition;
use super::create_view::{ViewDefinition, read_view};
use super::insert::{Insert, read_insert};
use super::literals::quoted;
use super::select::SelectQuery;
use super::tokens::{
    is_blank, plain_name, statement_tree, table_name, text_of_tokens, tokenize, without_database,
};
use crate::schema::{Definition, TableColumn};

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
    Alter(Alteration),
    CreateView(ViewDefinition),
    DropView {
        view: String,
        if_present: bool,
    },
}

pub(crate) fn parse(text: &str) -> Result<SqlStatement> {
    let tokens = tokenize(text)?;
    let written_count = tokens.len();
    let tokens = without_database(tokens);

    let Some(first) = tokens.iter().find(|token| !is_blank(&token.token)) else {
        return Err(Error::invalid("the SQL is empty"));
    };
    if matches!(&first.token, Token::Word(word) if word.keyword == Keyword::INSERT) {
        return read_insert(&tokens, parse_select).map(SqlStatement::Insert);
    }

    let text = if tokens.len() < written_count {
        text_of_tokens(&tokens)
    } else {
        text.into()
    };
    read_with_tree(text, &tokens)
}

fn read_with_tree(text: String, tokens: &[TokenWithSpan]) -> Result<SqlStatement> {
    match &statement_tree(tokens)? {
        Statement::Query(query) => SelectQuery::new(query, text, tokens).map(SqlStatement::Select),
        Statement::CreateTable(table) => Ok(SqlStatement::Create {
            definition: read_definition(table)?,
            if_absent: table.if_not_exists,
        }),
        Statement::Drop {
            object_type: ObjectType::Table,
            names,
            if_exists,
            ..
        } if names.len() == 1 => Ok(SqlStatement::Drop {
            table: table_name(&names[0])?,
            if_present: *if_exists,
        }),
        Statement::CreateView(view) => read_view(view).map(SqlStatement::CreateView),
        Statement::Drop {
            object_type: ObjectType::View,
            names,
            if_exists,
            ..
        } if names.len() == 1 => Ok(SqlStatement::DropView {
            view: table_name(&names[0])?,
            if_present: *if_exists,
        }),
        Statement::AlterTable(alter) => read_alter(alter).map(SqlStatement::Alter),
        Statement::CreateIndex(index) => read_index(index).map(SqlStatement::Alter),
        Statement::Drop {
            object_type: ObjectType::Index,
            names,
            table,
            ..
        } if names.len() == 1 => {
            let Some(table) = table else {
                return Err(Error::invalid("write DROP INDEX name ON table"));
            };
            Ok(SqlStatement::Alter(Alteration {
                table: table_name(table)?,
                change: TableChange::DropIndex(table_name(&names[0])?),
            }))
        }
        _ => Err(Error::invalid(
            "only SELECT, INSERT, CREATE, ALTER TABLE and DROP are understood; \
             a newer row replaces an older one",
        )),
    }
}

pub(crate) fn parse_select(text: &str) -> Result<SelectQuery> {
    match parse(text)? {
        SqlStatement::Select(select) => Ok(select),
        _ => Err(Error::invalid("this must be a SELECT")),
    }
}

pub(crate) fn parse_insert(text: &str) -> Result<Insert> {
    match parse(text)? {
        SqlStatement::Insert(insert) => Ok(insert),
        _ => Err(Error::invalid("this must be an INSERT")),
    }
}

pub(crate) fn parse_create(text: &str) -> Result<Definition> {
    match parse(text)? {
        SqlStatement::Create { definition, .. } => Ok(definition),
        _ => Err(Error::invalid("this must be a CREATE TABLE")),
    }
}

/// Takes a table's name, or its `CREATE TABLE`. One that cannot be read is just called `table`.
pub fn name_of_table(name_or_create: &str) -> String {
    if !is_statement(name_or_create) {
        return plain_name(name_or_create).into();
    }
    parse_create(name_or_create).map_or("table".into(), |table| table.name)
}

/// Where a table can be given by its name or by its `CREATE TABLE`, this tells which it is.
pub(crate) fn is_statement(name_or_create: &str) -> bool {
    name_or_create.trim().contains(char::is_whitespace)
}

/// Reads a column whose name and type are given apart.
pub(crate) fn parse_column(name: &str, kind: &str) -> Result<TableColumn> {
    let table = parse_create(&format!("CREATE TABLE t ({} {kind})", quoted(name)))?;
    match <[TableColumn; 1]>::try_from(table.columns) {
        Ok([column]) => Ok(column),
        Err(_) => Err(Error::invalid(format!("{kind:?} is no type"))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_chain_is_refused_before_it_is_a_tree() {
        let chain = "+1".repeat(200_000);
        assert!(parse(&format!("SELECT 1{chain}")).is_err());
        assert!(parse(&format!("INSERT INTO t VALUES (1{chain})")).is_err());

        let short_chain = " OR a".repeat(1990);
        assert!(parse(&format!("SELECT 1 FROM t WHERE a = 1{short_chain}")).is_ok());
    }

    #[test]
    fn a_syntax_error_says_what_was_expected() {
        let message = parse("SELECT (1").err().unwrap().to_string();
        assert!(message.starts_with("the SQL cannot be read: Expected"));
    }
}
