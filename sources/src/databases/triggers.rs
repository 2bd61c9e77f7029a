//! The triggers that fill the log: those that a table needs, and those that are installed.
//!
//! A trigger's name ends in a digest of its definition, so names alone say whether it is up to
//! date, and whose it is. Even a changed space in a definition makes every installed trigger
//! outdated.

use std::collections::HashSet;

use sha2::{Digest, Sha256};
use xsieve_broker::Result;

use super::connection::{SqlConnection, texts};
use super::dialect::{Dialect, hex};
use super::log::{COLUMNS, ChangeLog};
use super::tables::{WatchedColumn, WatchedTable};

/// A value is cut after this many characters.
pub(super) const LONGEST_VALUE: usize = 65_536;
/// Triggers that can cut a value keep one character more, which shows that they did.
const KEPT_CHARS: usize = LONGEST_VALUE + 1;
/// SQLite limits the depth of an expression, so fields are joined in groups.
const FIELDS_IN_A_GROUP: usize = 32;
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

impl ChangeLog<'_> {
    /// Each table gets triggers once, though it may inherit from several of these or be among them
    /// itself.
    pub fn wanted_triggers(&self, tables: &[WatchedTable]) -> Vec<Trigger> {
        let mut triggers = Vec::new();
        let mut covered: HashSet<_> = tables.iter().map(|table| &table.reference).collect();
        for table in tables {
            for definition in self.definitions(table) {
                triggers.push(self.trigger(&table.reference, definition));
            }
            for descendant in &table.descendants {
                if !covered.insert(descendant) {
                    continue;
                }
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

    fn definitions(&self, table: &WatchedTable) -> Vec<String> {
        let operations = ["INSERT", "UPDATE", "DELETE"].into_iter();
        match self.dialect {
            Dialect::Postgres => vec![
                self.calling_function(ROW_CHANGES, &table.reference, "ROW", &table.label),
                self.calling_function("TRUNCATE", &table.reference, "STATEMENT", &table.label),
            ],
            Dialect::Mysql => operations
                .map(|operation| self.mysql_definition(table, operation))
                .collect(),
            Dialect::Sqlite => operations
                .map(|operation| self.sqlite_definition(table, operation))
                .collect(),
        }
    }

    fn mysql_definition(&self, table: &WatchedTable, operation: &str) -> String {
        let now = "timestampdiff(MICROSECOND, '1970-01-01', utc_timestamp(6))";
        let user = "left(user(), \
            char_length(user()) - char_length(substring_index(user(), '@', -1)) - 1)";
        let label = self.dialect.text(&table.label);
        let heading = format!("{now}, {label}, '{operation}', {user}");

        let rows = old_and_new(table, operation, mysql_json);
        let with_rows = self.insert(&heading, &rows);
        let without_rows = self.insert(&heading, "NULL, NULL");
        // Error 1054 is a dropped or renamed column, which must not stop the writers.
        let body = format!("DECLARE EXIT HANDLER FOR 1054 {without_rows} {with_rows}");
        for_each_row(table, operation, &body)
    }

    fn sqlite_definition(&self, table: &WatchedTable, operation: &str) -> String {
        let now = "CAST(round((julianday('now') - 2440587.5) * 86400000) AS INTEGER) * 1000";
        let label = self.dialect.text(&table.label);
        let heading = format!("{now}, {label}, '{operation}', NULL");

        let rows = old_and_new(table, operation, sqlite_json);
        for_each_row(table, operation, &self.insert(&heading, &rows))
    }

    /// `heading` has the values for the time, the table, the operation and the user.
    fn insert(&self, heading: &str, rows: &str) -> String {
        let log = &self.reference;
        format!("INSERT INTO {log} {COLUMNS} VALUES ({heading}, {rows});")
    }

    pub async fn installed_triggers(&self, connection: &mut SqlConnection) -> Result<Vec<Trigger>> {
        let mut triggers = Vec::new();
        for row in connection.rows(&self.list_triggers()).await? {
            let [name, mut table, state] = texts(row);
            if !self.owns_trigger(&name) {
                continue;
            }
            // PostgreSQL has quoted the name already.
            if self.dialect != Dialect::Postgres {
                table = self.dialect.name(&table);
            }
            triggers.push(Trigger {
                name,
                table,
                definition: String::new(),
                // PostgreSQL's may be disabled, or fire only for replication.
                is_on: !matches!(state.as_str(), "D" | "R"),
            });
        }
        Ok(triggers)
    }

    fn list_triggers(&self) -> String {
        match self.dialect {
            Dialect::Postgres => format!(
                "SELECT tgname, format('%I.%I', nspname, relname), tgenabled FROM pg_trigger \
                JOIN pg_class ON pg_class.oid = tgrelid \
                JOIN pg_namespace ON pg_namespace.oid = relnamespace \
                WHERE tgparentid = 0 AND tgfoid = to_regproc({})",
                self.dialect.text(&self.reference)
            ),
            Dialect::Mysql => String::from(
                "SELECT trigger_name, event_object_table FROM information_schema.triggers \
                WHERE trigger_schema = database()",
            ),
            Dialect::Sqlite => {
                String::from("SELECT name, tbl_name FROM sqlite_master WHERE type = 'trigger'")
            }
        }
    }

    fn owns_trigger(&self, name: &str) -> bool {
        let Some((log, digest)) = name.rsplit_once('_') else {
            return false;
        };
        log == self.name
            && digest.len() == DIGEST_CHARS
            && digest.bytes().all(|byte| byte.is_ascii_hexdigit())
    }
}

fn for_each_row(table: &WatchedTable, operation: &str, body: &str) -> String {
    let table = &table.reference;
    format!("AFTER {operation} ON {table} FOR EACH ROW BEGIN {body} END")
}

/// Gives the values for `old_row` and `new_row`. `as_json` takes the side, `OLD` or `NEW`.
fn old_and_new(
    table: &WatchedTable,
    operation: &str,
    as_json: fn(&WatchedTable, &str) -> String,
) -> String {
    match operation {
        "INSERT" => format!("NULL, {}", as_json(table, "NEW")),
        "DELETE" => format!("{}, NULL", as_json(table, "OLD")),
        _ => format!("{}, {}", as_json(table, "OLD"), as_json(table, "NEW")),
    }
}

fn mysql_json(table: &WatchedTable, side: &str) -> String {
    let mut fields = Vec::new();
    for column in &table.columns {
        let key = Dialect::Mysql.text(&column.name);
        fields.push(format!("{key}, {}", mysql_value(column, side)));
    }
    format!("json_object({})", fields.join(", "))
}

fn mysql_value(column: &WatchedColumn, side: &str) -> String {
    let value = format!("{side}.{}", Dialect::Mysql.name(&column.name));
    let data_type = column.data_type.as_str();
    if BINARY_TYPES.iter().any(|part| data_type.contains(part)) {
        return format!("lower(hex(left({value}, {KEPT_CHARS})))");
    }
    match data_type {
        "float" => format!("CAST({value} AS DOUBLE)"),
        "timestamp" => format!("concat(convert_tz({value}, @@session.time_zone, '+00:00'), '+00')"),
        "bit" => format!("{value} + 0"),
        _ => format!("left(CAST({value} AS CHAR CHARACTER SET utf8mb4), {KEPT_CHARS})"),
    }
}

/// SQLite's `json_object()` takes too few arguments for a wide table, so the text is pieced
/// together.
fn sqlite_json(table: &WatchedTable, side: &str) -> String {
    const COMMA: &str = " || ',' || ";

    let mut fields = Vec::new();
    for column in &table.columns {
        let key = serde_json::Value::from(column.name.as_str());
        let key = Dialect::Sqlite.text(&format!("{key}:"));
        let value = format!("{side}.{}", Dialect::Sqlite.name(&column.name));
        let text =
            format!("CASE typeof({value}) WHEN 'blob' THEN lower(hex({value})) ELSE {value} END");
        fields.push(format!(
            "{key} || json_quote('' || substr({text}, 1, {KEPT_CHARS}))"
        ));
    }

    let groups: Vec<_> = fields
        .chunks(FIELDS_IN_A_GROUP)
        .map(|group| format!("({})", group.join(COMMA)))
        .collect();
    format!("'{{' || {} || '}}'", groups.join(COMMA))
}
