//! Why an expression may mislead even where it matches: a function cannot read some value, or a
//! path is compared with itself.

use super::ast::{Comparison, Expr, Type};
use super::display::Shown;
use super::eval::Evaluated;
use super::lint::{Lint, SAMPLE};
use super::signatures::Function;
use crate::xml::chars::{excerpt, trim};
use crate::{Node, number, units};

/// Whether [`Lint::check_doubts`] has anything to look at in an expression or its parts.
pub(super) fn may_have_doubts(expr: &Expr) -> bool {
    let is_path = |operand: &Expr| matches!(operand, Expr::Path(_));
    let is_text = |operand: &Expr| matches!(operand, Expr::Text(_));
    match expr {
        Expr::Call(function, _) if what_it_reads(*function).is_some() => true,
        Expr::Call(Function::LeadingNumber, _) => true,
        Expr::Compare(_, pair) if pair.iter().all(is_path) => true,
        Expr::Compare(comparison, pair)
            if !comparison.is_equality() && pair.iter().any(is_text) =>
        {
            true
        }
        _ => expr.parts().any(may_have_doubts),
    }
}

fn what_it_reads(function: Function) -> Option<&'static str> {
    match function {
        Function::Bytes => Some("a size"),
        Function::Seconds => Some("a duration"),
        Function::Epoch => Some("a time"),
        _ => None,
    }
}

/// The function for a value with a unit, and what it does. `5m` is minutes, and `5M` a size.
pub(super) fn advice_for(value: &str) -> Option<(&'static str, &'static str)> {
    if units::seconds(value).is_some_and(f64::is_finite) {
        Some(("seconds", "reads it as a duration"))
    } else if units::bytes(value).is_some_and(f64::is_finite) {
        Some(("bytes", "reads it as a size"))
    } else if !number::leading(value).is_nan() {
        Some(("leading-number", "reads the number that it starts with"))
    } else {
        None
    }
}

/// `./a` and `a` are the same path.
fn is_same_path(one: &str, other: &str) -> bool {
    one.trim_start_matches("./") == other.trim_start_matches("./")
}

impl Lint<'_, '_, '_> {
    pub(super) fn check_doubts(&mut self, expr: &Expr, from: &[Node]) -> Evaluated<()> {
        match expr {
            Expr::Compare(Comparison::Equal, pair) => {
                self.check_operands_differ(pair);
                Ok(())
            }
            Expr::Compare(comparison, _) if comparison.is_equality() => Ok(()),
            Expr::Compare(_, pair) => {
                let [left, right] = &**pair;
                self.check_threshold(left, right, from)?;
                self.check_threshold(right, left, from)
            }
            Expr::Call(Function::LeadingNumber, arguments) => self.check_units(&arguments[0], from),
            Expr::Call(function, arguments) => match what_it_reads(*function) {
                Some(kind) => self.check_readable(expr, &arguments[0], kind, from),
                None => Ok(()),
            },
            _ => Ok(()),
        }
    }

    /// People write `[a = ./a]` to compare with the record around, which `.` is not.
    fn check_operands_differ(&mut self, [left, right]: &[Expr; 2]) {
        let shown = |expr| Shown(expr, self.evaluator.literals).to_string();
        if left.kind() == Type::Nodes && is_same_path(&shown(left), &shown(right)) {
            self.doubt(format!(
                "`{}` is compared with itself, which is true wherever it occurs; inside brackets, \
                 `.` is the node before them",
                shown(left)
            ));
        }
    }

    /// Warns of one side of a threshold whose unit is not heeded.
    fn check_threshold(&mut self, side: &Expr, other: &Expr, from: &[Node]) -> Evaluated<()> {
        let shown = Shown(side, self.evaluator.literals);
        match (side, other) {
            (Expr::Text(_), _) => {
                let text = self.evaluator.text(side, Node::ROOT.into())?;
                if number::parse(&text).is_nan()
                    && let Some((function, does)) = advice_for(&text)
                {
                    self.doubt(format!(
                        "{shown} is not a number, so the comparison is never true; \
                         `{function}({shown})` {does}"
                    ));
                }
            }
            (Expr::Path(_), Expr::Call(function @ (Function::Bytes | Function::Seconds), _)) => {
                if let Some(&node) = from.first()
                    && let Some(value) = self.evaluator.first(side, node.into())?
                    && let Some(unit) = self.evaluator.unit_of(value)?
                {
                    let function = function.signature().name;
                    self.doubt(format!(
                        "`{shown}` counts in {}, which only `{function}({shown})` heeds",
                        excerpt(&unit)
                    ));
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// Warns of one value for which a call gives NaN.
    fn check_readable(
        &mut self,
        call: &Expr,
        argument: &Expr,
        kind: &str,
        from: &[Node],
    ) -> Evaluated<()> {
        let is_constant = argument.anchor().is_none();
        let from = if is_constant { &[Node::ROOT] } else { from };
        for &node in from.iter().take(SAMPLE) {
            let value = self.evaluator.text(argument, node.into())?;
            // A value without a digit, such as `-`, plainly says that there is none.
            let has_digit = value.contains(|c: char| c.is_ascii_digit());
            if has_digit && self.evaluator.number(call, node.into())?.is_nan() {
                let call = Shown(call, self.evaluator.literals);
                self.doubt(format!(
                    "`{call}` cannot read {} as {kind}, so no threshold holds for it",
                    excerpt(trim(&value))
                ));
                break;
            }
        }
        Ok(())
    }

    /// Warns if `leading-number()` drops units that differ, so that 2T is less than 900M.
    fn check_units(&mut self, argument: &Expr, from: &[Node]) -> Evaluated<()> {
        let mut first_unit = None;
        for &node in from.iter().take(SAMPLE) {
            let value = self.evaluator.text(argument, node.into())?;
            let value = trim(&value);
            let unit = &value[number::prefix_len(value)..];
            let Some((function @ ("bytes" | "seconds"), _)) = advice_for(value) else {
                continue;
            };
            if !unit.is_empty() && first_unit.get_or_insert_with(|| unit.to_owned()) != unit {
                let shown = Shown(argument, self.evaluator.literals);
                self.doubt(format!(
                    "`leading-number({shown})` drops units that differ, as that of {}; \
                     `{function}({shown})` heeds them",
                    excerpt(value)
                ));
                break;
            }
        }
        Ok(())
    }
}
