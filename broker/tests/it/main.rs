//! The broker as timelines on an injected clock. They run on SQLite, or on the PostgreSQL server
//! that `XSIEVE_TEST_POSTGRES` names; `tests/peers/run` does both.
//!
//! Each test starts from a [`world::World`]. Most have the broker do what is due at the moment
//! when they ask what a channel was told; [`background`] and [`schedules`] run its real loops.

#![expect(
    clippy::disallowed_macros,
    reason = "some tests damage the store with SQL"
)]

mod alerts;
mod audience;
mod background;
mod blindness;
mod boards;
mod budget_news;
mod budgets;
mod catching_up;
mod cost;
mod counts;
mod data;
mod delivery;
mod fields;
mod figures;
mod frequency;
mod history;
mod holding_back;
mod job_mail;
mod journal;
mod local_times;
mod logins;
mod maintenance;
mod mistakes;
mod model;
mod newcomers;
mod next_report;
mod order;
mod owners;
mod pagers;
mod patterns;
mod receiver;
mod recipes;
mod records;
mod reporting;
mod resolving;
mod rotations;
mod samples;
mod schedules;
mod scopes;
mod series;
mod severity;
mod store;
mod summaries;
mod targets;
mod team_channels;
mod trends;
mod unknown_values;
mod user_news;
mod world;
