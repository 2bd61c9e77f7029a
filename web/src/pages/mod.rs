#[derive(Clone, Copy, Default, serde::Deserialize)]
pub enum Registration {
    #[default]
    A,
}
pub struct OidcSettings {
    pub issuer: String,
    pub client_id: String,
    pub client_secret: Option<String>,
    pub name: String,
    pub auto_register: bool,
}
pub(crate) fn routes() -> axum::Router<crate::App> {
    axum::Router::new()
}
