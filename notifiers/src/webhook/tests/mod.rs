//! Webhooks over real connections, to receivers that keep each service's documented rules.

mod alertmanager_api;
mod chats;
mod pagerduty;
mod receiver;
mod settings;

use std::sync::Arc;
use std::time::Duration;

use xsieve_templates::Templates;

use super::Webhook;
use crate::{CallbackSettings, Callbacks, Channel, Destination, Message, Outcome, Report};

fn webhook() -> Webhook {
    #[allow(deprecated, reason = "the binary installs the same provider")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let settings = CallbackSettings {
        allow_networks: vec!["127.0.0.1/32".parse().unwrap()],
        timeout: Duration::from_secs(20),
        proxy: None,
    };
    let templates = Arc::new(Templates::new(None).unwrap());
    Webhook::new(Callbacks::new(settings).unwrap(), templates)
}

fn destination(format: &str, address: &str, token: Option<&str>) -> Destination {
    Destination {
        address: address.into(),
        format: format.into(),
        token: token.map(String::from),
        secrets: vec!["whsec_c2lnbmluZy1zZWNyZXQtb2YtYS10ZXN0".into()],
        ..Destination::default()
    }
}

/// Sends to a channel that could have been saved.
async fn send(webhook: &Webhook, to: &Destination, report: &Report) -> Outcome {
    webhook.check_settings(to).unwrap();
    webhook.send(to, &Message::Report(report.clone())).await
}

async fn deliver(to: &Destination, report: &Report) {
    let outcome = send(&webhook(), to, report).await;
    assert!(outcome.is_delivered(), "{outcome:?}");
}
