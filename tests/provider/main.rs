//! The provider at work, on a real API server with real Ansible. One binary, so that the tests share sandboxes.

#![allow(clippy::unwrap_used, reason = "a helper whose set-up fails should panic")]

#[path = "../support/mod.rs"]
mod support;

mod absence;
mod aim;
mod api;
mod api_reference;
mod bad_input;
mod content;
mod contract;
mod defaults;
mod dependents;
mod examples;
mod inputs;
mod install;
mod kind_removed;
mod lifecycle;
mod limits;
mod lost_inputs;
mod modules;
mod operations;
mod ordinary;
mod package;
mod phases;
mod policies;
mod predecessor;
mod processes;
mod random_graphs;
mod referenced_values;
mod references;
mod remote;
mod resting;
mod restores;
mod second_client;
mod takeover;
mod transports;
mod upgrade;
mod versions;
mod warm;
mod why;
mod workers;
mod workspace;
