//! The triggers that fill the log: those that a table needs, and those that are installed.
//!
//! A trigger's name ends in a digest of its definition, so names alone say whether it is up to
//! date, and whose it is.

use std::collections::HashSet;

use sha2::{Digest, Sha256};

use super::connection::{Connection, texts};
use super::dialect::{Dialect, hex};
use super::log::{COLUMNS, Log};
use super::tables::Table;

/// In characters. Triggers that can cut a value keep one more, which shows that they did.
pub(super) const LONGEST_VALUE: usize = 65_536;
const DIGEST_CHARS: usize = 12;
/// Parts of MariaDB's and MySQL's names of types. MySQL 8 calls a GEOMETRYCOLLECTION
/// `geomcollection`.
const BINARY_TYPES: [&str; 6] = ["blob", "binary", "geom", "point", "linestring", "polygon"];
const ROW_CHANGES: &str = "INSERT OR UPDATE OR DELETE";

pub(super) struct Trigger {
    name: String,
    pub table: String,
    /// What follows its name in `CREATE TRIGGER`.
    definition: String,
    is_on: bool,
}

impl Trigger {
    /// The table is compared too, since a trigger goes along with one that is renamed.
    pub fn is_among(&self, triggers: &[Self]) -> bool {
        let is_like = |other: &Self| {
            self.name == other.name
                && self.is_on == other.is_on
                && self.table.eq_ignore_ascii_case(&other.table)
        };
        triggers.iter().any(is_like)
    }

    pub fn create_statement(&self) -> String {
        format!("CREATE TRIGGER {} {}", self.name, self.definition)
    }

    pub fn drop_statement(&self, dialect: Dialect) -> String {
        match dialect {
            Dialect::Postgres => format!("DROP TRIGGER {} ON {}", self.name, self.table),
            _ => format!("DROP TRIGGER {}", self.name),
        }
    }
}

impl Log<'_> {
    /// `side` is `OLD` or `NEW`.
    fn as_json(&self, table: &Table, side: &str) -> String {
        let (dialect, most) = (self.dialect, LONGEST_VALUE + 1);
        let field = |(name, kind): &(String, String)| {
            let value = format!("{side}.{}", dialect.name(name));
            let is_bytes = BINARY_TYPES.iter().any(|part| kind.contains(part));
            match dialect {
                Dialect::Mysql if is_bytes => {
                    format!("{}, lower(hex(left({value}, {most})))", dialect.text(name))
                }
                Dialect::Mysql if kind == "float" => {
                    format!("{}, CAST({value} AS DOUBLE)", dialect.text(name))
                }
                Dialect::Mysql if kind == "timestamp" => {
                    format!(
                        "{}, concat(convert_tz({value}, @@session.time_zone, '+00:00'), '+00')",
                        dialect.text(name)
                    )
                }
                Dialect::Mysql if kind == "bit" => format!("{}, {value} + 0", dialect.text(name)),
                Dialect::Mysql => {
                    format!(
                        "{}, left(CAST({value} AS CHAR CHARACTER SET utf8mb4), {most})",
                        dialect.text(name)
                    )
                }
                // json_object() takes too few arguments for a wide table.
                _ => format!(
                    "{} || json_quote('' || substr(CASE typeof({value}) WHEN 'blob' THEN lower(hex({value})) ELSE {value} END, 1, {most}))",
                    dialect.text(&format!("{}:", serde_json::Value::from(name.as_str())))
                ),
            }
        };
        let fields: Vec<String> = table.columns.iter().map(field).collect();
        match dialect {
            Dialect::Mysql => format!("json_object({})", fields.join(", ")),
            _ => {
                let groups: Vec<_> = fields
                    .chunks(32)
                    .map(|some| format!("({})", some.join(" || ',' || ")))
                    .collect();
                format!("'{{' || {} || '}}'", groups.join(" || ',' || "))
            }
        }
    }

    /// Each table gets triggers once, though it may inherit from several of these or be among them
    /// itself.
    pub fn wanted_triggers(&self, tables: &[Table]) -> Vec<Trigger> {
        let mut triggers = Vec::new();
        let mut covered: HashSet<_> = tables.iter().map(|table| &table.reference).collect();
        for table in tables {
            for definition in self.definitions(table) {
                triggers.push(self.trigger(&table.reference, definition));
            }
            for descendant in table
                .descendants
                .iter()
                .filter(|&descendant| covered.insert(descendant))
            {
                // Truncating the parent would be told again for each of them, so they have no
                // trigger for that.
                let definition =
                    self.calling_function(ROW_CHANGES, descendant, "ROW", &table.label);
                triggers.push(self.trigger(descendant, definition));
            }
        }
        triggers
    }

    fn trigger(&self, table: &str, definition: String) -> Trigger {
        let digest = hex(&Sha256::digest(&definition));
        let name = format!("{}_{}", self.name, &digest[..DIGEST_CHARS]);
        Trigger {
            name,
            table: table.into(),
            definition,
            is_on: true,
        }
    }

    fn calling_function(&self, operations: &str, table: &str, each: &str, label: &str) -> String {
        let label = self.dialect.text(label);
        format!(
            "AFTER {operations} ON {table} FOR EACH {each} EXECUTE FUNCTION {}({label})",
            self.reference
        )
    }

    fn definitions(&self, table: &Table) -> Vec<String> {
        let log = &self.reference;
        let (on, label) = (&table.reference, self.dialect.text(&table.label));
        let listing_columns = |operation: &str| {
            let side = |side, absent| {
                if operation == absent {
                    "NULL".into()
                } else {
                    self.as_json(table, side)
                }
            };
            let (head, rows) = (
                format!("AFTER {operation} ON {on} FOR EACH ROW BEGIN"),
                [side("OLD", "INSERT"), side("NEW", "DELETE")],
            );
            let insert = |now: &str, user: &str, rows: &str| {
                format!(
                    "INSERT INTO {log} {COLUMNS} VALUES ({now}, {label}, '{operation}', {user}, {rows});"
                )
            };
            if self.dialect == Dialect::Sqlite {
                let now =
                    "CAST(round((julianday('now') - 2440587.5) * 86400000) AS INTEGER) * 1000";
                return format!("{head} {} END", insert(now, "NULL", &rows.join(", ")));
            }
            let now = "timestampdiff(MICROSECOND, '1970-01-01', utc_timestamp(6))";
            let user = "left(user(), char_length(user()) - char_length(substring_index(user(), '@', -1)) - 1)";
            // Error 1054 is a dropped or renamed column, which must not stop the writers.
            format!(
                "{head} DECLARE EXIT HANDLER FOR 1054 {} {} END",
                insert(now, user, "NULL, NULL"),
                insert(now, user, &rows.join(", "))
            )
        };
        match self.dialect {
            Dialect::Postgres => vec![
                self.calling_function(ROW_CHANGES, on, "ROW", &table.label),
                self.calling_function("TRUNCATE", on, "STATEMENT", &table.label),
            ],
            _ => ["INSERT", "UPDATE", "DELETE"].map(listing_columns).to_vec(),
        }
    }

    pub async fn installed_triggers(
        &self,
        connection: &mut Connection,
    ) -> Result<Vec<Trigger>, String> {
        let list = match self.dialect {
            Dialect::Postgres => format!(
                "SELECT tgname, format('%I.%I', nspname, relname), tgenabled FROM pg_trigger JOIN pg_class ON pg_class.oid = tgrelid \
                JOIN pg_namespace ON pg_namespace.oid = relnamespace WHERE tgparentid = 0 AND tgfoid = to_regproc({})",
                self.dialect.text(&self.reference)
            ),
            Dialect::Mysql => {
                "SELECT trigger_name, event_object_table FROM information_schema.triggers WHERE trigger_schema = database()".into()
            }
            Dialect::Sqlite => "SELECT name, tbl_name FROM sqlite_master WHERE type = 'trigger'".into(),
        };
        let is_ours = |[name, ..]: &[String; 3]| {
            let digest = name
                .strip_prefix(self.name)
                .and_then(|rest| rest.strip_prefix('_'));
            digest.is_some_and(|own| {
                own.len() == DIGEST_CHARS && own.bytes().all(|byte| byte.is_ascii_hexdigit())
            })
        };
        let trigger = |[name, table, state]: [String; 3]| {
            let table = if self.dialect == Dialect::Postgres {
                table
            } else {
                self.dialect.name(&table)
            };
            // PostgreSQL's may be disabled, or fire only for replication.
            let is_on = !matches!(state.as_str(), "D" | "R");
            Trigger {
                name,
                table,
                definition: String::new(),
                is_on,
            }
        };
        Ok(connection
            .rows(&list)
            .await?
            .into_iter()
            .map(texts)
            .filter(is_ours)
            .map(trigger)
            .collect())
    }
}
