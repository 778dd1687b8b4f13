//! What is really left on a system, by its overlay and its own tools. Finale has no part in it.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::RegexSet;

use super::{BASE, Debian};

/// Kept narrow, so that a file which Finale leaves in a usual hiding place is seen.
static NOISE: LazyLock<RegexSet> = LazyLock::new(|| {
    let patterns = [
        r"^/var/(log|cache)/|/__pycache__(/|$)|/\.cache(/pip(/.*)?)?$|^/etc/(ld\.so\.cache|\.pwd\.lock)$",
        r"^/run/(sudo|postgresql|dnf[^/]*)(/|$)",
        // Ansible's own folders, but not what is in them.
        r"/\.ansible(/tmp|_async)?$",
        // The survey reads these.
        r"^/var/lib/(apt|dpkg|dnf|rpm|postgresql/\d+/main)(/|$)|^/var/spool/cron/|/\.rpmdb|/dist-packages(/|$)",
        r"^/etc/(passwd|group|g?shadow|sub[ug]id)-?$",
    ];
    RegexSet::new(patterns).unwrap()
});

pub struct Snapshot {
    /// Each path that has been touched since the boot. None if it was removed.
    files: BTreeMap<PathBuf, Option<File>>,
    survey: BTreeSet<String>,
}

#[derive(Clone, PartialEq)]
struct File {
    is_directory: bool,
    mode_and_owner: [u32; 3],
    /// Or the target of a link.
    content: Vec<u8>,
}

impl File {
    fn read(path: &Path) -> Option<Self> {
        // An overlay marks a removal with a device.
        let found = path.symlink_metadata().ok().filter(|found| !found.file_type().is_char_device())?;
        let content = match fs::read_link(path) {
            Ok(target) => target.into_os_string().into_encoded_bytes(),
            Err(_) if found.is_file() => fs::read(path).ok()?,
            Err(_) => Vec::new(),
        };
        Some(Self { is_directory: found.is_dir(), mode_and_owner: [found.mode(), found.uid(), found.gid()], content })
    }
}

impl Snapshot {
    fn file(&self, path: &Path) -> Option<File> {
        self.files.get(path).cloned().unwrap_or_else(|| File::read(&BASE.join(path)))
    }
}

impl Debian {
    pub fn snapshot(&self) -> Snapshot {
        let survey = self.run(include_str!("survey.sh")).lines().map(Into::into).collect();
        let (upper, mut files, mut folders) = (self.root().join("dev/upper"), BTreeMap::new(), vec![PathBuf::new()]);
        while let Some(folder) = folders.pop() {
            // A run may remove its temporary folder meanwhile.
            for entry in upper.join(&folder).read_dir().into_iter().flatten().flatten() {
                let path = folder.join(entry.file_name());
                folders.extend(entry.file_type().is_ok_and(|kind| kind.is_dir()).then(|| path.clone()));
                if !NOISE.is_match(&format!("/{}", path.display())) {
                    files.insert(path, File::read(&entry.path()));
                }
            }
        }
        Snapshot { files, survey }
    }

    /// What is new since a snapshot, written as Finale writes things.
    ///
    /// An altered file is a `line`, and one that has gone is `missing`. A new directory or package stands for its files.
    pub fn residue(&self, before: &Snapshot) -> BTreeSet<String> {
        let now = self.snapshot();
        let new = now.survey.difference(&before.survey).filter(|line| !line.starts_with("owned:"));
        let mut things: BTreeSet<String> = new.map(|line| line.split('\t').next().unwrap().into()).collect();
        let is_new = |path: &Path| now.files.get(path).is_some_and(Option::is_some) && before.file(path).is_none();
        let is_owned = |path: &Path| now.survey.contains(&format!("owned:/{}", path.display()));
        for path in now.files.keys().chain(before.files.keys()) {
            let kind = match (before.file(path), now.file(path)) {
                (was, is) if was == is => continue,
                (_, None) => "missing",
                (Some(_), _) => "line",
                _ if is_owned(path) || path.parent().is_some_and(is_new) => continue,
                (None, Some(file)) if file.is_directory => "directory",
                (None, Some(_)) => "file",
            };
            things.insert(format!("{kind}:/{}", path.display()));
        }
        things
    }
}
