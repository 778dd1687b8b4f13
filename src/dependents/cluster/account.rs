//! Reads and writes the object of a row as the set's ServiceAccount, in any version of its API that is served.
//!
//! A read finds nothing of a kind that is not served, which is no proof that its objects are gone.

use std::collections::{BTreeMap, HashMap};

use finale_apis::dependents::{ObjectName, Row};
use kube::api::{
    Api, DeleteParams, ListParams, ObjectMeta, PartialObjectMeta, Patch, PatchParams, PostParams, Preconditions,
};
use kube::core::Request;
use serde_json::{Value, json};

use super::concurrently;
use super::discovery::Discovery;
use super::refusal::{explain, redact};
use crate::dependents::model::{Ownership, SetError, row};
use crate::k8s::{Kind, api, check_name, client};

/// From this many objects of one kind in one namespace, a list is cheaper than a request for each.
const WORTH_A_LIST: usize = 20;
/// Unless the list has this many times more objects than are looked for.
const MOST_BYSTANDERS: usize = 10;

pub(crate) struct AccountClient {
    pub client: kube::Client,
    pub discovery: Discovery,
    pub name: String,
    /// "ServiceAccount team-a/platform".
    pub title: String,
    field_manager: String,
}

impl AccountClient {
    pub fn new(bare: kube::Client, ownership: &Ownership, name: &str) -> Self {
        let (namespace, field_manager) = (&ownership.set.namespace, ownership.field_manager());
        let client = client::impersonating(bare, format!("system:serviceaccount:{namespace}:{name}"));
        let title = format!("ServiceAccount {namespace}/{name}");
        Self { discovery: Discovery::new(client.clone()), client, name: name.into(), title, field_manager }
    }

    pub async fn get(&self, row: &Row) -> Result<Option<Value>, SetError> {
        let Some(kind) = self.kind_of(row).await? else { return Ok(None) };
        let objects = kind.api(&self.client, row.object.namespace.as_deref());
        let live = api::optional(format!("read {}", row.object), objects.get(&row.object.name)).await;
        Ok(live.map_err(explain)?.map(|live| json!(live)))
    }

    /// As [`Self::get`], but of a Secret only the metadata.
    pub async fn get_unless_secret(&self, row: &Row) -> Result<Option<Value>, SetError> {
        if !row::is_secret(&row.object) {
            return self.get(row).await;
        }
        Ok(self.get_metadata(row).await?.map(|metadata| json!({ "metadata": metadata })))
    }

    /// The content, such as a Secret's data, is never asked for.
    pub async fn get_metadata(&self, row: &Row) -> Result<Option<ObjectMeta>, SetError> {
        let Some(objects) = self.metadata_api(row).await? else { return Ok(None) };
        let live = api::optional(format!("read {}", row.object), objects.get(&row.object.name)).await;
        Ok(live.map_err(explain)?.map(|live| live.metadata))
    }

    /// As [`Self::get_metadata`] for each, in few requests. None of them is answered from a cache that may lag.
    pub async fn get_all_metadata(&self, rows: &[&Row]) -> Vec<Result<Option<ObjectMeta>, SetError>> {
        let collection = |it: &ObjectName| (it.group.clone(), it.kind.clone(), it.namespace.clone());
        let (mut collections, mut lists) = (BTreeMap::new(), BTreeMap::new());
        rows.iter().for_each(|row| collections.entry(collection(&row.object)).or_insert((*row, 0)).1 += 1);
        for (key, (first, count)) in collections {
            lists.insert(key, if count < WORTH_A_LIST { None } else { self.list_whole(first, count).await });
        }
        let read = async |row: &Row| match &lists[&collection(&row.object)] {
            Some(listed) => Ok(listed.get(&row.object.name).cloned()),
            None => self.get_metadata(row).await,
        };
        concurrently(rows.iter().map(|row| read(row)).collect()).await
    }

    /// The collection that a row is in, by name, unless that is too large or the account may not list it.
    async fn list_whole(&self, like: &Row, wanted: usize) -> Option<HashMap<String, ObjectMeta>> {
        let params = ListParams::default().limit((wanted * MOST_BYSTANDERS).try_into().ok()?);
        let page = api::request("list", self.metadata_api(like).await.ok()??.list(&params)).await.ok()?;
        let named = page.items.into_iter().filter_map(|item| Some((item.metadata.name.clone()?, item.metadata)));
        page.metadata.continue_.unwrap_or_default().is_empty().then(|| named.collect())
    }

    /// With `has_secret`, and for any Secret, a refusal is told without the server's words.
    pub async fn patch(&self, row: &Row, patch: Patch<Value>, has_secret: bool) -> Result<ObjectMeta, SetError> {
        let objects = self.metadata_api(row).await?.ok_or_else(|| Discovery::unserved(row))?;
        let mut params = PatchParams::apply(&self.field_manager).validation_strict();
        params.force = matches!(patch, Patch::Apply(_));
        let live =
            api::request(format!("write {}", row.object), objects.patch(&row.object.name, &params, &patch)).await;
        Ok(live.map_err(if has_secret || row::is_secret(&row.object) { redact } else { explain })?.metadata)
    }

    /// Fails if the manifest would be refused for a new object. It makes none.
    pub async fn try_to_create(&self, row: &Row, manifest: &Value, has_secret: bool) -> Result<(), SetError> {
        let objects = self.metadata_api(row).await?.ok_or_else(|| Discovery::unserved(row))?;
        let params = PostParams { dry_run: true, field_manager: Some(self.field_manager.clone()) };
        let request = Request::new(objects.resource_url()).create(&params, manifest.to_string().into_bytes());
        let answer = self.client.request_text(request.map_err(SetError::new)?);
        match api::request(format!("create {}", row.object), answer).await {
            // The name is looked at last, after validation and admission.
            Err(error) if error.is_already_there() => Ok(()),
            Err(error) if has_secret || row::is_secret(&row.object) => Err(redact(error).into()),
            answer => Ok(answer.map(drop).map_err(explain)?),
        }
    }

    /// Deletes the object that has this UID, and never a successor. It stays until its own dependents are gone.
    pub async fn delete(&self, row: &Row, uid: &str) -> Result<(), SetError> {
        let objects = self.metadata_api(row).await?.ok_or_else(|| Discovery::unserved(row))?;
        // Only the garbage collector ends a foreground deletion.
        let is_collected = self.discovery.in_any_version(row).await?.is_some_and(|served| served.is_collected);
        let params = if is_collected { DeleteParams::foreground() } else { DeleteParams::background() };
        let params = params.preconditions(Preconditions { uid: Some(uid.into()), resource_version: None });
        // `Api::delete` decodes the object in the answer, which may be nested too deeply for that.
        let request = Request::new(objects.resource_url()).delete(&row.object.name, &params).map_err(SetError::new)?;
        let answer = api::optional(format!("delete {}", row.object), self.client.request_text(request)).await;
        let Err(error) = answer.map_err(if row::is_secret(&row.object) { redact } else { explain }) else {
            return Ok(());
        };
        // A failed precondition is 409, but so is the refusal of Crossplane's Usages.
        let is_spared = |live: ObjectMeta| live.uid.as_deref() == Some(uid) && live.deletion_timestamp.is_none();
        if error.is_conflict() && !self.get_metadata(row).await?.is_some_and(is_spared) {
            return Ok(());
        }
        Err(error.into())
    }

    async fn metadata_api(&self, row: &Row) -> Result<Option<Api<PartialObjectMeta>>, SetError> {
        Ok(self.kind_of(row).await?.map(|kind| kind.api_as(&self.client, row.object.namespace.as_deref())))
    }

    /// A row may come from a status that anyone has edited, so its names are checked before they go into a path.
    pub(super) async fn kind_of(&self, row @ Row { object, .. }: &Row) -> Result<Option<Kind>, SetError> {
        let Some(served) = self.discovery.in_any_version(row).await? else { return Ok(None) };
        check_name(&object.kind, &object.name).map_err(SetError::new)?;
        if served.kind.is_namespaced {
            let rescoped =
                || SetError::new(format!("{object} has no namespace, but its kind has become a namespaced one"));
            check_name("namespace", object.namespace.as_ref().ok_or_else(rescoped)?).map_err(SetError::new)?;
        }
        Ok(Some(served.kind))
    }
}

#[cfg(test)]
mod tests {
    use kube::client::Body;

    use super::*;
    use crate::dependents::model::entry::Claimant;

    /// Answers a DELETE as the webhook of Crossplane's Usages does.
    async fn in_use(request: http::Request<Body>) -> Result<http::Response<Body>, http::Error> {
        let pods = json!({"name": "pods", "singularName": "pod", "kind": "Pod", "namespaced": true, "verbs": []});
        let (code, body) = match (request.method(), request.uri().path()) {
            (&http::Method::DELETE, _) => (409, json!({"status": "Failure", "code": 409, "message": "it is in-use"})),
            (_, "/api/v1") => (200, json!({"groupVersion": "v1", "resources": [pods]})),
            _ => (200, json!({"metadata": {"uid": "live"}})),
        };
        http::Response::builder().status(code).body(body.to_string().into_bytes().into())
    }

    #[tokio::test]
    async fn a_conflict_is_a_refusal_unless_the_object_has_a_successor() {
        let ownership = Ownership::new(Claimant { namespace: "team".into(), name: "shop".into() }, "set", None);
        let account = AccountClient::new(kube::Client::new(tower::service_fn(in_use), "team"), &ownership, "platform");
        let row = row::new("v1", "Pod", "team", "web").unwrap();
        assert!(account.delete(&row, "live").await.unwrap_err().message.contains("in-use"));
        assert_eq!(account.delete(&row, "earlier").await, Ok(()));
    }
}
