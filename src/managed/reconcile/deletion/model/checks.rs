//! The checks themselves. With `--nocapture` they print the number of states, and each control's counterexample.

use stateright::{Checker, HasDiscoveries, Model};

use super::audit::Promise;
use super::world::Venue;
use super::{FINISHES, Lifecycle, Rule};

fn check_exhaustively(venue: Venue, disturbances: u8) {
    let checker = Lifecycle::new(venue, disturbances, None).checker().finish_when(HasDiscoveries::AnyFailures);
    let checker = checker.spawn_bfs().join();
    let (states, transitions, depth) = (checker.unique_state_count(), checker.state_count(), checker.max_depth());
    println!("{venue:?}, {disturbances} disturbances: {states} states, {transitions} transitions, {depth} steps deep");
    checker.assert_properties();
}

#[test]
fn every_promise_holds_under_any_two_disturbances() {
    check_exhaustively(Venue::Provider, 2);
}

#[test]
#[ignore = "takes a minute or two"]
fn every_promise_holds_under_any_three_disturbances() {
    check_exhaustively(Venue::Provider, 3);
}

#[test]
fn every_promise_holds_in_jobs_under_any_one_disturbance() {
    check_exhaustively(Venue::Jobs, 1);
}

#[test]
#[ignore = "takes half a minute"]
fn every_promise_holds_in_jobs_under_any_two_disturbances() {
    check_exhaustively(Venue::Jobs, 2);
}

fn find_counterexample(venue: Venue, rule: Rule, disturbances: u8, promise: &'static str) {
    let checker = Lifecycle::new(venue, disturbances, Some(rule)).checker();
    let checker = checker.finish_when(HasDiscoveries::AnyOf([promise].into())).spawn_bfs().join();
    let path = checker.discovery(promise).unwrap_or_else(|| panic!("without {rule:?}, still: {promise}"));
    println!("without {rule:?}, it is false that {promise}: {:?}", path.into_actions());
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
        find_counterexample(Venue::Provider, rule, disturbances, promise);
    }
}

#[test]
fn a_promise_breaks_when_any_one_rule_for_jobs_is_left_out() {
    for (rule, promise) in [
        (Rule::AttachBeforeObserving, Promise::NoLeak),
        (Rule::AttachBeforeObserving, Promise::OneRunAtOnce),
        (Rule::AttachBeforeDeleting, Promise::NoIdleRepeat),
        (Rule::SaveBeforeStart, Promise::NoLeak),
        (Rule::BanLateStart, Promise::NoLateApply),
        (Rule::UnreachableMayLive, Promise::NoLateApply),
        (Rule::ForcedMayLive, Promise::NoLateApply),
        (Rule::NoStartAfterUntil, Promise::NoLateApply),
    ] {
        find_counterexample(Venue::Jobs, rule, 1, promise.text());
    }
}

#[test]
#[ignore = "needs two disturbances"]
fn a_teardown_repeats_when_a_stale_sync_may_settle_it() {
    find_counterexample(Venue::Jobs, Rule::SyncLeavesTeardown, 2, Promise::NoIdleRepeat.text());
}
