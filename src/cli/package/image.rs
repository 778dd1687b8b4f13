//! How a `docker save` tarball describes an image.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Read};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use sha2::{Digest, Sha256};

pub(super) const MANIFEST: &str = "manifest.json";
/// A tarball has no place for a layer's annotations, so `crossplane xpkg push` makes them from such labels.
const LAYER_LABEL: &str = "io.crossplane.xpkg:";

/// One of the images that [`MANIFEST`] lists: the names of its members.
#[derive(Deserialize, Serialize)]
#[serde(rename_all = "PascalCase")]
pub(super) struct Manifest {
    pub config: String,
    pub layers: Vec<String>,
}

/// Fields that a package does not change pass through as they are.
#[derive(Deserialize, Serialize)]
pub(super) struct Config {
    architecture: String,
    os: String,
    config: Option<Process>,
    rootfs: RootFs,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    history: Option<Vec<Value>>,
    #[serde(flatten)]
    other_fields: Map<String, Value>,
}

#[derive(Default, Deserialize, Serialize)]
struct Process {
    #[serde(rename = "Labels")]
    labels: Option<BTreeMap<String, String>>,
    #[serde(flatten)]
    other_fields: Map<String, Value>,
}

#[derive(Deserialize, Serialize)]
struct RootFs {
    r#type: String,
    diff_ids: Vec<String>,
}

impl Config {
    /// An image without layers. Its platform is fixed, so that every machine builds the same bytes.
    pub fn empty() -> Self {
        Self {
            architecture: "amd64".into(),
            os: "linux".into(),
            config: None,
            rootfs: RootFs { r#type: "layers".into(), diff_ids: Vec::new() },
            history: None,
            other_fields: Map::new(),
        }
    }

    /// The digests of the layers when uncompressed, lowest first.
    pub fn diff_ids(&self) -> &[String] {
        &self.rootfs.diff_ids
    }

    /// Puts the package's layer on top. `digest` is that of its compressed form.
    pub fn add_package_layer(&mut self, diff_id: &str, digest: &str) {
        self.rootfs.diff_ids.push(diff_id.into());
        if let Some(history) = self.history.as_mut().filter(|history| !history.is_empty()) {
            history.push(json!({"created_by": "finale package"}));
        }
        let labels = self.config.get_or_insert_default().labels.get_or_insert_default();
        // An image built from an earlier package inherits its label, and Crossplane refuses two base layers.
        labels.retain(|label, _| !label.starts_with(LAYER_LABEL));
        labels.insert(format!("{LAYER_LABEL}{digest}"), "base".into());
    }
}

/// The digest by which images name content.
pub(super) fn digest(content: impl Read) -> io::Result<String> {
    let (mut content, mut hash) = (BufReader::new(content), Sha256::new());
    loop {
        let chunk = content.fill_buf()?;
        let length = chunk.len();
        if length == 0 {
            return Ok(format!("sha256:{}", hex::encode(hash.finalize())));
        }
        hash.update(chunk);
        content.consume(length);
    }
}
