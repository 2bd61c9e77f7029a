//! The binary from outside, with its real background loops. The tests that need an independent
//! client or a real server are in `tests/peers`.

mod access;
mod access_table;
mod audit;
mod boards;
mod client;
mod email;
mod forms;
mod getting_in;
mod limits;
mod lists;
mod matching;
mod names;
mod own_records;
mod previews;
mod query_page;
mod refused_forms;
mod repeated_forms;
mod report_stream;
mod rule_tests;
mod serving;
mod site_files;
mod soap;
mod sources;
mod summaries;
mod support;
mod times;
mod useless_input;
mod webhooks;
