//! Signing in and out.

use std::sync::Arc;

use xsieve_engine::{Error, ErrorKind, Result, Span, Time, TokenId, UserId};
use xsieve_store::tables::tokens::{self, Token, TokenPurpose};

use super::guessing::{GuessLimits, LoginKeys};
use super::rates::RequestRates;
use super::tokens::Tokens;
use super::{DirectoryAccounts, passwords};
use crate::base::caller::{Caller, Credential};
use crate::base::catalog_cache::CatalogCache;
use crate::base::minting::mint;
use crate::base::node::Node;

const LIFETIME: Span = Span::days(30);

/// A `client` is the address that a request came from.
pub struct Sessions {
    node: Arc<Node>,
    catalog: Arc<CatalogCache>,
    rates: Arc<RequestRates>,
    tokens: Arc<Tokens>,
    directory_accounts: Arc<DirectoryAccounts>,
    guess_limits: GuessLimits,
}

impl Sessions {
    pub(crate) fn new(
        node: Arc<Node>,
        catalog: Arc<CatalogCache>,
        rates: Arc<RequestRates>,
        tokens: Arc<Tokens>,
        directory_accounts: Arc<DirectoryAccounts>,
    ) -> Self {
        Self {
            guess_limits: GuessLimits::new(node.clone()),
            node,
            catalog,
            rates,
            tokens,
            directory_accounts,
        }
    }

    /// Takes a password, or one of the user's API tokens. Returns the secret of a session.
    pub async fn log_in(&self, name: &str, password: String, client: &str) -> Result<String> {
        let token = self.tokens.find(&password).await?;
        let caller = self.check_login(name, password, client).await?;
        let Some(token) = token else {
            return self.start(caller.id()).await;
        };

        // Such a session lasts no longer than its token.
        let usual_end = self.node.now() + LIFETIME;
        let end = token.expires_at.unwrap_or(usual_end).min(usual_end);
        self.store_session(token.id, caller.id(), end).await
    }

    /// This is for HTTP Basic. A token says by itself whose it is, and is far quicker to check than
    /// a password.
    pub async fn authenticate_login(
        &self,
        name: &str,
        password: &str,
        client: &str,
    ) -> Result<Credential> {
        match self.tokens.authenticate(password).await {
            Err(error) if error.is(ErrorKind::Unauthenticated) => {}
            by_token => return by_token,
        }
        let caller = self.check_login(name, password.into(), client).await?;
        self.rates.count(&caller)?;
        Ok(caller.into())
    }

    pub async fn caller(&self, secret: &str) -> Result<Option<Caller>> {
        let found = tokens::find(
            &self.node.store,
            TokenPurpose::Session,
            secret,
            self.node.now(),
        );
        let Some(session) = found.await? else {
            return Ok(None);
        };
        let catalog = self.catalog.current().await?;
        let Some(user) = catalog.active_user(session.owner) else {
            return Ok(None);
        };
        let caller = Caller::new(user);
        self.rates.count(&caller)?;
        Ok(Some(caller))
    }

    pub async fn log_out(&self, secret: &str) -> Result {
        self.node.store.write(tokens::use_up(secret)).await
    }

    pub(super) async fn start(&self, user: UserId) -> Result<String> {
        self.catalog.caller(user).await?;
        let id = TokenId(self.node.next_id());
        self.store_session(id, user, self.node.now() + LIFETIME)
            .await
    }

    async fn store_session(&self, id: TokenId, user: UserId, end: Time) -> Result<String> {
        let minted = mint(TokenPurpose::Session, Token::new(id, user, Some(end), &()));
        self.node.store.write(minted.insert).await?;
        Ok(minted.secret)
    }

    async fn check_login(&self, name: &str, password: String, client: &str) -> Result<Caller> {
        let name = name.trim().to_lowercase();
        let catalog = self.catalog.current().await?;
        let user = catalog.user_named(&name);
        let hash = user.and_then(|user| user.password_hash.as_deref());
        let keys = LoginKeys::new(&name, hash, client);
        let check = self.check_password(&name, password.clone());
        let accounts = &self.directory_accounts;
        let ask_directory = accounts
            .may_know(&name)
            .then(|| accounts.sign_in(&name, &password));
        let caller = self
            .guess_limits
            .attempt(keys, check, ask_directory)
            .await?;
        caller.ok_or_else(|| Error::unauthenticated("the name or the password is wrong"))
    }

    async fn check_password(&self, name: &str, password: String) -> Result<Option<Caller>> {
        let catalog = self.catalog.current().await?;
        let user = catalog.user_named(name);
        let token_holder = self
            .tokens
            .authenticate(&password)
            .await
            .and_then(Caller::try_from);
        let hash = user.and_then(|user| user.password_hash.clone());
        let is_the_password = passwords::verify(password, hash).await?;

        if let Some(user) = user {
            let is_their_token = token_holder.is_ok_and(|holder| holder.id() == user.id);
            if is_the_password || is_their_token {
                return Caller::unless_disabled(user).map(Some);
            }
        }
        Ok(None)
    }
}
