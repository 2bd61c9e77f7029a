//! A publication's way in: who may send it, reading it, and handing it to its scope.

use std::sync::Arc;
use std::time::Instant;

use tracing::Instrument;
use xsieve_engine::catalog::{Catalog, View};
use xsieve_engine::codec::to_json;
use xsieve_engine::ids::digest;
use xsieve_engine::warnings::DataOrigin;
use xsieve_engine::{Conversion, Error, Receipt, Result, check_line, require};
use xsieve_formats::ReadOptions;
use xsieve_store::off_thread;
use xsieve_store::tables::troubles;

use crate::base::caller::{Caller, Credential};
use crate::base::catalog_cache::CatalogCache;
use crate::base::node::Node;
use crate::base::own_view::OWN_VIEW;
use crate::scopes::{IncomingPublication, Lines, ParseSettings, Place, PublishOptions};

pub(crate) const LONGEST_SCOPE: usize = 255;
/// Up to this size, a publication is parsed when its turn comes, by the thread that evaluates it.
/// Handing it to another thread first would cost more than parsing it.
const SMALL_PUBLICATION: usize = 8 << 10;
/// Parsing a larger one in its turn would keep its scope's timers waiting for too long.
const MODEST_PUBLICATION: usize = 1 << 20;

#[derive(Default)]
pub struct Publication {
    pub view: String,
    /// Without one, it goes to a token's own scope, or to the empty one.
    pub scope: Option<String>,
    /// This is XML: one document, or several in a row.
    pub body: Vec<u8>,
    pub idempotency_key: Option<String>,
    pub conversion: Option<Conversion>,
}

/// Later publications to the same scope wait for as long as this is held.
pub struct Arrival(Place);

pub struct Publishing {
    pub(crate) node: Arc<Node>,
    pub(crate) catalog: Arc<CatalogCache>,
    pub(crate) lines: Arc<Lines>,
}

impl Publishing {
    /// Returns once the alerts, and what must be told of them, are on disk.
    pub async fn publish(
        &self,
        credential: &Credential,
        publication: Publication,
    ) -> Result<Receipt> {
        let arrival =
            self.note_arrival(credential, &publication.view, publication.scope.as_deref());
        self.publish_arrived(arrival, credential, publication).await
    }

    /// Takes a place in the order of a scope, for a publication that has arrived and has yet to be
    /// converted.
    pub fn note_arrival(
        &self,
        credential: &Credential,
        view: &str,
        scope: Option<&str>,
    ) -> Arrival {
        Arrival(self.lines.join(view, credential.scope_for(scope)))
    }

    pub async fn publish_arrived(
        &self,
        arrival: Arrival,
        credential: &Credential,
        publication: Publication,
    ) -> Result<Receipt> {
        let scope = credential.scope_for(publication.scope.as_deref());
        let view = self
            .writable_view(credential, &publication.view, scope)
            .await?;

        let user = credential.caller.id();
        let reply_key = publication
            .idempotency_key
            .map(|key| digest(to_json(&(user, view.record.id, scope, key))));
        let options = PublishOptions {
            reply_key,
            conversion: publication.conversion,
            ..PublishOptions::default()
        };

        // The place is held on here, as the next publication must not end this one's trouble
        // before that is noted.
        let place = arrival.0;
        let accepted = self
            .accept_at(&place, &view, scope, publication.body, options)
            .await;
        if let Err(refusal) = &accepted {
            self.note_refusal(credential, view.name(), Some(scope), refusal)
                .await;
        }
        accepted
    }

    /// Lets a publication be refused before its body is read. Gives how the view reads its data.
    pub async fn check_allowed(
        &self,
        credential: &Credential,
        view: &str,
        scope: Option<&str>,
    ) -> Result<ReadOptions> {
        let view = self
            .writable_view(credential, view, credential.scope_for(scope))
            .await?;
        Ok(view.spec().reading())
    }

    pub(crate) async fn writable_view(
        &self,
        credential: &Credential,
        name: &str,
        scope: &str,
    ) -> Result<Arc<View>> {
        let catalog = self.catalog.current().await?;
        let view = writable_view(&catalog, &credential.caller, name)?;
        check_token_bound("view", credential.view.as_deref(), name)?;
        check_token_bound("scope", credential.scope.as_deref(), scope)?;
        Ok(view.clone())
    }

    /// Leaves a trace of data that a writer sent and that was not taken, until the scope's next
    /// publication.
    pub async fn note_refusal(
        &self,
        credential: &Credential,
        view: &str,
        scope: Option<&str>,
        refusal: &Error,
    ) {
        let scope = credential.scope_for(scope);
        let is_writer = self.writable_view(credential, view, scope).await.is_ok();
        if !is_writer || !refusal.is_about_the_data() || check_scope_name(scope).is_err() {
            return;
        }
        let origin = DataOrigin::publications(view, scope);
        let trouble = troubles::note_failure(origin, &refusal.to_string(), self.node.now());
        if let Err(error) = self.node.store.write(trouble).await {
            tracing::error!("cannot note a refused publication: {error}");
        }
    }

    /// Takes a publication from the broker itself or from a source, which need no credential.
    pub(crate) async fn accept(
        &self,
        view: &Arc<View>,
        scope: &str,
        body: Vec<u8>,
        options: PublishOptions,
    ) -> Result<Receipt> {
        let place = self.lines.join(view.name(), scope);
        self.accept_at(&place, view, scope, body, options).await
    }

    async fn accept_at(
        &self,
        place: &Place,
        view: &Arc<View>,
        scope: &str,
        body: Vec<u8>,
        options: PublishOptions,
    ) -> Result<Receipt> {
        let span = tracing::info_span!("publication", view = view.name(), scope);
        let started = Instant::now();
        let applying = self.parse_and_apply(place, view, scope, body, options);
        let accepted = applying.instrument(span.clone()).await;

        let _entered = span.enter();
        match &accepted {
            _ if view.name() == OWN_VIEW => {}
            Ok(receipt) => {
                tracing::debug!(receipt.records, receipt.opened, "accepted");
                self.node
                    .counters
                    .count_accepted(receipt, started.elapsed());
            }
            Err(error) => {
                tracing::debug!("refused: {error}");
                self.node.counters.count_refused();
            }
        }
        accepted
    }

    async fn parse_and_apply(
        &self,
        place: &Place,
        view: &Arc<View>,
        scope: &str,
        body: Vec<u8>,
        options: PublishOptions,
    ) -> Result<Receipt> {
        let spec = view.spec();
        let limits = &self.node.settings.limits;
        check_scope_name(scope)?;
        require(
            !(scope.is_empty() && spec.require_scope),
            "this view requires a scope; add ?scope=NAME",
        )?;
        limits.check_size(body.len(), options.conversion.as_ref())?;

        let settings = ParseSettings {
            limits: limits.clone(),
            replaces_illegal_characters: spec.replace_illegal_characters,
        };
        // One that need not wait gains nothing from being read beforehand.
        let is_at_once =
            body.len() <= MODEST_PUBLICATION && options.reply_key.is_none() && place.is_first();
        let is_read_in_its_turn = is_at_once || body.len() <= SMALL_PUBLICATION;
        let receive = move || IncomingPublication::new(body, settings, options);
        let publication = if is_read_in_its_turn {
            receive()
        } else {
            let read = move || {
                let mut publication = receive();
                publication.read()?;
                Result::<_>::Ok(publication)
            };
            off_thread(read).await??
        };
        place.publish(view, publication).await
    }
}

pub(crate) fn check_scope_name(scope: &str) -> Result {
    check_line("scope", Some(scope), LONGEST_SCOPE)
}

pub(crate) fn writable_view<'c>(
    catalog: &'c Catalog,
    caller: &Caller,
    name: &str,
) -> Result<&'c Arc<View>> {
    let view = catalog.known_view(&caller.user, name)?;
    if !catalog.can_write(&caller.user, view) || name == OWN_VIEW {
        return Err(Error::forbidden(format!(
            "you are not among the writers of the view {name:?}"
        )));
    }
    Ok(view)
}

fn check_token_bound(what: &str, bound: Option<&str>, asked: &str) -> Result {
    match bound {
        Some(bound) if bound != asked => {
            let bound = to_json(&bound);
            Err(Error::forbidden(format!(
                "this token publishes only to the {what} {bound}"
            )))
        }
        _ => Ok(()),
    }
}
