//! `tokens`: secrets of every purpose. Only their digests are stored.

use serde::Serialize;
use serde::de::DeserializeOwned;
use xsieve_engine::codec::{read_json, to_json};
use xsieve_engine::ids::digest;
use xsieve_engine::{Result, Time, TokenId, UserId};

use crate::{Batch, Row, Statement, Store, sql};

const SELECT: &str = "SELECT id, owner, expires_at, data FROM tokens WHERE";

#[derive(Clone, Copy, PartialEq)]
pub enum TokenPurpose {
    Api,
    /// A session that an API token opened has that token's id.
    Session,
    /// Its owner is the administrator who made it.
    Invitation,
    /// Its owner is the user whose password it sets, and its data is its maker or null.
    Reset,
}

impl TokenPurpose {
    fn name(self) -> &'static str {
        match self {
            Self::Api => "api",
            Self::Session => "session",
            Self::Invitation => "invitation",
            Self::Reset => "reset",
        }
    }
}

pub struct Token {
    pub id: TokenId,
    pub owner: UserId,
    pub expires_at: Option<Time>,
    data: String,
}

impl Token {
    pub fn new(
        id: TokenId,
        owner: UserId,
        expires_at: Option<Time>,
        data: &impl Serialize,
    ) -> Self {
        Self {
            id,
            owner,
            expires_at,
            data: to_json(data),
        }
    }

    /// The type depends on the token's purpose.
    pub fn data<T: DeserializeOwned>(&self) -> Result<T> {
        read_json(&self.data)
    }
}

fn read(row: &Row) -> Result<Token> {
    Ok(Token {
        id: row.read("id")?,
        owner: row.read("owner")?,
        expires_at: row.read("expires_at")?,
        data: row.read("data")?,
    })
}

/// A token that has expired is not found.
pub async fn find(
    store: &Store,
    purpose: TokenPurpose,
    secret: &str,
    now: Time,
) -> Result<Option<Token>> {
    let condition = "hash = ? AND purpose = ? AND (expires_at IS NULL OR expires_at > ?)";
    let condition = sql!(condition, digest(secret), purpose.name(), now);
    store.look_up(sql!(SELECT).then(condition), read).await
}

/// They come oldest first.
pub async fn api_tokens_of(store: &Store, owner: UserId) -> Result<Vec<Token>> {
    let condition = sql!("owner = ? AND purpose = 'api' ORDER BY id", owner);
    store.all(sql!(SELECT).then(condition), read).await
}

/// The tokens of a purpose that will expire, and have not yet.
pub async fn unexpired(store: &Store, purpose: TokenPurpose, now: Time) -> Result<Vec<Token>> {
    let condition = sql!("purpose = ? AND expires_at > ?", purpose.name(), now);
    store.all(sql!(SELECT).then(condition), read).await
}

pub fn insert(purpose: TokenPurpose, secret: &str, token: Token) -> Statement {
    let insert = "INSERT INTO tokens (hash, id, owner, purpose, expires_at, data) \
        VALUES (?, ?, ?, ?, ?, ?)";
    sql!(
        insert,
        digest(secret),
        token.id,
        token.owner,
        purpose.name(),
        token.expires_at,
        token.data
    )
}

pub fn use_up(secret: &str) -> Statement {
    sql!("DELETE FROM tokens WHERE hash = ?", digest(secret))
}

/// The sessions that were opened with the token end too.
pub fn revoke(owner: UserId, id: TokenId) -> Statement {
    sql!("DELETE FROM tokens WHERE owner = ? AND id = ?", owner, id)
}

/// A link is an invitation or a reset.
pub fn withdraw_link(id: TokenId) -> Statement {
    sql!(
        "DELETE FROM tokens WHERE purpose IN ('invitation', 'reset') AND id = ?",
        id
    )
}

pub fn withdraw_links_made_by(batch: &mut Batch, maker: UserId) {
    batch.push(sql!(
        "DELETE FROM tokens WHERE purpose = 'invitation' AND owner = ?",
        maker
    ));
    batch.push(sql!(
        "DELETE FROM tokens WHERE purpose = 'reset' AND data = ?",
        to_json(&maker)
    ));
}

pub fn end_sessions_and_resets(owner: UserId) -> Statement {
    sql!(
        "DELETE FROM tokens WHERE owner = ? AND purpose IN ('session', 'reset')",
        owner
    )
}

pub fn delete_all_of(owner: UserId) -> Statement {
    sql!("DELETE FROM tokens WHERE owner = ?", owner)
}

pub fn purge(now: Time) -> Statement {
    sql!("DELETE FROM tokens WHERE expires_at <= ?", now)
}
