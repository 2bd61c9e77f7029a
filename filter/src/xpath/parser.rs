//! The grammar of XPath 1.0, by recursive descent, with its type rules.

use super::ast::{AXES, Axis, Comparison, Expr, NodeTest, Operator, Path, Start, Step, Type};
use super::error::nearest;
use super::lexer::{Token, TokenKind, Tokens};
use super::signatures::{Function, SIGNATURES};
use super::{Options, XPathError};
use crate::name::Name;

type Parsed<T = Expr> = Result<T, XPathError>;

const NODE_TYPES: [&str; 4] = ["node", "text", "comment", "processing-instruction"];

/// The tree, and the numbers of the literals that are regular expressions.
pub(crate) fn parse(tokens: &Tokens<'_>, options: &Options) -> Parsed<(Expr, Vec<usize>)> {
    let mut parser = Parser {
        tokens,
        options,
        next: 0,
        nesting: 0,
        patterns: Vec::new(),
    };
    let expr = parser.or()?;
    match parser.peek().kind {
        TokenKind::End => Ok((expr, parser.patterns)),
        _ => Err(parser.missing_operator("an operator or the end")),
    }
}

struct Parser<'a> {
    tokens: &'a Tokens<'a>,
    options: &'a Options,
    next: usize,
    nesting: usize,
    patterns: Vec<usize>,
}

impl<'a> Parser<'a> {
    fn peek(&self) -> Token<'a> {
        self.tokens.list[self.next]
    }

    fn then(&self, text: &str) -> bool {
        self.tokens
            .list
            .get(self.next + 1)
            .is_some_and(|token| token.text == text)
    }

    fn eat(&mut self, text: &str) -> bool {
        let found = self.peek().text == text;
        self.next += usize::from(found);
        found
    }

    fn eat_one_of<T: Copy>(&mut self, choices: &[(&str, T)]) -> Option<T> {
        choices
            .iter()
            .find(|(text, _)| self.eat(text))
            .map(|choice| choice.1)
    }

    fn error(&self, at: usize, cause: impl Into<String>) -> XPathError {
        XPathError::new(self.tokens.source, at, cause)
    }

    fn unexpected(&self, wanted: &str) -> XPathError {
        match self.peek() {
            Token {
                kind: TokenKind::End,
                ..
            } if self.next == 0 => self.error(0, "the expression is empty"),
            Token {
                kind: TokenKind::End,
                at,
                ..
            } => self.error(at, format!("expected {wanted}, but the expression ends")),
            Token { text, at, .. } => self.error(at, format!("expected {wanted}, found `{text}`")),
        }
    }

    /// An error where an operator could have stood.
    fn missing_operator(&self, wanted: &str) -> XPathError {
        let Token { text, at, kind } = self.peek();
        let after_number = matches!(
            self.tokens.list[self.next.saturating_sub(1)].kind,
            TokenKind::Number(_)
        );
        let lower = text.to_lowercase();
        let fix = match lower.as_str() {
            word @ ("and" | "or" | "div" | "mod") => word,
            "eq" | "is" => "=",
            "ne" => "!=",
            "lt" => "<",
            "le" => "<=",
            "gt" => ">",
            "ge" => ">=",
            "like" | "contains" => "contains(text, 'part')",
            "in" => "x = 'a' or x = 'b'",
            "/" if after_number => "div",
            "," if after_number => {
                return self.error(at, "a number is written with a point, as in 0.5");
            }
            _ if after_number && kind == TokenKind::Name => {
                return self.error(at, format!("a number cannot have a unit; drop `{text}`"));
            }
            _ => return self.unexpected(wanted),
        };
        self.error(at, format!("write `{fix}` instead of `{text}`"))
    }

    fn close(&mut self, bracket: &str) -> Parsed<()> {
        if self.eat(bracket) {
            Ok(())
        } else {
            Err(self.missing_operator(&format!("`{bracket}`")))
        }
    }

    fn descend(&mut self) -> Parsed<()> {
        if self.nesting == self.options.max_nesting {
            let cause = format!(
                "the expression nests deeper than the nesting limit of {}",
                self.nesting
            );
            return Err(self.error(self.peek().at, cause));
        }
        self.nesting += 1;
        Ok(())
    }

    fn nested(&mut self) -> Parsed {
        self.descend()?;
        let expr = self.or()?;
        self.nesting -= 1;
        Ok(expr)
    }

    fn list(
        &mut self,
        separator: &str,
        item: fn(&mut Self) -> Parsed,
        join: fn(Vec<Expr>) -> Expr,
    ) -> Parsed {
        let first = item(self)?;
        if self.peek().text != separator {
            return Ok(first);
        }
        let mut items = vec![first];
        while self.eat(separator) {
            items.push(item(self)?);
        }
        Ok(join(items))
    }

    fn or(&mut self) -> Parsed {
        self.list(
            "or",
            |this| this.list("and", Self::equality, Expr::And),
            Expr::Or,
        )
    }

    fn equality(&mut self) -> Parsed {
        use Comparison::{Equal, Greater, GreaterOrEqual, Less, LessOrEqual, NotEqual};
        self.comparisons(&[("=", Equal), ("!=", NotEqual)], |this| {
            this.comparisons(
                &[
                    ("<", Less),
                    ("<=", LessOrEqual),
                    (">", Greater),
                    (">=", GreaterOrEqual),
                ],
                Self::sum,
            )
        })
    }

    fn comparisons(
        &mut self,
        operators: &[(&str, Comparison)],
        operand: fn(&mut Self) -> Parsed,
    ) -> Parsed {
        let mut left = operand(self)?;
        let nesting = self.nesting;
        let mut chained = false;
        while let Some(comparison) = self.eat_one_of(operators) {
            if chained {
                // A chain deepens everything to its left, which the nesting count has already left
                // behind.
                self.nesting = self
                    .nesting
                    .max(nesting + depth(&left))
                    .min(self.options.max_nesting);
                self.descend()?;
            }
            left = Expr::Compare(comparison, Box::new([left, operand(self)?]));
            chained = true;
        }
        self.nesting = nesting;
        Ok(left)
    }

    fn sum(&mut self) -> Parsed {
        use Operator::{Add, Divide, Modulo, Multiply, Subtract};
        self.arithmetic(&[("+", Add), ("-", Subtract)], |this| {
            this.arithmetic(
                &[("*", Multiply), ("div", Divide), ("mod", Modulo)],
                Self::unary,
            )
        })
    }

    fn arithmetic(
        &mut self,
        operators: &[(&str, Operator)],
        operand: fn(&mut Self) -> Parsed,
    ) -> Parsed {
        let first = operand(self)?;
        let mut rest = Vec::new();
        while let Some(operator) = self.eat_one_of(operators) {
            rest.push((operator, operand(self)?));
        }
        Ok(if rest.is_empty() {
            first
        } else {
            Expr::Arithmetic(Box::new(first), rest)
        })
    }

    fn unary(&mut self) -> Parsed {
        let signs = std::iter::from_fn(|| self.eat("-").then_some(())).count();
        let at = self.peek().at;
        let operand = self.list("|", Self::path, Expr::Union)?;
        if matches!(&operand, Expr::Union(arms) if arms.iter().any(|arm| arm.kind() != Type::Nodes))
        {
            return Err(self.error(
                at,
                "`|` joins paths only; for alternatives write `x = 'a' or x = 'b'`",
            ));
        }
        Ok(match signs {
            0 => operand,
            _ if signs % 2 == 1 => Expr::Negate(Box::new(operand)),
            _ => Expr::Call(Function::Number, vec![operand]),
        })
    }

    fn path(&mut self) -> Parsed {
        let token = self.peek();
        let primary = match token.kind {
            TokenKind::Text(slot) => self.literal(Expr::Text(slot)),
            TokenKind::Number(slot) => self.literal(Expr::Number(slot)),
            TokenKind::Name if self.then("(") && !NODE_TYPES.contains(&token.text) => {
                self.call()?
            }
            _ if self.eat("(") => {
                let inner = self.nested()?;
                self.close(")")?;
                inner
            }
            _ if token.text == "/" && !self.step_follows() => {
                self.literal(Expr::Path(Path::new(Start::Root, Vec::new())))
            }
            _ if matches!(token.text, "/" | "//") => return self.steps(Start::Root, Vec::new()),
            _ => {
                let first = self.step("a value or a path")?;
                return self.steps(Start::Context, vec![first]);
            }
        };
        if token.text == "/" || !matches!(self.peek().text, "[" | "/" | "//") {
            return Ok(primary);
        }
        if primary.kind() != Type::Nodes {
            let fix = if self.peek().text == "/" {
                "; to divide, write `div`"
            } else {
                ""
            };
            return Err(self.error(
                self.peek().at,
                format!("`{}` can only follow a path{fix}", self.peek().text),
            ));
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

    fn literal(&mut self, expr: Expr) -> Expr {
        self.next += 1;
        expr
    }

    fn step_follows(&self) -> bool {
        let next = self.tokens.list[self.next + 1];
        next.kind == TokenKind::Name || matches!(next.text, "*" | "@" | "." | "..")
    }

    fn steps(&mut self, start: Start, mut steps: Vec<Step>) -> Parsed {
        while let Some(any_depth) = self.eat_one_of(&[("/", false), ("//", true)]) {
            if matches!(self.peek().kind, TokenKind::Number(_)) {
                return Err(self.error(
                    self.peek().at,
                    "a number is no step of a path; to divide, write `div`",
                ));
            }
            let mut step = self.step("a name")?;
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

    fn step(&mut self, wanted: &str) -> Parsed<Step> {
        if let Some(axis) = self.eat_one_of(&[(".", Axis::Itself), ("..", Axis::Parent)]) {
            return Ok(Step::new(axis, NodeTest::Node, self.predicates()?));
        }
        let Token { text, at, kind } = self.peek();
        let (axis, wanted) = if self.eat("@") {
            (Axis::Attribute, "an attribute's name")
        } else if kind == TokenKind::Name && self.then("::") {
            let Some(axis) = self.eat_one_of(&AXES) else {
                return Err(self.error(at, unknown("axis", text, AXES.iter().map(|axis| axis.0))));
            };
            self.next += 1;
            (axis, "a name")
        } else {
            (Axis::Child, wanted)
        };
        Ok(Step::new(axis, self.node_test(wanted)?, self.predicates()?))
    }

    fn node_test(&mut self, wanted: &str) -> Parsed<NodeTest> {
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
            let test = match (text, self.peek().kind) {
                ("node", _) => NodeTest::Node,
                ("text", _) => NodeTest::Text,
                ("comment", _) => NodeTest::Comment,
                ("processing-instruction", TokenKind::Text(slot)) => {
                    self.next += 1;
                    NodeTest::Instruction(Some(self.tokens.literals[slot].text().into()))
                }
                ("processing-instruction", _) => NodeTest::Instruction(None),
                _ => {
                    return Err(self.error(
                        at,
                        format!("a function is no step of a path; write `{text}(path)`"),
                    ));
                }
            };
            return self.close(")").map(|()| test);
        }
        let (namespace, local) = match text.split_once(':') {
            None => (self.options.strict.then_some(""), text),
            Some(("xml", local)) => (Some("http://www.w3.org/XML/1998/namespace"), local),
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
        Ok(NodeTest::Named {
            local: (local != "*").then(|| Name::new(local)),
            namespace: namespace.map(Box::from),
        })
    }

    fn predicates(&mut self) -> Parsed<Vec<Expr>> {
        let mut predicates = Vec::new();
        while self.eat("[") {
            predicates.push(self.nested()?);
            self.close("]")?;
        }
        predicates.shrink_to_fit();
        Ok(predicates)
    }

    fn call(&mut self) -> Parsed {
        let Token { text: name, at, .. } = self.peek();
        let Some(signature) = SIGNATURES.iter().find(|signature| signature.name == name) else {
            return Err(self.error(
                at,
                unknown(
                    "function",
                    name,
                    SIGNATURES.iter().map(|signature| signature.name),
                ),
            ));
        };
        self.next += 2;
        let mut arguments = Vec::new();
        if !self.eat(")") {
            arguments.push(self.nested()?);
            while self.eat(",") {
                arguments.push(self.nested()?);
            }
            self.close(")")?;
        }
        if !(signature.least..=signature.most).contains(&arguments.len()) {
            let count = match (signature.least, signature.most) {
                (1, 1) => "1 argument".into(),
                (least, usize::MAX) => format!("{least} or more arguments"),
                (least, most) if least == most => format!("{least} arguments"),
                (least, most) => format!("{least} or {most} arguments"),
            };
            return Err(self.error(
                at,
                format!("{name}() takes {count}, not {}", arguments.len()),
            ));
        }
        if arguments.is_empty() && signature.most == 1 {
            arguments.push(Expr::relative(Vec::new()));
        }
        match (signature.function, arguments.as_slice()) {
            (function, [argument]) if function.needs_nodes() && argument.kind() != Type::Nodes => {
                return Err(self.error(
                    at,
                    format!("{name}() takes a path; put a condition in brackets, as in a[b > 1]"),
                ));
            }
            (Function::Matches, [_, Expr::Text(slot)]) => self.patterns.push(*slot),
            (Function::Matches, _) => {
                return Err(self.error(at, "the pattern of matches() must be written in quotes"));
            }
            _ => {}
        }
        Ok(Expr::Call(signature.function, arguments))
    }
}

fn depth(expr: &Expr) -> usize {
    1 + expr
        .operands()
        .into_iter()
        .chain(expr.predicates())
        .map(depth)
        .max()
        .unwrap_or(0)
}

fn unknown<'a>(what: &str, name: &str, known: impl Iterator<Item = &'a str>) -> String {
    match nearest(name, known) {
        Some(near) => format!("there is no {what} `{name}`; did you mean `{near}`?"),
        None => format!("there is no {what} `{name}` in XPath 1.0"),
    }
}
