//! What each kind of channel can do, and how it is offered.

/// These kinds need a section in the configuration. Each has the words that say so.
pub const OPTIONAL_KINDS: [(&str, &str); 3] = [
    (
        "email",
        "email is not set up: the configuration has no [smtp] section",
    ),
    (
        "xmpp",
        "Jabber is not set up: the configuration has no [xmpp] section",
    ),
    (
        "action",
        "actions are not set up: the configuration has no [[action]] section",
    ),
];

/// What the broker must know of a kind of channel.
#[derive(Clone, Copy, Debug)]
pub struct Capabilities {
    pub kind: &'static str,
    pub reach: Reach,
    pub max_items: u32,
    /// The first is the default.
    pub formats: &'static [&'static str],
    /// The form for a new channel offers these.
    pub choices: &'static [Choice],
    /// A link to reset a password may be sent this way.
    pub takes_password_resets: bool,
}

/// A kind of channel in one of its formats, as people know it.
#[derive(Clone, Copy, Debug)]
pub struct Choice {
    pub label: &'static str,
    pub format: Option<&'static str>,
}

impl Choice {
    pub const fn usual(label: &'static str) -> Self {
        Self {
            label,
            format: None,
        }
    }

    pub const fn of_format(format: &'static str, label: &'static str) -> Self {
        Self {
            label,
            format: Some(format),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    /// It reaches a person, who must confirm the address first.
    Personal,
    /// It reaches a program: signed with a secret, with events, and in parts when large.
    Callback,
    /// It is fetched from a secret link, so there is nothing to send.
    Fetched,
    /// It does something on the broker's own side. It is told as a callback is, but has no secret.
    Action,
}

impl Reach {
    pub fn is_program(self) -> bool {
        matches!(self, Self::Callback | Self::Action)
    }
}

/// One of the addresses of a kind of channel that takes only those of the configuration.
#[derive(Clone, Debug)]
pub struct ConfiguredAddress {
    pub address: String,
    /// These users and teams may use it, and so may administrators.
    pub users: Vec<String>,
    /// Its channels have this format.
    pub format: &'static str,
}
