//! API tokens.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use xsieve_engine::catalog::Catalog;
use xsieve_engine::ids::digest;
use xsieve_engine::{Error, Result, Span, Time, TokenId, UserId, check_line, require};
use xsieve_store::tables::tokens::{self, Token, TokenPurpose};
use xsieve_store::{Batch, Statement};

use super::ADMIN;
use super::rates::RequestRates;
use crate::base::caller::{Caller, Credential};
use crate::base::catalog_cache::CatalogCache;
use crate::base::minting::mint;
use crate::base::node::Node;
use crate::base::page::{Page, Paging};
use crate::publishing::writable_view;

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct TokenSpec {
    pub name: String,
    /// With this or `scope`, the token can do nothing but publish there.
    pub view: Option<String>,
    pub scope: Option<String>,
    #[serde(default, deserialize_with = "Span::or_never")]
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
    /// Why it cannot publish to its view at present.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub warning: Option<String>,
    /// Shown only when it is made.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub token: Option<String>,
}

/// This is the data in an API token's row.
#[derive(Serialize, Deserialize)]
struct StoredToken {
    id: TokenId,
    name: String,
    view: Option<String>,
    scope: Option<String>,
    created_at: Time,
    expires_at: Option<Time>,
}

impl StoredToken {
    fn describe(self, secret: Option<String>) -> TokenInfo {
        TokenInfo {
            id: self.id,
            name: self.name,
            view: self.view,
            scope: self.scope,
            created_at: self.created_at,
            expires_at: self.expires_at,
            warning: None,
            token: secret,
        }
    }
}

impl TokenInfo {
    fn with_warning(mut self, catalog: &Catalog, owner: &Caller) -> Self {
        if let Some(view) = &self.view
            && let Err(cause) = writable_view(catalog, owner, view)
        {
            self.warning = Some(format!("It cannot publish, as {cause}."));
        }
        self
    }
}

/// Gives the token with its secret, and the statement that stores it.
pub(super) fn mint_api_token(
    node: &Node,
    owner: UserId,
    spec: TokenSpec,
) -> (TokenInfo, Statement) {
    let now = node.now();
    let stored = StoredToken {
        id: TokenId(node.next_id()),
        name: spec.name,
        view: spec.view,
        scope: spec.scope,
        created_at: now,
        expires_at: spec.expire_after.map(|span| now + span),
    };
    let token = Token::new(stored.id, owner, stored.expires_at, &stored);
    let minted = mint(TokenPurpose::Api, token);
    (stored.describe(Some(minted.secret)), minted.insert)
}

pub struct Tokens {
    pub(crate) node: Arc<Node>,
    pub(crate) catalog: Arc<CatalogCache>,
    pub(crate) rates: Arc<RequestRates>,
}

impl Tokens {
    pub async fn authenticate(&self, secret: &str) -> Result<Credential> {
        let credential = self.recheck(secret).await?;
        self.rates.count(&credential.caller)?;
        Ok(credential)
    }

    /// Authenticates again during a long request, which has been counted already.
    pub async fn recheck(&self, secret: &str) -> Result<Credential> {
        let refused = || Error::unauthenticated("the token is unknown, expired or revoked");
        if self.is_admin_token(secret) {
            let catalog = self.catalog.current().await?;
            let admin = catalog.user_named(ADMIN).ok_or_else(refused)?;
            return Ok(Caller::unless_disabled(admin)?.into());
        }

        let token = self.find(secret).await?.ok_or_else(refused)?;
        let stored: StoredToken = token.data()?;
        let catalog = self.catalog.current().await?;
        let user = catalog.users.get(&token.owner).ok_or_else(refused)?;
        Ok(Credential {
            caller: Caller::unless_disabled(user)?,
            expires_at: token.expires_at,
            view: stored.view,
            scope: stored.scope,
        })
    }

    /// Comparing digests takes no longer for a better guess.
    fn is_admin_token(&self, secret: &str) -> bool {
        let admin_token = self.node.settings.admin_token.as_ref();
        admin_token.is_some_and(|token| digest(token) == digest(secret))
    }

    pub(super) async fn find(&self, secret: &str) -> Result<Option<Token>> {
        tokens::find(&self.node.store, TokenPurpose::Api, secret, self.node.now()).await
    }

    /// Refuses a token that could not publish to its view, of which [`Self::create`] only warns.
    pub async fn create_if_usable(&self, caller: &Caller, spec: TokenSpec) -> Result<TokenInfo> {
        let catalog = self.catalog.current().await?;
        if let Some(view) = &spec.view
            && let Err(cause) = writable_view(&catalog, caller, view)
        {
            return Err(Error::invalid_setting("view", cause.to_string()));
        }
        self.create(caller, spec).await
    }

    pub async fn create(&self, caller: &Caller, spec: TokenSpec) -> Result<TokenInfo> {
        require(!spec.name.trim().is_empty(), "a token needs a name")?;
        check_line("name", Some(&spec.name), 200)?;

        let catalog = self.catalog.current().await?;
        let (token, insert) = mint_api_token(&self.node, caller.id(), spec);
        let mut batch = Batch::from(insert);
        batch.push(self.node.audit_entry(
            Some(caller),
            "token.create",
            &token.id.to_string(),
            &token.name,
        ));
        self.node.store.write(batch).await?;
        Ok(token.with_warning(&catalog, caller))
    }

    pub async fn list(&self, caller: &Caller, paging: &Paging) -> Result<Page<TokenInfo>> {
        let catalog = self.catalog.current().await?;
        let mut found = Vec::new();
        for token in tokens::api_tokens_of(&self.node.store, caller.id()).await? {
            let stored: StoredToken = token.data()?;
            if paging.finds(&stored.name) {
                found.push(stored.describe(None).with_warning(&catalog, caller));
            }
        }
        paging.of(found, |token| token.id)
    }

    /// The sessions that were opened with it end too.
    pub async fn revoke(&self, caller: &Caller, id: TokenId) -> Result {
        let own_tokens = tokens::api_tokens_of(&self.node.store, caller.id()).await?;
        let name = match own_tokens.iter().find(|token| token.id == id) {
            Some(token) => token.data::<StoredToken>()?.name,
            None => String::new(),
        };
        let mut batch = Batch::guarded(tokens::revoke(caller.id(), id));
        batch.push(
            self.node
                .audit_entry(Some(caller), "token.revoke", &id.to_string(), &name),
        );
        if !self.node.store.try_write(batch).await? {
            return Err(id.not_found());
        }
        self.node.wakeups.users.announce(caller.id());
        Ok(())
    }
}
