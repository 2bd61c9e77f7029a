//! The values that functions of time have in one document.

use std::sync::Arc;

use foldhash::HashMap;

use super::Trend;
use crate::xpath::ast::{Expr, LiteralId};
use crate::xpath::eval::Evaluator;
use crate::{Document, Node};

/// Each call's values, by its id.
#[derive(Clone, Debug, Default)]
pub(crate) struct TrendValues(HashMap<Arc<str>, Column>);

#[derive(Clone, Debug)]
struct Column {
    /// They are in document order.
    values: Vec<(Node, f64)>,
    has_a_number: bool,
}

impl Column {
    fn at(&self, doc: &Document, node: Node) -> f64 {
        let find = |holder| {
            self.values
                .binary_search_by_key(&holder, |entry| entry.0)
                .ok()
        };
        match doc.self_and_ancestors(node).find_map(find) {
            Some(place) => self.values[place].1,
            None => f64::NAN,
        }
    }
}

impl TrendValues {
    /// The values of one record, for a document that has no other.
    pub fn of_record(&self, doc: &Document, record: Node) -> Self {
        let only_value = |column: &Column| {
            let value = column.at(doc, record);
            Column {
                values: vec![(Node::ROOT, value)],
                has_a_number: !value.is_nan(),
            }
        };
        let columns = self
            .0
            .iter()
            .map(|(id, column)| (id.clone(), only_value(column)));
        Self(columns.collect())
    }
}

impl Document {
    /// Sets what a function of time gives, at some nodes and at all that lie within them. The
    /// innermost counts, and elsewhere it gives NaN.
    ///
    /// NaN stands for too little data, and makes no condition true, not even under `!=` or `not()`.
    /// `count()` and the like are NaN themselves if they use a call that is NaN at every node.
    pub fn set_trend(&mut self, trend: &Trend, mut values: Vec<(Node, f64)>) {
        values.sort_by_key(|entry| entry.0);
        let column = Column {
            has_a_number: values.iter().any(|entry| !entry.1.is_nan()),
            values,
        };
        let columns = self.trends.get_or_insert_default();
        columns.0.insert(trend.id.clone(), column);
    }

    /// What a function of time gives at a node of this document.
    pub fn trend(&self, trend: &Trend, node: Node) -> f64 {
        self.column(trend)
            .map_or(f64::NAN, |column| column.at(self, node))
    }

    fn column(&self, trend: &Trend) -> Option<&Column> {
        self.trends.as_ref()?.0.get(&trend.id)
    }
}

impl Evaluator<'_, '_> {
    pub(in crate::xpath) fn trend(&self, call: LiteralId, node: Node) -> f64 {
        let trend = self.literals[call.as_usize()].trend();
        trend.map_or(f64::NAN, |trend| self.doc.trend(trend, node))
    }

    /// Whether these use a call that no record has enough data for, as after an outage. Then a
    /// count of the records that pass a test would be 0, and yet show nothing.
    pub(in crate::xpath) fn lacks_all_data(&self, arguments: &[Expr]) -> bool {
        let is_lacking = |call: usize| match self.literals[call].trend() {
            Some(trend) => !self
                .doc
                .column(trend)
                .is_some_and(|column| column.has_a_number),
            None => false,
        };
        if !(0..self.literals.len()).any(is_lacking) {
            return false;
        }

        let mut is_used = false;
        for argument in arguments {
            argument.walk(&mut |expr| {
                is_used |= matches!(expr, Expr::Trend(call) if is_lacking(call.as_usize()));
            });
        }
        is_used
    }
}
