//! A file, read whole at each poll.

use std::path::PathBuf;

use async_trait::async_trait;
use xsieve_broker::{Fetched, Source};

pub struct File {
    pub path: PathBuf,
    pub scope: String,
    pub limit: usize,
}

#[async_trait]
impl Source for File {
    async fn fetch(&self) -> Result<Vec<Fetched>, String> {
        let read = async { crate::read_bounded(tokio::fs::File::open(&self.path).await?, self.limit).await };
        let body = read.await.map_err(|error| format!("cannot read {}: {error}", self.path.display()))?;
        Ok(crate::for_scope(&self.scope, body))
    }
}
