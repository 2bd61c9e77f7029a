//! Finding the tables that are to be watched.

use xsieve_broker::Result;

use super::connection::{SqlConnection, texts};
use super::dialect::Dialect;

#[derive(Default)]
pub(super) struct WatchedTable {
    /// Its name, quoted for SQL.
    pub reference: String,
    /// What its changes call it.
    pub label: String,
    /// PostgreSQL's triggers need no list of columns, so there it is empty.
    pub columns: Vec<WatchedColumn>,
    /// The references of all that inherit from it. Their rows count as its own, but do not fire its
    /// triggers.
    pub descendants: Vec<String>,
}

pub(super) struct WatchedColumn {
    pub name: String,
    pub data_type: String,
}

impl WatchedTable {
    pub async fn find(connection: &mut SqlConnection, name: &str) -> Result<Option<Self>> {
        let dialect = connection.dialect();
        let text = dialect.text(name);
        let list_columns = match dialect {
            Dialect::Postgres => return Self::find_on_postgres(connection, &text).await,
            Dialect::Mysql => format!(
                "SELECT concat(table_schema, '.', table_name), column_name, data_type \
                FROM information_schema.columns \
                WHERE table_schema = database() AND BINARY table_name = {text} \
                ORDER BY ordinal_position"
            ),
            Dialect::Sqlite => {
                format!("SELECT {text}, name, type FROM pragma_table_xinfo({text}) ORDER BY cid")
            }
        };

        let mut table = Self {
            reference: dialect.name(name),
            ..Self::default()
        };
        for row in connection.rows(&list_columns).await? {
            let [label, name, data_type] = texts(row);
            table.label = label;
            table.columns.push(WatchedColumn { name, data_type });
        }
        if table.columns.is_empty() {
            return Ok(None);
        }
        Ok(Some(table))
    }

    async fn find_on_postgres(connection: &mut SqlConnection, text: &str) -> Result<Option<Self>> {
        let find = format!(
            "SELECT pg_class.oid, nspname || '.' || relname, format('%I.%I', nspname, relname) \
            FROM pg_class \
            JOIN pg_namespace ON pg_namespace.oid = relnamespace WHERE relkind IN ('r', 'p') \
            AND (nspname || '.' || relname = {text} \
                OR relname = {text} AND pg_table_is_visible(pg_class.oid)) LIMIT 1"
        );
        let Some([oid, label, reference]) = connection.rows(&find).await?.pop().map(texts) else {
            return Ok(None);
        };

        // Partitions get their parent's triggers by themselves, and a temporary table is its
        // session's alone.
        let list_descendants = format!(
            "WITH RECURSIVE family (member) AS (\
                SELECT {oid}::oid \
                UNION SELECT inhrelid FROM pg_inherits JOIN family ON inhparent = member) \
            SELECT format('%I.%I', nspname, relname) FROM family \
            JOIN pg_class ON pg_class.oid = member \
            JOIN pg_namespace ON pg_namespace.oid = relnamespace \
            WHERE member <> {oid}::oid AND relkind = 'r' \
            AND NOT relispartition AND relpersistence <> 't'"
        );
        let mut descendants = Vec::new();
        for row in connection.rows(&list_descendants).await? {
            let [descendant] = texts(row);
            descendants.push(descendant);
        }

        Ok(Some(Self {
            reference,
            label,
            columns: Vec::new(),
            descendants,
        }))
    }
}
