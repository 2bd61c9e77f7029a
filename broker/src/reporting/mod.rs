//! From notices to reports.
//!
//! The [`Reporter`] takes the notices that wait for a channel, when their schedule allows. The
//! [`Composer`] makes a report of them that the channel can take, which is stored as a delivery. At
//! each attempt, the [`Renderer`] fills in its events and links.

mod comparison;
mod composer;
mod labelling;
mod live_alerts;
mod recall;
mod renderer;
mod reporter;

pub(crate) use composer::Composer;
pub(crate) use recall::open_counts;
pub(crate) use renderer::{Renderer, Rendering, ReportReader, readings};
pub(crate) use reporter::Reporter;
