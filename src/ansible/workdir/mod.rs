//! The private folder of one object, laid out as provider-ansible's. It lasts until the object is gone.
//!
//! Runs write in it, so any path there may be a link. Each is resolved by the kernel within an open [`Dir`].

mod files;

use std::path::{Path, PathBuf};
use std::{fs, io};

use cap_std::fs::Dir;

pub(super) use self::files::{File, READ_LIMIT, create_private, open, read, write};
use self::files::{copy_tree, create_within, ignore_missing, remove};
use super::Options;
use crate::managed::Object;

pub(super) const PLAYBOOK: &str = "playbook.yml";
pub(super) const TEARDOWN_PLAYBOOK: &str = "teardown.yml";
pub(super) const OBSERVE_PLAYBOOK: &str = "observe.yml";
pub(super) const LOOK_PLAYBOOK: &str = "finale-look.yml";
pub(super) const INVENTORY: &str = "hosts";
/// Before the name of each inventory as it is now, in a deletion. A script may look for credentials beside itself.
pub(super) const LIVE_PREFIX: &str = ".live-";
/// What inventory scripts and plugins have listed in an apply.
pub(super) const LISTING: &str = "env/listing.json";
/// git tells by the name that it takes OpenSSH's options.
pub(super) const GIT_SSH: &str = "env/ssh";
pub(super) const EXTRA_VARS: &str = "env/extravars";
pub(super) const CHECKOUT: &str = "git";
pub(super) const SCRATCH: &str = "env/tmp";
/// Within the scratch folder, so that it is emptied before each run.
pub(super) const COLLECTIONS: &str = "env/tmp/collections";
pub(super) const PAYLOADS: &str = "env/payloads";
pub(super) const HOME: &str = ".home";
/// A confined run's TMPDIR.
pub(super) const TEMPORARY: &str = ".tmp";
pub(super) const ARTIFACTS: &str = "artifacts";
const OWN_FOLDERS: [&str; 4] = ["env", ARTIFACTS, HOME, TEMPORARY];
/// Lists the files of the last run, so that a credential that was taken away does not linger.
pub(super) const WRITTEN: &str = "env/written";
/// Beside the folders, with a file for each that says whose it is. That is written first, and removed last.
const BOOKMARKS: &str = ".bookmarks";
/// The most bytes that Linux allows in a file's name.
const NAME_LIMIT: usize = 255;

/// `hosts`, `hosts-2`, and so on.
pub(super) fn inventory_name(position: usize) -> String {
    if position == 0 { INVENTORY.into() } else { format!("{INVENTORY}-{}", position + 1) }
}

pub(super) fn last_part(filename: &str) -> &str {
    filename.rsplit('/').next().unwrap_or_default()
}

/// The name that a credential's file gets: the last part of its `filename`.
pub(super) fn credential_name(filename: &str) -> Result<&str, &'static str> {
    let name = last_part(filename);
    let is_inventory = name.strip_prefix("hosts-").is_some_and(|number| number.parse::<usize>().is_ok());
    let leaves_its_folder = filename.starts_with('/') || filename.split('/').any(|part| part == "..");
    if leaves_its_folder || matches!(name, "" | ".") || name.contains(['\0', '\n']) {
        Err("is no file within the working directory; give it a plain name")
    } else if name.len() > NAME_LIMIT {
        Err("is longer than a file's name may be; shorten it")
    } else if is_inventory
        || [PLAYBOOK, TEARDOWN_PLAYBOOK, OBSERVE_PLAYBOOK, LOOK_PLAYBOOK, INVENTORY, CHECKOUT].contains(&name)
        || OWN_FOLDERS.contains(&name)
    {
        Err("would overwrite one of the provider's own files; give it another name")
    } else {
        Ok(name)
    }
}

#[derive(Debug, thiserror::Error)]
#[error("cannot write in {}: {cause}; check the provider's --work-dir", folder.display())]
pub(super) struct Unwritable {
    folder: PathBuf,
    cause: io::Error,
}

pub(super) fn unwritable(folder: &Path) -> impl Fn(io::Error) -> Unwritable + Copy {
    move |cause| Unwritable { folder: folder.into(), cause }
}

#[derive(Clone)]
pub(super) struct Workdir {
    pub path: PathBuf,
    bookmarks: PathBuf,
    artifacts_limit: usize,
}

/// The bookmarks of the objects that have a folder.
pub(super) async fn bookmarks(options: &Options) -> Vec<String> {
    let folder = options.work_dir.join(BOOKMARKS);
    let read = move || {
        let files = fs::read_dir(folder).into_iter().flatten().flatten();
        files.filter_map(|file| fs::read_to_string(file.path()).ok()).collect()
    };
    tokio::task::spawn_blocking(read).await.unwrap_or_default()
}

impl Workdir {
    pub fn of(options: &Options, uid: &str) -> Self {
        let (path, bookmarks) = (options.work_dir.join(uid), options.work_dir.join(BOOKMARKS));
        Self { path, bookmarks, artifacts_limit: options.artifacts_history_limit }
    }

    pub async fn create(&self, object: &Object) -> Result<(), Unwritable> {
        let (bookmarks, bookmark) = (self.bookmarks.clone(), File::new(object.uid(), object.bookmark()));
        self.blocking(move |path| {
            let bookmarks = open(&bookmarks)?;
            if !bookmarks.read(&bookmark.path).is_ok_and(|content| content == bookmark.content) {
                write(&bookmarks, &bookmark)?;
            }
            let folder = open(path)?;
            for name in
                OWN_FOLDERS.into_iter().filter(|name| !folder.symlink_metadata(name).is_ok_and(|it| it.is_dir()))
            {
                remove(&folder, name)?;
                create_within(&folder, Path::new(name))?;
            }
            Ok(())
        })
        .await
    }

    /// Replaces the files of the last run. What playbooks wrote here stays.
    pub async fn lay_out(&self, files: Vec<File>) -> Result<(), Unwritable> {
        self.blocking(move |path| {
            let folder = open(path)?;
            // A line that a run has put there costs it only its own files.
            read(&folder, WRITTEN).unwrap_or_default().lines().for_each(|stale| drop(folder.remove_file(stale)));
            remove(&folder, SCRATCH)?;
            let names: String = files.iter().map(|file| format!("{}\n", file.path.display())).collect();
            [File::new(WRITTEN, names)].iter().chain(&files).try_for_each(|file| write(&folder, file))
        })
        .await
    }

    /// Copies shared content to `target`, since playbooks write beside themselves, and adds `files` to the copy.
    pub async fn copy_in(&self, source: &Dir, target: PathBuf, files: Vec<File>) -> Result<(), Unwritable> {
        let source = source.try_clone().map_err(unwritable(&self.path))?;
        self.blocking(move |path| {
            let folder = open(path)?;
            remove(&folder, &target)?;
            let copy = create_within(&folder, &target)?;
            copy_tree(&source, &copy)?;
            // A link in the content must not lead a credential out of it.
            let is_inside = |file: &&File| {
                let path = Path::new(".").join(&file.path);
                path.parent().is_some_and(|parent| copy.is_dir(parent) || create_within(&copy, parent).is_ok())
            };
            let has_room = |file: &&File| {
                copy.symlink_metadata(&file.path).ok().is_none_or(|there| !there.is_dir() && !file.gives_way)
            };
            let files: Vec<_> = files.iter().filter(has_room).collect();
            files.into_iter().filter(is_inside).try_for_each(|file| write(&copy, file))
        })
        .await
    }

    /// Removes the copies, which the next run would make anew.
    pub async fn remove_copies(&self) {
        let remove_all = |path: &Path| {
            let folder = open(path)?;
            [CHECKOUT, COLLECTIONS].into_iter().try_for_each(|copy| remove(&folder, copy))
        };
        if let Err(problem) = self.blocking(remove_all).await {
            tracing::warn!("{problem}");
        }
    }

    /// What inventory scripts and plugins have listed in the apply that has just ended.
    pub async fn take_listing(&self) -> Option<String> {
        let take = |path: &Path| {
            let folder = open(path)?;
            read(&folder, LISTING).inspect(|_| drop(folder.remove_file(LISTING)))
        };
        self.blocking(take).await.ok()
    }

    /// Keeps what Ansible printed, and drops the oldest such files past the limit.
    pub async fn archive(&self, name: String, output: String) {
        let limit = self.artifacts_limit;
        let archived = self.blocking(move |path| {
            let artifacts = create_within(&open(path)?, Path::new(ARTIFACTS))?;
            write(&artifacts, &File::new(Path::new(&name).join("stdout"), output))?;
            let mut runs = artifacts.entries()?.map(|run| Ok(run?.file_name())).collect::<io::Result<Vec<_>>>()?;
            runs.sort();
            runs.iter().rev().skip(limit).try_for_each(|run| remove(&artifacts, run))
        });
        if let Err(problem) = archived.await {
            tracing::warn!("{problem}");
        }
    }

    pub async fn remove(&self) {
        let bookmarks = self.bookmarks.clone();
        let removed = self.blocking(move |path| {
            let (parent, uid) = (path.parent().unwrap_or(path), path.file_name().unwrap_or_default());
            ignore_missing(
                Dir::open_ambient_dir(parent, cap_std::ambient_authority()).and_then(|parent| remove(&parent, uid)),
            )?;
            ignore_missing(fs::remove_file(bookmarks.join(uid)))
        });
        if let Err(problem) = removed.await {
            tracing::warn!("{problem}");
        }
    }

    async fn blocking<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Path) -> io::Result<T> + Send + 'static,
    ) -> Result<T, Unwritable> {
        let folder = self.path.clone();
        let done = tokio::task::spawn_blocking(move || work(&folder)).await.unwrap_or_else(|panic| Err(panic.into()));
        done.map_err(unwritable(&self.path))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_credential_gets_its_base_name_and_never_one_of_ours_or_one_outside() {
        assert_eq!(credential_name("keys/id_rsa"), Ok("id_rsa"));
        assert_eq!(credential_name(".git-credentials"), Ok(".git-credentials"));
        for name in
            ["../key", "/etc/key", "a/../../key", "..", "", "keys/", "hosts", "hosts-2", "x/playbook.yml", "env"]
        {
            assert!(credential_name(name).is_err(), "{name}");
        }
        assert!(credential_name(&"x".repeat(256)).is_err());
    }

    #[tokio::test]
    async fn nothing_that_a_run_has_left_in_its_folder_leads_out_of_it() {
        let [outside, folder, bookmarks] = [(); 3].map(|()| tempfile::tempdir().unwrap());
        let workdir = Workdir { path: folder.path().into(), bookmarks: bookmarks.path().into(), artifacts_limit: 0 };
        let object = crate::managed::resource::object::tests::object(serde_json::json!({"metadata": {"uid": "a"}}));
        let (theirs, own) = (outside.path().join("theirs"), |path| folder.path().join(path));
        fs::write(&theirs, "secret").unwrap();
        fs::create_dir(own("env")).unwrap();
        fs::write(own(WRITTEN), format!("{}\nlink/theirs\n", theirs.display())).unwrap();
        for (link, target) in [(LISTING, &*theirs), ("link", outside.path()), (ARTIFACTS, outside.path())] {
            std::os::unix::fs::symlink(target, own(link)).unwrap();
        }

        assert_eq!(workdir.take_listing().await, None);
        workdir.archive("run".into(), String::new()).await;
        workdir.create(&object).await.unwrap();
        workdir.lay_out(vec![File::new(LISTING, "")]).await.unwrap();
        assert_eq!(fs::read_to_string(theirs).unwrap(), "secret");
        assert_eq!(fs::read_dir(outside.path()).unwrap().count(), 1);
    }

    #[tokio::test]
    async fn a_link_in_copied_content_leads_no_credential_out() {
        let [source, outside, folder] = [(); 3].map(|()| tempfile::tempdir().unwrap());
        std::os::unix::fs::symlink(outside.path(), source.path().join("plays")).unwrap();
        std::os::unix::fs::symlink(outside.path().join("key"), source.path().join("key")).unwrap();
        let workdir = Workdir { path: folder.path().into(), bookmarks: PathBuf::new(), artifacts_limit: 0 };
        let files = ["plays/key", "key"].map(|path| File::new(path, "secret"));
        workdir.copy_in(&open(source.path()).unwrap(), CHECKOUT.into(), files.into()).await.unwrap();
        assert_eq!(fs::read_to_string(folder.path().join("git/key")).unwrap(), "secret");
        assert_eq!(fs::read_dir(outside.path()).unwrap().count(), 0);
    }
}
