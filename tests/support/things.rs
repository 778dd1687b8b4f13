//! A managed kind whose external resources are entries in memory, to test the framework without Ansible's cost.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::{Arc, Mutex, MutexGuard};

use async_trait::async_trait;
use finale::managed::{
    Connector, Deleted, Error, Evidence, ExternalClient, Intent, Journal, Kind, Object, Observation, Presence,
};
use finale::provider::Provider;
use finale_apis::{ClusterSpec, ManagedStatus};
use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::ledgers::{Ledgers, ledger_of};
use super::{Cluster, InProcess, merged, resource};

#[derive(Clone, CustomResource, Debug, Deserialize, JsonSchema, Serialize)]
#[kube(group = "test.example.com", version = "v1", kind = "Thing", status = "ManagedStatus<Observed>")]
#[serde(rename_all = "camelCase")]
pub struct ThingSpec {
    for_provider: BTreeMap<String, String>,
    #[serde(flatten)]
    managed: ClusterSpec,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema, Serialize)]
pub struct Observed {
    outputs: Option<BTreeMap<String, String>>,
}

impl Thing {
    /// A manifest, with `spec` laid over the least that is needed.
    pub fn manifest(name: &str, spec: Value) -> Value {
        resource("test.example.com/v1", "Thing", None, name, json!({"spec": merged(json!({"forProvider": {}}), spec)}))
    }
}

/// The outside world, and what was done to it.
#[derive(Default)]
pub struct State {
    /// By name: `forProvider` and the values of references, which are also the thing's outputs.
    pub things: BTreeMap<String, BTreeMap<String, String>>,
    /// Each `create`, `update` and `delete` as "VERB NAME", noted when it begins.
    pub calls: Vec<String>,
    /// What each `delete` was aimed with.
    pub deleted_with: BTreeMap<String, BTreeMap<String, String>>,
    pub observations: usize,
    /// Calls, as "VERB NAME", that wait until they are taken out of here.
    pub held: BTreeSet<String>,
    /// Answers for the next calls of `delete`, which then remove nothing.
    pub delete_answers: VecDeque<Result<Deleted, String>>,
    pub refuses_updates: bool,
    pub is_down: bool,
    pub ledgers: Ledgers,
}

#[derive(Clone, Default)]
pub struct Backend(Arc<Mutex<State>>);

impl Backend {
    pub fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap()
    }

    pub fn calls(&self) -> Vec<String> {
        self.state().calls.clone()
    }

    pub fn has(&self, name: &str) -> bool {
        self.state().things.contains_key(name)
    }

    pub fn start<'a>(&self, cluster: &'a Cluster) -> InProcess<'a> {
        InProcess::start(cluster, cluster.sandbox().provider_kubeconfig(), |config| {
            Provider::new("things", finale::sandbox::NAMESPACE, config).manage(Kind::of::<Thing>(), self.clone())
        })
    }
}

#[async_trait]
impl Connector for Backend {
    async fn connect(&self, object: &Object, journal: &Journal) -> Result<Box<dyn ExternalClient>, Error> {
        let mut wanted = object.spec::<ThingSpec>()?.for_provider;
        assert!(!wanted.contains_key("panic"), "this client has a bug");
        self.state().ledgers.check(object.external_name(), journal)?;
        let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), Into::into);
        wanted.extend(journal.references().iter().map(|reference| (reference.name.clone(), text(&reference.value))));
        Ok(Box::new(Client { backend: self.clone(), name: object.external_name().into(), wanted }))
    }
}

struct Client {
    backend: Backend,
    name: String,
    wanted: BTreeMap<String, String>,
}

impl Client {
    async fn wait_while_held(&self, verb: &str) {
        while self.backend.state().held.contains(&format!("{verb} {}", self.name)) {
            tokio::time::sleep(std::time::Duration::from_millis(10)).await;
        }
    }

    async fn begin(&self, verb: &str) {
        self.backend.state().calls.push(format!("{verb} {}", self.name));
        self.wait_while_held(verb).await;
    }

    async fn write(&self, verb: &str, journal: &mut Journal) -> Result<Presence, Error> {
        self.begin(verb).await;
        if let Some(words) = self.wanted.get("ledger") {
            self.backend.state().ledgers.note_tried(&self.name, words);
            journal.save_ledger(&ledger_of(words)).await?;
            self.backend.state().ledgers.note_saved(&self.name, words);
        }
        self.backend.state().things.insert(self.name.clone(), self.wanted.clone());
        Ok(self.presence(&self.wanted))
    }

    fn presence(&self, found: &BTreeMap<String, String>) -> Presence {
        let presence = if *found == self.wanted { Presence::up_to_date() } else { Presence::outdated() };
        presence.with_outputs(found.iter().map(|(key, value)| (key.clone(), json!(value))).collect())
    }
}

#[async_trait]
impl ExternalClient for Client {
    async fn observe(&mut self, _: &Intent, _: &mut Journal) -> Result<Observation, Error> {
        self.backend.state().observations += 1;
        self.wait_while_held("observe").await;
        let state = self.backend.state();
        match state.things.get(&self.name) {
            _ if state.is_down => Err("the backend is down".into()),
            Some(found) => Ok(Observation::Present(self.presence(found))),
            None => Ok(Observation::Absent(Evidence::new("NotFound", "the backend has no such thing"))),
        }
    }

    async fn create(&mut self, journal: &mut Journal) -> Result<Presence, Error> {
        self.write("create", journal).await
    }

    async fn update(&mut self, journal: &mut Journal) -> Result<Presence, Error> {
        if self.backend.state().refuses_updates {
            self.begin("update").await;
            return Err("refused".into());
        }
        self.write("update", journal).await
    }

    async fn delete(&mut self, _: &mut Journal) -> Result<Deleted, Error> {
        self.begin("delete").await;
        let mut state = self.backend.state();
        state.deleted_with.insert(self.name.clone(), self.wanted.clone());
        if let Some(answer) = state.delete_answers.pop_front() {
            return Ok(answer?);
        }
        state.things.remove(&self.name);
        Ok(Deleted::Done)
    }

    fn retry_after(&self) -> std::time::Duration {
        self.wanted
            .get("retryAfter")
            .map_or(std::time::Duration::MAX, |text| finale_apis::parse_duration(text).unwrap())
    }
}
