//! What a report holds, when it is due, and how it is fitted to its channel.
//!
//! | Step | Module |
//! |---|---|
//! | When is the next report due? | `timing`, `audience` |
//! | Which of the waiting notices can be told now? | `waiting`, `holding` |
//! | How do they fit the channel? | `fold`, `labels`, `cut`, `overflow` |
//! | What has the channel missed, and how is that made up for? | `arrears`, `catch_up`, `corrections`, `portions` |
//! | How do people read its numbers? | `figures` |

mod arrears;
mod audience;
mod catch_up;
mod content;
mod corrections;
mod cut;
mod debts;
mod dismissals;
mod figures;
mod fold;
mod holding;
mod labels;
mod overflow;
mod portions;
mod stored_alert;
mod timing;
mod waiting;

pub use arrears::{Arrears, OwedReports, Repeats};
pub use catch_up::{Amendment, news_alone, next_catch_up};
pub use content::{Content, Entry, LeftOut, Omitted};
pub use corrections::{ChannelNews, FirstNews};
pub use cut::{PART_ITEMS, part_length};
pub use debts::Debt;
pub use figures::Figures;
pub use holding::{HeldNotices, NoticeSorter, SilenceMarks, SortedNotices, sum_up_released};
pub use labels::Labels;
pub use overflow::Overflow;
pub use portions::{Portion, Portions};
pub use stored_alert::StoredAlert;
pub use timing::{Frequency, Zone};
pub use waiting::{
    NoticeSequence, WaitingNotices, alerts_only_reminded_of, drop_disowned, keep_reminders_of,
};
