//! Every operation of the servlets, with the XML that it answers.

use xsieve_rgma::Call;

use crate::grid::{Grid, LOAD};

const OK: &str = "<r><v>OK</v><e/></r>";

impl Grid {
    /// `Servlet/operation&name=value&…`, without the word Servlet and without escapes.
    async fn call(&self, request: &str) -> String {
        let mut parts = request.split('&');
        let (servlet, operation) = parts.next().unwrap().split_once('/').unwrap();
        let servlet = if servlet == "RGMAService" {
            servlet.into()
        } else {
            format!("{servlet}Servlet")
        };
        let parameters = parts
            .map(|pair| pair.split_once('=').unwrap())
            .map(|(name, value)| (name.into(), value.into()));
        let reply = self
            .rgma
            .serve_call(
                &self.admin,
                &Call {
                    servlet,
                    operation: operation.into(),
                    parameters: parameters.collect(),
                },
            )
            .await;
        reply
            .split_once(" cursor=\"")
            .map_or(reply.clone(), |(before, rest)| {
                format!("{before}{}", rest.split_once('"').unwrap().1)
            })
    }

    /// The cells, or else the whole reply.
    async fn cells(&self, request: &str) -> String {
        let reply = self.call(request).await;
        let cells: Vec<&str> = reply
            .split("<v>")
            .skip(1)
            .map(|rest| rest.split('<').next().unwrap())
            .collect();
        if reply.starts_with("<r") {
            cells.join(" ")
        } else {
            reply
        }
    }
}

#[tokio::test]
async fn the_circular_buffer_and_the_consumer_of_2002() {
    let grid = Grid::new().await;
    let id = grid
        .cells(&format!(
            "CircularBufferProducer/CircularBufferProducer&tableName=Load&fixedColumns=Site=A&flags=0&tableDesc={LOAD}"
        ))
        .await;
    let own = async |operation: &str| {
        grid.cells(&format!(
            "CircularBufferProducer/{operation}&connectionId={id}"
        ))
        .await
    };
    let insert = async |level: u8| {
        own(&format!(
            "insert&insert=INSERT INTO Load (Host, Level) VALUES ('h{level}', {level})"
        ))
        .await
    };
    let consumer = grid
        .cells(&format!(
            "Consumer/Consumer&select=SELECT Level FROM Load&producerId={id}&producerURL=http://here/R-GMA/x"
        ))
        .await;
    let consume = async |operation: &str| {
        grid.cells(&format!("Consumer/{operation}&consumerId={consumer}"))
            .await
    };
    assert!(consume("count").await.contains("name=\"BufferError\""));
    assert_eq!(
        (
            consume("setBufferSize&bufferSize=3").await,
            consume("getBufferSize").await
        ),
        ("OK".into(), "3".into())
    );
    assert_eq!(own("getStatus").await, format!("{id} 1 Host,Site,Level"));
    for level in 1..=4 {
        assert_eq!(insert(level).await, "OK");
    }
    assert_eq!(
        [
            consume("count").await,
            consume("pop").await,
            consume("pop").await,
            consume("execute").await
        ],
        ["3", "2", "3", "4"]
    );
    assert_eq!(
        [
            consume("pop").await,
            consume("pop").await,
            consume("getStatus").await
        ],
        ["4", "", &consumer]
    );
    assert_eq!(
        [
            own("setBufferSize&bufferSize=5").await,
            own("getBufferSize").await,
            insert(5).await
        ],
        ["OK", "5", "OK"]
    );
    assert_eq!(
        own("execute&select=SELECT Site, Level FROM Load").await,
        "A 5"
    );
    let stream = async |stop: bool| {
        grid.cells(&format!("CircularBufferProducer/stream&producerId={id}&consumerId=7&select=SELECT Level FROM Load&interruptStreaming={stop}")).await
    };
    assert_eq!(
        [
            stream(false).await,
            insert(6).await,
            stream(false).await,
            stream(true).await
        ],
        ["4 5", "OK", "6", "OK"]
    );
    assert!(
        own("insert&insert=INSERT INTO Load VALUES ('a', 'B', 1)")
            .await
            .ends_with("o=\"0\" name=\"InsertError\"/>")
    );
    assert_eq!(consume("destroyConsumer").await, "OK");
    assert!(consume("execute").await.contains("no such connection"));
}

#[tokio::test]
async fn the_database_producer_archiver_registry_and_schema_of_2002() {
    let grid = Grid::new().await;
    let login = "rdbms=jdbc:mysql://nowhere.invalid/db&user=u&password=p";
    let (id, archiver) = (
        grid.cells(&format!("DataBaseProducer/DataBaseProducer&{login}"))
            .await,
        grid.cells(&format!("Archiver/Archiver&{login}")).await,
    );
    let (url, own) = (
        "http://here/R-GMA/DataBaseProducerServlet",
        format!("connectionId={id}"),
    );
    let table = grid.cells("Schema/translateTableName&tableName=load").await;
    for (request, reply) in [
        (format!("DataBaseProducer/add&{own}&tableName=Load&fixedColumns=Site='A':Level=1"), "OK".into()),
        (
            format!(
                "DataBaseProducer/insert&{own}&insert=INSERT INTO Load VALUES ('a','A',1)&insert=INSERT INTO Load VALUES ('a','A',1)"
            ),
            "OK".into(),
        ),
        (format!("DataBaseProducer/execute&{own}&select=SELECT count(*) FROM Load"), "2".into()),
        (format!("DataBaseProducer/getStatus&{own}"), id.clone()),
        (
            "Registry/register&tableName=Load&fixed=Site=B&producerURL=http://there.invalid/R-GMA/P&connectionId=5"
                .into(),
            "OK".into(),
        ),
        ("Registry/getProducerConnections&tableName=Load&fixed=Site=A".into(), format!("{url} {id}")),
        ("Registry/getProducerConnections&tableName=Load&fixed=Site=B".into(), "http://there.invalid/R-GMA/P 5".into()),
        ("Registry/getProducerConnections&tableName=Load&fixed=Site=C".into(), String::new()),
        (format!("Registry/getProducerInfo&producerURL={url}&{own}"), "Host Site Level".into()),
        (
            format!("Archiver/add&connectionId={archiver}&tableName=Load&producerConnection={id} {url}"),
            archiver.clone(),
        ),
        (format!("Schema/translateColumnName&tableId={table}&columnName=Level"), "3".into()),
        (format!("Schema/getTableInfo&tableId={table}"), "Host Site Level".into()),
    ] {
        assert_eq!(grid.cells(&request).await, reply, "{request}");
    }
    assert!(
        grid.call("Schema/translateTableName&tableName=x")
            .await
            .contains("name=\"NoSuchTableError\"")
    );
    grid.after("1s").await;
    assert_eq!(
        grid.cells(&format!(
            "DataBaseProducer/execute&connectionId={archiver}&select=SELECT count(*) FROM Load"
        ))
        .await,
        "2"
    );
    // The registered producer is never connected to, so an answer that it may matter to says what
    // it lacks.
    let is_partial = async |site: &str| {
        grid.ask(
            &grid.admin,
            serde_json::json!({"sql": format!("SELECT * FROM Load WHERE Site = '{site}'")}),
        )
        .await
        .unwrap()
        .partial
    };
    assert!(is_partial("B").await && !is_partial("A").await);
    grid.after("15m").await;
    assert!(!is_partial("B").await);
}

#[tokio::test]
async fn glite_producers_and_consumers() {
    let grid = Grid::new().await;
    let create = "PrimaryProducer/createPrimaryProducer&type=database&logicalName=store&isHistory=true&isLatest=true";
    let (id, secondary) = (
        grid.cells(create).await,
        grid.cells(
            "SecondaryProducer/createSecondaryProducer&type=memory&isHistory=true&isLatest=false",
        )
        .await,
    );
    let own = async |operation: &str| {
        grid.call(&format!("PrimaryProducer/{operation}&connectionId={id}"))
            .await
    };
    assert_eq!(
        own("declareTable&tableName=default.Load&predicate=WHERE Site = 'A'&hrpSec=3600&lrpSec=60")
            .await,
        OK
    );
    for operation in [
        "declareTable&tableName=default.Load&predicate=&hrpSec=7200",
        "showSignOfLife",
    ] {
        assert_eq!(
            grid.call(&format!(
                "SecondaryProducer/{operation}&connectionId={secondary}"
            ))
            .await,
            OK
        );
    }
    let consumer = async |query: &str| {
        grid.cells(&format!(
            "Consumer/createConsumer&select=SELECT Host, Level FROM default.Load&queryType={query}"
        ))
        .await
    };
    let pop = async |id: &str, most: u8| {
        grid.call(&format!("Consumer/pop&connectionId={id}&maxCount={most}"))
            .await
    };
    let (stream, unread) = (
        consumer("continuous&timeoutSec=100").await,
        consumer("continuous&timeoutSec=1").await,
    );
    assert_eq!(
        pop(&stream, 9).await,
        r#"<r c="2" r="0" names="Host,Level"/>"#
    );
    assert_eq!(own("insert&insert=INSERT INTO default.Load (Host) VALUES ('<')&insert=INSERT INTO default.Load VALUES ('', 'A', 2)").await, OK);
    assert_eq!(
        own("insert&lrpSec=600&insert=INSERT INTO default.Load VALUES ('c', 'A', 3)").await,
        OK
    );
    assert_eq!(
        pop(&stream, 2).await,
        r#"<r c="2" r="2" names="Host,Level"><v>&lt;</v><n/><v/><v>2</v></r>"#
    );
    grid.after("2m").await;
    assert_eq!(
        grid.cells(&format!("Consumer/hasAborted&connectionId={stream}"))
            .await,
        "true"
    );
    let last = r#"<r c="2" names="Host,Level"><v>c</v><v>3</v><e/></r>"#;
    assert_eq!(
        [
            pop(&stream, 9).await,
            pop(&consumer("latest").await, 9).await
        ],
        [last, last]
    );
    assert!(pop(&unread, 9).await.ends_with("<v>c</v><v>3</v><e/></r>"));
    assert!(
        pop(&consumer("history").await, 9)
            .await
            .starts_with(r#"<r c="2" r="3""#)
    );
    let replay = consumer("continuous&timeIntervalSec=180").await;
    assert_eq!(
        grid.call(&format!("Consumer/abort&connectionId={replay}"))
            .await,
        OK
    );
    assert!(pop(&replay, 9).await.ends_with("<v>c</v><v>3</v><e/></r>"));
    assert_eq!(
        [
            grid.call(&format!("Consumer/close&connectionId={replay}"))
                .await,
            pop(&replay, 1).await
        ],
        [OK, "<u/>"]
    );
    let listed = grid
        .cells("Registry/getAllProducersForTable&vdbName=default&canForward=true&tableName=Load")
        .await;
    assert!(
        listed.contains(&format!(
            "http://here/R-GMA/PrimaryProducerServlet {id} false true false true true WHERE Site = 'A' 3600"
        )),
        "{listed}"
    );

    grid.after("15m").await;
    assert_eq!(
        [
            own("insert&insert=x").await,
            pop(&stream, 1).await,
            own("destroy").await
        ],
        ["<u/>", "<u/>", OK]
    );
    assert_eq!(
        [
            grid.cells("RGMAService/listTupleStores").await,
            grid.cells(create).await
        ],
        ["store true true", &id]
    );
    assert_eq!(
        [
            grid.call("RGMAService/dropTupleStore&logicalName=store")
                .await,
            own("close").await
        ],
        [OK, OK]
    );
    assert_eq!(
        [
            grid.cells("RGMAService/getVersion").await,
            grid.cells("RGMAService/getTerminationInterval").await
        ],
        ["6.2.0", "900"]
    );
}

#[tokio::test]
async fn glite_schema_and_its_rules() {
    let grid = Grid::new().await;
    let ada = grid.user("ada", "publisher").await;
    let create = "Schema/createTable&vdbName=default&createTableStatement=create table T (a integer primary key, b varchar(9))";
    assert_eq!(
        grid.call(&format!("{create}&tableAuthz=WHERE b = 'x:y'::R"))
            .await,
        OK
    );
    grid.latest("INSERT INTO T VALUES (1, 'x:y'), (2, 'z')")
        .await;
    assert_eq!(grid.said(&ada, "latest", "SELECT a FROM T").await, "1");
    assert!(
        grid.said(&ada, "latest", "INSERT INTO T VALUES (3, 'z')")
            .await
            .contains("writers")
    );
    assert_eq!(
        grid.call("Schema/setAuthorizationRules&tableName=T&tableAuthz=::RW")
            .await,
        OK
    );
    assert_eq!(
        grid.said(&ada, "latest", "INSERT INTO T VALUES (3, 'z')")
            .await,
        ""
    );
    assert!(
        grid.call("Schema/setAuthorizationRules&tableName=T&tableAuthz=:[VO] = 'x':R")
            .await
            .starts_with("<p m=\"the rule")
    );
    assert!(
        grid.cells("Schema/getTableDefinition&tableName=T")
            .await
            .starts_with("T a INTEGER 0 true true T b VARCHAR 9 false false T RgmaTimestamp")
    );
    assert_eq!(
        [
            grid.cells("Schema/getAllTables").await,
            grid.cells("Schema/dropTable&tableName=T").await
        ],
        ["Load T", "OK"]
    );
    assert!(
        grid.call("OnDemandProducer/createOnDemandProducer&hostName=nowhere.invalid&port=1")
            .await
            .contains("must first configure")
    );
}
