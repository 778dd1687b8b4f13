//! A pod that is ready for runs, one after another.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use chrono::{DateTime, Utc};
use serde_json::json;
use tokio::io::AsyncReadExt;
use tokio::sync::{Mutex, Semaphore};

use super::archive::{self, Tree};
use super::error::JobError;
use super::execution::InPod;
use super::link::{Link, PodName};
use crate::ansible::executor::{Execution, Executor, ExecutorError, PreparedRun};
use crate::ansible::workdir;
use crate::k8s::lease::Term;

/// The provider's own deadline comes first, since that can say more.
const SECONDS_OF_LENIENCE: f64 = 2.0;
/// Each takes a thread.
static PACKERS: Semaphore = Semaphore::const_new(4);

pub(in crate::ansible) struct Pod {
    pub name: PodName,
    /// What its account and volumes open to a run.
    pub reach: BTreeSet<String>,
    link: Arc<Mutex<Link>>,
    /// The folders of the cache that it has.
    content: BTreeSet<PathBuf>,
    /// When it said that it had those. It counts a run's time from there, so neither its clock nor a delay matters.
    furnished_at: DateTime<Utc>,
    /// When the time of the next run is up.
    pub(super) ends_at: DateTime<Utc>,
}

impl Pod {
    pub(super) async fn connect(kube: &kube::Client, name: PodName) -> Result<Self, JobError> {
        let link = Arc::new(Mutex::new(Link::open(kube, &name).await?));
        Ok(Self {
            name,
            link,
            reach: BTreeSet::new(),
            content: BTreeSet::new(),
            ends_at: Utc::now(),
            furnished_at: Utc::now(),
        })
    }

    /// Sends the files of a run. `folder` is the object's own.
    pub async fn furnish(&mut self, run: &PreparedRun, folder: &Path) -> Result<(), JobError> {
        let new: Vec<_> = run.content.iter().filter(|path| !self.content.contains(*path)).cloned().collect();
        let own = Tree { path: folder.into(), without: &[workdir::ARTIFACTS, workdir::PAYLOADS] };
        let trees: Vec<_> = new.iter().map(|path| Tree { path: path.clone(), without: &[] }).chain([own]).collect();
        let scratch = folder.to_owned();
        let turn = PACKERS.acquire().await;
        let packed = tokio::task::spawn_blocking(move || archive::pack(&trees, &scratch)).await;
        let (file, size) = packed.map_err(std::io::Error::from)??;
        drop(turn);

        let (folder, stale) = (folder.to_string_lossy(), [workdir::SCRATCH, workdir::CHECKOUT, workdir::LISTING]);
        let mut link = self.link.lock().await;
        link.tell(json!({"unpack": {"size": size, "folder": folder, "stale": stale, "more": workdir::WRITTEN}}))
            .await?;
        let (mut file, mut piece) = (tokio::fs::File::from_std(file), vec![0; 64 * 1024]);
        while let length @ 1.. = file.read(&mut piece).await? {
            link.0.send(&piece[..length]).await?;
        }
        link.next_note().await?;
        self.furnished_at = Utc::now();
        self.content.extend(new);
        Ok(())
    }

    pub fn allow(&mut self, time: Duration) {
        self.ends_at = Utc::now() + time;
    }

    /// Has it keep no results, and end by itself soon after its last run.
    pub async fn leave(&self) {
        drop(self.link.lock().await.tell(json!({"leave": {}})).await);
    }

    /// The same, and tells whether an apply is at work, if it answers.
    pub(super) async fn leave_to_apply(&self) -> Option<bool> {
        self.leave().await;
        self.link.lock().await.next_note().await.ok().map(|word| word == "applying")
    }

    /// A run that was started earlier, from its first event. If it has not begun, it now never will.
    pub(super) async fn follow(&self, id: &str) -> Result<Option<Box<dyn Execution>>, JobError> {
        let mut link = self.link.clone().lock_owned().await;
        link.tell(json!({"follow": {"id": id}})).await?;
        Ok((link.next_note().await? != "unknown").then(|| Box::new(InPod::new(link, id)) as _))
    }
}

#[async_trait]
impl Executor for Pod {
    async fn start(&self, run: &PreparedRun, _: &Term) -> Result<Box<dyn Execution>, ExecutorError> {
        let seconds = (self.ends_at - self.furnished_at).as_seconds_f64() + SECONDS_OF_LENIENCE;
        let order = json!({"place": run.place.to_json(), "request": run.request, "seconds": seconds});
        let mut link = self.link.clone().lock_owned().await;
        // It may have arrived all the same, so it is the execution that tells of a broken link.
        drop(link.tell(json!({"start": {"id": run.id, "is_kept": run.request.acts(), "is_apply": run.is_apply, "order": order}})).await);
        Ok(Box::new(InPod::new(link, &run.id)))
    }
}
