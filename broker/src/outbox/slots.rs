//! Who may start an attempt now, so that one user's receivers cannot use up the slots of another's.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use xsieve_engine::catalog::Owner;

/// Each attempt may hold a connection, so they are bounded in all.
const MOST_IN_ALL: usize = 16_384;
/// Beyond this many in all, only users with a few attempts under way get another.
const CROWDED: usize = MOST_IN_ALL / 2;
const A_FEW: usize = 4;
const MOST_FOR_A_USER: usize = CROWDED / 2;
/// Channels whose last attempt failed leave room for their user's healthy ones.
const MOST_FOR_FAILING_CHANNELS: usize = MOST_FOR_A_USER / 4;

/// The attempts under way on one kind of channel.
#[derive(Default)]
pub(super) struct Slots(Mutex<Counts>);

#[derive(Default)]
struct Counts {
    in_all: usize,
    by_owner: HashMap<Owner, usize>,
}

/// It ends when it is dropped.
pub(super) struct Slot {
    slots: Arc<Slots>,
    owner: Owner,
}

impl Slots {
    pub(super) fn take(self: &Arc<Self>, owner: Owner, is_failing: bool) -> Option<Slot> {
        let mut counts = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let allowed = match counts.in_all {
            MOST_IN_ALL.. => 0,
            CROWDED.. => A_FEW,
            _ if is_failing => MOST_FOR_FAILING_CHANNELS,
            _ => MOST_FOR_A_USER,
        };
        if counts.by_owner.get(&owner).copied().unwrap_or(0) >= allowed {
            return None;
        }
        counts.in_all += 1;
        *counts.by_owner.entry(owner).or_default() += 1;
        Some(Slot {
            slots: self.clone(),
            owner,
        })
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        let mut counts = self.slots.0.lock().unwrap_or_else(PoisonError::into_inner);
        counts.in_all -= 1;
        let of_owner = counts.by_owner.entry(self.owner).or_insert(1);
        *of_owner -= 1;
        if *of_owner == 0 {
            counts.by_owner.remove(&self.owner);
        }
    }
}

#[cfg(test)]
mod tests {
    use xsieve_engine::UserId;

    use super::*;

    fn take_all(slots: &Arc<Slots>, user: i64, is_failing: bool) -> Vec<Slot> {
        std::iter::from_fn(|| slots.take(Owner::User(UserId(user)), is_failing)).collect()
    }

    #[test]
    fn users_who_take_all_that_they_can_leave_slots_for_others() {
        let slots = Arc::default();
        let greedy = [1, 2, 3].map(|user| take_all(&slots, user, false));
        assert_eq!(
            greedy.each_ref().map(Vec::len),
            [MOST_FOR_A_USER, MOST_FOR_A_USER, A_FEW]
        );
        drop(greedy);
        assert_eq!(take_all(&slots, 3, false).len(), MOST_FOR_A_USER);
    }

    #[test]
    fn failing_channels_leave_slots_for_their_users_healthy_ones() {
        let slots = Arc::default();
        let _failing = take_all(&slots, 1, true);
        assert!(slots.take(Owner::User(UserId(1)), false).is_some());
    }
}
