//! The random keys at the end of the addresses that the broker gives out.
//!
//! A key cannot be guessed, so whoever knows an address that holds one may send there.

use std::fmt;

use serde::{Deserialize, Serialize};
use xsieve_broker::{Error, Result};
use xsieve_store::Value;

const DIGITS: usize = 32;

pub(crate) fn random_key() -> String {
    format!("{:0DIGITS$x}", rand::random::<u128>())
}

fn is_key(text: &str) -> bool {
    text.len() == DIGITS && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

macro_rules! key_type {
    ($(#[$doc:meta])* $name:ident, $thing:literal) => {
        $(#[$doc])*
        #[derive(Clone, Debug, Serialize, Deserialize)]
        pub(crate) struct $name(String);

        impl $name {
            pub fn random() -> Self {
                Self(random_key())
            }

            /// A path may hold anything, and only a well-formed key may reach the store.
            pub fn parse(text: &str) -> Result<Self> {
                if !is_key(text) {
                    return Err(Self::not_found());
                }
                Ok(Self(text.into()))
            }

            pub fn not_found() -> Error {
                Error::not_found($thing)
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                formatter.write_str(&self.0)
            }
        }

        impl From<&$name> for Value {
            fn from(key: &$name) -> Self {
                Self::from(&key.0)
            }
        }
    };
}

key_type! {
    /// Names a pull point.
    PullPointKey, "such pull point"
}

key_type! {
    /// Names a publisher's registration, and is no secret.
    RegistrationId, "such registration"
}

key_type! {
    /// Names the address to which a registered publisher sends.
    InboxKey, "such registration"
}
