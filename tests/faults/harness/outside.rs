//! The truth about external resources, read behind the provider's back.

use std::path::PathBuf;

use k8s_openapi::api::core::v1::ConfigMap;
use kube::Api;

use super::promises::Fact;
use crate::support::Backend;

/// The roles of the one AnsibleRun and the one DependentSet that a trial may have.
pub const RUN: &str = "run";
pub const SET: &str = "set";
/// The set's object, and the target of its entry.
pub const MADE: &str = "made";
pub const SHARED: &str = "shared";
pub const LINE: &str = "our line";

pub struct Outside {
    /// What the names of the trial's objects start with, before their role.
    pub prefix: String,
    pub things: Backend,
    /// Where `playbook.yml` works.
    pub folder: PathBuf,
    pub config_maps: Api<ConfigMap>,
}

impl Outside {
    pub fn name(&self, role: &str) -> String {
        format!("{}{role}", self.prefix)
    }

    /// Whether anything is there that the object has made.
    pub async fn has_work_of(&self, role: &str) -> bool {
        match role {
            RUN => ["early", MADE].iter().any(|name| self.folder.join(name).exists()),
            SET => {
                let read = async |role| self.config_maps.get_opt(&self.name(role)).await.unwrap();
                read(MADE).await.is_some() || serde_json::json!(read(SHARED).await).to_string().contains(LINE)
            }
            _ => self.things.has(&self.name(role)),
        }
    }

    /// Every apply and teardown that the test client or the playbook has begun, with the role of its object. In a Job,
    /// the playbook notes its ends too.
    pub fn calls(&self) -> Vec<(String, Fact)> {
        let fact = |role: &str, is_delete| if is_delete { Fact::Deleted(role.into()) } else { Fact::Applied };
        let journal = self.journal();
        let runs = journal.lines().map(|line| match line.strip_prefix("ended ") {
            Some(state) => (RUN.to_owned(), Fact::Ended { is_apply: state == "present" }),
            None => (RUN.to_owned(), fact(RUN, line == "absent")),
        });
        let calls = self.things.calls().into_iter().map(|call| {
            let (verb, role) = call.split_once(&format!(" {}", self.prefix)).unwrap();
            (role.to_owned(), fact(role, verb == "delete"))
        });
        runs.chain(calls).collect()
    }

    /// Whether a run of the playbook with a state has.
    pub fn has_begun(&self, state: &str) -> bool {
        self.journal().lines().any(|line| line == state)
    }

    fn journal(&self) -> String {
        std::fs::read_to_string(self.folder.join("journal")).unwrap_or_default()
    }

    /// Makes runs of the playbook with a state wait once they have begun, or lets them go on.
    pub fn hold_runs(&self, state: &str, is_held: bool) {
        let file = self.folder.join(format!("hold-{state}"));
        if is_held { std::fs::write(file, "") } else { std::fs::remove_file(file) }.unwrap();
    }

    /// The same for a call of the test client.
    pub fn hold_calls(&self, verb: &str, role: &str, is_held: bool) {
        let (held, call) = (&mut self.things.state().held, format!("{verb} {}", self.name(role)));
        assert!(if is_held { held.insert(call) } else { held.remove(&call) });
    }
}
