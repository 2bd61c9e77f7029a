//! `[smtp]`, `[xmpp]` and `[callbacks]`, and the channels that they make.

use std::num::NonZeroU16;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Error, Result, ensure};
use serde::Deserialize;
use xsieve_broker::Span;
use xsieve_notifiers::{
    CallbackSettings, Callbacks, Channel, Email, Feed, SmtpSettings, Tls, Webhook, Xmpp,
    XmppSettings,
};
use xsieve_templates::Templates;

use super::Config;
use super::secret::Secret;

const USUAL_SMTP_CONNECTIONS: NonZeroU16 = NonZeroU16::new(8).unwrap();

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
    connections: Option<NonZeroU16>,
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

impl SmtpSection {
    fn channel(&self, folder: &Path, templates: &Arc<Templates>) -> Result<Arc<dyn Channel>> {
        let Self {
            host,
            port,
            tls,
            username,
            password,
            from,
            connections,
        } = self;
        ensure!(
            username.is_some() == password.is_some(),
            "smtp needs both username and password, or neither"
        );
        let login = username.clone().zip(
            password
                .as_ref()
                .map(|password| password.reveal(folder))
                .transpose()?,
        );
        let connections = connections.unwrap_or(USUAL_SMTP_CONNECTIONS);
        let settings = SmtpSettings {
            host: host.clone(),
            port: *port,
            tls: *tls,
            login,
            from: from.clone(),
            connections,
        };
        Ok(Arc::new(
            Email::new(settings, templates.clone()).map_err(Error::msg)?,
        ))
    }
}

impl XmppSection {
    fn channel(&self, folder: &Path, templates: &Arc<Templates>) -> Result<Arc<dyn Channel>> {
        let Self {
            jid,
            password,
            host,
            port,
            tls,
        } = self;
        let settings = XmppSettings {
            jid: jid.clone(),
            password: password.reveal(folder)?,
            host: host.clone(),
            port: *port,
            tls: *tls,
        };
        Ok(Arc::new(
            Xmpp::new(settings, templates.clone()).map_err(Error::msg)?,
        ))
    }
}

impl Config {
    pub fn callbacks(&self) -> Result<Callbacks> {
        let timeout = self.callbacks.timeout.unwrap_or(Span::seconds(15)).into();
        Callbacks::new(CallbackSettings {
            allow_networks: self.callbacks.allow_networks.clone(),
            timeout,
        })
        .map_err(Error::msg)
    }

    pub fn channels(
        &self,
        templates: &Arc<Templates>,
        callbacks: &Callbacks,
    ) -> Result<Vec<Arc<dyn Channel>>> {
        let (webhook, soap) = (
            Webhook(callbacks.clone(), templates.clone()),
            xsieve_wsn::SoapChannel(callbacks.clone(), self.opened.clone()),
        );
        let mut channels: Vec<Arc<dyn Channel>> = vec![
            Arc::new(Feed(templates.clone())),
            Arc::new(webhook),
            Arc::new(soap),
        ];
        let email = self
            .smtp
            .as_ref()
            .map(|section| section.channel(&self.folder, templates));
        channels.extend(
            email
                .transpose()
                .map_err(|error| self.fault_in("smtp", error))?,
        );
        let jabber = self
            .xmpp
            .as_ref()
            .map(|section| section.channel(&self.folder, templates));
        channels.extend(
            jabber
                .transpose()
                .map_err(|error| self.fault_in("xmpp", error))?,
        );
        channels.extend(
            self.nats_channel()
                .map_err(|error| self.fault_in("nats", error))?,
        );
        Ok(channels)
    }
}
