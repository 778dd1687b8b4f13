//! Writes the package. Its bytes depend on no time, owner or path.

use std::fs::File;
use std::io::{self, BufWriter, Read, Write};

use flate2::Compression;
use flate2::write::GzEncoder;
use tar::{Builder, EntryType, Header};

use super::image::{Config, MANIFEST, Manifest, digest};
use super::runtime::RuntimeImage;

/// Crossplane 1.20 finds it only under exactly this name, without `./` or `/`.
const STREAM: &str = "package.yaml";

/// Writes the runtime image with one more layer, which holds `stream`.
///
/// Every layer is gzipped. Crossplane's tools judge all of them by the first, and they would compress a plain one
/// to a digest other than that in its label.
pub(super) fn write(file: &File, runtime: Option<RuntimeImage>, stream: &str) -> io::Result<()> {
    let mut tarball = Builder::new(BufWriter::new(file));
    let mut layers = Vec::new();
    let mut config = Config::empty();

    if let Some(runtime) = runtime {
        for layer in runtime.layers {
            let name = member_name(&layer.diff_id, "tar.gz");
            if !layers.contains(&name) {
                let (mut content, mut header) = (runtime.archive.read(layer.extent)?, header(0));
                let mut member = tarball.append_writer(&mut header, &name)?;
                if layer.is_gzipped {
                    io::copy(&mut content, &mut member)?;
                } else {
                    gzip(content, &mut member)?;
                }
                member.finish()?;
            }
            layers.push(name);
        }
        config = runtime.config;
    }

    let mut layer = Builder::new(Vec::new());
    // An image built from an earlier package has the same stream below, and the label would mark both layers.
    append(&mut layer, STREAM, format!("# Layer {}\n{stream}", layers.len() + 1).as_bytes())?;
    let layer = layer.into_inner()?;
    let (diff_id, gzipped) = (digest(&*layer)?, gzip(&*layer, Vec::new())?);
    let gzipped_digest = digest(&*gzipped)?;
    let name = member_name(&gzipped_digest, "tar.gz");
    append(&mut tarball, &name, &gzipped)?;
    layers.push(name);

    config.add_package_layer(&diff_id, &gzipped_digest);
    let config = serde_json::to_vec(&config)?;
    let manifest = Manifest { config: member_name(&digest(&*config)?, "json"), layers };
    append(&mut tarball, &manifest.config, &config)?;
    append(&mut tarball, MANIFEST, &serde_json::to_vec(&[manifest])?)?;
    tarball.into_inner()?.flush()
}

fn gzip<W: Write>(mut content: impl Read, destination: W) -> io::Result<W> {
    let mut encoder = GzEncoder::new(destination, Compression::default());
    io::copy(&mut content, &mut encoder)?;
    encoder.finish()
}

fn member_name(digest: &str, extension: &str) -> String {
    format!("{}.{extension}", digest.trim_start_matches("sha256:"))
}

fn append(archive: &mut Builder<impl Write>, name: &str, content: &[u8]) -> io::Result<()> {
    archive.append_data(&mut header(content.len() as u64), name, content)
}

fn header(size: u64) -> Header {
    let mut header = Header::new_ustar();
    header.set_entry_type(EntryType::Regular);
    header.set_size(size);
    header.set_mode(0o644);
    header.set_uid(0);
    header.set_gid(0);
    header.set_mtime(0);
    header
}
