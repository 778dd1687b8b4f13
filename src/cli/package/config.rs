//! An image's configuration. Fields that a package does not change pass through as they are.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

/// A tarball has no place for a layer's annotations, so `crossplane xpkg push` makes them from such labels.
const LAYER_LABEL: &str = "io.crossplane.xpkg:";

#[derive(Deserialize, Serialize)]
pub(super) struct Config {
    architecture: String,
    os: String,
    config: Option<Process>,
    rootfs: RootFs,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    history: Option<Vec<Value>>,
    #[serde(flatten)]
    rest: Map<String, Value>,
}

#[derive(Default, Deserialize, Serialize)]
struct Process {
    #[serde(rename = "Labels")]
    labels: Option<BTreeMap<String, String>>,
    #[serde(flatten)]
    rest: Map<String, Value>,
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
            rest: Map::new(),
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
