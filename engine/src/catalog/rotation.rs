//! A team's rotation: who is on call when.

use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};

use crate::{Span, Time, UserId, WallTime, Zone};

/// Clocks change by an hour or two, and so by at most this many turns.
const MOST_TURNS_OFF: i64 = 3;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Rotation {
    /// They take their turns in this order. One person may have several.
    pub members: Vec<UserId>,
    /// It goes by the clock on the wall, so a week that has a change of the clocks is no 168 hours.
    pub period: Span,
    /// A turn of the first member starts then. The turns go on from there in both directions.
    pub hand_over: WallTime,
    pub zone: Zone,
    /// Where two overlap, the later in the list holds.
    pub overrides: Vec<Override>,
}

/// A period in which somebody stands in for whoever has the turn.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Override {
    pub user: UserId,
    pub from: WallTime,
    pub until: WallTime,
}

/// Who has the two duties. The catalog has this as of the last hand-over, so that a hand-over is
/// a change of the catalog like any other.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Duty {
    pub on_call: Option<UserId>,
    pub next: Option<UserId>,
}

/// A period in which one person is on call, or nobody.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Shift {
    pub user: Option<UserId>,
    pub starts_at: Time,
    pub ends_at: Time,
    pub is_override: bool,
}

/// A rotation, with the users who can be on call.
pub struct Roster<'a> {
    rotation: &'a Rotation,
    rules: TimeZone,
    is_available: Box<dyn Fn(UserId) -> bool + Send + Sync + 'a>,
}

impl<'a> Roster<'a> {
    /// The turn of somebody who is not available passes to the next who is.
    pub fn new(
        rotation: &'a Rotation,
        is_available: impl Fn(UserId) -> bool + Send + Sync + 'a,
    ) -> Self {
        Self {
            rotation,
            rules: rotation.zone.rules(),
            is_available: Box::new(is_available),
        }
    }

    pub fn duty_at(&self, time: Time) -> Duty {
        let mut in_order = self.members_from(self.turn_at(time));
        let scheduled = in_order.next();
        let on_call = self
            .override_at(time)
            .map(|standing_in| standing_in.user)
            .or(scheduled);
        // Whoever has found a stand-in is away, and so cannot be the next one either.
        let next = in_order.find(|&user| Some(user) != on_call && Some(user) != scheduled);
        Duty { on_call, next }
    }

    /// The shift at this time, and all later ones. There is no end to them.
    pub fn shifts_from(&self, time: Time) -> impl Iterator<Item = Shift> {
        let next = |shift: &Shift| {
            Some(self.shift_at(shift.ends_at)).filter(|next| next.ends_at > shift.ends_at)
        };
        std::iter::successors(Some(self.shift_at(time)), next)
    }

    pub fn shift_at(&self, time: Time) -> Shift {
        let overrides = &self.rotation.overrides[..];
        let (mut shift, interrupting) = match self.place_of_override_at(time) {
            Some(place) => (
                self.whole_override(&overrides[place]),
                &overrides[place + 1..],
            ),
            None => (self.whole_turn(self.turn_at(time)), overrides),
        };
        for other in interrupting
            .iter()
            .filter(|other| (self.is_available)(other.user))
        {
            let other = self.whole_override(other);
            if other.ends_at <= time {
                shift.starts_at = shift.starts_at.max(other.ends_at);
            } else {
                shift.ends_at = shift.ends_at.min(other.starts_at);
            }
        }
        shift
    }

    fn whole_turn(&self, turn: i64) -> Shift {
        Shift {
            user: self.members_from(turn).next(),
            starts_at: self.start_of(turn),
            ends_at: self.start_of(turn + 1),
            is_override: false,
        }
    }

    fn whole_override(&self, standing_in: &Override) -> Shift {
        Shift {
            user: Some(standing_in.user),
            starts_at: standing_in.from.in_zone(&self.rules),
            ends_at: standing_in.until.in_zone(&self.rules),
            is_override: true,
        }
    }

    fn override_at(&self, time: Time) -> Option<&Override> {
        self.rotation
            .overrides
            .get(self.place_of_override_at(time)?)
    }

    fn place_of_override_at(&self, time: Time) -> Option<usize> {
        self.rotation.overrides.iter().rposition(|standing_in| {
            let shift = self.whole_override(standing_in);
            (shift.starts_at..shift.ends_at).contains(&time)
                && (self.is_available)(standing_in.user)
        })
    }

    /// The turn that starts at `hand_over` is number 0.
    fn turn_at(&self, time: Time) -> i64 {
        let elapsed = time.millis().saturating_sub(self.start_of(0).millis());
        let estimate = elapsed.div_euclid(self.rotation.period.millis().max(1));
        let mut near = estimate - MOST_TURNS_OFF..=estimate + MOST_TURNS_OFF;
        near.rfind(|&turn| self.start_of(turn) <= time)
            .unwrap_or(estimate)
    }

    fn start_of(&self, turn: i64) -> Time {
        let later = Span(self.rotation.period.millis().saturating_mul(turn));
        self.rotation.hand_over.later_in(&self.rules, later)
    }

    /// Those who are available, from the one who has this turn, for one round.
    fn members_from(&self, turn: i64) -> impl Iterator<Item = UserId> {
        let members = &self.rotation.members;
        let first = turn.rem_euclid(members.len().max(1) as i64) as usize;
        let in_order = members[first..].iter().chain(&members[..first]);
        in_order.copied().filter(|&user| (self.is_available)(user))
    }
}
