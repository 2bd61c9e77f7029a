//! The servlets of DataGrid's report of 2002. Their parameters `rdbms`, `user`, `password` and
//! `flags` are never read.

mod consumers;
mod declarations;
mod producers;
mod queries;
mod registry;
mod schema;

use producers::{CIRCULAR_SERVLET, DATABASE_SERVLET};

use super::call::Call;
use super::reply::ServletReply;
use super::session::ServletSession;

/// Gives what the report calls an operation's error, or `None` if it has no such operation.
pub(super) fn error_name(call: &Call) -> Option<&'static str> {
    let name = match (call.servlet.as_str(), call.operation.as_str()) {
        (CIRCULAR_SERVLET, "CircularBufferProducer")
        | (DATABASE_SERVLET, "DataBaseProducer" | "add")
        | ("RegistryServlet", "register")
        | ("ArchiverServlet", "Archiver") => "RegistrationError",
        (CIRCULAR_SERVLET | DATABASE_SERVLET, "insert") => "InsertError",
        (CIRCULAR_SERVLET | DATABASE_SERVLET | "ConsumerServlet", "execute" | "getStatus")
        | (CIRCULAR_SERVLET, "stream") => "QueryError",
        // gLite has a pop too, which takes a connectionId.
        ("ConsumerServlet", "pop") if call.has("consumerId") => "QueryError",
        (CIRCULAR_SERVLET | "ConsumerServlet", "setBufferSize" | "getBufferSize")
        | ("ConsumerServlet", "count") => "BufferError",
        ("RegistryServlet", "getProducerConnections" | "getProducerInfo") => "NoSuchProducerError",
        ("SchemaServlet", "translateTableName" | "getTableInfo") => "NoSuchTableError",
        ("SchemaServlet", "translateColumnName") => "NoSuchColumnNameError",
        ("ConsumerServlet", "Consumer" | "destroyConsumer") => "SubscriptionError",
        ("ArchiverServlet", "add") => "ArchivingError",
        _ => return None,
    };
    Some(name)
}

/// The call must be one that has an [`error_name`].
pub(super) async fn serve(session: ServletSession<'_>) -> ServletReply {
    match session.call.servlet.as_str() {
        "RegistryServlet" => registry::serve(session).await,
        "SchemaServlet" => schema::serve(session).await,
        "ConsumerServlet" => consumers::serve(session).await,
        _ => producers::serve(session).await,
    }
}
