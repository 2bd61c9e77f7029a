//! `xsieve demo`: a broker with a simulated grid, whose sites publish through real producers.

mod feed;
mod grid;
mod program;
mod trace;

use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use serde_json::json;
use xsieve_broker::{Broker, Caller, from_json};
use xsieve_rgma::Rgma;

use self::feed::Feed;
use self::trace::SimulatedTrace;
use crate::config::Config;
use crate::serve::Server;

const TICK: Duration = Duration::from_secs(3);

struct DemoSubscription {
    name: &'static str,
    view: &'static str,
    xpath: &'static str,
    message: &'static str,
}

const SUBSCRIPTIONS: [DemoSubscription; 6] = [
    DemoSubscription {
        name: "A computing element is down",
        view: "computing",
        xpath: "//row[Status != 'Production']",
        message: "{Status}, with {WaitingJobs} jobs waiting",
    },
    DemoSubscription {
        name: "A queue is backing up",
        view: "computing",
        xpath: "//row[WaitingJobs > 500]",
        message: "{WaitingJobs} jobs are waiting for {TotalCPUs} CPUs",
    },
    DemoSubscription {
        name: "A site's storage is nearly full",
        view: "storage",
        xpath: "/table/Site[row/UsedPercent > 95]",
        message: "{row[UsedPercent > 95]/SEId} is over 95% full",
    },
    DemoSubscription {
        name: "A link is losing packets",
        view: "network",
        xpath: "//row[LossPercent > 5]",
        message: "{LossPercent}% lost; a round trip takes {RTTms} ms",
    },
    DemoSubscription {
        name: "My organisation has lost an element",
        view: "vos",
        xpath: "//row[VO = 'bio' and Unavailable > 0]",
        message: "{Unavailable} of {Elements} unavailable",
    },
    DemoSubscription {
        name: "A block takes over a minute",
        view: "blocks",
        xpath: "//row[Seconds > 60]",
        message: "{Region} in process {Process} has taken {Seconds} s",
    },
];

#[derive(clap::Args)]
pub struct DemoArgs {
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:8480")]
    listen: String,
}

/// One site's producer for one table.
struct SimulatedProducer {
    feed: Feed,
    site: usize,
    table: &'static grid::SimulatedTable,
}

pub async fn run(args: DemoArgs) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let mut config = Config::parse(include_str!("demo.toml"), Path::new(""))?;
    let token = config.admin_token.get_or_insert_with(random_token).clone();
    config.listen = Some(args.listen);

    let server = Server::open(&config, Some(folder.path().into())).await?;
    let broker = server.site.broker.clone();
    let rgma = server.site.rgma.clone();
    let stop = server.site.stop.clone();

    let admin = broker.tokens.authenticate(&token).await?.try_into()?;
    let mut producers = create_producers(&rgma, &admin).await?;
    publish(&rgma, &admin, &mut producers, 0).await;
    let mut trace = SimulatedTrace::start(&rgma, &admin, broker.node.now()).await?;
    subscribe(&broker, &admin).await?;
    greet(&broker.node.settings().public_url, &token);

    let simulation = async {
        let ticks = simulate(&broker, &rgma, &admin, &mut producers, &mut trace);
        stop.run_until_cancelled(ticks).await;
        Ok(())
    };
    tokio::try_join!(server.run(), simulation)?;
    Ok(())
}

fn random_token() -> String {
    format!("demo-{:016x}", rand::random::<u64>())
}

fn greet(url: &str, token: &str) {
    say!(
        "\nThis is a SIMULATED grid: its six sites and their faults are made up, and nothing is \
         kept when it stops.\n\n\
         Sign in at {url}/ as admin, with the password {token}\nor ask it something:\n\n    \
         export XSIEVE_URL={url} XSIEVE_TOKEN={token}\n    \
         xsieve sql \"SELECT Site, sum(RunningJobs) FROM ComputingElement GROUP BY Site\"\n    \
         xsieve alerts\n\n\
         A simulated program's trace is at {url}/traces/{trace}\n",
        trace = program::TRACE
    );
}

async fn create_producers(rgma: &Rgma, admin: &Caller) -> Result<Vec<SimulatedProducer>> {
    let mut producers = Vec::new();
    for (site, site_name) in grid::SITES.iter().enumerate() {
        for (number, table) in (1..).zip(&grid::TABLES) {
            let spec = json!({
                "name": format!("simulated {site_name} {number}"),
                "kind": table.producer_kind,
                "table": table.definition,
                "where": format!("{} = '{site_name}'", table.site_column),
                "keep_history": "15m",
            });
            let producer = rgma.create_producer(admin, from_json(spec)?).await?;
            let subject = format!("the site {site_name}");
            let feed = Feed::new(subject, producer.id, producer.table);
            producers.push(SimulatedProducer { feed, site, table });
        }
    }

    let archiver = json!({
        "name": "simulated archive",
        "kind": "archiver",
        "table": "NetworkLink",
        "keep_history": "6h",
    });
    rgma.create_producer(admin, from_json(archiver)?).await?;
    Ok(producers)
}

async fn subscribe(broker: &Broker, admin: &Caller) -> Result<()> {
    let profile = from_json(json!({"interval": "30s"}))?;
    broker.users.change_profile(admin, profile).await?;

    let feed = from_json(json!({"kind": "feed"}))?;
    let feed = broker.channels.create(admin, feed).await?;

    for subscription in SUBSCRIPTIONS {
        let spec = json!({
            "name": format!("{} (simulated)", subscription.name),
            "view": subscription.view,
            "xpath": subscription.xpath,
            "message": subscription.message,
            "channels": [feed.id],
        });
        broker.subscriptions.create(admin, from_json(spec)?).await?;
    }
    Ok(())
}

async fn simulate(
    broker: &Broker,
    rgma: &Rgma,
    admin: &Caller,
    producers: &mut [SimulatedProducer],
    trace: &mut SimulatedTrace,
) {
    for tick in 1.. {
        tokio::time::sleep(TICK).await;
        publish(rgma, admin, producers, tick).await;
        trace.publish(rgma, admin, broker.node.now()).await;
    }
}

async fn publish(rgma: &Rgma, admin: &Caller, producers: &mut [SimulatedProducer], tick: usize) {
    for producer in producers {
        let rows = (producer.table.rows)(producer.site, tick);
        producer.feed.publish(rgma, admin, rows).await;
    }
}
