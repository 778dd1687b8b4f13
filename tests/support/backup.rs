//! What a backup tool does to objects, and what an earlier release or a crash leaves in a record.

use std::io::Write;

use k8s_openapi::ByteString;
use serde_json::{Value, json};

use super::Cluster;

const DATA_KEY: &str = "record.json.gz";

impl Cluster {
    /// The manifest that restores an object: with its annotations and finalizers, and with no UID or status.
    pub fn back_up(&self, object: &Value) -> Value {
        let mut backup = self.get(object);
        let is_kept = |key: &str| ["name", "namespace", "labels", "annotations", "finalizers"].contains(&key);
        backup["metadata"].as_object_mut().unwrap().retain(|key, _| is_kept(key));
        backup.as_object_mut().unwrap().remove("status");
        backup
    }

    /// Takes an object away behind the back of a provider that is down, and returns its backup.
    pub fn lose(&self, object: &Value) -> Value {
        let backup = self.back_up(object);
        self.patch(object, json!({"metadata": {"finalizers": null}}));
        self.delete(object);
        self.gone(object);
        backup
    }

    pub fn record_content(&self, object: &Value) -> Value {
        let zipped: ByteString = serde_json::from_value(self.record(object)["data"][DATA_KEY].take()).unwrap();
        serde_json::from_reader(flate2::read::GzDecoder::new(&zipped.0[..])).unwrap()
    }

    pub fn edit_record(&self, object: &Value, edit: impl FnOnce(&mut Value)) {
        let mut content = self.record_content(object);
        edit(&mut content);
        let mut zipper = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        zipper.write_all(content.to_string().as_bytes()).unwrap();
        self.patch(&self.record(object), json!({"data": {DATA_KEY: ByteString(zipper.finish().unwrap())}}));
    }

    /// Runs the first kubectl command of a message.
    #[track_caller]
    pub fn follow(&self, message: &str) {
        let command = message.split_once("kubectl ").unwrap().1.lines().next().unwrap();
        self.kubectl(&shlex::split(command).unwrap().iter().map(String::as_str).collect::<Vec<_>>());
    }
}
