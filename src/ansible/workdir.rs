//! The private folder of one object, laid out as provider-ansible's. It lasts until the object is gone.

use std::fs::{self, DirBuilder, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use super::Options;
use super::spec::leaves_its_folder;
use crate::managed::Object;

pub(super) const PLAYBOOK: &str = "playbook.yml";
pub(super) const TEARDOWN_PLAYBOOK: &str = "teardown.yml";
pub(super) const OBSERVE_PLAYBOOK: &str = "observe.yml";
pub(super) const INVENTORY: &str = "hosts";
/// Before the name of each inventory as it is now, in a deletion. A script may look for credentials beside itself.
pub(super) const LIVE_PREFIX: &str = ".live-";
/// What an inventory script listed in the last apply.
pub(super) const LISTING: &str = "env/listing.json";
pub(super) const EXTRA_VARS: &str = "env/extravars";
pub(super) const CHECKOUT: &str = "git";
pub(super) const SCRATCH: &str = "env/tmp";
/// Within the scratch folder, so that it is emptied before each run.
pub(super) const COLLECTIONS: &str = "env/tmp/collections";
const ARTIFACTS: &str = "artifacts";
/// Lists the files of the last run, so that a credential that was taken away does not linger.
const WRITTEN: &str = "env/written";
/// Beside the folders, with a file for each that says whose it is. That is written first, and removed last.
const BOOKMARKS: &str = ".bookmarks";
/// The most bytes that Linux allows in a file's name.
const NAME_LIMIT: usize = 255;

/// `hosts`, `hosts-2`, and so on.
pub(super) fn inventory_name(position: usize) -> String {
    if position == 0 { INVENTORY.into() } else { format!("{INVENTORY}-{}", position + 1) }
}

/// The name that a credential's file gets: the last part of its `filename`.
pub(super) fn credential_name(filename: &str) -> Result<&str, &'static str> {
    let name = filename.rsplit('/').next().unwrap_or_default();
    let is_inventory = name.strip_prefix("hosts-").is_some_and(|number| number.parse::<usize>().is_ok());
    if leaves_its_folder(filename) || matches!(name, "" | ".") || name.contains(['\0', '\n']) {
        Err("is no file within the working directory; give it a plain name")
    } else if name.len() > NAME_LIMIT {
        Err("is longer than a file's name may be; shorten it")
    } else if is_inventory
        || [PLAYBOOK, TEARDOWN_PLAYBOOK, OBSERVE_PLAYBOOK, INVENTORY, CHECKOUT, ARTIFACTS, "env"].contains(&name)
    {
        Err("would overwrite one of the provider's own files; give it another name")
    } else {
        Ok(name)
    }
}

#[derive(Clone)]
pub(super) struct File {
    pub path: PathBuf,
    pub content: Vec<u8>,
    pub is_executable: bool,
}

impl File {
    pub fn new(path: impl Into<PathBuf>, content: impl Into<Vec<u8>>) -> Self {
        Self { path: path.into(), content: content.into(), is_executable: false }
    }
}

#[derive(Clone)]
pub(super) struct Workdir {
    pub path: PathBuf,
    bookmark: PathBuf,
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
        let (path, bookmark) = (options.work_dir.join(uid), options.work_dir.join(BOOKMARKS).join(uid));
        Self { path, bookmark, artifacts_limit: options.artifacts_history_limit }
    }

    /// Replaces the files of the last run. What playbooks wrote here stays.
    pub async fn lay_out(&self, object: &Object, files: Vec<File>) -> Result<(), String> {
        let bookmark = File::new(&self.bookmark, object.bookmark());
        self.blocking(move |folder| {
            if !fs::read(&bookmark.path).is_ok_and(|content| content == bookmark.content) {
                write(Path::new(""), &bookmark)?;
            }
            for stale in fs::read_to_string(folder.join(WRITTEN)).unwrap_or_default().lines() {
                ignore_missing(fs::remove_file(folder.join(stale)))?;
            }
            ignore_missing(fs::remove_dir_all(folder.join(SCRATCH)))?;
            let names: String = files.iter().map(|file| format!("{}\n", file.path.display())).collect();
            [File::new(WRITTEN, names)].iter().chain(&files).try_for_each(|file| write(folder, file))
        })
        .await
    }

    /// Copies shared content to `target`, since playbooks write beside themselves, and adds `files` to the copy.
    pub async fn copy_in(&self, source: PathBuf, target: PathBuf, files: Vec<File>) -> Result<(), String> {
        self.blocking(move |folder| {
            let copy = folder.join(target);
            ignore_missing(fs::remove_dir_all(&copy))?;
            copy_tree(&source, &copy)?;
            let root = copy.canonicalize()?;
            // A link in the content must not lead a credential out of it.
            let is_inside = |file: &&File| {
                let parent = copy.join(&file.path).parent().map(Path::canonicalize);
                parent.is_some_and(|parent| parent.is_ok_and(|parent| parent.starts_with(&root)))
            };
            files.iter().filter(is_inside).try_for_each(|file| write(&copy, file))
        })
        .await
    }

    /// What the inventory script has listed in the apply that has just ended.
    pub async fn take_listing(&self) -> Option<String> {
        let path = self.path.join(LISTING);
        let listing = tokio::fs::read_to_string(&path).await.ok()?;
        drop(tokio::fs::remove_file(path).await);
        Some(listing)
    }

    /// Keeps what Ansible printed, and drops the oldest such files past the limit.
    pub async fn archive(&self, name: String, output: String) {
        let limit = self.artifacts_limit;
        let archived = self.blocking(move |folder| {
            write(folder, &File::new(Path::new(ARTIFACTS).join(name).join("stdout"), output))?;
            let mut runs =
                fs::read_dir(folder.join(ARTIFACTS))?.map(|run| Ok(run?.path())).collect::<io::Result<Vec<_>>>()?;
            runs.sort();
            runs.iter().rev().skip(limit).try_for_each(fs::remove_dir_all)
        });
        if let Err(problem) = archived.await {
            tracing::warn!("{problem}");
        }
    }

    pub async fn remove(&self) {
        let bookmark = self.bookmark.clone();
        let removed = self.blocking(|folder| {
            ignore_missing(fs::remove_dir_all(folder))?;
            ignore_missing(fs::remove_file(bookmark))
        });
        if let Err(problem) = removed.await {
            tracing::warn!("{problem}");
        }
    }

    async fn blocking(&self, work: impl FnOnce(&Path) -> io::Result<()> + Send + 'static) -> Result<(), String> {
        let folder = self.path.clone();
        let done = tokio::task::spawn_blocking(move || work(&folder)).await.unwrap_or_else(|panic| Err(panic.into()));
        done.map_err(|error| {
            format!("cannot write in {}: {error}; check the provider's --work-dir", self.path.display())
        })
    }
}

pub(super) fn create_private(folder: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder)
}

pub(super) fn write(folder: &Path, file: &File) -> io::Result<()> {
    let path = folder.join(&file.path);
    create_private(path.parent().unwrap_or(folder))?;
    // Made anew, so that neither a link nor a mode is inherited from what was there.
    ignore_missing(fs::remove_file(&path))?;
    let mode = if file.is_executable { 0o700 } else { 0o600 };
    OpenOptions::new().write(true).create_new(true).mode(mode).open(path)?.write_all(&file.content)
}

fn copy_tree(source: &Path, target: &Path) -> io::Result<()> {
    create_private(target)?;
    for entry in fs::read_dir(source)? {
        let entry = entry?;
        let (from, to, kind) = (entry.path(), target.join(entry.file_name()), entry.file_type()?);
        if kind.is_dir() {
            copy_tree(&from, &to)?;
        } else if kind.is_symlink() {
            std::os::unix::fs::symlink(fs::read_link(from)?, to)?;
        } else {
            fs::copy(from, to)?;
        }
    }
    Ok(())
}

fn ignore_missing(done: io::Result<()>) -> io::Result<()> {
    done.or_else(|error| if error.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(error) })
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
    async fn a_link_in_copied_content_leads_no_credential_out() {
        let [source, outside, folder] = [(); 3].map(|()| tempfile::tempdir().unwrap());
        std::os::unix::fs::symlink(outside.path(), source.path().join("plays")).unwrap();
        std::os::unix::fs::symlink(outside.path().join("key"), source.path().join("key")).unwrap();
        let workdir = Workdir { path: folder.path().into(), bookmark: PathBuf::new(), artifacts_limit: 0 };
        let files = ["plays/key", "key"].map(|path| File::new(path, "secret"));
        workdir.copy_in(source.path().into(), CHECKOUT.into(), files.into()).await.unwrap();
        assert_eq!(fs::read_to_string(folder.path().join("git/key")).unwrap(), "secret");
        assert_eq!(fs::read_dir(outside.path()).unwrap().count(), 0);
    }
}
