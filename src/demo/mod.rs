//! `xsieve demo`: a broker with a simulated grid, whose sites publish through real producers.

mod grid;

use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use serde_json::json;
use xsieve_broker::{Caller, from_json};
use xsieve_rgma::Rgma;
use xsieve_web::Site;

use crate::config::Config;
use crate::serve::Server;

const TICK: Duration = Duration::from_secs(3);
/// Name, view, expression and message.
const SUBSCRIPTIONS: [(&str, &str, &str, &str); 5] = [
    (
        "A computing element is down",
        "computing",
        "//row[Status != 'Production']",
        "{Status}, with {WaitingJobs} jobs waiting",
    ),
    (
        "A queue is backing up",
        "computing",
        "//row[WaitingJobs > 500]",
        "{WaitingJobs} jobs are waiting for {TotalCPUs} CPUs",
    ),
    (
        "A site's storage is nearly full",
        "storage",
        "/table/Site[row/UsedPercent > 95]",
        "{row[UsedPercent > 95]/SEId} is over 95% full",
    ),
    (
        "A link is losing packets",
        "network",
        "//row[LossPercent > 5]",
        "{LossPercent}% lost; a round trip takes {RTTms} ms",
    ),
    (
        "My organisation has lost an element",
        "vos",
        "//row[VO = 'bio' and Unavailable > 0]",
        "{Unavailable} of {Elements} unavailable",
    ),
];

#[derive(clap::Args)]
pub struct DemoArgs {
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:8480")]
    listen: String,
}

pub async fn run(args: DemoArgs) -> Result<()> {
    let (folder, mut config) = (
        tempfile::tempdir()?,
        Config::parse(include_str!("demo.toml"), Path::new(""))?,
    );
    let token = config
        .admin_token
        .get_or_insert_with(|| format!("demo-{:016x}", rand::random::<u64>()))
        .clone();
    config.listen = Some(args.listen);
    let server = Server::open(&config, Some(folder.path().into())).await?;
    let admin = server.site.broker.authenticate(&token).await?.try_into()?;
    let producers = prepare(&server.site, &admin).await?;
    let url = &server.site.broker.settings().public_url;
    say!(
        "\nThis is a SIMULATED grid: its six sites and their faults are made up, and nothing is kept when it stops.\n\n\
         Sign in at {url}/ as admin, with the password {token}\nor ask it something:\n\n    \
         export XSIEVE_URL={url} XSIEVE_TOKEN={token}\n    \
         xsieve sql \"SELECT Site, sum(RunningJobs) FROM ComputingElement GROUP BY Site\"\n    xsieve alerts\n"
    );
    let (rgma, stop) = (server.site.rgma.clone(), server.site.stop.clone());
    let simulate = async {
        for tick in 1.. {
            tokio::time::sleep(TICK).await;
            publish(&rgma, &admin, &producers, tick).await?;
        }
        anyhow::Ok(())
    };
    tokio::try_join!(server.run(), async {
        stop.run_until_cancelled(simulate).await.transpose()
    })
    .map(drop)
}

/// Returns each site's producers.
async fn prepare(Site { broker, rgma, .. }: &Site, admin: &Caller) -> Result<Vec<Vec<String>>> {
    let mut sites = Vec::new();
    for site in grid::SITES {
        let mut producers = Vec::new();
        for (number, (table, column, kind)) in grid::TABLES.into_iter().enumerate() {
            let (name, predicate) = (
                format!("simulated {site} {}", number + 1),
                format!("{column} = '{site}'"),
            );
            let spec = json!({"name": name, "kind": kind, "table": table, "where": predicate, "keep_history": "15m"});
            producers.push(rgma.create_producer(admin, from_json(spec)?).await?.id);
        }
        sites.push(producers);
    }
    let archiver = json!({"name": "simulated archive", "kind": "archiver", "table": "NetworkLink", "keep_history": "6h"});
    rgma.create_producer(admin, from_json(archiver)?).await?;
    publish(rgma, admin, &sites, 0).await?;
    broker
        .change_profile(admin, from_json(json!({"interval": "30s"}))?)
        .await?;
    let feed = broker
        .create_channel(admin, from_json(json!({"kind": "feed"}))?)
        .await?
        .id;
    for (name, view, xpath, message) in SUBSCRIPTIONS {
        let spec = json!({"name": format!("{name} (simulated)"), "view": view, "xpath": xpath, "message": message, "channels": [feed]});
        broker.create_subscription(admin, from_json(spec)?).await?;
    }
    Ok(sites)
}

async fn publish(rgma: &Rgma, admin: &Caller, sites: &[Vec<String>], tick: usize) -> Result<()> {
    for (site, producers) in sites.iter().enumerate() {
        for (producer, rows) in producers.iter().zip(grid::rows(site, tick)) {
            rgma.insert(admin, producer, from_json(json!({"rows": rows}))?)
                .await?;
        }
    }
    Ok(())
}
