//! Ids: time-ordered integers inside, and opaque strings with a readable prefix outside.

use std::fmt;
use std::str::FromStr;
use std::sync::atomic::{AtomicI64, Ordering};

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use sha2::{Digest, Sha256};
use utoipa::ToSchema;

use crate::{Error, Time};

/// The digits leave out i, l, o and u, which are misread.
const DIGITS: &[u8; 32] = b"0123456789abcdefghjkmnpqrstvwxyz";
const BITS_PER_DIGIT: usize = 5;
const ID_DIGITS: usize = 13;
const CODE_DIGITS: usize = 5;

const NODE_BITS: u32 = 10;
const COUNTER_BITS: u32 = 11;

fn write_digits(number: i64, count: usize, out: &mut impl fmt::Write) -> fmt::Result {
    for position in (0..count).rev() {
        let digit = (number >> (BITS_PER_DIGIT * position)) as usize % DIGITS.len();
        out.write_char(DIGITS[digit].into())?;
    }
    Ok(())
}

fn read_digits(text: &str, count: usize) -> Option<i64> {
    if text.len() != count {
        return None;
    }
    let mut number: i64 = 0;
    for byte in text.bytes() {
        let digit = DIGITS.iter().position(|&known| known == byte)?;
        number = number.checked_mul(DIGITS.len() as i64)?;
        number = number.checked_add(digit as i64)?;
    }
    Some(number)
}

macro_rules! id {
    ($name:ident, $prefix:literal, $noun:literal $(, $reserved:ident = $word:literal)*) => {
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, ToSchema)]
        #[schema(value_type = String)]
        pub struct $name(pub i64);

        impl $name {
            /// A person who has pressed a button has never seen the id, and a program knows it.
            pub fn not_found(self) -> Error {
                Error::not_found(format!("such {}; it may have been deleted", $noun))
            }

            /// This is for one of several ids in a request, where the error must say which.
            pub fn not_found_among_others(self) -> Error {
                Error::not_found(format!("{} {self}; it may have been deleted", $noun))
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                $(if *self == Self::$reserved {
                    return f.write_str($word);
                })*
                f.write_str($prefix)?;
                write_digits(self.0, ID_DIGITS, f)
            }
        }

        impl FromStr for $name {
            type Err = Error;

            fn from_str(text: &str) -> Result<Self, Error> {
                $(if text == $word {
                    return Ok(Self::$reserved);
                })*
                let number = text
                    .strip_prefix($prefix)
                    .and_then(|digits| read_digits(digits, ID_DIGITS));
                number
                    .map(Self)
                    .ok_or_else(|| Error::not_found(format!("{} {text:?}", $noun)))
            }
        }

        impl Serialize for $name {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                if serializer.is_human_readable() {
                    serializer.collect_str(self)
                } else {
                    serializer.serialize_i64(self.0)
                }
            }
        }

        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                if !deserializer.is_human_readable() {
                    return i64::deserialize(deserializer).map(Self);
                }
                String::deserialize(deserializer)?
                    .parse()
                    .map_err(serde::de::Error::custom)
            }
        }
    };
}

id!(UserId, "usr_", "user");
id!(TeamId, "team_", "team");
id!(
    ChannelId,
    "ch_",
    "channel",
    ON_CALL = "@on-call",
    NEXT_ON_CALL = "@next-on-call"
);
id!(SubscriptionId, "sub_", "subscription");
id!(SilenceId, "sil_", "silence");
id!(AlertId, "al_", "alert");
id!(DeliveryId, "msg_", "delivery");
id!(TokenId, "tok_", "token");

/// A row of `events`, which is a block of them. It never shows outside, so it is stored as a plain number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct EventId(pub i64);

/// People know a view by its name. This tells it from an earlier view of that name.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ViewId(pub i64);

/// In a team's subscription, two ids stand for the channels of whoever has a duty at the time.
impl ChannelId {
    pub const ON_CALL: Self = Self(-1);
    pub const NEXT_ON_CALL: Self = Self(-2);

    pub fn is_duty(self) -> bool {
        self == Self::ON_CALL || self == Self::NEXT_ON_CALL
    }
}

impl AlertId {
    /// The greatest prime that fits five digits.
    pub const CODES: i64 = 33_554_393;

    /// A code is short enough to type in a chat, and nearly always unique among one user's open
    /// alerts.
    pub fn code(self) -> String {
        let mut code = String::new();
        // Writing to a string cannot fail.
        let _ = write_digits(self.0 % Self::CODES, CODE_DIGITS, &mut code);
        code
    }

    pub fn read_code(code: &str) -> Option<i64> {
        read_digits(&code.to_ascii_lowercase(), CODE_DIGITS)
    }
}

/// How many nodes the ids can tell apart.
pub const NODES: i64 = 1 << NODE_BITS;

/// Hands out ids: milliseconds, a counter, and in the last ten bits the number of this node.
pub struct Ids {
    last: AtomicI64,
    node: i64,
}

impl Ids {
    pub fn new(node: i64) -> Self {
        Self {
            last: AtomicI64::new(0),
            node,
        }
    }

    pub fn node(&self) -> i64 {
        self.node
    }

    pub fn next(&self, now: Time) -> i64 {
        self.last
            .fetch_max(now.0 << COUNTER_BITS, Ordering::Relaxed);
        let serial = self.last.fetch_add(1, Ordering::Relaxed);
        (serial << NODE_BITS) | self.node
    }
}

/// The least id that is made at this time or later.
pub fn first_id_at(time: Time) -> i64 {
    time.0
        .max(0)
        .saturating_mul(1 << (COUNTER_BITS + NODE_BITS))
}

/// 256 random bits, fit for a URL.
pub fn secret() -> String {
    BASE64_URL_SAFE_NO_PAD.encode(rand::random::<[u8; 32]>())
}

pub fn digest(data: impl AsRef<[u8]>) -> String {
    BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(data))
}
