//! Making a view from a sample: one form takes the sample, and the next proposes settings for it.

use base64::Engine;
use base64::prelude::BASE64_STANDARD as BASE64;
use serde::Serialize;
use serde_json::{Value, json};
use xsieve_broker::{
    Broker, Caller, Error, ErrorKind, Publication, Recipe, Role, ViewSpec, check_name, from_json,
    off_thread,
};
use xsieve_formats::Format;
use xsieve_formats::inspect::{self, Proposal};

use super::publishing::{FormData, blaming_the_data, publish_and_describe, view_path};
use super::settings;
use crate::body::convert_in_turn;
use crate::pages::form::Form;
use crate::pages::request::{PageResponse, SignedIn};

/// The sample comes back in the second form, a third longer, and must fit that form's limit.
const MAX_SAMPLE_BYTES: usize = 10 << 20;
const WORDS_FOR_HOST: [&str; 4] = ["host", "hostname", "node", "nodename"];

#[derive(Serialize)]
struct ProposalPage {
    name: String,
    proposals: Vec<ShownProposal>,
    /// The settings as they stand in the form, valid or not.
    spec: Value,
    /// The sample as XML, in Base64.
    sample: String,
    /// The format that the sample came in.
    format: Format,
    warnings: Vec<String>,
    /// Whether the sample is to be the view's first data.
    publish: bool,
}

#[derive(Serialize)]
struct ShownProposal {
    #[serde(flatten)]
    proposal: Proposal,
    /// Silences by host need this, and whoever is new does not know to give it.
    host: Option<String>,
}

impl From<Proposal> for ShownProposal {
    fn from(proposal: Proposal) -> Self {
        let host = host_of(&proposal);
        Self { proposal, host }
    }
}

/// Gives the key, if it or the records are called something like `host`.
fn host_of(proposal: &Proposal) -> Option<String> {
    // A recipe has a host of its own.
    if proposal.recipe.is_some() {
        return None;
    }
    let key = proposal.key.as_deref()?;
    if ends_in_word_for_host(key) || ends_in_word_for_host(&proposal.split) {
        return Some(key.into());
    }
    None
}

fn ends_in_word_for_host(path: &str) -> bool {
    let name = path.rsplit(['/', '@']).next().unwrap_or_default();
    WORDS_FOR_HOST.contains(&name.to_lowercase().as_str())
}

pub(super) async fn ask_for_sample(SignedIn(request, me): SignedIn) -> PageResponse {
    me.require(Role::Publisher)?;
    request.show("new-view", &json!({}))
}

pub(super) async fn propose_view(SignedIn(request, me): SignedIn, form: Form) -> PageResponse {
    me.require(Role::Publisher)?;
    let examined = examine_sample(&request.broker, &form).await;
    let page = examined.map_err(|error| blaming_the_data(error, &form))?;
    request.show("view-proposal", &page)
}

async fn examine_sample(broker: &Broker, form: &Form) -> Result<ProposalPage, Error> {
    let data = FormData::of(form)?;
    let limits = broker.node.settings().limits.clone();
    let read = move || Recipe::read_sample(&data.bytes, &data.reading, data.origin, &limits);
    let sample = convert_in_turn(read).await?;
    let proposals = proposals_for(broker, sample.xml.clone(), sample.format).await?;
    let mut spec = match proposals.first() {
        Some(best) => json!(best),
        None => json!({"mode": "snapshot"}),
    };
    // The view is to read its data as the sample was read.
    for (name, value) in settings::reading(form) {
        spec[name] = value;
    }
    Ok(ProposalPage {
        name: String::new(),
        proposals,
        spec,
        sample: BASE64.encode(sample.xml),
        format: sample.format,
        warnings: sample.conversion.unwrap_or_default().warnings,
        publish: true,
    })
}

async fn proposals_for(
    broker: &Broker,
    xml: Vec<u8>,
    format: Format,
) -> Result<Vec<ShownProposal>, Error> {
    if xml.len() > MAX_SAMPLE_BYTES {
        return Err(Error::too_large("a sample may be 10 MiB at most, as XML"));
    }

    let limits = broker.node.settings().limits.clone();
    let examine = move || {
        let documents = limits.read_documents(&xml, false).map_err(|error| {
            if error.is(ErrorKind::TooLarge) {
                return error;
            }
            Error::malformed(format!("The sample is not well-formed XML: {error}"))
        })?;
        let layout = Recipe::layout_for(&documents);
        let proposals = inspect::examine(&documents, format, layout).proposals;
        Ok(proposals.into_iter().map(ShownProposal::from).collect())
    };
    off_thread(examine).await?
}

pub(super) async fn create_view(SignedIn(request, me): SignedIn, form: Form) -> PageResponse {
    me.require(Role::Publisher)?;
    let broker = &request.broker;
    let name = form.text("name").trim();
    let sample = BASE64.decode(form.text("sample")).unwrap_or_default();

    if let Err(error) = create_from_form(broker, &me, name, &form).await {
        let page = refused_proposal(broker, name, sample, &form).await;
        return request.show_form("view-proposal", &page, Some(error));
    }
    if !form.has("publish") {
        return request.report_done(&view_path(name), "The view is made.");
    }

    let publication = Publication {
        view: name.into(),
        body: sample,
        ..Publication::default()
    };
    match publish_and_describe(broker, &me, publication).await {
        Ok(outcome) => request.report_done(&view_path(name), &outcome),
        Err(error) => {
            let error = error.with_context("the view is made, but it refused the sample");
            request.report_error(&view_path(name), error)
        }
    }
}

async fn create_from_form(
    broker: &Broker,
    me: &Caller,
    name: &str,
    form: &Form,
) -> Result<(), Error> {
    if broker.views.get(me, name).await.is_ok() {
        let cause = format!("there already is a view called {name}");
        return Err(Error::conflict(cause).with_field("name"));
    }
    check_name("a view's name", name).map_err(|error| error.with_field("name"))?;
    settings::check_access(broker, form, None).await?;
    settings::check_fields(form)?;

    let mut spec: ViewSpec = from_json(settings::read(form, None))?;
    // The form shows a recipe's split and key, but not all that goes with them. A view without a
    // split of its own takes all of that from its recipe.
    if let Some(recipe) = &spec.recipe {
        let recipe = Recipe::named(recipe)?;
        if spec.split == recipe.view.split && spec.mode == recipe.view.mode {
            spec.split = None;
        }
    }
    broker.views.put(me, name, spec).await?;
    Ok(())
}

/// The second form, as it was sent.
async fn refused_proposal(
    broker: &Broker,
    name: &str,
    sample: Vec<u8>,
    form: &Form,
) -> ProposalPage {
    let format = form.parse("sample_format").unwrap_or(Format::Xml);
    let proposals = proposals_for(broker, sample, format).await;
    ProposalPage {
        name: name.into(),
        proposals: proposals.unwrap_or_default(),
        spec: settings::read(form, None),
        sample: form.text("sample").into(),
        format,
        warnings: Vec::new(),
        publish: form.has("publish"),
    }
}
