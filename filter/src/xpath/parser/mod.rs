//! The grammar of XPath 1.0, by recursive descent, with its type rules.
//!
//! This file has the operators, from the loosest to the tightest, and function calls.

mod errors;
mod paths;

use super::ast::{Comparison, Expr, LiteralId, Operator, Type};
use super::lexer::{Token, TokenKind, Tokens};
use super::signatures::{Function, SIGNATURES};
use super::{Options, XPathError, trend};

type ParseResult<T = Expr> = Result<T, XPathError>;

/// Returns the tree, and the literals that are regular expressions.
pub(crate) fn parse(tokens: &Tokens<'_>, options: &Options) -> ParseResult<(Expr, Vec<LiteralId>)> {
    let mut parser = Parser {
        tokens,
        options,
        next: 0,
        nesting: 0,
        patterns: Vec::new(),
    };
    let mut expr = parser.or()?;
    if parser.peek().kind != TokenKind::End {
        return Err(parser.missing_operator("an operator or the end"));
    }
    if tokens.has_trends() {
        trend::guard_whole(&mut expr);
    }
    Ok((expr, parser.patterns))
}

struct Parser<'a> {
    tokens: &'a Tokens<'a>,
    options: &'a Options,
    next: usize,
    nesting: usize,
    patterns: Vec<LiteralId>,
}

impl<'a> Parser<'a> {
    fn peek(&self) -> Token<'a> {
        self.tokens.list[self.next]
    }

    /// Whether the token after the next one is `text`.
    fn is_followed_by(&self, text: &str) -> bool {
        self.tokens
            .list
            .get(self.next + 1)
            .is_some_and(|token| token.text == text)
    }

    /// Skips the next token if it is `text`, and says whether it did.
    fn eat(&mut self, text: &str) -> bool {
        let found = self.peek().text == text;
        if found {
            self.next += 1;
        }
        found
    }

    fn eat_one_of<T: Copy>(&mut self, choices: &[(&str, T)]) -> Option<T> {
        for &(text, meaning) in choices {
            if self.eat(text) {
                return Some(meaning);
            }
        }
        None
    }

    fn close(&mut self, bracket: &str) -> ParseResult<()> {
        if self.eat(bracket) {
            Ok(())
        } else {
            Err(self.missing_operator(&format!("`{bracket}`")))
        }
    }

    /// Counts one more level of nesting, within the limit.
    fn descend(&mut self) -> ParseResult<()> {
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

    /// Parses an expression in brackets, or an argument.
    fn nested(&mut self) -> ParseResult {
        self.descend()?;
        let expr = self.or()?;
        self.nesting -= 1;
        Ok(expr)
    }

    /// Parses items between separators. One item alone is not joined.
    fn list(
        &mut self,
        separator: &str,
        item: fn(&mut Self) -> ParseResult,
        join: fn(Vec<Expr>) -> Expr,
    ) -> ParseResult {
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

    fn or(&mut self) -> ParseResult {
        self.list("or", Self::and, Expr::Or)
    }

    fn and(&mut self) -> ParseResult {
        self.list("and", Self::equality, Expr::And)
    }

    fn equality(&mut self) -> ParseResult {
        const OPERATORS: &[(&str, Comparison)] =
            &[("=", Comparison::Equal), ("!=", Comparison::NotEqual)];
        self.comparisons(OPERATORS, Self::relation)
    }

    fn relation(&mut self) -> ParseResult {
        const OPERATORS: &[(&str, Comparison)] = &[
            ("<", Comparison::Less),
            ("<=", Comparison::LessOrEqual),
            (">", Comparison::Greater),
            (">=", Comparison::GreaterOrEqual),
        ];
        self.comparisons(OPERATORS, Self::sum)
    }

    fn comparisons(
        &mut self,
        operators: &[(&str, Comparison)],
        operand: fn(&mut Self) -> ParseResult,
    ) -> ParseResult {
        let mut left = operand(self)?;
        let nesting = self.nesting;
        let mut chained = false;
        while let Some(comparison) = self.eat_one_of(operators) {
            if chained {
                // A chain deepens everything to its left, which the nesting count has already left
                // behind.
                let reached = self.nesting.max(nesting + left.depth());
                self.nesting = reached.min(self.options.max_nesting);
                self.descend()?;
            }
            let right = operand(self)?;
            left = Expr::Compare(comparison, Box::new([left, right]));
            chained = true;
        }
        self.nesting = nesting;
        Ok(left)
    }

    fn sum(&mut self) -> ParseResult {
        const OPERATORS: &[(&str, Operator)] = &[("+", Operator::Add), ("-", Operator::Subtract)];
        self.arithmetic(OPERATORS, Self::product)
    }

    fn product(&mut self) -> ParseResult {
        const OPERATORS: &[(&str, Operator)] = &[
            ("*", Operator::Multiply),
            ("div", Operator::Divide),
            ("mod", Operator::Modulo),
        ];
        self.arithmetic(OPERATORS, Self::unary)
    }

    fn arithmetic(
        &mut self,
        operators: &[(&str, Operator)],
        operand: fn(&mut Self) -> ParseResult,
    ) -> ParseResult {
        let first = operand(self)?;
        let mut rest = Vec::new();
        while let Some(operator) = self.eat_one_of(operators) {
            rest.push((operator, operand(self)?));
        }
        if rest.is_empty() {
            return Ok(first);
        }
        Ok(Expr::Arithmetic(Box::new(first), rest))
    }

    fn unary(&mut self) -> ParseResult {
        let mut signs = 0_usize;
        while self.eat("-") {
            signs += 1;
        }

        let at = self.peek().at;
        let operand = self.list("|", Self::path, Expr::Union)?;
        if let Expr::Union(arms) = &operand
            && arms.iter().any(|arm| arm.kind() != Type::Nodes)
        {
            let cause = "`|` joins paths only; for alternatives write `x = 'a' or x = 'b'`";
            return Err(self.error(at, cause));
        }

        // Two signs cancel, but they still make a number of the operand.
        Ok(match signs {
            0 => operand,
            _ if signs % 2 == 1 => Expr::Negate(Box::new(operand)),
            _ => Expr::Call(Function::Number, vec![operand]),
        })
    }

    fn call(&mut self) -> ParseResult {
        let Token { text: name, at, .. } = self.peek();
        let Some(signature) = SIGNATURES.iter().find(|signature| signature.name == name) else {
            let plain = SIGNATURES.iter().map(|signature| signature.name);
            let known = plain.chain(trend::FUNCTIONS.map(|(name, _)| name));
            return Err(self.unknown_name("function", known));
        };
        // The name and its opening bracket are two tokens.
        self.next += 2;

        let mut arguments = self.arguments()?;
        if !(signature.least..=signature.most).contains(&arguments.len()) {
            return Err(self.wrong_argument_count(at, signature, arguments.len()));
        }
        if arguments.is_empty() && signature.most == 1 {
            arguments.push(Expr::context_node());
        }

        match (signature.function, arguments.as_slice()) {
            (function, [argument]) if function.needs_nodes() && argument.kind() != Type::Nodes => {
                let cause =
                    format!("{name}() takes a path; put a condition in brackets, as in a[b > 1]");
                return Err(self.error(at, cause));
            }
            (Function::Matches, [_, Expr::Text(id)]) => self.patterns.push(*id),
            (Function::Matches, _) => {
                return Err(self.error(at, "the pattern of matches() must be written in quotes"));
            }
            _ => {}
        }
        Ok(Expr::Call(signature.function, arguments))
    }

    /// Parses the arguments of a call, and its closing bracket.
    fn arguments(&mut self) -> ParseResult<Vec<Expr>> {
        let mut arguments = Vec::new();
        if !self.eat(")") {
            arguments.push(self.nested()?);
            while self.eat(",") {
                arguments.push(self.nested()?);
            }
            self.close(")")?;
        }
        Ok(arguments)
    }
}
