//! Reads a `docker save` tarball in place: nothing is unpacked, and no layer is held in memory.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::{Component, Path, PathBuf};

use flate2::bufread::MultiGzDecoder;
use serde::de::DeserializeOwned;

use super::image::{Config, MANIFEST, Manifest, digest};

/// Crossplane refuses more than 256 layers, and the package is one.
const MOST_LAYERS: usize = 255;
const LARGEST_JSON: u64 = 8 << 20;
const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];

/// What is wrong with the file.
#[derive(Debug, thiserror::Error)]
pub(super) enum InvalidImage {
    #[error(transparent)]
    Unreadable(io::Error),
    #[error("it is not a regular file")]
    NotAFile,
    /// The library's message would quote the bytes that it took for a header.
    #[error("it is not a tar archive, or is cut short")]
    NotTar,
    #[error("it holds {0} images instead of one")]
    NotOneImage(usize),
    #[error("it has {count} layers, and its configuration lists {expected}")]
    LayerCount { count: usize, expected: usize },
    #[error("it has {0} layers, and Crossplane leaves room for {MOST_LAYERS}")]
    TooManyLayers(usize),
    #[error("it has no {0}")]
    Missing(String),
    #[error("its {0} is larger than {most} MiB", most = LARGEST_JSON >> 20)]
    TooLarge(String),
    #[error("its {0} is not an image's: {1}")]
    Malformed(String, io::Error),
    #[error("its layer {0} is damaged: {1}")]
    Damaged(String, io::Error),
    #[error("its layer {name} is damaged, or compressed other than by gzip: it is not {diff_id}")]
    WrongDigest { name: String, diff_id: String },
}

/// An image whose every layer was seen to match its configuration.
pub(super) struct RuntimeImage {
    pub config: Config,
    pub layers: Vec<Layer>,
    pub archive: Archive,
}

pub(super) struct Layer {
    pub diff_id: String,
    pub is_gzipped: bool,
    pub extent: Extent,
}

/// Where a member's content is in the tarball.
#[derive(Clone, Copy)]
pub(super) struct Extent {
    start: u64,
    size: u64,
}

pub(super) struct Archive {
    file: File,
    members: HashMap<PathBuf, Extent>,
}

impl RuntimeImage {
    pub fn open(path: &Path) -> Result<Self, InvalidImage> {
        let file = File::open(path).map_err(InvalidImage::Unreadable)?;
        if !file.metadata().is_ok_and(|found| found.is_file()) {
            return Err(InvalidImage::NotAFile);
        }
        let archive = Archive { members: list(&file).map_err(|_| InvalidImage::NotTar)?, file };

        let [manifest] = <[Manifest; 1]>::try_from(archive.json::<Vec<_>>(MANIFEST)?)
            .map_err(|images| InvalidImage::NotOneImage(images.len()))?;
        let config: Config = archive.json(&manifest.config)?;
        let (count, expected) = (manifest.layers.len(), config.diff_ids().len());
        if count != expected {
            return Err(InvalidImage::LayerCount { count, expected });
        }
        if count > MOST_LAYERS {
            return Err(InvalidImage::TooManyLayers(count));
        }
        let layers = manifest.layers.iter().zip(config.diff_ids()).map(|(name, diff_id)| archive.layer(name, diff_id));
        Ok(Self { layers: layers.collect::<Result<_, _>>()?, config, archive })
    }
}

impl Archive {
    pub fn read(&self, extent: Extent) -> io::Result<impl BufRead> {
        (&self.file).seek(SeekFrom::Start(extent.start))?;
        Ok(BufReader::new((&self.file).take(extent.size)))
    }

    fn find(&self, name: &str) -> Result<Extent, InvalidImage> {
        self.members.get(&normalise(name.as_ref())).copied().ok_or_else(|| InvalidImage::Missing(name.into()))
    }

    fn json<T: DeserializeOwned>(&self, name: &str) -> Result<T, InvalidImage> {
        let extent = self.find(name)?;
        if extent.size > LARGEST_JSON {
            return Err(InvalidImage::TooLarge(name.into()));
        }
        let parsed = self.read(extent).and_then(|content| Ok(serde_json::from_reader(content)?));
        parsed.map_err(|error| InvalidImage::Malformed(name.into(), error))
    }

    fn layer(&self, name: &str, diff_id: &str) -> Result<Layer, InvalidImage> {
        let extent = self.find(name)?;
        // The format does not say whether a layer is compressed. Docker's may be either, and crane's are.
        let damaged = |error| InvalidImage::Damaged(name.into(), error);
        let mut content = self.read(extent).map_err(damaged)?;
        let is_gzipped = content.fill_buf().map_err(damaged)?.starts_with(&GZIP_MAGIC);
        let found = if is_gzipped { digest(MultiGzDecoder::new(content)) } else { digest(content) }.map_err(damaged)?;
        if found != diff_id {
            return Err(InvalidImage::WrongDigest { name: name.into(), diff_id: diff_id.into() });
        }
        Ok(Layer { diff_id: found, is_gzipped, extent })
    }
}

/// Docker stores a layer that occurs twice as a link to the first.
fn list(file: &File) -> io::Result<HashMap<PathBuf, Extent>> {
    let (mut members, mut links) = (HashMap::new(), Vec::new());
    for entry in tar::Archive::new(file).entries_with_seek()? {
        let entry = entry?;
        let (name, kind) = (normalise(&entry.path()?), entry.header().entry_type());
        if kind.is_file() {
            members.insert(name, Extent { start: entry.raw_file_position(), size: entry.size() });
        } else if let Some(target) = entry.link_name()? {
            let target = if kind.is_symlink() { name.with_file_name(target.as_os_str()) } else { target.into() };
            links.push((name, normalise(&target)));
        }
    }
    for (name, target) in links {
        members.extend(members.get(&target).copied().map(|extent| (name, extent)));
    }
    Ok(members)
}

fn normalise(path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    for component in path.components() {
        match component {
            Component::Normal(name) => normal.push(name),
            Component::ParentDir => drop(normal.pop()),
            _ => {}
        }
    }
    normal
}
