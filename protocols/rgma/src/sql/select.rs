//! What the mediator must know of a `SELECT`: its tables, and which of their rows can matter.

use std::ops::ControlFlow;

use sqlparser::ast::{
    Expr, GroupByExpr, JoinOperator, ObjectName, Query, SelectItem, SetExpr, TableFactor, Visit,
    Visitor,
};
use sqlparser::tokenizer::{Token, TokenWithSpan};
use xsieve_broker::{Result, require};

use super::{Region, is_word, table_name};
use crate::schema::SYSTEM;

const MOST_TABLES: usize = 32;

#[derive(Clone)]
pub(crate) struct SelectQuery {
    /// What the engine runs.
    pub text: String,
    pub tables: Vec<(String, Region)>,
    /// For each system column, whether the query sees it. `*` gives only the timestamp, and those
    /// that it names.
    pub system: [bool; SYSTEM.len()],
    /// Nothing in its form keeps it from being answered row by row. The engine must still rule out
    /// aggregates.
    pub is_row_by_row: bool,
    /// What its results are called, where it says so without `*`.
    pub names: Option<Vec<String>>,
    /// It holds a time with a `T`, which would not compare with timestamps as its author expects.
    pub has_iso_time: bool,
}

#[derive(Default)]
struct Survey {
    relations: Vec<ObjectName>,
    /// Named by `WITH`.
    temporary: Vec<String>,
    queries: usize,
}

impl Visitor for Survey {
    type Break = ();

    fn pre_visit_query(&mut self, query: &Query) -> ControlFlow<()> {
        self.queries += 1;
        self.temporary.extend(
            query
                .with
                .iter()
                .flat_map(|with| &with.cte_tables)
                .map(|own| own.alias.name.value.clone()),
        );
        ControlFlow::Continue(())
    }

    fn pre_visit_relation(&mut self, relation: &ObjectName) -> ControlFlow<()> {
        self.relations.push(relation.clone());
        ControlFlow::Continue(())
    }
}

/// The rows of a table that can pass the query's own `WHERE`, if that is all that decides.
fn region_in(query: &Query, table: &str) -> Option<Region> {
    let select = query.body.as_select()?;
    let joins = || select.from.iter().flat_map(|from| &from.joins);
    let is_inner = |operator: &JoinOperator| {
        matches!(
            operator,
            JoinOperator::Join(_) | JoinOperator::Inner(_) | JoinOperator::CrossJoin(_)
        )
    };
    joins()
        .all(|join| is_inner(&join.join_operator))
        .then_some(())?;
    let mut factors = select
        .from
        .iter()
        .map(|from| &from.relation)
        .chain(joins().map(|join| &join.relation));
    let called = factors.find_map(|factor| match factor {
        TableFactor::Table { name, alias, .. }
            if table_name(name).is_ok_and(|own| own == table) =>
        {
            Some(alias.as_ref().map_or(table, |alias| &alias.name.value))
        }
        _ => None,
    })?;
    Some(Region::of(select.selection.as_ref()?, &|qualifier| {
        qualifier.eq_ignore_ascii_case(called)
    }))
}

fn result_name(item: &SelectItem) -> Option<String> {
    match item {
        SelectItem::UnnamedExpr(Expr::Identifier(name))
        | SelectItem::ExprWithAlias { alias: name, .. } => Some(name.value.clone()),
        SelectItem::UnnamedExpr(Expr::CompoundIdentifier(names)) => {
            names.last().map(|name| name.value.clone())
        }
        SelectItem::UnnamedExpr(other) => Some(other.to_string()),
        _ => None,
    }
}

fn is_iso_time(token: &Token) -> bool {
    matches!(token, Token::SingleQuotedString(text) if text.get(10..11) == Some("T") && crate::schema::read_timestamp(text).is_some())
}

impl SelectQuery {
    pub(super) fn new(query: &Query, text: String, tokens: &[TokenWithSpan]) -> Result<Self> {
        let mut survey = Survey::default();
        let _ = query.visit(&mut survey);
        let names = survey
            .relations
            .iter()
            .map(table_name)
            .collect::<Result<Vec<_>>>()?;
        let mut tables: Vec<(String, Region)> = Vec::new();
        for name in &names {
            let is_it = |other: &String| other.eq_ignore_ascii_case(name);
            if !survey
                .temporary
                .iter()
                .chain(tables.iter().map(|table| &table.0))
                .any(is_it)
            {
                let is_used_once = names.iter().filter(|other| is_it(other)).count() == 1;
                tables.push((
                    name.clone(),
                    region_in(query, name)
                        .filter(|_| is_used_once)
                        .unwrap_or_default(),
                ));
            }
        }
        require(
            tables.len() <= MOST_TABLES,
            format!("a query can use {MOST_TABLES} tables at most"),
        )?;
        let mentions = |word: &str| tokens.iter().any(|own| is_word(&own.token, word));
        let is_ungrouped = matches!(&*query.body, SetExpr::Select(select)
            if select.distinct.is_none() && matches!(&select.group_by, GroupByExpr::Expressions(by, _) if by.is_empty()));
        let is_plain =
            query.order_by.is_none() && query.limit_clause.is_none() && !mentions("over");
        Ok(Self {
            text,
            system: SYSTEM.map(|(name, _)| name == SYSTEM[0].0 || mentions(name)),
            is_row_by_row: is_ungrouped
                && is_plain
                && (names.len(), tables.len(), survey.queries) == (1, 1, 1),
            names: query
                .body
                .as_select()
                .and_then(|select| select.projection.iter().map(result_name).collect()),
            has_iso_time: tokens.iter().any(|own| is_iso_time(&own.token)),
            tables,
        })
    }

    /// Every column of a table's rows that meet a condition, which must have been checked.
    pub fn whole_rows(table: &str, condition: Option<&str>, region: Region) -> Self {
        Self {
            text: format!(
                "SELECT * FROM {} WHERE ({}\n)",
                super::quoted(table),
                condition.unwrap_or("1")
            ),
            tables: vec![(table.into(), region)],
            system: [true; SYSTEM.len()],
            is_row_by_row: true,
            names: None,
            has_iso_time: false,
        }
    }
}
