//! The checks themselves. With `--nocapture` they print the number of states, and each control's counterexample.

use stateright::{Checker, HasDiscoveries, Model};

use super::audit::Promise;
use super::{FINISHES, Lifecycle, Rule};

fn check_exhaustively(disturbances: u8) {
    let checker = Lifecycle::new(disturbances, None).checker().finish_when(HasDiscoveries::AnyFailures);
    let checker = checker.spawn_bfs().join();
    let (states, transitions, depth) = (checker.unique_state_count(), checker.state_count(), checker.max_depth());
    println!("{disturbances} disturbances: {states} states, {transitions} transitions, {depth} steps deep");
    checker.assert_properties();
}

#[test]
fn every_promise_holds_under_any_two_disturbances() {
    check_exhaustively(2);
}

#[test]
#[ignore = "takes a minute or two"]
fn every_promise_holds_under_any_three_disturbances() {
    check_exhaustively(3);
}

#[test]
fn a_promise_breaks_when_any_one_rule_is_left_out() {
    for (rule, disturbances, promise) in [
        (Rule::GuardedWrites, 1, Promise::NoLeak.text()),
        (Rule::GuardedWrites, 1, Promise::SparesForeign.text()),
        (Rule::ReadBeforeResuming, 2, Promise::SparesRetained.text()),
        (Rule::ReadBeforeApplying, 1, Promise::NoLateApply.text()),
        (Rule::HeldResults, 2, Promise::NoIdleRepeat.text()),
        (Rule::LandOnSameStage, 2, Promise::NoIdleRepeat.text()),
        (Rule::LandOnSameUid, 1, Promise::NoLeak.text()),
        (Rule::PolicyBeforeDelete, 1, Promise::SparesRetained.text()),
        (Rule::LiveRecord, 1, Promise::NoLeak.text()),
        (Rule::GuardedRecord, 1, Promise::NoLeak.text()),
        (Rule::RetainedRecordGoesLast, 1, Promise::KeepsRecord.text()),
        (Rule::Lease, 1, Promise::NoLeak.text()),
        (Rule::LiveGc, 0, Promise::KeepsRecord.text()),
        (Rule::NamesakeProvesAbsence, 0, FINISHES),
        (Rule::UnservedProvesNothing, 1, Promise::KeepsRecord.text()),
    ] {
        let checker = Lifecycle::new(disturbances, Some(rule)).checker();
        let checker = checker.finish_when(HasDiscoveries::AnyOf([promise].into())).spawn_bfs().join();
        let path = checker.discovery(promise).unwrap_or_else(|| panic!("without {rule:?}, still: {promise}"));
        println!("without {rule:?}, it is false that {promise}: {:?}", path.into_actions());
    }
}
