//! `[smtp]`, `[xmpp]` and `[callbacks]`, and the channels that they make.

use std::num::NonZeroU16;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Result, bail};
use serde::Deserialize;
use xsieve_broker::Span;
use xsieve_notifiers::{
    CallbackSettings, Callbacks, Channel, Email, Feed, OAuthSettings, SmtpLogin, SmtpSettings,
    TlsMode, Webhook, Xmpp, XmppSettings,
};
use xsieve_templates::Templates;
use xsieve_wsn::SoapChannel;

use super::Config;
use super::networks::read_networks;
use super::secret::Secret;

const USUAL_SMTP_CONNECTIONS: NonZeroU16 = NonZeroU16::new(8).unwrap();

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SmtpSection {
    host: String,
    port: Option<u16>,
    #[serde(default)]
    tls: TlsMode,
    username: Option<String>,
    password: Option<Secret>,
    oauth: Option<OAuthSection>,
    from: String,
    connections: Option<NonZeroU16>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct OAuthSection {
    token_url: String,
    client_id: String,
    client_secret: Option<Secret>,
    refresh_token: Option<Secret>,
    scope: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct XmppSection {
    jid: String,
    password: Secret,
    host: Option<String>,
    port: Option<u16>,
    #[serde(default)]
    tls: TlsMode,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct CallbackSection {
    allow_networks: Vec<String>,
    timeout: Option<Span>,
    proxy: Option<Secret>,
}

impl OAuthSection {
    fn settings(&self, folder: &Path) -> Result<OAuthSettings> {
        Ok(OAuthSettings {
            token_url: self.token_url.clone(),
            client_id: self.client_id.clone(),
            client_secret: Secret::reveal_if_given(self.client_secret.as_ref(), folder)?,
            refresh_token: Secret::reveal_if_given(self.refresh_token.as_ref(), folder)?,
            scope: self.scope.clone(),
        })
    }
}

impl SmtpSection {
    fn login(&self, folder: &Path) -> Result<Option<SmtpLogin>> {
        let login = match (self.username.clone(), &self.password, &self.oauth) {
            (None, None, None) => return Ok(None),
            (Some(user), Some(password), None) => SmtpLogin::Password {
                user,
                password: password.reveal(folder)?,
            },
            (Some(user), None, Some(oauth)) => SmtpLogin::OAuth {
                user,
                settings: oauth.settings(folder)?,
            },
            (_, _, None) => bail!("smtp needs both username and password, or neither"),
            (_, _, Some(_)) => bail!("with [smtp.oauth], smtp needs a username and no password"),
        };
        Ok(Some(login))
    }

    fn channel(&self, folder: &Path, templates: &Arc<Templates>) -> Result<Arc<dyn Channel>> {
        let settings = SmtpSettings {
            host: self.host.clone(),
            port: self.port,
            tls: self.tls,
            login: self.login(folder)?,
            from: self.from.clone(),
            connections: self.connections.unwrap_or(USUAL_SMTP_CONNECTIONS),
        };
        let email = Email::new(settings, templates.clone())?;
        Ok(Arc::new(email))
    }
}

impl XmppSection {
    fn channel(&self, folder: &Path, templates: &Arc<Templates>) -> Result<Arc<dyn Channel>> {
        let settings = XmppSettings {
            jid: self.jid.clone(),
            password: self.password.reveal(folder)?,
            host: self.host.clone(),
            port: self.port,
            tls: self.tls,
        };
        let jabber = Xmpp::new(settings, templates.clone())?;
        Ok(Arc::new(jabber))
    }
}

impl Config {
    pub fn callbacks(&self) -> Result<Callbacks> {
        let timeout = self.callbacks.timeout.unwrap_or(Span::seconds(15));
        let settings = CallbackSettings {
            allow_networks: read_networks(&self.callbacks.allow_networks)?,
            timeout: timeout.into(),
            proxy: Secret::reveal_if_given(self.callbacks.proxy.as_ref(), &self.folder)?,
        };
        Ok(Callbacks::new(settings)?)
    }

    pub fn channels(
        &self,
        templates: &Arc<Templates>,
        callbacks: &Callbacks,
    ) -> Result<Vec<Arc<dyn Channel>>> {
        let mut channels: Vec<Arc<dyn Channel>> = vec![
            Arc::new(Feed(templates.clone())),
            Arc::new(Webhook::new(callbacks.clone(), templates.clone())),
            Arc::new(SoapChannel(callbacks.clone(), self.opened.clone())),
        ];
        if let Some(section) = &self.smtp {
            let email = section.channel(&self.folder, templates);
            channels.push(email.map_err(|error| self.fault_in("smtp", error))?);
        }
        if let Some(section) = &self.xmpp {
            let jabber = section.channel(&self.folder, templates);
            channels.push(jabber.map_err(|error| self.fault_in("xmpp", error))?);
        }
        channels.extend(self.action_channel(templates)?);
        let nats = self.nats_channel();
        channels.extend(nats.map_err(|error| self.fault_in("nats", error))?);
        Ok(channels)
    }
}
