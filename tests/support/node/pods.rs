//! The pods of a world with a node, and volumes that show them the outside world.

use kube::api::{ListParams, LogParams};
use serde_json::{Value, json};

use super::super::{World, eventually, resource};

impl World {
    /// A volume called `outside`, which is [`World::dir`] as a path of the node.
    pub fn host_volume(&self) -> Value {
        json!({"name": "outside", "hostPath": {"path": self.dir, "type": "Directory"}})
    }

    /// The same as a bound claim in the test's namespace, which Pod Security allows.
    pub fn claimed_volume(&self) -> Value {
        self.claimed_volume_in(&self.namespace)
    }

    pub fn claimed_volume_in(&self, namespace: &str) -> Value {
        let (name, size) = (Self::unique("outside"), json!({"storage": "1Gi"}));
        let here = json!({"matchExpressions": [{"key": "kubernetes.io/hostname", "operator": "Exists"}]});
        let volume = json!({
            "accessModes": ["ReadWriteMany"],
            "capacity": size,
            "local": {"path": self.dir},
            "nodeAffinity": {"required": {"nodeSelectorTerms": [here]}},
        });
        let volume = self.create(resource("v1", "PersistentVolume", None, &name, json!({ "spec": volume })));
        // A claim that comes too early is looked at again only after 15 s.
        eventually("the volume is available", || self.get(&volume)["status"]["phase"] == "Available");
        let claim = json!({"accessModes": ["ReadWriteMany"], "resources": {"requests": size}, "volumeName": name});
        let claim = resource("v1", "PersistentVolumeClaim", Some(namespace), &name, json!({ "spec": claim }));
        let claim = self.create(claim);
        eventually("the claim is bound", || self.get(&claim)["status"]["phase"] == "Bound");
        json!({"name": "outside", "persistentVolumeClaim": {"claimName": name}})
    }

    /// Mounts either volume at the path that it has on this machine, so that the variable `dir` holds in the pod too.
    pub fn volume_mount(&self) -> Value {
        json!({"name": "outside", "mountPath": self.dir})
    }

    pub fn pods(&self, namespace: &str) -> Vec<Value> {
        self.list("v1", "Pod", Some(namespace), &ListParams::default())
    }

    /// What a pod's only container has printed, or why that cannot be read.
    pub fn pod_log(&self, pod: &Value) -> String {
        let [namespace, name] = ["namespace", "name"].map(|key| pod["metadata"][key].as_str().unwrap());
        let pods = kube::Api::<k8s_openapi::api::core::v1::Pod>::namespaced(self.client.clone(), namespace);
        self.runtime.block_on(pods.logs(name, &LogParams::default())).unwrap_or_else(|error| error.to_string())
    }

    /// Runs a shell script in a pod, and returns what it printed.
    #[track_caller]
    pub fn exec(&self, pod: &Value, script: &str) -> String {
        let [namespace, name] = ["namespace", "name"].map(|key| pod["metadata"][key].as_str().unwrap());
        self.kubectl(&["exec", "--namespace", namespace, name, "--", "sh", "-ec", script])
    }

    /// For a test that fails.
    pub(in super::super) fn describe_pods(&self) {
        self.node().rejoin();
        for event in self.list("v1", "Event", None, &ListParams::default().fields("type=Warning")) {
            eprintln!("--- {}: {}", event["involvedObject"]["name"], event["message"]);
        }
        for pod in self.list("v1", "Pod", None, &ListParams::default()) {
            let (name, containers) = (&pod["metadata"]["name"], &pod["status"]["containerStatuses"]);
            eprintln!("--- pod {name}: {containers}\n{}", super::end_of(&self.pod_log(&pod)));
        }
    }
}

/// Of a pod or a node.
pub fn is_ready(object: &Value) -> bool {
    let mut conditions = object["status"]["conditions"].as_array().into_iter().flatten();
    conditions.any(|condition| condition["type"] == "Ready" && condition["status"] == "True")
}
