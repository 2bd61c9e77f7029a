//! The links that let someone in: invitations, and links to choose a password. Each works once.
//!
//! One that an administrator made lapses when they stop being one, since they may have kept it for
//! themselves.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::tokens::Minted;
use super::{Caller, Page, Paging};
use crate::catalog::Catalog;
use crate::change::Edit;
use crate::store::codec::to_json;
use crate::store::{Batch, Row, Statement, sql};
use crate::{Broker, Error, Result, Role, Span, Time, TokenId, UserId};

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

/// The data of an invitation's token, whose owner is its maker. A reset token's owner is the user
/// whose password it sets, and its data is its maker or null.
#[derive(Serialize, Deserialize)]
struct Offer {
    role: Role,
    /// Holds only while there is no administrator.
    first: bool,
}

pub(super) fn used_up() -> Error {
    Error::not_found("such link any more: it works once, for a limited time, and can be withdrawn")
}

fn is_administrator(catalog: &Catalog, user: UserId) -> bool {
    catalog
        .users
        .get(&user)
        .is_some_and(|user| user.role == Role::Admin)
}

fn has_administrator(catalog: &Catalog) -> bool {
    catalog.users.values().any(|user| user.role == Role::Admin)
}

impl Offer {
    fn stands(&self, catalog: &Catalog, maker: UserId) -> bool {
        if self.first {
            !has_administrator(catalog)
        } else {
            is_administrator(catalog, maker)
        }
    }
}

/// From a token's owner, data, id, purpose and expiry. `None` if it has lapsed.
fn describe(catalog: &Catalog, row: &Row) -> Result<Option<InvitationInfo>> {
    let owner = UserId(row.number(0)?);
    let name_of = |user: UserId| catalog.users.get(&user).map(|user| user.name.clone());
    let id = TokenId(row.number(2)?);
    let expires_at = Time(row.number(4)?);
    if row.text(3)? == "invitation" {
        let offer: Offer = row.json(1)?;
        let info = InvitationInfo {
            id,
            role: offer.role,
            user: None,
            created_by: name_of(owner),
            expires_at,
        };
        return Ok(offer.stands(catalog, owner).then_some(info));
    }
    let maker: Option<UserId> = row.json(1)?;
    let Some(user) = catalog.users.get(&owner) else {
        return Ok(None);
    };
    let created_by = maker.and_then(name_of);
    let info = InvitationInfo {
        id,
        role: user.role,
        user: Some(user.name.clone()),
        created_by,
        expires_at,
    };
    Ok(maker
        .is_none_or(|maker| is_administrator(catalog, maker))
        .then_some(info))
}

impl Edit<'_> {
    /// Deletes them, so that they do not come back if their maker is promoted again.
    pub(super) fn withdraw_links_made_by(&mut self, maker: UserId) {
        self.batch.push(sql!(
            "DELETE FROM tokens WHERE purpose = 'invitation' AND owner = ?",
            maker
        ));
        self.batch.push(sql!(
            "DELETE FROM tokens WHERE purpose = 'reset' AND data = ?",
            to_json(&maker)
        ));
    }
}

impl Broker {
    async fn offer(&self, maker: Option<&Caller>, offer: Offer) -> Result<Invitation> {
        let id = TokenId(self.ids.next(self.now()));
        let expires_at = self.now() + LIFETIME;
        let owner = maker.map(Caller::id).unwrap_or_default();
        let Minted { secret, insert } =
            self.mint(id, owner, "invitation", Some(expires_at), &offer);
        let mut batch = Batch::from(insert);
        batch.push(self.audit(maker, "user.invite", "", offer.role.name()));
        self.store.write(batch).await?;
        Ok(Invitation {
            id,
            url: format!("{}/join/{secret}", self.settings.public_url),
            expires_at,
        })
    }

    pub async fn has_administrator(&self) -> Result<bool> {
        Ok(has_administrator(&*self.catalog().await?))
    }

    /// The link that makes the first administrator, while there is none.
    pub async fn first_invitation(&self) -> Result<Option<Invitation>> {
        if self.has_administrator().await? {
            return Ok(None);
        }
        self.offer(
            None,
            Offer {
                role: Role::Admin,
                first: true,
            },
        )
        .await
        .map(Some)
    }

    pub async fn invite(&self, caller: &Caller, role: Role) -> Result<Invitation> {
        caller.require(Role::Admin)?;
        self.offer(Some(caller), Offer { role, first: false }).await
    }

    /// The role that an invitation gives, and whether it is the first administrator's.
    pub async fn read_invitation(&self, secret: &str) -> Result<(Role, bool)> {
        let row = self
            .find_token("invitation", secret)
            .await?
            .ok_or_else(used_up)?;
        let offer: Offer = row.json(1)?;
        if !offer.stands(&*self.catalog().await?, UserId(row.number(0)?)) {
            return Err(used_up());
        }
        Ok((offer.role, offer.first))
    }

    /// A link with which a user chooses a new password, for an administrator to pass on.
    pub async fn reset_link(&self, caller: &Caller, user: UserId) -> Result<Invitation> {
        caller.require(Role::Admin)?;
        let entry = self.audit(
            Some(caller),
            "user.reset",
            self.caller(user).await?.name(),
            "",
        );
        self.issue_reset_link(user, Some(caller.id()), LIFETIME, Some(entry))
            .await
    }

    /// `entry` is for the audit log.
    pub(super) async fn issue_reset_link(
        &self,
        user: UserId,
        maker: Option<UserId>,
        lifetime: Span,
        entry: Option<Statement>,
    ) -> Result<Invitation> {
        let id = TokenId(self.ids.next(self.now()));
        let expires_at = self.now() + lifetime;
        let Minted { secret, insert } = self.mint(id, user, "reset", Some(expires_at), &maker);
        let mut batch = Batch::from(insert);
        if let Some(entry) = entry {
            batch.push(entry);
        }
        self.store.write(batch).await?;
        Ok(Invitation {
            id,
            url: format!("{}/reset/{secret}", self.settings.public_url),
            expires_at,
        })
    }

    /// The user whose password a link resets.
    pub async fn read_reset(&self, secret: &str) -> Result<Caller> {
        let row = self
            .find_token("reset", secret)
            .await?
            .ok_or_else(used_up)?;
        let maker: Option<UserId> = row.json(1)?;
        let catalog = self.catalog().await?;
        if maker.is_some_and(|maker| !is_administrator(&catalog, maker)) {
            return Err(used_up());
        }
        self.caller(UserId(row.number(0)?)).await
    }

    /// All the links that still work, whoever made them; oldest first.
    pub async fn invitations(
        &self,
        caller: &Caller,
        paging: &Paging,
    ) -> Result<Page<InvitationInfo>> {
        caller.require(Role::Admin)?;
        let catalog = self.catalog().await?;
        let unexpired = "SELECT owner, data, id, purpose, expires_at FROM tokens
            WHERE purpose IN ('invitation', 'reset') AND expires_at > ? ORDER BY id";
        let mut links = Vec::new();
        for row in self.store.rows(sql!(unexpired, self.now())).await? {
            links.extend(describe(&catalog, &row)?);
        }
        links.retain(|link| {
            [&link.user, &link.created_by]
                .iter()
                .any(|name| paging.finds(name.as_deref().unwrap_or_default()))
        });
        paging.of(links, |link| link.id)
    }

    pub async fn withdraw_invitation(&self, caller: &Caller, id: TokenId) -> Result {
        caller.require(Role::Admin)?;
        let mut batch = Batch::guarded(sql!(
            "DELETE FROM tokens WHERE purpose IN ('invitation', 'reset') AND id = ?",
            id
        ));
        batch.push(self.audit(Some(caller), "invitation.withdraw", &id.to_string(), ""));
        if self.store.try_write(batch).await? {
            Ok(())
        } else {
            Err(Error::not_found(format!("invitation {id}")))
        }
    }
}
