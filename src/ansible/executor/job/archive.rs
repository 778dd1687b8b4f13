//! Packs the files of a run, for a pod that is to have them at the same paths.

use std::fs::File;
use std::io::{self, BufWriter, Seek};
use std::path::{Path, PathBuf};

use cap_std::fs::{Dir, MetadataExt};
use tar::{Builder, EntryType, Header};

/// A folder, without some paths within it.
pub(super) struct Tree {
    pub path: PathBuf,
    pub without: &'static [&'static str],
}

/// A tar archive, in a file of `scratch` that has no name, and its size.
pub(super) fn pack(trees: &[Tree], scratch: &Path) -> io::Result<(File, u64)> {
    let mut archive = Builder::new(BufWriter::new(tempfile::tempfile_in(scratch)?));
    for tree in trees {
        add(&mut archive, tree, &Dir::open_ambient_dir(&tree.path, cap_std::ambient_authority())?, Path::new(""))?;
    }
    let mut file = archive.into_inner()?.into_inner()?;
    let size = file.stream_position()?;
    file.rewind().map(|()| (file, size))
}

/// A tenant's install may have written any of it, so no link is followed.
fn add(archive: &mut Builder<impl io::Write>, tree: &Tree, folder: &Dir, at: &Path) -> io::Result<()> {
    let name = |within: &Path| tree.path.join(within).components().skip(1).collect::<PathBuf>();
    archive.append_data(&mut header(EntryType::Directory, &folder.dir_metadata()?), name(at), io::empty())?;
    for entry in folder.entries()? {
        let entry = entry?;
        let (within, found) = (at.join(entry.file_name()), entry.metadata()?);
        if tree.without.iter().any(|path| within == Path::new(path)) {
            continue;
        }
        if found.is_dir() {
            add(archive, tree, &entry.open_dir()?, &within)?;
        } else if found.is_symlink() {
            let target = folder.read_link_contents(entry.file_name())?;
            archive.append_link(&mut header(EntryType::Symlink, &found), name(&within), target)?;
        } else if found.is_file() {
            archive.append_data(&mut header(EntryType::Regular, &found), name(&within), entry.open()?)?;
        }
    }
    Ok(())
}

fn header(kind: EntryType, found: &cap_std::fs::Metadata) -> Header {
    let mut header = Header::new_gnu();
    header.set_entry_type(kind);
    header.set_size(if kind == EntryType::Regular { found.len() } else { 0 });
    header.set_mode(found.mode() & 0o777 | if kind == EntryType::Directory { 0o700 } else { 0 });
    header.set_mtime(found.mtime().try_into().unwrap_or_default());
    header
}

#[test]
fn a_link_is_packed_as_a_link_and_what_is_left_out_is_not_packed() {
    let [folder, scratch] = [(); 2].map(|()| tempfile::tempdir().unwrap());
    std::os::unix::fs::symlink("/etc", folder.path().join("link")).unwrap();
    std::fs::create_dir_all(folder.path().join("a/left")).unwrap();
    let (file, _) = pack(&[Tree { path: folder.path().into(), without: &["a/left"] }], scratch.path()).unwrap();
    let mut archive = tar::Archive::new(file);
    let entries = archive.entries().unwrap().map(|entry| Path::new("/").join(entry.unwrap().path().unwrap()));
    assert_eq!(
        entries.collect::<std::collections::BTreeSet<_>>(),
        ["", "a", "link"].map(|it| folder.path().join(it)).into()
    );
}
