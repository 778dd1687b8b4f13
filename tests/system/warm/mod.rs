//! The warm executor. Whatever a warm process could get wrong is run both ways, here and over SSH, and compared.
//!
//! Cold runs and SSH take most of the time, so only the ignored tests compare every case in both places.

mod hazards;
mod processes;
pub mod verdicts;

use std::collections::BTreeMap;
use std::fmt::Debug;

use serde::Deserialize;
use serde_json::{Value, json};

use crate::support::{ProviderProcess, SshHost, World, merged};

#[derive(Clone, Copy, PartialEq)]
enum Extent {
    /// Every case runs warm here, and some as their [`Sampled`] says.
    Sample,
    Sweep,
}

/// What the sample does with a case, beside running it warm here.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Sampled {
    /// Runs it warm over SSH.
    over_ssh: bool,
    /// Compares it with a cold run: over SSH if it goes there, or else here.
    cold: bool,
}

/// Where the host `web` is.
struct Target {
    host: Option<SshHost>,
}

impl Target {
    fn here(_: &World) -> Self {
        Self { host: None }
    }

    fn over_ssh(world: &World) -> Self {
        Self { host: Some(SshHost::start(world)) }
    }

    /// The part of `forProvider` that leads there.
    fn fields(&self) -> Value {
        let web = match &self.host {
            Some(host) => merged(host.variables(), json!({"ansible_ssh_private_key_file": host.key_file()})),
            None => {
                json!({"ansible_connection": "local", "ansible_python_interpreter": "{{ ansible_playbook_python }}"})
            }
        };
        json!({"inventoryInline": json!({"all": {"hosts": {"web": web}}}).to_string()})
    }

    /// Whether a case runs on this target under a warm provider, or else under a cold one.
    fn takes(&self, extent: Extent, is_warm: bool, sampled: &Sampled) -> bool {
        let is_remote = self.host.is_some();
        match extent {
            Extent::Sweep => true,
            Extent::Sample if is_warm => sampled.over_ssh || !is_remote,
            Extent::Sample => sampled.cold && sampled.over_ssh == is_remote,
        }
    }

    /// What `observe` finds for a case under a cold provider must be what it has found under a warm one.
    fn both_ways<T: PartialEq + Debug>(
        &self,
        world: &World,
        observe: impl Fn(&ProviderProcess, bool) -> BTreeMap<String, T>,
    ) {
        let [warm, cold] = ["warm", "cold"].map(|executor| {
            let tools: Vec<_> = self.host.iter().map(SshHost::client).collect();
            let mut provider = world.start_with(|command| {
                world.put_first_on_path(command, &tools);
                command.args(["--executor", executor]);
            });
            let found = observe(&provider, executor == "warm");
            assert!(!found.is_empty(), "no case ran {executor}");
            assert_eq!(starts(&provider, "warm") > 0, executor == "warm");
            provider.terminate();
            found
        });
        for (case, cold) in &cold {
            assert_eq!(&warm[case], cold, "{case}: warm on the left, cold on the right");
        }
    }
}

fn starts(provider: &ProviderProcess, executor: &str) -> usize {
    provider.metric("finale_run_starts_total", executor) as usize
}
