//! The thirteen axes and the node tests, over a document's flat array.

use std::ops::ControlFlow;

use super::ast::{Axis, NodeTest};
use crate::xml::{Document, Kind, Node, ROOT};

/// Whether `node`, reached along `axis`, passes `test`.
#[inline(always)]
pub(crate) fn passes(doc: &Document, axis: Axis, test: &NodeTest, node: Node) -> bool {
    let slot = doc.slot(node.index);
    let kind = if node.binding == 0 {
        slot.kind
    } else {
        Kind::Namespace
    };
    match test {
        NodeTest::Named { local, namespace } => {
            let named = match axis {
                Axis::Namespace => local
                    .as_ref()
                    .is_none_or(|name| *name.text == *doc.local_name(node)),
                _ => {
                    local.as_ref().is_none_or(|name| doc.is_named(slot, name))
                        && kind
                            == if axis == Axis::Attribute {
                                Kind::Attribute
                            } else {
                                Kind::Element
                            }
                }
            };
            named
                && namespace
                    .as_deref()
                    .is_none_or(|uri| uri == doc.namespace_uri(node))
        }
        NodeTest::Node => true,
        NodeTest::Text => kind == Kind::Text,
        NodeTest::Comment => kind == Kind::Comment,
        NodeTest::Instruction(target) => {
            kind == Kind::Instruction
                && target
                    .as_deref()
                    .is_none_or(|target| target == doc.local(slot))
        }
    }
}

/// Visits the nodes along `axis`, nearest first.
#[inline]
pub(crate) fn along<B>(
    doc: &Document,
    axis: Axis,
    from: Node,
    mut visit: impl FnMut(Node) -> ControlFlow<B>,
) -> ControlFlow<B> {
    match axis {
        Axis::Child | Axis::Attribute if from.binding == 0 => {
            // An attribute ends where the next node starts, so both are walks over siblings.
            let content = doc.content(from.index);
            let range = if axis == Axis::Child {
                content..doc.slot(from.index).end
            } else {
                from.index + 1..content
            };
            doc.siblings(range)
                .try_for_each(|index| visit(Node::at(index)))
        }
        _ => along_other(doc, axis, from, &mut visit),
    }
}

fn along_other<B>(
    doc: &Document,
    axis: Axis,
    from: Node,
    visit: &mut dyn FnMut(Node) -> ControlFlow<B>,
) -> ControlFlow<B> {
    let (index, slot, kind) = (from.index, doc.slot(from.index), doc.kind(from));
    let has_siblings = !matches!(kind, Kind::Root | Kind::Attribute | Kind::Namespace);
    let in_tree = |at: &u32| doc.slot(*at).kind != Kind::Attribute;
    if matches!(
        axis,
        Axis::Itself | Axis::DescendantOrSelf | Axis::AncestorOrSelf
    ) {
        visit(from)?;
    }
    match axis {
        Axis::Descendant | Axis::DescendantOrSelf if kind != Kind::Namespace => (doc.content(index)
            ..slot.end)
            .filter(in_tree)
            .map(Node::at)
            .try_for_each(visit),
        Axis::Parent => doc.parent(from).into_iter().try_for_each(visit),
        Axis::Ancestor | Axis::AncestorOrSelf => {
            std::iter::successors(doc.parent(from), |&node| doc.parent(node)).try_for_each(visit)
        }
        Axis::FollowingSibling if has_siblings => doc
            .siblings(slot.end..doc.slot(slot.parent).end)
            .map(Node::at)
            .try_for_each(visit),
        Axis::PrecedingSibling if has_siblings => {
            let previous = |&at: &u32| previous_sibling(doc, at);
            std::iter::successors(previous(&index), previous)
                .map(Node::at)
                .try_for_each(visit)
        }
        Axis::Following => {
            let start = if kind == Kind::Namespace {
                index + 1
            } else {
                slot.end
            };
            (start..doc.slot(ROOT).end)
                .filter(in_tree)
                .map(Node::at)
                .try_for_each(visit)
        }
        Axis::Preceding => (1..index)
            .rev()
            .filter(|at| in_tree(at) && doc.slot(*at).end <= index)
            .map(Node::at)
            .try_for_each(visit),
        Axis::Namespace if kind == Kind::Element => {
            namespaces(doc, index).into_iter().try_for_each(visit)
        }
        _ => ControlFlow::Continue(()),
    }
}

/// The node before this one is the last within its previous sibling, if it has one.
fn previous_sibling(doc: &Document, index: u32) -> Option<u32> {
    let parent = doc.slot(index).parent;
    if index == doc.content(parent) {
        return None;
    }
    std::iter::successors(Some(index - 1), |&at| Some(doc.slot(at).parent))
        .find(|&at| doc.slot(at).parent == parent)
}

fn namespaces(doc: &Document, element: u32) -> Vec<Node> {
    let mut prefixes = foldhash::HashSet::default();
    let in_force =
        |node: &Node| prefixes.insert(doc.local_name(*node)) && !doc.string_value(*node).is_empty();
    let mut nodes: Vec<Node> = doc.scope(element).filter(in_force).collect();
    nodes.reverse();
    nodes
}
