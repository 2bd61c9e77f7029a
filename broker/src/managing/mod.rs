//! What users define: views, subscriptions, channels and silences.
//!
//! Each component checks a request, has the `Editor` change the catalog, and describes the result.

mod channels;
mod consumers;
mod for_owners;
mod silence_spec;
mod silences;
mod subscriptions;
mod suggestions;
mod view_info;
mod views;

pub use channels::{ChannelInfo, Channels};
pub use consumers::{ConsumerSubscription, Consumers, ViewPathInfo};
pub use for_owners::ForOwners;
pub use silence_spec::SilenceSpec;
pub use silences::{SilenceInfo, Silences};
pub use subscriptions::{SubscriptionInfo, Subscriptions};
pub use view_info::{ScopeInfo, ViewInfo};
pub use views::{Loss, Views};
