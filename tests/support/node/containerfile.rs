//! Finale's own image, which buildah builds from `package/image/Containerfile` around the binary under test.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::SystemTime;

use serde_json::Value;
use sha2::{Digest, Sha256};

use super::super::debian::isolated;
use super::super::{World, output_of};
use super::cache;
use super::images::{FINALE, Image, slim};

const BUILD: &str = include_str!("build.sh");
const SOURCE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/package/image");
const BINARY: &str = env!("CARGO_BIN_EXE_finale");

static IMAGE: LazyLock<Image> = LazyLock::new(build);

impl World {
    /// [`World::on_node`], with the image [`FINALE`] too.
    pub fn on_node_with_finale() -> Self {
        Self::on_node_with(std::slice::from_ref(&*IMAGE))
    }
}

fn build() -> Image {
    let (buildah, base) = (cache::built("buildah", include_str!("buildah.sh"), &[]), slim());
    let store = base.with_added_extension("images");
    let _lock = cache::lock(&store);
    let note = store.join(format!("finale-{}.json", digest_of_inputs()));
    if !note.exists() {
        output_of(isolated(BUILD, &[]).args([&buildah, &base, &store]).args([SOURCE, BINARY]).arg(&note));
    }
    File::open(&note).unwrap().set_modified(SystemTime::now()).unwrap();
    let mut note = read(&note);
    Image { name: FINALE, layers: layers(&store, &note["FromImageID"]), config: note["OCIv1"]["config"].take() }
}

fn digest_of_inputs() -> String {
    let mut inputs: Vec<_> = fs::read_dir(SOURCE).unwrap().map(|entry| entry.unwrap().path()).collect();
    inputs.sort();
    let mut digest = Sha256::new_with_prefix(BUILD);
    inputs.iter().chain([&BINARY.into()]).for_each(|file| digest.update(fs::read(file).unwrap()));
    hex::encode(&digest.finalize()[..8])
}

/// The folders in which the store keeps an image's layers, the lowest first.
fn layers(store: &Path, image: &Value) -> Vec<PathBuf> {
    let [images, layers] = ["overlay-images/images.json", "overlay-layers/layers.json"].map(|it| read(&store.join(it)));
    let field = |list: &Value, id: &str, key: &str| {
        let entry = list.as_array().unwrap().iter().find(|entry| entry["id"] == id).unwrap();
        entry[key].as_str().map(str::to_owned)
    };
    let ids =
        std::iter::successors(field(&images, image.as_str().unwrap(), "layer"), |id| field(&layers, id, "parent"));
    let mut folders: Vec<_> = ids.map(|id| store.join("overlay").join(id).join("diff")).collect();
    folders.reverse();
    folders
}

fn read(file: &Path) -> Value {
    serde_json::from_slice(&fs::read(file).unwrap()).unwrap()
}
