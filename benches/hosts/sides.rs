//! The three sides. They have the same Python, the same Ansible, and the same repository.

use std::path::PathBuf;
use std::process::Command;
use std::time::{Duration, Instant};

use finale_apis::names::SYNCED;
use serde_json::json;

use crate::site::Site;
use crate::support::{ProviderProcess, Repository, World, eventually, output_of, promptly, write_files};

const PACKAGES: [&str; 3] = ["ansible-core==2.20.3", "ansible-runner==2.4.3", "mitogen==0.3.54"];
const STRATEGIES: &str = "../lib/python3.14/site-packages/ansible_mitogen/plugins/strategy";

#[derive(Clone, Copy, PartialEq)]
pub enum Side {
    Finale,
    Runner,
    /// ansible-runner with Mitogen's strategy.
    Mitogen,
}

pub struct Cost {
    pub apply: Duration,
    /// The apply and the teardown, and Finale's proof.
    pub lifecycle: Duration,
    /// Of Finale's apply, in the provider and on the hosts.
    pub cpu: Duration,
}

pub struct Sides<'a> {
    world: &'a World,
    provider: ProviderProcess,
    tools: PathBuf,
    repository: Repository,
    /// The peers' private folder, and their HOME.
    folder: PathBuf,
}

impl<'a> Sides<'a> {
    pub fn start(world: &'a World) -> Self {
        let tools = world.pip("ansible-2.20.3-runner-2.4.3-mitogen-0.3.54", "3.14.8", &PACKAGES);
        let (folder, provider) = (world.scratch("peer"), world.start_with_tools(&[&tools]));
        eventually("it holds the Lease", || provider.metric("finale_shards_held", "") > 0.0);
        let (files, project) =
            (concat!(env!("CARGO_MANIFEST_DIR"), "/benches/hosts/repository"), folder.join("project"));
        output_of(Command::new("cp").args(["-r", files]).arg(&project));
        Self { world, provider, tools, repository: Repository::new(project, &[]), folder }
    }

    pub fn lifecycle(&self, side: Side, site: &Site) -> Cost {
        let cpu = || self.provider.cpu() + site.cpu();
        let (world, cpu_before, start) = (self.world, cpu(), Instant::now());
        let fields = json!({"git": {"url": self.repository.url()}, "playbook": site.playbook, "inventoryInline": site.inventory()});
        let object = (side == Side::Finale).then(|| world.create(world.manifest("", fields)));
        match &object {
            Some(object) => promptly("it is applied", || {
                let synced = world.condition(object, SYNCED);
                assert_ne!(synced["status"], "False", "{}", synced["message"]);
                synced["status"] == "True"
            }),
            None => self.run_peer(side, site, "present"),
        }
        let (apply, cpu) = (start.elapsed(), cpu().saturating_sub(cpu_before));
        site.assert_applied(true);

        let start = Instant::now();
        match &object {
            Some(object) => {
                world.delete(object);
                promptly("it is gone", || {
                    let object = world.get(object);
                    assert_eq!(object["status"]["deletion"]["blockedBy"], json!(null));
                    object.is_null()
                });
            }
            None => self.run_peer(side, site, "absent"),
        }
        let lifecycle = apply + start.elapsed();
        site.assert_applied(false);
        object.inspect(|object| assert_eq!(world.confirmed(object), "Removed"));
        Cost { apply, lifecycle, cpu }
    }

    /// As provider-ansible calls it, but with the repository in place already.
    fn run_peer(&self, side: Side, site: &Site, state: &str) {
        let (inventory, vars) = (site.inventory(), json!({ "state": state }).to_string());
        write_files(&self.folder, &[("hosts", &inventory), ("env/extravars", &vars)]);
        let mut command = Command::new("ansible-runner");
        self.world.put_first_on_path(&mut command, std::slice::from_ref(&self.tools));
        command.arg("run").arg(&self.folder).args(["-p", site.playbook]);
        command.env("ANSIBLE_INVENTORY", self.folder.join("hosts")).env("HOME", &self.folder);
        if side == Side::Mitogen {
            command
                .env("ANSIBLE_STRATEGY", "mitogen_linear")
                .env("ANSIBLE_STRATEGY_PLUGINS", self.tools.join(STRATEGIES));
        }
        output_of(&mut command);
    }
}
