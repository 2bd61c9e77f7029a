//! Acknowledging and silencing alerts, from a list or from an alert's page.

use xsieve_broker::{
    AckRequest, AlertFilter, AlertId, Broker, Caller, Error, Severity, SilenceSpec,
};

use crate::pages::form::Form;
use crate::pages::request::{PageResponse, SignedIn};

pub(super) async fn act_on_alerts(SignedIn(request, me): SignedIn, form: Form) -> PageResponse {
    let outcome = apply(&request.broker, &me, &form).await;
    request.report_text(form.text("back"), outcome)
}

/// The field `do` is an action. With a colon and an id it is for that alert, and otherwise for
/// those that are ticked.
async fn apply(broker: &Broker, me: &Caller, form: &Form) -> Result<String, Error> {
    let (action, single_id) = form.choice("do");
    let chosen = match single_id {
        Some(id) => vec![id],
        None => form.all("alert"),
    };
    let ids: Vec<AlertId> = chosen
        .into_iter()
        .map(str::parse)
        .collect::<Result<_, _>>()?;
    let details: AckRequest = form.read(&["comment", "expire_after"])?;

    match (action, ids.as_slice()) {
        ("acknowledge-all", _) => acknowledge_shown(broker, me, form, &details).await,
        (_, []) => Err(Error::invalid("Tick some alerts first.")),
        ("unacknowledge", [id]) => {
            broker.acknowledgements.set(me, *id, None).await?;
            Ok("The acknowledgement is taken back.".into())
        }
        ("silence", _) => silence(broker, me, form, &ids).await,
        _ => acknowledge_ticked(broker, me, &ids, &details).await,
    }
}

/// Acknowledges every page of the list that the form was sent from.
async fn acknowledge_shown(
    broker: &Broker,
    me: &Caller,
    form: &Form,
    details: &AckRequest,
) -> Result<String, Error> {
    // An empty scope is a scope like any other, so a blank field still narrows the list.
    let filter = AlertFilter {
        subscription: form.parse("subscription")?,
        view: form.get("view").map(String::from),
        scope: form.get("scope").map(String::from),
        key: form.get("key").map(String::from),
        host: form.get("host").map(String::from),
        severity: form.filled("severity").and_then(Severity::named),
        since: form.get("since").map(String::from),
        until: form.get("until").map(String::from),
        ..AlertFilter::default()
    };
    let search = form.filled("search").map(String::from);

    let count = broker
        .acknowledgements
        .add_to_all(me, filter, search, details)
        .await?;
    Ok(format!("{} acknowledged.", counted(count)))
}

async fn acknowledge_ticked(
    broker: &Broker,
    me: &Caller,
    ids: &[AlertId],
    details: &AckRequest,
) -> Result<String, Error> {
    let count = broker
        .acknowledgements
        .add_to_these(me, ids, details)
        .await?;
    let done = format!("{} acknowledged.", counted(count));

    let skipped = (ids.len() as u64).saturating_sub(count);
    if skipped == 0 {
        return Ok(done);
    }
    Ok(format!(
        "{done} {} had ended or been acknowledged already.",
        counted(skipped)
    ))
}

async fn silence(
    broker: &Broker,
    me: &Caller,
    form: &Form,
    ids: &[AlertId],
) -> Result<String, Error> {
    let lasting = form.parse("for")?;
    let mut specs = Vec::new();
    for &id in ids {
        let alert = broker.alerts.get(me, id).await?;
        specs.push(SilenceSpec {
            subscription: Some(alert.subscription.id),
            view: Some(alert.view),
            scope: Some(alert.scope),
            key: alert.key,
            lasting,
            comment: form.filled("comment").map(String::from),
            ..SilenceSpec::default()
        });
    }

    let silences = broker.silences.create_all(me, specs).await?;
    let alerts = counted(silences.len() as u64);
    Ok(format!("{alerts} silenced for {}.", form.text("for")))
}

fn counted(count: u64) -> String {
    let noun = if count == 1 { "alert" } else { "alerts" };
    format!("{count} {noun}")
}
