//! The links that let someone in: invitations, and links to choose a password. Each works once.
//!
//! One that an administrator made lapses when they stop being one, since they may have kept it for
//! themselves.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use xsieve_engine::catalog::Catalog;
use xsieve_engine::{Error, Result, Role, Span, Time, TokenId, UserId};
use xsieve_store::Batch;
use xsieve_store::tables::tokens::{self, Token, TokenPurpose};

use crate::base::caller::Caller;
use crate::base::catalog_cache::CatalogCache;
use crate::base::minting::{RESET_LIFETIME, mint, mint_reset_link};
use crate::base::node::Node;
use crate::base::page::{Page, Paging};

const LIFETIME: Span = Span::days(7);

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Invitation {
    /// To withdraw it by.
    pub id: TokenId,
    /// Works once.
    pub url: String,
    pub expires_at: Time,
}

/// A link that still works. The link itself is not stored.
#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct InvitationInfo {
    pub id: TokenId,
    /// Of the account that it makes or opens.
    pub role: Role,
    /// Whose password it sets; null if it makes an account.
    pub user: Option<String>,
    /// The administrator who made it, if that is known.
    pub created_by: Option<String>,
    pub expires_at: Time,
}

impl InvitationInfo {
    fn purpose(&self) -> String {
        match &self.user {
            Some(user) => format!("for the password of {user}"),
            None => format!("for a new {}", self.role.name()),
        }
    }
}

/// This is the data in an invitation's row.
#[derive(Serialize, Deserialize)]
pub struct Offer {
    pub role: Role,
    /// It is for the first administrator, and holds only while there is none.
    #[serde(rename = "first")]
    pub is_first: bool,
}

impl Offer {
    fn stands(&self, catalog: &Catalog, maker: UserId) -> bool {
        if self.is_first {
            !catalog.has_administrator()
        } else {
            is_administrator(catalog, maker)
        }
    }
}

pub struct Invitations {
    pub(crate) node: Arc<Node>,
    pub(crate) catalog: Arc<CatalogCache>,
}

impl Invitations {
    /// Gives the link that makes the first administrator, while there is none.
    pub async fn invite_first(&self) -> Result<Option<Invitation>> {
        if self.catalog.current().await?.has_administrator() {
            return Ok(None);
        }
        let offer = Offer {
            role: Role::Admin,
            is_first: true,
        };
        self.store_offer(None, offer).await.map(Some)
    }

    pub async fn invite(&self, caller: &Caller, role: Role) -> Result<Invitation> {
        caller.require(Role::Admin)?;
        self.store_offer(
            Some(caller),
            Offer {
                role,
                is_first: false,
            },
        )
        .await
    }

    async fn store_offer(&self, maker: Option<&Caller>, offer: Offer) -> Result<Invitation> {
        let id = TokenId(self.node.next_id());
        let expires_at = self.node.now() + LIFETIME;
        let owner = maker.map(Caller::id).unwrap_or_default();
        let minted = mint(
            TokenPurpose::Invitation,
            Token::new(id, owner, Some(expires_at), &offer),
        );

        let mut batch = Batch::from(minted.insert);
        batch.push(
            self.node
                .audit_entry(maker, "user.invite", &id.to_string(), offer.role.name()),
        );
        self.node.store.write(batch).await?;

        let url = format!("{}/join/{}", self.node.settings.public_url, minted.secret);
        Ok(Invitation {
            id,
            url,
            expires_at,
        })
    }

    pub async fn read(&self, secret: &str) -> Result<Offer> {
        let token = self.find(TokenPurpose::Invitation, secret).await?;
        let offer: Offer = token.data()?;
        let catalog = self.catalog.current().await?;
        if !offer.stands(&catalog, token.owner) {
            return Err(used_up());
        }
        Ok(offer)
    }

    /// Gives a link with which a user chooses a new password, for an administrator to pass on.
    pub async fn reset_link(&self, caller: &Caller, user: UserId) -> Result<Invitation> {
        caller.require(Role::Admin)?;
        let catalog = self.catalog.current().await?;
        let user = catalog.user(user)?;
        self.store_reset_link(Some(caller), user.id, &user.name, LIFETIME)
            .await
    }

    /// Gives the same to whoever has the store in their hands, and so needs no login.
    pub async fn reset_link_for(&self, name: &str) -> Result<Invitation> {
        let catalog = self.catalog.current().await?;
        let Some(user) = catalog.user_named(name) else {
            return Err(Error::not_found(format!("user {name:?}")));
        };
        self.store_reset_link(None, user.id, name, RESET_LIFETIME)
            .await
    }

    async fn store_reset_link(
        &self,
        maker: Option<&Caller>,
        user: UserId,
        name: &str,
        lifetime: Span,
    ) -> Result<Invitation> {
        let link = mint_reset_link(&self.node, user, maker.map(Caller::id), lifetime);
        let mut batch = Batch::from(link.insert);
        let detail = format!("made the link {}", link.id);
        batch.push(self.node.audit_entry(maker, "user.reset", name, &detail));
        self.node.store.write(batch).await?;
        Ok(Invitation {
            id: link.id,
            url: link.url,
            expires_at: link.expires_at,
        })
    }

    /// Gives the user whose password a link resets.
    pub async fn read_reset(&self, secret: &str) -> Result<Caller> {
        let token = self.find(TokenPurpose::Reset, secret).await?;
        let catalog = self.catalog.current().await?;
        if !reset_stands(&catalog, token.data()?) {
            return Err(used_up());
        }
        Caller::unless_disabled(catalog.user(token.owner)?)
    }

    async fn find(&self, purpose: TokenPurpose, secret: &str) -> Result<Token> {
        let token = tokens::find(&self.node.store, purpose, secret, self.node.now()).await?;
        token.ok_or_else(used_up)
    }

    /// Names an invitation or a link to reset a password, for the audit log.
    pub(super) async fn name_link(&self, purpose: TokenPurpose, secret: &str) -> Result<String> {
        let token = self.find(purpose, secret).await?;
        let (noun, maker) = match purpose {
            TokenPurpose::Invitation => ("invitation", Some(token.owner)),
            _ => ("link", token.data()?),
        };
        let catalog = self.catalog.current().await?;
        Ok(match maker.and_then(|maker| name_of(&catalog, maker)) {
            Some(maker) => format!("the {noun} {} of {maker}", token.id),
            None => format!("the {noun} {}", token.id),
        })
    }

    /// Lists all the links that still work, whoever made them, oldest first.
    pub async fn list(&self, caller: &Caller, paging: &Paging) -> Result<Page<InvitationInfo>> {
        caller.require(Role::Admin)?;
        let mut links = self.working_links().await?;
        let finds = |name: &Option<String>| paging.finds(name.as_deref().unwrap_or_default());
        links.retain(|link| finds(&link.user) || finds(&link.created_by));
        links.sort_by_key(|link| link.id);
        paging.of(links, |link| link.id)
    }

    async fn working_links(&self) -> Result<Vec<InvitationInfo>> {
        let catalog = self.catalog.current().await?;
        let store = &self.node.store;
        let now = self.node.now();

        let mut links = Vec::new();
        for token in tokens::unexpired(store, TokenPurpose::Invitation, now).await? {
            links.extend(describe_invitation(&catalog, &token)?);
        }
        for token in tokens::unexpired(store, TokenPurpose::Reset, now).await? {
            links.extend(describe_reset(&catalog, &token)?);
        }
        Ok(links)
    }

    pub async fn withdraw(&self, caller: &Caller, id: TokenId) -> Result {
        caller.require(Role::Admin)?;
        let links = self.working_links().await?;
        let link = links.iter().find(|link| link.id == id);
        let detail = link.map(InvitationInfo::purpose).unwrap_or_default();
        let mut batch = Batch::guarded(tokens::withdraw_link(id));
        batch.push(self.node.audit_entry(
            Some(caller),
            "invitation.withdraw",
            &id.to_string(),
            &detail,
        ));
        if !self.node.store.try_write(batch).await? {
            return Err(Error::not_found(
                "such link; it may have been used or withdrawn",
            ));
        }
        Ok(())
    }
}

pub(super) fn used_up() -> Error {
    Error::not_found("such link any more: it works once, for a limited time, and can be withdrawn")
}

fn is_administrator(catalog: &Catalog, user: UserId) -> bool {
    catalog
        .active_user(user)
        .is_some_and(|user| user.role == Role::Admin)
}

fn reset_stands(catalog: &Catalog, maker: Option<UserId>) -> bool {
    maker.is_none_or(|maker| is_administrator(catalog, maker))
}

fn name_of(catalog: &Catalog, user: UserId) -> Option<String> {
    catalog.users.get(&user).map(|user| user.name.clone())
}

/// Gives `None` if it has lapsed.
fn describe_invitation(catalog: &Catalog, token: &Token) -> Result<Option<InvitationInfo>> {
    let offer: Offer = token.data()?;
    if !offer.stands(catalog, token.owner) {
        return Ok(None);
    }
    Ok(Some(InvitationInfo {
        id: token.id,
        role: offer.role,
        user: None,
        created_by: name_of(catalog, token.owner),
        expires_at: token.expires_at.unwrap_or_default(),
    }))
}

/// Gives `None` if it has lapsed.
fn describe_reset(catalog: &Catalog, token: &Token) -> Result<Option<InvitationInfo>> {
    let maker: Option<UserId> = token.data()?;
    let Some(user) = catalog.users.get(&token.owner) else {
        return Ok(None);
    };
    if !reset_stands(catalog, maker) {
        return Ok(None);
    }
    Ok(Some(InvitationInfo {
        id: token.id,
        role: user.role,
        user: Some(user.name.clone()),
        created_by: maker.and_then(|maker| name_of(catalog, maker)),
        expires_at: token.expires_at.unwrap_or_default(),
    }))
}
