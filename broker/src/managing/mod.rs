//! What users define: views, subscriptions, channels and silences.
//!
//! Each component checks a request, has the `Editor` change the catalog, and describes the result.

mod channel_edits;
mod channels;
mod consumers;
mod for_owners;
mod imports;
mod silence_doubts;
mod silence_spec;
mod silences;
mod subscriptions;
mod suggestions;
mod view_info;
mod views;

pub(crate) use channel_edits::{CheckedChannel, count_confirmation};
pub use channels::{ChannelInfo, Channels};
pub use consumers::{ConsumerSubscription, Consumers, ViewPathInfo};
pub use for_owners::ForOwners;
pub use imports::Imported;
pub(crate) use silence_doubts::doubts_about;
pub use silence_spec::SilenceSpec;
pub use silences::{SilenceGroup, SilenceInfo, Silences};
pub use subscriptions::{SubscriptionInfo, Subscriptions};
pub use view_info::{ScopeInfo, ViewInfo};
pub use views::{Loss, Views};
pub(crate) use views::{delete_view, editable as editable_view, spec_for_put};
