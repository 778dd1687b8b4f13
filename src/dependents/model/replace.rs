//! Whether an object that cannot be changed in place may be deleted, to be made again. No I/O.

use finale_apis::ManagementAction::{Create, Delete};
use finale_apis::dependents::{ObjectName, Row};
use kube::api::ObjectMeta;
use serde_json::{Value, json};

use super::entry;
use super::ownership::{Ownership, is_offered};
use super::row;
use super::spec::{Content, Desired};
use crate::managed::Object;

pub(crate) struct Replacement<'a> {
    pub set: &'a Object,
    pub ownership: &'a Ownership,
    /// The name of the set's ServiceAccount.
    pub account: &'a str,
    pub desired: &'a Desired,
    pub saved: &'a Row,
    pub salt: &'a str,
    pub live: &'a ObjectMeta,
    pub live_spec: &'a Value,
    /// Whether deleting it would delete the set.
    pub owns_the_set: bool,
}

impl Replacement<'_> {
    /// Why it may not, and the fix. Only an object that the set has made, and has to itself, may.
    ///
    /// The edit has to be what is refused. That is known if all that was last applied still stands.
    pub fn objection(&self) -> Option<&'static str> {
        let Self { set, desired: Desired { row, content, .. }, saved, salt, live, .. } = self;
        let Content::Object { manifest, replaces, .. } = content else { return Some("it is no object") };
        let is_shared = is_offered(live) || entry::has_other_claimants(&json!({"metadata": live}), &self.ownership.set);
        let objections = [
            (
                saved.manifest.is_none() || saved.fields.is_none(),
                "the set cannot tell an edit from drift until it has been in sync; undo the edit until it is, \
                 or delete the object yourself",
            ),
            (
                saved.fields != Some(self.ownership.fields_digest(salt, live)),
                "someone else has changed it; put that change in the manifest, with no other edit until it is in sync",
            ),
            (
                !self.desired.is_edited(saved, salt),
                "no immutable field was edited, so admission may have changed it; put that change in the manifest",
            ),
            (
                is_resized(&row.object, manifest, self.live_spec),
                "a volume is never replaced with another size; write the size as it has it, or delete it yourself",
            ),
            (row::is_container(row), "a replacement would delete all that is in it; undo the edit"),
            (self.owns_the_set, "a replacement would delete this set, which it owns; undo the edit"),
            (self.grants_to_the_account(manifest), "the set may need its rights to replace it; give it another name"),
            (is_shared, "another set has entries in it, or is adopting it; give it another name"),
            (saved.adopted == Some(true), "the set replaces nothing that it has adopted; delete it yourself"),
            (row.retain.is_some(), "it is retained; to replace it, remove retain and set replace: true"),
            (
                !set.may(Delete) || !set.may(Create),
                "to replace it, add Create and Delete to managementPolicies, and set replace: true",
            ),
            (!replaces, "set replace: true to have it deleted and made again, or undo the edit"),
        ];
        objections.into_iter().find_map(|(holds, objection)| holds.then_some(objection))
    }

    fn grants_to_the_account(&self, manifest: &Value) -> bool {
        let (home, account) = (&self.ownership.set.namespace, self.account);
        let is_account = |subject: &Value| {
            let namespace = subject["namespace"].as_str().or(self.desired.row.object.namespace.as_deref());
            subject["kind"] == "ServiceAccount" && subject["name"] == account && namespace == Some(home)
        };
        row::is_binding(&self.desired.row.object)
            && manifest["subjects"].as_array().into_iter().flatten().any(is_account)
    }
}

/// The refusal does not tell: that of a claim which is not bound names the whole spec.
fn is_resized(object: &ObjectName, manifest: &Value, live_spec: &Value) -> bool {
    let size = match (object.group.as_str(), object.kind.as_str()) {
        ("", "PersistentVolumeClaim") => "/resources/requests/storage",
        ("", "PersistentVolume") => "/capacity/storage",
        _ => return false,
    };
    manifest["spec"].pointer(size) != live_spec.pointer(size)
}
