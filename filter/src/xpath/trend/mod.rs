//! Functions of time, such as `rate(@errors, '5m')`.
//!
//! The filter remembers nothing from one document to the next, so it only reads a call, and looks
//! up the value that its user has set. A whole call is one literal. So subscriptions share a shape
//! whatever their calls are, and equal calls share one probe of the index.

mod call;
mod unknown;
mod values;

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

pub(super) use call::read_call;
pub(super) use unknown::{guard_whole, lack_of_data};
pub(crate) use values::TrendValues;

use super::XPath;
use super::ast::Literal;
use super::display::Shown;
use crate::{Filter, SubscriptionId};

/// Which function of time is called.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum TrendFunction {
    /// `previous(x)`
    Previous,
    /// `change(x, '5m')`
    Change,
    /// `rate(x, '5m')`
    Rate,
    /// `avg-over(x, '5m')`
    AvgOver,
    /// `min-over(x, '5m')`
    MinOver,
    /// `max-over(x, '5m')`
    MaxOver,
    /// `time-until(x, level, '1h')`
    TimeUntil,
    /// `deviation(x, '1d')`
    Deviation,
}

pub(super) const FUNCTIONS: [(&str, TrendFunction); 8] = [
    ("previous", TrendFunction::Previous),
    ("change", TrendFunction::Change),
    ("rate", TrendFunction::Rate),
    ("avg-over", TrendFunction::AvgOver),
    ("min-over", TrendFunction::MinOver),
    ("max-over", TrendFunction::MaxOver),
    ("time-until", TrendFunction::TimeUntil),
    ("deviation", TrendFunction::Deviation),
];

/// One call of a function of time. It is displayed as it was written.
///
/// Whoever allows such calls, with [`Options::functions_of_time`](crate::Options::functions_of_time),
/// keeps the earlier values of each call's argument, and gives its result to
/// [`Document::set_trend`](crate::Document::set_trend).
#[derive(Debug)]
pub struct Trend {
    function: TrendFunction,
    argument: XPath,
    level: Option<XPath>,
    window_seconds: Option<f64>,
    source: Box<str>,
    series: Arc<str>,
    id: Arc<str>,
}

impl Trend {
    /// Which function it calls.
    pub fn function(&self) -> TrendFunction {
        self.function
    }

    /// The first argument, whose values are followed.
    pub fn argument(&self) -> &XPath {
        &self.argument
    }

    /// The level of `time-until()`.
    pub fn level(&self) -> Option<&XPath> {
        self.level.as_ref()
    }

    /// How far it looks back. `previous()` has no window.
    pub fn window_seconds(&self) -> Option<f64> {
        self.window_seconds
    }

    /// This is equal for calls that mean the same, however they are spelt. It is longer than that
    /// of any call within this one.
    pub fn id(&self) -> &Arc<str> {
        &self.id
    }

    /// This is equal for calls that differ at most in their level, and so need the same memory. It
    /// stays the same from one release to the next.
    pub fn series(&self) -> &Arc<str> {
        &self.series
    }

    pub(crate) fn bytes(&self) -> usize {
        let texts = self.source.len() + self.series.len() + self.id.len();
        let level = self.level.as_ref().map_or(0, XPath::compiled_bytes);
        size_of::<Self>() + texts + self.argument.compiled_bytes() + level
    }
}

impl fmt::Display for Trend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.source)
    }
}

impl XPath {
    /// The calls of functions of time in it, each once. One comes after those within it.
    pub fn trends(&self) -> Vec<Arc<Trend>> {
        trends_among(&self.literals)
    }

    /// Writes the expression in one way, with its namespaces in place of their prefixes.
    fn normal_form(&self) -> String {
        Shown(&self.written, &self.literals).to_string()
    }
}

impl Filter {
    /// The same as [`XPath::trends`], of a subscription.
    pub fn trends(&self, id: SubscriptionId) -> Vec<Arc<Trend>> {
        match self.subscriptions.get(id) {
            Some(query) => trends_among(&query.literals),
            None => Vec::new(),
        }
    }
}

fn trends_among(literals: &[Literal]) -> Vec<Arc<Trend>> {
    let mut found = BTreeMap::new();
    for trend in literals.iter().filter_map(Literal::trend) {
        let mut all = trend.argument.trends();
        all.extend(trend.level.iter().flat_map(XPath::trends));
        all.push(trend.clone());
        for trend in all {
            found.insert((trend.id.len(), trend.id.clone()), trend);
        }
    }
    found.into_values().collect()
}
