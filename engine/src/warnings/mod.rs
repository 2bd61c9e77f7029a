//! A subscription that cannot see, or cannot tell, says so.
//!
//! [`Sight`] and [`Voice`] word a subscription's warning whenever it is asked for. Channels are
//! told of one just once, by [`Announcements`]: when the catalog changes who may read what, and
//! when a [`Trouble`] with the data has lasted.

mod access;
mod announcements;
mod sight;
mod trouble;
mod voice;

pub use access::changes_of_access;
pub use announcements::{Announcement, Announcements};
pub use sight::{Sight, ViewSight, views_to_look_at};
pub use trouble::{DataOrigin, FAILURES_TO_TELL, LASTING_TO_TELL, ToldOfTrouble, Trouble};
pub use voice::Voice;
