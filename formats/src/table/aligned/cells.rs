//! Dividing one line into cells: by where its words stand, or else by counting them.

use super::words::Word;

/// Each column's cell, or `None` for a blank one.
pub(super) type Cells = Vec<Option<Word>>;

/// Puts each word under its column. Gives `None` if the line does not line up with the columns.
pub(super) fn by_place(words: &[Word], columns: &[Word]) -> Option<Cells> {
    let last = columns.len().checked_sub(1)?;
    let mut cells: Cells = vec![None; columns.len()];
    let mut previous: Option<usize> = None;
    for (index, word) in words.iter().enumerate() {
        // This is the column that the word is under, or else the next to its right.
        let mut column = columns.partition_point(|column| column.place.end <= word.place.start);
        column = column.min(last);
        if column < last && word.overlaps(&columns[column + 1]) {
            return None;
        }
        if !word.overlaps(&columns[column])
            && let Some(previous) = previous
            && let Some(cell) = &cells[previous]
            && cell.is_one_space_before(word)
        {
            // Between two columns, a word goes on with the cell before, unless that has reached its
            // right edge and the word runs on into the next.
            let is_full = cell.place.end == columns[previous].place.end;
            if !is_full || !runs_into(&words[index..], &columns[column]) {
                column = previous;
            }
        }

        match &mut cells[column] {
            Some(cell) => cell.extend_to(word),
            blank => *blank = Some(word.clone()),
        }
        previous = Some(column);
    }

    // Where one space parts the last names, as with `sinfo -o "%10N %t %E"`, they have no places.
    if let Some(previous) = previous
        && previous < last
        && columns[previous].is_one_space_before(&columns[previous + 1])
        && words.len() >= columns.len()
    {
        return None;
    }

    let is_in_place = |(cell, column): (&Option<Word>, &Word)| match cell {
        Some(cell) => shares_an_edge(cell, column) || is_one_word_under(cell, column, words),
        None => true,
    };
    cells.iter().zip(columns).all(is_in_place).then_some(cells)
}

/// Whether words that single spaces join lead from the first of these to the column.
fn runs_into(words: &[Word], column: &Word) -> bool {
    let mut joined = words
        .windows(2)
        .take_while(|pair| pair[0].is_one_space_before(&pair[1]));
    joined.any(|pair| pair[1].overlaps(column))
}

fn shares_an_edge(cell: &Word, column: &Word) -> bool {
    cell.place.start == column.place.start || cell.place.end == column.place.end
}

/// Some tools centre a value under its name.
fn is_one_word_under(cell: &Word, column: &Word, words: &[Word]) -> bool {
    let first = words.binary_search_by_key(&cell.bytes.start, |word| word.bytes.start);
    cell.overlaps(column) && first.is_ok_and(|first| words[first].bytes == cell.bytes)
}

/// Gives each column a word, and the last all that are left. Gives `None` if there are too few.
pub(super) fn by_count(words: &[Word], columns: usize) -> Option<Cells> {
    let mut cells = words.get(..columns)?.to_vec();
    cells.last_mut()?.extend_to(words.last()?);
    Some(cells.into_iter().map(Some).collect())
}
