//! Tokens of every purpose. Only their hashes are stored.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Caller, Page, Paging, check_line};
use crate::ids::{digest, secret};
use crate::require;
use crate::store::codec::to_json;
use crate::store::{Batch, Row, Statement, sql};
use crate::{Broker, Error, Result, Span, Time, TokenId, UserId};

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct TokenSpec {
    pub name: String,
    /// With this or `scope`, the token can do nothing but publish there.
    pub view: Option<String>,
    pub scope: Option<String>,
    pub expire_after: Option<Span>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct TokenInfo {
    pub id: TokenId,
    pub name: String,
    pub view: Option<String>,
    pub scope: Option<String>,
    pub created_at: Time,
    pub expires_at: Option<Time>,
    /// Shown only when it is made.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub token: Option<String>,
}

/// What a bearer token proves: a user, perhaps only for publishing to one place.
#[derive(Clone)]
pub struct Credential {
    pub(super) caller: Caller,
    pub(super) view: Option<String>,
    pub(super) scope: Option<String>,
}

impl From<Caller> for Credential {
    fn from(caller: Caller) -> Self {
        Self {
            caller,
            view: None,
            scope: None,
        }
    }
}

impl TryFrom<Credential> for Caller {
    type Error = Error;

    fn try_from(credential: Credential) -> Result<Self> {
        match credential {
            Credential {
                caller,
                view: None,
                scope: None,
            } => Ok(caller),
            _ => Err(Error::forbidden("this token can only publish")),
        }
    }
}

/// A token that is not yet stored.
pub(super) struct Minted {
    pub secret: String,
    pub insert: Statement,
}

impl Broker {
    pub(super) fn mint(
        &self,
        id: TokenId,
        owner: UserId,
        purpose: &str,
        expires_at: Option<Time>,
        data: &impl Serialize,
    ) -> Minted {
        let secret = format!("xs_{}", secret());
        let insert = "INSERT INTO tokens (hash, id, owner, purpose, expires_at, data) VALUES (?, ?, ?, ?, ?, ?)";
        Minted {
            insert: sql!(
                insert,
                digest(&secret),
                id,
                owner,
                purpose,
                expires_at,
                to_json(data)
            ),
            secret,
        }
    }

    pub(super) fn mint_api_token(&self, owner: UserId, spec: TokenSpec) -> (TokenInfo, Statement) {
        let (
            now,
            TokenSpec {
                name,
                view,
                scope,
                expire_after,
            },
        ) = (self.now(), spec);
        let (id, expires_at) = (
            TokenId(self.ids.next(now)),
            expire_after.map(|span| now + span),
        );
        let info = TokenInfo {
            id,
            name,
            view,
            scope,
            created_at: now,
            expires_at,
            token: None,
        };
        let Minted { secret, insert } = self.mint(id, owner, "api", expires_at, &info);
        (
            TokenInfo {
                token: Some(secret),
                ..info
            },
            insert,
        )
    }

    /// The owner and data of a token that has not expired.
    pub(super) async fn find_token(&self, purpose: &str, secret: &str) -> Result<Option<Row>> {
        let find = "SELECT owner, data FROM tokens WHERE hash = ? AND purpose = ? AND (expires_at IS NULL OR expires_at > ?)";
        self.store
            .row(sql!(find, digest(secret), purpose, self.now()))
            .await
    }

    pub async fn authenticate(&self, token: &str) -> Result<Credential> {
        let refused = || Error::unauthenticated("the token is unknown, expired or revoked");
        // Comparing digests takes no longer for a better guess.
        if self
            .settings
            .admin_token
            .as_ref()
            .is_some_and(|own| digest(own) == digest(token))
        {
            return self
                .catalog()
                .await?
                .user_named("admin")
                .map(|user| Caller(user.clone()).into())
                .ok_or_else(refused);
        }
        let row = self.find_token("api", token).await?.ok_or_else(refused)?;
        let (user, TokenInfo { view, scope, .. }) = (UserId(row.number(0)?), row.json(1)?);
        let user = self
            .catalog()
            .await?
            .users
            .get(&user)
            .ok_or_else(refused)?
            .clone();
        self.count_request(Caller(user)).map(|caller| Credential {
            caller,
            view,
            scope,
        })
    }

    pub async fn create_token(&self, caller: &Caller, spec: TokenSpec) -> Result<TokenInfo> {
        require(!spec.name.trim().is_empty(), "a token needs a name")?;
        check_line("name", Some(&spec.name), 200)?;
        let (info, insert) = self.mint_api_token(caller.id(), spec);
        let mut batch = Batch::from(insert);
        batch.push(self.audit(
            Some(caller),
            "token.create",
            &info.id.to_string(),
            &info.name,
        ));
        self.store.write(batch).await.map(|()| info)
    }

    pub async fn tokens(&self, caller: &Caller, paging: &Paging) -> Result<Page<TokenInfo>> {
        let own = sql!(
            "SELECT data FROM tokens WHERE owner = ? AND purpose = 'api' ORDER BY id",
            caller.id()
        );
        let all: Vec<TokenInfo> = self.store.all(own, |row| row.json(0)).await?;
        paging.of(
            all.into_iter().filter(|token| paging.finds(&token.name)),
            |token| token.id,
        )
    }

    /// The sessions that were opened with it have its id, and end too.
    pub async fn revoke_token(&self, caller: &Caller, id: TokenId) -> Result {
        let mut batch = Batch::guarded(sql!(
            "DELETE FROM tokens WHERE owner = ? AND id = ?",
            caller.id(),
            id
        ));
        batch.push(self.audit(Some(caller), "token.revoke", &id.to_string(), ""));
        if self.store.try_write(batch).await? {
            Ok(())
        } else {
            Err(id.not_found())
        }
    }
}
