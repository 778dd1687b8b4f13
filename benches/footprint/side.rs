//! A build of `finale`, running in a cluster of its own.

use serde_json::Value;

use crate::support::{ProviderProcess, World, eventually};

pub struct Side {
    pub provider: ProviderProcess,
    pub world: World,
}

impl Side {
    pub fn under_test() -> Self {
        Self::start(&std::env::var("FINALE").unwrap_or(env!("CARGO_BIN_EXE_finale").into()))
    }

    pub fn baseline() -> Self {
        Self::start(&std::env::var("BASELINE").expect("BASELINE must name a build of finale without the footprint"))
    }

    fn start(program: &str) -> Self {
        let world = World::new();
        // The launcher drops the program that it is given, and runs this one.
        let launcher = ["sh", "-c", r#"shift; exec "$0" "$@""#, program];
        let provider = ProviderProcess::start(&world, &world.scratch("home"), &launcher, |_| {});
        eventually("it holds the Lease", || provider.metric("finale_shards_held", "") > 0.0);
        Self { provider, world }
    }

    pub fn is_applied(&self, run: &Value) -> bool {
        let synced = self.world.condition(run, "Synced");
        assert_ne!(synced["status"], "False", "{}", synced["message"]);
        synced["status"] == "True"
    }

    pub fn is_released(&self, run: &Value) -> bool {
        let run = self.world.get(run);
        assert_eq!(run["status"]["deletion"]["blockedBy"], Value::Null);
        run.is_null()
    }
}
