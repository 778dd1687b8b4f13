//! A seeded sample of the fault matrix. `tests/faults` runs the whole of it.

#[path = "../faults/harness/mod.rs"]
mod harness;

use self::harness::matrix::{self, Selection};
use crate::support::Alone;

#[test]
fn a_sample_of_faults_breaks_no_promise() {
    // It plays dozens of cases at once, and they race the deadlines of Leases.
    let _alone = Alone::wait();
    matrix::run(&Selection::Sample);
}
