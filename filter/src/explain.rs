//! How an expression is indexed, and what the automaton looks like, for people.

use std::fmt::Write;
use std::sync::Arc;

use crate::automaton::EdgeKind;
use crate::index::conditions::Test;
use crate::index::filing::Stage;
use crate::index::plan::{self, Finish, Route};
use crate::index::probe::{Position, Relation};
use crate::xpath::ast::Literal;
use crate::xpath::display::{Shown, ShownOperand};
use crate::{Filter, XPath};

const NOT_INDEXED: &str = "not indexed, so its cost adds to every other's: no part of it (or not \
    every side of an `or`) compares a\nnearby value with a constant, or with another and a margin. \
    Positions and siblings cannot be looked up.\n";

impl XPath {
    /// How a [`Filter`] would index this expression, or why it cannot. The wording is for people
    /// and may change.
    pub fn explain(&self) -> String {
        let routes = plan::routes(&self.written);
        let descriptions: Vec<String> = routes
            .iter()
            .map(|route| describe_route(route, &self.literals))
            .collect();
        descriptions.join("\nand also\n\n")
    }
}

fn describe_route(route: &Route, literals: &Arc<[Literal]>) -> String {
    let mut path: String = route.path.iter().map(ToString::to_string).collect();
    if path.is_empty() {
        path.push_str("/ (every document)");
    }
    let mut out = format!("automaton  {path}\n");

    let mut is_exact = true;
    let mut is_indexed = true;
    for (number, branch) in route.branches.iter().enumerate() {
        let filing = branch.filing(literals);
        is_exact &= filing.exact;
        if filing.is_empty() {
            is_indexed = false;
            continue;
        }
        let mut heading = if number == 0 { "index" } else { "or" };
        for stage in &branch.stages {
            let _ = writeln!(out, "{heading:11}{}", describe_stage(stage, literals));
            heading = "";
        }
    }

    if route.shortcut(is_exact).is_some() {
        out.push_str("evaluates  nothing: the lookups decide\n");
        return out;
    }
    let finish = describe_finish(&route.finish, is_indexed, literals);
    let _ = writeln!(out, "evaluates  {finish}");
    if !is_indexed {
        out.push_str(NOT_INDEXED);
    }
    out
}

fn describe_finish(finish: &Finish, is_indexed: bool, literals: &[Literal]) -> String {
    match finish {
        Finish::AtElement { check, tail, .. } => {
            let parts: Vec<String> = check
                .iter()
                .chain(tail)
                .map(|expr| Shown(expr, literals).to_string())
                .collect();
            let element = if is_indexed {
                "candidate"
            } else {
                "such element"
            };
            format!("{}, at each {element}", parts.join(", then "))
        }
        Finish::Whole(expr) => {
            let expr = Shown(expr, literals);
            format!("{expr}, once for each document that gets this far")
        }
    }
}

fn describe_stage(stage: &Stage, literals: &Arc<[Literal]>) -> String {
    let whole_probe = stage.probe(literals);
    let probe = &whole_probe.text;
    let (test, structure) = match stage.test() {
        Test::Value {
            relation, value, ..
        } => {
            let value = Shown(value, literals);
            let test = match relation {
                Relation::Equals => format!("{probe} = {value}"),
                Relation::Differs => format!("{probe} != {value}"),
                Relation::Lacks => format!("not({probe} = {value})"),
            };
            (test, "hash table")
        }
        Test::Text { position, value } => {
            let verb = match position {
                Position::Start => "starts with",
                Position::Anywhere => "contains",
                Position::End => "ends with",
            };
            let value = Shown(value, literals);
            (format!("{probe} {verb} {value}"), "text trie")
        }
        Test::Holds => (probe.clone(), "tested once for all"),
        Test::Threshold {
            measure,
            strict,
            value,
        } => {
            let sign = if measure.below { '<' } else { '>' };
            let equal = if *strict { "" } else { "=" };
            let mut test = format!("{probe} {sign}{equal} {}", Shown(value, literals));
            if measure.negated {
                test = format!("not({test})");
            }
            (test, "sorted bounds")
        }
        Test::Margin { open, value } => {
            let margin = ShownOperand(value, literals).to_string();
            let test = open.describe(&margin, literals);
            (whole_probe.place.locate(&test), "sorted margins")
        }
    };
    format!("{test}   [{structure}]")
}

impl Filter {
    /// The shared-prefix automaton in Graphviz's DOT language. Accepting states are doubled; `//`
    /// edges are dashed.
    pub fn to_dot(&self) -> String {
        let mut out = String::from("digraph automaton {\n  rankdir=LR;\n  node [shape=circle];\n");
        for (id, state) in self.nfa.states() {
            if !state.accepting.is_empty() {
                let _ = writeln!(out, "  {id} [shape=doublecircle];");
            }
            if let Some(edge) = state.edge() {
                let style = match edge.kind {
                    EdgeKind::Child => "",
                    EdgeKind::Descendant => ", style=dashed",
                };
                let _ = writeln!(out, "  {} -> {id} [label=\"{edge}\"{style}];", state.parent);
            }
        }
        out + "}\n"
    }
}
