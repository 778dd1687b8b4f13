//! Runs in Kubernetes Jobs. `python/finale_ansible/pod/` is the pod's side.
//!
//! A Job's pod only waits. The provider execs into it, sends it Finale's package and the files of a run, and starts
//! that. So the image needs nothing of Finale, no secret is in the pod's spec or log, and a Job that is made twice, or
//! late, does nothing. The pod keeps all that a run sends, for whichever provider comes to `attach`.

mod archive;
mod attach;
mod error;
mod execution;
mod link;
mod manifest;
mod pod;
mod runner;
mod start;
mod status;
mod template;

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Duration;

use k8s_openapi::api::batch::v1::Job;
use k8s_openapi::api::core::v1 as core;
use kube::ResourceExt;
use kube::api::{Api, DeleteParams, ListParams, PartialObjectMeta, Preconditions};
use tokio::sync::OnceCell;

pub(in crate::ansible) use self::attach::{Attached, Ticket};
pub(in crate::ansible) use self::error::JobError;
use self::link::PodName;
pub(in crate::ansible) use self::manifest::{Order, name};
pub(in crate::ansible) use self::pod::Pod;
pub(in crate::ansible) use self::runner::reach;
pub(in crate::ansible) use self::template::Trust;
use crate::k8s::{ApiError, api};
use crate::managed::{Object, Settings};

/// The field of `status.atProvider` that has the name of the Job.
pub(in crate::ansible) const STATUS: &str = "job";
const CONTAINER: &str = "runner";
/// How long a pod that is deleted has to end its run.
const GRACE: Duration = Duration::from_secs(8);
/// How long a pod has to say whether it applies: during a retain, which has ten seconds in all, and afterwards.
const TIME_TO_ASK: [Duration; 2] = [Duration::from_secs(3), Duration::from_secs(60)];

/// The namespace and name of each Job, by the UID of its object.
type Known = HashMap<String, BTreeSet<(String, String)>>;

pub(in crate::ansible) struct Jobs {
    kube: kube::Client,
    /// The provider's own.
    namespace: String,
    watch_namespace: Option<String>,
    work_dir: PathBuf,
    own_image: OnceCell<String>,
    /// Those that may exist. It is unset until there is one, since most providers have no right to look.
    known: OnceLock<Mutex<Known>>,
    /// By the UID of each object that waits for a pod of the applied runner.
    failed_repairs: Mutex<HashMap<String, start::FailedRepair>>,
}

impl Jobs {
    pub fn new(kube: kube::Client, settings: &Settings, work_dir: &Path) -> Self {
        let (namespace, watch_namespace) = (settings.namespace.clone(), settings.watch_namespace.clone());
        Self {
            kube,
            namespace,
            watch_namespace,
            work_dir: work_dir.into(),
            own_image: OnceCell::new(),
            known: OnceLock::new(),
            failed_repairs: Mutex::default(),
        }
    }

    /// Deletes an object's Job, which an earlier provider may have made. After a passing error, the next call tries again.
    pub async fn dismiss(&self, object: &Object) {
        self.expect(object);
        for (namespace, name) in self.take(object.uid()) {
            if let Err(error) = self.delete(&namespace, &name, None).await {
                tracing::debug!("{error}");
                if error.is_transient() {
                    self.note(object.uid(), &namespace, &name);
                }
            }
        }
    }

    /// The same for an object that is retained. An apply is left to finish, as in the provider's pod.
    pub async fn disown(&self, object: &Object) {
        // No teardown has started beside an apply.
        if object.status.deletion.as_ref().is_some_and(|deletion| deletion.attempts > 0) {
            return self.dismiss(object).await;
        }
        self.expect(object);
        for (namespace, name) in self.take(object.uid()) {
            if self.delete_unless_applying(&namespace, &name, TIME_TO_ASK[0]).await.is_none() {
                self.note(object.uid(), &namespace, &name);
            }
        }
    }

    /// The same once it has gone. A Job that does not answer is found again by its bookmark.
    pub async fn let_go(&self, uid: &str) {
        for (namespace, name) in self.take(uid) {
            self.delete_unless_applying(&namespace, &name, TIME_TO_ASK[1]).await;
        }
    }

    /// `None` if that cannot be settled now.
    async fn delete_unless_applying(&self, namespace: &str, job: &str, patience: Duration) -> Option<()> {
        let applies = async {
            let running = ListParams::default().labels(&format!("job-name={job}")).fields("status.phase=Running");
            let pods = Api::<core::Pod>::namespaced(self.kube.clone(), namespace).list(&running).await.ok()?;
            let Some(pod) = pods.iter().find(|pod| pod.metadata.deletion_timestamp.is_none()) else {
                return Some(false);
            };
            Pod::connect(&self.kube, PodName::of(pod)).await.ok()?.leave_to_apply().await
        };
        match tokio::time::timeout(patience, Box::pin(applies)).await.ok()?? {
            true => Some(()),
            false => self.delete(namespace, job, None).await.ok(),
        }
    }

    /// Notes where an object may have a Job.
    fn expect(&self, object: &Object) {
        let stranded = object.is_terminating().then_some(self.namespace.as_str());
        for namespace in [self.home_of(object)].into_iter().chain(stranded) {
            self.note(object.uid(), namespace, &manifest::name(object));
        }
    }

    pub fn knows(&self, uid: &str) -> bool {
        self.known.get().is_some() && self.known().contains_key(uid)
    }

    /// Forgets an object, and returns the Jobs that it may have.
    fn take(&self, uid: &str) -> BTreeSet<(String, String)> {
        self.failed_repairs().remove(uid);
        self.known.get().and_then(|_| self.known().remove(uid)).unwrap_or_default()
    }

    /// The bookmark of each object that has a Job.
    pub async fn bookmarks(&self) -> Vec<String> {
        let apis = match (self.known.get(), &self.watch_namespace) {
            (None, _) => Vec::new(),
            (_, None) => vec![Api::all(self.kube.clone())],
            (_, Some(watched)) => [watched, &self.namespace].map(|it| Api::namespaced(self.kube.clone(), it)).into(),
        };
        let note = |mut job: PartialObjectMeta<Job>| {
            let bookmark = job.annotations_mut().remove(manifest::BOOKMARK)?;
            let (uid, _) = serde_json::from_str::<(String, serde::de::IgnoredAny)>(&bookmark).ok()?;
            self.note(&uid, &job.namespace()?, &job.name_any());
            Some(bookmark)
        };
        let mut bookmarks = Vec::new();
        for jobs in apis {
            let ours = ListParams::default().labels(&format!("{}={}", manifest::LABEL, self.namespace));
            let listed = api::list("list Jobs", &jobs, ours, note).await;
            bookmarks.extend(listed.inspect_err(|error| tracing::debug!("{error}")).unwrap_or_default());
        }
        bookmarks
    }

    async fn delete(&self, namespace: &str, name: &str, uid: Option<String>) -> Result<(), ApiError> {
        let params = DeleteParams::background().preconditions(Preconditions { uid, resource_version: None });
        api::optional(format!("delete Job {namespace}/{name}"), self.api(namespace).delete(name, &params))
            .await
            .map(drop)
    }

    fn home_of<'a>(&'a self, object: &'a Object) -> &'a str {
        object.namespace().unwrap_or(&self.namespace)
    }

    fn api(&self, namespace: &str) -> Api<Job> {
        Api::namespaced(self.kube.clone(), namespace)
    }

    fn note(&self, uid: &str, namespace: &str, name: &str) {
        self.known().entry(uid.into()).or_default().insert((namespace.into(), name.into()));
    }

    fn known(&self) -> MutexGuard<'_, Known> {
        self.known.get_or_init(Mutex::default).lock().unwrap_or_else(PoisonError::into_inner)
    }
}
