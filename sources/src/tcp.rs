//! A server that writes its state and closes the connection, as Ganglia's gmond does.

use async_trait::async_trait;
use tokio::net::TcpStream;
use xsieve_broker::{Fetched, Poll, Source};

pub struct Tcp {
    pub address: String,
    pub input: crate::Input,
}

#[async_trait]
impl Source for Tcp {
    async fn fetch(&self, poll: &Poll) -> Result<Vec<Fetched>, String> {
        let read = async {
            crate::read_bounded(TcpStream::connect(&self.address).await?, poll.limit()).await
        };
        let body = read
            .await
            .map_err(|error| format!("cannot read from {}: {error}", self.address))?;
        self.input.fetched(body, poll).await
    }
}
