//! One provider of a trial, behind a proxy of its own.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use finale::managed::{Error, Kind};
use finale::provider::Provider;
use kube::config::{KubeConfigOptions, Kubeconfig};
use rustix::process::Signal;
use serde_json::{Value, json};
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

use super::proxy::{Line, Proxy};
use super::scene::Scene;
use crate::support::{Process, ProviderProcess, Thing, World, eventually, processes_naming};

const MOUNT: &str = r#"mkdir "$HOME/work" && mount -t tmpfs -o size=8m tmpfs "$HOME/work" && exec "$@""#;

#[derive(Clone, Copy, PartialEq)]
pub enum Program {
    /// The test client, within this process.
    Things,
    Finale,
    /// With a file system of its own as `--work-dir`, which only its mount namespace has.
    FinaleOnSmallDisk,
    /// In a world with a node.
    FinaleWithJobs,
}

enum Running {
    Task(JoinHandle<Result<(), Error>>, CancellationToken),
    Process(ProviderProcess),
}

pub struct Replica {
    running: Running,
    proxy: Proxy,
}

pub fn config(world: &World, kubeconfig: &Path) -> kube::Config {
    let (kubeconfig, options) = (Kubeconfig::read_from(kubeconfig).unwrap(), KubeConfigOptions::default());
    let mut config = world.runtime.block_on(kube::Config::from_custom_kubeconfig(kubeconfig, &options)).unwrap();
    config.proxy_url = None;
    config
}

impl Replica {
    /// Starts with an empty disk, as a new pod does.
    pub fn start(world: &World, scene: &Arc<Scene>, program: Program) -> Self {
        let (proxy, home) = (world.runtime.block_on(Proxy::start(scene.clone())), world.scratch("home"));
        let direct = std::fs::read(world.sandbox().provider_kubeconfig()).unwrap();
        let (mut access, kubeconfig): (Value, _) = (serde_json::from_slice(&direct).unwrap(), home.join("kubeconfig"));
        access["clusters"][0]["cluster"]["server"] = format!("http://{}", proxy.address).into();
        access["users"][0]["user"] = json!({});
        std::fs::write(&kubeconfig, access.to_string()).unwrap();

        let namespace = scene.namespace.as_str();
        let through = |launcher| {
            Running::Process(ProviderProcess::start(world, &home, launcher, |command| {
                command.env("KUBECONFIG", &kubeconfig).env_remove("HTTP_PROXY").env_remove("http_proxy");
                command.arg("--allow-path").arg(&scene.outside.folder);
                command.args(["--namespace", namespace, "--watch-namespace", namespace]);
                if program == Program::FinaleWithJobs {
                    // As in a new pod, the path is the same. With another, no Job that was left would fit.
                    let work_dir = home.with_file_name(format!("work-{namespace}"));
                    drop(std::fs::remove_dir_all(&work_dir));
                    command.arg("--work-dir").arg(work_dir);
                }
            }))
        };
        let running = match program {
            Program::Things => {
                let (provider, stop) =
                    (Provider::new("finale", namespace, config(world, &kubeconfig)), CancellationToken::new());
                let provider = provider.manage(Kind::of::<Thing>(), scene.outside.things.clone());
                Running::Task(world.runtime.spawn(provider.run(stop.clone().cancelled_owned())), stop)
            }
            Program::Finale | Program::FinaleWithJobs => through(&[]),
            Program::FinaleOnSmallDisk => through(&["unshare", "--mount", "sh", "-c", MOUNT, "sh"]),
        };
        Self { running, proxy }
    }

    pub fn line(&self) -> Line {
        *self.proxy.line.borrow()
    }

    pub fn set_line(&self, line: Line) {
        self.proxy.line.send_replace(line);
    }

    /// Nothing more is heard on the connections that it has now, and nothing tells it so.
    pub fn silence_connections(&self) {
        self.proxy.silence.notify_waiters();
    }

    /// Whether a process of a run, other than a supervisor, could act.
    pub fn has_a_run_at_work(&self) -> bool {
        let Running::Process(provider) = &self.running else { return false };
        let own = provider.work_dir.join(".python");
        let is_of_a_run = |process: &&Process| process.directory().is_some_and(|folder| !folder.starts_with(&own));
        provider.descendants().iter().filter(is_of_a_run).any(|process| !process.is_stopped)
    }

    pub fn has_written(&self) -> bool {
        self.proxy.has_written.load(std::sync::atomic::Ordering::SeqCst)
    }

    /// `--work-dir`, as the process sees it.
    pub fn work_dir(&self) -> Option<PathBuf> {
        let Running::Process(process) = &self.running else { return None };
        Some(format!("/proc/{}/root{}", process.id(), process.work_dir.display()).into())
    }

    pub fn log(&self) -> String {
        if let Running::Process(process) = &self.running { process.log() } else { String::new() }
    }

    pub fn ask_to_stop(&self) {
        match &self.running {
            Running::Task(_, stop) => stop.cancel(),
            Running::Process(process) => process.signal(Signal::TERM),
        }
    }

    pub fn has_exited(&mut self) -> bool {
        match &mut self.running {
            Running::Task(task, _) => task.is_finished(),
            Running::Process(process) => process.has_exited(),
        }
    }

    /// Returns once its runs have died with it, but for those in Jobs.
    pub fn kill(&mut self, program: Program) {
        match &mut self.running {
            Running::Task(task, _) => {
                task.abort();
                eventually("the task is dropped", || task.is_finished());
            }
            Running::Process(process) if program == Program::FinaleWithJobs => process.kill(),
            Running::Process(process) => {
                process.kill();
                let folder = format!("{}/", process.work_dir.display());
                eventually("its runs have died", || processes_naming(&folder).is_empty());
            }
        }
    }
}

impl Drop for Replica {
    fn drop(&mut self) {
        if let Running::Task(task, _) = &self.running {
            task.abort();
        }
    }
}
