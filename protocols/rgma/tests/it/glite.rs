//! gLite's producers and consumers, with the XML that their clients read.

use serde_json::json;

use crate::calls::OK;
use crate::grid::Grid;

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
    assert_eq!(primary("close").await, OK);

    assert_eq!(grid.cells("RGMAService/getVersion").await, "6.2.0");
    assert_eq!(
        grid.cells("RGMAService/getTerminationInterval").await,
        "900"
    );
}

const OPEN_STORE: &str = "PrimaryProducer/createPrimaryProducer\
    &type=database&logicalName=store&isHistory=true&isLatest=true";

impl Grid {
    /// Gives the first reply of a new consumer.
    async fn consume(&self, parameters: &str) -> String {
        let create = format!("Consumer/createConsumer&{parameters}");
        let id = self.cells(&create).await;
        self.call(&format!("Consumer/pop&connectionId={id}&maxCount=9"))
            .await
    }
}

#[tokio::test]
async fn a_tuple_store_cannot_be_dropped_while_it_is_in_use() {
    let grid = Grid::new().await;
    let drop = "RGMAService/dropTupleStore&logicalName=store";
    assert_eq!(grid.call(drop).await, OK);

    let id = grid.cells(OPEN_STORE).await;
    let refusal = grid.call(drop).await;
    assert!(refusal.starts_with("<p m=") && refusal.contains("in use"));
    assert_ne!(grid.cells("RGMAService/listTupleStores").await, "");

    let close = format!("PrimaryProducer/close&connectionId={id}");
    assert_eq!(grid.call(&close).await, OK);
    assert_eq!(grid.call(drop).await, OK);
    assert_eq!(grid.cells("RGMAService/listTupleStores").await, "");
}

#[tokio::test]
async fn only_a_reopened_store_can_declare_other_periods() {
    let grid = Grid::new().await;
    let id = grid.cells(OPEN_STORE).await;
    let declare = async |periods: &str| {
        let request =
            format!("PrimaryProducer/declareTable&connectionId={id}&tableName=Load&{periods}");
        grid.call(&request).await
    };
    assert_eq!(declare("hrpSec=60&lrpSec=60").await, OK);
    assert_eq!(declare("hrpSec=60&lrpSec=60").await, OK);
    for periods in ["hrpSec=61&lrpSec=60", "hrpSec=60&lrpSec=61"] {
        let refusal = declare(periods).await;
        assert!(refusal.starts_with("<p m=") && refusal.contains("other periods"));
    }

    assert_eq!(grid.cells(OPEN_STORE).await, id);
    assert_eq!(declare("hrpSec=61&lrpSec=60").await, OK);
}

#[tokio::test]
async fn a_star_gives_the_four_system_columns_of_the_tables_definition() {
    let grid = Grid::new().await;
    grid.latest("INSERT INTO Load VALUES ('a', 'A', 1)").await;
    let names = "Host,Site,Level,RgmaTimestamp,RgmaLRT,RgmaOriginalServer,RgmaOriginalClient";
    for query in ["latest", "history", "continuous&timeIntervalSec=60"] {
        let parameters = format!("select=SELECT * FROM Load&queryType={query}");
        let reply = grid.consume(&parameters).await;
        assert!(reply.starts_with(&format!(r#"<r c="7" names="{names}">"#)));
        assert!(reply.contains("<v>here</v><v>admin</v>"), "{reply}");
    }
}

#[tokio::test]
async fn a_stream_that_is_directed_at_an_archiver_gives_its_rows() {
    let grid = Grid::new().await;
    let ada = grid.user("ada", "subscriber").await;
    let open = grid.producer(json!({})).await;
    let hidden = grid.producer(json!({})).await;
    let archiver = grid.producer(json!({"kind": "archiver"})).await;
    grid.insert(&open, "('a', 'A', 1)").await;
    grid.after("1s").await;
    grid.insert(&hidden, "('b', 'A', 2)").await;
    grid.after("1s").await;
    grid.change_producer(&hidden, json!({"visible_to": []}))
        .await;

    let anywhere = "select=SELECT Host FROM Load&queryType=continuous&timeIntervalSec=60";
    let directed = format!("{anywhere}&producerConnections={archiver} http://here/R-GMA/x");
    let both = r#"<r r="2" names="Host"><v>a</v><v>b</v></r>"#;
    assert_eq!(grid.consume(&directed).await, both);
    assert!(grid.consume(anywhere).await.starts_with(r#"<r r="2""#));

    // The copies of a hidden producer's rows are hidden too.
    let create = format!("Consumer/createConsumer&{directed}");
    let reply = grid.call_as(&ada, &create).await;
    let id: String = reply.chars().filter(char::is_ascii_digit).collect();
    let pop = format!("Consumer/pop&connectionId={id}&maxCount=9");
    assert_eq!(
        grid.call_as(&ada, &pop).await,
        r#"<r names="Host"><v>a</v></r>"#
    );
}

#[tokio::test]
async fn a_producer_that_cannot_answer_a_directed_query_is_named() {
    let grid = Grid::new().await;
    let id = grid.producer(json!({})).await;
    let directed = format!(
        "select=SELECT Host FROM Load&queryType=static\
         &producerConnections={id} http://here/R-GMA/x"
    );
    let cause = format!("the producer {id} does not answer static queries");
    assert!(grid.consume(&directed).await.contains(&cause));
}

/// The examples of gLite's command line write text so.
#[tokio::test]
async fn an_insert_takes_text_in_double_quotes() {
    let grid = Grid::new().await;
    let insert = r#"insert into load (host, site) values("null", "a""b")"#;
    assert_eq!(grid.latest(insert).await, "");
    assert_eq!(
        grid.latest("SELECT Host, Site FROM Load").await,
        r#"null a"b"#
    );
}
