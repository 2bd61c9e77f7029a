//! Snoop's notation.

use std::collections::BTreeSet;

use crate::Span;

const LONGEST: usize = 2000;
const MOST_OPERANDS: usize = 64;

#[derive(Clone, Debug, PartialEq)]
pub enum Expression {
    Event(String),
    Operation(Operator, Vec<Expression>),
}

/// The operands of each are given in the order: initiator, what comes between, terminator.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Operator {
    Or,
    /// AND is ANY of all.
    Any(usize),
    Seq,
    Not,
    Aperiodic,
    AperiodicAll,
    Periodic(Span),
    PeriodicAll(Span),
    /// A second operand cancels the wait.
    Plus(Span),
}

struct Parser<'t> {
    text: &'t str,
    rest: &'t str,
    names: BTreeSet<String>,
    operands: usize,
}

impl Expression {
    pub fn longest_wait(&self) -> Span {
        let Self::Operation(operator, operands) = self else {
            return Span::default();
        };
        let own = match *operator {
            Operator::Plus(wait) | Operator::Periodic(wait) => wait,
            _ => Span::default(),
        };
        operands.iter().map(Self::longest_wait).fold(own, Span::max)
    }

    /// Also gives the names of its events.
    pub fn parse(text: &str) -> Result<(Self, BTreeSet<String>), String> {
        if text.len() > LONGEST {
            return Err(format!("it is longer than {LONGEST} bytes"));
        }
        let mut parser = Parser {
            text,
            rest: text.trim_start(),
            names: BTreeSet::new(),
            operands: 0,
        };
        let expression = parser.operand()?;
        if parser.rest.is_empty() {
            Ok((expression, parser.names))
        } else {
            Err(parser.expected("the end"))
        }
    }
}

impl<'t> Parser<'t> {
    fn expected(&self, what: &str) -> String {
        format!(
            "expected {what} at column {}",
            self.text.chars().count() - self.rest.chars().count() + 1
        )
    }

    fn takes(&mut self, mark: char) -> bool {
        self.rest
            .strip_prefix(mark)
            .map(|rest| self.rest = rest.trim_start())
            .is_some()
    }

    fn mark(&mut self, mark: char) -> Result<&mut Self, String> {
        if self.takes(mark) {
            Ok(self)
        } else {
            Err(self.expected(&format!("\"{mark}\"")))
        }
    }

    fn word(&mut self) -> &'t str {
        let rest = self
            .rest
            .trim_start_matches(|c: char| c.is_alphanumeric() || "_-*.".contains(c));
        let word = &self.rest[..self.rest.len() - rest.len()];
        self.rest = rest.trim_start();
        word
    }

    fn span(&mut self) -> Result<Span, String> {
        let fault = self.expected("a time of at least 1s, such as 2h,");
        self.word()
            .parse()
            .ok()
            .filter(|span| *span >= Span::seconds(1))
            .ok_or(fault)
    }

    fn several(&mut self) -> Result<Vec<Expression>, String> {
        let mut all = vec![self.operand()?, self.mark(',')?.operand()?];
        while self.takes(',') {
            all.push(self.operand()?);
        }
        Ok(all)
    }

    fn operand(&mut self) -> Result<Expression, String> {
        self.operands += 1;
        let (fault, word) = (self.expected("an event's name or an operator"), self.word());
        if self.operands > MOST_OPERANDS {
            return Err(format!(
                "it has more than {MOST_OPERANDS} events and operators"
            ));
        } else if word.is_empty() {
            return Err(fault);
        } else if !self.takes('(') {
            self.names.insert(word.into());
            return Ok(Expression::Event(word.into()));
        }
        let (operator, operands) = match word.to_uppercase().as_str() {
            "OR" => (Operator::Or, self.several()?),
            "AND" => self.several().map(|all| (Operator::Any(all.len()), all))?,
            "ANY" => {
                let (count, all) = (self.word().parse().ok(), self.mark(',')?.several()?);
                let count = count.filter(|count| (1..=all.len()).contains(count));
                (
                    Operator::Any(
                        count.ok_or(format!("ANY starts with a number from 1 to {}", all.len()))?,
                    ),
                    all,
                )
            }
            "SEQ" => {
                let (all, _) = (self.several()?, self.mark(')')?);
                let chain = all.into_iter().reduce(|before, next| {
                    Expression::Operation(Operator::Seq, vec![before, next])
                });
                return chain.ok_or(fault);
            }
            "NOT" => return self.absence(),
            name @ ("A" | "A*") => (
                if name == "A" {
                    Operator::Aperiodic
                } else {
                    Operator::AperiodicAll
                },
                vec![
                    self.operand()?,
                    self.mark(',')?.operand()?,
                    self.mark(',')?.operand()?,
                ],
            ),
            name @ ("P" | "P*") => {
                let (from, every, until) = (
                    self.operand()?,
                    self.mark(',')?.span()?,
                    self.mark(',')?.operand()?,
                );
                (
                    if name == "P" {
                        Operator::Periodic(every)
                    } else {
                        Operator::PeriodicAll(every)
                    },
                    vec![from, until],
                )
            }
            "PLUS" => {
                let from = self.operand()?;
                (Operator::Plus(self.mark(',')?.span()?), vec![from])
            }
            _ => {
                return Err(format!(
                    "{word} is none of OR, AND, SEQ, NOT, ANY, A, A*, P, P* and PLUS"
                ));
            }
        };
        self.mark(')')
            .map(|_| Expression::Operation(operator, operands))
    }

    fn absence(&mut self) -> Result<Expression, String> {
        let (without, from) = (self.operand()?, self.mark(')')?.mark('[')?.operand()?);
        let (until, _) = (self.mark(',')?.operand()?, self.mark(']')?);
        Ok(match until {
            // Each initiator has its own deadline. Read literally, an earlier one's would end a
            // later one's wait.
            Expression::Operation(Operator::Plus(after), of) if of == [from.clone()] => {
                Expression::Operation(Operator::Plus(after), vec![from, without])
            }
            until => Expression::Operation(Operator::Not, vec![from, without, until]),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fault_is_named_with_its_place() {
        for (text, fault) in [
            ("SEQ(a)", "expected \",\" at column 6"),
            ("a b", "expected the end at column 3"),
            ("PLUS(é, soon)", "such as 2h, at column 9"),
            ("ANY(3, a, b)", "from 1 to 2"),
            ("XOR(a, b)", "XOR is none of"),
            (&"OR(".repeat(500), "more than 64"),
        ] {
            assert!(
                Expression::parse(text).unwrap_err().contains(fault),
                "{text}"
            );
        }
    }
}
