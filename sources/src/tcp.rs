//! A server that writes its state and closes the connection, as Ganglia's gmond does.

use async_trait::async_trait;
use tokio::net::TcpStream;
use xsieve_broker::{Error, Fetched, Poll, Result, Source};

use crate::{Input, read_bounded};

pub struct Tcp {
    pub address: String,
    pub input: Input,
}

#[async_trait]
impl Source for Tcp {
    async fn fetch(&self, poll: &Poll) -> Result<Vec<Fetched>> {
        let failed = |error| Error::failed(format!("cannot read from {}", self.address), error);
        let stream = TcpStream::connect(&self.address).await.map_err(failed)?;
        let body = read_bounded(stream, poll.limit()).await.map_err(failed)?;
        self.input.fetched(body, poll).await
    }
}
