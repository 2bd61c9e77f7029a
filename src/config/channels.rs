//! `[smtp]`, `[xmpp]` and `[callbacks]`, and the channels that they make.

use std::sync::Arc;

use anyhow::{Error, Result, ensure};
use serde::Deserialize;
use xsieve_broker::Span;
use xsieve_notifiers::{CallbackSettings, Channel, Email, Feed, SmtpSettings, Tls, Webhook, Xmpp, XmppSettings};
use xsieve_templates::Templates;

use super::Config;
use super::secret::Secret;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SmtpSection {
    host: String,
    port: Option<u16>,
    #[serde(default)]
    tls: Tls,
    username: Option<String>,
    password: Option<Secret>,
    from: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct XmppSection {
    jid: String,
    password: Secret,
    host: Option<String>,
    port: Option<u16>,
    #[serde(default)]
    tls: Tls,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct CallbackSection {
    allow_networks: Vec<ipnet::IpNet>,
    timeout: Option<Span>,
}

impl Config {
    pub fn channels(&self, templates: &Arc<Templates>) -> Result<Vec<Arc<dyn Channel>>> {
        let timeout = self.callbacks.timeout.unwrap_or(Span::seconds(15)).into();
        let callbacks = CallbackSettings { allow_networks: self.callbacks.allow_networks.clone(), timeout };
        let webhook = Webhook::new(callbacks, templates.clone()).map_err(Error::msg)?;
        let mut channels: Vec<Arc<dyn Channel>> = vec![Arc::new(Feed(templates.clone())), Arc::new(webhook)];
        if let Some(SmtpSection { host, port, tls, username, password, from }) = &self.smtp {
            ensure!(username.is_some() == password.is_some(), "smtp needs both username and password, or neither");
            let login =
                username.clone().zip(password.as_ref().map(|password| password.reveal(&self.folder)).transpose()?);
            let settings = SmtpSettings { host: host.clone(), port: *port, tls: *tls, login, from: from.clone() };
            channels.push(Arc::new(Email::new(settings, templates.clone()).map_err(Error::msg)?));
        }
        if let Some(XmppSection { jid, password, host, port, tls }) = &self.xmpp {
            let settings = XmppSettings {
                jid: jid.clone(),
                password: password.reveal(&self.folder)?,
                host: host.clone(),
                port: *port,
                tls: *tls,
            };
            channels.push(Arc::new(Xmpp::new(settings, templates.clone()).map_err(Error::msg)?));
        }
        Ok(channels)
    }
}
