//! The encodings of PostgreSQL in which it can store a character that it cannot convert to UTF-8.

use encoding_rs::{
    EUC_JP, EUC_KR, Encoding, GBK, ISO_8859_3, ISO_8859_6, ISO_8859_7, ISO_8859_8, UTF_8,
};

use super::connection::{Connection, texts};
use super::dialect::Dialect;

/// The database's encoding, if xsieve must decode it, because one such character would make every
/// reading fail.
pub(super) async fn unsafe_to_convert(
    connection: &mut Connection,
) -> Result<Option<&'static Encoding>, String> {
    if connection.dialect() != Dialect::Postgres {
        return Ok(None);
    }
    let row = connection.rows("SHOW server_encoding").await?.pop();
    let [name] = texts(row.unwrap_or_default());
    Ok(match name.as_str() {
        "SQL_ASCII" => Some(UTF_8),
        "EUC_CN" => Some(GBK),
        "EUC_JP" => Some(EUC_JP),
        "EUC_KR" => Some(EUC_KR),
        "LATIN3" => Some(ISO_8859_3),
        "ISO_8859_6" => Some(ISO_8859_6),
        "ISO_8859_7" => Some(ISO_8859_7),
        "ISO_8859_8" => Some(ISO_8859_8),
        _ => name
            .strip_prefix("WIN")
            .and_then(|page| Encoding::for_label(format!("windows-{page}").as_bytes())),
    })
}
