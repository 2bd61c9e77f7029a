//! A text as its differences from an original.
//!
//! From one publication to the next, it is mostly numbers that change. So both texts are read in
//! step, and a changed number is stored as the amount by which it changed. Where records were added,
//! removed or moved, a word that the original has only once shows where to go on in it.
//!
//! Each step copies some bytes of the original, and then ends the text, replaces some bytes, or
//! changes a number. Any bytes come back exactly; XML only comes out smaller.

use std::cell::OnceCell;

use foldhash::HashMap;

use crate::Result;
use crate::codec::damaged;

const END: u64 = 0;
const REPLACE: u64 = 1;
/// The new number's count of decimals is added to this.
const NUMBER: u64 = 2;

/// No search goes further than this, so the time is linear on any input.
const LONGEST_WORD: usize = 256;
/// So many digits always fit in an `i64`.
const MOST_DIGITS: usize = 18;

/// The three kinds of data lie apart, as each then compresses better.
#[derive(Clone, Default)]
pub(super) struct Delta<Bytes = Vec<u8>> {
    pub steps: Bytes,
    pub amounts: Bytes,
    pub text: Bytes,
}

pub(super) struct Original<'a> {
    text: &'a [u8],
    /// Where each word is, or `None` if it occurs more than once.
    places: OnceCell<HashMap<&'a [u8], Option<usize>>>,
}

/// A place in the original, and the place in the new text that corresponds to it.
#[derive(Clone, Copy, Default)]
struct Places {
    old: usize,
    new: usize,
}

impl Places {
    fn forward(self, bytes: usize) -> Self {
        Self {
            old: self.old + bytes,
            new: self.new + bytes,
        }
    }
}

impl<'a> Original<'a> {
    /// Its words are indexed only once something else than a number differs.
    pub fn new(text: &'a [u8]) -> Self {
        Self {
            text,
            places: OnceCell::new(),
        }
    }

    /// For a text of many records, whose names may differ only in a number.
    pub fn indexed(text: &'a [u8]) -> Self {
        let original = Self::new(text);
        original.index();
        original
    }

    fn index(&self) -> &HashMap<&'a [u8], Option<usize>> {
        self.places.get_or_init(|| {
            let mut places = HashMap::default();
            let mut start = 0;
            while start < self.text.len() {
                let end = word_end(self.text, start + 1);
                places
                    .entry(&self.text[start..end])
                    .and_modify(|place| *place = None)
                    .or_insert(Some(start));
                start = end;
            }
            places
        })
    }

    /// Appends the steps that make `new` of this original.
    pub fn write_delta(&self, new: &[u8], delta: &mut Delta) {
        let mut done = Places::default();
        loop {
            let same = common_prefix(&self.text[done.old..], &new[done.new..]);
            if done.new + same == new.len() {
                delta.step(same, END);
                return;
            }
            done = self.write_step(new, done, same, delta);
        }
    }

    /// The texts differ `same` bytes after `done`. Gives how far they are dealt with then.
    fn write_step(&self, new: &[u8], done: Places, same: usize, delta: &mut Delta) -> Places {
        let differing = done.forward(same);
        if differing.old == self.text.len() {
            delta.replace(same, &new[differing.new..], 0);
            return Places {
                old: differing.old,
                new: new.len(),
            };
        }

        let change = NumberChange::find(self.text, new, done, same);
        // At least one byte must be dealt with.
        let least = usize::from(same == 0);
        let ends = Places {
            old: word_end(self.text, differing.old + least),
            new: word_end(new, differing.new + least),
        };

        if change.is_none() || self.places.get().is_some() {
            let before_word = word_start(&new[done.new..differing.new]);
            let word = done.forward(before_word);
            if let Some(place) = self.better_place(new, word, ends) {
                delta.replace(before_word, &[], place as i64 - word.old as i64);
                return Places {
                    old: place,
                    new: word.new,
                };
            }
        }

        if let Some(change) = change {
            return change.write(done, delta);
        }
        let skipped = ends.old - differing.old;
        delta.replace(same, &new[differing.new..ends.new], skipped as i64);
        ends
    }

    /// Where else the original has the new word, if the texts go on alike from there at least as far
    /// as they do here.
    fn better_place(&self, new: &[u8], starts: Places, ends: Places) -> Option<usize> {
        let word = &new[starts.new..ends.new];
        let place = (*self.index().get(word)?)?;

        let following = &new[ends.new..new.len().min(ends.new + LONGEST_WORD)];
        let alike_there = common_prefix(&self.text[place + word.len()..], following);
        let alike_here = common_prefix(&self.text[ends.old..], following);
        (place != starts.old && alike_there >= alike_here).then_some(place)
    }
}

fn starts_word(byte: &u8) -> bool {
    matches!(byte, b'<' | b' ' | b'\n')
}

/// Where the last word of a text starts.
fn word_start(text: &[u8]) -> usize {
    let earliest = text.len().saturating_sub(LONGEST_WORD);
    earliest + text[earliest..].iter().rposition(starts_word).unwrap_or(0)
}

fn word_end(text: &[u8], from: usize) -> usize {
    let rest = &text[from..text.len().min(from + LONGEST_WORD)];
    from + rest.iter().position(starts_word).unwrap_or(rest.len())
}

pub(super) fn common_prefix(first: &[u8], second: &[u8]) -> usize {
    // Comparing whole chunks is many times faster.
    const CHUNK: usize = 16;
    let (first_chunks, _) = first.as_chunks::<CHUNK>();
    let (second_chunks, _) = second.as_chunks::<CHUNK>();
    let chunks = first_chunks.iter().zip(second_chunks);
    let in_chunks = CHUNK * chunks.take_while(|(a, b)| a == b).count();

    let bytes = first[in_chunks..].iter().zip(&second[in_chunks..]);
    in_chunks + bytes.take_while(|(a, b)| a == b).count()
}

/// Digits with at most one point among them: 12.50 has the `digits` 1250, and two `decimals`.
#[derive(Clone, Copy)]
struct Decimal {
    digits: i64,
    decimals: usize,
    bytes: usize,
}

impl Decimal {
    /// Reads the start of a text. It refuses leading zeros, which writing would not bring back.
    fn read(text: &[u8]) -> Option<Self> {
        let count_digits = |text: &[u8]| {
            let start = text.iter().take(MOST_DIGITS + 1);
            start.take_while(|byte| byte.is_ascii_digit()).count()
        };
        let whole = count_digits(text);
        let decimals = match &text[whole..] {
            [b'.', rest @ ..] => count_digits(rest),
            _ => 0,
        };
        let has_leading_zero = whole > 1 && text[0] == b'0';
        if whole == 0 || has_leading_zero || whole + decimals > MOST_DIGITS {
            return None;
        }

        let bytes = whole + usize::from(decimals > 0) + decimals;
        let mut digits = 0;
        for byte in text[..bytes].iter().filter(|byte| byte.is_ascii_digit()) {
            digits = 10 * digits + i64::from(byte - b'0');
        }
        Some(Self {
            digits,
            decimals,
            bytes,
        })
    }

    /// Its digits if it had that many decimals. An overflow only makes it a poor guess.
    fn digits_with(self, decimals: usize) -> i64 {
        let factor = 10_i64.pow(decimals.abs_diff(self.decimals) as u32);
        if decimals >= self.decimals {
            self.digits.wrapping_mul(factor)
        } else {
            self.digits / factor
        }
    }
}

fn write_decimal(mut digits: u64, decimals: usize, out: &mut Vec<u8>) {
    let start = out.len();
    let mut written = 0;
    while digits > 0 || written <= decimals {
        if written == decimals && decimals > 0 {
            out.push(b'.');
        }
        out.push(b'0' + (digits % 10) as u8);
        digits /= 10;
        written += 1;
    }
    out[start..].reverse();
}

struct NumberChange {
    /// So many bytes are the same before the number.
    copied: usize,
    old: Decimal,
    new: Decimal,
}

impl NumberChange {
    /// Finds one if the first difference lies in a number in both texts.
    fn find(old: &[u8], new: &[u8], done: Places, same: usize) -> Option<Self> {
        let is_of_number = |byte: &&u8| byte.is_ascii_digit() || **byte == b'.';
        let backwards = new[done.new..done.new + same].iter().rev();
        let shared = backwards.take(MOST_DIGITS).take_while(is_of_number).count();

        let copied = same - shared;
        let start = done.forward(copied);
        let old = Decimal::read(&old[start.old..])?;
        let new = Decimal::read(&new[start.new..])?;
        (old.bytes.max(new.bytes) > shared).then_some(Self { copied, old, new })
    }

    fn write(&self, done: Places, delta: &mut Delta) -> Places {
        let expected = self.old.digits_with(self.new.decimals);
        delta.step(self.copied, NUMBER + self.new.decimals as u64);
        write_signed(self.new.digits.wrapping_sub(expected), &mut delta.amounts);
        Places {
            old: done.old + self.copied + self.old.bytes,
            new: done.new + self.copied + self.new.bytes,
        }
    }
}

impl Delta {
    fn step(&mut self, copied: usize, kind: u64) {
        write_unsigned(copied as u64, &mut self.steps);
        write_unsigned(kind, &mut self.steps);
    }

    fn replace(&mut self, copied: usize, text: &[u8], skipped: i64) {
        self.step(copied, REPLACE);
        write_unsigned(text.len() as u64, &mut self.steps);
        write_signed(skipped, &mut self.steps);
        self.text.extend_from_slice(text);
    }

    pub fn reader(&self) -> Delta<&[u8]> {
        Delta {
            steps: &self.steps,
            amounts: &self.amounts,
            text: &self.text,
        }
    }
}

impl Delta<&[u8]> {
    /// Makes `new` the next text, and moves past its steps.
    pub fn apply(&mut self, original: &[u8], new: &mut Vec<u8>) -> Result {
        new.clear();
        self.try_apply(original, new)
            .ok_or_else(|| damaged("differences do not fit their original"))
    }

    fn try_apply(&mut self, original: &[u8], new: &mut Vec<u8>) -> Option<()> {
        let mut place: usize = 0;
        loop {
            let copied = read_unsigned(&mut self.steps)? as usize;
            new.extend_from_slice(original.get(place..)?.get(..copied)?);
            place += copied;

            match read_unsigned(&mut self.steps)? {
                END => return Some(()),
                REPLACE => {
                    let length = read_unsigned(&mut self.steps)? as usize;
                    new.extend_from_slice(self.text.split_off(..length)?);
                    place = place.checked_add_signed(read_signed(&mut self.steps)? as isize)?;
                }
                kind => {
                    let decimals = (kind - NUMBER) as usize;
                    if decimals > MOST_DIGITS {
                        return None;
                    }
                    let old = Decimal::read(&original[place..])?;
                    let amount = read_signed(&mut self.amounts)?;
                    let digits = old.digits_with(decimals).wrapping_add(amount);
                    write_decimal(digits as u64, decimals, new);
                    place += old.bytes;
                }
            }
        }
    }
}

/// Writes seven bits a byte, the lowest first.
pub(super) fn write_unsigned(mut number: u64, out: &mut Vec<u8>) {
    while number >= 0x80 {
        out.push(number as u8 | 0x80);
        number >>= 7;
    }
    out.push(number as u8);
}

pub(super) fn read_unsigned(input: &mut &[u8]) -> Option<u64> {
    let mut number = 0;
    for shift in (0..u64::BITS).step_by(7) {
        let byte = *input.split_off_first()?;
        number |= u64::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Some(number);
        }
    }
    None
}

/// The sign goes into the lowest bit, so that a small amount is short either way.
fn write_signed(number: i64, out: &mut Vec<u8>) {
    write_unsigned(((number << 1) ^ (number >> 63)) as u64, out);
}

fn read_signed(input: &mut &[u8]) -> Option<i64> {
    let folded = read_unsigned(input)?;
    Some((folded >> 1) as i64 ^ -((folded & 1) as i64))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Gives the size of the differences.
    fn round_trip(original: &Original<'_>, new: &[u8]) -> usize {
        let mut delta = Delta::default();
        original.write_delta(new, &mut delta);

        let mut restored = Vec::new();
        delta.reader().apply(original.text, &mut restored).unwrap();
        assert_eq!(restored, new);
        delta.steps.len() + delta.amounts.len() + delta.text.len()
    }

    #[test]
    fn any_text_comes_back_exactly() {
        let long_word = "x".repeat(300);
        let pieces = [
            "<",
            " ",
            "\n",
            "0",
            "00",
            "1",
            "7",
            ".",
            "-",
            "e+09",
            "é",
            "<a",
            "b=",
            "0.000",
            "999999999999999999",
            &long_word,
        ];
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..5000 {
            let length = random.usize(..30);
            let mut text: Vec<&str> = (0..length)
                .map(|_| random.choice(pieces).unwrap())
                .collect();
            let old = text.concat();
            for _ in 0..random.usize(..6) {
                let start = random.usize(..=text.len());
                let end = text.len().min(start + random.usize(..3));
                text.splice(start..end, random.choice(pieces));
            }

            let new = text.concat();
            round_trip(&Original::new(old.as_bytes()), new.as_bytes());
            round_trip(&Original::indexed(old.as_bytes()), new.as_bytes());
        }
    }

    #[test]
    fn records_that_come_go_or_move_cost_only_themselves() {
        let record = |number: usize| format!("<h n='wn{number}' load='{}.5'/>", number % 7);
        let mut records: Vec<String> = (0..1000).map(record).collect();
        let old = records.concat();
        records.remove(10);
        records.insert(500, record(5000));
        records.swap(700, 900);

        let original = Original::indexed(old.as_bytes());
        let bytes = round_trip(&original, records.concat().as_bytes());
        assert!(bytes < 100, "{bytes}");
    }

    #[test]
    fn damaged_differences_are_an_error() {
        let mut delta = Delta::default();
        Original::new(b"<a>12</a>").write_delta(b"<a>13</a>", &mut delta);
        assert!(delta.reader().apply(b"<a>", &mut Vec::new()).is_err());
    }
}
