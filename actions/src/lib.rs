//! Internal to xsieve: the channel that runs a command, or a statement of SQL.
//!
//! Only the configuration says what an action does. A channel names one, and what users and data
//! control reaches it as standard input or as bound parameters.

mod channel;
mod command;
mod parameters;
mod statement;

pub use channel::{Action, Actions, Effect};
pub use command::{CommandAction, CommandInput};
pub use parameters::Parameters;
pub use statement::SqlAction;
