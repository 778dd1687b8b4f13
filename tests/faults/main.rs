//! The whole fault matrix, and the negative controls, which show that its cases can fail.

#![allow(clippy::unwrap_used, reason = "a failed set-up should panic")]

#[path = "../support/mod.rs"]
mod support;

mod controls;
mod harness;

use harness::matrix::{self, Part, Selection};
use harness::promises;

/// `CASE=set/` runs only the cases whose names start with that.
#[test]
#[ignore = "takes minutes: cargo test --test faults -- --ignored --nocapture matrix"]
fn no_fault_of_the_whole_matrix_breaks_a_promise() {
    let selection = Selection::StartingWith(std::env::var("CASE").unwrap_or_default());
    matrix::run(&[Part::WithoutNode, Part::InJobs], &selection);
}
