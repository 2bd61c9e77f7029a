//! The nodes that a probe reads. This is the innermost loop of matching.

use std::ops::ControlFlow;

use super::probe::{Base, Probe};
use crate::xml::{Document, Kind, Node};
use crate::xpath::ast::{Axis, NodeTest};
use crate::xpath::axes::{along, passes};

/// The nodes that a probe's steps start from.
pub(super) struct Origins<'k> {
    pub nodes: Start<'k>,
    /// The large ancestor that alone determines them.
    pub shared: Option<u32>,
}

pub(super) enum Start<'k> {
    One(u32),
    /// The ancestors of a node.
    Above(u32),
    /// Nodes that the probe has yet to climb from.
    Many(&'k [u32]),
}

#[inline]
pub(super) fn climb(doc: &Document, from: u32, levels: usize) -> u32 {
    (0..levels).fold(from, |node, _| doc.slot(node).parent)
}

/// Visits the nodes of a probe's place.
#[inline]
pub(super) fn each(
    doc: &Document,
    probe: &Probe,
    origins: &Origins<'_>,
    visit: &mut impl FnMut(u32),
) {
    let steps = &probe.place.steps;
    match (&origins.nodes, &probe.place.base) {
        (&Start::One(node), _) => descend(doc, node, steps, visit),
        (&Start::Above(node), Base::Ancestors(test)) => {
            let ancestors =
                std::iter::successors(doc.parent(Node::at(node)), |&node| doc.parent(node));
            let wanted = ancestors.filter(|&ancestor| passes(doc, Axis::Ancestor, test, ancestor));
            wanted.for_each(|ancestor| descend_far(doc, ancestor.index, steps, visit));
        }
        (Start::Many(nodes), _) => {
            let mut last = None;
            for node in nodes.iter().map(|&node| climb(doc, node, probe.place.up)) {
                if last.replace(node) != Some(node) {
                    descend(doc, node, steps, visit);
                }
            }
        }
        _ => {}
    }
}

#[inline(always)]
pub(super) fn descend(
    doc: &Document,
    from: u32,
    steps: &[(Axis, NodeTest)],
    visit: &mut impl FnMut(u32),
) {
    let [
        (
            Axis::Attribute,
            NodeTest::Named {
                local: Some(name),
                namespace: None,
            },
        ),
    ] = steps
    else {
        return descend_far(doc, from, steps, visit);
    };
    for attribute in doc.attributes(from) {
        if doc.is_named(doc.slot(attribute), name) {
            visit(attribute);
        }
    }
}

fn descend_far(doc: &Document, from: u32, steps: &[(Axis, NodeTest)], visit: &mut impl FnMut(u32)) {
    match steps {
        [] => visit(from),
        [
            (
                Axis::Child,
                NodeTest::Named {
                    local: Some(name),
                    namespace: None,
                },
            ),
            rest @ ..,
        ] => {
            for child in doc.children(from) {
                if doc.is_named(doc.slot(child), name) && doc.slot(child).kind == Kind::Element {
                    descend(doc, child, rest, visit);
                }
            }
        }
        [(axis, test), rest @ ..] => {
            let _: ControlFlow<()> = along(doc, *axis, Node::at(from), |node| {
                if passes(doc, *axis, test, node) {
                    descend(doc, node.index, rest, visit);
                }
                ControlFlow::Continue(())
            });
        }
    }
}
