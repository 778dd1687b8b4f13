//! What other sets have in a Namespace or a CRD, and whether waiting for them could ever end. No I/O.

use std::collections::BTreeSet;

use finale_apis::ManagementAction::{Create, Delete};
use finale_apis::dependents::{DependentSetSpec, ObjectName, Row};
use finale_apis::names;

use super::ledger::Ledger;
use super::ownership::Ownership;
use super::row::{self, Stage, contains, is_container, unscoped};
use super::spec;
use crate::managed::Object;
use crate::text;

/// A set, as other sets see it.
pub(crate) struct OtherSet {
    uid: String,
    name: ObjectName,
    /// Itself and its owners: deleting any of them deletes it.
    goes_with: Vec<ObjectName>,
    /// The sets whose teardown waits until it is gone.
    referenced: Vec<ObjectName>,
    is_terminating: bool,
    rows: Vec<Row>,
    /// The rows that it is removing, in a teardown or a pruning.
    leaving: BTreeSet<row::Id>,
    /// The stage of those that goes first.
    first_stage: Option<Stage>,
    /// The objects among them that it is to delete.
    to_delete: Vec<Row>,
}

/// Something of another set that would go with a Namespace or a CRD.
pub(crate) struct Use<'a> {
    set: &'a OtherSet,
    /// Nothing for the set itself.
    pub row: Option<&'a Row>,
}

impl OtherSet {
    pub fn of(set: &Object) -> Self {
        let (name, home) = (row::name_of(set), set.namespace().unwrap_or_default());
        let owners = set.metadata.owner_references.iter().flatten();
        let owners = owners.map(|it| row::new(&it.api_version, &it.kind, home, &it.name).unwrap_or_default().object);
        let referenced = set.references().iter().map(|it| row::referenced(set, it).unwrap_or_default().object);
        let (rows, desired): (Vec<_>, _) = match Ledger::of(set) {
            Ok(ledger) if ledger.is_begun => {
                let may_prune = set.may(Delete) && !set.is_terminating() && !ledger.rows.is_empty();
                (ledger.rows.into_values().collect(), may_prune.then(|| desired(set)).flatten())
            }
            // Restored without its status, it may have all that its spec lists.
            _ if set.annotation(names::STARTED).is_some() && set.may(Create) => (listed(set).0, None),
            _ => (Vec::new(), None),
        };
        let is_stale = |row: &Row| desired.as_ref().is_some_and(|desired| !desired.contains(&row.object));
        let is_leaving = |row: &&Row| set.may(Delete) && (set.is_terminating() || is_stale(row));
        let leaving: Vec<_> = rows.iter().filter(is_leaving).cloned().collect();
        Self {
            uid: set.uid().into(),
            goes_with: owners.chain([name.clone()]).collect(),
            referenced: referenced.collect(),
            is_terminating: set.is_terminating(),
            leaving: leaving.iter().map(row::id).collect(),
            first_stage: leaving.iter().map(Stage::of).max(),
            to_delete: leaving.into_iter().filter(|row| row.entry.is_none() && row.retain.is_none()).collect(),
            name,
            rows,
        }
    }

    fn uses<'a>(&'a self, container: &Row) -> Vec<Use<'a>> {
        let rows = self.rows.iter().filter(|row| contains(container, &row.object)).map(Some);
        // A set that goes with its namespace tears down all that it has, wherever that is.
        let itself = (!self.rows.is_empty() && contains(container, &self.name)).then_some(None);
        rows.chain(itself).map(|row| Use { set: self, row }).collect()
    }

    /// Without discovery it is not known whether a namespace that is only implied counts.
    fn goes_with(&self, row: &Row) -> bool {
        self.goes_with.iter().any(|object| row.object == *object || row.object == unscoped(object))
    }

    fn waits_for(&self, other: &Self) -> bool {
        let is_held = |row: &Row| other.goes_with(row) || (is_container(row) && !other.uses(row).is_empty());
        let is_yet_to_begin =
            if self.is_terminating { other.referenced.contains(&self.name) } else { self.is_deleted_by(other) };
        is_yet_to_begin || self.to_delete.iter().any(|row| Some(Stage::of(row)) == self.first_stage && is_held(row))
    }

    fn is_deleted_by(&self, other: &Self) -> bool {
        other.to_delete.iter().any(|row| self.goes_with(row))
    }

    /// Whether it cannot go on before the set with this UID has, directly or through others.
    fn is_behind(&self, uid: &str, sets: &[Self]) -> bool {
        let (mut open, mut seen) = (vec![self], BTreeSet::from([self.uid.as_str()]));
        while let Some(waiter) = open.pop() {
            open.extend(sets.iter().filter(|set| waiter.waits_for(set) && seen.insert(&set.uid)));
        }
        seen.contains(uid)
    }
}

/// The rows of a set's spec, and whether that is all of them: a name may need the value of a reference.
fn listed(set: &Object) -> (Vec<Row>, bool) {
    let Ok(DependentSetSpec { for_provider, .. }) = set.spec() else { return (Vec::new(), false) };
    let read = spec::read(&for_provider, &Ownership::of(set, &for_provider), &[]);
    let is_whole = read.iter().all(Result::is_ok);
    (read.into_iter().flatten().map(|desired| desired.row).collect(), is_whole)
}

/// Each name that a set's spec may mean, with and without its namespace. Nothing unless all are known.
fn desired(set: &Object) -> Option<BTreeSet<ObjectName>> {
    let (rows, is_whole) = listed(set);
    is_whole.then(|| rows.into_iter().flat_map(|row| [unscoped(&row.object), row.object]).collect())
}

/// What the set with this UID has to wait for, before it deletes a Namespace or a CRD.
///
/// It does not wait for what is on its way out in any case, if that in turn waits for this set.
pub(crate) fn uses<'a>(container: &Row, uid: &str, sets: &'a [OtherSet]) -> Vec<Use<'a>> {
    let mut all = Vec::new();
    for set in sets.iter().filter(|set| set.uid != uid) {
        let mut uses = set.uses(container);
        if !uses.is_empty() && set.is_behind(uid, sets) {
            let is_going = set.is_terminating || sets.iter().any(|other| set.is_deleted_by(other));
            uses.retain(|it| !is_going && it.row.is_none_or(|row| !set.leaving.contains(&row::id(row))));
        }
        all.extend(uses);
    }
    all
}

/// Who has what, for a set of the namespace `home`. It learns nothing of the sets of other namespaces.
pub(crate) fn describe(uses: &[Use<'_>], home: &str) -> String {
    let (near, far): (Vec<_>, Vec<_>) = uses.iter().partition(|it| it.set.name.namespace.as_deref() == Some(home));
    let near = near.chunk_by(|one, next| one.set.uid == next.set.uid).map(|uses| {
        let (set, rows) = (uses[0].set, uses.iter().filter_map(|it| it.row).map(row::describe));
        let ending = if set.is_terminating { " is being deleted, and still" } else { "" };
        format!("{}{ending} has {}", set.name, text::enumerate(rows, 3))
    });
    let far = (!far.is_empty()).then(|| "a set of another namespace has objects or entries in it".to_owned());
    text::enumerate(far.into_iter().chain(near), 5)
}

#[cfg(test)]
mod tests {
    use kube::api::DynamicObject;
    use serde_json::{Value, json};

    use super::*;

    fn namespace(name: &str, wave: i32) -> Value {
        json!({"kind": "Namespace", "name": name, "version": "v1", "wave": wave})
    }

    fn config(namespace: &str) -> Value {
        json!({"kind": "ConfigMap", "namespace": namespace, "name": "config", "version": "v1"})
    }

    /// A set of the namespace `home` that has these rows, and lists them.
    fn live(name: &str, rows: &[Value]) -> Value {
        let listed = |row: &Value| json!({"manifest": {"apiVersion": "v1", "kind": row["kind"], "metadata": row}});
        json!({
            "metadata": {"namespace": "home", "name": name, "uid": name, "annotations": {names::STARTED: "once"}},
            "spec": {"forProvider": {"serviceAccountName": "a", "objects": Value::from_iter(rows.iter().map(listed))}},
            "status": {"atProvider": {"ledgerVersion": 1, "objects": rows}},
        })
    }

    fn terminating(name: &str, rows: &[Value]) -> Value {
        let mut set = live(name, rows);
        set["metadata"]["deletionTimestamp"] = "2026-01-01T00:00:00Z".into();
        set
    }

    fn pruning(name: &str, rows: &[Value]) -> Value {
        let mut set = live(name, rows);
        set["spec"]["forProvider"]["objects"] = json!([]);
        set
    }

    /// What holds the Namespace `a` of the set `a`.
    fn holders(sets: &[Value]) -> String {
        let other = |set| {
            OtherSet::of(&Object::new(
                &crate::dependents::kind(),
                serde_json::from_value::<DynamicObject>(set).unwrap(),
            ))
        };
        let sets: Vec<_> = sets.iter().cloned().map(other).collect();
        describe(&uses(&serde_json::from_value(namespace("a", 1)).unwrap(), "a", &sets), "home")
    }

    #[test]
    fn only_a_set_of_the_same_namespace_is_named() {
        let (a, mut b) = (terminating("a", &[namespace("a", 1), config("a")]), live("b", &[config("a")]));
        assert_eq!(holders(&[a.clone(), live("b", &[config("b")])]), "");
        assert_eq!(holders(&[a.clone(), b.clone()]), "DependentSet home/b has ConfigMap a/config");
        b["metadata"]["namespace"] = "far".into();
        assert_eq!(holders(&[a, b]), "a set of another namespace has objects or entries in it");
    }

    #[test]
    fn a_set_holds_the_namespace_that_it_lives_in_and_what_it_lists_if_it_has_lost_its_status() {
        let (mut resident, mut restored) = (live("b", &[config("far")]), live("b", &[config("a")]));
        (resident["metadata"]["namespace"], restored["status"]) = ("a".into(), json!({}));
        assert_ne!(holders(&[resident]), "");
        assert_ne!(holders(&[restored]), "");
    }

    #[test]
    fn a_circle_of_teardowns_or_prunings_is_broken_and_a_chain_is_not() {
        for leaving in [terminating, pruning] {
            let link = |name, next| leaving(name, &[namespace(name, 1), config(next)]);
            assert_eq!(holders(&[link("a", "b"), link("b", "a")]), "");
            assert_eq!(holders(&[link("a", "b"), link("b", "c"), link("c", "a")]), "");
            assert_ne!(holders(&[link("a", "far"), link("b", "c"), link("c", "a")]), "");
            assert_ne!(holders(&[link("a", "b"), live("b", &[namespace("b", 1), config("a")])]), "");
            // Its ConfigMap goes before its Namespace, so nothing keeps it from going.
            assert_ne!(holders(&[link("a", "b"), leaving("b", &[namespace("b", 0), config("a")])]), "");
        }
    }

    #[test]
    fn what_a_set_keeps_holds_even_in_a_circle() {
        let mut b = live("b", &[config("a"), namespace("b", 1)]);
        b["spec"]["forProvider"]["objects"].as_array_mut().unwrap().pop();
        assert_ne!(holders(&[terminating("a", &[namespace("a", 1), config("b")]), b]), "");
    }

    #[test]
    fn a_set_that_can_only_go_after_this_one_holds_nothing() {
        let mut referrer = terminating("a", &[namespace("a", 1)]);
        referrer["spec"]["references"] = json!([{"name": "b"}]);
        assert_eq!(holders(&[referrer.clone(), terminating("b", &[config("a")])]), "");
        assert_ne!(holders(&[referrer, live("b", &[config("a")])]), "");

        let group = "finale.m.crossplane.io";
        let nested = json!({"group": group, "kind": "DependentSet", "namespace": "home", "name": "b", "version": "v1"});
        assert_eq!(holders(&[terminating("a", &[namespace("a", 1), nested]), live("b", &[config("a")])]), "");
    }
}
