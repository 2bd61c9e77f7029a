//! The header of an aligned table: which line it is, and where its columns stand.

use super::cells;
use super::words::{Word, words_of};
use crate::table::rows::is_datum;

/// A header stands within this many lines of the top.
const MOST_TITLES: usize = 5;

/// `free` gives its first column no name.
const NAME_FOR_LABELS: &str = "name";

/// A line that is not blank, with its number.
pub(super) type Line<'t> = (usize, &'t str);

pub(super) struct Heading<'t> {
    pub names: Vec<&'t str>,
    /// This is where the names stand. It is empty if the lines are not padded, so that places mean
    /// nothing.
    pub columns: Vec<Word>,
}

impl<'t> Heading<'t> {
    /// `below` is the first lines after the header.
    pub fn of(header: &'t str, below: &[Line<'_>], most_columns: usize) -> Self {
        let words = words_of(header, most_columns);
        if let Some(&(_, rule)) = below.first()
            && is_rule(rule)
            && let Some(heading) = Self::over_rule(header, &words, words_of(rule, most_columns))
        {
            return heading;
        }

        let padded_rows = below.iter().filter(|(_, row)| is_padded(row)).count();
        let has_places = is_padded(header) || 2 * padded_rows >= below.len();
        let mut rows = Vec::new();
        if has_places {
            rows.extend(below.iter().map(|(_, row)| words_of(row, most_columns)));
        }

        let mut columns: Vec<Word> = Vec::new();
        for word in words {
            match columns.last_mut() {
                Some(name) if is_one_name(header, name, &word, &rows) => name.extend_to(&word),
                _ => columns.push(word),
            }
        }
        let mut names: Vec<&str> = columns.iter().map(|name| name.text_in(header)).collect();
        if let Some(margin) = margin_of_labels(&columns, &rows) {
            names.insert(0, NAME_FOR_LABELS);
            columns.insert(0, margin);
        }
        if !has_places {
            columns.clear();
        }
        Self { names, columns }
    }

    /// Under the header, `sacct` and `qstat` draw dashes as wide as each column.
    fn over_rule(header: &'t str, words: &[Word], columns: Vec<Word>) -> Option<Self> {
        if columns.len() < 2 {
            return None;
        }
        let mut names = Vec::new();
        for name in cells::by_place(words, &columns)? {
            names.push(name?.text_in(header));
        }
        Some(Self { names, columns })
    }
}

pub(super) fn is_padded(line: &str) -> bool {
    line.contains("  ") || line.contains('\t')
}

/// Gives a column for the margin, if each row starts there with a word that stands apart.
fn margin_of_labels(columns: &[Word], rows: &[Vec<Word>]) -> Option<Word> {
    let first = columns.first()?;
    let has_label = |row: &Vec<Word>| match &row[..] {
        [label, value, ..] => {
            label.place.start == 0
                && label.place.end < first.place.start
                && !label.is_one_space_before(value)
        }
        _ => false,
    };
    let margin = Word {
        place: 0..1,
        bytes: 0..0,
    };
    (!rows.is_empty() && rows.iter().all(has_label)).then_some(margin)
}

pub(super) fn is_rule(line: &str) -> bool {
    line.contains("--") && line.chars().all(|c| c == '-' || c.is_whitespace())
}

/// Two words are one name if they read as `Mounted on` does, or if each row has one value that
/// spans both, as under `CONTAINER ID`.
fn is_one_name(header: &str, name: &Word, next: &Word, rows: &[Vec<Word>]) -> bool {
    if !name.is_one_space_before(next) || is_datum(next.text_in(header)) {
        return false;
    }
    let reads_on = name.text_in(header).starts_with(char::is_uppercase)
        && next.text_in(header).chars().all(char::is_lowercase);

    let is_spanned = |row: &Vec<Word>| {
        let value = row.binary_search_by_key(&name.place.start, |word| word.place.start);
        value.is_ok_and(|value| row[value].place.end >= next.place.end)
    };
    reads_on || (!rows.is_empty() && rows.iter().all(is_spanned))
}

/// Gives the index of the line near the top that has most names, if any has only names.
pub(super) fn likeliest_header(lines: &[Line<'_>], most_columns: usize) -> Option<usize> {
    let mut best = None;
    let mut most_names = 1;
    for (index, (_, line)) in lines.iter().enumerate().take(MOST_TITLES) {
        let names = Heading::of(line, &[], most_columns).names;
        if names.len() > most_names && names.iter().all(|name| is_name(name)) {
            best = Some(index);
            most_names = names.len();
        }
    }
    best
}

/// Tools write their columns' names with a capital, or as in `1K-blocks` and `%CPU`. A name of
/// many words is a sentence.
fn is_name(text: &str) -> bool {
    !text.starts_with(char::is_lowercase)
        && !text.ends_with([':', '.'])
        && text.contains(char::is_alphabetic)
        && text.split(' ').count() <= 2
        && !is_datum(text)
}
