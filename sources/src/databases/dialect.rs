//! How each database quotes names and text.

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Dialect {
    Postgres,
    Mysql,
    Sqlite,
}

impl Dialect {
    pub fn name(self, name: &str) -> String {
        let quote = if self == Self::Mysql { "`" } else { "\"" };
        format!("{quote}{}{quote}", name.replace(quote, &quote.repeat(2)))
    }

    /// The literal means the same whatever the server's setting for backslashes.
    pub fn text(self, text: &str) -> String {
        let doubled = text.replace('\'', "''");
        match self {
            Self::Postgres if text.contains('\\') => {
                format!("E'{}'", doubled.replace('\\', "\\\\"))
            }
            Self::Mysql if text.contains('\\') => format!("_utf8mb4 X'{}'", hex(text.as_bytes())),
            _ => format!("'{doubled}'"),
        }
    }
}

pub(super) fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}
