//! Building every component, each after those that it uses.

use std::sync::Arc;

use xsieve_engine::Result;

use crate::accounts::{
    Accounts, DirectoryAccounts, Invitations, Newcomers, RequestRates, Rotations, SentForms,
    Sessions, SignInLinks, Teams, Tokens, Users,
};
use crate::acknowledging::{Acknowledgements, Chat};
use crate::background::{Background, Scheduler};
use crate::base::catalog_cache::CatalogCache;
use crate::base::channel_kinds::{Carrier, ChannelKinds};
use crate::base::link_signer::LinkSigner;
use crate::base::node::Node;
use crate::base::source_directory::SourceDirectory;
use crate::boards::{BoardLinks, BoardReader};
use crate::cluster::Cluster;
use crate::editing::Editor;
use crate::housekeeping::Housekeeping;
use crate::managing::{Channels, Consumers, Silences, Subscriptions, Views};
use crate::outbox::{ChannelStanding, Concluder, Outbox, Sender};
use crate::packing::Packer;
use crate::patterns::Patterns;
use crate::polling::{Exports, Heartbeats, Poller, Polling, SiteLinks, Targets};
use crate::present_values::PresentValues;
use crate::publishing::Publishing;
use crate::queries::{
    Alerts, AuditLog, Deliveries, Explanations, HealthMonitor, History, Metrics, NextReports,
    Previews, RecordSeries, Records, Reports, SilencePreviews, Summaries, Usage,
};
use crate::reporting::{Composer, Renderer, Reporter};
use crate::scopes::{Lines, ScopeTimers, Scopes};
use crate::signed_links::SignedLinks;
use crate::site_files::SiteFiles;
use crate::troubles::Troubles;
use crate::warnings::Warnings;

/// The components that the crates above can call.
pub struct Components {
    pub node: Arc<Node>,
    pub cluster: Arc<Cluster>,
    pub channel_kinds: Arc<ChannelKinds>,
    pub background: Background,
    pub housekeeping: Arc<Housekeeping>,
    pub packer: Arc<Packer>,

    // Data comes in through these.
    pub publishing: Arc<Publishing>,
    pub polling: Arc<Polling>,
    pub heartbeats: Arc<Heartbeats>,
    pub site_links: Arc<SiteLinks>,

    // These know who people are.
    pub accounts: Accounts,
    pub directory_accounts: Arc<DirectoryAccounts>,
    pub invitations: Arc<Invitations>,
    pub request_rates: Arc<RequestRates>,
    pub rotations: Arc<Rotations>,
    pub sent_forms: SentForms,
    pub sessions: Arc<Sessions>,
    pub sign_in_links: SignInLinks,
    pub teams: Teams,
    pub tokens: Arc<Tokens>,
    pub users: Users,

    // These manage the catalog.
    pub channels: Channels,
    pub consumers: Arc<Consumers>,
    pub silences: Silences,
    pub site_files: SiteFiles,
    pub subscriptions: Arc<Subscriptions>,
    pub views: Views,

    // People answer alerts through these.
    pub acknowledgements: Arc<Acknowledgements>,
    pub signed_links: SignedLinks,

    // These show alerts on wall displays.
    pub board_links: BoardLinks,
    pub board_reader: BoardReader,

    // These answer queries.
    pub alerts: Arc<Alerts>,
    pub audit_log: AuditLog,
    pub deliveries: Arc<Deliveries>,
    pub explanations: Explanations,
    pub health: Arc<HealthMonitor>,
    pub history: History,
    pub metrics: Metrics,
    pub next_reports: NextReports,
    pub previews: Arc<Previews>,
    pub records: Arc<Records>,
    pub reports: Reports,
    pub silence_previews: SilencePreviews,
    pub summaries: Summaries,
    pub series: RecordSeries,
    pub usage: Usage,
}

/// Makes a component from the variables that have its fields' names. The list reads as what the
/// component uses.
macro_rules! component {
    ($name:ident uses $($field:ident),+) => {
        $name { $($field: $field.clone()),+ }
    };
}

pub(crate) async fn wire(node: Node, carriers: Vec<Carrier>) -> Result<Components> {
    let node = Arc::new(node);
    let kinds = Arc::new(ChannelKinds::new(node.clone(), carriers));
    let catalog = Arc::new(CatalogCache::load(node.clone(), &kinds).await?);
    let signer = Arc::new(LinkSigner::load(node.clone()).await?);

    let sources = Arc::new(SourceDirectory::default());

    // These take a publication as far as its alerts.
    let scopes = Scopes::new(
        node.clone(),
        catalog.clone(),
        kinds.clone(),
        sources.clone(),
    );
    let scopes = Arc::new(scopes);
    let lines = Arc::new(Lines::new(scopes.clone()));
    let publishing = Arc::new(component!(Publishing uses node, catalog, lines));
    let timers = Arc::new(ScopeTimers::new(
        node.clone(),
        catalog.clone(),
        scopes.clone(),
    ));
    let editor = Arc::new(component!(Editor uses node, catalog, kinds, timers));
    let cluster = Arc::new(Cluster::new(node.clone(), scopes.clone()));
    let troubles = Arc::new(component!(Troubles uses node, catalog, sources));

    // These poll the sources.
    let exports = Arc::new(component!(Exports uses node));
    let heartbeats = Arc::new(component!(Heartbeats uses node, sources, publishing, cluster));
    let poller = Poller {
        node: node.clone(),
        catalog: catalog.clone(),
        publishing: publishing.clone(),
        scopes: scopes.clone(),
        troubles: troubles.clone(),
        exports,
        heartbeats: heartbeats.clone(),
        targets: Arc::new(component!(Targets uses node, catalog, sources, scopes)),
        sources: Arc::default(),
    };
    let polling = Arc::new(Polling::new(node.clone(), sources.clone(), poller));
    let site_links = Arc::new(component!(SiteLinks uses node, sources));

    // These take alerts as far as a channel.
    let present_values = Arc::new(PresentValues::new(
        node.clone(),
        catalog.clone(),
        scopes.clone(),
    ));
    let warnings = Arc::new(component!(Warnings uses node, kinds, troubles));
    let composer = Arc::new(component!(Composer uses node, kinds, present_values, warnings));
    let renderer = Arc::new(component!(Renderer uses node, signer));
    let standing = Arc::new(component!(ChannelStanding uses node, catalog, kinds, editor));
    let sender = component!(Sender uses node, kinds, signer, composer, renderer);
    let concluder = component!(Concluder uses node, kinds, standing);
    let outbox = Outbox::new(
        node.clone(),
        catalog.clone(),
        kinds.clone(),
        sender,
        concluder,
    );

    // These serve requests.
    let rates = Arc::new(RequestRates::new(node.clone()));
    let tokens = Arc::new(component!(Tokens uses node, catalog, rates));
    let directory_accounts = Arc::new(DirectoryAccounts::new(
        node.clone(),
        catalog.clone(),
        editor.clone(),
    ));
    let sessions = Sessions::new(
        node.clone(),
        catalog.clone(),
        rates.clone(),
        tokens.clone(),
        directory_accounts.clone(),
    );
    let sessions = Arc::new(sessions);
    let invitations = Arc::new(component!(Invitations uses node, catalog));
    let alerts = Arc::new(component!(Alerts uses node, catalog, present_values));
    let acknowledgements =
        Arc::new(component!(Acknowledgements uses node, catalog, scopes, alerts));
    let rotations = Arc::new(component!(Rotations uses node, catalog, editor, signer));
    let deliveries = Arc::new(component!(Deliveries uses node, catalog, kinds));
    let records = Arc::new(Records::new(node.clone(), catalog.clone()));
    let subscriptions = Arc::new(component!(Subscriptions uses node, catalog, editor, warnings));
    let consumers =
        Arc::new(component!(Consumers uses node, catalog, editor, publishing, subscriptions));

    let previews = Arc::new(Previews::new(node.clone(), catalog.clone()));

    // These work in the background.
    let health = Arc::new(component!(
        HealthMonitor uses node, catalog, sources, cluster, publishing, directory_accounts
    ));
    let housekeeping = Arc::new(
        component!(Housekeeping uses node, cluster, editor, scopes, troubles, present_values, records),
    );
    let packer = Arc::new(component!(Packer uses node, catalog, cluster));
    let background = Background {
        node: node.clone(),
        kinds: kinds.clone(),
        cluster: cluster.clone(),
        polling: polling.clone(),
        timers,
        troubles: troubles.clone(),
        patterns: component!(Patterns uses node, catalog),
        reporter: Arc::new(Reporter::new(
            node.clone(),
            catalog.clone(),
            kinds.clone(),
            composer,
        )),
        outbox: Arc::new(outbox),
        health: health.clone(),
        consumers: consumers.clone(),
        rotations: rotations.clone(),
        chat: Arc::new(component!(Chat uses node, catalog, alerts, acknowledgements)),
        packer: packer.clone(),
        newcomers: Newcomers::new(
            node.clone(),
            catalog.clone(),
            editor.clone(),
            scopes.clone(),
        ),
        directory_accounts: directory_accounts.clone(),
        scheduler: component!(Scheduler uses cluster, polling, housekeeping),
    };

    Ok(Components {
        accounts: component!(Accounts uses node, catalog, kinds, editor, sessions, invitations),
        audit_log: component!(AuditLog uses node),
        board_links: component!(BoardLinks uses node, catalog),
        board_reader: component!(BoardReader uses node, catalog, rates, alerts, warnings),
        usage: component!(Usage uses node, catalog),
        channels: component!(Channels uses node, catalog, kinds, editor, renderer, deliveries),
        explanations: component!(Explanations uses node, catalog, kinds, warnings, alerts, deliveries, scopes),
        history: component!(History uses node, catalog),
        metrics: component!(Metrics uses node, catalog, sources, site_links),
        next_reports: component!(NextReports uses node, catalog),
        reports: component!(Reports uses node, catalog, kinds, renderer),
        series: RecordSeries::new(node.clone(), catalog.clone()),
        signed_links: component!(SignedLinks uses node, catalog, signer, editor, standing, alerts, acknowledgements),
        sent_forms: component!(SentForms uses node),
        sign_in_links: component!(SignInLinks uses node, catalog, sessions),
        silence_previews: component!(SilencePreviews uses node, catalog, alerts, present_values),
        silences: component!(Silences uses node, catalog, editor),
        site_files: component!(SiteFiles uses node, catalog, editor, previews),
        site_links,
        summaries: Summaries::new(node.clone(), catalog.clone(), warnings.clone()),
        teams: component!(Teams uses catalog, editor),
        users: component!(Users uses node, catalog, editor),
        views: component!(Views uses node, catalog, editor, scopes, troubles),
        channel_kinds: kinds,
        request_rates: rates,
        acknowledgements,
        alerts,
        background,
        cluster,
        consumers,
        deliveries,
        directory_accounts,
        health,
        heartbeats,
        housekeeping,
        invitations,
        node,
        packer,
        polling,
        previews,
        publishing,
        records,
        rotations,
        sessions,
        subscriptions,
        tokens,
    })
}
