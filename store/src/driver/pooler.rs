//! Reaching PostgreSQL through a pooler such as PgBouncer, which may lend a session to another
//! client after each transaction.

use sqlx::postgres::{PgConnectOptions, PgConnection};
use sqlx::{ConnectOptions, Executor};

/// A pooler opens its sessions by itself, so the settings that a client asks for at its start never
/// come from there.
const SETTINGS_NOT_FROM_CLIENT: &str = "SELECT name FROM pg_settings \
    WHERE name IN ('application_name', 'client_encoding', 'DateStyle', 'TimeZone') AND source <> 'client'";

/// Options that a pooler accepts, and that `is_pooled` relies on.
pub fn postgres_options(url: &str) -> Result<PgConnectOptions, sqlx::Error> {
    let mut options = url.parse::<PgConnectOptions>()?;
    if options.get_application_name().is_none() {
        // PgBouncer would leave a name in the session, for any later client that has none.
        options = options.application_name("");
    }
    // PgBouncer refuses this parameter, and PostgreSQL prints exact numbers without it.
    Ok(options.extra_float_digits(None).disable_statement_logging())
}

/// If so, nothing may outlast a transaction: no setting, named statement or `LISTEN`.
pub async fn is_pooled(connection: &mut PgConnection) -> Result<bool, sqlx::Error> {
    let settings = connection.fetch_all(SETTINGS_NOT_FROM_CLIENT).await?;
    Ok(!settings.is_empty())
}
