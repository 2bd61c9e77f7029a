//! A summary as CSV.

use csv::{QuoteStyle, WriterBuilder};
use xsieve_engine::summary::Grouping;
use xsieve_engine::{Error, Result};

use super::{Summary, SummaryRow};

/// Each row has the period, so that the files of several periods can be joined.
const FIGURE_COLUMNS: [&str; 10] = [
    "alerts",
    "still_open",
    "cancelled",
    "occurred",
    "brief",
    "seconds_open",
    "seconds_watched",
    "availability",
    "from",
    "to",
];

impl Summary {
    pub fn to_csv(&self) -> Result<Vec<u8>> {
        // Some spreadsheets would start a new cell at a semicolon that is not in quotes.
        let mut writer = WriterBuilder::new()
            .quote_style(QuoteStyle::NonNumeric)
            .from_writer(Vec::new());
        let name_columns = self.name_columns();
        let heading = name_columns.iter().chain(&FIGURE_COLUMNS);
        writer.write_record(heading).map_err(Error::internal_from)?;

        for row in &self.items {
            let mut cells = names_of(row);
            cells.resize(name_columns.len(), String::new());
            cells.extend(self.figures_of(row));
            writer.write_record(cells).map_err(Error::internal_from)?;
        }
        writer.into_inner().map_err(Error::internal)
    }

    fn name_columns(&self) -> &'static [&'static str] {
        match self.by {
            Grouping::Key => &["view", "scope", "key"],
            Grouping::Scope => &["view", "scope"],
            Grouping::Subscription => &["subscription", "subscription_id"],
        }
    }

    fn figures_of(&self, row: &SummaryRow) -> [String; FIGURE_COLUMNS.len()] {
        let if_known = |figure: Option<f64>| figure.map_or_else(String::new, |n| n.to_string());
        [
            row.alerts.to_string(),
            row.still_open.to_string(),
            row.cancelled.to_string(),
            row.occurred.to_string(),
            row.brief.to_string(),
            row.seconds_open.to_string(),
            if_known(row.seconds_watched),
            if_known(row.availability),
            self.from.to_string(),
            self.to.to_string(),
        ]
    }
}

fn names_of(row: &SummaryRow) -> Vec<String> {
    if let Some(subscription) = &row.subscription {
        return vec![as_text(&subscription.name), subscription.id.to_string()];
    }
    let names = [&row.view, &row.scope, &row.key].into_iter().flatten();
    names.map(|name| as_text(name)).collect()
}

/// A spreadsheet would run a cell that starts like a formula, even in quotes. An apostrophe in front
/// prevents that.
fn as_text(name: &str) -> String {
    let on_one_line = name.replace(char::is_control, " ");
    if on_one_line.trim_start().starts_with(['=', '+', '-', '@']) {
        return format!("'{on_one_line}");
    }
    on_one_line
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_name_becomes_a_formula() {
        for (name, cell) in [
            ("wn-03", "wn-03"),
            ("=1+1", "'=1+1"),
            ("\t+1", "' +1"),
            ("-2+3", "'-2+3"),
            ("@SUM(A1)", "'@SUM(A1)"),
            ("a\r\n=b", "a  =b"),
        ] {
            assert_eq!(as_text(name), cell);
        }
    }
}
