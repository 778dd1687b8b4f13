use base64::prelude::{BASE64_STANDARD, Engine};
use proptest::prelude::*;
use serde_json::json;

use super::*;
use crate::testing::{any_json, fixture, seeded};

fn set(name: impl ToString) -> Claimant {
    Claimant { namespace: "team".into(), name: name.to_string() }
}

/// Applies steps as the API server would, which stores no empty annotations.
fn patch(target: &mut Value, steps: Result<Vec<Value>, EntryError>) {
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
    #![proptest_config(seeded(400))]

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
    assert_eq!(claim(&target, &one, &set("a"), &[]), Err(EntryError::ClaimedBy("DependentSet team/b".into())));

    let mut theirs = map(json!({"key": "1"}));
    assert!(claim(&theirs, &two, &set("a"), &[]).unwrap_err().to_string().contains("another value is there"));
    add(&mut theirs, &one, "a");
    assert!(claim(&theirs, &two, &set("a"), &[]).unwrap_err().to_string().contains("another value is there"));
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
fn a_claim_under_another_key_passes_on_a_retain_and_holds_nothing_once_its_set_has_vanished() {
    let item = json!({"id": "shop", "url": "u"});
    let [by_id, by_url] = ["id", "url"].map(|key| Part::item("/list", key, item.clone()));
    let empty = json!({"metadata": {}, "list": []});
    let mut shared = empty.clone();
    add(&mut shared, &by_id, "a");
    add(&mut shared, &by_url, "b");

    let [mut retained, mut abandoned] = [shared.clone(), shared.clone()];
    patch(&mut retained, withdraw(&shared, &by_id.name, &set("a"), &[], true));
    remove(&mut retained, &by_url, "b");
    assert_eq!(retained["list"], json!([item]));
    patch(&mut abandoned, withdraw(&shared, &by_id.name, &set("a"), &[set("b")], false));
    assert_eq!(abandoned, empty);
}

#[test]
fn claims_that_cannot_be_read_are_not_taken_for_none() {
    for text in ["{", r#"{"version": 3, "entries": []}"#] {
        let target = json!({"metadata": {"annotations": {finale_apis::dependents::CLAIMS: text}}});
        assert!(
            claimants(&target, &EntryName::default()).unwrap_err().to_string().contains("damaged, or from a newer")
        );
    }
}

#[test]
fn equal_secrets_have_different_digests_and_one_of_version_1_gets_its_salt_once() {
    let part = || Part::value("/data/password", json!("hunter2"));
    let old = json!({"version": 1, "entries": [{"path": "/data/password", "content": digest(&"hunter2"), "sets": [set("a")]}]});
    let mut old = json!({
        "apiVersion": "v1", "kind": "Secret", "data": {"password": BASE64_STANDARD.encode("hunter2")},
        "metadata": {"annotations": {finale_apis::dependents::CLAIMS: old.to_string()}},
    });
    let mut new = json!({"apiVersion": "v1", "kind": "Secret", "metadata": {}, "data": {}});
    for target in [&mut old, &mut new] {
        add(target, &part(), "a");
        assert!(!target.to_string().contains(&digest(&"hunter2")), "{target}");
        assert_eq!(claim(target, &part(), &set("a"), &[]), Ok(Vec::new()));
        add(target, &part(), "b");
        assert_eq!(claimants(target, &part().name), Ok(vec![set("a"), set("b")]));
        assert!(claim(target, &Part::value("/data/password", json!("other")), &set("c"), &[]).is_err());
    }
    assert_ne!(old["metadata"], new["metadata"]);

    let mut lines = map(json!({"users": ""}));
    add(&mut lines, &Part::line("/data/users", "shop:hunter2".into()).unwrap(), "a");
    assert!(!lines.to_string().contains(&digest(&"shop:hunter2")), "{lines}");
}

#[test]
fn the_claims_of_version_1_need_no_write_and_take_only_the_sets_own_entries_along() {
    let (mut target, set) =
        (fixture("v1/captured/teams"), Claimant { namespace: "shop".into(), name: "extras".into() });
    let line = |line: &str| Part::line("/data/names", line.into()).unwrap();
    for part in [line("first"), line("shop"), Part::value("/data/shop", json!("enabled"))] {
        assert_eq!(claim(&target, &part, &set, &[]), Ok(Vec::new()));
        let steps = withdraw(&target, &part.name, &set, &[], false);
        patch(&mut target, steps);
    }
    assert_eq!((&target["data"], &target["metadata"]["annotations"]), (&json!({"names": "first\n"}), &Value::Null));
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn claims_give_back_any_name_and_content_and_a_cut_one_is_never_taken_for_fewer(
        entries in prop::collection::btree_map("(?s).{0,6}", (any_json(), "(?s).{0,6}"), 1..4),
        cut: prop::sample::Index,
    ) {
        let part = |key: &str, value: &Value| {
            Part::value(&format!("/data/{}", key.replace('~', "~0").replace('/', "~1")), value.clone())
        };
        let mut target = map(json!({}));
        entries.iter().for_each(|(key, (value, name))| add(&mut target, &part(key, value), name));
        let mut target: Value = serde_json::from_str(&target.to_string()).unwrap();
        for (key, (value, name)) in &entries {
            prop_assert_eq!(&target["data"][key], value);
            prop_assert_eq!(claimants(&target, &part(key, value).name), Ok(vec![set(name)]));
            prop_assert_eq!(claim(&target, &part(key, value), &set(name), &[]), Ok(Vec::new()));
        }
        let stored = target.pointer_mut(&claims::pointer()).unwrap();
        let text = stored.as_str().unwrap();
        *stored = text[..text.floor_char_boundary(cut.index(text.len()))].into();
        prop_assert!(claimants(&target, &EntryName::default()).is_err());
    }

    #[test]
    fn a_line_matches_whole_and_is_added_after_the_others_in_a_secret_as_in_plain_text(
        lines in prop::collection::vec("[ab ]{0,2}", 0..5),
        ending in prop::sample::select(&["\n", "\r\n"]),
        line in "[ab ]{1,2}",
        is_secret: bool,
    ) {
        let holding = |lines: &[String]| {
            let text: String = lines.iter().flat_map(|line| [line, ending]).collect();
            let stored = if is_secret { BASE64_STANDARD.encode(text) } else { text };
            let kind = if is_secret { "Secret" } else { "ConfigMap" };
            json!({"apiVersion": "v1", "kind": kind, "metadata": {}, "data": {"text": stored}})
        };
        let lines = [vec!["first".into()], lines].concat();
        let (part, mut target) = (Part::line("/data/text", line.clone()).unwrap(), holding(&lines));
        prop_assert_eq!(part.is_in(&target), lines.contains(&line));
        add(&mut target, &part, "a");
        let expected = if lines.contains(&line) { lines } else { [lines, vec![line]].concat() };
        prop_assert_eq!(&target["data"], &holding(&expected)["data"]);
    }

    #[test]
    fn a_path_is_accepted_exactly_if_it_is_a_json_pointer_below_the_root(path in "/?[/~01a]{0,6}") {
        let is_pointer = json_patch::jsonptr::Pointer::parse(&path).is_ok();
        prop_assert_eq!(check_path(&path).is_ok(), is_pointer && !path.is_empty());
    }
}
