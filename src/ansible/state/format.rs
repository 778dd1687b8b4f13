//! Tests that a stored state keeps its meaning. A digest that changed would have an upgrade run every playbook.

use serde_json::json;

use super::*;
use crate::ansible::spec::Spec;
use crate::ansible::spec::tests::spec;
use crate::ansible::takeover;
use crate::managed::ReferenceValue;
use crate::managed::resource::object::tests::object;
use crate::testing::{assert_nothing_lost, fixture};

fn open(stored: &Value) -> State {
    State::deserialize(stored).unwrap().opened().unwrap()
}

fn captured(name: &str) -> (Spec, Value) {
    let spec = Spec::decode(&object(fixture(&format!("v1/captured/{name}")))).unwrap();
    (spec, fixture(&format!("v1/captured/{name}.record.unzipped")))
}

fn reference(name: &Value, value: &Value) -> ReferenceValue {
    ReferenceValue { name: name.as_str().unwrap().into(), value: value.clone(), is_secret: false }
}

#[test]
fn what_version_1_applied_is_not_due_again() {
    for (spec, record) in ["base", "site", "stuck"].map(captured) {
        let state = open(&record["ledger"]);
        assert_nothing_lost(&record["ledger"], &state);
        let recorded = record["references"].as_array().unwrap().iter();
        let references: Vec<_> = recorded.map(|it| reference(&it["reference"]["as"], &it["value"])).collect();
        assert_eq!(state.applied, Some(state.inputs.apply_digest(&spec, &references)));
        assert!(state.history.has_read_state(&spec.content_digest(None)));
        assert_eq!(record["ledger"]["inputs"]["varFilesField"], crate::text::digest(&spec.parameters.var_files));
    }
}

#[test]
fn a_teardown_that_succeeded_under_version_1_still_counts() {
    let (spec, record) = captured("stuck");
    assert_eq!(open(&record["ledger"]).history.teardown.succeeded_as, Some(spec.teardown_digest()));
}

#[test]
fn every_field_of_version_1_is_kept_and_an_unfinished_apply_makes_the_history_unknown() {
    let stored = fixture("v1/written/memory");
    assert_nothing_lost(&stored, &State::deserialize(&stored).unwrap());
    let mut crashed = captured("site").1["ledger"].take();
    assert!(!open(&crashed).history.is_unknown);
    crashed["isApplying"] = stored["isApplying"].clone();
    assert!(open(&crashed).history.is_unknown);
}

#[test]
fn every_form_of_spec_has_the_digests_that_version_1_gave_it() {
    let inputs = open(&fixture("v1/written/memory")).inputs;
    let references = [reference(&json!("id"), &json!({"ports": [80, 0.5, null]}))];
    let stored = fixture("v1/written/digests");
    let digests = |case: &Value| {
        let spec = spec(case["forProvider"].clone());
        json!({
            "apply": inputs.apply_digest(&spec, &references),
            "content": spec.content_digest(inputs.commit(&spec)),
            "teardown": spec.teardown_digest(),
            "takeover": takeover::digest(&spec),
        })
    };
    let cases = stored.as_array().unwrap().iter();
    assert_eq!(
        cases.clone().map(digests).collect::<Value>(),
        cases.map(|case| case["digests"].clone()).collect::<Value>()
    );
}

#[test]
fn a_footprint_of_version_2_opens_whole() {
    let stored = fixture("v2/written/footprint");
    let state = open(&stored);
    assert_nothing_lost(&stored, &state);
    assert_eq!(json!(state.history.footprint.counts()), json!({"things": 9, "stale": 1, "machines": 2}));
}

#[test]
fn a_state_of_another_version_or_of_none_is_refused() {
    for stored in [json!({}), json!({"version": VERSION + 1})] {
        assert!(State::deserialize(stored).unwrap().opened().is_err());
    }
}
