//! Reading a call of a function of time. Each argument is an expression of its own.

use super::{FUNCTIONS, Trend, TrendFunction};
use crate::xml::chars::{is_space, name_len, words};
use crate::xpath::ast::Type;
use crate::xpath::lexer::Tokens;
use crate::{Options, XPath, XPathError, number, units};

/// Each level multiplies what a new subscription must read of the history.
const MOST_NESTED: usize = 3;
const SHORTEST_WINDOW: f64 = 1.0;
const LONGEST_WINDOW: f64 = 366.0 * 86_400.0;

/// A call whose arguments have been divided.
struct Call<'a> {
    source: &'a str,
    at: usize,
    name: &'a str,
    function: TrendFunction,
    options: &'a Options,
}

/// Reads the call at `at`, if one starts there, and gives its length too. `depth` counts the calls
/// around it.
pub(in crate::xpath) fn read_call(
    source: &str,
    at: usize,
    options: &Options,
    depth: usize,
) -> Result<Option<(Trend, usize)>, XPathError> {
    let name = &source[at..at + name_len(source, at)];
    let Some(&(_, function)) = FUNCTIONS.iter().find(|(known, _)| *known == name) else {
        return Ok(None);
    };
    let after_name = source[at + name.len()..].bytes();
    let bracket = at + name.len() + after_name.take_while(|&byte| is_space(byte)).count();
    if !source[bracket..].starts_with('(') {
        return Ok(None);
    }

    let call = Call {
        source,
        at,
        name,
        function,
        options,
    };
    let (arguments, end) = call.arguments(bracket, depth)?;
    let trend = call.compile(arguments, end)?;
    Ok(Some((trend, end - at)))
}

impl<'a> Call<'a> {
    fn error(&self, cause: String) -> XPathError {
        XPathError::new(self.source, self.at, cause)
    }

    /// Gives the arguments, and where the call ends.
    fn arguments(
        &self,
        bracket: usize,
        depth: usize,
    ) -> Result<(Vec<Tokens<'a>>, usize), XPathError> {
        let name = self.name;
        if !self.options.functions_of_time {
            return Err(self.error(format!(
                "{name}() needs earlier values, so it works only in a broker, in a subscription's \
                 xpath, clear, watch and message"
            )));
        }
        if depth == MOST_NESTED {
            return Err(self.error(format!("functions of time nest at most {MOST_NESTED} deep")));
        }

        let mut arguments = Vec::new();
        let mut separator = bracket;
        loop {
            let argument =
                Tokens::of_argument(self.source, separator + 1, self.options, depth + 1)?;
            separator = argument.span().end;
            arguments.push(argument);
            match self.source.as_bytes().get(separator) {
                Some(b',') => {}
                Some(b')') => return Ok((arguments, separator + 1)),
                _ => return Err(self.error(format!("the bracket of {name}() is never closed"))),
            }
        }
    }

    fn compile(&self, mut arguments: Vec<Tokens<'_>>, end: usize) -> Result<Trend, XPathError> {
        let name = self.name;
        let (count, example) = match self.function {
            TrendFunction::Previous => (1, "@load"),
            TrendFunction::TimeUntil => (3, "@free, 0, '1h'"),
            _ => (2, "@errors, '5m'"),
        };
        if arguments.len() != count || arguments.iter().any(Tokens::is_empty) {
            return Err(self.error(format!("{name}() is written as in {name}({example})")));
        }

        let mut window_seconds = None;
        if count > 1
            && let Some(window) = arguments.pop()
        {
            window_seconds = Some(self.window(&window)?);
        }
        let mut level = None;
        if count > 2
            && let Some(tokens) = arguments.pop()
        {
            level = Some(XPath::of_tokens(tokens, self.options)?);
        }
        let argument = XPath::of_tokens(arguments.swap_remove(0), self.options)?;
        if argument.written.kind() == Type::Text && argument.written.anchor().is_none() {
            let cause = format!("the first argument of {name}() is a path, and takes no quotes");
            return Err(self.error(cause));
        }

        let followed = argument.normal_form();
        let window = window_seconds.map(|seconds| format!(", '{}s'", number::format(seconds)));
        let window = window.unwrap_or_default();
        let series = format!("{name}({followed}{window})");
        let id = match &level {
            Some(level) => format!("{name}({followed}, {}{window})", level.normal_form()),
            None => series.clone(),
        };
        let on_one_line: Vec<&str> = words(&self.source[self.at..end]).collect();
        Ok(Trend {
            function: self.function,
            argument,
            level,
            window_seconds,
            source: on_one_line.join(" ").into(),
            series: series.into(),
            id: id.into(),
        })
    }

    fn window(&self, argument: &Tokens<'_>) -> Result<f64, XPathError> {
        let error = |cause| XPathError::new(self.source, argument.list[0].at, cause);
        let with_unit = argument
            .only_text()
            .filter(|text| number::parse(text).is_nan());
        let Some(seconds) = with_unit.and_then(units::seconds) else {
            return Err(error(
                "the window is a duration in quotes, such as '5m' or '1h30m'",
            ));
        };
        if !(SHORTEST_WINDOW..=LONGEST_WINDOW).contains(&seconds) {
            return Err(error("the window must be from a second to a year long"));
        }
        Ok(seconds)
    }
}
