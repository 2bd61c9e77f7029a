//! Reading a pattern's `detect`, which is written in Snoop's notation.

use std::collections::BTreeSet;

use super::detector::MOST_WAITING;
use crate::Span;

const MOST_BYTES: usize = 2000;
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
    /// Its one operand has occurred this many times.
    Count(usize),
}

impl Operator {
    /// How long after an initiator its timer is due, if it has one.
    pub(super) fn timer(self) -> Option<Span> {
        match self {
            Self::Periodic(wait) | Self::PeriodicAll(wait) | Self::Plus(wait) => Some(wait),
            _ => None,
        }
    }
}

impl Expression {
    pub(crate) fn is_count(&self) -> bool {
        let Self::Operation(Operator::Count(_), operands) = self else {
            return false;
        };
        matches!(operands[..], [Self::Event(_)])
    }

    /// The longest time that a detection waits for one tick.
    pub fn longest_wait(&self) -> Span {
        let Self::Operation(operator, operands) = self else {
            return Span::default();
        };
        let own_wait = match *operator {
            Operator::Plus(wait) | Operator::Periodic(wait) => wait,
            _ => Span::default(),
        };
        operands
            .iter()
            .map(Self::longest_wait)
            .fold(own_wait, Span::max)
    }

    /// Returns the expression, and the names of its events.
    pub(super) fn parse(text: &str) -> Parsed<(Self, BTreeSet<String>)> {
        if text.len() > MOST_BYTES {
            return Err(format!("it is longer than {MOST_BYTES} bytes"));
        }
        let mut parser = Parser {
            text,
            rest: text.trim_start(),
            names: BTreeSet::new(),
            operands: 0,
        };
        let expression = parser.operand()?;
        if !parser.rest.is_empty() {
            return Err(parser.expected("the end"));
        }
        Ok((expression, parser.names))
    }
}

/// The error is a phrase for the user.
type Parsed<T = Expression> = Result<T, String>;

struct Parser<'t> {
    text: &'t str,
    /// What is still to be read. It never starts with white space.
    rest: &'t str,
    names: BTreeSet<String>,
    operands: usize,
}

impl<'t> Parser<'t> {
    fn operand(&mut self) -> Parsed {
        self.operands += 1;
        if self.operands > MOST_OPERANDS {
            return Err(format!(
                "it has more than {MOST_OPERANDS} events and operators"
            ));
        }
        let word = self.word();
        if word.is_empty() {
            return Err(self.expected("an event's name or an operator"));
        }
        if !self.takes('(') {
            self.names.insert(word.into());
            return Ok(Expression::Event(word.into()));
        }

        let operation = match word.to_uppercase().as_str() {
            "OR" => Expression::Operation(Operator::Or, self.two_or_more()?),
            "AND" => self.and()?,
            "ANY" => self.any()?,
            "COUNT" => self.count()?,
            "SEQ" => self.sequence()?,
            // `NOT` goes on after its closing bracket, and so reads that itself.
            "NOT" => return self.absence(),
            "A" => self.aperiodic(Operator::Aperiodic)?,
            "A*" => self.aperiodic(Operator::AperiodicAll)?,
            "P" => self.periodic(Operator::Periodic)?,
            "P*" => self.periodic(Operator::PeriodicAll)?,
            "PLUS" => self.plus()?,
            _ => {
                return Err(format!(
                    "{word} is none of OR, AND, SEQ, NOT, ANY, COUNT, A, A*, P, P* and PLUS"
                ));
            }
        };
        self.mark(')')?;
        Ok(operation)
    }

    fn and(&mut self) -> Parsed {
        let operands = self.two_or_more()?;
        Ok(Expression::Operation(
            Operator::Any(operands.len()),
            operands,
        ))
    }

    fn any(&mut self) -> Parsed {
        let count = self.word();
        self.mark(',')?;
        let operands = self.two_or_more()?;

        let most = operands.len();
        match count.parse() {
            Ok(count) if (1..=most).contains(&count) => {
                Ok(Expression::Operation(Operator::Any(count), operands))
            }
            _ => Err(format!("ANY starts with a number from 1 to {most}")),
        }
    }

    fn count(&mut self) -> Parsed {
        let count = self.word();
        let operand = self.next_operand()?;
        match count.parse() {
            Ok(count) if (2..=MOST_WAITING).contains(&count) => {
                Ok(Expression::Operation(Operator::Count(count), vec![operand]))
            }
            _ => Err(format!(
                "COUNT starts with a number from 2 to {MOST_WAITING}"
            )),
        }
    }

    /// `SEQ(a, b, c)` is read as `SEQ(SEQ(a, b), c)`.
    fn sequence(&mut self) -> Parsed {
        let mut sequence = self.operand()?;
        self.mark(',')?;
        loop {
            let next = self.operand()?;
            sequence = Expression::Operation(Operator::Seq, vec![sequence, next]);
            if !self.takes(',') {
                return Ok(sequence);
            }
        }
    }

    /// Reads the rest of `NOT(without)[from, until]`.
    fn absence(&mut self) -> Parsed {
        let without = self.operand()?;
        self.mark(')')?;
        self.mark('[')?;
        let from = self.operand()?;
        let until = self.next_operand()?;
        self.mark(']')?;

        // In `NOT(b)[a, PLUS(a, 5m)]` each initiator has its own deadline. Read literally, an
        // earlier one's would end a later one's wait.
        if let Expression::Operation(plus @ Operator::Plus(_), operands) = &until
            && operands == std::slice::from_ref(&from)
        {
            return Ok(Expression::Operation(*plus, vec![from, without]));
        }
        Ok(Expression::Operation(
            Operator::Not,
            vec![from, without, until],
        ))
    }

    fn aperiodic(&mut self, operator: Operator) -> Parsed {
        let from = self.operand()?;
        let between = self.next_operand()?;
        let until = self.next_operand()?;
        Ok(Expression::Operation(operator, vec![from, between, until]))
    }

    fn periodic(&mut self, operator: fn(Span) -> Operator) -> Parsed {
        let from = self.operand()?;
        let every = self.next_span()?;
        let until = self.next_operand()?;
        Ok(Expression::Operation(operator(every), vec![from, until]))
    }

    fn plus(&mut self) -> Parsed {
        let from = self.operand()?;
        let after = self.next_span()?;
        Ok(Expression::Operation(Operator::Plus(after), vec![from]))
    }

    fn two_or_more(&mut self) -> Parsed<Vec<Expression>> {
        let first = self.operand()?;
        let second = self.next_operand()?;
        let mut operands = vec![first, second];
        while self.takes(',') {
            operands.push(self.operand()?);
        }
        Ok(operands)
    }

    /// Reads a comma and an operand.
    fn next_operand(&mut self) -> Parsed {
        self.mark(',')?;
        self.operand()
    }

    /// Reads a comma and a duration.
    fn next_span(&mut self) -> Parsed<Span> {
        self.mark(',')?;
        let fault = self.expected("a time of at least 1s, such as 2h,");
        match self.word().parse() {
            Ok(span) if span >= Span::seconds(1) => Ok(span),
            _ => Err(fault),
        }
    }

    /// Reads a name, an operator, a number or a duration. It is empty if none of these comes next.
    fn word(&mut self) -> &'t str {
        let is_in_word = |c: char| c.is_alphanumeric() || "_-*.".contains(c);
        let length = self
            .rest
            .find(|c| !is_in_word(c))
            .unwrap_or(self.rest.len());
        let (word, rest) = self.rest.split_at(length);
        self.rest = rest.trim_start();
        word
    }

    /// Reads the mark if it comes next, and says whether it did.
    fn takes(&mut self, mark: char) -> bool {
        let Some(rest) = self.rest.strip_prefix(mark) else {
            return false;
        };
        self.rest = rest.trim_start();
        true
    }

    fn mark(&mut self, mark: char) -> Parsed<()> {
        if !self.takes(mark) {
            return Err(self.expected(&format!("\"{mark}\"")));
        }
        Ok(())
    }

    fn expected(&self, what: &str) -> String {
        let column = self.text.chars().count() - self.rest.chars().count() + 1;
        format!("expected {what} at column {column}")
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
            ("COUNT(1, a)", "from 2 to 1000"),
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
