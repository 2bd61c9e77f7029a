//! Application traces, after GRM and PROVE.
//!
//! A trace is the rows of four standard tables that have its name in the column `Trace`. This
//! module only registers producers, inserts rows and asks queries, as any client could, so R-GMA's
//! rules of access, retention and archiving hold for traces as they are.
//!
//! | Module | Job |
//! |---|---|
//! | `tables` | The four tables, and their rows |
//! | `producing` | Making and deleting a trace's producer |
//! | `listing` | Which traces there are, and where each spent its time |
//! | `chrome`, `importing` | Reading Chrome's trace-event JSON; storing it as a trace |

mod chrome;
mod importing;
mod listing;
mod producing;
mod tables;

pub use importing::{ImportedTrace, SkippedEvents, name_from_file};
pub use listing::{RegionTime, TraceInfo, TraceState, TraceSummary};
pub use producing::{StartedTrace, TraceSpec};
