//! Lifecycles through a proxy that injects faults, judged by the promises of `docs/guarantees.md`.
//!
//! `scenarios` and `outages` play a user in a `trial`. Each `replica` of the provider talks through a `proxy`, which
//! injects the `faults` and tells the `promises` what it sees. `matrix` makes the cases, and `controls` shows that
//! they can fail.

#![allow(clippy::unwrap_used, reason = "a failed set-up should panic")]

#[path = "../support/mod.rs"]
mod support;

mod api_server;
mod controls;
mod faults;
mod matrix;
mod outages;
mod outside;
mod promises;
mod proxy;
mod replica;
mod scenarios;
mod scene;
mod trial;
mod watches;
mod writes;

use matrix::Selection;

#[test]
fn a_sample_of_faults_breaks_no_promise() {
    matrix::run(&Selection::Sample);
}

/// `CASE=set/` runs only the cases whose names start with that.
#[test]
#[ignore = "takes minutes: cargo test --test faults -- --ignored --nocapture matrix"]
fn no_fault_of_the_whole_matrix_breaks_a_promise() {
    matrix::run(&Selection::StartingWith(std::env::var("CASE").unwrap_or_default()));
}
