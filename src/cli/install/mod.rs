//! `finale install`: installs or upgrades one instance, without Crossplane.

mod guards;
mod manifests;
mod options;
mod rights;

use kube::{Client, ResourceExt};

use self::options::Options;
use super::cluster::Cluster;
use super::instance::{self, Installed, Part, Scope, Step};
use super::{Failure, print};
use crate::managed::{Error, api};

#[derive(clap::Args)]
pub(super) struct Args {
    #[command(flatten)]
    options: Options,
    /// Upgrade although the new options strand objects, or stop retaining them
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
    check_instances(&client, &options, force).await.map_err(unchanged)?;
    instance::perform(&client, &plan(&client, &options, wanted).await.map_err(unchanged)?).await?;
    if let Some(watched) = &options.watch_namespace {
        print(&format!("Namespace {watched} holds the instance's rights, so delete its managed objects before it.\n"))?;
    }
    print(&format!(
        "This instance serves {}. To wait for its pods:\n  kubectl rollout status -n {} deployment/{}\n",
        options.scope(),
        options.namespace,
        instance::NAME
    ))
}

/// Holds the options against the other instances, and against what this one was until now.
async fn check_instances(client: &Client, options: &Options, force: bool) -> Result<(), Error> {
    for installed in Installed::list(client).await? {
        if installed.namespace != options.namespace {
            guards::check_neighbour(options, &installed)?;
        } else if !force {
            guards::check_policies(options, &installed)?;
            if !options.scope().covers(installed.scope().0) {
                let mut dropped = installed.scope().live_objects(client).await?;
                dropped.retain(|key| !options.scope().covers(key.namespace.as_deref()));
                if let Some(refusal) = Scope::stranding(&dropped) {
                    return Err(format!("with this --watch-namespace, {refusal}").into());
                }
            }
        }
    }
    Ok(())
}

/// Reads all that is to be written, so that what can be foreseen is refused before the first write.
async fn plan(client: &Client, options: &Options, wanted: Vec<Part>) -> Result<Vec<Step>, Error> {
    let read = async |part: &Part| api::optional(format!("read {part}"), part.api(client).get(&part.name())).await;
    let named = options.watch_namespace.iter().chain(&options.secret_namespaces);
    for name in named.filter(|name| **name != options.namespace) {
        if read(&manifests::namespace(name)).await?.is_none() {
            return Err(
                format!("namespace {name} does not exist; correct it, or: kubectl create namespace {name}").into()
            );
        }
    }
    // Even those that are skipped tell whether Crossplane serves the kinds.
    for crd in manifests::crds().filter(|_| options.skip_crds) {
        read(&crd).await?.iter().try_for_each(|live| guards::check_existing(options, &crd, live))?;
    }
    let mut surplus = options.instance().parts(client).await?;
    surplus.retain(|part| !wanted.iter().any(|wanted| wanted.is(part)));

    let mut steps = Vec::new();
    for part in wanted {
        let live = read(&part).await?;
        live.iter().try_for_each(|live| guards::check_existing(options, &part, live))?;
        if live.is_none() || part.kind() != "Namespace" {
            steps.push(Step::Apply(part, live.and_then(|live| live.resource_version())));
        }
    }
    steps.extend(surplus.into_iter().map(Step::Delete));
    Ok(steps)
}
