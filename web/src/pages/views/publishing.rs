//! Publishing a file or pasted text from a form.

use xsieve_broker::{Broker, Caller, Error, Publication};
use xsieve_formats::{Converted, Origin};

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
    request.report_text(&view_path(&name), outcome)
}

async fn publish_form(
    broker: &Broker,
    me: &Caller,
    view: &str,
    form: &Form,
) -> Result<String, Error> {
    let converted = read_data(broker, form).await?;
    let publication = Publication {
        view: view.into(),
        scope: form.filled("scope").map(Into::into),
        body: converted.xml,
        conversion: converted.conversion,
        idempotency_key: None,
    };
    publish_and_describe(broker, me, publication).await
}

/// The form's file as XML, or else the text that was pasted into it.
pub(super) async fn read_data(broker: &Broker, form: &Form) -> Result<Converted, Error> {
    let bytes = if form.upload.is_empty() {
        form.text("sample").into()
    } else {
        form.upload.clone()
    };
    let reading = form.read(&["format", "decimal"])?;
    let origin = Origin::new(None, &form.upload_name);
    convert_to_xml(broker, bytes, reading, origin).await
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
