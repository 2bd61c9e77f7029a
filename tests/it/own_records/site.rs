//! The whole site in this process, where the test keeps the clock and says when work is done.

use std::sync::Arc;
use std::time::Duration;

use reqwest::Client;
use tempfile::TempDir;
use tokio::net::TcpListener;
use tokio_util::sync::{CancellationToken, DropGuard};
use xsieve_broker::{Broker, Parts, Settings};
use xsieve_notifiers::{CallbackSettings, Callbacks, Feed};
use xsieve_rgma::Rgma;
use xsieve_templates::Templates;
use xsieve_testkit::{TestClock, new_database, spec};
use xsieve_web::{Listener, Registration, Site};
use xsieve_wsn::{Opened, SoapChannel, Wsn};

use crate::support::{ADMIN, http_client};

pub struct SiteOnTestClock {
    pub url: String,
    pub http: Client,
    broker: Broker,
    clock: Arc<TestClock>,
    _stop: DropGuard,
    _folder: TempDir,
}

impl SiteOnTestClock {
    pub async fn start() -> Self {
        let http = http_client();
        let folder = tempfile::tempdir().unwrap();
        let socket = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", socket.local_addr().unwrap());
        let clock = TestClock::new();
        let templates = Arc::new(Templates::new(None).unwrap());
        let nowhere = CallbackSettings {
            allow_networks: Vec::new(),
            timeout: Duration::from_secs(1),
            proxy: None,
        };
        let callbacks = Callbacks::new(nowhere).unwrap();
        let opened = Opened::default();

        let settings = Settings {
            public_url: url.clone(),
            admin_token: Some(ADMIN.into()),
            // The clock stands still while ada makes her requests.
            limits: spec(serde_json::json!({"requests_per_second": 1000})),
            ..Settings::default()
        };
        let parts = Parts {
            database: new_database(folder.path()).await,
            settings,
            clock: clock.clone(),
            channels: vec![
                Arc::new(Feed(templates.clone())),
                Arc::new(SoapChannel(callbacks.clone(), opened.clone())),
            ],
            views: Vec::new(),
            sources: Vec::new(),
        };
        let broker = Broker::open(parts).await.unwrap();
        opened.get_or_init(|| broker.clone());

        let stop = CancellationToken::new();
        let site = Site {
            broker: broker.clone(),
            rgma: Rgma::open(broker.clone(), Default::default())
                .await
                .unwrap(),
            wsn: Wsn::new(broker.clone(), callbacks),
            templates,
            registration: Registration::Closed,
            oidc: None,
            behind_proxy: false,
            stop: stop.clone(),
        };
        tokio::spawn(site.serve(vec![Listener { socket, tls: None }]));
        Self {
            url,
            http,
            broker,
            clock,
            _stop: stop.drop_guard(),
            _folder: folder,
        }
    }

    /// Does all that is due before and after.
    pub async fn let_pass(&self, duration: &str) {
        self.broker.background.run_due().await.unwrap();
        self.clock.advance(duration);
        self.broker.background.run_due().await.unwrap();
    }
}
