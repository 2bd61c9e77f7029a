//! A wrapper that makes the build quicker.

use std::borrow::Borrow;
use std::ops::Deref;

/// Holds a large type behind a trait object, so that the compiler proves it `Send` and `Sync` only
/// once.
///
/// Otherwise the proof goes through all of the type's fields again, for each method of an
/// `#[async_trait]` that can reach it. For the catalog, that takes more than a second a method. The
/// trait is `Borrow` because every type has it.
pub(crate) struct ProvenSync<T>(Box<dyn Borrow<T> + Send + Sync>);

impl<T: Send + Sync + 'static> ProvenSync<T> {
    pub fn new(value: T) -> Self {
        Self(Box::new(value))
    }
}

impl<T> Deref for ProvenSync<T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.0.as_ref().borrow()
    }
}
