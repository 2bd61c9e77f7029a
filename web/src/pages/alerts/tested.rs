//! Finding the numbers that opened an alert, as expressions whose history can be drawn.
//!
//! An alert keeps only the names of its values. Its subscription's thresholds are therefore tried
//! on the record as it was then, which shows which of its fields crossed one.

use xsieve_broker::SubscriptionSpec;
use xsieve_filter::{Document, Node, Options, Threshold, XPath};
use xsieve_formats::inspect::{FieldValue, Measure};
use xsieve_notifiers::Reading;

use crate::pages::chart::{Level, Quantity, Unit};

/// More would be of no help, and each costs a search of the record.
const MOST_THRESHOLDS: usize = 16;

pub(super) struct OpeningRecord<'a> {
    pub document: &'a Document,
    pub record: Node,
    pub fields: &'a [FieldValue],
    /// What the alert's subscription read in it.
    pub readings: &'a [Reading],
    pub options: Options,
}

struct Tested {
    quantity: Quantity,
    has_crossed: bool,
    is_plain_field: bool,
}

impl OpeningRecord<'_> {
    /// Those that crossed their thresholds come first, and of those a calculation, as a plain field
    /// beside one is mostly a guard. The subscription may have been deleted.
    pub fn quantities(&self, subscription: Option<&SubscriptionSpec>) -> Vec<Quantity> {
        let mut tested = self.tested_by(subscription.map(|spec| spec.xpath.as_str()), Node::ROOT);
        tested.sort_by_key(|tested| (!tested.has_crossed, tested.is_plain_field));

        let mut quantities: Vec<Quantity> = Vec::new();
        for Tested { quantity, .. } in tested {
            match same_among(&mut quantities, &quantity) {
                Some(known) => known.levels.extend(quantity.levels),
                None => quantities.push(quantity),
            }
        }

        let clear = subscription.and_then(|spec| spec.clear.as_deref());
        for Tested { quantity, .. } in self.tested_by(clear, self.record) {
            if let Some(known) = same_among(&mut quantities, &quantity) {
                add_clearing_levels(known, &quantity.levels);
            }
        }

        for quantity in self
            .readings
            .iter()
            .filter_map(|reading| self.of_reading(reading))
        {
            if quantities.iter().all(|known| known.label != quantity.label) {
                quantities.push(quantity);
            }
        }
        quantities
    }

    fn tested_by(&self, expression: Option<&str>, start: Node) -> Vec<Tested> {
        let Some(xpath) = expression.and_then(|expression| self.compile(expression)) else {
            return Vec::new();
        };
        let thresholds = xpath.thresholds();
        let thresholds = thresholds.iter().take(MOST_THRESHOLDS);
        thresholds
            .filter_map(|threshold| self.of_threshold(threshold, start))
            .collect()
    }

    fn of_threshold(&self, threshold: &Threshold, start: Node) -> Option<Tested> {
        let level = self.number(&threshold.level)?;
        let contexts = self.select(&threshold.context, start);
        let mut tested = match &threshold.path {
            Some(path) => self.of_compared_field(threshold, path, &contexts)?,
            None if contexts.contains(&self.record) => self.of_calculation(threshold)?,
            None => return None,
        };
        tested.quantity.levels.push(Level::threshold(level));
        Some(tested)
    }

    /// Of several values, it takes one that is beyond the threshold.
    fn of_compared_field(
        &self,
        threshold: &Threshold,
        path: &str,
        contexts: &[Node],
    ) -> Option<Tested> {
        let read = |argument: &str| match threshold.function {
            Some(function) => format!("{function}({argument})"),
            None => argument.into(),
        };
        let path = self.compile(path)?;
        let mut evaluation = path.on(self.document);
        let mut nodes = Vec::new();
        for &context in contexts {
            nodes.extend(evaluation.select(context).ok()?);
        }

        let test = self.compile(&comparison(&read("."), threshold))?;
        let mut test = test.on(self.document);
        let crossing = nodes.iter().find(|&&node| test.boolean(node) == Ok(true));
        let node = *crossing.or(nodes.first())?;
        let field = self.fields.iter().find(|field| field.node == node)?;

        let mut quantity = quantity_of(field);
        quantity.expression = read(&field.path);
        match threshold.function {
            Some("bytes") => quantity.unit = Unit::Measured(Measure::Bytes),
            Some("seconds") => quantity.unit = Unit::Measured(Measure::Seconds),
            // A size that is read so stays in the unit that it is written in.
            Some("leading-number") => quantity.unit = Unit::written_in(&field.text),
            _ => {}
        }
        Some(Tested {
            quantity,
            has_crossed: crossing.is_some(),
            is_plain_field: true,
        })
    }

    /// The record alone cannot give a function of time, but the alert has read it.
    fn of_calculation(&self, threshold: &Threshold) -> Option<Tested> {
        let mut value = threshold.value.clone();
        for reading in self
            .readings
            .iter()
            .filter(|reading| is_call(&reading.name))
        {
            let number = reading.value.replace("Infinity", "1e999");
            value = value.replace(&reading.name, &format!("({number})"));
        }
        let test = self.compile(&comparison(&value, threshold))?;
        let has_crossed = test.on(self.document).boolean(self.record) == Ok(true);

        let mut quantity = Quantity::of_expression(&threshold.value);
        if threshold.value.starts_with("time-until(") && is_call(&threshold.value) {
            quantity.unit = Unit::Measured(Measure::Seconds);
        }
        Some(Tested {
            quantity,
            has_crossed,
            is_plain_field: false,
        })
    }

    fn of_reading(&self, reading: &Reading) -> Option<Quantity> {
        if let Some(field) = self.fields.iter().find(|field| field.label == reading.name) {
            return Some(quantity_of(field));
        }
        // `count()` and `sum()` are named likewise, but may be relative to another node.
        let is_of_time = self.compile(&reading.name).is_some()
            && XPath::with_options(
                &reading.name,
                &self.options.clone().functions_of_time(false),
            )
            .is_err();
        is_of_time.then(|| Quantity::of_expression(&reading.name))
    }

    fn compile(&self, expression: &str) -> Option<XPath> {
        XPath::with_options(expression, &self.options).ok()
    }

    fn select(&self, path: &str, start: Node) -> Vec<Node> {
        let selected = self
            .compile(path)
            .and_then(|path| path.on(self.document).select(start).ok());
        selected.unwrap_or_default()
    }

    fn number(&self, constant: &str) -> Option<f64> {
        self.compile(constant)?
            .on(self.document)
            .number(self.record)
            .ok()
    }
}

fn comparison(value: &str, threshold: &Threshold) -> String {
    format!("({value}) {} {}", threshold.operator, threshold.level)
}

fn is_call(expression: &str) -> bool {
    expression.ends_with(')')
}

fn quantity_of(field: &FieldValue) -> Quantity {
    Quantity::of_field(&field.label, &field.path, &field.text, field.unit_name())
}

fn same_among<'q>(known: &'q mut [Quantity], other: &Quantity) -> Option<&'q mut Quantity> {
    known
        .iter_mut()
        .find(|known| known.expression == other.expression)
}

fn add_clearing_levels(quantity: &mut Quantity, levels: &[Level]) {
    for level in levels {
        if quantity
            .levels
            .iter()
            .all(|known| known.value != level.value)
        {
            quantity.levels.push(Level::clearing(level.value));
        }
    }
}
