//! Guessing `split`: the outermost elements that repeat and carry much.
//!
//! Every path in the documents is a candidate. Each that has a key gets a score, which is lowered
//! if its elements only contain another candidate's.

use std::collections::{BTreeMap, HashSet};

use xsieve_filter::{Document, Node};

use super::keys::best_key;
use super::values::simple_parts;
use super::{NAME_AS_KEY, Proposal};
use crate::Mode;

const DEEPEST: usize = 8;
const MOST_PROPOSALS: usize = 4;
/// Elements that repeat this often are records by themselves, and need no wildcard.
const MANY_ELEMENTS: usize = 20;
/// An object that is keyed by names lies at most this far below the root.
const DEEPEST_MAP: usize = 3;
/// Sections that describe the document around them.
const HEADERS: [&str; 5] = ["head", "header", "meta", "metadata", "system"];

/// The elements that one path selects. There is at least one.
#[derive(Default)]
struct SplitCandidate<'d> {
    elements: Vec<(&'d Document, Node)>,
    /// It counts them, and the elements and attributes in them.
    weight: usize,
}

type CandidatesByPath<'d> = BTreeMap<String, SplitCandidate<'d>>;

struct ScoredSplit<'c> {
    split: &'c str,
    key: String,
    score: f64,
    weight: usize,
    /// It is 0 if the elements are only parts of a record.
    records: usize,
}

/// Gives a few ways to divide the documents into records, the likeliest first.
pub(super) fn propose(docs: &[Document]) -> Vec<Proposal> {
    let mut candidates = BTreeMap::new();
    let mut total_weight = 0;
    for doc in docs {
        total_weight += gather(doc, doc.root_element(), "", 0, &mut candidates);
    }
    add_wildcards(&mut candidates);

    let maps = maps_among(&candidates);

    let mut scored: Vec<ScoredSplit<'_>> = candidates
        .iter()
        .filter_map(|(split, candidate)| candidate.scored(split, total_weight))
        .collect();
    for (split, members) in &maps {
        scored.push(members.scored_as_map(split, total_weight));
    }

    let mut ranking = Vec::new();
    for choice in &scored {
        let mut score = choice.score;
        if scored.iter().any(|inner| choice.only_contains(inner)) {
            score *= 0.3;
        }
        ranking.push((score, choice));
    }
    ranking.sort_by(|(a, _), (b, _)| b.total_cmp(a));

    let proposals = ranking.into_iter().filter_map(|(_, choice)| {
        Proposal::tried(docs, choice.split, Some(&choice.key), Mode::Snapshot)
    });
    proposals.take(MOST_PROPOSALS).collect()
}

/// Notes an element and its descendants under their paths, and gives its weight.
fn gather<'d>(
    doc: &'d Document,
    element: Node,
    parent_path: &str,
    depth: usize,
    candidates: &mut CandidatesByPath<'d>,
) -> usize {
    let path = format!("{parent_path}/{}", doc.local_name(element));
    let mut weight = 1 + doc.attributes_of(element).count();
    for child in doc.elements_in(element) {
        if depth < DEEPEST {
            weight += gather(doc, child, &path, depth + 1, candidates);
        } else {
            weight += 1;
        }
    }

    let candidate = candidates.entry(path).or_default();
    candidate.elements.push((doc, element));
    candidate.weight += weight;
    weight
}

/// Gives the members of each JSON object that is keyed by names, as `{"wn01": {…}, "wn02": {…}}` is.
fn maps_among<'d>(candidates: &CandidatesByPath<'d>) -> CandidatesByPath<'d> {
    let mut maps = CandidatesByPath::new();
    for (path, candidate) in candidates {
        let is_near_top = path.starts_with("/json") && path.matches('/').count() <= DEEPEST_MAP;
        if let [(doc, object)] = candidate.elements[..]
            && is_near_top
            && is_map(doc, object)
        {
            let members = SplitCandidate {
                elements: doc
                    .elements_in(object)
                    .map(|member| (doc, member))
                    .collect(),
                weight: candidate.weight,
            };
            maps.insert(format!("{path}/*"), members);
        }
    }
    maps
}

/// Its members have different names, and are objects that start with the same field.
fn is_map(doc: &Document, object: Node) -> bool {
    let mut names = HashSet::new();
    let mut first_fields = HashSet::new();
    for member in doc.elements_in(object) {
        let in_attribute = doc.attributes_of(member).next();
        let name = in_attribute.map(|name| doc.string_value(name));
        let Some(first_field) = doc.elements_in(member).next() else {
            return false;
        };
        if !names.insert((doc.local_name(member), name)) {
            return false;
        }
        first_fields.insert(doc.local_name(first_field));
    }
    names.len() > 1 && first_fields.len() == 1
}

/// Adds each wildcard that gathers the elements of several paths.
fn add_wildcards(candidates: &mut CandidatesByPath<'_>) {
    let mut merged = CandidatesByPath::new();
    let mut path_counts: BTreeMap<String, usize> = BTreeMap::new();
    for (path, candidate) in candidates.iter() {
        for wildcard in wildcards_for(path, candidate, candidates) {
            *path_counts.entry(wildcard.clone()).or_default() += 1;
            let all = merged.entry(wildcard).or_default();
            all.elements.extend(&candidate.elements);
            all.weight += candidate.weight;
        }
    }

    merged.retain(|wildcard, _| path_counts[wildcard] > 1);
    candidates.extend(merged);
}

fn wildcards_for(
    path: &str,
    candidate: &SplitCandidate<'_>,
    candidates: &CandidatesByPath<'_>,
) -> Vec<String> {
    let mut wildcards = Vec::new();
    let Some((parent, name)) = path.rsplit_once('/') else {
        return wildcards;
    };

    // One name may occur under parents of different names.
    if let Some((grandparent, _)) = parent.rsplit_once('/')
        && !grandparent.is_empty()
    {
        wildcards.push(format!("{grandparent}/*/{name}"));
    }

    // It may occur at several depths, though not inside itself.
    let is_nested_in_itself = parent.split('/').any(|step| step == name);
    if !is_nested_in_itself {
        for (end, _) in path.match_indices('/').skip(1) {
            let ancestor = &path[..end];
            if candidates.contains_key(&format!("{ancestor}/{name}")) {
                wildcards.push(format!("{ancestor}//{name}"));
            }
        }
    }

    // Children of different names may each have an `ID`.
    let (doc, first) = candidate.elements[0];
    let is_id = |child| doc.local_name(child).eq_ignore_ascii_case("id");
    if doc.elements_in(first).any(is_id) && candidate.elements.len() < MANY_ELEMENTS {
        wildcards.push(format!("{parent}/*"));
    }
    wildcards
}

impl SplitCandidate<'_> {
    /// Gives `None` if the elements hold too little, or if nothing tells them apart.
    fn scored<'c>(&self, split: &'c str, total_weight: usize) -> Option<ScoredSplit<'c>> {
        let count = self.elements.len();
        if self.weight < 2 * count || self.weight * 50 < total_weight {
            return None;
        }
        let key = best_key(&self.elements)?;

        let is_part = self.is_name_value_pair() || self.is_header();
        let repetition = match count {
            _ if is_part => 0.1,
            // An envelope's key names the message, and not what is in it.
            1 if self.is_envelope() => 0.1,
            // Kubernetes keeps each object's own name in its metadata.
            1 if key.expression.starts_with("metadata/") => 0.5,
            1 if key.expression.contains('/') => 0.25,
            1 => 0.5,
            2 => 0.8,
            _ => 1.0,
        };
        let share = self.weight as f64 / total_weight as f64;
        let fullness = (self.mean_weight() / 4.0).min(1.0);

        Some(ScoredSplit {
            split,
            score: share.powf(0.6) * key.quality * repetition * fullness,
            key: key.expression,
            weight: self.weight,
            records: if is_part { 0 } else { count },
        })
    }

    /// Members that are alike are surely records, so their share of the document counts for less.
    fn scored_as_map<'c>(&self, split: &'c str, total_weight: usize) -> ScoredSplit<'c> {
        let share = self.weight as f64 / total_weight as f64;
        ScoredSplit {
            split,
            key: NAME_AS_KEY.into(),
            score: share.powf(0.3),
            weight: self.weight,
            records: self.elements.len(),
        }
    }

    fn mean_weight(&self) -> f64 {
        self.weight as f64 / self.elements.len() as f64
    }

    /// Name/value pairs repeat most of all, but they are the fields of the record around them.
    fn is_name_value_pair(&self) -> bool {
        let (doc, first) = self.elements[0];
        let is_small = self.mean_weight() < 5.0;
        simple_parts(doc, first).any(|part| {
            let step = part.step.to_lowercase();
            ["@val", "@value", "@n"].contains(&step.as_str()) || (part.step == "value" && is_small)
        })
    }

    fn is_header(&self) -> bool {
        let [(doc, only)] = self.elements[..] else {
            return false;
        };
        let name = doc.local_name(only).to_lowercase();
        HEADERS.contains(&name.as_str()) && doc.parent(only) == Some(doc.root_element())
    }

    fn is_envelope(&self) -> bool {
        let (doc, first) = self.elements[0];
        doc.elements_in(first).count() == 1
    }
}

impl ScoredSplit<'_> {
    /// What is little more than other records, or takes its name from one of them, is only their
    /// container.
    fn only_contains(&self, inner: &Self) -> bool {
        let is_inside = inner.split.starts_with(&format!("{}/", self.split));
        let are_both_single = self.records == 1 && inner.records == 1;
        let is_rival =
            inner.records > self.records || (are_both_single && !inner.key.contains('/'));
        if !is_inside || !is_rival {
            return false;
        }

        let path_to_key = self.key.strip_suffix(&inner.key);
        let borrows_key = path_to_key
            .is_some_and(|path| format!("{}/{path}", self.split) == format!("{}/", inner.split));
        let is_little_more = 10 * inner.weight >= 7 * self.weight;
        is_little_more || (borrows_key && 3 * inner.weight >= self.weight)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_records_are_the_hosts_and_not_their_metrics() {
        let host = |name| {
            format!(
                "<HOST NAME='{name}' TN='1'>{}</HOST>",
                (0..9)
                    .map(|n| format!("<M NAME='m{n}' VAL='1'/>"))
                    .collect::<String>()
            )
        };
        let cluster = |name| format!("<C NAME='{name}'>{}{}</C>", host("a"), host("b"));
        let best = |xml: String| propose(&[Document::parse(xml).unwrap()]).remove(0);
        let one = best(format!("<G>{}</G>", cluster("x")));
        assert_eq!(
            (one.split.as_str(), one.key.as_deref().unwrap(), one.records),
            ("/G/C/HOST", "@NAME", 2)
        );
        assert_eq!(
            best(format!("<G>{}{}</G>", cluster("x"), cluster("y"))).keys,
            ["x/a", "x/b", "y/a", "y/b"]
        );
    }
}
