//! Connecting and logging in, a step at a time, so that each failure has its own message.
//!
//! tokio-xmpp's own client retries without end and without a word, so this uses the streams beneath
//! it.

use std::net::{IpAddr, SocketAddr};

use futures_util::{SinkExt, StreamExt};
use sasl::common::Credentials;
use tokio_xmpp::connect::{
    AsyncReadAndWrite, DirectTlsServerConnector, DnsConfig, ServerConnector,
};
use tokio_xmpp::connect::{StartTlsServerConnector, TcpServerConnector};
use tokio_xmpp::jid::{BareJid, Jid};
use tokio_xmpp::parsers::bind::BindQuery;
use tokio_xmpp::parsers::iq::Iq;
use tokio_xmpp::parsers::ns;
use tokio_xmpp::xmlstream::{
    FallibleStreamElement, StreamHeader, Timeouts, XmppStream, XmppStreamElement,
};
use tokio_xmpp::{Error, Stanza};
use xsieve_engine::explain;

use super::XmppSettings;
use crate::TlsMode;

const USUAL_PORT: u16 = 5222;
const USUAL_DIRECT_TLS_PORT: u16 = 5223;

pub(super) type StanzaStream = XmppStream<Box<dyn AsyncReadAndWrite + Send>>;

pub(super) async fn connect(
    settings: &XmppSettings,
    jid: &BareJid,
) -> Result<StanzaStream, String> {
    let host = settings.host.as_deref().unwrap_or(jid.domain().as_str());
    let address = server_address(settings, host);
    let password = &settings.password;
    let logged_in = match settings.tls {
        TlsMode::None => log_in(TcpServerConnector(address), jid, password).await,
        TlsMode::Starttls => log_in(StartTlsServerConnector(address), jid, password).await,
        TlsMode::Tls => log_in(DirectTlsServerConnector(address), jid, password).await,
    };

    match logged_in {
        Ok(stream) => Ok(stream),
        Err(Error::Auth(cause)) => Err(format!(
            "the Jabber server refused the login of {jid}; check xmpp.password ({cause})"
        )),
        Err(error) => {
            let cause = explain(&error);
            Err(format!(
                "cannot connect to the Jabber server {host}: {cause}"
            ))
        }
    }
}

/// SRV records are used only if the operator has given neither a host nor a port.
fn server_address(settings: &XmppSettings, host: &str) -> DnsConfig {
    let is_direct_tls = settings.tls == TlsMode::Tls;
    let port = match settings.port {
        Some(port) => port,
        None if is_direct_tls => USUAL_DIRECT_TLS_PORT,
        None => USUAL_PORT,
    };

    if let Ok(ip) = host.parse::<IpAddr>() {
        DnsConfig::addr(&SocketAddr::new(ip, port).to_string())
    } else if settings.host.is_some() || settings.port.is_some() {
        DnsConfig::no_srv(host, port)
    } else if is_direct_tls {
        DnsConfig::srv_xmpps(host)
    } else {
        DnsConfig::srv_default_client(host)
    }
}

async fn log_in(
    connector: impl ServerConnector,
    jid: &BareJid,
    password: &str,
) -> Result<StanzaStream, Error> {
    let own_jid = Jid::from(jid.clone());
    let (stream, channel_binding) = connector
        .connect(&own_jid, ns::JABBER_CLIENT, Timeouts::tight())
        .await?;
    let (features, stream) = stream.recv_features().await?;

    let mechanisms = features.sasl_mechanisms;
    let mut credentials = credentials(jid, password);
    // With channel binding only the -PLUS mechanisms are tried, which not every server offers.
    if mechanisms.iter().any(|name| name.ends_with("-PLUS")) {
        credentials = credentials.with_channel_binding(channel_binding);
    }
    let stream = tokio_xmpp::client_login(stream, mechanisms, credentials).await?;

    // XMPP starts its stream anew after the login.
    let header = StreamHeader {
        to: Some(jid.domain().as_str().into()),
        from: None,
        id: None,
    };
    let stream = stream.send_header(header).await?;
    let (_, stream) = stream.recv_features::<FallibleStreamElement>().await?;
    bind_resource(stream.box_stream()).await
}

fn credentials(jid: &BareJid, password: &str) -> Credentials {
    let username = jid.node().map(|node| node.as_str()).unwrap_or_default();
    Credentials::default()
        .with_username(username)
        .with_password(password)
}

/// The server chooses the resource.
async fn bind_resource(mut stream: StanzaStream) -> Result<StanzaStream, Error> {
    let request = Iq::from_set("bind", BindQuery::new(None));
    stream.send(&request).await?;

    let Some(Ok(answer)) = stream.next().await else {
        return Err(Error::Disconnected);
    };
    match stanza_in(answer) {
        Some(Stanza::Iq(Iq::Result { .. })) => Ok(stream),
        _ => Err(Error::Disconnected),
    }
}

/// Gives `None` for an element that is no stanza, or is malformed.
pub(super) fn stanza_in(element: FallibleStreamElement) -> Option<Stanza> {
    match element {
        FallibleStreamElement::Ok(XmppStreamElement::Stanza(stanza)) => Some(stanza),
        _ => None,
    }
}
