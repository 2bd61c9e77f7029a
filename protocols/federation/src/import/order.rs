//! From messages that may be repeated, forged or missing, to whole publications in order, each
//! once.

use serde::{Deserialize, Serialize};
use xsieve_broker::{LinkProgress, Time};

use crate::wire::{Head, Label, digest};

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Position {
    /// Tells a stream from a later one of the same name.
    pub stream_created: String,
    /// No message up to this one is needed again.
    pub sequence: u64,
    /// Where messages began to be refused. A new reader starts there, as it may have been given the
    /// right key.
    pub refused_after: Option<u64>,
    /// These three are of the last publication, and were signed, so no relay can move them.
    numbered_at: Time,
    number: i64,
    published_at: Time,
    #[serde(flatten)]
    pub progress: LinkProgress,
}

pub(super) enum Arrival {
    Whole(Box<Label>, Vec<u8>),
    Trouble(String),
}

/// The publication whose parts are coming in, and where its first part is in the stream.
#[derive(Default)]
pub(super) struct Assembly(Option<(Label, Vec<u8>, u64)>);

fn rank(label: &Label) -> (Time, i64) {
    (label.numbered_at, label.number)
}

impl Position {
    fn pass(&mut self, label: &Label) -> Option<Arrival> {
        let (missed, since) = (
            label.number.saturating_sub(self.number + 1),
            self.published_at,
        );
        self.refused_after = None;
        let has_gap = self.number > 0 && missed > 0;
        (self.numbered_at, self.number, self.published_at) =
            (label.numbered_at, label.number, label.published_at);
        has_gap.then(|| {
            self.progress.missed = self.progress.missed.saturating_add(missed as u64);
            let (site, until) = (&label.from.site, label.published_at);
            Arrival::Trouble(format!(
                "missed {missed} of the publications that {site} made between {since} and {until}"
            ))
        })
    }
}

impl Assembly {
    /// `part` is `None` for a message that the site did not sign.
    pub fn take(
        &mut self,
        sequence: u64,
        part: Option<(Head, &[u8])>,
        limit: usize,
        position: &mut Position,
    ) -> Vec<Arrival> {
        let arrivals = match part {
            Some((head, _)) if rank(&head.label) <= (position.numbered_at, position.number) => {
                Vec::new()
            }
            Some((Head { label, .. }, _)) if label.bytes > limit => {
                position.progress.missed += 1;
                self.0 = None;
                let refusal = format!(
                    "a publication of {} bytes was refused (limits.publication_bytes)",
                    label.bytes
                );
                position
                    .pass(&label)
                    .into_iter()
                    .chain([Arrival::Trouble(refusal)])
                    .collect()
            }
            Some((head, bytes)) => match self.add(sequence, head, bytes) {
                Some((label, xml)) => position
                    .pass(&label)
                    .into_iter()
                    .chain([Arrival::Whole(Box::new(label), xml)])
                    .collect(),
                None => Vec::new(),
            },
            None => {
                position.refused_after.get_or_insert(position.sequence);
                vec![Arrival::Trouble(format!(
                    "message {sequence} was refused, as none of public_keys signed it"
                ))]
            }
        };
        position.sequence = self.0.as_ref().map_or(sequence, |begun| begun.2 - 1);
        arrivals
    }

    fn add(
        &mut self,
        sequence: u64,
        Head { label, offset }: Head,
        bytes: &[u8],
    ) -> Option<(Label, Vec<u8>)> {
        // It may be sent again with other content, if the filter changed in between.
        let replaces = |begun: &Label| *begun != label && rank(begun) <= rank(&label);
        if offset == 0 && self.0.as_ref().is_none_or(|begun| replaces(&begun.0)) {
            self.0 = Some((label.clone(), Vec::new(), sequence));
        }
        let (_, xml, _) = self.0.as_mut().filter(|begun| begun.0 == label)?;
        xml.extend_from_slice(bytes.get(xml.len().checked_sub(offset)?..)?);
        let (label, xml, _) = self.0.take_if(|begun| begun.1.len() >= label.bytes)?;
        (digest(&xml) == label.sha256).then_some((label, xml))
    }
}

#[cfg(test)]
mod tests {
    use xsieve_broker::{Mode, Span};

    use super::*;
    use crate::Address;

    /// Each message is the time of its numbering, its number and its part, of the two parts of
    /// `abcd`. Number 0 is forged.
    fn read(messages: &[(i64, i64, usize)]) -> (String, u64) {
        let (mut assembly, mut position, mut told) =
            (Assembly::default(), Position::default(), Vec::new());
        for (&(second, number, part), sequence) in messages.iter().zip(1..) {
            let at = Time::default() + Span::seconds(second);
            let label = Label {
                from: Address::new("north", "v").unwrap(),
                number,
                numbered_at: at,
                published_at: at,
                scope: String::new(),
                mode: Mode::Stream,
                route: Vec::new(),
                bytes: 4,
                sha256: digest(b"abcd"),
            };
            let part = (number > 0).then(|| {
                (
                    Head {
                        label,
                        offset: 2 * part,
                    },
                    &b"abcd"[2 * part..][..2],
                )
            });
            told.extend(
                assembly
                    .take(sequence, part, 100, &mut position)
                    .into_iter()
                    .map(|own| match own {
                        Arrival::Whole(label, _) => label.number.to_string(),
                        Arrival::Trouble(cause) => {
                            cause.split(' ').take(2).collect::<Vec<_>>().join(" ")
                        }
                    }),
            );
        }
        (told.join(", "), position.sequence)
    }

    #[test]
    fn repeats_and_replays_are_dropped() {
        let messages = [
            (1, 1, 0),
            (1, 1, 0),
            (1, 1, 1),
            (1, 1, 1),
            (1, 2, 0),
            (1, 1, 0),
            (1, 1, 1),
            (1, 2, 1),
        ];
        assert_eq!(read(&messages), ("1, 2".into(), 8));
    }

    #[test]
    fn a_publication_with_a_part_missing_is_missed_whole() {
        let messages = [
            (1, 1, 0),
            (1, 1, 1),
            (1, 2, 0),
            (1, 3, 1),
            (1, 4, 0),
            (1, 4, 1),
        ];
        assert_eq!(read(&messages).0, "1, missed 2, 4");
    }

    #[test]
    fn the_position_stays_before_a_publication_that_has_begun() {
        assert_eq!(
            read(&[(1, 1, 0), (1, 1, 1), (1, 2, 0), (0, 0, 0)]),
            ("1, message 4".into(), 2)
        );
    }

    #[test]
    fn a_site_that_was_restored_is_heard_and_its_earlier_life_is_not() {
        assert_eq!(
            read(&[
                (1, 7, 0),
                (1, 7, 1),
                (5, 3, 0),
                (5, 3, 1),
                (1, 7, 0),
                (1, 7, 1)
            ])
            .0,
            "7, 3"
        );
    }
}
