//! Tests of the record as a stored format.

use k8s_openapi::api::core::v1::Secret;
use proptest::prelude::*;
use proptest::sample::Index;
use serde_json::{Value, json};

use super::super::secret::{self, CHUNK_KEY, HEAD_KEY, LABEL, OWNER, name};
use super::*;
use crate::k8s::Key;
use crate::testing::{any_json, assert_nothing_lost, fixture, seeded};

const TINY: Limits = Limits { head: 400, shortest_piece: 256, ..LIMITS };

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

fn holding(ledger: &Value) -> Content {
    content(false, &json!("id"), ledger)
}

fn items(range: std::ops::Range<usize>) -> Value {
    range.map(|n| json!({"path": format!("/srv/{n}"), "digest": text::digest(&n)})).collect()
}

fn encoded(content: &Content, limits: Limits) -> Encoded {
    encode(&to_json(content).unwrap(), &Held::new(), "1", limits).unwrap()
}

fn decode(head: &[u8], zipped: &Zipped) -> Result<Content, RecordError> {
    match open("r", head)? {
        Opened::Json(json) => from_json("r", &json),
        Opened::Chunks(chunks) => from_json("r", &join("r", &chunks, zipped)?),
    }
}

fn decode_json(json: &Value) -> Result<Content, RecordError> {
    decode(&zip(json.to_string().as_bytes()).unwrap(), &Zipped::new())
}

fn any_limits() -> impl Strategy<Value = Limits> {
    (0..600_usize, 8..64_usize).prop_map(|(head, shortest_piece)| Limits { head, shortest_piece, ..LIMITS })
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn a_record_gives_back_exactly_what_it_was_given(is_unknown: bool, value in any_json(), ledger in any_json(), limits in any_limits()) {
        let given = content(is_unknown, &value, &ledger);
        let Encoded { head, new, .. } = encoded(&given, limits);
        let read = decode(&head, &new).unwrap();
        prop_assert_eq!((read.history_is_unknown, read.references), (is_unknown, given.references));
        prop_assert_eq!(serde_json::from_str::<Value>(read.ledger.unwrap().get()).unwrap(), json!([ledger]));
    }

    #[test]
    fn pieces_make_up_the_whole_and_keep_their_bounds(bytes in prop::collection::vec(0..4_u8, 0..2000), shortest in 8..64_usize) {
        let pieces: Vec<_> = cut::pieces(&bytes, shortest).collect();
        prop_assert!(pieces.iter().all(|piece| (shortest.min(bytes.len())..=3 * shortest).contains(&piece.len())));
        prop_assert_eq!(pieces.concat(), bytes);
    }

    #[test]
    fn damage_is_noticed_unless_it_changes_nothing(
        ledger in any_json(), limits in any_limits(), part: Index, at: Index, bits in 1..=u8::MAX,
    ) {
        let given = content(true, &json!("id"), &ledger);
        let Encoded { mut head, mut new, .. } = encoded(&given, limits);
        let mut parts: Vec<_> = new.values_mut().chain([&mut head]).collect();
        *at.get_mut(part.get_mut(&mut parts).as_mut_slice()) ^= bits;
        match decode(&head, &new) {
            Ok(read) => prop_assert_eq!(to_json(&read).unwrap(), to_json(&given).unwrap()),
            Err(error) => prop_assert!(matches!(error, RecordError::Unreadable { .. }), "{}", error),
        }
    }

    #[test]
    fn a_field_that_does_not_fit_is_refused_and_not_quoted(
        secret in "[α-ω]{4,12}",
        field in prop::sample::select(&["version", "historyIsUnknown", "references", "chunks"]),
    ) {
        let mut stored = json!(content(false, &json!("id"), &json!({})));
        stored[field] = secret.as_str().into();
        let error = decode_json(&stored).unwrap_err().to_string();
        prop_assert!(error.contains("does not fit") && !error.contains(&secret), "{}", error);
    }
}

#[test]
fn a_record_that_fits_has_no_chunks_and_encodes_to_the_same_bytes_again() {
    let Encoded { head, chunks, new } = encoded(&holding(&json!("x".repeat(2 * MIB))), LIMITS);
    assert!(chunks.is_empty() && new.is_empty());
    assert_eq!(encoded(&decode(&head, &new).unwrap(), LIMITS).head, head);
}

#[test]
fn a_newer_or_cut_off_record_is_not_taken_for_an_empty_one() {
    let newer = decode_json(&json!({"version": 3, "chunks": "of another shape"}));
    assert!(matches!(newer, Err(RecordError::TooNew { version: 3, .. })));
    assert!(matches!(decode_json(&json!({"version": 2, "chunks": []})), Err(RecordError::Unreadable { .. })));
    for limits in [LIMITS, TINY] {
        let Encoded { head, new, .. } = encoded(&holding(&items(0..40)), limits);
        for length in 0..head.len() {
            assert!(matches!(decode(&head[..length], &new), Err(RecordError::Unreadable { .. })), "{length} bytes");
        }
    }
}

#[test]
fn a_chunk_that_is_missing_or_is_another_is_named() {
    let Encoded { head, chunks, mut new } = encoded(&holding(&items(0..40)), TINY);
    let (digest, _) = new.pop_first().unwrap();
    let says = |zipped: &Zipped, what| {
        let error = decode(&head, zipped).unwrap_err().to_string();
        assert!(error.contains(&format!("Secret r-{}, is {what}", chunks[&digest].id)), "{error}");
    };
    says(&new, "missing");
    new.insert(digest.clone(), new.values().next().unwrap().clone());
    says(&new, "damaged");
}

#[test]
fn an_insertion_rewrites_few_chunks() {
    let mut ledger = items(0..2000);
    let before = encoded(&holding(&ledger), TINY);
    ledger.as_array_mut().unwrap().insert(700, json!("new"));
    let json = to_json(&holding(&ledger)).unwrap();
    let mut after = encode(&json, &before.chunks, "2", TINY).unwrap();
    assert!(before.new.len() > 200 && after.new.len() < 8, "{} of {}", after.new.len(), before.new.len());
    after.new.extend(before.new);
    assert_eq!(to_json(&decode(&after.head, &after.new).unwrap()).unwrap(), json);
}

#[test]
fn a_repeat_names_its_chunks_alike_and_a_later_save_does_not() {
    let json = to_json(&holding(&items(0..40))).unwrap();
    let [first, repeat, later] = ["1", "1", "2"].map(|base| encode(&json, &Held::new(), base, TINY).unwrap().chunks);
    assert_eq!(first, repeat);
    assert!(first.iter().all(|(digest, chunk)| later[digest].id != chunk.id));
}

#[test]
fn the_longest_piece_fits_a_secret_whatever_it_holds() {
    let mut noise = vec![0; 3 * LIMITS.shortest_piece];
    fastrand::Rng::with_seed(1).fill(&mut noise);
    assert!(zip(&noise).unwrap().len() <= LIMITS.head);
}

#[test]
fn what_is_past_a_limit_is_refused_even_if_its_chunks_are_held() {
    let content = holding(&items(0..100));
    let (json, held) = (to_json(&content).unwrap(), encoded(&content, TINY).chunks);
    for limits in [Limits { compressed: 1000, ..TINY }, Limits { expanded: 1000, ..TINY }] {
        for held in [&held, &Held::new()] {
            assert!(matches!(encode(&json, held, "1", limits), Err(RecordError::TooLarge { limit: 1000, .. })));
        }
    }
}

#[test]
fn the_chunked_record_of_version_2_is_found_and_opened() {
    let secrets: Vec<Secret> = serde_json::from_value(fixture("v2/written/chunked.record")).unwrap();
    let owners: Vec<_> = secrets.iter().map(|it| secret::owner(it.metadata.clone()).unwrap()).collect();
    assert!(owners.iter().all(|owner| (&owner.uid, &owner.key) == (&owners[0].uid, &owners[0].key)));
    assert_eq!(owners.iter().filter(|owner| !owner.is_of_chunk).count(), 1);

    let named = |name: &str| secrets.iter().find(|it| it.metadata.name.as_deref() == Some(name)).unwrap();
    let name = name(&owners[0].uid);
    let head = secret::data(named(&name), HEAD_KEY);
    let Ok(Opened::Chunks(chunks)) = open(&name, head) else { panic!("it lists no chunks") };
    let read = |chunk: &Chunk| (chunk.digest.clone(), secret::data(named(&chunk.name(&name)), CHUNK_KEY).to_vec());
    let opened = decode(head, &chunks.iter().map(read).collect()).unwrap();
    assert_nothing_lost(&fixture("v2/written/chunked.record.unzipped"), &opened);
}

#[test]
fn the_records_of_version_1_are_found_and_opened() {
    for owner in ["base", "site", "stuck", "extras"] {
        let [object, secret, unzipped] =
            ["", ".record", ".record.unzipped"].map(|suffix| fixture(&format!("v1/captured/{owner}{suffix}")));
        let secret: Secret = serde_json::from_value(secret).unwrap();
        assert_eq!(secret.metadata.name, object["metadata"]["uid"].as_str().map(name));
        let opened = decode(secret::data(&secret, HEAD_KEY), &Zipped::new()).unwrap();
        assert_eq!(opened.version, 2);
        assert_nothing_lost(&unzipped, &Content { version: 1, ..opened });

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
