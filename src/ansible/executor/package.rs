//! The Python package that is embedded in the binary.

use std::path::Path;

use include_dir::{Dir, include_dir};

static PACKAGE: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/src/ansible/python");

/// Each file, without what Python has compiled in a developer's tree.
pub(super) fn sources() -> Vec<(&'static Path, &'static str)> {
    within(&PACKAGE)
}

fn within(folder: &'static Dir<'_>) -> Vec<(&'static Path, &'static str)> {
    let files = folder.files().filter(|file| file.path().extension().is_some_and(|it| it == "py" || it == "sh"));
    let files = files.filter_map(|file| Some((file.path(), file.contents_utf8()?)));
    files.chain(folder.dirs().flat_map(within)).collect()
}
