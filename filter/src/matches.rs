//! The result of matching, read by document, by record or by node.

use std::sync::Arc;

use crate::xml::NodeId;
use crate::{Node, Records, SubscriptionId};

/// One subscription selects one node.
type Selection = (Node, SubscriptionId);

/// A whole list of subscriptions selects one element. The list is the one that the DFA caches.
#[derive(Debug)]
pub(crate) struct ListSelection {
    pub element: NodeId,
    pub subscriptions: Arc<[SubscriptionId]>,
}

/// What matching found, with repeats and in no order.
#[derive(Debug, Default)]
pub(crate) struct Selections {
    pub nodes: Vec<Selection>,
    pub lists: Vec<ListSelection>,
    pub over_budget: Vec<SubscriptionId>,
    distinct: DistinctIds,
}

impl Selections {
    pub fn clear(&mut self, subscriptions: usize) {
        self.nodes.clear();
        self.lists.clear();
        self.over_budget.clear();
        self.distinct.bitmap.resize(subscriptions.div_ceil(64), 0);
    }

    pub fn append(&mut self, other: Self) {
        self.nodes.extend(other.nodes);
        self.lists.extend(other.lists);
        self.over_budget.extend(other.over_budget);
    }

    /// A partial answer would look like a recovery, so a subscription that ran out of budget
    /// selects nothing.
    fn drop_those_over_budget(&mut self) {
        if self.over_budget.is_empty() {
            return;
        }
        self.over_budget.sort_unstable();
        self.over_budget.dedup();

        let is_kept = |id: &SubscriptionId| self.over_budget.binary_search(id).is_err();
        self.nodes.retain(|(_, id)| is_kept(id));
        for ListSelection { subscriptions, .. } in &mut self.lists {
            if !subscriptions.iter().all(is_kept) {
                *subscriptions = subscriptions.iter().copied().filter(is_kept).collect();
            }
        }
    }
}

/// The working memory that turns selections into a sorted list of subscriptions.
#[derive(Debug, Default)]
struct DistinctIds {
    /// Each subscription has a bit here. All are zero between uses.
    bitmap: Vec<u64>,
    ids: Vec<SubscriptionId>,
}

impl DistinctIds {
    /// Returns the subscriptions in `nodes` and `lists`, sorted and each once.
    fn collect(&mut self, nodes: &[Selection], lists: &mut [ListSelection]) -> &[SubscriptionId] {
        self.ids.clear();

        // Elements with the same path share a list, which is read only once.
        lists.sort_unstable_by_key(|list| list.subscriptions.as_ptr());
        let lists = lists
            .chunk_by(|a, b| Arc::ptr_eq(&a.subscriptions, &b.subscriptions))
            .map(|same| &*same[0].subscriptions);
        let listed: usize = lists.clone().map(<[_]>::len).sum();

        // Sorting a few ids costs less than a scan of the bitmap.
        if nodes.len() + listed < self.bitmap.len() / 16 + 16 {
            self.ids.extend(nodes.iter().map(|&(_, id)| id));
            self.ids.extend(lists.flatten());
            self.ids.sort_unstable();
            self.ids.dedup();
            return &self.ids;
        }

        let bitmap = self.bitmap.as_mut_slice();
        let mut mark = |id: SubscriptionId| bitmap[id.index() / 64] |= 1 << (id.0 % 64);
        for &(_, id) in nodes {
            mark(id);
        }
        for list in lists {
            for &id in list {
                mark(id);
            }
        }
        drain_bitmap(bitmap, &mut self.ids);
        &self.ids
    }
}

/// Moves the marked subscriptions to `ids`, lowest first.
fn drain_bitmap(bitmap: &mut [u64], ids: &mut Vec<SubscriptionId>) {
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
        selections.drop_those_over_budget();
        Self(selections)
    }

    /// The subscriptions that select anything, in order.
    pub fn subscriptions(&mut self) -> &[SubscriptionId] {
        self.0.distinct.collect(&self.0.nodes, &mut self.0.lists)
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
            distinct,
            ..
        } = self.0;
        let record_of_node = |(node, _): &Selection| records.containing(*node);
        let record_of_list = |list: &ListSelection| records.containing(Node::at(list.element));
        nodes.sort_by_key(record_of_node);
        lists.sort_by_key(record_of_list);

        // Both are now in the order of their records, so they are merged from the front.
        let mut nodes = nodes.as_slice();
        let mut lists = lists.as_mut_slice();
        loop {
            let record = match (nodes.first(), lists.first()) {
                (Some(node), Some(list)) => record_of_node(node).min(record_of_list(list)),
                (Some(node), None) => record_of_node(node),
                (None, Some(list)) => record_of_list(list),
                (None, None) => return,
            };

            let count = nodes
                .iter()
                .take_while(|node| record_of_node(node) == record)
                .count();
            let (record_nodes, later_nodes) = nodes.split_at(count);
            nodes = later_nodes;

            let count = lists
                .iter()
                .take_while(|list| record_of_list(list) == record)
                .count();
            let (record_lists, later_lists) = lists.split_at_mut(count);
            lists = later_lists;

            let ids = distinct.collect(record_nodes, record_lists);
            if !ids.is_empty() {
                visit(record, ids);
            }
        }
    }

    /// Each selected node with each subscription that selects it, in document order.
    pub fn nodes(&mut self) -> impl Iterator<Item = (Node, SubscriptionId)> {
        let Selections { nodes, lists, .. } = self.0;
        for list in lists.drain(..) {
            let node = Node::at(list.element);
            nodes.extend(list.subscriptions.iter().map(|&id| (node, id)));
        }
        nodes.sort_unstable();
        nodes.dedup();
        nodes.iter().copied()
    }

    /// The subscriptions that exceeded their budget on this document, in order. Whether they match
    /// is unknown; they appear in no other result.
    pub fn over_budget(&self) -> &[SubscriptionId] {
        &self.0.over_budget
    }
}
