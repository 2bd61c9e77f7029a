//! One server, on an injected clock. A number in a test's comment is that of a requirement of
//! DataGrid's report D3.2. What needs two servers, a socket or a browser is in
//! `tests/peers/test_rgma.py`.

mod access;
mod calls;
mod datagrid;
mod glite;
mod glite_rules;
mod glite_schema;
mod grid;
mod producers;
mod queries;
mod sql_views;
