//! How a view's history is packed, thinned and charted.
//!
//! The history answers two questions, and has a form for each:
//!
//! - *What was published?* A publication is stored as its differences from a **base**, which is an
//!   earlier publication of its scope. See `bases`.
//! - *What became of one record?* A **run** of a scope's publications is turned on its side: each
//!   key has a **timeline** of its successive events, and the timelines lie in **blocks**, in the
//!   order of their keys. A chart reads one block of each run. See `runs`, `blocks` and
//!   `timelines`.
//!
//! Both forms use the encoding in `delta`. Runs start short and are merged. `thinning` takes
//! publications out of a run, and so out of both forms.

mod bases;
mod blocks;
mod chart;
mod delta;
mod gaps;
mod gathering;
mod points;
mod resolution;
mod runs;
mod thinning;
mod timelines;

pub use bases::{Base, restore_publication, restored_size};
pub use blocks::Block;
pub use chart::{Chart, RecordHistory};
pub use gaps::mark_gaps;
pub use gathering::{RunBuilder, timeline_rule};
pub use points::{Point, Reduced, reduce};
pub use resolution::{Resolutions, Thinned, loss_by_thinning};
pub use runs::{Contents, Member, Run};
pub use thinning::{Thinning, thin};
