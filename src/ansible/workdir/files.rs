//! Files within an open [`Dir`], in which any path may be a link.

use std::fs;
use std::io::{self, Read, Write};
use std::os::unix::fs::{DirBuilderExt as _, PermissionsExt as _};
use std::path::{Path, PathBuf};

use cap_std::fs::{Dir, DirBuilder, DirBuilderExt, OpenOptions, OpenOptionsExt, Permissions, PermissionsExt};
use rustix::fs::OFlags;

/// Of a file that a job has written for us to read.
pub(in crate::ansible) const READ_LIMIT: usize = 64 * 1024 * 1024;

#[derive(Clone)]
pub(in crate::ansible) struct File {
    pub path: PathBuf,
    pub content: Vec<u8>,
    pub is_executable: bool,
    /// Whether a file of copied content at its path stays.
    pub gives_way: bool,
}

impl File {
    pub fn new(path: impl Into<PathBuf>, content: impl Into<Vec<u8>>) -> Self {
        Self { path: path.into(), content: content.into(), is_executable: false, gives_way: false }
    }
}

pub(in crate::ansible) fn create_private(folder: &Path) -> io::Result<()> {
    fs::DirBuilder::new().recursive(true).mode(0o700).create(folder)
}

/// Opens a folder that no job can replace, and makes it if it is missing.
pub(in crate::ansible) fn open(folder: &Path) -> io::Result<Dir> {
    create_private(folder)?;
    Dir::open_ambient_dir(folder, cap_std::ambient_authority())
}

pub(super) fn create_within(folder: &Dir, path: &Path) -> io::Result<Dir> {
    folder.create_dir_with(path, DirBuilder::new().recursive(true).mode(0o700))?;
    folder.open_dir(path)
}

pub(in crate::ansible) fn write(folder: &Dir, file: &File) -> io::Result<()> {
    if let Some(parent) = file.path.parent().filter(|parent| *parent != Path::new("")) {
        create_within(folder, parent)?;
    }
    // Made anew, so that neither a link nor a mode is inherited from what was there.
    ignore_missing(folder.remove_file(&file.path))?;
    let mode = if file.is_executable { 0o700 } else { 0o600 };
    folder.open_with(&file.path, OpenOptions::new().write(true).create_new(true).mode(mode))?.write_all(&file.content)
}

/// Reads what a job has written. That may be a pipe, which is not waited for.
pub(in crate::ansible) fn read(folder: &Dir, path: impl AsRef<Path>) -> io::Result<String> {
    let file =
        folder.open_with(path, OpenOptions::new().read(true).custom_flags(OFlags::NONBLOCK.bits().cast_signed()))?;
    let mut text = String::new();
    match file.take(READ_LIMIT as u64).read_to_string(&mut text)? {
        READ_LIMIT => Err(io::ErrorKind::FileTooLarge.into()),
        _ => Ok(text),
    }
}

/// Whatever it is. A link is not followed.
pub(super) fn remove(folder: &Dir, path: impl AsRef<Path>) -> io::Result<()> {
    let is_folder = folder.symlink_metadata(&path).is_ok_and(|found| found.is_dir());
    if !is_folder {
        return ignore_missing(folder.remove_file(path));
    }
    folder.remove_dir_all(&path).or_else(|_| unlock(folder, path.as_ref()).and_then(|()| folder.remove_dir_all(&path)))
}

/// Tools leave read-only folders, as Go does with its modules.
fn unlock(parent: &Dir, path: &Path) -> io::Result<()> {
    parent.set_permissions(path, Permissions::from_mode(0o700))?;
    let folder = parent.open_dir(path)?;
    let mut inner = folder.entries()?.flatten().filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
    inner.try_for_each(|entry| unlock(&folder, entry.file_name().as_ref()))
}

/// With modes and times, which rsync compares and passes on.
pub(super) fn copy_tree(source: &Dir, target: &Dir) -> io::Result<()> {
    for entry in source.entries()? {
        let entry = entry?;
        let (name, kind) = (entry.file_name(), entry.file_type()?);
        if kind.is_dir() {
            copy_tree(&entry.open_dir()?, &create_within(target, name.as_ref())?)?;
        } else if kind.is_symlink() {
            target.symlink_contents(source.read_link_contents(&name)?, name)?;
        } else if kind.is_file() {
            source.copy(&name, target, &name)?;
            target.open(&name)?.into_std().set_modified(entry.metadata()?.modified()?.into_std())?;
        }
    }
    let (original, copy) = (source.dir_metadata()?, target.open(".")?.into_std());
    copy.set_permissions(fs::Permissions::from_mode(original.permissions().mode() | 0o700))?;
    copy.set_modified(original.modified()?.into_std())
}

pub(super) fn ignore_missing(done: io::Result<()>) -> io::Result<()> {
    done.or_else(|error| if error.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(error) })
}
