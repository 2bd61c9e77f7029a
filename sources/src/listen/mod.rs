//! Lines that others send over TCP or UDP, as syslog does.
//!
//! Neither protocol acknowledges a line, so one that waits in memory is lost if the broker stops.

mod framing;
mod inbox;
mod sockets;

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use inbox::{Inbox, ReceivedLine};
use ipnet::IpNet;
use serde::Deserialize;
use sockets::{MOST_CONNECTIONS, Reception};
use tokio::net::{TcpListener, UdpSocket};
use tokio::sync::OnceCell;
use tokio::task::JoinSet;
use xsieve_broker::{Error, Fetched, Poll, Publishable, Result, Source};
use xsieve_formats::{Format, ReadOptions, text, with_labels};

use crate::lines::LineConverter;
use crate::off_thread;
use crate::refusal::Refusal;

/// This often, a source without lines looks whether a reload has replaced it.
const LONGEST_WAIT: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Protocol {
    #[default]
    Both,
    Tcp,
    Udp,
}

pub struct Listen {
    address: SocketAddr,
    protocol: Protocol,
    reading: ReadOptions,
    reception: Reception,
    /// The sockets open at the first poll, and close when the source is dropped.
    tasks: OnceCell<JoinSet<()>>,
}

impl Listen {
    pub fn new(
        address: SocketAddr,
        protocol: Protocol,
        networks: &[IpNet],
        mut reading: ReadOptions,
    ) -> Result<Self> {
        let format = *reading.format.get_or_insert(Format::Syslog);
        if !format.is_read_by_line() {
            let message = format!(
                "format must be one of lines, which {} is not",
                format.name()
            );
            return Err(Error::invalid_setting("format", message));
        }
        if format.is_table() != reading.columns.is_some() {
            let message =
                "no header comes with the lines, so a table needs both format and columns";
            return Err(Error::invalid_setting("format", message));
        }

        Ok(Self {
            address,
            protocol,
            reading,
            reception: Reception {
                inbox: Arc::default(),
                networks: networks.into(),
                is_syslog: format == Format::Syslog,
            },
            tasks: OnceCell::new(),
        })
    }

    fn inbox(&self) -> &Inbox {
        &self.reception.inbox
    }

    async fn open(&self) -> io::Result<JoinSet<()>> {
        let mut tasks = JoinSet::new();
        if self.protocol != Protocol::Udp {
            let listener = TcpListener::bind(self.address).await?;
            tasks.spawn(self.reception.clone().take_connections(listener));
        }
        if self.protocol != Protocol::Tcp {
            let socket = UdpSocket::bind(self.address).await?;
            tasks.spawn(self.reception.clone().take_datagrams(socket));
        }
        Ok(tasks)
    }

    /// Words what was not taken since the last time.
    fn losses(&self) -> Vec<String> {
        let losses = self.inbox().take_losses();
        let mut causes = Vec::new();
        if losses.datagrams > 0 {
            causes
                .push("datagrams come faster than they can be stored, and some are dropped".into());
            tracing::warn!(address = %self.address, "{} datagrams were dropped", losses.datagrams);
        }
        if losses.connections > 0 {
            causes.push(format!(
                "{MOST_CONNECTIONS} connections are open, and more are refused"
            ));
        }
        if let Some(stranger) = losses.stranger {
            let cause = format!("{stranger} is refused, as it is not in allow_networks");
            // Once lines arrive, a passing scanner must not make the source seem broken.
            if self.inbox().has_ever_had_a_line() {
                tracing::info!(address = %self.address, "{cause}");
            } else {
                causes.push(cause);
            }
        }
        causes
    }
}

#[async_trait]
impl Source for Listen {
    async fn fetch(&self, poll: &Poll) -> Result<Vec<Fetched>> {
        let opened = self.tasks.get_or_try_init(|| self.open()).await;
        opened
            .map_err(|error| Error::failed(format!("cannot listen on {}", self.address), error))?;

        let lines = self.inbox().next_batch();
        let reading = self.reading.clone();
        let poll = poll.clone();
        let mut fetched = off_thread(move || convert(&lines, reading, &poll)).await?;

        let losses = self.losses().into_iter().map(Error::unavailable);
        fetched.extend(losses.map(Fetched::Failed));
        Ok(fetched)
    }

    async fn follow(&self, _: &Poll) -> Result<bool> {
        self.inbox().confirm();
        let _ = tokio::time::timeout(LONGEST_WAIT, self.inbox().wait_for_a_line()).await;
        Ok(true)
    }

    fn is_shared(&self) -> bool {
        true
    }

    fn outlasts_reload(&self) -> bool {
        true
    }
}

/// Makes one publication, in which each document has the `sender` of its lines.
fn convert(lines: &[ReceivedLine], reading: ReadOptions, poll: &Poll) -> Result<Vec<Fetched>> {
    // Syslog names no encoding, and a stray byte must not cost a line its header.
    let is_lossy = reading.format == Some(Format::Syslog) && reading.encoding.is_none();
    let converter = LineConverter::new(reading, &[], poll).heeding(Refusal::of(poll)?);
    let reader = poll.publication_reader();

    let mut xml = Vec::new();
    let mut trouble = None;
    for run in lines.chunk_by(|one, next| one.sender == next.sender) {
        let texts: Vec<&[u8]> = run.iter().map(|line| line.text.as_slice()).collect();
        let mut block = texts.join(&b'\n');
        block.push(b'\n');
        if is_lossy {
            block = text::lossy(&block).into_owned().into();
        }

        let converted = converter.convert(&block);
        if !converted.xml.is_empty() {
            let sender = [("sender".into(), run[0].sender.to_string())];
            xml.extend(with_labels(&converted.xml, &sender, &reader)?);
        }
        trouble = converted.trouble.or(trouble);
    }

    let mut fetched = Vec::new();
    if !xml.is_empty() {
        fetched.push(Fetched::Data(Publishable {
            scope: poll.scope.clone(),
            xml,
            is_message: true,
            ..Publishable::default()
        }));
    }
    fetched.extend(trouble.map(Fetched::Failed));
    Ok(fetched)
}
