//! Signing in by a link that is sent to the address which the site gives a user.
//!
//! Looking at a link does not use it up, as mail scanners follow them.

use std::sync::Arc;

use xsieve_engine::deliveries::DeliveryKind;
use xsieve_engine::{Result, Span};
use xsieve_store::tables::tokens::{self, TokenPurpose};

use super::Sessions;
use super::invitations::used_up;
use crate::base::caller::Caller;
use crate::base::catalog_cache::CatalogCache;
use crate::base::node::Node;
use crate::base::queueing::send_account_email;
use crate::base::throttle::Throttle;

const LINKS_FROM_CLIENT: Throttle = Throttle {
    // A whole site may be behind one address.
    most_uses: 300,
    within: Span::hours(1),
    refusal: "too many links were asked for; try again later",
};
const LINKS_FOR_NAME: Throttle = Throttle {
    most_uses: 3,
    ..LINKS_FROM_CLIENT
};

pub struct SignInLinks {
    pub(crate) node: Arc<Node>,
    pub(crate) catalog: Arc<CatalogCache>,
    pub(crate) sessions: Arc<Sessions>,
}

impl SignInLinks {
    pub fn are_offered(&self) -> bool {
        self.node.settings.sign_up.email.is_some()
    }

    /// Takes a name, or its address at the site. Whether there is such a user does not show.
    pub async fn request(&self, name: &str, client: &str) -> Result {
        let typed = name.trim().to_lowercase();
        let name = self.node.settings.sign_up.name_in(&typed).unwrap_or(typed);
        LINKS_FROM_CLIENT
            .count(&self.node, &format!("link from {client}"))
            .await?;
        LINKS_FOR_NAME
            .count(&self.node, &format!("link for {name}"))
            .await?;

        let catalog = self.catalog.current().await?;
        let user = catalog.user_named(&name);
        let Some(channel) = user.and_then(|user| catalog.address_for_signing_in(user.id)) else {
            return Ok(());
        };
        send_account_email(&self.node, channel, DeliveryKind::SignIn).await
    }

    /// Gives the user whom the link would sign in.
    pub async fn read(&self, secret: &str) -> Result<Caller> {
        let now = self.node.now();
        let token = tokens::find(&self.node.store, TokenPurpose::SignIn, secret, now).await?;
        let user = token.ok_or_else(used_up)?.owner;
        let catalog = self.catalog.current().await?;
        if catalog.address_for_signing_in(user).is_none() {
            return Err(used_up());
        }
        Ok(Caller::new(catalog.user(user)?))
    }

    /// Gives the secret of a session.
    pub async fn follow(&self, secret: &str) -> Result<String> {
        let user = self.read(secret).await?;
        if !self.node.store.try_guard(tokens::use_up(secret)).await? {
            return Err(used_up());
        }
        self.sessions.start(user.id()).await
    }
}
