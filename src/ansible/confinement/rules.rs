//! The paths that one confined job may reach.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use cap_std::ambient_authority;
use cap_std::fs::Dir;
use serde::Serialize;

/// Each path is real, and stands for all below it.
#[derive(Clone, Debug, Default, Serialize)]
pub(in crate::ansible) struct Rules {
    listable: BTreeSet<PathBuf>,
    readable: BTreeSet<PathBuf>,
    writable: BTreeSet<PathBuf>,
}

impl Rules {
    /// What is `closed` cannot be read for lying within something readable. What lies within it can still be named.
    pub fn new(
        readable: impl IntoIterator<Item = PathBuf>,
        writable: impl IntoIterator<Item = PathBuf>,
        closed: impl IntoIterator<Item = PathBuf>,
    ) -> Self {
        let writable = Vec::from_iter(writable);
        // Below a writable path, a run may have put a link to anywhere.
        let is_fixed = |path: &PathBuf| !writable.iter().any(|other| other != path && path.starts_with(other));
        let closed: Vec<_> = closed.into_iter().filter_map(|path| path.canonicalize().ok()).collect();
        let mut rules = Self::default();
        rules.let_write(writable.iter().filter(|path| is_fixed(path)));
        for path in readable.into_iter().filter(|path| path.is_absolute() && is_fixed(path)).filter_map(real) {
            rules.read_around(path, &closed);
        }
        rules
    }

    pub fn let_read(&mut self, paths: impl IntoIterator<Item = impl AsRef<Path>>) {
        self.readable.extend(paths.into_iter().filter_map(real));
    }

    pub fn let_write(&mut self, paths: impl IntoIterator<Item = impl AsRef<Path>>) {
        self.writable.extend(paths.into_iter().filter_map(real));
    }

    /// Opens a folder if the job could read it, whatever links it has made or makes meanwhile.
    pub fn open(&self, path: &Path) -> Option<Dir> {
        // These show the provider more than they show the job.
        let path = real(path).filter(|path| !path.starts_with("/proc") && !path.starts_with("/sys"))?;
        let root = self.readable.iter().chain(&self.writable).find(|root| path.starts_with(root))?;
        let within = Path::new(".").join(path.strip_prefix(root).ok()?);
        Dir::open_ambient_dir(root, ambient_authority()).and_then(|root| root.open_dir(within)).ok()
    }

    /// Landlock has no exceptions, so a folder with something closed in it is opened entry by entry.
    fn read_around(&mut self, path: PathBuf, closed: &[PathBuf]) {
        if !closed.iter().any(|closed| closed.starts_with(&path)) {
            self.readable.extend(path.to_str().is_some().then_some(path));
        } else if !closed.contains(&path) {
            let entries = path.read_dir().into_iter().flatten().flatten();
            for entry in entries.filter(|entry| entry.file_type().is_ok_and(|kind| !kind.is_symlink())) {
                self.read_around(entry.path(), closed);
            }
            self.listable.insert(path);
        }
    }
}

fn real(path: impl AsRef<Path>) -> Option<PathBuf> {
    path.as_ref().canonicalize().ok()
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn neither_a_readable_parent_nor_a_link_leads_to_what_is_closed() {
        let root = tempfile::tempdir().unwrap();
        let at = |path: &str| root.path().join(path);
        for folder in ["opt/tools", "opt/work/own/inner", "opt/work/other", "opt/work/content"] {
            std::fs::create_dir_all(at(folder)).unwrap();
        }
        for link in ["opt/link", "opt/work/own/roles"] {
            symlink(at("opt/work/other"), at(link)).unwrap();
        }
        let readable = ["opt", "opt/work", "opt/work/content", "opt/work/own/roles", "/proc"].map(at);
        let rules = Rules::new(readable, ["opt/work/own", "opt/work/own/roles"].map(at), [at("opt/work")]);
        for path in ["opt/tools", "opt/work/content", "opt/work/own", "opt/work/own/inner"] {
            assert!(rules.open(&at(path)).is_some(), "{path}");
        }
        for path in
            ["opt/work", "opt/work/other", "opt/link", "opt/work/own/roles", "opt/work/own/../other", "/proc/self"]
        {
            assert!(rules.open(&at(path)).is_none(), "{path}");
        }
    }
}
