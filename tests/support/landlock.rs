//! Lets tests of namespaced runs pass on a kernel that cannot confine them.

use std::process::Command;
use std::sync::OnceLock;

use serde_json::{Value, json};

use super::{Cluster, merged, output_of};

/// `landlock_create_ruleset`, asked for its version. It gives -1 where there is no Landlock.
const ASK_VERSION: &str = "import ctypes; print(ctypes.CDLL(None).syscall(444, None, ctypes.c_size_t(0), 1))";
/// On an older one, the provider refuses a run that has to be confined.
const LOWEST_VERSION: i32 = 2;

impl Cluster {
    /// The spec of a ClusterProviderConfig whose runs are confined, as by default, unless the kernel cannot do that.
    pub fn confined_if_possible(&self, spec: Value) -> Value {
        static CAN_CONFINE: OnceLock<bool> = OnceLock::new();
        let can_confine = CAN_CONFINE.get_or_init(|| {
            let mut python = Command::new("python3");
            let version = output_of(python.env("PATH", self.sandbox().path()).args(["-c", ASK_VERSION]));
            version.trim().parse::<i32>().unwrap() >= LOWEST_VERSION
        });
        if *can_confine { spec } else { merged(spec, json!({"confinement": "Provider"})) }
    }
}
