//! Publishing a file or pasted text from a form.

use xsieve_broker::{Broker, Caller, Error, Publication, from_json};
use xsieve_formats::{Origin, ReadOptions};

use super::settings;
use crate::body::convert_to_xml;
use crate::extract::Path;
use crate::pages::form::Form;
use crate::pages::request::{PageResponse, SignedIn, url_encoded};

pub(super) fn view_path(name: &str) -> String {
    format!("/views/{}", url_encoded(name))
}

pub(super) async fn publish(
    SignedIn(request, me): SignedIn,
    Path(name): Path<String>,
    form: Form,
) -> PageResponse {
    let outcome = publish_form(&request.broker, &me, &name, &form).await;
    let outcome = outcome.map_err(|error| blaming_the_data(error, &form));
    request.report_text(&view_path(&name), outcome)
}

/// Gives an error about the data the field that the data came from.
pub(super) fn blaming_the_data(error: Error, form: &Form) -> Error {
    if error.field().is_some() || !error.is_about_the_data() {
        return error;
    }
    error.with_field(if form.upload.is_empty() {
        "sample"
    } else {
        "file"
    })
}

async fn publish_form(
    broker: &Broker,
    me: &Caller,
    view: &str,
    form: &Form,
) -> Result<String, Error> {
    let scope = form.filled("scope");
    let usual = broker
        .publishing
        .check_allowed(&me.clone().into(), view, scope)
        .await?;
    let data = FormData::of(form)?;
    let converted = convert_to_xml(broker, data.bytes, data.reading.or(usual), data.origin).await?;

    let publication = Publication {
        view: view.into(),
        scope: scope.map(Into::into),
        body: converted.xml,
        conversion: converted.conversion,
        idempotency_key: None,
    };
    publish_and_describe(broker, me, publication).await
}

/// The form's file, or else the text that was pasted into it, and how it is to be read.
pub(super) struct FormData {
    pub bytes: Vec<u8>,
    pub reading: ReadOptions,
    pub origin: Origin,
}

impl FormData {
    pub fn of(form: &Form) -> Result<Self, Error> {
        let mut reading: ReadOptions = from_json(settings::reading(form).into())?;
        let mut bytes = form.upload.to_vec();
        if bytes.is_empty() {
            bytes = form.text("sample").into();
            // A browser sends pasted text as UTF-8, whatever the tool had printed.
            reading.encoding = Some("utf-8".into());
        }
        if bytes.trim_ascii().is_empty() {
            let cause = "there is no data; choose a file that is not empty, or paste some";
            return Err(Error::invalid(cause));
        }
        Ok(Self {
            bytes,
            reading,
            origin: Origin::new(None, &form.upload_name),
        })
    }
}

pub(super) async fn publish_and_describe(
    broker: &Broker,
    me: &Caller,
    publication: Publication,
) -> Result<String, Error> {
    let credential = me.clone().into();
    let receipt = broker.publishing.publish(&credential, publication).await?;
    let warnings = receipt.warnings.join("; ");
    Ok(format!("Published {} records. {warnings}", receipt.records))
}
