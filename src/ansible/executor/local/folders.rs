//! Where runs have the folders for their sockets and temporary files.

use std::fs;
use std::path::{Path, PathBuf};

use crate::text;

const SHARED: &str = "/tmp";

/// A folder or, if it ends in `*`, a pattern for names in one. What a provider that was killed left there is removed.
pub(super) fn claim(work_dir: &Path) -> PathBuf {
    let own = work_dir.join(".runs");
    drop(fs::remove_dir_all(&own));
    if suits_ssh(&own) {
        return own;
    }
    // No two providers share a work folder. There is no common parent, since anyone could make that first.
    let prefix = format!("finale-{:.8}-", text::digest(&work_dir.to_string_lossy()));
    let is_ours = |entry: &fs::DirEntry| entry.file_name().to_string_lossy().starts_with(&prefix);
    for left in fs::read_dir(SHARED).into_iter().flatten().flatten().filter(is_ours) {
        drop(fs::remove_dir_all(left.path()));
    }
    Path::new(SHARED).join(prefix + "*")
}

/// A socket's path has 107 bytes, of which a run's folder and the name take 82. It also stands in ssh's options.
fn suits_ssh(folder: &Path) -> bool {
    folder
        .to_str()
        .is_some_and(|path| path.len() <= 25 && path.chars().all(|c| c.is_ascii_alphanumeric() || "/._-".contains(c)))
}
