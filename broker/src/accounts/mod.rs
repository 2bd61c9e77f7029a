//! Who people are, and how they show it.

mod directory;
mod directory_accounts;
mod guessing;
mod invitations;
mod joining;
mod newcomers;
mod passwords;
mod provided;
mod rates;
mod rotation_spec;
mod rotations;
mod sent_forms;
mod sessions;
mod sign_in_links;
mod teams;
mod tokens;
mod users;
mod vouched;

pub use directory::{Directory, Principal};
pub use directory_accounts::DirectoryAccounts;
pub use invitations::{Invitation, InvitationInfo, Invitations};
pub use joining::{Accounts, Admission, NewAccount};
pub(crate) use newcomers::Newcomers;
pub use provided::ProvidedPerson;
pub use rates::RequestRates;
pub use rotation_spec::{OverrideSpec, RotationSpec};
pub use rotations::{RotationInfo, Rotations, ShiftCalendar, ShiftInfo};
pub use sent_forms::SentForms;
pub use sessions::Sessions;
pub use sign_in_links::SignInLinks;
pub use teams::{NewTeam, TeamInfo, TeamSpec, Teams};
pub(crate) use teams::{find_team, members_named, new_team, save_team};
pub use tokens::{TokenInfo, TokenSpec, Tokens};
pub use users::{NewUser, UserChange, Users};

/// The token in the settings belongs to the user of this name.
const ADMIN: &str = "admin";
