//! A stored publication as a file to save.

use axum::http::header::{CONTENT_DISPOSITION, CONTENT_SECURITY_POLICY, CONTENT_TYPE};
use axum::response::{IntoResponse, Response};

pub(crate) struct PublicationFile {
    pub id: String,
    pub xml: Vec<u8>,
}

impl IntoResponse for PublicationFile {
    /// A publisher chose the XML, which may be XHTML with scripts, so a browser must not show it.
    fn into_response(self) -> Response {
        let disposition = format!("attachment; filename=\"publication-{}.xml\"", self.id);
        let headers = [
            (CONTENT_TYPE, "application/xml"),
            (CONTENT_DISPOSITION, &disposition),
            (CONTENT_SECURITY_POLICY, "sandbox; default-src 'none'"),
        ];
        (headers, self.xml).into_response()
    }
}
