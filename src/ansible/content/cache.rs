//! A folder for each key, which is there whole or not at all.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::fs::DirEntry;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError, Weak};
use std::time::{Duration, SystemTime};

use super::error::InstallError;
use crate::ansible::workdir;

/// Content that no run has used for this long goes when something else is installed.
const UNUSED_LIMIT: Duration = Duration::from_secs(7 * 24 * 3600);

/// Of the commits of one repository, only this many outlast an hour without use. A followed branch has many.
const COMMITS_KEPT: usize = 3;
const SUPERSEDED_LIMIT: Duration = Duration::from_secs(3600);

/// What `tempfile` starts a name with, and no key does.
const SCRATCH_PREFIX: &str = ".tmp";

pub(in crate::ansible) struct Cache {
    root: PathBuf,
    /// A scratch folder from before this time is one that a killed provider has left.
    opened_at: SystemTime,
    locks: Mutex<HashMap<String, Weak<tokio::sync::Mutex<()>>>>,
    /// For what was asked, the key of what its last install gave.
    latest: Mutex<HashMap<String, String>>,
}

/// The folders of an install. It may write within them and not above, so it cannot put a link in their place.
pub(super) struct Scratch {
    /// What becomes the folder of the key.
    pub content: PathBuf,
    pub work: PathBuf,
}

impl Cache {
    pub fn new(root: PathBuf) -> Self {
        Self { root, opened_at: SystemTime::now(), locks: Mutex::default(), latest: Mutex::default() }
    }

    pub(super) fn path(&self, key: &str) -> PathBuf {
        self.root.join(key)
    }

    pub fn holds(&self, folder: &Path) -> bool {
        folder.parent() == Some(&self.root)
    }

    /// The folder of a key, if it is there.
    pub(super) fn existing(&self, key: &str) -> Option<PathBuf> {
        let folder = self.path(key);
        std::fs::File::open(&folder).and_then(|folder| folder.set_modified(SystemTime::now())).ok().map(|()| folder)
    }

    /// The folder for what is `asked`. If there is none or it has to be fresh, `install` fills one, and returns its key.
    ///
    /// Keys of the form `FAMILY-MEMBER` are the commits of one repository.
    pub(super) async fn folder<F: Future<Output = Result<String, InstallError>>>(
        &self,
        asked: &str,
        must_be_fresh: bool,
        install: impl FnOnce(Scratch) -> F,
    ) -> Result<PathBuf, InstallError> {
        let (lock, unwritable) = (self.lock(asked), workdir::unwritable(&self.root));
        let _alone = lock.lock().await;
        let latest = || self.latest.lock().unwrap_or_else(PoisonError::into_inner);
        let key = latest().get(asked).cloned().unwrap_or_else(|| asked.into());
        if let Some(folder) = self.existing(&key).filter(|_| !must_be_fresh) {
            return Ok(folder);
        }
        workdir::create_private(&self.root).map_err(unwritable)?;
        let (root, opened_at) = (self.root.clone(), self.opened_at);
        drop(tokio::task::spawn_blocking(move || prune(&root, opened_at)).await);
        let scratch = tempfile::tempdir_in(&self.root).map_err(unwritable)?;
        let [content, work] = ["content", "work"].map(|name| scratch.path().join(name));
        workdir::create_private(&content).and(workdir::create_private(&work)).map_err(unwritable)?;
        let key = install(Scratch { content: content.clone(), work }).await?;
        // Another install may have come to the same.
        let moved = std::fs::rename(content, self.path(&key));
        let folder = self.existing(&key).map_or_else(|| moved.map(|()| self.path(&key)), Ok).map_err(unwritable)?;
        latest().retain(|_, key| self.path(key).is_dir());
        latest().insert(asked.into(), key);
        Ok(folder)
    }

    fn lock(&self, key: &str) -> Arc<tokio::sync::Mutex<()>> {
        let mut locks = self.locks.lock().unwrap_or_else(PoisonError::into_inner);
        locks.retain(|_, lock| lock.strong_count() > 0);
        let lock = locks.get(key).and_then(Weak::upgrade).unwrap_or_default();
        locks.insert(key.into(), Arc::downgrade(&lock));
        lock
    }
}

fn prune(root: &Path, opened_at: SystemTime) -> std::io::Result<()> {
    let with_time = |entry: std::io::Result<DirEntry>| entry.and_then(|it| Ok((it.metadata()?.modified()?, it)));
    let mut entries: Vec<_> = std::fs::read_dir(root)?.flat_map(with_time).collect();
    entries.sort_by_key(|(used_at, _)| Reverse(*used_at));
    let mut members = HashMap::<String, usize>::new();
    for (used_at, entry) in entries {
        let name = entry.file_name().to_string_lossy().into_owned();
        let newer = members.entry(name.split('-').next().unwrap_or_default().into()).or_default();
        let limit = if *newer < COMMITS_KEPT { UNUSED_LIMIT } else { SUPERSEDED_LIMIT };
        *newer += 1;
        let is_abandoned = name.starts_with(SCRATCH_PREFIX) && used_at < opened_at;
        if is_abandoned || used_at.elapsed().is_ok_and(|unused| unused > limit) {
            // Moved away first, so that a removal which stops halfway leaves no half of a key's folder.
            std::fs::rename(entry.path(), tempfile::tempdir_in(root)?.path().join("unused"))?;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn an_install_removes_only_what_has_long_been_unused() {
        let root = tempfile::tempdir().unwrap();
        let cache = Cache::new(root.path().into());
        let folder = async |key: &str| cache.folder(key, false, async |_| Ok(key.into())).await.unwrap();
        let (unused, used) = (folder("unused").await, folder("used").await);
        for old in [&unused, &used] {
            std::fs::File::open(old).unwrap().set_modified(SystemTime::now() - 2 * UNUSED_LIMIT).unwrap();
        }
        folder("used").await;
        folder("new").await;
        assert_eq!((unused.exists(), used.exists()), (false, true));
    }

    #[tokio::test]
    async fn of_the_commits_of_a_repository_only_the_last_few_stay_for_long() {
        let root = tempfile::tempdir().unwrap();
        let cache = Cache::new(root.path().into());
        let keys = ["site-1", "site-2", "site-3", "site-4", "other-1"];
        for (hours, key) in (2..).zip(keys) {
            std::fs::create_dir(cache.path(key)).unwrap();
            let used_at = SystemTime::now() - hours * SUPERSEDED_LIMIT;
            std::fs::File::open(cache.path(key)).unwrap().set_modified(used_at).unwrap();
        }
        cache.folder("new", false, async |_| Ok("new".into())).await.unwrap();
        assert_eq!(keys.map(|key| cache.path(key).exists()), [true, true, true, false, true]);
    }

    #[tokio::test]
    async fn an_install_removes_the_scratch_folder_of_a_killed_provider_and_not_one_in_use() {
        let root = tempfile::tempdir().unwrap();
        let cache = Cache::new(root.path().into());
        let [abandoned, in_use] = [(); 2].map(|()| tempfile::tempdir_in(&root).unwrap());
        let second = Duration::from_secs(1);
        for (scratch, time) in [(&abandoned, cache.opened_at - second), (&in_use, cache.opened_at + second)] {
            std::fs::File::open(scratch).unwrap().set_modified(time).unwrap();
        }
        cache.folder("new", false, async |_| Ok("new".into())).await.unwrap();
        assert_eq!((abandoned.path().exists(), in_use.path().exists()), (false, true));
    }
}
