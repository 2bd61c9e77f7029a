//! Every operation of the servlets, with the XML that it answers.

use serde_json::json;
use xsieve_rgma::Call;

use crate::grid::{Grid, LOAD};

const OK: &str = "<r><v>OK</v><e/></r>";

/// A request is written `Servlet/operation&name=value&…`, without the word Servlet or any escapes.
fn read_call(request: &str) -> Call {
    let mut parts = request.split('&');
    let (servlet, operation) = parts.next().unwrap().split_once('/').unwrap();
    let suffix = if servlet == "RGMAService" {
        ""
    } else {
        "Servlet"
    };

    let mut parameters = Vec::new();
    for pair in parts {
        let (name, value) = pair.split_once('=').unwrap();
        parameters.push((name.into(), value.into()));
    }
    Call {
        servlet: format!("{servlet}{suffix}"),
        operation: operation.into(),
        parameters,
    }
}

impl Grid {
    /// Gives the reply without its cursor, which differs from run to run.
    async fn call(&self, request: &str) -> String {
        let call = read_call(request);
        let reply = self.rgma.serve_call(&self.admin, &call).await;
        let Some((before, rest)) = reply.split_once(" cursor=\"") else {
            return reply;
        };
        let (_cursor, after) = rest.split_once('"').unwrap();
        format!("{before}{after}")
    }

    /// Gives the reply's cells, or the whole reply if it is a fault.
    async fn cells(&self, request: &str) -> String {
        let reply = self.call(request).await;
        if !reply.starts_with("<r") {
            return reply;
        }
        let cells: Vec<&str> = reply
            .split("<v>")
            .skip(1)
            .map(|rest| rest.split('<').next().unwrap())
            .collect();
        cells.join(" ")
    }
}

#[tokio::test]
async fn the_circular_buffer_and_the_consumer_of_2002() {
    let grid = Grid::new().await;
    let create = format!(
        "CircularBufferProducer/CircularBufferProducer\
         &tableName=Load&fixedColumns=Site=A&flags=0&tableDesc={LOAD}"
    );
    let id = grid.cells(&create).await;
    let produce = async |operation: &str| {
        let request = format!("CircularBufferProducer/{operation}&connectionId={id}");
        grid.cells(&request).await
    };
    let insert = async |level: u8| {
        let sql = format!("INSERT INTO Load (Host, Level) VALUES ('h{level}', {level})");
        produce(&format!("insert&insert={sql}")).await
    };

    let create = format!(
        "Consumer/Consumer&select=SELECT Level FROM Load\
         &producerId={id}&producerURL=http://here/R-GMA/x"
    );
    let consumer = grid.cells(&create).await;
    let consume = async |operation: &str| {
        let request = format!("Consumer/{operation}&consumerId={consumer}");
        grid.cells(&request).await
    };
    assert!(consume("count").await.contains("name=\"BufferError\""));
    assert_eq!(consume("setBufferSize&bufferSize=3").await, "OK");
    assert_eq!(consume("getBufferSize").await, "3");
    assert_eq!(
        produce("getStatus").await,
        format!("{id} 1 Host,Site,Level")
    );

    // The consumer's buffer keeps the newest three of four rows.
    for level in 1..=4 {
        assert_eq!(insert(level).await, "OK");
    }
    assert_eq!(consume("count").await, "3");
    assert_eq!(consume("pop").await, "2");
    assert_eq!(consume("pop").await, "3");
    assert_eq!(consume("execute").await, "4");
    assert_eq!(consume("pop").await, "4");
    assert_eq!(consume("pop").await, "");
    assert_eq!(consume("getStatus").await, consumer);

    assert_eq!(produce("setBufferSize&bufferSize=5").await, "OK");
    assert_eq!(produce("getBufferSize").await, "5");
    assert_eq!(insert(5).await, "OK");
    assert_eq!(
        produce("execute&select=SELECT Site, Level FROM Load").await,
        "A 5"
    );

    let stream = async |interrupt: bool| {
        let request = format!(
            "CircularBufferProducer/stream&producerId={id}&consumerId=7\
             &select=SELECT Level FROM Load&interruptStreaming={interrupt}"
        );
        grid.cells(&request).await
    };
    assert_eq!(stream(false).await, "4 5");
    assert_eq!(insert(6).await, "OK");
    assert_eq!(stream(false).await, "6");
    assert_eq!(stream(true).await, "OK");

    let refusal = produce("insert&insert=INSERT INTO Load VALUES ('a', 'B', 1)").await;
    assert!(refusal.ends_with("o=\"0\" name=\"InsertError\"/>"));
    assert_eq!(consume("destroyConsumer").await, "OK");
    assert!(consume("execute").await.contains("no such connection"));
}

#[tokio::test]
async fn the_database_producer_archiver_registry_and_schema_of_2002() {
    let grid = Grid::new().await;
    let login = "rdbms=jdbc:mysql://nowhere.invalid/db&user=u&password=p";
    let id = grid
        .cells(&format!("DataBaseProducer/DataBaseProducer&{login}"))
        .await;
    let archiver = grid.cells(&format!("Archiver/Archiver&{login}")).await;
    let call_producer = async |id: &str, operation: &str| {
        let request = format!("DataBaseProducer/{operation}&connectionId={id}");
        grid.cells(&request).await
    };

    let add = "add&tableName=Load&fixedColumns=Site='A':Level=1";
    let row = "insert=INSERT INTO Load VALUES ('a','A',1)";
    let count = "execute&select=SELECT count(*) FROM Load";
    assert_eq!(call_producer(&id, add).await, "OK");
    assert_eq!(
        call_producer(&id, &format!("insert&{row}&{row}")).await,
        "OK"
    );
    assert_eq!(call_producer(&id, count).await, "2");
    assert_eq!(call_producer(&id, "getStatus").await, id);

    let here = "http://here/R-GMA/DataBaseProducerServlet";
    let there = "http://there.invalid/R-GMA/P";
    let register =
        format!("Registry/register&tableName=Load&fixed=Site=B&producerURL={there}&connectionId=5");
    assert_eq!(grid.cells(&register).await, "OK");
    let producers_at = async |site: &str| {
        let request = format!("Registry/getProducerConnections&tableName=Load&fixed=Site={site}");
        grid.cells(&request).await
    };
    assert_eq!(producers_at("A").await, format!("{here} {id}"));
    assert_eq!(producers_at("B").await, format!("{there} 5"));
    assert_eq!(producers_at("C").await, "");
    let info = format!("Registry/getProducerInfo&producerURL={here}&connectionId={id}");
    assert_eq!(grid.cells(&info).await, "Host Site Level");

    let table = grid.cells("Schema/translateTableName&tableName=load").await;
    let column = format!("Schema/translateColumnName&tableId={table}&columnName=Level");
    assert_eq!(grid.cells(&column).await, "3");
    let info = format!("Schema/getTableInfo&tableId={table}");
    assert_eq!(grid.cells(&info).await, "Host Site Level");
    let refusal = grid.call("Schema/translateTableName&tableName=x").await;
    assert!(refusal.contains("name=\"NoSuchTableError\""));

    let archive = format!(
        "Archiver/add&connectionId={archiver}&tableName=Load&producerConnection={id} {here}"
    );
    assert_eq!(grid.cells(&archive).await, archiver);
    grid.after("1s").await;
    assert_eq!(call_producer(&archiver, count).await, "2");

    // The registered producer is never connected to, so an answer that it may matter to says what
    // it lacks.
    let is_partial = async |site: &str| {
        let request = json!({"sql": format!("SELECT * FROM Load WHERE Site = '{site}'")});
        grid.ask(&grid.admin, request).await.unwrap().partial
    };
    assert!(is_partial("B").await);
    assert!(!is_partial("A").await);
    grid.after("15m").await;
    assert!(!is_partial("B").await);
}

#[tokio::test]
async fn glite_producers_and_consumers() {
    let grid = Grid::new().await;
    let create_primary = "PrimaryProducer/createPrimaryProducer\
        &type=database&logicalName=store&isHistory=true&isLatest=true";
    let id = grid.cells(create_primary).await;
    let primary = async |operation: &str| {
        let request = format!("PrimaryProducer/{operation}&connectionId={id}");
        grid.call(&request).await
    };
    let declare = "declareTable&tableName=default.Load";
    let declare_site = format!("{declare}&predicate=WHERE Site = 'A'&hrpSec=3600&lrpSec=60");
    assert_eq!(primary(&declare_site).await, OK);

    let create_secondary =
        "SecondaryProducer/createSecondaryProducer&type=memory&isHistory=true&isLatest=false";
    let secondary_id = grid.cells(create_secondary).await;
    let secondary = async |operation: &str| {
        let request = format!("SecondaryProducer/{operation}&connectionId={secondary_id}");
        grid.call(&request).await
    };
    assert_eq!(
        secondary(&format!("{declare}&predicate=&hrpSec=7200")).await,
        OK
    );
    assert_eq!(secondary("showSignOfLife").await, OK);

    let create_consumer = async |query: &str| {
        let select = "SELECT Host, Level FROM default.Load";
        let request = format!("Consumer/createConsumer&select={select}&queryType={query}");
        grid.cells(&request).await
    };
    let call_consumer = async |id: &str, operation: &str| {
        let request = format!("Consumer/{operation}&connectionId={id}");
        grid.call(&request).await
    };
    let pop = async |id: &str, most: u8| call_consumer(id, &format!("pop&maxCount={most}")).await;

    // A stream gives the rows as they come.
    let stream = create_consumer("continuous&timeoutSec=100").await;
    let unread = create_consumer("continuous&timeoutSec=1").await;
    assert_eq!(
        pop(&stream, 9).await,
        r#"<r c="2" r="0" names="Host,Level"/>"#
    );
    let two_rows = "insert&insert=INSERT INTO default.Load (Host) VALUES ('<')\
        &insert=INSERT INTO default.Load VALUES ('', 'A', 2)";
    let lasting_row = "insert&lrpSec=600&insert=INSERT INTO default.Load VALUES ('c', 'A', 3)";
    assert_eq!(primary(two_rows).await, OK);
    assert_eq!(primary(lasting_row).await, OK);
    assert_eq!(
        pop(&stream, 2).await,
        r#"<r c="2" r="2" names="Host,Level"><v>&lt;</v><n/><v/><v>2</v></r>"#
    );

    // What came before an abort can still be popped.
    grid.after("2m").await;
    let ending = "<v>c</v><v>3</v><e/></r>";
    let last_row = format!(r#"<r c="2" names="Host,Level">{ending}"#);
    assert_eq!(
        call_consumer(&stream, "hasAborted").await,
        "<r><v>true</v><e/></r>"
    );
    assert_eq!(pop(&stream, 9).await, last_row);
    assert!(pop(&unread, 9).await.ends_with(ending));

    let latest = create_consumer("latest").await;
    assert_eq!(pop(&latest, 9).await, last_row);
    let history = create_consumer("history").await;
    assert!(pop(&history, 9).await.starts_with(r#"<r c="2" r="3""#));

    let replay = create_consumer("continuous&timeIntervalSec=180").await;
    assert_eq!(call_consumer(&replay, "abort").await, OK);
    assert!(pop(&replay, 9).await.ends_with(ending));
    assert_eq!(call_consumer(&replay, "close").await, OK);
    assert_eq!(pop(&replay, 1).await, "<u/>");

    let list = "Registry/getAllProducersForTable&vdbName=default&canForward=true&tableName=Load";
    let listed = grid.cells(list).await;
    let url = "http://here/R-GMA/PrimaryProducerServlet";
    let expected = format!("{url} {id} false true false true true WHERE Site = 'A' 3600");
    assert!(listed.contains(&expected), "{listed}");

    // Silent producers and consumers lapse, but a tuple store with a name stays.
    grid.after("15m").await;
    assert_eq!(primary("insert&insert=x").await, "<u/>");
    assert_eq!(pop(&stream, 1).await, "<u/>");
    assert_eq!(primary("destroy").await, OK);
    assert_eq!(
        grid.cells("RGMAService/listTupleStores").await,
        "store true true"
    );
    assert_eq!(grid.cells(create_primary).await, id);
    assert_eq!(
        grid.call("RGMAService/dropTupleStore&logicalName=store")
            .await,
        OK
    );
    assert_eq!(primary("close").await, OK);

    assert_eq!(grid.cells("RGMAService/getVersion").await, "6.2.0");
    assert_eq!(
        grid.cells("RGMAService/getTerminationInterval").await,
        "900"
    );
}

#[tokio::test]
async fn glite_schema_and_its_rules() {
    let grid = Grid::new().await;
    let ada = grid.user("ada", "publisher").await;
    let create = "Schema/createTable&vdbName=default\
        &createTableStatement=create table T (a integer primary key, b varchar(9))\
        &tableAuthz=WHERE b = 'x:y'::R";
    assert_eq!(grid.call(create).await, OK);
    grid.latest("INSERT INTO T VALUES (1, 'x:y'), (2, 'z')")
        .await;

    let insert = "INSERT INTO T VALUES (3, 'z')";
    assert_eq!(grid.said(&ada, "latest", "SELECT a FROM T").await, "1");
    assert!(grid.said(&ada, "latest", insert).await.contains("writers"));

    let set_rule = async |rule: &str| {
        let request = format!("Schema/setAuthorizationRules&tableName=T&tableAuthz={rule}");
        grid.call(&request).await
    };
    assert_eq!(set_rule("::RW").await, OK);
    assert_eq!(grid.said(&ada, "latest", insert).await, "");
    let refusal = set_rule(":[VO] = 'x':R").await;
    assert!(refusal.starts_with("<p m=\"the rule"));

    let columns = grid.cells("Schema/getTableDefinition&tableName=T").await;
    let first_columns = "T a INTEGER 0 true true T b VARCHAR 9 false false T RgmaTimestamp";
    assert!(columns.starts_with(first_columns));
    assert_eq!(grid.cells("Schema/getAllTables").await, "Load T");
    assert_eq!(grid.cells("Schema/dropTable&tableName=T").await, "OK");

    let on_demand = "OnDemandProducer/createOnDemandProducer&hostName=nowhere.invalid&port=1";
    assert!(grid.call(on_demand).await.contains("must first configure"));
}
