//! What `xsieve test` takes from a configuration. It needs none of its secrets.

use std::num::NonZeroU16;
use std::sync::Arc;

use anyhow::Result;
use xsieve_broker::{Settings, Span};
use xsieve_notifiers::{
    CallbackSettings, Callbacks, Channel, Email, Feed, SmtpSettings, TlsMode, Webhook, Xmpp,
    XmppSettings,
};
use xsieve_wsn::SoapChannel;

use super::Config;

/// No name under `invalid` ever resolves.
const NO_HOST: &str = "xsieve.invalid";

impl Config {
    pub fn simulated_settings(&self) -> Result<Settings> {
        Ok(Settings {
            public_url: format!("https://{NO_HOST}"),
            limits: self.limits.clone(),
            sign_up: self.sign_up()?,
            ..Settings::default()
        })
    }

    /// A simulation only asks these what they can do.
    pub fn simulated_channels(&self) -> Result<Vec<Arc<dyn Channel>>> {
        let templates = self.templates()?;
        let callbacks = Callbacks::new(CallbackSettings {
            // Nothing is called, so a test need not know which networks the site allows.
            allow_networks: vec!["0.0.0.0/0".parse()?, "::/0".parse()?],
            timeout: Span::seconds(1).into(),
            proxy: None,
        })?;
        let smtp = SmtpSettings {
            host: NO_HOST.into(),
            port: None,
            tls: TlsMode::default(),
            login: None,
            from: format!("xsieve@{NO_HOST}"),
            connections: NonZeroU16::MIN,
        };
        let xmpp = XmppSettings {
            jid: format!("xsieve@{NO_HOST}"),
            password: String::new(),
            host: None,
            port: None,
            tls: TlsMode::default(),
        };

        let mut channels: Vec<Arc<dyn Channel>> = vec![
            Arc::new(Feed(templates.clone())),
            Arc::new(Webhook::new(callbacks.clone(), templates.clone())),
            Arc::new(SoapChannel(callbacks, self.opened.clone())),
            Arc::new(Email::new(smtp, templates.clone())?),
            Arc::new(Xmpp::new(xmpp, templates.clone())?),
        ];
        channels.push(self.idle_action_channel(&templates)?);
        if self.sends_reports_by_nats() {
            channels.extend(self.nats_channel()?);
        }
        Ok(channels)
    }
}
