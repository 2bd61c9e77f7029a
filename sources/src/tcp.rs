//! A server that writes its state and closes the connection, as Ganglia's gmond does.

use async_trait::async_trait;
use tokio::net::TcpStream;
use xsieve_broker::{Fetched, Source};

pub struct Tcp {
    pub address: String,
    pub scope: String,
    pub limit: usize,
}

#[async_trait]
impl Source for Tcp {
    async fn fetch(&self) -> Result<Vec<Fetched>, String> {
        let read = async { crate::read_bounded(TcpStream::connect(&self.address).await?, self.limit).await };
        let body = read.await.map_err(|error| format!("cannot read from {}: {error}", self.address))?;
        Ok(crate::for_scope(&self.scope, body))
    }
}
