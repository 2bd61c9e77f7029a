//! A clock that stands still until the test moves it.

use std::sync::{Arc, Mutex};

use xsieve_engine::{Clock, Time};

use crate::{span, time};

pub struct TestClock(Mutex<ClockState>);

struct ClockState {
    now: Time,
    /// The clock showed this before a jump that the broker has yet to ask about.
    before_jump: Option<Time>,
}

impl TestClock {
    /// The clock starts at noon UTC on Monday, 5 January 2026.
    pub fn new() -> Arc<Self> {
        let state = ClockState {
            now: time("2026-01-05T12:00:00Z"),
            before_jump: None,
        };
        Arc::new(Self(Mutex::new(state)))
    }

    /// Lets a duration such as `90m` pass.
    pub fn advance(&self, duration: &str) {
        let mut state = self.0.lock().unwrap();
        state.now = state.now + span(duration);
    }

    /// Sets the clock, as an operator might. The broker notices a jump, and not time that passed.
    pub fn jump_to(&self, timestamp: &str) {
        let mut state = self.0.lock().unwrap();
        state.before_jump = Some(state.now);
        state.now = time(timestamp);
    }
}

impl Clock for TestClock {
    fn now(&self) -> Time {
        self.0.lock().unwrap().now
    }

    fn jump(&self) -> Option<(Time, Time)> {
        let mut state = self.0.lock().unwrap();
        let before = state.before_jump.take()?;
        Some((before, state.now))
    }
}
