//! Dropping some of a run's publications, so that the rest still span its period.
//!
//! Time is cut into slots of equal length. Of snapshots, the last in each slot stays. Other
//! publications do not replace one another, so one stays if it is the last in its slot for any key.

use foldhash::HashMap;

use super::blocks::TimelineReader;
use super::runs::{Member, Run};
use crate::{Result, Span, Time};

/// Each is a multiple of the one before, so that what is thinned again stays evenly spaced.
const SPACINGS: [Span; 13] = [
    Span::seconds(1),
    Span::seconds(5),
    Span::seconds(15),
    Span::seconds(30),
    Span::minutes(1),
    Span::minutes(5),
    Span::minutes(15),
    Span::minutes(30),
    Span::hours(1),
    Span::hours(2),
    Span::hours(4),
    Span::hours(12),
    Span::days(1),
];

/// Rewriting a run is worth it if one in so many publications goes.
const WORTHWHILE_PART: usize = 4;

pub struct Thinning {
    pub run: Run,
    pub spacing: Span,
    pub dropped: Vec<Member>,
}

/// Thins a run to the finest spacing that makes a difference, if any does.
pub fn thin(run: Run) -> Result<Option<Thinning>> {
    let members = &run.contents.members;
    let needs = needs_of_members(&run)?;
    let is_worthwhile = |level: &usize| {
        let dropped = needs.iter().filter(|&need| need <= level).count();
        dropped > 0 && dropped * WORTHWHILE_PART >= members.len()
    };
    let Some(level) = (0..SPACINGS.len()).find(is_worthwhile) else {
        return Ok(None);
    };

    let is_kept: Vec<bool> = needs.iter().map(|&need| need > level).collect();
    let mut dropped = Vec::new();
    for (member, &is_kept) in members.iter().zip(&is_kept) {
        if !is_kept {
            dropped.push(*member);
        }
    }
    Ok(Some(Thinning {
        run: Run::rewrite(&[run], &is_kept)?,
        spacing: SPACINGS[level],
        dropped,
    }))
}

/// For each member, at how many of the spacings it stays, from the finest on.
fn needs_of_members(run: &Run) -> Result<Vec<usize>> {
    let members = &run.contents.members;
    let mut needs = vec![0; members.len()];
    if run.contents.is_of_snapshots {
        let places: Vec<usize> = (0..members.len()).collect();
        raise_needs(&mut needs, members, &places);
    } else {
        let mut reader = TimelineReader::new(&run.blocks);
        while let Some(timeline) = reader.next_timeline()? {
            let mut places = Vec::new();
            timeline.for_each(|entry| {
                places.push(entry.place);
                Ok(())
            })?;
            places.retain(|&place| place < members.len());
            raise_needs(&mut needs, members, &places);
        }
    }

    // The ends keep the run's span.
    if let Some(last) = members.len().checked_sub(1) {
        needs[0] = SPACINGS.len();
        needs[last] = SPACINGS.len();
    }
    keep_what_is_repeated(&mut needs, members);
    Ok(needs)
}

/// Of these members, each stays at the spacings at which the next lies in another slot.
fn raise_needs(needs: &mut [usize], members: &[Member], places: &[usize]) {
    for pair in places.windows(2) {
        let need = spacings_that_part(members[pair[0]].at, members[pair[1]].at);
        needs[pair[0]] = needs[pair[0]].max(need);
    }
    if let Some(&last) = places.last() {
        needs[last] = SPACINGS.len();
    }
}

fn spacings_that_part(first: Time, second: Time) -> usize {
    let parts = |spacing: &&Span| {
        let slot_of = |time: Time| time.millis().div_euclid(spacing.millis());
        slot_of(first) != slot_of(second)
    };
    SPACINGS.iter().take_while(parts).count()
}

/// A repeat has no content of its own, so the snapshot that it repeats stays as long.
fn keep_what_is_repeated(needs: &mut [usize], members: &[Member]) {
    let mut need_of_content: HashMap<i64, usize> = HashMap::default();
    for (member, &need) in members.iter().zip(needs.iter()) {
        if let Some(content) = member.repeats {
            let greatest = need_of_content.entry(content).or_default();
            *greatest = need.max(*greatest);
        }
    }
    for (member, need) in members.iter().zip(needs) {
        if let Some(&of_repeats) = need_of_content.get(&member.id) {
            *need = of_repeats.max(*need);
        }
    }
}
