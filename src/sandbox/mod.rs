//! A throwaway control plane on loopback, for `finale rehearse`, tests and benchmarks.
//!
//! It is a real etcd, kube-apiserver and kube-controller-manager, with ansible-core beside them.

mod bootstrap;
mod conda;
mod error;
mod folder;
mod reaper;
mod servers;
mod tools;

use std::ffi::{OsStr, OsString};
use std::net::Ipv4Addr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use kube::config::{KubeConfigOptions, Kubeconfig};
use kube::{Client, Config};

pub use conda::conda_environment;
pub use error::Error;
use folder::Folder;
pub(crate) use folder::PROVIDER_USER;
use reaper::Reaper;

/// The provider's namespace, which every sandbox has.
pub const NAMESPACE: &str = "finale-system";

/// The address of the Service `kubernetes`. The API server's certificate is good for it, so a test can add a node.
pub const SERVICE_ADDRESS: Ipv4Addr = Ipv4Addr::new(10, 0, 0, 1);

/// Generous, since several sandboxes may boot at once on a small machine.
const BOOT_LIMIT: Duration = Duration::from_secs(120);
const POLL: Duration = Duration::from_millis(50);

/// A running control plane. Its processes and files go when it is dropped, or when this process dies.
///
/// It belongs to no async runtime, so several may share it.
pub struct Sandbox {
    reaper: Reaper,
    folder: Folder,
    path: OsString,
}

impl Sandbox {
    /// Boots a control plane that serves `crds`, after installing the tools that this machine lacks.
    pub async fn start(crds: &[CustomResourceDefinition]) -> Result<Self, Error> {
        let path = tools::path().await?;
        let port = servers::Port::reserve()?;
        let folder = Folder::create()?;
        let reaper = Reaper::new(&folder.root)?;
        folder.write_credentials(port.number)?;
        let mut sandbox = Self { reaper, folder, path };
        let client = sandbox.client().await?;

        sandbox.serve(servers::etcd())?;
        sandbox.serve(servers::api_server(port.number))?;
        sandbox.wait_until("the API server is ready", || servers::is_ready(&client)).await?;
        bootstrap::install(&client, crds).await?;
        sandbox.wait_until("the CRDs are served", || bootstrap::are_served(&client, crds)).await?;
        // Last, because the garbage collector looks for new kinds only every 30 s.
        sandbox.serve(servers::controller_manager())?;
        Ok(sandbox)
    }

    /// A new admin client, for the calling runtime.
    pub async fn client(&self) -> Result<Client, Error> {
        let kubeconfig = Kubeconfig::read_from(self.kubeconfig()).map_err(Error::cannot("read the kubeconfig"))?;
        let config = Config::from_custom_kubeconfig(kubeconfig, &KubeConfigOptions::default()).await;
        let mut config = config.map_err(Error::cannot("load the kubeconfig"))?;
        // HTTPS_PROXY cannot lead to this machine's loopback.
        config.proxy_url = None;
        Client::try_from(config).map_err(Error::cannot("make a client"))
    }

    /// The kubeconfig of an admin.
    pub fn kubeconfig(&self) -> &Path {
        &self.folder.admin_kubeconfig
    }

    /// The kubeconfig of the user `provider`, who has only what Crossplane grants a provider.
    pub fn provider_kubeconfig(&self) -> &Path {
        &self.folder.provider_kubeconfig
    }

    /// The requests of the user `provider`: one JSON audit event a line, at the level Metadata.
    pub fn audit_log(&self) -> &Path {
        &self.folder.audit_log
    }

    /// A PATH under which ansible-playbook and kubectl are found.
    pub fn path(&self) -> &OsStr {
        &self.path
    }

    /// A private folder that goes with the sandbox.
    pub fn folder(&self) -> &Path {
        &self.folder.root
    }

    /// Starts a process, under [`Self::path`], that dies with the sandbox.
    pub fn spawn(&mut self, name: &str, mut command: Command) -> Result<(), Error> {
        command.env("PATH", &self.path);
        self.reaper.spawn(name, command, &self.log(name))
    }

    /// The file that gets the stderr of a process, such as `kube-apiserver`.
    pub fn log(&self, name: &str) -> PathBuf {
        self.folder().join(format!("{name}.log"))
    }

    /// Sends SIGTERM to a process, and gives it `grace` to exit.
    pub async fn stop(&mut self, name: &str, grace: Duration) {
        let deadline = Instant::now() + grace;
        self.reaper.terminate(name);
        while self.reaper.running(name).is_some() && Instant::now() < deadline {
            tokio::time::sleep(POLL).await;
        }
    }

    /// Has the garbage collector learn of new CRDs now. It would take up to 30 s by itself.
    pub(crate) fn restart_controllers(&mut self) -> Result<(), Error> {
        let controllers = servers::controller_manager();
        self.reaper.discard(&controllers.get_program().display().to_string());
        self.serve(controllers)
    }

    /// Fails, with the end of its log, if one of the sandbox's processes has exited.
    pub fn check(&mut self) -> Result<(), Error> {
        self.reaper.check()
    }

    fn serve(&mut self, mut server: Command) -> Result<(), Error> {
        server.current_dir(self.folder());
        let name = server.get_program().display().to_string();
        self.spawn(&name, server)
    }

    async fn wait_until<F>(&mut self, goal: &'static str, is_reached: impl Fn() -> F) -> Result<(), Error>
    where
        F: Future<Output = bool>,
    {
        let deadline = Instant::now() + BOOT_LIMIT;
        while Instant::now() < deadline {
            self.check()?;
            if tokio::time::timeout(Duration::from_secs(2), is_reached()).await == Ok(true) {
                return Ok(());
            }
            tokio::time::sleep(POLL).await;
        }
        Err(Error::TooSlow { goal, limit: BOOT_LIMIT })
    }
}
