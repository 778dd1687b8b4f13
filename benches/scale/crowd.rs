//! Makes many objects quickly, and counts what the provider asks for.

use std::fs::File;
use std::io::{BufRead, BufReader, Seek, SeekFrom};

use futures::{StreamExt, stream};
use kube::api::PostParams;
use serde_json::{Value, json};

use crate::support::World;

const CONNECTIONS: usize = 16;

/// Returns the objects as they were stored, in the order given.
pub fn create_all(world: &World, objects: impl Iterator<Item = Value>) -> Vec<Value> {
    let creations = stream::iter(objects).map(|object| async move {
        let (api, object) = (world.api(&object), serde_json::from_value(object).unwrap());
        let mut created = api.create(&PostParams::default(), &object).await.unwrap();
        created.metadata.managed_fields = None;
        json!(created)
    });
    world.runtime.block_on(creations.buffered(CONNECTIONS).collect())
}

/// The provider's requests from a moment on.
pub struct Audit(BufReader<File>);

#[derive(Default)]
pub struct Requests {
    /// With those that renew the Lease.
    pub all: usize,
    /// Without them; each as its verb and resource.
    pub writes: Vec<String>,
}

impl Audit {
    pub fn from_now(world: &World) -> Self {
        let mut log = File::open(world.sandbox().audit_log()).unwrap();
        log.seek(SeekFrom::End(0)).unwrap();
        Self(BufReader::new(log))
    }

    pub fn requests(self, world: &World) -> Requests {
        use std::os::unix::fs::MetadataExt;
        // The API server may have moved on to a new file.
        let current = File::open(world.sandbox().audit_log()).unwrap();
        let is_rotated = current.metadata().unwrap().ino() != self.0.get_ref().metadata().unwrap().ino();
        let lines = self.0.lines().chain(is_rotated.then(|| BufReader::new(current).lines()).into_iter().flatten());
        let mut requests = Requests::default();
        for event in lines.filter_map(|line| serde_json::from_str::<Value>(&line.unwrap()).ok()) {
            let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
            let (verb, object) = (text(&event["verb"]), &event["objectRef"]);
            // A watch is logged when it starts, and again when it ends.
            requests.all += usize::from(verb != "watch" || event["stage"] == "ResponseStarted");
            if !["get", "list", "watch"].contains(&verb.as_str()) && object["resource"] != "leases" {
                let write = format!("{verb} {} {}", text(&object["resource"]), text(&object["subresource"]));
                requests.writes.push(write.trim_end().into());
            }
        }
        requests
    }
}
