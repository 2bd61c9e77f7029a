//! The nodes that a probe reads. This is the innermost loop of matching.

use std::ops::ControlFlow;

use super::probe::{Base, Probe};
use crate::xml::{Document, Kind, Node, NodeId};
use crate::xpath::ast::{Axis, NodeTest};
use crate::xpath::axes::{along, passes};

/// The nodes that a probe's steps start from.
pub(super) struct Origins<'k> {
    pub nodes: OriginNodes<'k>,
    /// This large ancestor alone determines them, so what is read from them can be cached.
    pub large_ancestor: Option<NodeId>,
}

impl Origins<'_> {
    pub const NONE: Self = Self {
        nodes: OriginNodes::Many(&[]),
        large_ancestor: None,
    };
}

pub(super) enum OriginNodes<'k> {
    One(NodeId),
    /// The probe starts from each ancestor of this node.
    Above(NodeId),
    /// The probe has yet to climb from these nodes.
    Many(&'k [NodeId]),
}

#[inline]
pub(super) fn climb(doc: &Document, mut node: NodeId, levels: usize) -> NodeId {
    for _ in 0..levels {
        node = doc.slot(node).parent;
    }
    node
}

/// Visits the nodes of a probe's place.
#[inline]
pub(super) fn visit_nodes(
    doc: &Document,
    probe: &Probe,
    origins: &Origins<'_>,
    visit: &mut impl FnMut(NodeId),
) {
    let steps = &probe.place.steps;
    match (&origins.nodes, &probe.place.base) {
        (&OriginNodes::One(node), _) => descend(doc, node, steps, visit),
        (&OriginNodes::Above(node), Base::Ancestors(test)) => {
            for ancestor in doc.ancestors(Node::at(node)) {
                if passes(doc, Axis::Ancestor, test, ancestor) {
                    descend_far(doc, ancestor.index, steps, visit);
                }
            }
        }
        (OriginNodes::Many(nodes), _) => {
            let mut previous = None;
            for &node in *nodes {
                let origin = climb(doc, node, probe.place.up);
                if previous != Some(origin) {
                    descend(doc, origin, steps, visit);
                }
                previous = Some(origin);
            }
        }
        _ => {}
    }
}

/// Visits the nodes that `steps` lead to. The commonest case, one attribute, needs no call.
#[inline(always)]
pub(super) fn descend(
    doc: &Document,
    from: NodeId,
    steps: &[(Axis, NodeTest)],
    visit: &mut impl FnMut(NodeId),
) {
    if let [(Axis::Attribute, test)] = steps
        && let Some(name) = test.plain_name()
    {
        for attribute in doc.attributes(from) {
            if doc.is_named(doc.slot(attribute), name) {
                visit(attribute);
            }
        }
    } else {
        descend_far(doc, from, steps, visit);
    }
}

fn descend_far(
    doc: &Document,
    from: NodeId,
    steps: &[(Axis, NodeTest)],
    visit: &mut impl FnMut(NodeId),
) {
    let [(axis, test), rest @ ..] = steps else {
        return visit(from);
    };

    if *axis == Axis::Child
        && let Some(name) = test.plain_name()
    {
        for child in doc.children(from) {
            let slot = doc.slot(child);
            if doc.is_named(slot, name) && slot.kind == Kind::Element {
                descend(doc, child, rest, visit);
            }
        }
        return;
    }

    let _: ControlFlow<()> = along(doc, *axis, Node::at(from), |node| {
        if passes(doc, *axis, test, node) {
            descend(doc, node.index, rest, visit);
        }
        ControlFlow::Continue(())
    });
}
