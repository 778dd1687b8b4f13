//! Providers under test: the real binary, or one built from the public API.

use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};

use finale::provider::Provider;
use finale::sandbox::NAMESPACE;
use kube::config::{KubeConfigOptions, Kubeconfig};
use rustix::process::{Pid, Signal, kill_process};
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

use super::processes::{Process, descendants};
use super::{Cluster, eventually};

/// The `finale` binary, with only the rights that Crossplane grants, and an empty disk as a new pod has.
pub struct ProviderProcess {
    child: Child,
    log: PathBuf,
    pub work_dir: PathBuf,
}

impl ProviderProcess {
    /// `launcher` is a command that ends by executing its last arguments, or nothing.
    pub fn start(cluster: &Cluster, home: &Path, launcher: &[&str], adjust: impl FnOnce(&mut Command)) -> Self {
        let log = home.join("provider.log");
        std::fs::create_dir_all(home).unwrap();
        let words = [launcher, &[env!("CARGO_BIN_EXE_finale")]].concat();
        let mut command = Command::new(words[0]);
        command.args(&words[1..]).env("POD_NAMESPACE", NAMESPACE);
        command.args(["--metrics-bind-address", "127.0.0.1:0"]);
        command.arg("--log-format=text");
        command.env("KUBECONFIG", cluster.sandbox().provider_kubeconfig()).env("PATH", cluster.sandbox().path());
        command.env("FINALE_ALLOW_PATHS", home.with_file_name("outside"));
        command.env("HOME", home).env_remove("HTTPS_PROXY").env_remove("https_proxy");
        command.stdin(Stdio::null()).stderr(std::fs::File::create(&log).unwrap());
        adjust(&mut command);
        let chosen = command.get_args().skip_while(|word| *word != "--work-dir").nth(1).map(PathBuf::from);
        let work_dir = chosen.unwrap_or_else(|| {
            command.arg("--work-dir").arg(home.join("work"));
            home.join("work")
        });
        Self { child: command.spawn().unwrap(), log, work_dir }
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    pub fn log(&self) -> String {
        std::fs::read_to_string(&self.log).unwrap()
    }

    /// The status line, headers and body of its answer to a GET.
    pub fn fetch(&self, path: &str) -> String {
        use std::io::{Read, Write};
        let address = eventually("it listens", || {
            Some(self.log().split_once("/readyz on ")?.1.split_once(['\n', '"'])?.0.to_owned())
        });
        let (mut connection, mut answer) = (std::net::TcpStream::connect(address).unwrap(), String::new());
        write!(connection, "GET {path} HTTP/1.0\r\n\r\n").unwrap();
        connection.read_to_string(&mut answer).unwrap();
        answer
    }

    /// The sum of the samples of a metric whose line starts with `name`, and holds `label`.
    pub fn metric(&self, name: &str, label: &str) -> f64 {
        let text = self.fetch("/metrics");
        let is_it = |line: &&str| {
            line.strip_prefix(name).is_some_and(|rest| rest.starts_with(['{', ' ']) && rest.contains(label))
        };
        text.lines().filter(is_it).map(|line| line.rsplit(' ').next().unwrap().parse::<f64>().unwrap()).sum()
    }

    /// The most memory that it has held, in kB.
    pub fn peak_memory(&self) -> u64 {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.id())).unwrap();
        let line = status.lines().find(|line| line.starts_with("VmHWM")).unwrap();
        line.split_whitespace().nth(1).unwrap().parse().unwrap()
    }

    pub fn descendants(&self) -> Vec<Process> {
        descendants(self.id())
    }

    /// With that of all that it has started.
    pub fn cpu(&self) -> std::time::Duration {
        super::processes::cpu_of_tree(self.id())
    }

    /// Whether it has no process below it, not even a zombie, but warm ones that wait in their own folder.
    pub fn has_no_run(&self) -> bool {
        let warm = self.work_dir.join(".python/warm");
        self.descendants().iter().all(|process| process.directory().is_some_and(|folder| folder.starts_with(&warm)))
    }

    pub fn terminate(&mut self) -> ExitStatus {
        self.signal(Signal::TERM);
        self.wait()
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    pub fn has_exited(&mut self) -> bool {
        self.child.try_wait().unwrap().is_some()
    }

    pub fn wait(&mut self) -> ExitStatus {
        eventually("the provider exits", || self.child.try_wait().unwrap())
    }

    pub fn kill(&mut self) {
        self.child.kill().unwrap();
        self.child.wait().unwrap();
    }
}

impl Drop for ProviderProcess {
    fn drop(&mut self) {
        self.kill();
        if std::thread::panicking() {
            let log = self.log();
            eprintln!("--- the provider's log\n{}", &log[log.ceil_char_boundary(log.len().saturating_sub(6000))..]);
        }
    }
}

/// A provider within the test's own process. Dropping it stops it.
pub struct InProcess<'a> {
    cluster: &'a Cluster,
    stop: CancellationToken,
    task: Option<JoinHandle<()>>,
}

impl<'a> InProcess<'a> {
    pub fn start(cluster: &'a Cluster, kubeconfig: &Path, build: impl FnOnce(kube::Config) -> Provider) -> Self {
        let (kubeconfig, options) = (Kubeconfig::read_from(kubeconfig).unwrap(), KubeConfigOptions::default());
        let mut config = cluster.runtime.block_on(kube::Config::from_custom_kubeconfig(kubeconfig, &options)).unwrap();
        (config.default_namespace, config.proxy_url) = (NAMESPACE.into(), None);
        let stop = CancellationToken::new();
        let run = build(config).run(stop.clone().cancelled_owned());
        Self { cluster, stop, task: Some(cluster.runtime.spawn(async { run.await.unwrap() })) }
    }

    /// Drops every task wherever it is, as a crash would.
    pub fn crash(mut self) {
        let task = self.task.take().unwrap();
        task.abort();
        drop(self.cluster.runtime.block_on(task));
        self.cluster.expire_leases();
    }
}

impl Drop for InProcess<'_> {
    fn drop(&mut self) {
        self.stop.cancel();
        if let Some(task) = self.task.take() {
            let stopped = self.cluster.runtime.block_on(task);
            assert!(stopped.is_ok() || std::thread::panicking(), "the provider failed: {stopped:?}");
        }
    }
}

impl Cluster {
    /// Spares the next provider the wait for a dead one's Lease.
    pub fn expire_leases(&self) {
        for lease in self.list("coordination.k8s.io/v1", "Lease", Some(NAMESPACE), &Default::default()) {
            self.delete(&lease);
        }
    }
}
