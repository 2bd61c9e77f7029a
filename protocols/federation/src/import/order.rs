//! From messages that may be repeated, forged or missing, to whole publications in order, each
//! once.
//!
//! The position never passes the first part of an unfinished publication, as its parts are held
//! only in memory. If messages 1 and 2 make up one publication and message 3 begins the next, the
//! position stays at 2, and a reader that starts again is given message 3 again.

use super::position::{ImportPosition, ImportProblem};
use crate::wire::{Label, PartHeader, digest};

/// One message of the stream.
pub(super) struct StreamMessage<'m> {
    pub sequence: u64,
    /// This is `None` if the site did not sign the message.
    pub header: Option<PartHeader>,
    pub bytes: &'m [u8],
}

pub(super) struct WholePublication {
    pub label: Label,
    pub xml: Vec<u8>,
}

/// What one message brought. The problems come before the publication.
#[derive(Default)]
pub(super) struct Arrival {
    pub problems: Vec<ImportProblem>,
    pub publication: Option<WholePublication>,
}

#[derive(Default)]
pub(super) struct Assembly {
    unfinished: Option<Unfinished>,
}

/// The publication whose parts are coming in.
struct Unfinished {
    label: Label,
    xml: Vec<u8>,
    first_sequence: u64,
}

impl Assembly {
    pub fn receive(
        &mut self,
        message: StreamMessage<'_>,
        max_bytes: usize,
        position: &mut ImportPosition,
    ) -> Arrival {
        let sequence = message.sequence;
        let mut arrival = Arrival::default();
        match message.header {
            None => {
                position.refused_after.get_or_insert(position.sequence);
                arrival.problems.push(ImportProblem::Unsigned { sequence });
            }
            // The message is a repeat or a replay.
            Some(header) if position.has_passed(&header.label) => {}
            Some(header) if header.label.bytes > max_bytes => {
                let bytes = header.label.bytes;
                self.unfinished = None;
                position.progress.missed += 1;
                arrival.problems.extend(position.pass(&header.label));
                arrival.problems.push(ImportProblem::TooLarge { bytes });
            }
            Some(header) => {
                if let Some(whole) = self.add_part(sequence, &header, message.bytes) {
                    arrival.problems.extend(position.pass(&whole.label));
                    arrival.publication = Some(whole);
                }
            }
        }

        position.sequence = match &self.unfinished {
            Some(unfinished) => unfinished.first_sequence.saturating_sub(1),
            None => sequence,
        };
        arrival
    }

    /// Gives the publication if this part completes it.
    fn add_part(
        &mut self,
        sequence: u64,
        header: &PartHeader,
        bytes: &[u8],
    ) -> Option<WholePublication> {
        if header.offset == 0 && self.gives_way_to(&header.label) {
            self.unfinished = Some(Unfinished {
                label: header.label.clone(),
                xml: Vec::new(),
                first_sequence: sequence,
            });
        }

        let unfinished = self.unfinished.as_mut()?;
        if unfinished.label != header.label {
            return None;
        }
        // A part that follows a gap is of no use, and a repeated one adds only what is new in it.
        let already_held = unfinished.xml.len().checked_sub(header.offset)?;
        let new_bytes = bytes.get(already_held..)?;
        unfinished.xml.extend_from_slice(new_bytes);
        if unfinished.xml.len() < header.label.bytes {
            return None;
        }

        let Unfinished { label, xml, .. } = self.unfinished.take()?;
        if digest(&xml) != label.sha256 {
            return None;
        }
        Some(WholePublication { label, xml })
    }

    /// A later publication replaces the unfinished one. So does the same one with other content,
    /// which is sent if the exporter's filter changed in between.
    fn gives_way_to(&self, new: &Label) -> bool {
        let Some(Unfinished { label: old, .. }) = &self.unfinished else {
            return true;
        };
        let is_earlier = (new.numbered_at, new.number) < (old.numbered_at, old.number);
        new != old && !is_earlier
    }
}

#[cfg(test)]
mod tests {
    use xsieve_broker::{Mode, Span, Time};

    use super::*;
    use crate::Address;

    /// Every publication has this content, in two parts.
    const CONTENT: &[u8] = b"abcd";
    const PART_BYTES: usize = 2;

    /// An importer, and what has come out of it.
    #[derive(Default)]
    struct Importer {
        assembly: Assembly,
        position: ImportPosition,
        last_sequence: u64,
        numbered_at: Time,
        published: Vec<i64>,
        problems: Vec<ImportProblem>,
    }

    impl Importer {
        fn receive(&mut self, header: Option<PartHeader>, bytes: &[u8]) {
            self.last_sequence += 1;
            let message = StreamMessage {
                sequence: self.last_sequence,
                header,
                bytes,
            };
            let arrival = self.assembly.receive(message, 100, &mut self.position);
            self.problems.extend(arrival.problems);
            if let Some(whole) = arrival.publication {
                self.published.push(whole.label.number);
            }
        }

        fn part(&mut self, number: i64, offset: usize) {
            let label = Label {
                from: Address::new("north", "v").unwrap(),
                number,
                numbered_at: self.numbered_at,
                published_at: self.numbered_at,
                scope: String::new(),
                mode: Mode::Stream,
                route: Vec::new(),
                bytes: CONTENT.len(),
                sha256: digest(CONTENT),
                deleted: false,
            };
            let bytes = &CONTENT[offset..offset + PART_BYTES];
            self.receive(Some(PartHeader { label, offset }), bytes);
        }

        fn first_part(&mut self, number: i64) {
            self.part(number, 0);
        }

        fn second_part(&mut self, number: i64) {
            self.part(number, PART_BYTES);
        }

        fn whole(&mut self, number: i64) {
            self.first_part(number);
            self.second_part(number);
        }
    }

    #[test]
    fn repeats_and_replays_are_dropped() {
        let mut importer = Importer::default();
        importer.first_part(1);
        importer.whole(1);
        importer.second_part(1);
        importer.first_part(2);
        importer.whole(1);
        importer.second_part(2);

        assert_eq!(importer.published, [1, 2]);
        assert!(importer.problems.is_empty());
        assert_eq!(importer.position.sequence, 8);
    }

    #[test]
    fn a_publication_with_a_part_missing_is_missed_whole() {
        let mut importer = Importer::default();
        importer.whole(1);
        importer.first_part(2);
        importer.second_part(3);
        importer.whole(4);

        assert_eq!(importer.published, [1, 4]);
        assert!(matches!(
            importer.problems[..],
            [ImportProblem::Missed { count: 2, .. }]
        ));
    }

    #[test]
    fn the_position_stays_before_a_publication_that_has_begun() {
        let mut importer = Importer::default();
        importer.whole(1);
        importer.first_part(2);
        importer.receive(None, b"unsigned");

        assert_eq!(importer.published, [1]);
        assert!(matches!(
            importer.problems[..],
            [ImportProblem::Unsigned { sequence: 4 }]
        ));
        assert_eq!(importer.position.sequence, 2);
    }

    #[test]
    fn a_site_that_was_restored_is_heard_and_its_earlier_life_is_not() {
        let mut importer = Importer::default();
        let before_restore = importer.numbered_at;
        importer.whole(7);

        importer.numbered_at = before_restore + Span::seconds(4);
        importer.whole(3);

        importer.numbered_at = before_restore;
        importer.whole(7);

        assert_eq!(importer.published, [7, 3]);
        assert!(importer.problems.is_empty());
    }
}
