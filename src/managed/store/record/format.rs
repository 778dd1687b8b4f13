//! Tests of the record as a stored format.

use proptest::prelude::*;
use proptest::sample::Index;
use serde_json::{Value, json};

use super::*;
use crate::testing::{any_json, assert_nothing_lost, fixture, seeded};

fn content(history_is_unknown: bool, value: &Value, ledger: &Value) -> Content {
    let references = json!([{"reference": {"name": "target", "as": "id"}, "value": value}]);
    Content {
        version: VERSION,
        history_is_unknown,
        references: serde_json::from_value(references).unwrap(),
        ledger: Some(serde_json::value::to_raw_value(&json!([ledger])).unwrap()),
        ..Content::default()
    }
}

fn zipped(json: &str) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(json.as_bytes()).unwrap();
    encoder.finish().unwrap()
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn a_record_gives_back_exactly_what_it_was_given(is_unknown: bool, value in any_json(), ledger in any_json()) {
        let given = content(is_unknown, &value, &ledger);
        let read = decode("r", &encode(&given).unwrap()).unwrap();
        prop_assert_eq!((read.history_is_unknown, read.references), (is_unknown, given.references));
        prop_assert_eq!(serde_json::from_str::<Value>(read.ledger.unwrap().get()).unwrap(), json!([ledger]));
    }

    #[test]
    fn damage_is_noticed_unless_it_changes_nothing(ledger in any_json(), at: Index, bits in 1..=u8::MAX) {
        let encoded = encode(&content(true, &json!("id"), &ledger)).unwrap();
        let mut damaged = encoded.clone();
        *at.get_mut(&mut damaged) ^= bits;
        match decode("r", &damaged) {
            Ok(read) => prop_assert_eq!(encode(&read).unwrap(), encoded),
            Err(error) => prop_assert!(matches!(error, RecordError::Unreadable { .. }), "{}", error),
        }
    }

    #[test]
    fn a_field_that_does_not_fit_is_refused_and_not_quoted(
        secret in "[α-ω]{4,12}",
        field in prop::sample::select(&["version", "historyIsUnknown", "references"]),
    ) {
        let mut stored = json!(content(false, &json!("id"), &json!({})));
        stored[field] = secret.as_str().into();
        let error = decode("r", &zipped(&stored.to_string())).unwrap_err().to_string();
        prop_assert!(error.contains("does not fit") && !error.contains(&secret), "{}", error);
    }
}

#[test]
fn the_records_of_version_1_are_found_and_opened() {
    for owner in ["base", "site", "stuck", "extras"] {
        let [object, secret, unzipped] =
            ["", ".record", ".record.unzipped"].map(|suffix| fixture(&format!("v1/captured/{owner}{suffix}")));
        let secret: Secret = serde_json::from_value(secret).unwrap();
        assert_eq!(secret.metadata.name, object["metadata"]["uid"].as_str().map(name));
        assert_nothing_lost(&unzipped, &decode(owner, data(&secret)).unwrap());

        // What garbage collection goes by. A Secret's type cannot be changed.
        assert!(secret.metadata.labels.unwrap().contains_key(LABEL) && secret.type_.unwrap() == LABEL);
        let key: Key = serde_json::from_str(&secret.metadata.annotations.unwrap()[OWNER]).unwrap();
        let named = json!([object["apiVersion"], object["kind"], "shop", owner]);
        assert_eq!(json!([key.api_version, key.kind, key.namespace, key.name]), named);
    }
}

#[test]
fn the_statuses_of_version_1_lose_nothing() {
    for name in ["captured/base", "captured/site", "captured/stuck", "captured/extras", "written/set"] {
        let stored = fixture(&format!("v1/{name}"));
        assert_nothing_lost(&stored["status"], &crate::managed::resource::object::tests::object(stored.clone()).status);
    }
}
