//! The grammar of paths: their starts, steps, node tests and predicates.

use super::{ParseResult, Parser};
use crate::name::Name;
use crate::xml::XML_NAMESPACE;
use crate::xpath::ast::{AXES, Axis, Expr, NodeTest, Path, Start, Step, Type};
use crate::xpath::lexer::{Token, TokenKind};

const NODE_TYPES: [&str; 4] = ["node", "text", "comment", "processing-instruction"];

impl Parser<'_> {
    /// Parses a path, or a literal, call or bracket that a path could start from.
    pub(super) fn path(&mut self) -> ParseResult {
        let token = self.peek();
        let primary = match token.kind {
            TokenKind::Text(id) => self.single_token(Expr::Text(id)),
            TokenKind::Number(id) => self.single_token(Expr::Number(id)),
            TokenKind::Trend(id) => self.single_token(Expr::Trend(id)),
            TokenKind::Name if self.is_followed_by("(") && !NODE_TYPES.contains(&token.text) => {
                self.call()?
            }
            _ if self.eat("(") => {
                let inner = self.nested()?;
                self.close(")")?;
                inner
            }
            _ if token.text == "/" && !self.step_follows() => {
                let root = Expr::Path(Path::new(Start::Root, Vec::new()));
                return Ok(self.single_token(root));
            }
            _ if matches!(token.text, "/" | "//") => return self.steps(Start::Root, Vec::new()),
            _ => {
                let first = self.step("a value or a path")?;
                return self.steps(Start::Context, vec![first]);
            }
        };
        self.after_primary(primary)
    }

    /// Parses any predicates and steps after a value, as in `(a | b)[1]/c`.
    fn after_primary(&mut self, primary: Expr) -> ParseResult {
        let Token { text, at, .. } = self.peek();
        if !matches!(text, "[" | "/" | "//") {
            return Ok(primary);
        }
        if primary.kind() != Type::Nodes {
            let fix = if text == "/" {
                "; to divide, write `div`"
            } else {
                ""
            };
            return Err(self.error(at, format!("`{text}` can only follow a path{fix}")));
        }

        let predicates = self.predicates()?;
        let nodes = if predicates.is_empty() {
            primary
        } else {
            Expr::Filter(Box::new(primary), predicates)
        };
        if matches!(self.peek().text, "/" | "//") {
            self.steps(Start::Nodes(Box::new(nodes)), Vec::new())
        } else {
            Ok(nodes)
        }
    }

    /// Skips the one token that `expr` was made of.
    fn single_token(&mut self, expr: Expr) -> Expr {
        self.next += 1;
        expr
    }

    fn step_follows(&self) -> bool {
        let next = self.tokens.list[self.next + 1];
        next.kind == TokenKind::Name || matches!(next.text, "*" | "@" | "." | "..")
    }

    fn steps(&mut self, start: Start, mut steps: Vec<Step>) -> ParseResult {
        while let Some(any_depth) = self.eat_one_of(&[("/", false), ("//", true)]) {
            if matches!(self.peek().kind, TokenKind::Number(_)) {
                let cause = "a number is no step of a path; to divide, write `div`";
                return Err(self.error(self.peek().at, cause));
            }

            let mut step = self.step("a name")?;
            // `//a` is the one step `descendant::a`, unless positions count among siblings.
            if any_depth && step.axis == Axis::Child && !step.positional {
                step.axis = Axis::Descendant;
            } else if any_depth {
                steps.push(Step::any(Axis::DescendantOrSelf));
            }
            steps.push(step);
        }

        steps.retain(|step| !step.is_any(Axis::Itself));
        steps.shrink_to_fit();
        Ok(Expr::Path(Path::new(start, steps)))
    }

    fn step(&mut self, wanted: &str) -> ParseResult<Step> {
        if let Some(axis) = self.eat_one_of(&[(".", Axis::Itself), ("..", Axis::Parent)]) {
            let predicates = self.predicates()?;
            return Ok(Step::new(axis, NodeTest::Node, predicates));
        }

        let (axis, wanted) = if self.eat("@") {
            (Axis::Attribute, "an attribute's name")
        } else if self.peek().kind == TokenKind::Name && self.is_followed_by("::") {
            let Some(axis) = self.eat_one_of(&AXES) else {
                return Err(self.unknown_name("axis", AXES.iter().map(|(name, _)| *name)));
            };
            self.next += 1;
            (axis, "a name")
        } else {
            (Axis::Child, wanted)
        };
        let test = self.node_test(wanted)?;
        let predicates = self.predicates()?;
        Ok(Step::new(axis, test, predicates))
    }

    fn node_test(&mut self, wanted: &str) -> ParseResult<NodeTest> {
        let Token { text, at, kind } = self.peek();
        if self.eat("*") {
            return Ok(NodeTest::Named {
                local: None,
                namespace: None,
            });
        }
        if kind != TokenKind::Name {
            return Err(self.unexpected(wanted));
        }

        self.next += 1;
        if self.eat("(") {
            self.type_test(text, at)
        } else {
            self.name_test(text, at)
        }
    }

    /// Parses the rest of a test such as `text()`, after its opening bracket.
    fn type_test(&mut self, name: &str, at: usize) -> ParseResult<NodeTest> {
        let test = match (name, self.peek().kind) {
            ("node", _) => NodeTest::Node,
            ("text", _) => NodeTest::Text,
            ("comment", _) => NodeTest::Comment,
            ("processing-instruction", TokenKind::Text(id)) => {
                self.next += 1;
                let target = self.tokens.literals[id.as_usize()].text();
                NodeTest::Instruction(Some(target.into()))
            }
            ("processing-instruction", _) => NodeTest::Instruction(None),
            _ => {
                let cause = format!("a function is no step of a path; write `{name}(path)`");
                return Err(self.error(at, cause));
            }
        };
        self.close(")")?;
        Ok(test)
    }

    fn name_test(&self, name: &str, at: usize) -> ParseResult<NodeTest> {
        let (namespace, local) = match name.split_once(':') {
            None if self.options.strict => (Some(""), name),
            None => (None, name),
            Some(("xml", local)) => (Some(XML_NAMESPACE), local),
            Some((prefix, local)) => match self.options.namespaces.get(prefix) {
                Some(uri) => (Some(uri.as_str()), local),
                None => {
                    let cause = format!(
                        "the prefix `{prefix}` is not bound; bind it, or write `{local}` without it"
                    );
                    return Err(self.error(at, cause));
                }
            },
        };
        let local = if local == "*" {
            None
        } else {
            Some(Name::new(local))
        };
        Ok(NodeTest::Named {
            local,
            namespace: namespace.map(Box::from),
        })
    }

    fn predicates(&mut self) -> ParseResult<Vec<Expr>> {
        let mut predicates = Vec::new();
        while self.eat("[") {
            predicates.push(self.nested()?);
            self.close("]")?;
        }
        predicates.shrink_to_fit();
        Ok(predicates)
    }
}
