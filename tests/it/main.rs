//! The binary, from outside. The tests with real peers are in `tests/peers`.

mod access;
mod client;
mod matching;
mod serving;
mod sources;
mod support;
mod webhooks;
