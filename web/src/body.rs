//! Reading a request's body within a limit, and turning it into text or XML.

use std::time::Duration;

use axum::body::{Body, BodyDataStream};
use futures_util::StreamExt;
use futures_util::future::BoxFuture;
use tokio::sync::Semaphore;
use xsieve_broker::{Broker, Error, off_thread};
use xsieve_formats::{Converted, FormatError, Origin, ReadOptions, starts_with_tag, unpack};

/// The limit for SQL and for batches of rows.
pub(crate) const MAX_SQL_BYTES: usize = 16 << 20;

/// How long the rest of a refused body is waited for.
const DISCARD_TIMEOUT: Duration = Duration::from_secs(5);

/// Each conversion may grow far before anything can count it, so few run at once.
static CONVERSIONS: Semaphore = Semaphore::const_new(8);

pub(crate) fn read_body(body: Body, limit: usize) -> BoxFuture<'static, Result<Vec<u8>, Error>> {
    Box::pin(async move {
        let mut chunks = body.into_data_stream();
        let mut bytes = Vec::new();
        while let Some(chunk) = chunks.next().await {
            let chunk = chunk.map_err(|error| {
                Error::malformed(format!("the body did not arrive whole: {error}"))
            })?;
            bytes.extend_from_slice(&chunk);

            if bytes.len() > limit {
                discard_chunks(chunks).await;
                let cause = format!("the body is larger than the size limit of {limit} bytes");
                return Err(Error::too_large(cause));
            }
        }
        Ok(bytes)
    })
}

/// Reads a body to its end. A client that is still sending would otherwise see a broken connection
/// instead of why it was refused.
pub(crate) async fn discard(body: Body) {
    discard_chunks(body.into_data_stream()).await;
}

pub(crate) async fn discard_chunks(mut chunks: BodyDataStream) {
    let drain = async { while let Some(Ok(_)) = chunks.next().await {} };
    let _ = tokio::time::timeout(DISCARD_TIMEOUT, drain).await;
}

/// Converts data in any format to XML.
pub(crate) async fn convert_to_xml(
    broker: &Broker,
    bytes: Vec<u8>,
    reading: ReadOptions,
    origin: Origin,
) -> Result<Converted, Error> {
    let limits = broker.node.settings().limits.input();

    // Plain XML stays as it is, which takes neither time nor memory.
    if reading.format.is_none() && starts_with_tag(&bytes) {
        return Ok(reading.convert(bytes, origin, limits)?);
    }

    convert_in_turn(move || reading.convert(bytes, origin, limits)).await
}

pub(crate) async fn convert_in_turn(
    convert: impl FnOnce() -> Result<Converted, FormatError> + Send + 'static,
) -> Result<Converted, Error> {
    let _permit = CONVERSIONS.acquire().await;
    Ok(off_thread(convert).await??)
}

/// Decodes a file that may be gzipped, within the limit for publications.
pub(crate) async fn unpacked_text_of(broker: &Broker, bytes: Vec<u8>) -> Result<String, Error> {
    let limit = broker.node.settings().limits.publication_bytes;
    let _permit = CONVERSIONS.acquire().await;
    off_thread(move || text_of(&unpack(bytes, limit)?)).await?
}

/// Decodes a file as an editor saved it.
pub(crate) fn text_of(bytes: &[u8]) -> Result<String, Error> {
    xsieve_formats::text::decode_strictly(bytes)
        .map_err(|(line, cause)| Error::malformed(format!("line {line}: {cause}")))
}
