//! A server that writes its state and closes the connection, as Ganglia's gmond does.

use async_trait::async_trait;
use tokio::net::TcpStream;
use xsieve_broker::{Fetched, Poll, Source};

use crate::{Input, read_bounded};

pub struct Tcp {
    pub address: String,
    pub input: Input,
}

#[async_trait]
impl Source for Tcp {
    async fn fetch(&self, poll: &Poll) -> Result<Vec<Fetched>, String> {
        let failed = |error| format!("cannot read from {}: {error}", self.address);
        let stream = TcpStream::connect(&self.address).await.map_err(failed)?;
        let body = read_bounded(stream, poll.limit()).await.map_err(failed)?;
        self.input.fetched(body, poll).await
    }
}
