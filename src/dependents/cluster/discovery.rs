//! The kinds of a set's rows, as the cluster serves them.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use finale_apis::dependents::Row;
use kube::core::GroupVersion;
use tokio::sync::{Mutex, OnceCell};

use super::refusal::explain;
use crate::dependents::model::SetError;
use crate::k8s::discovery::{self, Served};
use crate::k8s::{api, check_name};

/// How long, and how often, to look for the kind of a CRD that was just made.
const NEW_KIND_TRIES: u32 = 150;
const NEW_KIND_PAUSE: Duration = Duration::from_millis(100);

/// The kinds of a version, unless that is not found.
type Kinds = Result<Option<Arc<[Served]>>, SetError>;

/// Keeps its answers for one reconcile. A failure is kept too, so that it is waited for only once.
pub(crate) struct Discovery {
    client: kube::Client,
    kinds: Mutex<HashMap<GroupVersion, Kinds>>,
    versions: OnceCell<Result<Vec<GroupVersion>, SetError>>,
}

impl Discovery {
    pub fn new(client: kube::Client) -> Self {
        Self { client, kinds: Mutex::default(), versions: OnceCell::new() }
    }

    /// The row's kind in the row's version.
    pub async fn find(&self, row: &Row) -> Result<Option<Served>, SetError> {
        Ok(self.cached(&version_of(row)).await?.and_then(|kinds| kind_of(row, &kinds)))
    }

    pub async fn require(&self, row: &Row) -> Result<Served, SetError> {
        self.find(row).await?.ok_or_else(|| Self::unserved(row))
    }

    /// As [`Self::require`], for a kind that a CRD which was just made may take a moment to bring.
    pub async fn wait_for(&self, row: &Row) -> Result<Served, SetError> {
        for _ in 0..NEW_KIND_TRIES {
            if let Some(served) = self.find(row).await? {
                return Ok(served);
            }
            tokio::time::sleep(NEW_KIND_PAUSE).await;
            self.kinds.lock().await.remove(&version_of(row));
        }
        Err(Self::unserved(row))
    }

    /// The row's kind in its own version or any other. There is none only if every version of its group has answered.
    pub async fn in_any_version(&self, row: &Row) -> Result<Option<Served>, SetError> {
        let mut answer = self.find(row).await;
        if matches!(answer, Ok(Some(_))) || row.object.group.is_empty() {
            return answer;
        }
        let versions = self.versions.get_or_init(|| self.list_versions()).await.as_ref().map_err(SetError::clone)?;
        for version in versions.iter().filter(|version| version.group == row.object.group) {
            match self.kinds_in(version).await.map(|kinds| kind_of(row, &kinds)) {
                Ok(None) => {}
                Ok(found) => return Ok(found),
                Err(error) => answer = Err(error),
            }
        }
        answer
    }

    /// Each group and version that the cluster lists now, the core group first.
    pub async fn list_versions(&self) -> Result<Vec<GroupVersion>, SetError> {
        let listed = api::request("look up the API groups", self.client.list_api_groups()).await.map_err(explain)?;
        let mut versions = vec![GroupVersion::gv("", "v1")];
        for group in listed.groups {
            versions.extend(group.versions.iter().map(|it| GroupVersion::gv(&group.name, &it.version)));
        }
        Ok(versions)
    }

    /// The kinds of a listed version. A starting API server lists a group before it has the kinds of its CRDs.
    pub async fn kinds_in(&self, listed: &GroupVersion) -> Result<Arc<[Served]>, SetError> {
        let GroupVersion { group, version } = listed;
        self.cached(listed).await?.ok_or_else(|| {
            SetError::new(format!(
                "{group}/{version} is listed but answers 404, as for a moment after an API server has started or a \
                 CRD has changed; if that lasts, repair its CRDs, or delete the APIService {version}.{group}"
            ))
        })
    }

    pub fn unserved(row: &Row) -> SetError {
        let (kind, version) = (&row.object.kind, version_of(row).api_version());
        SetError::new(format!(
            "the cluster serves no kind {kind} in {version}; install it, or correct kind and apiVersion"
        ))
    }

    async fn cached(&self, version: &GroupVersion) -> Kinds {
        let mut kinds = self.kinds.lock().await;
        if !kinds.contains_key(version) {
            kinds.insert(version.clone(), self.fetch(version).await);
        }
        kinds[version].clone()
    }

    async fn fetch(&self, version: &GroupVersion) -> Kinds {
        check_name("version", &version.version).map_err(SetError::new)?;
        let root = match version.group.as_str() {
            "" => "api",
            group => check_name("group", group).map(|()| "apis").map_err(SetError::new)?,
        };
        let action = format!("look up the kinds in /{root}/{}", version.api_version());
        Ok(discovery::kinds_in(&self.client, action, version).await.map_err(explain)?.map(Arc::from))
    }
}

fn version_of(row: &Row) -> GroupVersion {
    GroupVersion::gv(&row.object.group, &row.version)
}

/// As in a reference, the case of its letters does not count.
fn kind_of(row: &Row, kinds: &[Served]) -> Option<Served> {
    kinds.iter().find(|served| served.kind.resource.kind.eq_ignore_ascii_case(&row.object.kind)).cloned()
}
