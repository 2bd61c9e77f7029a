//! The few characters that a pattern needs to tell apart.
//!
//! `\w` holds about 140,000 characters, and an automaton repeats them all for each count in
//! `\w{3,16}`. Yet that pattern treats every letter beyond ASCII alike. So one of them stands in for
//! the rest, both in the pattern and in the text.
//!
//! # Invariant
//!
//! A character and its stand-in belong to the same classes of the pattern. ASCII, and each
//! character that the pattern names, stands for itself.

use foldhash::{HashMap, HashSet};
use regex_syntax::hir::{Class, ClassUnicode, ClassUnicodeRange, Hir, HirKind, Repetition};

/// A class of up to this many ranges is small enough as it is.
const FEW_RANGES: usize = 8;
const FIRST_BEYOND_ASCII: char = '\u{80}';

/// The characters from `start` up to the next run have one stand-in.
#[derive(Clone, Copy, Debug)]
struct Run {
    start: char,
    stand_in: char,
}

#[derive(Debug)]
pub(super) struct Alphabet {
    /// These are in order, and cover everything beyond ASCII.
    runs: Box<[Run]>,
}

/// The first and last characters of each range of a class.
type Ranges = Vec<(char, char)>;

impl Alphabet {
    /// Returns the alphabet of a pattern and the pattern narrowed to it, if it has a large class.
    pub fn narrow(tree: &Hir) -> Option<(Self, Hir)> {
        let mut classes = HashSet::default();
        collect_classes(tree, &mut classes);
        let is_large = |class: &Ranges| beyond_ascii(class).count() > FEW_RANGES;
        if !classes.iter().any(is_large) {
            return None;
        }
        if tree.properties().look_set().contains_word_unicode() {
            collect_classes(&regex_syntax::parse(r"\w").ok()?, &mut classes);
        }

        let alphabet = Self::telling_apart(&classes);
        let narrowed = restrict(tree, &alphabet.characters());
        Some((alphabet, narrowed))
    }

    fn telling_apart(classes: &HashSet<Ranges>) -> Self {
        let mut starts = vec![FIRST_BEYOND_ASCII];
        for (first, last) in classes.iter().flat_map(beyond_ascii) {
            starts.push(first);
            starts.extend((last..=char::MAX).nth(1));
        }
        starts.sort_unstable();
        starts.dedup();

        // All runs start in one group. Each class moves its part of every group to a new one.
        let mut groups = vec![0; starts.len()];
        let mut group_count = 1;
        for class in classes {
            let mut moved = HashMap::default();
            for (first, last) in beyond_ascii(class) {
                let from = starts.partition_point(|&start| start < first);
                let to = starts.partition_point(|&start| start <= last);
                for group in &mut groups[from..to] {
                    let unused = group_count + moved.len();
                    *group = *moved.entry(*group).or_insert(unused);
                }
            }
            group_count += moved.len();
        }

        let mut stand_ins = HashMap::default();
        let runs = starts.into_iter().zip(groups).map(|(start, group)| Run {
            start,
            stand_in: *stand_ins.entry(group).or_insert(start),
        });
        Self {
            runs: runs.collect(),
        }
    }

    /// Returns all that translated text can hold.
    fn characters(&self) -> ClassUnicode {
        let ascii = ClassUnicodeRange::new('\0', '\x7F');
        let stand_ins = self.runs.iter().map(|run| run.stand_in);
        let ranges = stand_ins.map(|stand_in| ClassUnicodeRange::new(stand_in, stand_in));
        ClassUnicode::new(ranges.chain([ascii]))
    }

    pub fn translate(&self, text: &str) -> String {
        let stand_in = |character: char| {
            if character.is_ascii() {
                return character;
            }
            let after = self.runs.partition_point(|run| run.start <= character);
            self.runs[after - 1].stand_in
        };
        text.chars().map(stand_in).collect()
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&*self.runs)
    }
}

fn beyond_ascii(class: &Ranges) -> impl Iterator<Item = (char, char)> {
    let ranges = class.iter().filter(|(_, last)| !last.is_ascii());
    ranges.map(|&(first, last)| (first.max(FIRST_BEYOND_ASCII), last))
}

/// Gathers the classes of a pattern. A character that it names is a class of one.
fn collect_classes(tree: &Hir, classes: &mut HashSet<Ranges>) {
    match tree.kind() {
        HirKind::Class(Class::Unicode(class)) => {
            let ranges = class.iter().map(|range| (range.start(), range.end()));
            classes.insert(ranges.collect());
        }
        HirKind::Literal(text) => {
            for character in String::from_utf8_lossy(&text.0).chars() {
                classes.insert(vec![(character, character)]);
            }
        }
        other => {
            for part in other.subs() {
                collect_classes(part, classes);
            }
        }
    }
}

/// Leaves only `characters` in each class that gets shorter by it.
fn restrict(tree: &Hir, characters: &ClassUnicode) -> Hir {
    let each = |parts: &[Hir]| {
        parts
            .iter()
            .map(|part| restrict(part, characters))
            .collect()
    };
    match tree.kind() {
        HirKind::Class(Class::Unicode(class)) => {
            let mut restricted = class.clone();
            restricted.intersect(characters);
            if restricted.ranges().len() > class.ranges().len() {
                return tree.clone();
            }
            Hir::class(Class::Unicode(restricted))
        }
        HirKind::Repetition(repetition) => Hir::repetition(Repetition {
            sub: Box::new(restrict(&repetition.sub, characters)),
            ..*repetition
        }),
        HirKind::Capture(group) => restrict(&group.sub, characters),
        HirKind::Concat(parts) => Hir::concat(each(parts)),
        HirKind::Alternation(parts) => Hir::alternation(each(parts)),
        _ => tree.clone(),
    }
}
