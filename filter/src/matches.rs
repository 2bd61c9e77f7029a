//! The result of matching, read by document, by record or by node.

use std::sync::Arc;

use crate::{Node, Records, SubscriptionId};

/// What matching found, with repeats and in no order.
#[derive(Debug, Default)]
pub(crate) struct Selections {
    pub nodes: Vec<(Node, u32)>,
    /// Whole lists of subscriptions that select an element, as the DFA caches them.
    pub lists: Vec<(u32, Arc<[u32]>)>,
    pub over_budget: Vec<SubscriptionId>,
    /// A bit for each subscription; all zero between uses.
    bitmap: Vec<u64>,
    ids: Vec<SubscriptionId>,
}

impl Selections {
    pub fn clear(&mut self, subscriptions: usize) {
        self.nodes.clear();
        self.lists.clear();
        self.over_budget.clear();
        self.bitmap.resize(subscriptions.div_ceil(64), 0);
    }

    /// A partial answer would look like a recovery, so a subscription that ran out of budget
    /// selects nothing.
    pub fn drop_those_over_budget(&mut self) {
        if self.over_budget.is_empty() {
            return;
        }
        self.over_budget.sort_unstable();
        self.over_budget.dedup();
        let is_kept = |id: u32| self.over_budget.binary_search(&SubscriptionId(id)).is_err();
        self.nodes.retain(|&(_, id)| is_kept(id));
        for (_, list) in self
            .lists
            .iter_mut()
            .filter(|(_, list)| !list.iter().all(|&id| is_kept(id)))
        {
            *list = list.iter().copied().filter(|&id| is_kept(id)).collect();
        }
    }
}

/// Sets `ids` to the subscriptions in `nodes` and `lists`, sorted and each once.
fn distinct(
    nodes: &[(Node, u32)],
    lists: &mut [(u32, Arc<[u32]>)],
    bitmap: &mut [u64],
    ids: &mut Vec<SubscriptionId>,
) {
    ids.clear();
    // Elements with the same path share a list.
    lists.sort_unstable_by_key(|(_, list)| list.as_ptr());
    let lists = lists
        .chunk_by(|a, b| Arc::ptr_eq(&a.1, &b.1))
        .map(|same| &*same[0].1);
    let singles = nodes.iter().map(|&(_, id)| id);
    if nodes.len() + lists.clone().map(<[u32]>::len).sum::<usize>() < bitmap.len() / 16 + 16 {
        ids.extend(singles.chain(lists.flatten().copied()).map(SubscriptionId));
        ids.sort_unstable();
        ids.dedup();
        return;
    }
    let mut mark = |id: u32| bitmap[id as usize / 64] |= 1 << (id % 64);
    singles.for_each(&mut mark);
    lists.for_each(|list| list.iter().copied().for_each(&mut mark));
    for (word, base) in bitmap.iter_mut().zip((0..).step_by(64)) {
        let mut bits = std::mem::take(word);
        ids.extend((0..bits.count_ones()).map(|_| {
            let lowest = bits.trailing_zeros();
            bits &= bits - 1;
            SubscriptionId(base + lowest)
        }));
    }
}

/// What the subscriptions of a [`Filter`](crate::Filter) select in one document. A true result that
/// is no node-set selects [`Node::ROOT`].
#[derive(Debug)]
pub struct Matches<'s>(&'s mut Selections);

impl<'s> Matches<'s> {
    pub(crate) fn new(selections: &'s mut Selections) -> Self {
        Self(selections)
    }

    /// The subscriptions that select anything, in order.
    pub fn subscriptions(&mut self) -> &[SubscriptionId] {
        let Selections {
            nodes,
            lists,
            bitmap,
            ids,
            ..
        } = self.0;
        distinct(nodes, lists, bitmap, ids);
        ids
    }

    /// Visits each record that something is selected in, in document order, with those
    /// subscriptions in order. A node counts for the nearest record that is or contains it. `None`,
    /// which comes first, is the rest of the document.
    pub fn by_record(
        &mut self,
        records: &Records<'_>,
        mut visit: impl FnMut(Option<usize>, &[SubscriptionId]),
    ) {
        let Selections {
            nodes,
            lists,
            bitmap,
            ids,
            ..
        } = self.0;
        let of_node = |(node, _): &(Node, u32)| records.containing(*node);
        let of_list = |(element, _): &(u32, Arc<[u32]>)| records.containing(Node::at(*element));
        nodes.sort_by_key(of_node);
        lists.sort_by_key(of_list);
        let (mut nodes, mut lists) = (&nodes[..], &mut lists[..]);
        while let Some(record) = nodes
            .first()
            .map(of_node)
            .into_iter()
            .chain(lists.first().map(of_list))
            .min()
        {
            let (own_nodes, own_lists);
            (own_nodes, nodes) = nodes.split_at(
                nodes
                    .iter()
                    .take_while(|entry| of_node(entry) == record)
                    .count(),
            );
            (own_lists, lists) = lists.split_at_mut(
                lists
                    .iter()
                    .take_while(|entry| of_list(entry) == record)
                    .count(),
            );
            distinct(own_nodes, own_lists, bitmap, ids);
            if !ids.is_empty() {
                visit(record, ids);
            }
        }
    }

    /// Each selected node with each subscription that selects it, in document order.
    pub fn nodes(&mut self) -> impl Iterator<Item = (Node, SubscriptionId)> {
        let Selections { nodes, lists, .. } = self.0;
        for (element, list) in lists.drain(..) {
            nodes.extend(list.iter().map(|&id| (Node::at(element), id)));
        }
        nodes.sort_unstable();
        nodes.dedup();
        nodes.iter().map(|&(node, id)| (node, SubscriptionId(id)))
    }

    /// The subscriptions that exceeded their budget on this document, in order. Whether they match
    /// is unknown; they appear in no other result.
    pub fn over_budget(&self) -> &[SubscriptionId] {
        &self.0.over_budget
    }
}
