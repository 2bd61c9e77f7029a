//! Choosing the entries to apply next, so that a storm in one scope holds up no other.

use std::collections::BTreeMap;

use crate::tables::journal::Listed;

/// The worker writes about this many rows at once. More would cost less for each, and would keep
/// other writers waiting for longer.
pub const GULP_WEIGHT: usize = 20_000;

/// Gives their numbers, in order. The oldest entry is always among them.
///
/// An edit's entry goes alone, once it is the oldest. Otherwise the scopes with the least to apply
/// are served first, each with its entries in order.
pub(super) fn choose(listed: &[Listed]) -> Vec<i64> {
    let Some((oldest, later)) = listed.split_first() else {
        return Vec::new();
    };
    let mut chosen = vec![oldest.sequence];
    if oldest.is_of_an_edit() {
        return chosen;
    }

    let mut by_scope: BTreeMap<(&str, &str), Vec<&Listed>> = BTreeMap::new();
    for entry in later.iter().take_while(|entry| !entry.is_barrier) {
        if !entry.is_of_an_edit() {
            let of_scope = by_scope.entry((&entry.view, &entry.scope));
            of_scope.or_default().push(entry);
        }
    }
    let mut queues: Vec<Vec<&Listed>> = by_scope.into_values().collect();
    queues.sort_by_cached_key(|queue| queue.iter().map(|entry| entry.weight).sum::<usize>());

    // The oldest counts for half at most, so that a heavy one leaves room for other scopes.
    let mut weight = oldest.weight.min(GULP_WEIGHT / 2);
    for entry in queues.into_iter().flatten() {
        if weight >= GULP_WEIGHT {
            break;
        }
        weight += entry.weight;
        chosen.push(entry.sequence);
    }
    chosen.sort_unstable();
    chosen
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tables::journal::Round;

    /// Each word is an entry: `storm` is heavy, `edit` and `barrier` are edits, and any other is a
    /// light one of that view.
    fn chosen_of(words: &str) -> Vec<i64> {
        let entry = |(word, sequence): (&str, i64)| Listed {
            sequence,
            view: word.replace("edit", "").replace("barrier", ""),
            scope: String::new(),
            weight: if word == "storm" { GULP_WEIGHT / 2 } else { 1 },
            is_awaited: false,
            is_barrier: word == "barrier",
            round: Round(0),
        };
        let listed: Vec<Listed> = words.split(' ').zip(0..).map(entry).collect();
        choose(&listed)
    }

    #[test]
    fn light_scopes_pass_a_storm() {
        assert_eq!(chosen_of("storm storm storm storm a b a"), [0, 1, 4, 5, 6]);
    }

    #[test]
    fn an_edit_waits_for_all_before_it_and_only_a_barrier_holds_up_the_rest() {
        assert_eq!(chosen_of("a edit b barrier c"), [0, 2]);
        assert_eq!(chosen_of("edit barrier c"), [0]);
    }
}
