//! The words of a line, each with the place at which a terminal would show it.

use std::ops::Range;

use unicode_width::UnicodeWidthChar;

const TAB_STOPS: usize = 8;

#[derive(Clone)]
pub(super) struct Word {
    /// It stands at these columns of the terminal.
    pub place: Range<usize>,
    pub bytes: Range<usize>,
}

impl Word {
    pub fn text_in<'l>(&self, line: &'l str) -> &'l str {
        &line[self.bytes.clone()]
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        self.place.start < other.place.end && other.place.start < self.place.end
    }

    pub fn is_one_space_before(&self, next: &Self) -> bool {
        self.place.end + 1 == next.place.start
    }

    /// Takes in all up to the end of a later word.
    pub fn extend_to(&mut self, later: &Self) {
        self.place.end = later.place.end;
        self.bytes.end = later.bytes.end;
    }
}

/// Past `most` words, the last takes in all the rest, so that no line takes much memory.
pub(super) fn words_of(line: &str, most: usize) -> Vec<Word> {
    let mut words: Vec<Word> = Vec::new();
    let mut column = 0;
    for (offset, sign) in line.char_indices() {
        let width = match sign {
            '\t' => TAB_STOPS - column % TAB_STOPS,
            _ => sign.width().unwrap_or(1),
        };
        let letter = Word {
            place: column..column + width,
            bytes: offset..offset + sign.len_utf8(),
        };
        column += width;
        if sign.is_whitespace() {
            continue;
        }

        let is_full = words.len() > most;
        match words.last_mut() {
            Some(word) if is_full || word.bytes.end == offset => word.extend_to(&letter),
            _ => words.push(letter),
        }
    }
    words
}
