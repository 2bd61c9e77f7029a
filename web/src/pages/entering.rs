//! The last step of every way to sign in.

use xsieve_broker::{Broker, Error};

use super::request::{PageRequest, PageResponse};

pub(super) struct Entry<'a> {
    pub session: String,
    /// The browser's time zone. A browser without script names none.
    pub zone: Option<&'a str>,
    pub next: &'a str,
    /// What the next page says.
    pub news: Option<&'a str>,
}

pub(super) async fn enter(mut request: PageRequest, entry: Entry<'_>) -> PageResponse {
    let mut sentences = Vec::from_iter(entry.news.map(String::from));
    if let Some(zone) = entry.zone {
        match adopt_zone(&request.broker, &entry.session, zone).await {
            Ok(false) => {}
            Ok(true) => sentences.push(format!(
                "Your time zone is set to {zone}, as in this browser. You can change it in \
                 Settings."
            )),
            // The next sign-in tries again, and this one must not fail for it.
            Err(error) => tracing::warn!("cannot set a user's time zone: {error}"),
        }
    }

    request.start_session(entry.session);
    if sentences.is_empty() {
        return request.redirect(entry.next);
    }
    request.report_done(entry.next, &sentences.join(" "))
}

async fn adopt_zone(broker: &Broker, session: &str, zone: &str) -> Result<bool, Error> {
    match broker.sessions.caller(session).await? {
        Some(user) => broker.users.adopt_zone(&user, zone).await,
        None => Ok(false),
    }
}
