//! The servlets of 2002, with the XML that they answer.

use serde_json::json;

use crate::grid::{Grid, LOAD};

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
