//! Where one message of a TCP stream ends: at a line feed, or after the length that syslog may put
//! before it (RFC 6587).

use std::io;

use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncReadExt};

/// The rest of a longer message is dropped. No datagram is longer.
pub(super) const LONGEST_MESSAGE: usize = 64 << 10;
const MOST_DIGITS: usize = 7;

/// Gives `None` at the end of the stream.
pub(super) async fn next_message(
    stream: &mut (impl AsyncBufRead + Unpin),
    is_syslog: bool,
) -> io::Result<Option<Vec<u8>>> {
    let mut message = Vec::new();
    if is_syslog && let Some(length) = read_length(stream, &mut message).await? {
        message.clear();
        let mut frame = stream.take(length);
        (&mut frame)
            .take(LONGEST_MESSAGE as u64)
            .read_to_end(&mut message)
            .await?;
        tokio::io::copy_buf(&mut frame, &mut tokio::io::sink()).await?;
        return Ok(Some(message));
    }

    loop {
        let waiting = stream.fill_buf().await?;
        if waiting.is_empty() {
            return Ok(Some(message).filter(|message| !message.is_empty()));
        }
        // Python's SysLogHandler ends a message with a zero byte instead.
        let end = waiting
            .iter()
            .position(|&byte| byte == b'\n' || (is_syslog && byte == 0));
        let part = &waiting[..end.unwrap_or(waiting.len())];
        let room = LONGEST_MESSAGE - message.len();
        message.extend_from_slice(&part[..part.len().min(room)]);

        let used = end.map_or(waiting.len(), |end| end + 1);
        stream.consume(used);
        if end.is_some() {
            return Ok(Some(message));
        }
    }
}

/// Reads the `52 ` of `52 <13>…`. What it has read is added to `start`, as that may turn out to be
/// the start of a plain line.
async fn read_length(
    stream: &mut (impl AsyncBufRead + Unpin),
    start: &mut Vec<u8>,
) -> io::Result<Option<u64>> {
    let mut length = 0;
    while let Some(digit @ b'0'..=b'9') = peek(stream).await?
        && start.len() < MOST_DIGITS
    {
        length = 10 * length + u64::from(digit - b'0');
        start.push(digit);
        stream.consume(1);
    }
    if start.is_empty() || peek(stream).await? != Some(b' ') {
        return Ok(None);
    }
    start.push(b' ');
    stream.consume(1);
    Ok((peek(stream).await? == Some(b'<')).then_some(length))
}

async fn peek(stream: &mut (impl AsyncBufRead + Unpin)) -> io::Result<Option<u8>> {
    Ok(stream.fill_buf().await?.first().copied())
}

#[cfg(test)]
mod tests {
    use tokio::io::BufReader;

    use super::*;

    async fn messages_in(bytes: &[u8], piece_size: usize) -> Vec<Vec<u8>> {
        let mut stream = BufReader::with_capacity(piece_size, bytes);
        let mut messages = Vec::new();
        while let Some(message) = next_message(&mut stream, true).await.unwrap() {
            messages.push(message);
        }
        messages
    }

    #[tokio::test]
    async fn messages_are_the_same_however_they_are_framed_and_cut() {
        let mut random = fastrand::Rng::with_seed(18);
        for _ in 0..500 {
            let mut sent = Vec::new();
            let mut stream = String::new();
            for _ in 0..random.usize(1..6) {
                let number = random.u32(..100_000_000);
                let (message, framed) = match random.u8(..3) {
                    0 => (format!("{number} apples"), format!("{number} apples\n")),
                    1 => (format!("<13>{number}"), format!("<13>{number}\0")),
                    _ => (
                        format!("<13>\n{number:08}"),
                        format!("13 <13>\n{number:08}"),
                    ),
                };
                sent.push(message.into_bytes());
                stream.push_str(&framed);
            }
            assert_eq!(
                messages_in(stream.as_bytes(), random.usize(1..20)).await,
                sent
            );
        }
    }

    #[tokio::test]
    async fn an_endless_message_is_cut_and_the_next_is_whole() {
        let long = "x".repeat(3 * LONGEST_MESSAGE);
        let stream = format!("{long}\n{} <{long}last", long.len() + 1);
        let messages = messages_in(stream.as_bytes(), 1000).await;
        let lengths: Vec<usize> = messages.iter().map(Vec::len).collect();
        assert_eq!(lengths, [LONGEST_MESSAGE, LONGEST_MESSAGE, "last".len()]);
    }
}
