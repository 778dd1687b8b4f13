//! An installed instance. No kubelet runs here, so a test starts the provider as the Deployment would.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use kube::api::ListParams;
use serde_json::{Value, json};

use super::{ProviderProcess, World, resource};

pub const IMAGE: &str = "registry.example/finale:v1";
pub const RBAC: &str = "rbac.authorization.k8s.io/v1";

pub struct Outcome {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Outcome {
    #[track_caller]
    pub fn succeeded(self) -> String {
        assert_eq!(self.code, Some(0), "{}{}", self.stdout, self.stderr);
        self.stdout
    }

    #[track_caller]
    pub fn failed(self, code: i32, words: &str) -> Self {
        assert!(self.code == Some(code) && self.stderr.contains(words), "{:?}: {}", self.code, self.stderr);
        self
    }
}

pub fn finale(kubeconfig: &Path, words: &[&str]) -> Outcome {
    outcome(Command::new(env!("CARGO_BIN_EXE_finale")).args(words), kubeconfig)
}

/// The folder of Helm, and of what checks the workflows.
pub static RELEASE_TOOLS: LazyLock<PathBuf> = LazyLock::new(|| {
    let packages = ["kubernetes-helm=4.2.0", "actionlint=1.7.12", "shellcheck=0.11.0"];
    let installing = finale::sandbox::conda_environment("release", &packages);
    tokio::runtime::Runtime::new().unwrap().block_on(installing).unwrap().join("bin")
});

pub fn helm(kubeconfig: &Path, words: &[&str]) -> Outcome {
    let home = tempfile::tempdir().unwrap();
    outcome(Command::new(RELEASE_TOOLS.join("helm")).args(words).env_clear().env("HOME", home.path()), kubeconfig)
}

fn outcome(command: &mut Command, kubeconfig: &Path) -> Outcome {
    command.env("KUBECONFIG", kubeconfig).env_remove("KUBERNETES_SERVICE_HOST");
    let output = command.env_remove("HTTPS_PROXY").env_remove("https_proxy").output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Outcome { code: output.status.code(), stdout: text(output.stdout), stderr: text(output.stderr) }
}

/// An instance that may be installed. Dropping it uninstalls it, since the next test gets the same cluster.
pub struct Instance<'a> {
    pub world: &'a World,
    pub namespace: String,
}

impl<'a> Instance<'a> {
    pub fn new(world: &'a World, namespace: &str) -> Self {
        Self { world, namespace: namespace.into() }
    }

    pub fn install(&self, flags: &[&str]) -> Outcome {
        self.install_as(self.world.sandbox().kubeconfig(), flags)
    }

    pub fn install_as(&self, kubeconfig: &Path, flags: &[&str]) -> Outcome {
        finale(kubeconfig, &[&["install", "--image", IMAGE, "--namespace", &self.namespace], flags].concat())
    }

    pub fn uninstall(&self, flags: &[&str]) -> Outcome {
        finale(self.world.sandbox().kubeconfig(), &[&["uninstall", "--namespace", &self.namespace], flags].concat())
    }

    pub fn deployment(&self) -> Value {
        self.world.get(&resource("apps/v1", "Deployment", Some(&self.namespace), "finale", json!({})))
    }

    /// All that carries its label, as "Kind namespace/name".
    pub fn parts(&self) -> Vec<String> {
        let ours = ListParams::default().labels(&format!("app.kubernetes.io/instance={}", self.namespace));
        let rbac = ["ClusterRole", "ClusterRoleBinding", "Role", "RoleBinding"].map(|kind| (RBAC, kind));
        let kinds = rbac.into_iter().chain([("v1", "ServiceAccount"), ("apps/v1", "Deployment")]);
        let shown = |part: Value| {
            let text = |pointer| part.pointer(pointer).and_then(Value::as_str).unwrap_or_default();
            format!("{} {}/{}", text("/kind"), text("/metadata/namespace"), text("/metadata/name"))
        };
        kinds.flat_map(|(api, kind)| self.world.list(api, kind, None, &ours)).map(shown).collect()
    }

    /// The provider, with the Deployment's arguments and a token of its ServiceAccount.
    pub fn start(&self) -> ProviderProcess {
        let pod = &self.deployment()["spec"]["template"]["spec"];
        let container = &pod["containers"][0];
        let kubeconfig = kubeconfig_of(self.world, &self.namespace, pod["serviceAccountName"].as_str().unwrap());
        self.world.start_with(|command| {
            command.args(container["args"].as_array().unwrap().iter().map(|arg| arg.as_str().unwrap()));
            command.env("KUBECONFIG", kubeconfig).env_remove("POD_NAMESPACE");
            for variable in container["env"].as_array().unwrap() {
                let is_own = variable["valueFrom"]["fieldRef"]["fieldPath"] == "metadata.namespace";
                let value = if is_own { &self.namespace } else { variable["value"].as_str().unwrap() };
                command.env(variable["name"].as_str().unwrap(), value);
            }
        })
    }

    /// The requests of its ServiceAccount that RBAC has refused, as "verb path".
    pub fn refused_requests(&self) -> Vec<String> {
        let requests = self.world.requests_of(&format!("system:serviceaccount:{}:finale", self.namespace));
        assert!(!requests.is_empty(), "the audit log leaves the account out");
        let refused = requests.iter().filter(|it| it["annotations"]["authorization.k8s.io/decision"] == "forbid");
        refused.map(|it| format!("{} {}", it["verb"], it["requestURI"]).replace('"', "")).collect()
    }

    /// Whether its ServiceAccount may do something in a namespace or, with none, in all.
    pub fn may(&self, verb: &str, group: &str, what: &str, namespace: Option<&str>) -> bool {
        is_allowed(self.world, &format!("{}:finale", self.namespace), verb, group, what, namespace)
    }
}

impl Drop for Instance<'_> {
    fn drop(&mut self) {
        let outcome = self.uninstall(&["--force"]);
        assert!(outcome.code == Some(0) || std::thread::panicking(), "{}", outcome.stderr);
    }
}

pub fn is_allowed(world: &World, account: &str, verb: &str, group: &str, what: &str, namespace: Option<&str>) -> bool {
    let request = json!({"verb": verb, "group": group, "resource": what, "namespace": namespace});
    world.is_allowed(&json!({"user": format!("system:serviceaccount:{account}"), "resourceAttributes": request}))
}

pub fn kubeconfig_of(world: &World, namespace: &str, account: &str) -> PathBuf {
    let mut config: Value = serde_json::from_slice(&std::fs::read(world.sandbox().kubeconfig()).unwrap()).unwrap();
    config["users"][0]["user"]["token"] = world.kubectl(&["create", "token", "-n", namespace, account]).trim().into();
    let file = world.scratch("account").join("kubeconfig");
    std::fs::write(&file, config.to_string()).unwrap();
    file
}

pub fn new_namespace(world: &World) -> String {
    let name = World::unique("other");
    world.create(resource("v1", "Namespace", None, &name, json!({})));
    name
}

#[track_caller]
pub fn assert_never_refused(mut provider: ProviderProcess) {
    assert!(provider.terminate().success());
    let log = provider.log();
    assert!(!log.to_lowercase().contains("forbidden") && !log.contains("cannot "), "{log}");
}
