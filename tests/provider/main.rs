//! The provider at work, on a real API server with real Ansible. One binary, so that the tests share sandboxes.
//!
//! These tests are quick, and pass for any user on any Linux. The others are in `tests/system`.

#![allow(clippy::unwrap_used, reason = "a helper whose set-up fails should panic")]

#[path = "../support/mod.rs"]
mod support;

mod absence;
mod api;
mod api_reference;
mod bad_input;
mod content;
mod contract;
mod dependents;
mod examples;
mod footprint;
mod health;
mod idle;
mod inputs;
mod install;
mod large_records;
mod lifecycle;
mod limits;
mod operations;
mod overtaken;
mod package;
mod phases;
mod policies;
mod prune;
mod referenced_values;
mod references;
mod repositories;
mod restores;
mod runs;
mod second_client;
mod secrets;
mod selection;
mod sharing;
mod takeover;
mod undo;
mod upgrade;
mod why;
mod workers;
mod workspace;
