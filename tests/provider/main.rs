//! The provider at work, on a real API server with real Ansible. One binary, so that the tests share sandboxes.

#![allow(clippy::unwrap_used, reason = "a helper whose set-up fails should panic")]

#[path = "../support/mod.rs"]
mod support;

mod absence;
mod api;
mod bad_input;
mod examples;
mod lifecycle;
mod operations;
mod phases;
mod policies;
mod processes;
mod random_graphs;
mod references;
mod remote;
mod second_client;
mod versions;
mod why;
mod workspace;
