//! Which kinds the cluster serves, and at which paths.

use std::collections::HashMap;
use std::time::Duration;

use finale_apis::dependents::{ObjectName, Row};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{APIGroup, APIGroupList, APIResource, APIResourceList};
use serde::de::DeserializeOwned;
use tokio::sync::Mutex;

use super::account::Account;
use super::problem::Problem;
use crate::k8s::check_name;

/// How long, and how often, to look for the kind of a CRD that was just made.
const NEW_KIND_TRIES: u32 = 150;
const NEW_KIND_PAUSE: Duration = Duration::from_millis(100);

/// A kind in one version of its API.
#[derive(Clone, Debug)]
pub(super) struct Served {
    root: String,
    pub kind: String,
    pub plural: String,
    pub is_namespaced: bool,
    /// Whether the garbage collector watches it.
    pub is_collected: bool,
}

/// What discovery has answered during one reconcile. A failure is kept too, so that it is waited for only once.
#[derive(Default)]
pub(super) struct Kinds {
    resources: Answers<APIResource>,
    versions: Answers<String>,
}

/// By path. One that is not found has no items.
type Answers<T> = Mutex<HashMap<String, Result<Option<Vec<T>>, Problem>>>;

impl Served {
    fn of(root: &str, resource: &APIResource) -> Self {
        let has = |verb: &&str| resource.verbs.iter().any(|it| it == verb);
        let is_event = resource.name == "events" && (root == "/api/v1" || root.starts_with("/apis/events.k8s.io/"));
        Self {
            root: root.into(),
            kind: resource.kind.clone(),
            plural: resource.name.clone(),
            is_namespaced: resource.namespaced,
            is_collected: ["delete", "list", "watch"].iter().all(has) && !is_event,
        }
    }

    /// The path of the collection that the object is in.
    pub fn collection(&self, object: &ObjectName) -> Result<String, String> {
        if self.is_namespaced && object.namespace.is_none() {
            return Err(format!("{object} has no namespace, but its kind has become a namespaced one"));
        }
        self.collection_in(object.namespace.as_deref())
    }

    /// The path of the objects of one namespace or, with none, of all.
    pub fn collection_in(&self, namespace: Option<&str>) -> Result<String, String> {
        match namespace.filter(|_| self.is_namespaced) {
            Some(namespace) => {
                check_name("namespace", namespace)?;
                Ok(format!("{}/namespaces/{namespace}/{}", self.root, self.plural))
            }
            None => Ok(format!("{}/{}", self.root, self.plural)),
        }
    }

    pub fn path(&self, object: &ObjectName) -> Result<String, String> {
        check_name(&object.kind, &object.name)?;
        Ok(format!("{}/{}", self.collection(object)?, object.name))
    }
}

pub(super) fn api_version(group: &str, version: &str) -> String {
    if group.is_empty() { version.into() } else { format!("{group}/{version}") }
}

pub(super) fn unserved(row: &Row) -> String {
    let api_version = api_version(&row.object.group, &row.version);
    format!(
        "the cluster serves no kind {} in {api_version}; install it, or correct kind and apiVersion",
        row.object.kind
    )
}

/// A starting API server lists a group from storage before it has filled in the kinds of its CRDs.
fn listed_but_not_found(group: &str, version: &str) -> String {
    format!(
        "{group}/{version} is listed but answers 404, as for a moment after an API server has started or a CRD has \
         changed; if that lasts, repair its CRDs, or delete the APIService {version}.{group}"
    )
}

fn root(group: &str, version: &str) -> Result<String, String> {
    check_name("version", version)?;
    if group.is_empty() {
        return Ok(format!("/api/{version}"));
    }
    check_name("group", group)?;
    Ok(format!("/apis/{group}/{version}"))
}

impl Account {
    /// The row's kind in the row's version. As in a reference, the case of its letters does not count.
    pub async fn kind(&self, row: &Row) -> Result<Option<Served>, Problem> {
        Ok(self.kind_in(&row.object, &row.version).await?.flatten())
    }

    /// The row's kind in any version. There is none only if every version of its group has answered.
    pub async fn kind_in_any_version(&self, row: &Row) -> Result<Option<Served>, Problem> {
        let mut answer = self.kind(row).await;
        if matches!(answer, Ok(Some(_))) || row.object.group.is_empty() {
            return answer;
        }
        check_name("group", &row.object.group)?;
        let path = format!("/apis/{}", row.object.group);
        let versions = |group: APIGroup| group.versions.into_iter().map(|version| version.version).collect();
        for version in self.discover(&self.kinds.versions, &path, versions, <[_]>::to_vec).await?.unwrap_or_default() {
            match self.kind_in(&row.object, &version).await {
                Ok(Some(None)) => {}
                Ok(Some(found)) => return Ok(found),
                Ok(None) => answer = Err(listed_but_not_found(&row.object.group, &version).into()),
                Err(problem) => answer = Err(problem),
            }
        }
        answer
    }

    /// The row's kind, which a CRD that was just made may take a moment to bring.
    pub async fn await_kind(&self, row: &Row) -> Result<Served, Problem> {
        for _ in 0..NEW_KIND_TRIES {
            if let Some(kind) = self.kind(row).await? {
                return Ok(kind);
            }
            tokio::time::sleep(NEW_KIND_PAUSE).await;
            self.kinds.resources.lock().await.remove(&root(&row.object.group, &row.version)?);
        }
        Err(unserved(row).into())
    }

    /// Each group and version that the cluster lists, the core group first.
    pub async fn versions(&self) -> Result<Vec<(String, String)>, Problem> {
        let list = self.read::<APIGroupList>("look up the API groups".into(), "/apis", None).await?;
        let mut versions = vec![(String::new(), "v1".to_owned())];
        for group in list.groups {
            versions.extend(group.versions.into_iter().map(|it| (group.name.clone(), it.version)));
        }
        Ok(versions)
    }

    pub async fn kinds_in(&self, group: &str, version: &str) -> Result<Vec<Served>, Problem> {
        let root = root(group, version)?;
        let all = |resources: &[APIResource]| {
            let whole = resources.iter().filter(|resource| check_name("resource", &resource.name).is_ok());
            whole.map(|resource| Served::of(&root, resource)).collect()
        };
        let kinds = self.discover(&self.kinds.resources, &root, |list: APIResourceList| list.resources, all).await?;
        Ok(kinds.ok_or_else(|| listed_but_not_found(group, version))?)
    }

    /// Nothing if the version is not found, and otherwise whether it has the kind.
    async fn kind_in(&self, object: &ObjectName, version: &str) -> Result<Option<Option<Served>>, Problem> {
        let root = root(&object.group, version)?;
        let is_it = |resource: &&APIResource| {
            resource.kind.eq_ignore_ascii_case(&object.kind) && check_name("resource", &resource.name).is_ok()
        };
        let find = |resources: &[APIResource]| resources.iter().find(is_it).map(|it| Served::of(&root, it));
        self.discover(&self.kinds.resources, &root, |list: APIResourceList| list.resources, find).await
    }

    async fn discover<Document: DeserializeOwned, Item, T>(
        &self,
        answers: &Answers<Item>,
        path: &str,
        items: impl FnOnce(Document) -> Vec<Item>,
        pick: impl FnOnce(&[Item]) -> T,
    ) -> Result<Option<T>, Problem> {
        let mut answers = answers.lock().await;
        if !answers.contains_key(path) {
            let answer = match self.read(format!("look up the kinds in {path}"), path, None).await {
                Err(error) if error.code() == Some(404) => Ok(None),
                answer => answer.map(items).map(Some).map_err(Problem::from),
            };
            answers.insert(path.into(), answer);
        }
        Ok(answers[path].as_ref().map_err(Problem::clone)?.as_deref().map(pick))
    }
}
