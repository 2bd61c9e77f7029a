//! What nearly every component stands on. Nothing here knows of any other folder.

pub mod caller;
pub mod catalog_cache;
pub mod channel_kinds;
pub mod counters;
pub mod journal;
pub mod lease;
pub mod link_signer;
pub mod minting;
pub mod node;
pub mod own_view;
pub mod page;
pub(crate) mod proven_sync;
pub mod queueing;
pub(crate) mod semaphores;
pub mod settings;
pub mod site_directory;
pub mod source_directory;
pub mod throttle;
pub mod under_way;
pub(crate) mod user_news;
