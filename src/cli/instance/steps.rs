//! The writes of `install` and `uninstall`. Each can be repeated, so running a command again completes it.

use std::time::Duration;

use kube::api::{DeleteParams, DynamicObject, Patch, PatchParams, Preconditions};
use kube::runtime::wait::{Condition, conditions::is_crd_established};
use kube::{Client, ResourceExt};
use serde_json::json;
use tokio::time::{Instant, sleep};

use super::Part;
use crate::cli::{Failure, print};
use crate::k8s::{ApiError, Key, api};
use crate::provider::binding;
use crate::text;

const FIELD_MANAGER: &str = "finale-install";
/// Well over a pod's usual grace period.
const WAIT_LIMIT: Duration = Duration::from_secs(120);
const POLL: Duration = Duration::from_millis(100);

pub(in crate::cli) enum Step {
    /// With the resourceVersion that it had before, if it existed.
    Apply(Part, Option<String>),
    Delete(Part),
    /// Takes this finalizer off.
    Release(Part, &'static str),
}

impl std::fmt::Display for Step {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Apply(part, _) => write!(f, "apply {}", part.key()),
            Self::Delete(part) => write!(f, "delete {}", part.key()),
            Self::Release(part, _) => write!(f, "release {}", part.key()),
        }
    }
}

#[derive(Debug, thiserror::Error)]
enum StepError {
    #[error(transparent)]
    Api(#[from] ApiError),
    #[error("{0} is not {1} after {WAIT_LIMIT:?}; kubectl describe may tell why")]
    TooSlow(Key, &'static str),
}

/// Prints each step once it is done, and stops at the first that fails.
pub(in crate::cli) async fn perform(client: &Client, steps: &[Step]) -> Result<(), Failure> {
    for (done, step) in steps.iter().enumerate() {
        let (part, outcome) = match step {
            Step::Apply(part, before) => (part, apply(client, part, before.as_deref()).await),
            Step::Delete(part) => (part, delete(client, part).await),
            Step::Release(part, finalizer) => (part, release(client, part, finalizer).await.map(|()| "released")),
        };
        let outcome = outcome.map_err(|error| {
            let left = text::enumerate(&steps[done..], 10);
            Failure::new(format!(
                "{error}\n{done} of {} steps are done, as listed. Still to do: {left}.\n\
                 Remove the cause, and run the same command again to complete it.",
                steps.len()
            ))
        })?;
        print(&format!("{outcome:<9} {}\n", part.key()))?;
    }
    Ok(())
}

async fn apply(client: &Client, part: &Part, before: Option<&str>) -> Result<&'static str, StepError> {
    let (key, params, patch) = (part.key(), PatchParams::apply(FIELD_MANAGER).force(), Patch::Apply(&part.object));
    let applied = api::request(format!("apply {key}"), part.api(client).patch(&key.name, &params, &patch)).await?;
    // So that the user's next command can create objects of the kind.
    if key.kind == "CustomResourceDefinition" && !is_established(&applied) {
        wait_until(client, part, "established", |live| live.is_some_and(is_established)).await?;
    }
    Ok(match before {
        None => "created",
        Some(_) if before == applied.resource_version().as_deref() => "unchanged",
        Some(_) => "updated",
    })
}

async fn delete(client: &Client, part: &Part) -> Result<&'static str, StepError> {
    let key = part.key();
    // Pods need their rights until they have saved their results, so they must be gone before the next step.
    let params = if key.kind == "Deployment" { DeleteParams::foreground() } else { DeleteParams::background() };
    let params = params.preconditions(Preconditions { uid: part.object.uid(), resource_version: None });
    api::optional(format!("delete {key}"), part.api(client).delete(&key.name, &params)).await?;
    if key.kind == "RoleBinding" {
        // Only once the binding is terminating can no pod put the finalizer back.
        release(client, part, binding::FINALIZER).await?;
    }
    wait_until(client, part, "gone", |live| live.is_none_or(|live| live.uid() != part.object.uid())).await?;
    Ok("deleted")
}

/// A part that was read from the cluster stands only for the object with its UID.
async fn release(client: &Client, part: &Part, finalizer: &str) -> Result<(), StepError> {
    let (objects, key, params) = (part.api(client), part.key(), PatchParams::default());
    while let Some(live) = part.live(client).await? {
        let others: Vec<_> = live.finalizers().iter().filter(|name| *name != finalizer).collect();
        if part.object.uid().is_some_and(|uid| live.uid() != Some(uid)) || others.len() == live.finalizers().len() {
            break;
        }
        let patch = json!({"metadata": {"resourceVersion": live.resource_version(), "finalizers": others}});
        match api::optional(format!("release {key}"), objects.patch(&key.name, &params, &Patch::Merge(patch))).await {
            Err(error) if !error.is_conflict() => return Err(error.into()),
            _ => {}
        }
    }
    Ok(())
}

async fn wait_until(
    client: &Client,
    part: &Part,
    goal: &'static str,
    is_reached: impl Fn(Option<&DynamicObject>) -> bool,
) -> Result<(), StepError> {
    let deadline = Instant::now() + WAIT_LIMIT;
    while !is_reached(part.live(client).await?.as_ref()) {
        if Instant::now() > deadline {
            return Err(StepError::TooSlow(part.key(), goal));
        }
        sleep(POLL).await;
    }
    Ok(())
}

fn is_established(crd: &DynamicObject) -> bool {
    is_crd_established().matches_object(crd.clone().try_parse().ok().as_ref())
}
