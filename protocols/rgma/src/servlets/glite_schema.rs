//! gLite 6: the schema, its rules of access, and the registry.

use serde_json::{Value, json};
use xsieve_broker::{Error, Paging, Result, from_json, require};

use super::{ServletReply, ServletSession, Tuples};
use crate::schema::{ColumnType, SYSTEM_COLUMNS, TableColumn};
use crate::sql::DATABASE;
use crate::{Grant, ProducerFilter, ProducerInfo, ProducerKind, QueryType, TableSpec};

/// The first four system columns are gLite's own.
const GLITE_COLUMNS: usize = 4;

impl ServletSession<'_> {
    pub(super) async fn glite_schema(&self) -> ServletReply {
        let (rgma, caller, call) = (self.rgma, self.caller, self.call);
        let is_default = call
            .optional("vdbName")
            .is_none_or(|name| name.eq_ignore_ascii_case(DATABASE));
        require(
            is_default,
            format!("the only virtual database is {DATABASE}"),
        )?;
        match (call.servlet.as_str(), call.operation.as_str()) {
            ("SchemaServlet", "createTable") => {
                let (readers, writers) = self.rules()?;
                let create = call.text("createTableStatement")?.into();
                rgma.create_table(
                    caller,
                    TableSpec {
                        create,
                        readers: Some(readers),
                        writers,
                    },
                )
                .await?;
                Ok(Tuples::ok())
            }
            ("SchemaServlet", "setAuthorizationRules") => {
                let (readers, writers) = self.rules()?;
                rgma.change_table(
                    caller,
                    call.text("tableName")?,
                    from_json(json!({"readers": readers, "writers": writers}))?,
                )
                .await?;
                Ok(Tuples::ok())
            }
            ("SchemaServlet", "dropTable") => Ok(rgma
                .drop_table(caller, call.text("tableName")?)
                .await
                .map(|()| Tuples::ok())?),
            ("SchemaServlet", "getAllTables") => {
                let (mut paging, mut tuples) =
                    (Paging::first(1000), Tuples::table(&["tableName"], []));
                loop {
                    let listing = rgma.tables(caller, false, &paging).await?;
                    tuples.rows.extend(
                        listing
                            .items
                            .into_iter()
                            .map(|table| vec![table.name.into()]),
                    );
                    paging.cursor = listing.next;
                    if paging.cursor.is_none() {
                        return Ok(tuples.warned(&listing.warnings));
                    }
                }
            }
            ("SchemaServlet", "getTableDefinition") => {
                let table = rgma.table(caller, call.text("tableName")?).await?;
                let system =
                    SYSTEM_COLUMNS[..GLITE_COLUMNS]
                        .iter()
                        .map(|&(name, kind)| TableColumn {
                            name: name.into(),
                            kind,
                            size: (kind == ColumnType::Varchar).then_some(255),
                            not_null: true,
                            primary_key: false,
                        });
                let row = |own: TableColumn| {
                    let (kind, size) = (own.kind.name().into(), own.size.unwrap_or(0).into());
                    vec![
                        table.name.as_str().into(),
                        own.name.into(),
                        kind,
                        size,
                        own.not_null.into(),
                        own.primary_key.into(),
                        Value::Null,
                    ]
                };
                let names = [
                    "table",
                    "column",
                    "type",
                    "size",
                    "notNull",
                    "primaryKey",
                    "viewFor",
                ];
                Ok(Tuples::table(
                    &names,
                    table.columns.iter().cloned().chain(system).map(row),
                ))
            }
            // The engine chooses its own indexes.
            ("SchemaServlet", "getTableIndexes") => Ok(rgma
                .table(caller, call.text("tableName")?)
                .await
                .map(|_| Tuples::table(&["index", "column"], []))?),
            ("RegistryServlet", "getAllProducersForTable") => {
                let filter = ProducerFilter {
                    table: Some(rgma.table(caller, call.text("tableName")?).await?.name),
                    local: false,
                };
                let (producers, warnings) = rgma.all_producers(&self.asker, &filter).await?;
                let names = [
                    "url",
                    "id",
                    "isSecondary",
                    "isContinuous",
                    "isStatic",
                    "isHistory",
                    "isLatest",
                    "predicate",
                    "hrpSec",
                ];
                Ok(
                    Tuples::table(&names, producers.iter().map(|own| self.registry_row(own)))
                        .warned(&warnings),
                )
            }
            _ => Err(call.unknown()),
        }
    }

    fn registry_row(&self, own: &ProducerInfo) -> Vec<Value> {
        let servlet = match own.kind {
            ProducerKind::Archiver => "SecondaryProducerServlet",
            ProducerKind::OnDemand => "OnDemandProducerServlet",
            _ => "PrimaryProducerServlet",
        };
        let queries = [
            QueryType::Continuous,
            QueryType::Static,
            QueryType::History,
            QueryType::Latest,
        ];
        let mut row = vec![
            self.servlet_url(own.server.as_deref(), servlet).into(),
            own.connection_id().into(),
        ];
        row.push((own.kind == ProducerKind::Archiver).into());
        row.extend(queries.map(|query| Value::from(own.answers.contains(&query))));
        row.push(
            own.predicate
                .as_ref()
                .map(|predicate| format!("WHERE {predicate}"))
                .unwrap_or_default()
                .into(),
        );
        row.push(own.keep_history.as_seconds().min(i32::MAX.into()).into());
        row
    }

    /// Each `tableAuthz` is `predicate:credentials:action`. As in gLite, what no rule allows is
    /// left to the owner.
    fn rules(&self) -> Result<(Vec<Grant>, Option<Vec<String>>)> {
        let (mut readers, mut writers) = (Vec::new(), Some(Vec::new()));
        for rule in self
            .call
            .all("tableAuthz")
            .filter(|rule| !rule.trim().is_empty())
        {
            let refused = |cause: &str| Error::invalid(format!("the rule {rule:?} {cause}"));
            let [action, credentials, predicate] =
                rule.rsplitn(3, ':').map(str::trim).collect::<Vec<_>>()[..]
            else {
                return Err(refused("is not predicate:credentials:action"));
            };
            let to = match credentials
                .strip_prefix("[DN]")
                .and_then(|rest| rest.trim().strip_prefix('='))
            {
                _ if credentials.is_empty() => None,
                Some(subject) => {
                    let user =
                        (self.rgma.settings.user_of_subject)(subject.trim().trim_matches('\''));
                    Some(vec![user.ok_or_else(|| {
                        refused("names a certificate that is not among tls.users")
                    })?])
                }
                None => {
                    return Err(refused(
                        "can only have the credentials [DN] = 'SUBJECT', or none",
                    ));
                }
            };
            let action = action.to_uppercase();
            match action.as_str() {
                _ if predicate.contains('[') => {
                    return Err(refused(
                        "cannot have credentials in its predicate; use CURRENT_USER",
                    ));
                }
                "W" | "RW" | "WR" if !predicate.is_empty() => {
                    return Err(refused("cannot limit writing by a predicate"));
                }
                "W" | "RW" | "WR" => {
                    writers = writers
                        .zip(to.clone())
                        .map(|(some, more)| [some, more].concat())
                }
                "R" => {}
                _ => return Err(refused("must end in R, W or RW")),
            }
            readers.extend(action.contains('R').then(|| Grant {
                to,
                condition: Some(predicate.into()),
                columns: None,
            }));
        }
        Ok((readers, writers))
    }
}
