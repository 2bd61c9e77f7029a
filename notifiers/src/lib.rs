//! Internal to xsieve: the channels that carry reports.
//!
//! A channel makes one attempt and says what came of it. Order, retries and the log belong to the
//! broker.

mod callbacks;
mod capabilities;
mod channel;
mod destination;
mod email;
mod feed;
mod report;
mod secrets;
mod text;
mod tls;
mod webhook;
mod wording;
mod xmpp;

pub use callbacks::{CallbackSettings, Callbacks};
pub use capabilities::{Capabilities, Choice, ConfiguredAddress, OPTIONAL_KINDS, Reach};
pub use channel::{Channel, Replies, label_by_host};
pub use destination::Destination;
pub use email::{Email, OAuthSettings, SmtpLogin, SmtpSettings};
pub use feed::{Feed, FeedFormat, FeedHead};
pub use report::{AccountEmail, Item, Message, OptOut, Purpose, Reading, Report};
pub use text::short_reply;
pub use tls::TlsMode;
pub use webhook::Webhook;
pub use wording::chat_text;
pub use xmpp::{Xmpp, XmppSettings};
pub use xsieve_engine::deliveries::Outcome;
pub use xsieve_engine::{Consumer, Layout, Severity, Status, SubscriptionState, WarningKind};
