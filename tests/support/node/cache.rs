//! Folders that are built once, in the user's cache.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use super::super::debian::{BASE, isolated};
use super::super::output_of;

/// Gives a script an apt that writes only to the working directory.
const PRELUDE: &str = r#"set -eu
mkdir -p lists/partial
apt() { apt-get -qq -o Dir::State::Lists="$PWD/lists" -o Dir::Cache="$PWD" -o APT::Sandbox::User=root "$@"; }
"#;

pub fn folder() -> &'static Path {
    BASE.parent().unwrap()
}

/// Waits for the sole right to change a folder, which lasts until the file is closed.
pub fn lock(folder: &Path) -> File {
    let file = File::create(folder.with_added_extension("lock")).unwrap();
    file.lock().unwrap();
    file
}

/// The folder `result` that a script makes in its working directory. The script has mounts of its own.
pub fn built(name: &str, script: &str, arguments: &[&OsStr]) -> PathBuf {
    let digest = Sha256::digest(format!("{script}{arguments:?}"));
    let result = folder().join(format!("{name}-{}", hex::encode(&digest[..4])));
    let _lock = lock(&result);
    if !result.exists() {
        let work = result.with_added_extension("unfinished");
        if work.exists() {
            fs::remove_dir_all(&work).unwrap();
        }
        fs::create_dir(&work).unwrap();
        output_of(isolated(&format!("{PRELUDE}{script}"), &[]).args(arguments).current_dir(&work));
        fs::rename(work.join("result"), &result).unwrap();
        fs::remove_dir_all(work).unwrap();
    }
    result
}
