//! The two sides of a comparison. They have the same Python, the same Ansible, and the same playbooks and hosts.

use std::path::PathBuf;
use std::process::Command;
use std::sync::Mutex;
use std::time::Duration;

use finale_apis::names::SYNCED;
use serde_json::{Value, json};

use crate::support::{Process, ProviderProcess, World, eventually, merged, output_of, promptly, write_files};

/// Finale's default. The peer gets as many, though provider-ansible's own default is one.
const AT_ONCE: usize = 10;

/// What one object, or one private folder of the peer, runs.
#[derive(Clone)]
pub struct Work {
    pub playbook: &'static str,
    pub host: Value,
    pub vars: Value,
}

impl Work {
    fn inventory(&self) -> String {
        json!({"all": {"hosts": {"web": self.host}}}).to_string()
    }

    pub fn with(&self, vars: Value) -> Self {
        Self { vars: merged(self.vars.clone(), vars), ..self.clone() }
    }
}

pub struct Finale<'a> {
    world: &'a World,
    provider: ProviderProcess,
}

impl<'a> Finale<'a> {
    /// It has its Lease, and has started no Python yet.
    pub fn start(world: &'a World, tools: &[PathBuf]) -> Self {
        Self::start_allowing(world, tools, &[])
    }

    pub fn start_allowing(world: &'a World, tools: &[PathBuf], allowed: &[PathBuf]) -> Self {
        let provider = world.start_with(|command| {
            world.put_first_on_path(command, tools);
            command.env("FINALE_ALLOW_PATHS", std::env::join_paths(allowed).unwrap());
        });
        eventually("it holds the Lease", || provider.metric("finale_shards_held", "") > 0.0);
        Self { world, provider }
    }

    pub fn create(&self, work: &Work) -> Value {
        self.create_as(work, false)
    }

    pub fn create_as(&self, work: &Work, is_confined: bool) -> Value {
        let manifest = if is_confined { World::namespaced_manifest } else { World::manifest };
        let fields = json!({"inventoryInline": work.inventory(), "vars": work.vars});
        self.world.create(manifest(self.world, work.playbook, fields))
    }

    /// Has an object applied once more, and waits until that is saved.
    pub fn apply(&self, object: &Value, work: &Work) {
        self.world.edit(object, json!({"vars": work.vars}));
        promptly("it is applied", || self.world.condition(object, SYNCED)["reason"] == "ReconcileSuccess");
    }

    pub fn own_cpu(&self) -> Duration {
        Process::read(self.provider.id()).unwrap().cpu[0]
    }

    pub fn cpu(&self) -> Duration {
        self.provider.cpu()
    }
}

impl Drop for Finale<'_> {
    fn drop(&mut self) {
        self.provider.terminate();
    }
}

/// ansible-runner, called as provider-ansible calls it. Nothing of provider-ansible itself is counted.
pub struct Peer<'a> {
    world: &'a World,
    tools: &'a [PathBuf],
    home: PathBuf,
}

impl<'a> Peer<'a> {
    pub fn new(world: &'a World, tools: &'a [PathBuf]) -> Self {
        Self { world, tools, home: world.scratch("peer") }
    }

    pub fn run(&self, work: &Work) {
        self.run_all(std::slice::from_ref(work));
    }

    pub fn run_all(&self, works: &[Work]) {
        let commands = Mutex::new(works.iter().map(|work| self.command(work)).collect::<Vec<_>>());
        let next = || commands.lock().unwrap().pop();
        std::thread::scope(|scope| {
            for _ in 0..AT_ONCE {
                scope.spawn(|| std::iter::from_fn(next).for_each(|mut command| drop(output_of(&mut command))));
            }
        });
    }

    fn command(&self, work: &Work) -> Command {
        let folder = self.home.join(work.vars["label"].as_str().unwrap());
        let (inventory, vars) = (work.inventory(), work.vars.to_string());
        write_files(&folder, &[("playbook.yml", work.playbook), ("hosts", &inventory), ("env/extravars", &vars)]);
        let mut command = Command::new("ansible-runner");
        self.world.put_first_on_path(&mut command, self.tools);
        command.arg("run").arg(&folder).args(["-p", "playbook.yml"]);
        command.env("ANSIBLE_INVENTORY", folder.join("hosts")).env("HOME", &self.home);
        command
    }

    /// Of the runs that have ended.
    pub fn cpu(&self) -> Duration {
        Process::read(std::process::id()).unwrap().cpu[1]
    }
}
