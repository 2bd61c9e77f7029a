//! The lines that have arrived and are not yet committed. Their memory is bounded.

use std::collections::VecDeque;
use std::net::IpAddr;
use std::sync::{Mutex, MutexGuard, PoisonError};

use tokio::sync::Notify;

const MOST_BYTES: usize = 16 << 20;
/// A line costs about this much beside its text.
const OVERHEAD_BYTES: usize = 64;
/// One publication takes at most this much, so that a flood leaves turns for other scopes.
const BATCH_BYTES: usize = 512 << 10;

#[derive(Clone)]
pub(super) struct ReceivedLine {
    pub sender: IpAddr,
    pub text: Vec<u8>,
}

impl ReceivedLine {
    fn size(&self) -> usize {
        self.text.len() + OVERHEAD_BYTES
    }
}

/// What was not taken since the last commit.
#[derive(Default)]
pub(super) struct Losses {
    pub datagrams: u64,
    pub connections: u64,
    /// This is the last sender that is in none of the networks.
    pub stranger: Option<IpAddr>,
}

#[derive(Default)]
struct Queue {
    lines: VecDeque<ReceivedLine>,
    bytes: usize,
    /// This many at the front are being committed.
    taken: usize,
    has_ever_had_a_line: bool,
    losses: Losses,
}

#[derive(Default)]
pub(super) struct Inbox {
    queue: Mutex<Queue>,
    arrived: Notify,
    made_room: Notify,
}

impl Inbox {
    fn queue(&self) -> MutexGuard<'_, Queue> {
        self.queue.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Gives the line back if there is no room.
    fn offer(&self, line: ReceivedLine) -> Result<(), ReceivedLine> {
        let mut queue = self.queue();
        if queue.bytes + line.size() > MOST_BYTES {
            return Err(line);
        }
        queue.bytes += line.size();
        queue.lines.push_back(line);
        queue.has_ever_had_a_line = true;
        self.arrived.notify_one();
        Ok(())
    }

    /// Nothing can slow the sender of datagrams, so what finds no room is dropped.
    pub fn add_or_drop(&self, line: ReceivedLine) {
        if self.offer(line).is_err() {
            self.queue().losses.datagrams += 1;
        }
    }

    pub async fn add_when_there_is_room(&self, mut line: ReceivedLine) {
        loop {
            let room = self.made_room.notified();
            let Err(refused) = self.offer(line) else {
                return;
            };
            line = refused;
            room.await;
        }
    }

    pub fn note_refused_connection(&self) {
        self.queue().losses.connections += 1;
    }

    pub fn note_stranger(&self, sender: IpAddr) {
        self.queue().losses.stranger = Some(sender);
    }

    /// The lines stay until [`Self::confirm`], so that a commit that fails loses none.
    pub fn next_batch(&self) -> Vec<ReceivedLine> {
        let mut queue = self.queue();
        let mut batch = Vec::new();
        let mut bytes = 0;
        for line in &queue.lines {
            if bytes >= BATCH_BYTES {
                break;
            }
            bytes += line.size();
            batch.push(line.clone());
        }
        queue.taken = batch.len();
        batch
    }

    pub fn confirm(&self) {
        let mut queue = self.queue();
        let taken = std::mem::take(&mut queue.taken);
        let freed: usize = queue.lines.drain(..taken).map(|line| line.size()).sum();
        queue.bytes -= freed;
        self.made_room.notify_waiters();
    }

    /// A stranger is remembered until some line is taken, as it may be why none is.
    pub fn take_losses(&self) -> Losses {
        let mut queue = self.queue();
        let losses = std::mem::take(&mut queue.losses);
        if !queue.has_ever_had_a_line {
            queue.losses.stranger = losses.stranger;
        }
        losses
    }

    pub fn has_ever_had_a_line(&self) -> bool {
        self.queue().has_ever_had_a_line
    }

    pub async fn wait_for_a_line(&self) {
        while self.queue().lines.is_empty() {
            self.arrived.notified().await;
        }
    }
}

#[cfg(test)]
mod tests {
    use std::net::Ipv4Addr;

    use futures_util::FutureExt;

    use super::*;

    fn line(text: u8) -> ReceivedLine {
        ReceivedLine {
            sender: Ipv4Addr::LOCALHOST.into(),
            text: vec![text; 1024 - OVERHEAD_BYTES],
        }
    }

    #[test]
    fn a_flood_drops_datagrams_and_holds_up_streams() {
        let inbox = Inbox::default();
        for _ in 0..MOST_BYTES / 1024 + 7 {
            inbox.add_or_drop(line(b'a'));
        }
        assert_eq!(inbox.take_losses().datagrams, 7);

        let mut waiting = Box::pin(inbox.add_when_there_is_room(line(b'b')));
        assert!(waiting.as_mut().now_or_never().is_none());
        assert_eq!(inbox.next_batch().len(), BATCH_BYTES / 1024);
        inbox.confirm();
        assert!(waiting.now_or_never().is_some());
    }

    #[test]
    fn a_batch_comes_again_until_it_is_confirmed() {
        let inbox = Inbox::default();
        inbox.add_or_drop(line(b'a'));
        assert_eq!(inbox.next_batch().len(), 1);
        assert_eq!(inbox.next_batch().len(), 1);

        inbox.add_or_drop(line(b'b'));
        inbox.confirm();
        let left: Vec<u8> = inbox.next_batch().iter().map(|line| line.text[0]).collect();
        assert_eq!(left, b"b");
    }
}
