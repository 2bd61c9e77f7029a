//! How an expression is indexed, and what the automaton looks like, for people.

use std::fmt::Write;
use std::sync::Arc;

use crate::index::conditions::Test;
use crate::index::filing::Stage;
use crate::index::plan::{self, Finish, Route};
use crate::index::probe::{Position, Relation};
use crate::xpath::ast::Literal;
use crate::xpath::display::Shown;
use crate::{Filter, XPath};

impl XPath {
    /// How a [`Filter`] would index this expression, or why it cannot. The wording is for people
    /// and may change.
    pub fn explain(&self) -> String {
        let routes = plan::routes(&self.written);
        routes
            .iter()
            .map(|route| describe(route, &self.literals))
            .collect::<Vec<_>>()
            .join("\nand also\n\n")
    }
}

fn describe(route: &Route, literals: &Arc<[Literal]>) -> String {
    let path: String = route.path.iter().map(ToString::to_string).collect();
    let mut out = format!(
        "automaton  {}\n",
        if path.is_empty() {
            "/ (every document)"
        } else {
            &path
        }
    );
    let (mut exact, mut filed) = (true, true);
    for (number, branch) in route.branches.iter().enumerate() {
        let (filing, is_exact) = branch.filing(literals);
        (exact, filed) = (exact && is_exact, filed && !filing.is_empty());
        for (position, step) in branch
            .steps
            .iter()
            .enumerate()
            .filter(|_| !filing.is_empty())
        {
            let heading = match (number, position) {
                (0, 0) => "index",
                (_, 0) => "or",
                _ => "",
            };
            let _ = writeln!(out, "{heading:11}{}", condition(step, literals));
        }
    }
    let verdict = match &route.finish {
        _ if route.shortcut(exact).is_some() => "nothing: the lookups decide".into(),
        Finish::AtElement { check, tail, .. } => {
            let parts: Vec<String> = check
                .iter()
                .chain(tail)
                .map(|expr| Shown(expr, literals).to_string())
                .collect();
            format!(
                "{}, at each {}",
                parts.join(", then "),
                if filed { "candidate" } else { "such element" }
            )
        }
        Finish::Whole(expr) => format!(
            "{}, once for each document that gets this far",
            Shown(expr, literals)
        ),
    };
    let _ = writeln!(out, "evaluates  {verdict}");
    if !filed && route.shortcut(exact).is_none() {
        out.push_str(
            "not indexed, so its cost adds to every other's: no part of it (or not every side of an `or`) compares a\n\
             nearby value with a constant. Positions, siblings and comparisons of two values cannot be looked up.\n",
        );
    }
    out
}

fn condition(step: &Stage, literals: &Arc<[Literal]>) -> String {
    let probe = &step.probe(literals).text;
    let (test, structure) = match step.test() {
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
            (
                format!("{probe} {verb} {}", Shown(value, literals)),
                "text trie",
            )
        }
        Test::Holds => (probe.clone(), "tested once for all"),
        Test::Threshold {
            measure,
            strict,
            value,
        } => {
            let (sign, equal) = (
                if measure.below { '<' } else { '>' },
                if *strict { "" } else { "=" },
            );
            let test = format!("{probe} {sign}{equal} {}", Shown(value, literals));
            (
                if measure.negated {
                    format!("not({test})")
                } else {
                    test
                },
                "sorted bounds",
            )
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
            let accepting = &state.accepting;
            if !accepting.unconditional.is_empty() || !accepting.sieve.is_empty() {
                let _ = writeln!(out, "  {id} [shape=doublecircle];");
            }
            if let Some(edge) = state.edge() {
                let style = if edge.descends { ", style=dashed" } else { "" };
                let _ = writeln!(out, "  {} -> {id} [label=\"{edge}\"{style}];", state.parent);
            }
        }
        out + "}\n"
    }
}
