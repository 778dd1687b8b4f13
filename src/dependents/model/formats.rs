//! Tests that what a set has stored, in itself and in other objects, keeps its meaning.

use finale_apis::dependents::DependentSetSpec;
use kube::api::ObjectMeta;
use serde::Deserialize;
use serde_json::{Value, json};

use super::entry::{self, Claimant};
use super::{Content, Ledger, OwnedBy, Ownership, State, row, spec};
use crate::managed::resource::object::tests::object;
use crate::testing::{assert_nothing_lost, fixture};

fn captured(name: &str) -> Value {
    fixture(&format!("v1/captured/{name}"))
}

#[test]
fn a_set_of_version_1_finds_its_objects_and_entries_in_place() {
    let (set, stored) = (object(captured("extras")), captured("extras.record.unzipped")["ledger"].take());
    let state = State::or_new(Some(State::deserialize(&stored).unwrap())).unwrap();
    assert_nothing_lost(&stored, &state);
    let ownership = Ownership::new(Claimant { namespace: "shop".into(), name: "extras".into() }, set.uid(), None);
    let mut rows = Ledger::of(&set).unwrap().rows;

    for desired in spec::read(&set.spec::<DependentSetSpec>().unwrap().for_provider, &ownership, &[]) {
        let mut desired = desired.unwrap();
        let live = captured(&desired.row.object.name);
        let metadata = ObjectMeta::deserialize(&live["metadata"]).unwrap();
        desired.row.object.namespace.clone_from(&metadata.namespace);
        let row = rows.remove(&row::id(&desired.row)).expect(&desired.field);
        assert_eq!((row.wave, row.retain), (desired.row.wave, desired.row.retain));
        match desired.content {
            Content::Object { manifest, .. } => {
                assert_eq!(ownership.owner(&metadata), OwnedBy::ThisSet);
                assert_eq!(metadata.managed_fields.as_ref().unwrap()[0].manager, Some(ownership.field_manager()));
                assert_eq!(row.applied, Some(ownership.fingerprint(&state.salt, &manifest, &metadata)));
            }
            Content::Entry(part) => {
                assert!(part.is_in(&live), "{}", desired.field);
                assert_eq!(entry::claimants(&live, &part.name).unwrap(), std::slice::from_ref(&ownership.set));
            }
        }
    }
    assert!(rows.is_empty());
}

#[test]
fn every_field_of_a_row_of_version_1_is_kept_and_a_write_that_was_cut_short_has_to_settle() {
    let stored = fixture("v1/written/set");
    let ledger = Ledger::of(&object(stored.clone())).unwrap();
    let [cut_short, entry, whole] = ledger.rows.values().collect::<Vec<_>>()[..] else { panic!("{:?}", ledger.rows) };
    assert!(ledger.is_begun && cut_short.settles_at.is_some());
    assert_nothing_lost(&stored["status"]["atProvider"]["entries"], &json!([entry]));
    assert_nothing_lost(&stored["status"]["atProvider"]["objects"][1], whole);
}
