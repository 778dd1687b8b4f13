//! What only a real pod shows.

mod confinement;
mod install;
mod node;
mod rollout;

use serde_json::{Value, json};

use crate::support::install::finale;
use crate::support::{World, eventually, resource};

/// Runs `finale install` for the test's namespace, in which Pod Security enforces `restricted`.
fn install(world: &World, image: &str, flags: &[&str]) {
    let labels = json!({"metadata": {"labels": {"pod-security.kubernetes.io/enforce": "restricted"}}});
    world.patch(&resource("v1", "Namespace", None, &world.namespace, json!({})), labels);
    let words = [&["install", "--image", image, "--namespace", &world.namespace], flags].concat();
    finale(world.sandbox().kubeconfig(), &words).succeeded();
}

fn deployment(world: &World) -> Value {
    world.get(&resource("apps/v1", "Deployment", Some(&world.namespace), "finale", json!({})))
}

/// Waits until the Deployment's newest pod is ready and no other is left, and returns it.
fn only_pod(world: &World) -> Value {
    eventually("the rollout is complete", || {
        let deployment = deployment(world);
        let (status, mut pods) = (&deployment["status"], world.pods(&world.namespace));
        let is_done = status["observedGeneration"] == deployment["metadata"]["generation"]
            && ["replicas", "updatedReplicas", "readyReplicas"].iter().all(|count| status[count] == 1);
        pods.pop().filter(|_| is_done && pods.is_empty())
    })
}
