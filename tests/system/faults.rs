//! A sample of the fault matrix. `tests/faults` runs the whole of it.

#[path = "../faults/harness/mod.rs"]
mod harness;

use self::harness::matrix::{self, Part, Selection};
use crate::support::Alone;

#[test]
fn a_sample_of_faults_breaks_no_promise() {
    // It plays dozens of cases at once, and they race the deadlines of Leases.
    let _alone = Alone::wait();
    matrix::run(&[Part::WithoutNode], &Selection::Sample);
}

#[test]
fn a_sample_of_faults_around_jobs_breaks_no_promise() {
    matrix::run(&[Part::InJobs], &Selection::Sample);
}
