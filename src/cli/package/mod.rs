//! `finale package`: the Crossplane package, as the tarball that `docker save` would write.

mod image;
mod runtime;
mod tarball;

use std::fs::{File, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use super::{Failure, crds};
use runtime::RuntimeImage;

const METADATA: &str = include_str!("../../../package/crossplane.yaml");

#[derive(clap::Args)]
pub(super) struct Args {
    /// Where to write the package
    #[arg(long, short, value_name = "FILE")]
    output: PathBuf,
    /// The image that runs Finale, as `docker save` writes it [default: none, so the package alone cannot run]
    #[arg(long, value_name = "TARBALL")]
    runtime_image: Option<PathBuf>,
}

pub(super) fn run(args: Args) -> Result<(), Failure> {
    let output = args.output.display();
    // The rename would replace a device or a link, such as /dev/stdout, instead of writing to it.
    if args.output.symlink_metadata().is_ok_and(|found| !found.is_file()) {
        return Err(Failure::bad_input(format!("--output {output} is not a regular file; name a file to write")));
    }
    let runtime = args.runtime_image.as_deref().map(open_runtime).transpose()?;
    let stream = format!("{METADATA}---\n{}", crds()?);
    write_atomically(&args.output, |file| tarball::write(file, runtime, &stream))
        .map_err(|error| Failure::new(format!("cannot write {output}: {error}")))
}

fn open_runtime(path: &Path) -> Result<RuntimeImage, Failure> {
    RuntimeImage::open(path).map_err(|problem| {
        Failure::bad_input(format!(
            "cannot use {} as the runtime image: {problem}. Give the uncompressed file that \
             `docker save --output FILE IMAGE` or `buildah push IMAGE docker-archive:FILE` writes",
            path.display()
        ))
    })
}

fn write_atomically(path: &Path, write: impl FnOnce(&File) -> io::Result<()>) -> io::Result<()> {
    let path = std::path::absolute(path)?;
    let mut draft = tempfile::Builder::new();
    let draft = draft.permissions(Permissions::from_mode(0o666)).tempfile_in(path.parent().unwrap_or(&path))?;
    write(draft.as_file())?;
    draft.as_file().sync_all()?;
    Ok(draft.persist(&path).map(drop)?)
}
