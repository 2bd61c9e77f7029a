//! Packing the oldest publications of a scope's tail into a run.

use std::sync::Arc;

use xsieve_engine::catalog::View;
use xsieve_engine::codec::{compress, decompress};
use xsieve_engine::history::{Base, Resolutions, Run, RunBuilder, timeline_rule};
use xsieve_engine::{Result, Span};
use xsieve_store::tables::history::{self, PublicationId, ROW_BYTES, StoredPublication};
use xsieve_store::tables::history_bases::{self, StoredBase};
use xsieve_store::tables::history_runs::{self, NewRun, RunId};
use xsieve_store::tables::history_tails::{self, Tail, Unpacked};
use xsieve_store::{Batch, off_thread};

use super::Packer;

/// A chart has to parse all of a tail, so one is packed at either of these sizes.
const DUE_PUBLICATIONS: u64 = 64;
const DUE_BYTES: u64 = 2 << 20;

/// One step takes at most this much, which bounds its memory and its commit.
const MOST_PUBLICATIONS: usize = 512;
const MOST_BYTES: u64 = 8 << 20;

/// A publication alone is left as it is, since packing it would save nothing.
pub(super) fn is_due(tail: &Tail, room: u64) -> bool {
    let is_large = tail.publications > 1 && tail.bytes >= DUE_BYTES.min(room);
    is_large || tail.publications >= DUE_PUBLICATIONS
}

impl Packer {
    /// Says whether it packed anything.
    pub(super) async fn pack_tail(&self, view: &Arc<View>, scope: &str) -> Result<bool> {
        let store = &self.node.store;
        let unpacked = history_tails::oldest(store, view.name(), scope, MOST_PUBLICATIONS).await?;
        let mut publications = history::with_ids(store, &self.choose(&unpacked)).await?;
        publications.reverse();
        if publications.is_empty() {
            return Ok(false);
        }

        let packing = Packing {
            view: view.clone(),
            publications,
            base_lifetime: self.longest_span(),
            new_base_id: self.node.next_id(),
        };
        let last_base = history_bases::newest(store, view.name(), scope).await?;
        let (mut batch, run) = off_thread(move || packing.run(last_base)).await?;

        let new = NewRun {
            id: RunId(self.node.next_id()),
            view: view.name(),
            scope,
            rule: timeline_rule(view),
            resolutions: Resolutions::default(),
            run,
        };
        history_runs::insert(&mut batch, new);
        store.try_write(batch).await
    }

    /// The first of the publications that can be in one run.
    fn choose(&self, unpacked: &[Unpacked]) -> Vec<PublicationId> {
        let mut chosen = Vec::new();
        let mut bytes = 0;
        for publication in unpacked {
            if bytes >= MOST_BYTES || !self.may_span(unpacked[0].at, publication.at) {
                break;
            }
            bytes += publication.bytes;
            chosen.push(publication.id);
        }
        chosen
    }
}

struct Packing {
    view: Arc<View>,
    /// They are of one scope, and come oldest first.
    publications: Vec<StoredPublication>,
    base_lifetime: Span,
    new_base_id: i64,
}

impl Packing {
    /// Gives the run, and a batch that packs the rows of its members.
    fn run(&self, last_base: Option<StoredBase>) -> (Batch, Run) {
        let mut bases = Batch::default();
        let (base_id, base_xml) = self.choose_base(last_base, &mut bases).unzip();
        let base = base_xml.as_deref().map(Base::new);

        let mut batch = Batch::default();
        let mut builder = RunBuilder::new(self.view.clone());
        for publication in &self.publications {
            if builder.is_full() {
                break;
            }
            let mut member = publication.as_member();
            if publication.repeats.is_some() {
                batch.guard(history_tails::pack_whole(publication.id));
                builder.add(member, || publication.xml());
                continue;
            }

            // One that is damaged stays as it is, and must not hold up those after it.
            let xml = publication.xml();
            let differences = match (&base, &xml) {
                (Some(base), Ok(xml)) => Some(base.differences(xml)),
                _ => None,
            };
            match base_id.zip(differences) {
                Some((base_id, body)) if (body.len() as u64) < publication.stored_bytes => {
                    member.stored_bytes = body.len() as u64 + ROW_BYTES;
                    batch.guard(history_tails::pack_as_differences(
                        publication.id,
                        base_id,
                        body,
                    ));
                }
                _ => batch.guard(history_tails::pack_whole(publication.id)),
            }
            builder.add(member, || xml);
        }
        // The guards come first, as that is the order in which a view's deletion locks.
        batch.append(bases);
        (batch, builder.finish())
    }

    /// Keeps the scope's last base while it serves well, and else makes the first publication one.
    /// Gives its id and its XML.
    fn choose_base(
        &self,
        last_base: Option<StoredBase>,
        batch: &mut Batch,
    ) -> Option<(i64, Vec<u8>)> {
        let mut publications = self.publications.iter();
        let first = publications.find(|publication| publication.repeats.is_none())?;
        let xml = first.xml().ok()?;

        if let Some(base) = last_base
            && first.at - base.at <= self.base_lifetime
            && let Ok(base_xml) = decompress(&base.compressed)
        {
            let differences = Base::new(&base_xml).differences(&xml);
            let serves_well = differences.len() as u64 <= ROW_BYTES.max(first.stored_bytes / 2);
            if serves_well {
                batch.guard(history_bases::hold(base.id));
                return Some((base.id, base_xml));
            }
        }

        let base = StoredBase {
            id: self.new_base_id,
            at: first.at,
            compressed: compress(&xml),
        };
        batch.push(history_bases::insert(&first.view, &first.scope, base));
        Some((self.new_base_id, xml))
    }
}
