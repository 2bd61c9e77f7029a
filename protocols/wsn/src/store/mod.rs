//! All SQL of WS-Notification, as named operations on its three tables.

pub(crate) mod publishers;
pub(crate) mod pull_points;
