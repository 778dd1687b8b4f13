//! A real node for a sandbox: a kubelet, containerd and runc, in namespaces of their own.
//!
//! The control plane stays on this machine's loopback, and two relays are all that joins the two networks:
//!
//! ```text
//! kubelet and pods ──▶ 10.0.0.1:443 on the node ──▶ API server
//! API server ──▶ a port of this machine's loopback ──▶ kubelet, for logs and exec
//! ```

mod cache;
mod containerfile;
pub mod images;
mod pods;
mod relay;
mod settings;

use std::fs::{self, File, Permissions};
use std::io::{BufRead, BufReader};
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;

use finale::sandbox::SERVICE_ADDRESS;
use serde_json::{Value, json};

use self::relay::{Link, Network};
use super::debian::{BASE, PATH};
use super::{Cluster, World, eventually, output_of, resource};

/// The API server dials a node by its name.
const NAME: &str = "localhost";

static RUNTIME: LazyLock<PathBuf> = LazyLock::new(|| cache::built("containerd", include_str!("node/runtime.sh"), &[]));

pub struct Node {
    keeper: Child,
    /// The id of its process 1, as this machine sees it.
    init: String,
    /// Its settings and logs. The node has it as `/state`.
    folder: PathBuf,
    link: Link,
}

impl World {
    /// A world whose cluster has every controller, a scheduler, and a node with the [`images`]. No other test uses it.
    pub fn on_node() -> Self {
        Self::on_node_with(&[])
    }

    fn on_node_with(more: &[images::Image]) -> Self {
        // What is built once is waited for without a place in the pool.
        let (_, images) = (&*RUNTIME, [&images::basic(), more].concat());
        let mut world = Self::in_cluster(Cluster::fresh());
        fs::set_permissions(&world.dir, Permissions::from_mode(0o777)).unwrap();
        let folder = world.sandbox().folder().to_owned();
        world.replace_controllers(settings::control_plane(&folder));
        let node = Node::boot(&world);
        node.load(&images);
        node.run("kubelet --config /state/kubelet.json --kubeconfig /state/kubeconfig --node-ip 10.244.0.1 >/state/kubelet.log 2>&1 &");
        world.node = Some(node);

        let account = resource("v1", "ServiceAccount", Some(&world.namespace), "default", json!({}));
        eventually("the node takes pods", || {
            world.node_is_ready() && world.node_object()["spec"]["taints"].is_null() && world.exists(&account)
        });
        world
    }

    pub fn node(&self) -> &Node {
        self.node.as_ref().expect("only World::on_node has a node")
    }

    /// The Node, as the API server has it.
    pub fn node_object(&self) -> Value {
        self.get(&resource("v1", "Node", None, NAME, json!({})))
    }

    pub fn node_is_ready(&self) -> bool {
        pods::is_ready(&self.node_object())
    }
}

impl Node {
    fn boot(world: &World) -> Self {
        let (sandbox, folder) = (world.sandbox(), world.scratch("node"));
        let admin: Value = serde_json::from_slice(&fs::read(sandbox.kubeconfig()).unwrap()).unwrap();
        let api_server = admin["clusters"][0]["cluster"]["server"].as_str().unwrap().trim_start_matches("https://");
        let to_kubelet = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
        let kubelet_address = to_kubelet.local_addr().unwrap();
        settings::write(&folder, &admin, kubelet_address.port());

        // The sandbox has none if it took its servers from the user's PATH.
        let kubelet = which::which_in("kubelet", Some(sandbox.path()), "/")
            .unwrap_or_else(|_| world.conda("kubelet", &["kubernetes-server=1.34.3"]).join("bin/kubelet"));
        let mut keeper = Command::new("sh");
        keeper.args(["-c", include_str!("node/keeper.sh"), "finale-node", include_str!("node/boot.sh")]);
        keeper.env_clear().env("PATH", PATH).env("SERVICE_ADDRESS", SERVICE_ADDRESS.to_string()).env("NAME", NAME);
        keeper.envs([("DEBIAN", &*BASE), ("RUNTIME", &*RUNTIME), ("KUBELET", &kubelet), ("STATE", &folder)]);
        keeper.envs([("CACHE", cache::folder()), ("OUTSIDE", &world.dir)]);
        keeper.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(File::create(folder.join("boot.log")).unwrap());
        // A signal for the tests' process group must not keep it from cleaning up.
        let mut keeper = keeper.process_group(0).spawn().unwrap();
        let said = BufReader::new(keeper.stdout.take().unwrap()).lines().next();
        let mut node = Self { init: String::new(), keeper, folder, link: Link::default() };
        assert_eq!(said.transpose().unwrap().as_deref(), Some("booted"), "the node did not boot");
        node.init = only_child(&only_child(&node.keeper.id().to_string()));

        let (ours, its) = (Network::of("thread-self"), Network::of(&node.init));
        node.link.relay(its.listen(SocketAddr::from((SERVICE_ADDRESS, 443))), ours, api_server.parse().unwrap());
        node.link.relay(to_kubelet, its, kubelet_address);
        node
    }

    /// Runs a shell script that must succeed, and returns what it printed.
    #[track_caller]
    pub fn run(&self, script: &str) -> String {
        let mut nsenter = Command::new("nsenter");
        nsenter.args(["--target", &self.init, "--mount", "--pid", "--net", "--uts", "--ipc", "--cgroup"]);
        // Entering a cgroup namespace moves no process.
        let script = format!("for group in $(cat /run/cgroups); do echo $$ >$group/cgroup.procs; done\n{script}");
        output_of(nsenter.args(["sh", "-ec", &script]).env_clear().env("PATH", PATH))
    }

    /// Holds all traffic between the node and the API server. Its containers go on.
    pub fn cut_off(&self) {
        self.link.hold();
    }

    pub fn rejoin(&self) {
        self.link.release();
    }

    /// Its files, as this machine sees them.
    pub fn root(&self) -> PathBuf {
        Path::new("/proc").join(&self.init).join("root")
    }

    /// Its cgroups, as this machine sees them.
    pub fn cgroups(&self) -> Vec<PathBuf> {
        fs::read_to_string(self.folder.join("cgroups")).unwrap().lines().map(Into::into).collect()
    }
}

impl Drop for Node {
    /// `wait` closes the stdin of process 1, so this sets off just what the death of the test would.
    fn drop(&mut self) {
        let ended = self.keeper.wait().unwrap();
        if std::thread::panicking() || !ended.success() {
            for name in ["boot", "containerd", "kubelet"] {
                let log = fs::read_to_string(self.folder.join(name).with_extension("log")).unwrap_or_default();
                eprintln!("--- the log of {name}\n{}", end_of(&log));
            }
        }
        assert!(ended.success() || std::thread::panicking(), "the node did not end cleanly: {ended}");
    }
}

fn only_child(id: &str) -> String {
    fs::read_to_string(format!("/proc/{id}/task/{id}/children")).unwrap().trim().to_owned()
}

fn end_of(log: &str) -> &str {
    &log[log.ceil_char_boundary(log.len().saturating_sub(3000))..]
}
