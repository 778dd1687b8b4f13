//! What the garbage collector waits for, while it holds an object for that object's own dependents.

use std::collections::{BTreeSet, HashMap};

use finale_apis::dependents::ObjectName;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use kube::api::{ListParams, ObjectMeta, PartialObjectMeta};

use super::status::Awaited;
use crate::dependents::cluster::account::AccountClient;
use crate::dependents::cluster::{Context, concurrently};
use crate::dependents::model::row;
use crate::k8s::{Kind, api, check_name};
use crate::text;

/// The objects of one namespace, or of the cluster, that an owner's deletion waits for.
#[derive(Default)]
pub(super) struct Dependents {
    /// Their UIDs and names, by the UID of the owner.
    by_owner: HashMap<String, Vec<(String, ObjectName)>>,
    is_partial: bool,
}

#[derive(Clone, Copy)]
pub(super) enum Search<'a> {
    /// Lists all that it can.
    Thorough,
    /// Lists one kind at a time, until a list fails or an object with one of these UIDs has a dependent.
    UntilInDoubt(&'a [String]),
}

fn awaiting_owners(object: &ObjectMeta) -> impl Iterator<Item = &OwnerReference> {
    object.owner_references.iter().flatten().filter(|owner| owner.block_owner_deletion == Some(true))
}

impl Dependents {
    /// Lists as the account, so a message names nothing that the account could not see.
    pub async fn find(account: &AccountClient, namespace: Option<&str>, search: Search<'_>) -> Self {
        let Ok(versions) = account.discovery.list_versions().await else {
            return Self { is_partial: true, ..Self::default() };
        };
        let (mut found, mut seen) = (Self::default(), BTreeSet::new());
        let at_once = if matches!(search, Search::Thorough) { usize::MAX } else { 1 };
        for version in &versions {
            let served = account.discovery.kinds_in(version).await;
            found.is_partial |= served.is_err();
            let served = served.unwrap_or_default();
            let mut kinds: Vec<_> = served.iter().filter(|it| it.is_collected).map(|it| &it.kind).collect();
            kinds.retain(|it| it.is_in_scope(namespace) && seen.insert((&version.group, it.resource.plural.clone())));
            // Most waits are for pods.
            kinds.sort_by_key(|kind| kind.resource.plural != "pods");
            for kinds in kinds.chunks(at_once) {
                let lists = concurrently(kinds.iter().map(|kind| list(account, kind, namespace)).collect()).await;
                for (kind, listed) in kinds.iter().zip(lists) {
                    found.is_partial |= listed.is_none();
                    listed.iter().flatten().for_each(|object| found.add(&kind.resource.kind, object));
                }
                if found.ends(search) {
                    return Self { is_partial: true, ..found };
                }
            }
        }
        found
    }

    fn ends(&self, search: Search<'_>) -> bool {
        let Search::UntilInDoubt(uids) = search else { return false };
        self.is_partial || uids.iter().any(|uid| self.by_owner.contains_key(uid))
    }

    fn add(&mut self, kind: &str, object: &ObjectMeta) {
        let mut name = ObjectName::default();
        (name.kind, name.namespace) = (kind.into(), object.namespace.clone());
        name.name = object.name.clone().unwrap_or_default();
        for owner in awaiting_owners(object) {
            let dependent = (object.uid.clone().unwrap_or_default(), name.clone());
            self.by_owner.entry(owner.uid.clone()).or_default().push(dependent);
        }
    }

    pub fn awaited_by(&self, uid: &str) -> Awaited {
        let (mut owners, mut seen) = (vec![uid], BTreeSet::from([uid]));
        let (mut all, mut ends) = (BTreeSet::new(), BTreeSet::new());
        while let Some(owner) = owners.pop() {
            for (uid, name) in self.by_owner.get(owner).into_iter().flatten() {
                all.insert(name);
                if !self.by_owner.contains_key(uid) {
                    ends.insert(name);
                } else if seen.insert(uid) {
                    owners.push(uid);
                }
            }
        }
        // Objects that own each other have no end.
        match if ends.is_empty() { all } else { ends } {
            names if !names.is_empty() => Awaited::Dependents(text::enumerate(names, 3)),
            _ if self.is_partial => Awaited::Unseen,
            _ => Awaited::Nothing,
        }
    }
}

async fn list(account: &AccountClient, kind: &Kind, namespace: Option<&str>) -> Option<Vec<ObjectMeta>> {
    namespace.map(|namespace| check_name("namespace", namespace)).transpose().ok()?;
    let keep = |PartialObjectMeta { metadata, .. }: PartialObjectMeta| {
        let is_awaited = awaiting_owners(&metadata).next().is_some();
        is_awaited.then_some(ObjectMeta { annotations: None, managed_fields: None, ..metadata })
    };
    api::list("list", &kind.api_as(&account.client, namespace), ListParams::default(), keep).await.ok()
}

/// The UIDs of the objects whose deletion would wait for the set, each with the set's reference that leads there.
///
/// A chain ends at an owner that the account cannot read.
pub(crate) async fn owners_of_the_set(context: &Context) -> HashMap<String, OwnerReference> {
    let mut found = HashMap::new();
    let mut open: Vec<_> = awaiting_owners(&context.set.metadata).map(|first| (first.clone(), first)).collect();
    while let Some((owner, first)) = open.pop() {
        if found.insert(owner.uid.clone(), first.clone()).is_none()
            && let Some(live) = read_owner(context, &owner).await
        {
            open.extend(awaiting_owners(&live).map(|next| (next.clone(), first)));
        }
    }
    found
}

async fn read_owner(context: &Context, owner: &OwnerReference) -> Option<ObjectMeta> {
    let row = row::new(&owner.api_version, &owner.kind, &context.ownership.set.namespace, &owner.name).ok()?;
    context.account.get_metadata(&row).await.ok()?.filter(|live| live.uid.as_ref() == Some(&owner.uid))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// Each object is a kind, a name that is also its UID, its owner, and whether that waits for it.
    fn dependents(objects: &[(&str, &str, &str, bool)]) -> Dependents {
        let mut found = Dependents::default();
        for (kind, name, owner, blocks) in objects {
            let owner = json!({"apiVersion": "", "kind": "", "name": "", "uid": owner, "blockOwnerDeletion": blocks});
            let metadata = json!({"name": name, "uid": name, "ownerReferences": [owner]});
            found.add(kind, &serde_json::from_value(metadata).unwrap());
        }
        found
    }

    #[test]
    fn the_ends_of_the_chains_are_named_and_a_circle_is_named_whole() {
        let found = dependents(&[
            ("ReplicaSet", "web-1", "web", true),
            ("Pod", "web-1-a", "web-1", true),
            ("Pod", "db-0", "db", true),
            ("Hen", "hen", "egg", true),
            ("Egg", "egg", "hen", true),
        ]);
        assert_eq!(found.awaited_by("web"), Awaited::Dependents("Pod web-1-a".into()));
        assert_eq!(found.awaited_by("hen"), Awaited::Dependents("Egg egg, Hen hen".into()));
    }

    #[test]
    fn nothing_is_awaited_only_if_every_kind_was_listed() {
        let mut found = dependents(&[("Secret", "note", "web", false)]);
        assert_eq!(found.awaited_by("web"), Awaited::Nothing);
        found.is_partial = true;
        assert_eq!(found.awaited_by("web"), Awaited::Unseen);
    }
}
