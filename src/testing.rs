//! What unit tests share: seeded properties, and the fixtures of stored formats.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde::Serialize;
use serde_json::Value;

/// The same cases in every run, so a failure needs no file to remember it by.
pub fn seeded(cases: u32) -> Config {
    Config { rng_seed: RngSeed::Fixed(5), cases, failure_persistence: None, ..Config::default() }
}

pub fn any_json() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        any::<i64>().prop_map(Value::from),
        (-1e9..1e9).prop_map(Value::from),
        "(?s).{0,8}".prop_map(Value::from),
    ];
    leaf.prop_recursive(3, 16, 4, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
            prop::collection::vec(("(?s).{0,4}", inner), 0..4).prop_map(Value::from_iter),
        ]
    })
}

/// A file of `tests/fixtures`, without its `.json`.
pub fn fixture(name: &str) -> Value {
    let path = format!("{}/tests/fixtures/{name}.json", env!("CARGO_MANIFEST_DIR"));
    serde_json::from_slice(&std::fs::read(&path).expect(&path)).expect(&path)
}

/// Asserts that what was opened would be saved with all that was stored. It may have gained fields.
#[track_caller]
pub fn assert_nothing_lost(stored: &Value, opened: &impl Serialize) {
    fn compare(path: &str, stored: &Value, saved: &Value) {
        match stored {
            Value::Object(fields) => {
                fields.iter().for_each(|(key, field)| compare(&format!("{path}.{key}"), field, &saved[key]));
            }
            Value::Array(items) if saved.as_array().is_some_and(|saved| saved.len() == items.len()) => {
                items.iter().enumerate().for_each(|(at, item)| compare(&format!("{path}[{at}]"), item, &saved[at]));
            }
            _ => assert_eq!(saved, stored, "at {path}"),
        }
    }
    assert!(!stored.is_null(), "the fixture has no such part");
    compare("", stored, &serde_json::json!(opened));
}
