//! The line in which a scope's publications wait, so that they apply in the order in which they
//! arrived.
//!
//! They are read side by side, and then served from the front by one task. Those that are ready
//! when their turn comes make one update together, and so share its commit.

use std::collections::{BTreeMap, HashMap};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tokio::runtime::Handle;
use tokio::sync::oneshot;
use tracing::{Instrument, Span};
use xsieve_engine::catalog::View;
use xsieve_engine::{Error, ErrorKind, Receipt, Result};

use super::Scopes;
use super::action::IncomingPublication;

const MOST_TOGETHER: usize = 256;
/// A publication joins others only while they have fewer bytes than this together.
const MOST_BYTES_TOGETHER: usize = 1 << 20;

/// A view's name and a scope's.
type LineName = Arc<(String, String)>;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Ticket(u64);

pub(crate) struct Lines {
    scopes: Arc<Scopes>,
    last_ticket: AtomicU64,
    lines: Mutex<HashMap<LineName, Line>>,
}

#[derive(Default)]
struct Line {
    /// A place has `None` while its publication is being read or applied, and after a refusal.
    places: BTreeMap<Ticket, Option<Ready>>,
    is_being_served: bool,
}

struct Ready {
    publication: IncomingPublication,
    request: Request,
}

/// What is kept of a publication while it is being applied.
struct Request {
    ticket: Ticket,
    view: Arc<View>,
    /// It was tried together with others, and that failed.
    goes_alone: bool,
    reply: oneshot::Sender<Result<Receipt>>,
    span: Span,
}

/// A publication's place in its line, which it leaves when it is accepted, or when this is dropped.
pub(crate) struct Place {
    lines: Arc<Lines>,
    name: LineName,
    ticket: Ticket,
}

impl Place {
    pub fn is_first(&self) -> bool {
        let lines = self.lines.locked();
        let first = lines
            .get(&self.name)
            .and_then(|line| line.places.keys().next());
        first == Some(&self.ticket)
    }

    /// Returns once all that follows from the publication is on disk.
    pub async fn publish(
        &self,
        view: &Arc<View>,
        publication: IncomingPublication,
    ) -> Result<Receipt> {
        let (reply, replied) = oneshot::channel();
        let request = Request {
            ticket: self.ticket,
            view: view.clone(),
            goes_alone: false,
            reply,
            span: Span::current(),
        };
        self.lines.change(&self.name, |line| {
            let ready = Ready {
                publication,
                request,
            };
            line.places.insert(self.ticket, Some(ready));
        });
        replied.await.map_err(Error::internal_from)?
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        self.lines.change(&self.name, |line| {
            line.places.remove(&self.ticket);
        });
    }
}

impl Line {
    fn is_front_ready(&self) -> bool {
        matches!(self.places.first_key_value(), Some((_, Some(_))))
    }

    /// Takes those at the front that can go together. They keep their places.
    fn take_ready(&mut self) -> (Vec<IncomingPublication>, Vec<Request>) {
        let mut publications = Vec::new();
        let mut requests: Vec<Request> = Vec::new();
        let mut bytes = 0;
        for place in self.places.values_mut().take(MOST_TOGETHER) {
            let fits = |next: &mut Ready| {
                bytes += next.publication.size();
                requests.first().is_none_or(|first| {
                    let is_of_same_view = first.view.record.id == next.request.view.record.id;
                    is_of_same_view && !first.goes_alone && bytes <= MOST_BYTES_TOGETHER
                })
            };
            let Some(ready) = place.take_if(fits) else {
                break;
            };
            publications.push(ready.publication);
            requests.push(ready.request);
        }
        (publications, requests)
    }

    fn put_back_to_go_alone(&mut self, publication: IncomingPublication, mut request: Request) {
        request.goes_alone = true;
        if let Some(place) = self.places.get_mut(&request.ticket) {
            *place = Some(Ready {
                publication,
                request,
            });
        }
    }
}

impl Lines {
    pub fn new(scopes: Arc<Scopes>) -> Self {
        Self {
            scopes,
            last_ticket: AtomicU64::new(0),
            lines: Mutex::default(),
        }
    }

    fn locked(&self) -> MutexGuard<'_, HashMap<LineName, Line>> {
        self.lines.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn join(self: &Arc<Self>, view: &str, scope: &str) -> Place {
        let name = Arc::new((view.to_owned(), scope.to_owned()));
        let mut lines = self.locked();
        let ticket = Ticket(self.last_ticket.fetch_add(1, Ordering::Relaxed));
        let line = lines.entry(name.clone()).or_default();
        line.places.insert(ticket, None);
        Place {
            lines: self.clone(),
            name,
            ticket,
        }
    }

    /// Afterwards the line is being served if its front is ready, and is gone if it is empty.
    fn change(self: &Arc<Self>, name: &LineName, change: impl FnOnce(&mut Line)) {
        let mut lines = self.locked();
        let Some(line) = lines.get_mut(name) else {
            return;
        };
        change(line);
        if line.is_being_served {
            return;
        }

        if line.places.is_empty() {
            lines.remove(name);
        } else if line.is_front_ready() {
            line.is_being_served = true;
            // A runtime that is shutting down drops the task at once, with whatever it holds.
            drop(lines);
            if let Ok(runtime) = Handle::try_current() {
                runtime.spawn(self.clone().serve(name.clone()));
            }
        }
    }

    /// This is a task of its own, so that a publisher who gives up cannot stop it half way.
    async fn serve(self: Arc<Self>, name: LineName) {
        loop {
            let mut next = (Vec::new(), Vec::new());
            self.change(&name, |line| {
                next = line.take_ready();
                line.is_being_served = !next.0.is_empty();
            });
            let (publications, requests) = next;
            let Some(first) = requests.first() else {
                return;
            };
            let span = first.span.clone();
            self.apply(&name, publications, requests)
                .instrument(span)
                .await;
        }
    }

    async fn apply(
        self: &Arc<Self>,
        name: &LineName,
        mut publications: Vec<IncomingPublication>,
        requests: Vec<Request>,
    ) {
        let (_, scope) = &**name;
        let outcome = self
            .scopes
            .publish(&requests[0].view, scope, &mut publications)
            .await;
        match outcome {
            Ok(receipts) => {
                self.change(name, |line| {
                    for request in &requests {
                        line.places.remove(&request.ticket);
                    }
                });
                for (request, receipt) in requests.into_iter().zip(receipts) {
                    // The publisher may have given up waiting.
                    let _ = request.reply.send(Ok(receipt));
                }
            }
            Err(error)
                if requests.len() == 1 || publications.is_empty() || error.is(ErrorKind::Store) =>
            {
                for request in requests {
                    let _ = request.reply.send(Err(error.clone()));
                }
            }
            // Alone, each will show whether it was the cause.
            Err(_) => self.change(name, |line| {
                for (publication, request) in publications.into_iter().zip(requests) {
                    line.put_back_to_go_alone(publication, request);
                }
            }),
        }
    }
}
