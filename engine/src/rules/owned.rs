//! A record as its owners may see it.
//!
//! **Invariant:** an [`OwnedRecord`] holds nothing of any other record. All that a non-reader is
//! shown or told of a view's data is made from those that are theirs.

use std::sync::Arc;

use xsieve_filter::{Document, Node, Records};

use super::context::read_key;
use super::stored::{Input, StoredRecord, read_stored};
use crate::catalog::{Catalog, OwnNames, OwnerNames, User, View};
use crate::keys::Key;
use crate::{Result, Time};

/// A record's event, without the view's fields.
pub(crate) struct OwnedRecord<'e> {
    view: &'e View,
    pub event: &'e Document,
    pub node: Node,
    pub names: OwnerNames,
}

impl<'e> OwnedRecord<'e> {
    /// Gives `None` if the record has no owner.
    pub fn new(view: &'e View, event: &'e Document, node: Node) -> Option<Self> {
        let names = view.owner_names(event, node);
        (!names.is_empty()).then_some(Self {
            view,
            event,
            node,
            names,
        })
    }

    /// An event has some of its ancestors' children for context. One that is named like the record,
    /// or has other owners, is no context, but somebody's record that `split` passes over.
    fn lookalikes(&self) -> Vec<Node> {
        let event = self.event;
        let mut context = Vec::new();
        let mut on_the_way = self.node;
        while let Some(ancestor) = event.parent(on_the_way) {
            context.extend(
                event
                    .elements_in(ancestor)
                    .filter(|&child| child != on_the_way),
            );
            on_the_way = ancestor;
        }

        let mut lookalikes = Vec::new();
        while let Some(element) = context.pop() {
            if self.is_lookalike(element) {
                lookalikes.push(element);
            } else {
                context.extend(event.elements_in(element));
            }
        }
        lookalikes
    }

    fn is_lookalike(&self, element: Node) -> bool {
        if self.event.local_name(element) == self.event.local_name(self.node) {
            return true;
        }
        let names = self.view.names_at(self.event, element);
        !names.is_empty() && names != self.names
    }

    pub fn to_stored(&self, key: Key, at: Time) -> StoredRecord {
        let lookalikes = self.lookalikes();
        StoredRecord {
            key,
            event: self.event.to_xml_without(|node| lookalikes.contains(&node)),
            depth: StoredRecord::depth_of(self.event, self.node),
            at,
        }
    }

    /// Gives the event as subscriptions see it, with the view's fields, and the record within it.
    /// It is `None` if that is the event itself.
    pub fn prepared(&self, at: Time) -> Result<Option<(Document, Node)>> {
        let view = self.view;
        if !self.lookalikes().is_empty() {
            return self.to_stored(None, at).parse_with_fields(view).map(Some);
        }
        let with_fields = view.with_fields(self.event, &[self.node])?;
        Ok(with_fields.map(|(event, records)| (event, records[0])))
    }
}

/// Visits each record of a stored publication that has an owner.
pub(crate) fn for_each_owned(
    view: &View,
    body: &[u8],
    at: Time,
    mut visit: impl FnMut(Key, OwnedRecord<'_>) -> Result,
) -> Result {
    let Some(split) = &view.split else {
        return Ok(());
    };
    let mut event = Document::default();
    for mut doc in read_stored(body)? {
        doc.set_time(at.seconds());
        let nodes = split.on(&doc).select(Node::ROOT).unwrap_or_default();
        let records = Records::new(&doc, &nodes);
        let mut key_rule = view.key.as_ref().map(|key| key.on(&doc));

        for (number, record) in records.nodes().enumerate() {
            let node = records.copy_event(number, &mut event);
            if let Some(owned) = OwnedRecord::new(view, &event, node)
                && let Ok(key) = read_key(key_rule.as_mut(), record)
            {
                visit(key, owned)?;
            }
        }
    }
    Ok(())
}

/// As much of a view's data as one user may see. Whatever reads the data for a user goes through
/// it.
#[derive(Clone)]
pub struct VisiblePart {
    pub view: Arc<View>,
    /// A reader has none, and sees everything.
    own_names: Option<Arc<OwnNames>>,
}

impl Catalog {
    pub fn visible_part(&self, user: &User, name: &str) -> Result<VisiblePart> {
        let view = self.visible_view(user, name)?.clone();
        let mut own_names = None;
        if !self.can_read(user, &view) {
            own_names = Some(Arc::new(self.own_names(user)));
        }
        Ok(VisiblePart { view, own_names })
    }
}

impl VisiblePart {
    pub fn is_everything(&self) -> bool {
        self.own_names.is_none()
    }

    pub fn own_names(&self) -> Option<&OwnNames> {
        self.own_names.as_deref()
    }

    /// For an owner, a publication is one document for each of their records. It may have none.
    pub fn of_publication(&self, body: Vec<u8>, at: Time) -> Result<Vec<u8>> {
        let Some(own_names) = &self.own_names else {
            return Ok(body);
        };
        let mut documents = Vec::new();
        for_each_owned(&self.view, &body, at, |_, owned| {
            if own_names.include_any(owned.names.iter()) {
                documents.extend(owned.to_stored(None, at).event.bytes());
                documents.push(b'\n');
            }
            Ok(())
        })?;
        Ok(documents)
    }

    pub fn of_records(&self, records: Vec<StoredRecord>) -> Result<Vec<StoredRecord>> {
        if self.is_everything() {
            return Ok(records);
        }
        let mut own = Vec::new();
        for record in records {
            own.extend(self.own_record(&record)?);
        }
        Ok(own)
    }

    /// Gives `None` unless the record names the user, or one of their teams.
    pub(crate) fn own_record(&self, record: &StoredRecord) -> Result<Option<StoredRecord>> {
        let (event, node) = record.parse()?;
        let Some(owned) = OwnedRecord::new(&self.view, &event, node) else {
            return Ok(None);
        };
        let Some(names_of_user) = self.own_names() else {
            return Ok(None);
        };
        let is_own = names_of_user.include_any(owned.names.iter());
        Ok(is_own.then(|| owned.to_stored(record.key.clone(), record.at)))
    }

    pub fn of_input(&self, input: Input, at: Time) -> Result<Input> {
        Ok(match input {
            Input::Snapshot(body) => Input::Snapshot(self.of_publication(body, at)?),
            Input::Records(records) => Input::Records(self.of_records(records)?),
        })
    }
}
