//! `finale install`: installs or upgrades one instance, without Crossplane.

mod guards;
mod manifests;
mod options;
mod rights;

use kube::{Client, ResourceExt};

use self::guards::Refusal;
use self::options::Options;
use super::cluster::Cluster;
use super::instance::{self, Part, Step};
use super::{Failure, print};
use crate::provider::binding;

#[derive(clap::Args)]
pub(super) struct Args {
    #[command(flatten)]
    options: Options,
    /// Upgrade although the new options strand objects, stop retaining them or take their rights away, or Helm has installed it
    #[arg(long)]
    force: bool,
    /// Print the manifests as YAML, and contact no cluster
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    cluster: Cluster,
}

pub(super) async fn run(Args { options, force, dry_run, cluster }: Args) -> Result<(), Failure> {
    let shutdown_grace = options.check().map_err(Failure::bad_input)?;
    let wanted = manifests::all(&options, shutdown_grace);
    if dry_run {
        let objects: Vec<_> = wanted.iter().map(|part| &part.object).collect();
        return print(&serde_saphyr::to_string_multiple(&objects).map_err(Failure::new)?);
    }
    let client = cluster.connect().await?;
    let unchanged = |error| Failure::new(format!("nothing was changed: {error}"));
    let dropped = guards::check_instances(&client, &options, force).await.map_err(unchanged)?;
    let Plan { steps, is_locked_out } = plan(&client, &options, wanted).await.map_err(unchanged)?;
    instance::perform(&client, &steps).await?;
    print(&instance::still_held(&dropped))?;
    let home = &options.namespace;
    if is_locked_out {
        let role = binding::name(home);
        return Err(Failure::new(format!(
            "the instance is installed, but has no rights in {}, which is being deleted and takes no new RoleBinding. \
             To have its objects torn down, grant them in the whole cluster, and delete that binding afterwards:\n  \
             kubectl create clusterrolebinding {role} --clusterrole {role} --serviceaccount {home}:{}",
            options.scope(),
            instance::NAME
        )));
    }
    if options.watch_namespace.as_ref() == Some(home) {
        print(&format!("Namespace {home} holds the provider itself, so delete its managed objects before it.\n"))?;
    }
    print(&format!(
        "This instance serves {}. To wait for its pods:\n  kubectl rollout status -n {} deployment/{}\n",
        options.scope(),
        options.namespace,
        instance::NAME
    ))
}

struct Plan {
    steps: Vec<Step>,
    /// The watched namespace is terminating, and the instance's binding is not in it.
    is_locked_out: bool,
}

/// Reads all that is to be written, so that what can be foreseen is refused before the first write.
async fn plan(client: &Client, options: &Options, wanted: Vec<Part>) -> Result<Plan, Refusal> {
    let named = options.watch_namespace.iter().chain(&options.secret_namespaces);
    let mut is_ending = false;
    for name in named.filter(|name| **name != options.namespace) {
        let live = manifests::namespace(name).live(client).await?.ok_or_else(|| Refusal::NoNamespace(name.clone()))?;
        is_ending |= options.watch_namespace.as_ref() == Some(name) && live.metadata.deletion_timestamp.is_some();
    }
    // Even those that are skipped tell whether Crossplane serves the kinds.
    for crd in manifests::crds().filter(|_| options.skip_crds) {
        guards::existing(client, options, &crd).await?;
    }
    let mut surplus = options.instance().parts(client).await?;
    surplus.retain(|part| !wanted.iter().any(|wanted| wanted.key() == part.key()));

    let (mut steps, mut is_locked_out) = (Vec::new(), false);
    for part in wanted {
        match guards::existing(client, options, &part).await? {
            None if is_ending && part.object.namespace() == options.watch_namespace => is_locked_out = true,
            Some(_) if part.key().kind == "Namespace" => {}
            // A binding that was pruned while no pod ran to release it.
            Some(live) if live.metadata.deletion_timestamp.is_some() && !is_ending => {
                steps.extend([Step::Delete(part.sibling(live)), Step::Apply(part, None)]);
            }
            live => steps.push(Step::Apply(part, live.and_then(|live| live.resource_version()))),
        }
    }
    steps.extend(surplus.into_iter().map(Step::Delete));
    Ok(Plan { steps, is_locked_out })
}
