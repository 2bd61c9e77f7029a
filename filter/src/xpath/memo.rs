//! Values computed once for a node, and node-sets that remember what was asked of them.

use std::ops::Deref;
use std::sync::{Arc, OnceLock};

use foldhash::{HashMap, HashSet};
use smallvec::SmallVec;

use crate::Node;

/// Past this many remembered nodes and values, everything is forgotten and the budget bounds the
/// rework.
const CAPACITY: usize = 8 << 20;

pub(crate) type NodeList = SmallVec<[Node; 4]>;

/// Nodes in document order, each once.
#[derive(Clone, Debug)]
pub(crate) enum NodeSet {
    Own(NodeList),
    Shared(Arc<SharedSet>),
}

#[derive(Debug, Default)]
pub(crate) struct SharedSet {
    pub nodes: NodeList,
    pub summary: OnceLock<Summary>,
}

/// What comparisons and `sum()` need of a node-set, so that they take constant time.
#[derive(Debug)]
pub(crate) struct Summary {
    pub texts: HashSet<Box<str>>,
    /// Each number that is not NaN has its bits here.
    pub numbers: HashSet<u64>,
    pub has_nan: bool,
    pub least: f64,
    pub most: f64,
    pub sum: f64,
}

impl Deref for NodeSet {
    type Target = [Node];

    fn deref(&self) -> &[Node] {
        match self {
            Self::Own(nodes) => nodes,
            Self::Shared(set) => &set.nodes,
        }
    }
}

impl NodeSet {
    #[inline]
    pub fn empty() -> Self {
        Self::Own(NodeList::new())
    }

    #[inline]
    pub fn one(node: Node) -> Self {
        Self::Own(smallvec::smallvec![node])
    }

    pub fn sorted(mut nodes: NodeList) -> Self {
        if !nodes.is_sorted_by(|a, b| a < b) {
            nodes.sort_unstable();
            nodes.dedup();
        }
        Self::Own(nodes)
    }

    pub fn into_shared(self) -> Arc<SharedSet> {
        match self {
            Self::Own(nodes) => Arc::new(SharedSet {
                nodes,
                summary: OnceLock::new(),
            }),
            Self::Shared(set) => set,
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) enum Remembered {
    Boolean(bool),
    Number(f64),
    Text(Arc<str>),
    Nodes(Arc<SharedSet>),
}

/// Names a remembered value. A key holds for one document.
#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) struct MemoKey {
    /// This is the address of the subexpression.
    pub expr: usize,
    /// This is the address of its literals.
    pub literals: usize,
    pub anchor: Option<Node>,
}

#[derive(Debug)]
pub(crate) struct Memo {
    values: HashMap<MemoKey, Remembered>,
    weight: usize,
    /// This is what `current()` gives. Nothing that depends on it is remembered.
    pub current: Node,
}

impl Default for Memo {
    fn default() -> Self {
        Self {
            values: HashMap::default(),
            weight: 0,
            current: Node::ROOT,
        }
    }
}

impl Memo {
    pub fn get(&self, key: &MemoKey) -> Option<Remembered> {
        self.values.get(key).cloned()
    }

    pub fn insert(&mut self, key: MemoKey, value: Remembered) {
        if self.weight > CAPACITY {
            self.clear();
        }
        let content_weight = match &value {
            Remembered::Text(text) => text.len() / 8,
            Remembered::Nodes(set) => set.nodes.len(),
            _ => 0,
        };
        self.weight += 8 + content_weight;
        self.values.insert(key, value);
    }

    pub fn clear(&mut self) {
        if self.weight > 0 {
            // Clearing a table costs its capacity, so one large document must not tax all later
            // ones.
            self.values.clear();
            self.values.shrink_to(256);
            self.weight = 0;
        }
    }
}
