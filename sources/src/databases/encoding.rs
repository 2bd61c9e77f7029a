//! The encodings of PostgreSQL in which it can store a character that it cannot convert to UTF-8.

use encoding_rs::{
    EUC_JP, EUC_KR, Encoding, GBK, ISO_8859_3, ISO_8859_6, ISO_8859_7, ISO_8859_8, UTF_8,
};
use xsieve_broker::Result;

use super::connection::SqlConnection;
use super::dialect::Dialect;

/// Gives the database's encoding if xsieve must decode it, because one such character would make
/// every reading fail.
pub(super) async fn unsafe_to_convert(
    connection: &mut SqlConnection,
) -> Result<Option<&'static Encoding>> {
    if connection.dialect() != Dialect::Postgres {
        return Ok(None);
    }
    let name = connection.value("SHOW server_encoding").await?;
    Ok(encoding_named(&name))
}

fn encoding_named(name: &str) -> Option<&'static Encoding> {
    match name {
        "SQL_ASCII" => Some(UTF_8),
        "EUC_CN" => Some(GBK),
        "EUC_JP" => Some(EUC_JP),
        "EUC_KR" => Some(EUC_KR),
        "LATIN3" => Some(ISO_8859_3),
        "ISO_8859_6" => Some(ISO_8859_6),
        "ISO_8859_7" => Some(ISO_8859_7),
        "ISO_8859_8" => Some(ISO_8859_8),
        _ => {
            let code_page = name.strip_prefix("WIN")?;
            Encoding::for_label(format!("windows-{code_page}").as_bytes())
        }
    }
}
