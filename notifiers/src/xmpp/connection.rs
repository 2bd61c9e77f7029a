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

use super::XmppSettings;
use crate::{Tls, explain};

pub(super) type Stream = XmppStream<Box<dyn AsyncReadAndWrite + Send>>;

pub(super) async fn connect(settings: &XmppSettings, jid: &BareJid) -> Result<Stream, String> {
    let port = settings
        .port
        .unwrap_or(if settings.tls == Tls::Tls { 5223 } else { 5222 });
    let host = settings.host.as_deref().unwrap_or(jid.domain().as_str());
    let address = match (
        host.parse::<IpAddr>(),
        &settings.host,
        settings.port,
        settings.tls,
    ) {
        (Ok(ip), ..) => DnsConfig::addr(&SocketAddr::new(ip, port).to_string()),
        (_, None, None, Tls::Tls) => DnsConfig::srv_xmpps(host),
        (_, None, None, _) => DnsConfig::srv_default_client(host),
        _ => DnsConfig::no_srv(host, port),
    };
    let logged_in = match settings.tls {
        Tls::None => log_in(TcpServerConnector(address), jid, &settings.password).await,
        Tls::Starttls => log_in(StartTlsServerConnector(address), jid, &settings.password).await,
        Tls::Tls => log_in(DirectTlsServerConnector(address), jid, &settings.password).await,
    };
    logged_in.map_err(|error| match error {
        Error::Auth(cause) => {
            format!("the Jabber server refused the login of {jid}; check xmpp.password ({cause})")
        }
        other => format!(
            "cannot connect to the Jabber server {host}: {}",
            explain(&other)
        ),
    })
}

async fn log_in(
    connector: impl ServerConnector,
    jid: &BareJid,
    password: &str,
) -> Result<Stream, Error> {
    let (stream, binding) = connector
        .connect(
            &Jid::from(jid.clone()),
            ns::JABBER_CLIENT,
            Timeouts::tight(),
        )
        .await?;
    let (features, stream) = stream.recv_features().await?;
    let username = jid.node().map(|node| node.as_str()).unwrap_or_default();
    let credentials = Credentials::default()
        .with_username(username)
        .with_password(password);
    // With channel binding only the -PLUS mechanisms are tried, which not every server offers.
    let binds = features
        .sasl_mechanisms
        .iter()
        .any(|mechanism| mechanism.ends_with("-PLUS"));
    let credentials = if binds {
        credentials.with_channel_binding(binding)
    } else {
        credentials
    };
    let stream = tokio_xmpp::client_login(stream, features.sasl_mechanisms, credentials).await?;
    let header = StreamHeader {
        to: Some(jid.domain().as_str().into()),
        from: None,
        id: None,
    };
    let (_, mut stream) = stream
        .send_header(header)
        .await?
        .recv_features::<FallibleStreamElement>()
        .await?;
    stream
        .send(&Iq::from_set("bind", BindQuery::new(None)))
        .await?;
    match stream.next().await {
        Some(Ok(FallibleStreamElement::Ok(XmppStreamElement::Stanza(Stanza::Iq(
            Iq::Result { .. },
        ))))) => Ok(stream.box_stream()),
        _ => Err(Error::Disconnected),
    }
}
