//! Accepting publications.

use std::sync::Arc;
use std::time::Instant;

use super::{Credential, check_line};
use crate::catalog::View;
use crate::ids::digest;
use crate::require;
use crate::scopes::{Accepted, Action, Place};
use crate::store::Statement;
use crate::store::codec::{compress, to_json};
use crate::warnings::Origin;
use crate::{Broker, Conversion, Error, Receipt, Result, health};

pub(super) const LONGEST_SCOPE: usize = 255;

#[derive(Default)]
pub struct Publication {
    pub view: String,
    /// Without one, a token's own scope, or the empty one.
    pub scope: Option<String>,
    /// XML: one document, or several in a row.
    pub body: Vec<u8>,
    pub idempotency_key: Option<String>,
    pub conversion: Option<Conversion>,
}

/// Later publications to the same scope wait for as long as this is held.
pub struct Arrival(Place);

/// What is checked and committed together with a publication.
#[derive(Default)]
pub(crate) struct PublishOptions {
    /// Identifies the `Idempotency-Key`, with its user, view and scope.
    pub reply_key: Option<String>,
    /// Selects a row for as long as the source still has its lease.
    pub lease: Option<Statement>,
    pub checkpoint: Option<Statement>,
    pub conversion: Option<Conversion>,
    /// There is no body: the publisher is alive, and has no news.
    pub is_quiet: bool,
    /// The sites that it came through.
    pub route: Vec<String>,
}

impl Broker {
    /// The view and scope that a publication would go to, so that it can be refused before its body
    /// is read.
    pub(super) async fn target(
        &self,
        credential: &Credential,
        view: &str,
        scope: Option<&str>,
    ) -> Result<(Arc<View>, String)> {
        let (catalog, user) = (self.catalog().await?, &credential.caller.0);
        let view = catalog.known_view(user, view)?;
        if !catalog.can_write(user, view) || view.name() == health::VIEW {
            return Err(Error::forbidden(format!(
                "you are not among the writers of the view {:?}",
                view.name()
            )));
        }
        let scope = scope.or(credential.scope.as_deref()).unwrap_or_default();
        let bounds = [
            ("view", &credential.view, view.name()),
            ("scope", &credential.scope, scope),
        ];
        match bounds
            .into_iter()
            .find(|(_, bound, asked)| bound.as_deref().is_some_and(|bound| bound != *asked))
        {
            Some((what, bound, _)) => Err(Error::forbidden(format!(
                "this token publishes only to the {what} {}",
                to_json(bound)
            ))),
            None => Ok((view.clone(), scope.into())),
        }
    }

    pub async fn check_may_publish(
        &self,
        credential: &Credential,
        view: &str,
        scope: Option<&str>,
    ) -> Result {
        self.target(credential, view, scope).await.map(drop)
    }

    /// Takes a place in the order of a scope, for a publication that has arrived and has yet to be
    /// converted.
    pub fn note_arrival(
        &self,
        credential: &Credential,
        view: &str,
        scope: Option<&str>,
    ) -> Arrival {
        let scope = scope.or(credential.scope.as_deref()).unwrap_or_default();
        Arrival(self.publication_lines.join(view, scope))
    }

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

    pub async fn publish_arrived(
        &self,
        Arrival(place): Arrival,
        credential: &Credential,
        publication: Publication,
    ) -> Result<Receipt> {
        let Publication {
            view,
            scope,
            body,
            idempotency_key,
            conversion,
        } = publication;
        let (view, scope) = self.target(credential, &view, scope.as_deref()).await?;
        let reply_key = idempotency_key.map(|key| {
            digest(to_json(&(
                credential.caller.id(),
                view.record.id,
                &scope,
                key,
            )))
        });
        let options = PublishOptions {
            reply_key,
            conversion,
            ..PublishOptions::default()
        };
        // The next publication must not end this one's trouble before that is noted.
        let place = Arc::new(place);
        let accepted = self
            .accept_at(place.clone(), &view, &scope, body, options)
            .await;
        if let Err(refusal) = &accepted {
            self.note_refusal(credential, view.name(), Some(&scope), refusal)
                .await;
        }
        accepted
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
        let Ok((view, scope)) = self.target(credential, view, scope).await else {
            return;
        };
        if !refusal.is_about_the_data() || check_line("scope", Some(&scope), LONGEST_SCOPE).is_err()
        {
            return;
        }
        let origin = Origin {
            view: view.name(),
            scope: &scope,
            source: "",
        };
        if let Err(error) = self
            .store
            .write(self.note_trouble(origin, &refusal.to_string()))
            .await
        {
            tracing::error!("cannot note a refused publication: {error}");
        }
    }

    pub(crate) async fn accept(
        &self,
        view: &Arc<View>,
        scope: &str,
        body: Vec<u8>,
        options: PublishOptions,
    ) -> Result<Receipt> {
        let place = self.publication_lines.join(view.name(), scope);
        self.accept_at(Arc::new(place), view, scope, body, options)
            .await
    }

    async fn accept_at(
        &self,
        place: Arc<Place>,
        view: &Arc<View>,
        scope: &str,
        body: Vec<u8>,
        options: PublishOptions,
    ) -> Result<Receipt> {
        let (started, limits) = (Instant::now(), &self.settings.limits);
        let accept = async {
            check_line("scope", Some(scope), LONGEST_SCOPE)?;
            require(
                !(scope.is_empty() && view.spec().require_scope),
                "this view requires a scope; add ?scope=NAME",
            )?;
            if body.len() > limits.publication_bytes {
                return Err(limits.publication_too_large());
            }
            let reader = limits
                .reader()
                .replace_illegal_characters(view.spec().replace_illegal_characters);
            let read = move || {
                let docs = reader
                    .documents(&body)
                    .take(if options.is_quiet { 0 } else { usize::MAX })
                    .collect::<Result<_, _>>()?;
                Result::<_>::Ok(Accepted {
                    docs,
                    compressed: compress(&body),
                    digest: digest(&body),
                    options,
                    place,
                })
            };
            let accepted = crate::off_thread(read).await??;
            self.take_turn(view, scope, Action::Publish(Box::new(accepted)))
                .await
                .map(|outcome| outcome.receipt)
        };
        let (accepted, metrics) = (accept.await, &self.metrics);
        if view.name() != health::VIEW {
            metrics
                .publications
                .get_or_create(&[(
                    "outcome",
                    if accepted.is_ok() {
                        "accepted"
                    } else {
                        "refused"
                    },
                )])
                .inc();
            if let Ok(receipt) = &accepted {
                metrics
                    .publication_seconds
                    .observe(started.elapsed().as_secs_f64());
                metrics.records.inc_by(receipt.records);
                metrics.alerts_opened.inc_by(receipt.opened);
            }
        }
        accepted
    }
}
