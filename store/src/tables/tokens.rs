//! `tokens`: secrets of every purpose. Only their digests are stored.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use xsieve_engine::codec::{read_json, to_json};
use xsieve_engine::ids::digest;
use xsieve_engine::{Result, TeamId, Time, TokenId, UserId};

use super::listing::escape_like;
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
    /// Its owner is the user whom it signs in.
    SignIn,
    /// Its owner is the user who made it, and its data is a [`BoardData`].
    Board,
}

impl TokenPurpose {
    fn name(self) -> &'static str {
        match self {
            Self::Api => "api",
            Self::Session => "session",
            Self::Invitation => "invitation",
            Self::Reset => "reset",
            Self::SignIn => "sign_in",
            Self::Board => "board",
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

#[derive(Serialize, Deserialize)]
pub struct BoardData {
    pub name: String,
    /// Without one, the board has all the alerts that its maker sees.
    pub team: Option<TeamId>,
    pub created_at: Time,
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

/// They come oldest first, without those that have expired.
pub async fn boards_made_by(store: &Store, makers: &[UserId], now: Time) -> Result<Vec<Token>> {
    let condition = "purpose = 'board' AND (expires_at IS NULL OR expires_at > ?) AND owner IN";
    let select = sql!(SELECT).then(sql!(condition, now));
    let rows = store.rows_among(select, makers).await?;
    let mut boards: Vec<Token> = rows.iter().map(read).collect::<Result<_>>()?;
    boards.sort_by_key(|board| board.id);
    Ok(boards)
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

pub fn revoke_boards_of_team(maker: UserId, team: TeamId) -> Statement {
    // A board's name cannot hold this text, as JSON would escape its quotes.
    let field = escape_like(&format!(r#""team":"{team}""#));
    let delete = "DELETE FROM tokens \
        WHERE owner = ? AND purpose = 'board' AND data LIKE ? ESCAPE '!'";
    sql!(delete, maker, format!("%{field}%"))
}

pub fn end_sessions_and_links(owner: UserId) -> Statement {
    sql!(
        "DELETE FROM tokens WHERE owner = ? AND purpose IN ('session', 'reset', 'sign_in')",
        owner
    )
}

/// These are the links that the user asked for, which no administrator made.
pub fn end_mailed_links(owner: UserId) -> Statement {
    let delete =
        "DELETE FROM tokens WHERE owner = ? AND purpose IN ('reset', 'sign_in') AND data = 'null'";
    sql!(delete, owner)
}

pub fn delete_all_of(owner: UserId) -> Statement {
    sql!("DELETE FROM tokens WHERE owner = ?", owner)
}

pub fn purge(now: Time) -> Statement {
    sql!("DELETE FROM tokens WHERE expires_at <= ?", now)
}
