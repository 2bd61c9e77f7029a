//! What the mediator must know of a `SELECT`: its tables, and which of their rows can matter.

use std::ops::ControlFlow;

use sqlparser::ast::{
    Expr, GroupByExpr, JoinOperator, ObjectName, Query, SelectItem, TableFactor, Visit, Visitor,
};
use sqlparser::tokenizer::{Token, TokenWithSpan};
use xsieve_broker::{Error, Result, require};

use super::literals::quoted;
use super::region::Region;
use super::region_of_condition::region_of_condition;
use super::tokens::{has_word, table_name};
use crate::schema::{GLITE_SYSTEM_COLUMNS, SYSTEM_COLUMNS, read_timestamp};

const MOST_TABLES: usize = 32;

#[derive(Clone)]
pub(crate) struct SelectQuery {
    /// The executor runs this text.
    pub text: String,
    pub tables: Vec<TableUse>,
    /// `*` gives the timestamp, and of the other system columns only those that the query names.
    pub system_columns: Vec<&'static str>,
    /// Nothing in its form keeps it from being answered row by row. The executor must still rule
    /// out aggregates.
    pub is_row_by_row: bool,
    /// The names of its results are known unless it uses `*`.
    pub result_names: Option<Vec<String>>,
    /// It holds a time with a `T`, which would not compare with timestamps as its author expects.
    pub has_iso_time: bool,
}

/// A table that a query reads, and the rows of it that can matter.
#[derive(Clone)]
pub(crate) struct TableUse {
    pub name: String,
    pub region: Region,
}

impl SelectQuery {
    pub(super) fn new(query: &Query, text: String, tokens: &[TokenWithSpan]) -> Result<Self> {
        let mut survey = Survey::default();
        if let ControlFlow::Break(error) = query.visit(&mut survey) {
            return Err(error);
        }

        let tables = survey.tables(query);
        require(
            tables.len() <= MOST_TABLES,
            format!("a query can use {MOST_TABLES} tables at most"),
        )?;

        let reads_one_table = tables.len() == 1 && survey.mentioned.len() == 1;
        let is_row_by_row = reads_one_table && survey.queries == 1 && !relates_rows(query, tokens);
        Ok(Self {
            text,
            tables,
            system_columns: system_columns_in(tokens),
            is_row_by_row,
            result_names: result_names(query),
            has_iso_time: tokens.iter().any(|token| is_iso_time(&token.token)),
        })
    }

    /// gLite's clients read cells by position, so `*` must give what a table's definition lists.
    pub fn with_glite_columns(mut self) -> Self {
        let names = SYSTEM_COLUMNS.map(|(name, _)| name);
        let (of_glite, our_own) = names.split_at(GLITE_SYSTEM_COLUMNS);
        self.system_columns.retain(|name| our_own.contains(name));
        self.system_columns = [of_glite, &self.system_columns].concat();
        self
    }

    /// Selects every column of the rows that meet a condition, which must have been checked.
    pub fn whole_rows(table: &str, condition: Option<&str>, region: Region) -> Self {
        let condition = condition.unwrap_or("1");
        Self {
            text: format!("SELECT * FROM {} WHERE ({condition}\n)", quoted(table)),
            tables: vec![TableUse {
                name: table.into(),
                region,
            }],
            system_columns: SYSTEM_COLUMNS.map(|(name, _)| name).into(),
            is_row_by_row: true,
            result_names: None,
            has_iso_time: false,
        }
    }
}

/// What one walk through a query and its subqueries finds.
#[derive(Default)]
struct Survey {
    /// A name is here once for each time that the query reads from it.
    mentioned: Vec<String>,
    named_by_with: Vec<String>,
    queries: usize,
}

impl Visitor for Survey {
    type Break = Error;

    fn pre_visit_query(&mut self, query: &Query) -> ControlFlow<Error> {
        self.queries += 1;
        if let Some(with) = &query.with {
            for table in &with.cte_tables {
                self.named_by_with.push(table.alias.name.value.clone());
            }
        }
        ControlFlow::Continue(())
    }

    fn pre_visit_relation(&mut self, relation: &ObjectName) -> ControlFlow<Error> {
        match table_name(relation) {
            Ok(name) => self.mentioned.push(name),
            Err(error) => return ControlFlow::Break(error),
        }
        ControlFlow::Continue(())
    }
}

impl Survey {
    fn tables(&self, query: &Query) -> Vec<TableUse> {
        let mut tables: Vec<TableUse> = Vec::new();
        for name in &self.mentioned {
            let is_same = |other: &String| other.eq_ignore_ascii_case(name);
            let is_listed = tables.iter().any(|table| is_same(&table.name));
            if is_listed || self.named_by_with.iter().any(is_same) {
                continue;
            }

            // A table that is read twice may need other rows the second time.
            let mentions = self.mentioned.iter().filter(|other| is_same(other)).count();
            let region = if mentions == 1 {
                region_in(query, name)
            } else {
                None
            };
            tables.push(TableUse {
                name: name.clone(),
                region: region.unwrap_or_default(),
            });
        }
        tables
    }
}

/// Gives the rows of a table that can pass the query's own `WHERE`, if that alone decides.
fn region_in(query: &Query, table: &str) -> Option<Region> {
    let select = query.body.as_select()?;
    let mut factors: Vec<&TableFactor> = select.from.iter().map(|from| &from.relation).collect();
    for join in select.from.iter().flat_map(|from| &from.joins) {
        let is_inner = matches!(
            join.join_operator,
            JoinOperator::Join(_) | JoinOperator::Inner(_) | JoinOperator::CrossJoin(_)
        );
        if !is_inner {
            return None;
        }
        factors.push(&join.relation);
    }

    let qualifier = factors
        .iter()
        .find_map(|factor| qualifier_of(factor, table))?;
    let condition = select.selection.as_ref()?;
    Some(region_of_condition(condition, Some(qualifier)))
}

/// If the factor is this table, gives the name that the query puts before the table's columns.
fn qualifier_of<'q>(factor: &'q TableFactor, table: &'q str) -> Option<&'q str> {
    let TableFactor::Table { name, alias, .. } = factor else {
        return None;
    };
    if table_name(name).ok()? != table {
        return None;
    }
    match alias {
        Some(alias) => Some(&alias.name.value),
        None => Some(table),
    }
}

/// Says whether the query groups, orders or counts off its rows, or combines several selections.
fn relates_rows(query: &Query, tokens: &[TokenWithSpan]) -> bool {
    let Some(select) = query.body.as_select() else {
        return true;
    };
    let is_ungrouped = matches!(&select.group_by, GroupByExpr::Expressions(by, _) if by.is_empty());
    !is_ungrouped
        || select.distinct.is_some()
        || query.order_by.is_some()
        || query.limit_clause.is_some()
        || has_word(tokens, "over")
}

fn system_columns_in(tokens: &[TokenWithSpan]) -> Vec<&'static str> {
    SYSTEM_COLUMNS
        .into_iter()
        .map(|(name, _)| name)
        .filter(|&name| name == "RgmaTimestamp" || has_word(tokens, name))
        .collect()
}

fn result_names(query: &Query) -> Option<Vec<String>> {
    let select = query.body.as_select()?;
    select.projection.iter().map(result_name).collect()
}

fn result_name(item: &SelectItem) -> Option<String> {
    match item {
        SelectItem::ExprWithAlias { alias, .. } => Some(alias.value.clone()),
        SelectItem::UnnamedExpr(Expr::Identifier(name)) => Some(name.value.clone()),
        SelectItem::UnnamedExpr(Expr::CompoundIdentifier(names)) => {
            names.last().map(|name| name.value.clone())
        }
        SelectItem::UnnamedExpr(other) => Some(other.to_string()),
        _ => None,
    }
}

fn is_iso_time(token: &Token) -> bool {
    let Token::SingleQuotedString(text) = token else {
        return false;
    };
    let after_date = text.get("YYYY-MM-DD".len()..).unwrap_or_default();
    after_date.starts_with('T') && read_timestamp(text).is_some()
}
