//! A folder for each key, which is there whole or not at all.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError, Weak};
use std::time::{Duration, SystemTime};

use super::error::InstallError;
use crate::ansible::workdir;

/// Content that no run has used for this long goes when something else is installed.
const UNUSED_LIMIT: Duration = Duration::from_secs(7 * 24 * 3600);

/// What `tempfile` starts a name with, and no key does.
const SCRATCH_PREFIX: &str = ".tmp";

pub(in crate::ansible) struct Cache {
    root: PathBuf,
    /// A scratch folder from before this time is one that a killed provider has left.
    opened_at: SystemTime,
    locks: Mutex<HashMap<String, Weak<tokio::sync::Mutex<()>>>>,
}

/// The folders of an install. It may write within them and not above, so it cannot put a link in their place.
pub(super) struct Scratch {
    /// What becomes the folder of the key.
    pub content: PathBuf,
    pub work: PathBuf,
}

impl Cache {
    pub fn new(root: PathBuf) -> Self {
        Self { root, opened_at: SystemTime::now(), locks: Mutex::default() }
    }

    /// The folder of a key. If it is missing, `install` fills it.
    pub(super) async fn folder<F: Future<Output = Result<(), InstallError>>>(
        &self,
        key: &str,
        install: impl FnOnce(Scratch) -> F,
    ) -> Result<PathBuf, InstallError> {
        let folder = self.root.join(key);
        let (lock, unwritable) = (self.lock(key), workdir::unwritable(&self.root));
        let _alone = lock.lock().await;
        if !folder.is_dir() {
            workdir::create_private(&self.root).map_err(unwritable)?;
            let (root, opened_at) = (self.root.clone(), self.opened_at);
            drop(tokio::task::spawn_blocking(move || prune(&root, opened_at)).await);
            let scratch = tempfile::tempdir_in(&self.root).map_err(unwritable)?;
            let [content, work] = ["content", "work"].map(|name| scratch.path().join(name));
            workdir::create_private(&content).and(workdir::create_private(&work)).map_err(unwritable)?;
            install(Scratch { content: content.clone(), work }).await?;
            std::fs::rename(content, &folder).map_err(unwritable)?;
        }
        std::fs::File::open(&folder).and_then(|folder| folder.set_modified(SystemTime::now())).map_err(unwritable)?;
        Ok(folder)
    }

    /// The folder of a key, if it is there.
    pub async fn existing(&self, key: &str) -> Option<PathBuf> {
        self.root.join(key).is_dir().then_some(())?;
        self.folder(key, async |_| {
            Err(InstallError::Unreadable(self.root.join(key), std::io::ErrorKind::NotFound.into()))
        })
        .await
        .ok()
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
    for entry in std::fs::read_dir(root)? {
        let entry = entry?;
        let used_at = entry.metadata()?.modified()?;
        let is_abandoned = entry.file_name().to_string_lossy().starts_with(SCRATCH_PREFIX) && used_at < opened_at;
        if is_abandoned || used_at.elapsed().is_ok_and(|unused| unused > UNUSED_LIMIT) {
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
        let folder = async |key| cache.folder(key, async |_| Ok(())).await.unwrap();
        let (unused, used) = (folder("unused").await, folder("used").await);
        for old in [&unused, &used] {
            std::fs::File::open(old).unwrap().set_modified(SystemTime::now() - 2 * UNUSED_LIMIT).unwrap();
        }
        folder("used").await;
        folder("new").await;
        assert_eq!((unused.exists(), used.exists()), (false, true));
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
        cache.folder("new", async |_| Ok(())).await.unwrap();
        assert_eq!((abandoned.path().exists(), in_use.path().exists()), (false, true));
    }
}
