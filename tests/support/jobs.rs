//! Worlds whose runs take place in Jobs.

use kube::api::ListParams;
use serde_json::{Value, json};

use super::{NAMESPACED_API, World, eventually, images, merged, resource};

impl World {
    /// On a node, with the rights for Jobs. A namespaced run with the default configuration sees the outside world.
    pub fn with_jobs() -> Self {
        let world = Self::on_node();
        world.grant_jobs();
        let template = json!({"spec": {"volumes": [world.claimed_volume()], "containers": [{"volumeMounts": [world.volume_mount()]}]}});
        world.edit_runner(json!({"image": images::ANSIBLE, "podTemplate": template}));
        world
    }

    pub fn grant_jobs(&self) {
        let all: Vec<Value> = serde_saphyr::from_multiple(include_str!("../../package/rbac-jobs.yaml")).unwrap();
        self.grant(None, all[0]["rules"].clone());
    }

    pub fn default_config(&self) -> Value {
        self.get(&resource(NAMESPACED_API, "ClusterProviderConfig", None, "default", json!({})))
    }

    pub fn edit_runner(&self, patch: Value) {
        self.patch(&self.default_config(), json!({"spec": {"runner": patch}}));
    }

    pub fn run_in_job(&self, playbook: &str, for_provider: Value) -> Value {
        self.create(self.namespaced_manifest(playbook, for_provider))
    }

    /// A run and its namespaced ProviderConfig, which has `spec` laid over the default one's runner.
    pub fn tenants_run(&self, playbook: &str, for_provider: Value, spec: Value) -> (Value, Value) {
        let (name, runner) = (Self::unique("config"), self.default_config()["spec"]["runner"].take());
        let spec = json!({"spec": merged(json!({"runner": runner}), spec)});
        let config = self.create(resource(NAMESPACED_API, "ProviderConfig", Some(&self.namespace), &name, spec));
        let reference = json!({"spec": {"providerConfigRef": {"kind": "ProviderConfig", "name": name}}});
        (self.create(merged(self.namespaced_manifest(playbook, for_provider), reference)), config)
    }

    pub fn jobs(&self) -> Vec<Value> {
        self.list("batch/v1", "Job", None, &ListParams::default())
    }

    /// The pod of an object's Job, once there is one that is not on its way out.
    pub fn pod_of(&self, object: &Value) -> Value {
        eventually("it has a pod", || {
            let job = self.get(object)["status"]["atProvider"]["job"].as_str()?.to_owned();
            let pods = self.list("v1", "Pod", None, &ListParams::default().labels(&format!("job-name={job}")));
            pods.into_iter().find(|pod| pod["metadata"]["deletionTimestamp"].is_null())
        })
    }

    /// How many Jobs the provider has made.
    pub fn jobs_created(&self) -> usize {
        let is_one = |it: &&Value| it["objectRef"]["resource"] == "jobs" && it["responseStatus"]["code"] == 201;
        self.provider_requests().iter().filter(is_one).count()
    }
}
