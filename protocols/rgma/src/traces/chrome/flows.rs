//! Turning flows into messages: one from each point of a flow to its next.

use std::collections::BTreeMap;

use super::event::{FlowStage, LinkId};
use super::remarks::Remarks;
use crate::traces::tables::{MessageRow, MessageSide};

const LONE_POINTS: &str = "flow events with no other end";

#[derive(Clone)]
pub(super) struct FlowPoint {
    pub process: String,
    pub name: String,
    pub time: f64,
    pub detail: Option<String>,
}

/// The point from which a flow's next message leaves.
struct FlowHead {
    point: FlowPoint,
    is_in_a_message: bool,
}

/// It must be given the points in the order of their times.
#[derive(Default)]
pub(super) struct Flows {
    heads: BTreeMap<LinkId, FlowHead>,
    /// Two clocks can disagree, so an end that has no start yet may still get one.
    early_ends: BTreeMap<LinkId, FlowPoint>,
    rows: Vec<MessageRow>,
}

impl Flows {
    pub fn add(&mut self, stage: FlowStage, id: LinkId, point: FlowPoint, remarks: &mut Remarks) {
        let sender = match self.heads.get_mut(&id) {
            Some(head) if stage != FlowStage::Start => {
                head.is_in_a_message = true;
                let sender = head.point.clone();
                // A long detail for each of many receivers would let a small file fill the memory.
                head.point.detail = None;
                Some(sender)
            }
            _ => None,
        };
        let is_in_a_message = sender.is_some();
        if let Some(sender) = sender {
            self.add_message(sender, point.clone());
        }

        match stage {
            FlowStage::Start | FlowStage::Step => {
                let head = FlowHead {
                    point,
                    is_in_a_message,
                };
                let replaced = self.heads.insert(id, head);
                if replaced.is_some_and(|head| !head.is_in_a_message) {
                    remarks.skip(LONE_POINTS);
                }
            }
            FlowStage::End | FlowStage::Branch if !is_in_a_message => {
                if self.early_ends.insert(id, point).is_some() {
                    remarks.skip(LONE_POINTS);
                }
            }
            FlowStage::End => {
                self.heads.remove(&id);
            }
            FlowStage::Branch => {}
        }
    }

    /// Gives two rows for each message.
    pub fn finish(mut self, remarks: &mut Remarks) -> Vec<MessageRow> {
        for (id, head) in std::mem::take(&mut self.heads) {
            match self.early_ends.remove(&id) {
                Some(end) => self.add_message(head.point, end),
                None if head.is_in_a_message => {}
                None => remarks.skip(LONE_POINTS),
            }
        }
        for _ in self.early_ends {
            remarks.skip(LONE_POINTS);
        }
        self.rows
    }

    fn add_message(&mut self, from: FlowPoint, to: FlowPoint) {
        let message = self.rows.len() / 2 + 1;
        for (side, point) in [(MessageSide::Send, from), (MessageSide::Receive, to)] {
            self.rows.push(MessageRow {
                message,
                side,
                process: point.process,
                name: point.name,
                occurred: point.time,
                detail: point.detail,
            });
        }
    }
}
