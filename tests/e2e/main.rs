//! End-to-end tests, in one binary because each one takes long to link.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod awkward_text;
mod bad_input;
mod cases;
mod changes;
mod cost;
mod doctor;
mod duckdb_tables;
mod embedding;
mod evidence;
mod feeds;
mod file_formats;
mod governance;
mod growth;
mod inspection;
mod layout;
mod markers;
mod model;
mod nested;
mod pipelines;
mod reading;
mod rejects;
mod reported;
mod rules;
mod runs;
mod safety;
mod snowflake_connection;
mod sources;
mod stages;
mod stored;
mod support;
mod tracking;
mod transactions;
mod undo;
mod upload;
