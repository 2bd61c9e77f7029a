//! The thirteen axes and the node tests, over a document's flat array.

use std::ops::ControlFlow;

use super::ast::{Axis, NodeTest};
use crate::xml::{Document, Kind, Node, NodeId};

/// Whether `node`, reached along `axis`, passes `test`.
#[inline(always)]
pub(crate) fn passes(doc: &Document, axis: Axis, test: &NodeTest, node: Node) -> bool {
    let slot = doc.slot(node.index);
    let kind = if node.is_namespace() {
        Kind::Namespace
    } else {
        slot.kind
    };
    match test {
        NodeTest::Named { local, namespace } => {
            let has_name = |name| doc.is_named(slot, name);
            let local = local.as_ref();
            let is_named = match axis {
                Axis::Namespace => local.is_none_or(|name| *name.text == *doc.local_name(node)),
                Axis::Attribute => local.is_none_or(has_name) && kind == Kind::Attribute,
                _ => local.is_none_or(has_name) && kind == Kind::Element,
            };
            let namespace = namespace.as_deref();
            is_named && namespace.is_none_or(|uri| uri == doc.namespace_uri(node))
        }
        NodeTest::Node => true,
        NodeTest::Text => kind == Kind::Text,
        NodeTest::Comment => kind == Kind::Comment,
        NodeTest::Instruction(target) => {
            let target = target.as_deref();
            kind == Kind::Instruction && target.is_none_or(|target| target == doc.local(slot))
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
        Axis::Child | Axis::Attribute if !from.is_namespace() => {
            // An attribute ends where the next node starts, so both are walks over siblings.
            let content = doc.content(from.index);
            let nodes = if axis == Axis::Child {
                doc.siblings(content, doc.slot(from.index).end)
            } else {
                doc.siblings(from.index.next(), content)
            };
            nodes.map(Node::at).try_for_each(&mut visit)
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
    let id = from.index;
    let slot = doc.slot(id);
    let kind = doc.kind(from);
    let has_siblings = !matches!(kind, Kind::Root | Kind::Attribute | Kind::Namespace);
    let in_tree = |node: &NodeId| doc.slot(*node).kind != Kind::Attribute;

    if matches!(
        axis,
        Axis::Itself | Axis::DescendantOrSelf | Axis::AncestorOrSelf
    ) {
        visit(from)?;
    }
    match axis {
        Axis::Descendant | Axis::DescendantOrSelf if kind != Kind::Namespace => {
            let inside = doc.content(id).until(slot.end);
            inside.filter(in_tree).map(Node::at).try_for_each(visit)
        }
        Axis::Parent => match doc.parent(from) {
            Some(parent) => visit(parent),
            None => ControlFlow::Continue(()),
        },
        Axis::Ancestor | Axis::AncestorOrSelf => doc.ancestors(from).try_for_each(visit),
        Axis::FollowingSibling if has_siblings => {
            let later = doc.siblings(slot.end, doc.slot(slot.parent).end);
            later.map(Node::at).try_for_each(visit)
        }
        Axis::PrecedingSibling if has_siblings => {
            let previous = |&node: &NodeId| previous_sibling(doc, node);
            let earlier = std::iter::successors(previous(&id), previous);
            earlier.map(Node::at).try_for_each(visit)
        }
        Axis::Following => {
            let start = if kind == Kind::Namespace {
                id.next()
            } else {
                slot.end
            };
            let after = start.until(doc.slot(NodeId::ROOT).end);
            after.filter(in_tree).map(Node::at).try_for_each(visit)
        }
        Axis::Preceding => {
            // Ancestors come before the node too, but they have not ended.
            let precedes = |node: &NodeId| in_tree(node) && doc.slot(*node).end <= id;
            let before = NodeId::ROOT.next().until(id).rev();
            before.filter(precedes).map(Node::at).try_for_each(visit)
        }
        Axis::Namespace if kind == Kind::Element => {
            namespaces(doc, id).into_iter().try_for_each(visit)
        }
        _ => ControlFlow::Continue(()),
    }
}

/// The node before this one is the last within its previous sibling, if it has one.
fn previous_sibling(doc: &Document, id: NodeId) -> Option<NodeId> {
    let parent = doc.slot(id).parent;
    if id == doc.content(parent) {
        return None;
    }
    let mut node = id.previous();
    while doc.slot(node).parent != parent {
        node = doc.slot(node).parent;
    }
    Some(node)
}

/// Returns an element's namespace nodes, without those that are shadowed or undeclared.
fn namespaces(doc: &Document, element: NodeId) -> Vec<Node> {
    let mut prefixes = foldhash::HashSet::default();
    let mut nodes = Vec::new();
    for node in doc.scope(element) {
        let is_innermost = prefixes.insert(doc.local_name(node));
        if is_innermost && !doc.string_value(node).is_empty() {
            nodes.push(node);
        }
    }
    nodes.reverse();
    nodes
}
