//! All that one test has: a cluster, a namespace, and a folder that stands for the outside world.

use std::path::PathBuf;
use std::process::Command;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::{Value, json};
use tempfile::TempDir;

use super::cluster::CRDS;
use super::{Cluster, Node, ProviderProcess, merged, resource};

pub const CLUSTER_API: &str = "ansible.crossplane.io/v1alpha1";
pub const NAMESPACED_API: &str = "ansible.m.crossplane.io/v1alpha1";
/// A playbook that tells what ran, and can be held or made to fail. Tasks may be appended to it.
pub const JOURNALLED: &str = include_str!("journalled.yml");

/// Prints all that is in the working directory.
pub const TREE: &str = r"find . -printf '%p %y %m %l\n' | sort; find . -type f | sort | xargs -r grep -Hb '' || true";

pub struct World {
    /// First, so that it ends before its cluster and its folder.
    pub(super) node: Option<Node>,
    cluster: Cluster,
    folder: TempDir,
    grants: Mutex<Vec<Value>>,
    /// The outside world. Playbooks have it as the variable `dir`.
    pub dir: PathBuf,
    pub namespace: String,
}

impl std::ops::Deref for World {
    type Target = Cluster;

    fn deref(&self) -> &Cluster {
        &self.cluster
    }
}

impl std::ops::DerefMut for World {
    fn deref_mut(&mut self) -> &mut Cluster {
        &mut self.cluster
    }
}

impl World {
    /// No provider runs yet. The configurations called `default` exist, and have no credentials or variables.
    pub fn new() -> Self {
        Self::in_cluster(Cluster::lease())
    }

    pub(super) fn in_cluster(cluster: Cluster) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let (dir, namespace) = (folder.path().join("outside"), Self::unique("test"));
        std::fs::create_dir(&dir).unwrap();
        cluster.create(resource("v1", "Namespace", None, &namespace, json!({})));
        cluster.create(resource(CLUSTER_API, "ProviderConfig", None, "default", json!({"spec": {}})));
        let shared = json!({"spec": cluster.confined_if_possible(json!({}))});
        cluster.create(resource(NAMESPACED_API, "ClusterProviderConfig", None, "default", shared));
        Self { node: None, cluster, folder, grants: Mutex::default(), dir, namespace }
    }

    pub fn unique(prefix: &str) -> String {
        static COUNT: AtomicUsize = AtomicUsize::new(0);
        format!("{prefix}-{}", COUNT.fetch_add(1, Ordering::Relaxed))
    }

    /// A new folder beside the outside world, for repositories and the like.
    pub fn scratch(&self, name: &str) -> PathBuf {
        let path = self.folder.path().join(Self::unique(name));
        std::fs::create_dir(&path).unwrap();
        path
    }

    /// Starts the provider. It runs until the value is dropped.
    #[must_use]
    pub fn start(&self, flags: &[&str]) -> ProviderProcess {
        self.start_with(|command| {
            command.args(flags);
        })
    }

    #[must_use]
    pub fn start_with(&self, adjust: impl FnOnce(&mut Command)) -> ProviderProcess {
        ProviderProcess::start(&self.cluster, &self.scratch("home"), &[], adjust)
    }

    /// Kills a provider, and lets the next one start at once.
    pub fn crash(&self, mut provider: ProviderProcess) {
        provider.kill();
        self.expire_leases();
    }

    /// A cluster-scoped AnsibleRun of a playbook, with `for_provider` laid over it.
    pub fn manifest(&self, playbook: &str, for_provider: Value) -> Value {
        let base = json!({"playbookInline": Some(playbook).filter(|text| !text.is_empty()), "vars": {"dir": self.dir}});
        resource(
            CLUSTER_API,
            "AnsibleRun",
            None,
            &Self::unique("run"),
            json!({"spec": {"forProvider": merged(base, for_provider)}}),
        )
    }

    /// The same, namespaced.
    pub fn namespaced_manifest(&self, playbook: &str, for_provider: Value) -> Value {
        let scope = json!({"apiVersion": NAMESPACED_API, "metadata": {"namespace": self.namespace}});
        merged(self.manifest(playbook, for_provider), scope)
    }

    pub fn run(&self, playbook: &str, for_provider: Value) -> Value {
        self.create(self.manifest(playbook, for_provider))
    }

    pub fn secret(&self, data: Value) -> Value {
        self.create(resource(
            "v1",
            "Secret",
            Some(&self.namespace),
            &Self::unique("secret"),
            json!({"stringData": data}),
        ))
    }

    /// Waits for a Secret of the test's namespace, and returns the text under a key.
    pub fn secret_value(&self, name: &str, key: &str) -> String {
        let secret = resource("v1", "Secret", Some(&self.namespace), name, json!({}));
        let encoded = super::eventually("the Secret has the key", || self.get(&secret)["data"].get(key).cloned());
        String::from_utf8(serde_json::from_value::<k8s_openapi::ByteString>(encoded).unwrap().0).unwrap()
    }

    /// Gives a subject, or else the provider, more rights for this test. Returns the binding.
    pub fn grant(&self, subject: Option<Value>, rules: Value) -> Value {
        let (rbac, name) = ("rbac.authorization.k8s.io/v1", Self::unique("grant"));
        self.create(resource(rbac, "ClusterRole", None, &name, json!({ "rules": rules })));
        let subject = subject.unwrap_or(json!({"kind": "User", "name": "provider"}));
        let body = json!({"roleRef": {"kind": "ClusterRole", "name": name}, "subjects": [subject]});
        let binding = self.create(resource(rbac, "ClusterRoleBinding", None, &name, body));
        self.grants.lock().unwrap().push(binding.clone());
        binding
    }

    /// A Python from which the probe's answer never comes, as from one that is too old for it.
    pub fn python_without_probe(&self) -> PathBuf {
        let path = self.dir.join("python-without-probe");
        std::fs::write(
            &path,
            "#!/bin/sh\npython3 \"$@\" | sed 's/<finale-.*//; s/\"finale_footprint\": \"[^\"]*\", //'\n",
        )
        .unwrap();
        std::fs::set_permissions(&path, std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
        path
    }

    pub fn has(&self, name: &str) -> bool {
        self.dir.join(name).symlink_metadata().is_ok()
    }

    /// The text of a file of the outside world, or nothing.
    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.dir.join(name)).unwrap_or_default()
    }

    pub fn write(&self, name: &str, text: &str) {
        std::fs::write(self.dir.join(name), text).unwrap();
    }

    pub fn remove(&self, name: &str) {
        std::fs::remove_file(self.dir.join(name)).unwrap();
    }

    /// Runs a shell script in the outside world, and returns what it prints.
    #[track_caller]
    pub fn shell(&self, script: &str) -> String {
        let ran = Command::new("sh").args(["-ec", script]).current_dir(&self.dir).output().unwrap();
        assert!(ran.status.success(), "{script}: {}", String::from_utf8_lossy(&ran.stderr));
        String::from_utf8(ran.stdout).unwrap()
    }

    /// All that is in a folder of the outside world: each path with its type, mode and target, and each line.
    pub fn tree(&self, folder: &str) -> String {
        self.shell(&format!("cd {folder}; {TREE}"))
    }

    /// What [`JOURNALLED`] has noted.
    pub fn journal(&self) -> Vec<String> {
        self.read("journal").lines().map(Into::into).collect()
    }

    /// How many real runs of [`JOURNALLED`] have begun with a state.
    pub fn runs(&self, state: &str) -> usize {
        self.journal().iter().filter(|line| line.starts_with(state)).count()
    }
}

/// Leaves the sandbox without anything that the next test's provider would act on.
impl Drop for World {
    fn drop(&mut self) {
        if self.node.is_some() && std::thread::panicking() {
            self.describe_pods();
        }
        let kinds =
            CRDS.iter().map(|crd| (format!("{}/{}", crd.spec.group, crd.spec.versions[0].name), &crd.spec.names.kind));
        for object in kinds.flat_map(|(api, kind)| self.list(&api, kind, None, &Default::default())) {
            if std::thread::panicking() && !object["status"]["conditions"].is_null() {
                eprintln!("--- {}\n{:#}", object["metadata"]["name"], object["status"]);
            }
            self.patch(&object, json!({"metadata": {"finalizers": null}}));
            self.delete(&object);
        }
        self.records().iter().chain(self.grants.lock().unwrap().iter()).for_each(|object| self.delete(object));
        self.expire_leases();
    }
}
