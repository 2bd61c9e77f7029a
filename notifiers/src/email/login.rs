//! Logging in to the relay, with a password or by XOAUTH2.

use lettre::transport::smtp::Error;
use lettre::transport::smtp::authentication::{Credentials, DEFAULT_MECHANISMS, Mechanism};
use lettre::transport::smtp::client::AsyncSmtpConnection;
use lettre::transport::smtp::commands::Auth;

use super::failure::{SmtpFailure, Stage};
use super::oauth::{OAuthSettings, TokenSource};
use crate::secrets::Secrets;

const CHALLENGE: u16 = 334;

#[derive(Clone)]
pub enum SmtpLogin {
    Password {
        user: String,
        password: String,
    },
    OAuth {
        user: String,
        settings: OAuthSettings,
    },
}

pub(super) enum Login {
    Password(Credentials),
    OAuth {
        user: String,
        tokens: Box<TokenSource>,
    },
}

fn failure(error: Error) -> SmtpFailure {
    SmtpFailure::of(Stage::Connection, &error)
}

impl Login {
    pub fn new(login: SmtpLogin) -> xsieve_engine::Result<Self> {
        match login {
            SmtpLogin::Password { user, password } => {
                Ok(Self::Password(Credentials::new(user, password)))
            }
            SmtpLogin::OAuth { user, settings } => {
                let tokens = Box::new(TokenSource::new(settings)?);
                Ok(Self::OAuth { user, tokens })
            }
        }
    }

    /// This comes before connecting, so that a slow token endpoint is not taken for a slow relay.
    pub async fn prepare(&self) -> Result<Proof<'_>, SmtpFailure> {
        match self {
            Self::Password(credentials) => Ok(Proof::Password(credentials)),
            Self::OAuth { user, tokens } => match tokens.access_token().await {
                Ok(token) => Ok(Proof::Token {
                    user,
                    token,
                    source: tokens,
                }),
                Err(cause) => Err(SmtpFailure::without_token(&cause)),
            },
        }
    }
}

/// What one connection logs in with.
pub(super) enum Proof<'a> {
    Password(&'a Credentials),
    Token {
        user: &'a str,
        token: String,
        source: &'a TokenSource,
    },
}

impl Proof<'_> {
    pub async fn present(self, connection: &mut AsyncSmtpConnection) -> Result<(), SmtpFailure> {
        match self {
            Self::Password(credentials) => {
                connection
                    .auth(DEFAULT_MECHANISMS, credentials)
                    .await
                    .map_err(failure)?;
                Ok(())
            }
            Self::Token {
                user,
                token,
                source,
            } => {
                let result = present_token(connection, user, &token).await;
                if result.is_err() {
                    source.forget_access_token().await;
                }
                result
            }
        }
    }
}

async fn present_token(
    connection: &mut AsyncSmtpConnection,
    user: &str,
    token: &str,
) -> Result<(), SmtpFailure> {
    if !connection
        .server_info()
        .supports_auth_mechanism(Mechanism::Xoauth2)
    {
        return Err(SmtpFailure::without_xoauth2());
    }
    let credentials = Credentials::new(user.into(), token.into());
    let command = Auth::new(Mechanism::Xoauth2, credentials, None)
        .map_err(failure)?
        .to_string();

    let mut reply = connection.command(&command).await;
    // A relay may refuse a token with a challenge, and gives its reason only after an empty line.
    // lettre's own login would stop short of that.
    if reply.as_ref().is_ok_and(|reply| reply.has_code(CHALLENGE)) {
        reply = connection.command("\r\n").await;
    }
    let Err(error) = reply else {
        return Ok(());
    };

    let mut secrets = Secrets::default();
    secrets.add(token);
    secrets.add(command.split_whitespace().last().unwrap_or_default());
    let mut refusal = failure(error);
    refusal.cause = secrets.hide_in(&refusal.cause);
    Err(refusal)
}
