//! A mail server that keeps what it is sent.
//!
//! It speaks only as much of RFC 5321 as a plain exchange needs. TLS, logins and the finer points
//! of MIME are tested against an independent server, in `tests/peers`.

use std::collections::VecDeque;
use std::io;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex};

use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};

use crate::{ClosedPort, ReceivedEmail, eventually};

const OK: &str = "250 OK";

/// The sink ends with the test's runtime.
pub struct SmtpSink {
    pub address: SocketAddr,
    mailbox: Arc<Mutex<Mailbox>>,
}

#[derive(Default)]
struct Mailbox {
    accepted: Vec<ReceivedEmail>,
    refused: Vec<ReceivedEmail>,
    /// The next messages get these replies, one each.
    refusals: VecDeque<&'static str>,
}

impl SmtpSink {
    pub fn start() -> Self {
        let port = ClosedPort::reserve();
        let sink = Self {
            address: port.address(),
            mailbox: Arc::default(),
        };
        tokio::spawn(accept_clients(port.listen(), sink.mailbox.clone()));
        sink
    }

    /// Returns the section of xsieve's configuration that sends all mail here.
    pub fn config(&self) -> String {
        let host = self.address.ip();
        let port = self.address.port();
        format!("[smtp]\nhost = '{host}'\nport = {port}\ntls = 'none'\nfrom = 'x@example.org'\n")
    }

    /// The sink will read the next message and then give this reply, such as `451 greylisted`.
    pub fn refuse_next(&self, reply: &'static str) {
        self.mailbox.lock().unwrap().refusals.push_back(reply);
    }

    /// Returns the messages that were accepted so far, oldest first.
    pub fn accepted(&self) -> Vec<ReceivedEmail> {
        self.mailbox.lock().unwrap().accepted.clone()
    }

    /// Returns the messages that were refused so far, oldest first.
    pub fn refused(&self) -> Vec<ReceivedEmail> {
        self.mailbox.lock().unwrap().refused.clone()
    }

    /// Waits for the accepted message with this number. The first is 0.
    pub async fn email(&self, number: usize) -> ReceivedEmail {
        let what = format!("email {number} in the sink");
        eventually(&what, async || self.accepted().get(number).cloned()).await
    }
}

impl Mailbox {
    /// Keeps a message, and returns the reply to it.
    fn receive(&mut self, email: ReceivedEmail) -> &'static str {
        if let Some(refusal) = self.refusals.pop_front() {
            self.refused.push(email);
            return refusal;
        }
        self.accepted.push(email);
        OK
    }
}

async fn accept_clients(listener: TcpListener, mailbox: Arc<Mutex<Mailbox>>) {
    while let Ok((stream, _)) = listener.accept().await {
        let connection = SmtpConnection(BufReader::new(stream));
        tokio::spawn(connection.serve(mailbox.clone()));
    }
}

struct SmtpConnection(BufReader<TcpStream>);

impl SmtpConnection {
    async fn serve(mut self, mailbox: Arc<Mutex<Mailbox>>) -> io::Result<()> {
        self.reply("220 sink").await?;

        let mut recipients = Vec::new();
        loop {
            let line = self.read_line().await?;
            let (verb, argument) = line.split_once(' ').unwrap_or((&line, ""));
            let reply = match verb {
                "EHLO" | "NOOP" => OK,
                "MAIL" | "RSET" => {
                    recipients.clear();
                    OK
                }
                "RCPT" => {
                    let address = argument.trim_start_matches("TO:").trim_matches(['<', '>']);
                    recipients.push(address.to_owned());
                    OK
                }
                "DATA" => {
                    self.reply("354 go on").await?;
                    let content = self.read_content().await?;
                    let email = ReceivedEmail::new(recipients.clone(), content);
                    mailbox.lock().unwrap().receive(email)
                }
                "QUIT" => return self.reply("221 goodbye").await,
                _ => "502 unknown command",
            };
            self.reply(reply).await?;
        }
    }

    /// Reads up to the line that is only a dot.
    async fn read_content(&mut self) -> io::Result<String> {
        let mut content = String::new();
        loop {
            let line = self.read_line().await?;
            if line == "." {
                return Ok(content);
            }
            // The client has doubled a dot at the start of a line.
            content.push_str(line.strip_prefix('.').unwrap_or(&line));
            content.push_str("\r\n");
        }
    }

    async fn read_line(&mut self) -> io::Result<String> {
        let mut line = String::new();
        self.0.read_line(&mut line).await?;
        match line.strip_suffix("\r\n") {
            Some(whole) => Ok(whole.to_owned()),
            None => Err(io::ErrorKind::UnexpectedEof.into()),
        }
    }

    async fn reply(&mut self, reply: &str) -> io::Result<()> {
        self.0.write_all(format!("{reply}\r\n").as_bytes()).await
    }
}
