//! One lifecycle under one fault, with a namespace and providers of its own. It plays the user and the kubelet.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use finale_apis::names;
use kube::api::{Api, ListParams};
use serde_json::{Value, json};

use super::api_server;
use super::faults::Fault;
use super::outside::Outside;
use super::promises::{Fact, Promise, Verdict};
use super::proxy::{Line, TRIAL_LABEL};
use super::replica::{Program, Replica};
use super::scene::{History, Scene};
use crate::support::{Backend, World, merged, resource};

/// A DependentSet waits out a minute after a write that got no answer, and then its back-off.
const PATIENCE: Duration = Duration::from_secs(150);
const POLL: Duration = Duration::from_millis(100);
const RECORD_LABEL: &str = "finale.crossplane.io/record";

pub struct Trial<'a> {
    pub world: &'a World,
    pub scene: Arc<Scene>,
    pub replicas: Vec<Replica>,
    program: Program,
    /// The managed objects, each with its role.
    managed: Vec<(String, Value)>,
    /// What has to be at the end as it was.
    foreign: Vec<Value>,
}

impl<'a> Trial<'a> {
    pub fn begin(world: &'a World, upstream: kube::Client, program: Program, fault: Fault) -> Self {
        let namespace = World::unique("trial");
        world.create(resource("v1", "Namespace", None, &namespace, json!({})));
        let outside = Outside {
            prefix: format!("{namespace}-"),
            things: Backend::default(),
            folder: if program == Program::FinaleWithJobs {
                folder_for_pods(world, &namespace)
            } else {
                world.scratch("outside")
            },
            config_maps: Api::namespaced(world.client.clone(), &namespace),
        };
        let (turn, history, execs) = Default::default();
        let scene = Arc::new(Scene { namespace, fault, outside, upstream, turn, history, execs });
        let mut trial = Self { world, scene, replicas: vec![], program, managed: vec![], foreign: vec![] };

        // The record of another provider's object, which no garbage collection may take for a stray.
        let owner = json!({"apiVersion": "other.example.com/v1", "kind": "Other", "name": "other"}).to_string();
        let marks = json!({"labels": {RECORD_LABEL: "true"}, "annotations": {"finale.crossplane.io/record-of": owner}});
        let namespace = Some(trial.scene.namespace.as_str());
        let record = world.create(resource("v1", "Secret", namespace, "finale-other", json!({ "metadata": marks })));
        trial.protect(&record);
        trial.add_replica();
        trial
    }

    pub fn add_replica(&mut self) {
        self.replicas.push(Replica::start(self.world, &self.scene, self.program));
    }

    pub fn manifest(&self, api_version: &str, kind: &str, role: &str, body: Value) -> Value {
        resource(api_version, kind, Some(&self.scene.namespace), &self.scene.outside.name(role), body)
    }

    /// Creates a managed object, and waits for nothing.
    pub fn create(&mut self, role: &str, manifest: Value) -> Value {
        let mut metadata = json!({"labels": {TRIAL_LABEL: self.scene.namespace}});
        if matches!(self.scene.fault, Fault::Watches(_)) {
            metadata["annotations"] = json!({names::POLL_INTERVAL: "1s"});
        }
        let object = self.world.create(merged(manifest, json!({ "metadata": metadata })));
        self.managed.push((role.into(), object.clone()));
        object
    }

    pub fn protect(&mut self, object: &Value) {
        self.foreign.push(self.world.get(object));
    }

    pub fn delete(&self, role: &str) {
        self.scene.tell(role, Fact::Doomed);
        self.world.delete(&self.managed.iter().find(|(other, _)| other == role).unwrap().1);
    }

    /// Waits until the provider has saved a status of which something is true.
    pub fn until_status(&mut self, role: &str, what: &str, is_so: impl Fn(&Value) -> bool) -> Verdict {
        self.until_history(&format!("{role} {what}"), |history| {
            history.saved.get(role).is_some_and(|object| is_so(&object["status"]))
        })
    }

    pub fn until_ready(&mut self, role: &str, generation: i64) -> Verdict {
        self.until_status(role, "is Ready", |status| {
            status["observedGeneration"] == generation && reason(status, names::READY) == "Available"
        })
    }

    pub fn until_released(&mut self, role: &str) -> Verdict {
        self.until_history(&format!("{role} is released"), |history| history.referee.is_released(role))
    }

    /// Costs the API server nothing, which counts with dozens of trials at once.
    pub fn until_history(&mut self, what: &str, is_so: impl Fn(&History) -> bool) -> Verdict {
        self.until(what, |trial| is_so(&trial.scene.history()))
    }

    /// Ends early if a promise is broken meanwhile.
    pub fn until(&mut self, what: &str, is_so: impl Fn(&Self) -> bool) -> Verdict {
        let deadline = Instant::now() + PATIENCE;
        loop {
            self.tend()?;
            let is_so = is_so(self);
            self.scene.history().broken.clone().map_or(Ok(()), Err)?;
            if is_so {
                return Ok(());
            }
            Promise::Finishes.requires(Instant::now() < deadline, format!("not within {PATIENCE:?}: {what}"))?;
            std::thread::sleep(POLL);
        }
    }

    /// Does what the proxies wait for.
    fn tend(&mut self) -> Verdict {
        for replica in &mut self.replicas {
            match replica.line() {
                Line::AwaitsCrash => {
                    replica.kill(self.program);
                    self.scene.history().lines.push(format!("crashed\n{}", replica.log()));
                    // Spares the next one the wait for it. The partitions do wait.
                    let namespace = Some(self.scene.namespace.as_str());
                    self.world.delete(&resource("coordination.k8s.io/v1", "Lease", namespace, "finale", json!({})));
                    *replica = Replica::start(self.world, &self.scene, self.program);
                }
                Line::AwaitsRestart => api_server::restart(self.world, || replica.set_line(Line::Open)),
                // A provider exits if its very first request is not answered in time, as on a busy machine.
                _ if replica.has_exited() => {
                    Promise::Finishes.requires(!replica.has_written(), "the provider exited")?;
                    *replica = Replica::start(self.world, &self.scene, self.program);
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// Waits until nothing is left, stops the providers, and takes a last look at the world.
    pub fn conclude(&mut self) -> Verdict {
        for (role, _) in self.managed.clone() {
            self.until_released(&role)?;
        }
        self.until("no object, record, working folder, Job or pod is left", Self::is_tidy)?;
        self.replicas.iter().for_each(Replica::ask_to_stop);
        for replica in &mut self.replicas {
            crate::support::eventually("it stops", || replica.has_exited() || replica.line() == Line::AwaitsCrash);
        }

        for (role, _) in &self.managed {
            let remains = self.world.runtime.block_on(self.scene.outside.has_work_of(role));
            if self.scene.history().referee.is_retained(role) {
                Promise::NothingForeign.requires(remains, format!("{role} was retained, and is gone"))?;
            } else {
                Promise::NoLeak.requires(!remains, format!("{role} exists after its release"))?;
            }
        }
        let losses = self.scene.outside.things.state().ledgers.losses.join("; ");
        Promise::NoLeak.requires(losses.is_empty(), losses)?;
        let essence = |it: &Value| json!([it["metadata"]["uid"], it["metadata"]["annotations"], it["data"]]);
        for before in &self.foreign {
            let (name, after) = (&before["metadata"]["name"], essence(&self.world.get(before)));
            Promise::NothingForeign.requires(after == essence(before), format!("{name} has become {after}"))?;
        }
        self.scene.history().broken.clone().map_or(Ok(()), Err)
    }

    fn is_tidy(&self) -> bool {
        let ours = ListParams::default().labels(RECORD_LABEL).fields("metadata.name!=finale-other");
        let has_folder = |object: &Value| {
            let mut disks = self.replicas.iter().filter_map(Replica::work_dir);
            disks.any(|disk| disk.join(object["metadata"]["uid"].as_str().unwrap()).exists())
        };
        self.managed.iter().all(|(_, object)| !has_folder(object) && !self.world.exists(object))
            && self.world.list("v1", "Secret", Some(&self.scene.namespace), &ours).is_empty()
            && (self.program != Program::FinaleWithJobs || !self.has_a_job_or_pod())
    }

    fn has_a_job_or_pod(&self) -> bool {
        let namespace = self.scene.namespace.as_str();
        !self.world.list("batch/v1", "Job", Some(namespace), &ListParams::default()).is_empty()
            || !self.world.pods(namespace).is_empty()
    }

    /// All that happened, for a person to read.
    pub fn account(&self) -> String {
        let history = self.scene.history();
        let statuses = history.saved.iter().map(|(role, object)| format!("{role}: {}", object["status"]));
        let lines = history.lines.iter().cloned().chain(statuses).chain(self.replicas.iter().map(Replica::log));
        lines.collect::<Vec<_>>().join("\n")
    }
}

fn folder_for_pods(world: &World, name: &str) -> PathBuf {
    world.shell(&format!("mkdir -m 777 {name}"));
    world.dir.join(name)
}

/// The reason of a condition, or null.
pub fn reason<'a>(status: &'a Value, r#type: &str) -> &'a Value {
    let mut conditions = status["conditions"].as_array().into_iter().flatten();
    conditions.find(|condition| condition["type"] == r#type).map_or(&Value::Null, |condition| &condition["reason"])
}
