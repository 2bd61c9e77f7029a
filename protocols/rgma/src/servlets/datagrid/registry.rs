//! The registry servlet of 2002.

use xsieve_broker::{Error, Result};
use xsieve_sources::web_address;

use super::declarations::{predicate_of_pairs, read_declaration};
use super::producers::{CIRCULAR_SERVLET, DATABASE_SERVLET};
use super::schema::column_names;
use crate::model::{Declaration, Producer, ProducerAddress, ProducerKind};
use crate::registry::{Listing, ProducerFilter, ProducerInfo};
use crate::servlets::reply::{ServletReply, Tuples};
use crate::servlets::session::ServletSession;
use crate::sql::Predicate;

pub(super) async fn serve(session: ServletSession<'_>) -> ServletReply {
    match session.call.operation.as_str() {
        "register" => register(session).await,
        "getProducerConnections" => find_producers(session).await,
        "getProducerInfo" => columns_of_producer(session).await,
        _ => Err(session.call.unknown_operation().into()),
    }
}

/// Enters a producer of another server.
async fn register(session: ServletSession<'_>) -> ServletReply {
    let ServletSession {
        rgma,
        caller,
        asker,
        call,
    } = session;
    let address = ProducerAddress {
        url: call.text("producerURL")?.into(),
        id: call.producer_id("connectionId")?,
    };
    if web_address(&address.url).is_err() {
        return Err(Error::invalid("producerURL must be an http or https URL").into());
    }

    // Its rows are not kept here, so it has no retention.
    let kind = ProducerKind::Registered;
    let (table, declared) = read_declaration(session, kind).await?;
    let declaration = Declaration {
        predicate: declared.predicate,
        ..Declaration::default()
    };

    let wanted = Producer {
        name: Some(format!("{} {}", address.id, address.url)),
        kind,
        ttl: rgma.usual_ttl(kind),
        elsewhere: Some(address),
        ..Producer::default()
    };
    let producer = rgma.open_producer(caller, wanted).await?;
    rgma.declare(asker, &producer, &table, declaration).await?;
    Ok(Tuples::ok())
}

/// A registered producer that has fallen silent is left out, as it has no rows here to offer.
async fn usable_producers(
    session: ServletSession<'_>,
    table: Option<String>,
) -> Result<Listing<ProducerInfo>> {
    let filter = ProducerFilter {
        table,
        local: false,
    };
    let mut listing = session.rgma.all_producers(session.asker, &filter).await?;
    listing
        .items
        .retain(|producer| producer.kind != ProducerKind::Registered || producer.is_active());
    Ok(listing)
}

/// Lists the producers of a table that may have rows with the `fixed` values.
async fn find_producers(session: ServletSession<'_>) -> ServletReply {
    let ServletSession {
        rgma, caller, call, ..
    } = session;
    let table = rgma.table(caller, call.text("tableName")?).await?;
    let table = table.into_definition();
    let listing = usable_producers(session, Some(table.name.clone())).await?;
    let predicate = predicate_of_pairs(&call.all("fixed"), &table)?;
    let wanted = Predicate::region_of(predicate.as_deref());

    let mut rows = Vec::new();
    for producer in &listing.items {
        let declared = Predicate::region_of(producer.predicate.as_deref());
        if !declared.overlaps(&wanted, &table) {
            continue;
        }
        let servlet = if producer.buffer.is_some() {
            CIRCULAR_SERVLET
        } else {
            DATABASE_SERVLET
        };
        let url = session.servlet_url(producer.server.as_deref(), servlet);
        rows.push(vec![url.into(), producer.connection_id().into()]);
    }
    let tuples = Tuples::table(&["producerURL", "connectionId"], rows);
    Ok(tuples.with_warnings(listing.warnings))
}

async fn columns_of_producer(session: ServletSession<'_>) -> ServletReply {
    let ServletSession {
        rgma, caller, call, ..
    } = session;
    let listing = usable_producers(session, None).await?;
    let id = call.producer_id("connectionId")?.to_string();
    let url = call.text("producerURL")?;

    let mut columns = Vec::new();
    for producer in &listing.items {
        let is_there = producer
            .server
            .as_ref()
            .is_none_or(|server| url.starts_with(server));
        if is_there && producer.connection_id() == id {
            columns.extend(rgma.table(caller, &producer.table).await?.columns);
        }
    }
    if columns.is_empty() {
        return Err(Error::not_found(format!("producer {id} at {url}")).into());
    }
    Ok(column_names(&columns))
}
