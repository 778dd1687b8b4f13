//! The warm executor. Whatever a warm process could get wrong is run both ways, here and over SSH, and compared.

mod hazards;
mod processes;
mod verdicts;

use serde_json::{Value, json};

use crate::support::{ProviderProcess, SshHost, World, merged};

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

    /// What `observe` finds under a warm provider, which must be what it finds under a cold one.
    fn both_ways<T: PartialEq + std::fmt::Debug>(
        &self,
        world: &World,
        observe: impl Fn(&ProviderProcess, bool) -> Vec<T>,
    ) {
        let [warm, cold] = ["warm", "cold"].map(|executor| {
            let tools: Vec<_> = self.host.iter().map(SshHost::client).collect();
            let mut provider = world.start_with(|command| {
                world.put_first_on_path(command, &tools);
                command.args(["--executor", executor]);
            });
            let found = observe(&provider, executor == "warm");
            assert_eq!(starts(&provider, "warm") > 0, executor == "warm");
            provider.terminate();
            found
        });
        assert_eq!(warm.len(), cold.len());
        warm.iter().zip(&cold).for_each(|(warm, cold)| assert_eq!(warm, cold, "warm on the left, cold on the right"));
    }
}

fn starts(provider: &ProviderProcess, executor: &str) -> usize {
    provider.metric("finale_run_starts_total", executor) as usize
}
