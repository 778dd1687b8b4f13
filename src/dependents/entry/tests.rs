use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::json;

use super::*;

fn set(name: impl ToString) -> Claimant {
    Claimant { namespace: "team".into(), name: name.to_string() }
}

/// Applies steps as the API server would, which stores no empty annotations.
fn patch(target: &mut Value, steps: Result<Vec<Value>, String>) {
    json_patch::patch(target, &serde_json::from_value::<json_patch::Patch>(steps.unwrap().into()).unwrap()).unwrap();
    target["metadata"].as_object_mut().unwrap().retain(|_, field| *field != json!({}));
}

fn add(target: &mut Value, part: &Part, name: impl ToString) {
    patch(target, claim(target, part, &set(name), &[]));
}

fn remove(target: &mut Value, part: &Part, name: impl ToString) {
    patch(target, withdraw(target, &part.name, &set(name), &[], false));
}

fn map(data: Value) -> Value {
    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {}, "data": data})
}

fn parts() -> Vec<Part> {
    let of = |name: &str| {
        [
            Part::line("/spec/text", name.into()).unwrap(),
            Part::item("/spec/list", "id", json!({"id": name})),
            Part::value(&format!("/spec/map/{name}"), json!(name)),
            Part::value(&format!("/metadata/annotations/{name}"), json!(name)),
        ]
    };
    ["a", "b", "ab"].into_iter().flat_map(of).collect()
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(5), cases: 400, failure_persistence: None, ..Config::default() })]

    #[test]
    fn any_order_of_adding_and_removing_entries_restores_the_target_exactly(
        text in "[ab \r\n]{0,8}",
        first in proptest::sample::subsequence(vec!["a", "b", "other"], 0..=3),
        toggles in proptest::collection::vec((0..3_usize, 0..12_usize), 0..30),
        order in any::<u64>(),
    ) {
        let list: Value = first.iter().map(|id| json!({"id": id, "theirs": 1.5})).collect();
        let map: Value = first.iter().map(|key| (*key, json!(key))).collect();
        let before = json!({"metadata": {"name": "shared"}, "spec": {"text": text, "list": list, "map": map}});
        let (parts, mut target, mut held) = (parts(), before.clone(), Vec::<(usize, usize)>::new());

        for toggle @ (name, part) in toggles {
            match held.iter().position(|other| *other == toggle) {
                Some(position) => remove(&mut target, &parts[held.remove(position).1], name),
                None => {
                    add(&mut target, &parts[part], name);
                    held.push(toggle);
                }
            }
            for (position, part) in parts.iter().enumerate() {
                let is_due = part.is_in(&before) || held.iter().any(|(_, claimed)| *claimed == position);
                prop_assert_eq!(part.is_in(&target), is_due, "{:?} in {}", part, target);
            }
        }
        held.sort_by_key(|toggle| digest(&(order, toggle)));
        held.into_iter().for_each(|(name, part)| remove(&mut target, &parts[part], name));
        prop_assert_eq!(target, before);
    }
}

#[test]
fn a_set_changes_only_a_value_that_it_made_and_has_alone() {
    let [one, two] = ["1", "2"].map(|value| Part::value("/data/key", json!(value)));
    let mut target = map(json!({}));
    add(&mut target, &one, "a");
    add(&mut target, &two, "a");
    assert_eq!(target["data"]["key"], "2");
    add(&mut target, &two, "b");
    assert!(claim(&target, &one, &set("a"), &[]).unwrap_err().contains("DependentSet team/b claims another value"));

    let mut theirs = map(json!({"key": "1"}));
    assert!(claim(&theirs, &two, &set("a"), &[]).unwrap_err().contains("another value is there"));
    add(&mut theirs, &one, "a");
    assert!(claim(&theirs, &two, &set("a"), &[]).unwrap_err().contains("another value is there"));
}

#[test]
fn a_retained_entry_outlasts_the_last_claim_and_a_vanished_claim_holds_nothing() {
    let (part, mut shared) = (Part::line("/data/names", "shop".into()).unwrap(), map(json!({"names": ""})));
    add(&mut shared, &part, "a");
    add(&mut shared, &part, "b");

    let mut target = shared.clone();
    patch(&mut target, withdraw(&shared, &part.name, &set("a"), &[], true));
    remove(&mut target, &part, "b");
    assert_eq!(target, map(json!({"names": "shop\n"})));

    let mut target = shared.clone();
    patch(&mut target, withdraw(&shared, &part.name, &set("b"), &[set("a")], false));
    assert_eq!(target, map(json!({"names": ""})));
}

#[test]
fn claims_that_cannot_be_read_are_not_taken_for_none() {
    for text in ["{", r#"{"version": 2, "entries": []}"#] {
        let target = json!({"metadata": {"annotations": {finale_apis::dependents::CLAIMS: text}}});
        assert!(claimants(&target, &EntryName::default()).unwrap_err().contains("damaged, or from a newer"));
    }
}
