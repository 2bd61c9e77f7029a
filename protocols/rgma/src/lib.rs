//! Internal to xsieve: relational monitoring, after R-GMA.
//!
//! Each module uses only those above it in this list, except that `intake` publishes through
//! `registry`.
//!
//! | Module | Job |
//! |---|---|
//! | `schema`, `sql` | Columns and their values; reading users' SQL |
//! | `model` | Tables, producers, entries and consumers, as plain data |
//! | `store` | All the SQL on the `rgma_*` tables of the broker's store |
//! | `executor` | Running a query, in an SQLite that holds nothing else |
//! | `access`, `admission` | Who may read and publish; which rows a table takes |
//! | `peers`, `intake` | Rows from other servers and from sources |
//! | `service` | The settings, and the state that all calls share |
//! | `registry` | Making and listing tables and producers, and publishing rows |
//! | `mediator` | Finding the rows that a query needs, here and on peers |
//! | `consumers`, `statements` | Queries that clients come back to; any one statement of SQL |
//! | `archivers`, `housekeeping`, `lifecycle` | The work in the background |
//! | `servlets`, `source` | R-GMA's own protocols; feeding views from queries |
//! | `traces` | The standard tables of application traces, and importing Chrome's |

mod access;
mod admission;
mod archivers;
mod consumers;
mod executor;
mod housekeeping;
mod intake;
mod lifecycle;
mod mediator;
mod model;
mod peers;
mod registry;
mod schema;
mod service;
mod servlets;
mod source;
mod sql;
mod statements;
mod store;
pub mod traces;

pub use access::Grant;
pub use admission::Rows;
pub use intake::{FilledTables, OnDemand, RecordReader, SinkSettings, TableSink};
pub use model::{Answer, ProducerKind, QueryType};
pub use peers::{Peer, PeerSettings, Share, ShareRequest};
pub use registry::{Listing, ProducerFilter, ProducerInfo, ProducerSpec, TableInfo, TableSpec};
pub use service::{Local, Rgma, Settings, Subjects};
pub use servlets::{Call, refusal};
pub use source::{ConsumerSource, Remote};
pub use sql::{SqlEffect, name_of_table, split_statements};
pub use statements::SqlRequest;
