//! Email: `compose` writes a report or an account email as a message, and the `relay` takes it.

mod compose;
mod failure;
mod login;
mod oauth;
mod pace;
mod relay;
mod session;

use std::num::NonZeroU16;
use std::sync::Arc;

use async_trait::async_trait;
use compose::Composer;
use lettre::Address;
pub use login::SmtpLogin;
pub use oauth::OAuthSettings;
use relay::Relay;
use session::SmtpEndpoint;
use xsieve_engine::{Error, Result};
use xsieve_templates::Templates;

use crate::{
    Capabilities, Channel, Choice, Destination, Message, Outcome, Reach, Replies, TlsMode,
};

#[derive(Clone)]
pub struct SmtpSettings {
    pub host: String,
    pub port: Option<u16>,
    pub tls: TlsMode,
    pub login: Option<SmtpLogin>,
    pub from: String,
    /// At most this many are open at once. Fewer are used if the relay refuses some.
    pub connections: NonZeroU16,
}

pub struct Email {
    relay: Relay,
    composer: Composer,
}

impl Email {
    pub fn new(settings: SmtpSettings, templates: Arc<Templates>) -> Result<Self> {
        let from = settings.from.parse().map_err(|error| {
            let message = format!("smtp.from is no email address: {error}");
            Error::invalid_setting("smtp.from", message).with_source(error)
        })?;
        let endpoint = SmtpEndpoint::new(&settings)?;
        let connections = usize::from(settings.connections.get());
        Ok(Self {
            relay: Relay::new(endpoint, connections),
            composer: Composer { from, templates },
        })
    }
}

#[async_trait]
impl Channel for Email {
    fn capabilities(&self) -> Capabilities {
        const CHOICES: &[Choice] = &[Choice::usual("Email")];
        Capabilities {
            kind: "email",
            reach: Reach::Personal,
            max_items: 50,
            formats: &[],
            choices: CHOICES,
            takes_password_resets: true,
        }
    }

    fn check(&self, address: &str) -> Result<String> {
        match address.trim().parse::<Address>() {
            Ok(parsed) => Ok(parsed.to_string()),
            Err(_) => Err(Error::invalid(format!(
                "{address:?} is no email address; write it as name@example.org"
            ))),
        }
    }

    async fn send(&self, to: &Destination, message: &Message) -> Outcome {
        let mail = match self.composer.compose(&to.address, message) {
            Ok(mail) => mail,
            Err(error) => return Outcome::Rejected(format!("cannot write the message: {error}")),
        };
        self.relay.send(mail.envelope(), &mail.formatted()).await
    }

    async fn run(&self, _replies: Arc<dyn Replies>) {
        self.relay.close_idle_connections().await;
    }
}
