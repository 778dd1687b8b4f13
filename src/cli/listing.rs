//! Where a command looks, and the managed objects there that the user may see.

use kube::Client;

use super::cluster::Cluster;
use super::{Failure, kinds};
use crate::k8s::{ApiError, Kind, Tolerant, api, check_name};
use crate::managed::{self, Object};

/// The flags of every command about objects.
#[derive(clap::Args)]
pub(super) struct Flags {
    /// The namespace to look in, beside the cluster-scoped objects [default: the context's]
    #[arg(long, short)]
    pub namespace: Option<String>,
    /// Look in every namespace
    #[arg(long, short = 'A')]
    all_namespaces: bool,
    #[command(flatten)]
    pub cluster: Cluster,
    /// The format of the answer
    #[arg(long, short, value_name = "FORMAT", default_value = "text")]
    pub output: Output,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub(super) enum Output {
    Text,
    Json,
}

pub(super) struct Listing {
    pub objects: Vec<Object>,
    /// Where they were looked for, as in "no such object in any namespace".
    pub scope: String,
}

/// Cluster-scoped objects are always listed, since one of them may refer to an object of any namespace.
pub(super) async fn list(flags: &Flags) -> Result<Listing, Failure> {
    let client = flags.cluster.connect().await?;
    let namespace = flags.namespace(&client)?;
    let (mut lists, mut refusals) = (Vec::new(), Vec::new());
    for kind in &*kinds::MANAGED {
        match managed::list(&client, kind, namespace, Some).await {
            Ok(listed) => lists.extend(listed),
            // A tenant may read only its own namespace, and still deserves an answer.
            Err(error) if error.is_forbidden() => refusals.push(error),
            Err(error) => return Err(Failure::new(error)),
        }
    }
    if lists.is_empty() {
        let not_installed = "this cluster has none of Finale's kinds; check --context";
        return Err(refusals.first().map_or_else(|| Failure::new(not_installed), Failure::new));
    }
    for refusal in refusals {
        eprintln!("finale: the answer may be incomplete: {refusal}");
    }
    Ok(Listing { objects: lists.into_iter().flatten().collect(), scope: scope(namespace) })
}

/// The objects of one name. Within a namespace that takes no right to list.
pub(super) async fn namesakes(flags: &Flags, client: &Client, kinds: &[&Kind], name: &str) -> Result<Listing, Failure> {
    check_name("managed object", name).map_err(Failure::bad_input)?;
    let (namespace, mut objects, mut refusals) = (flags.namespace(client)?, Vec::new(), Vec::new());
    for kind in kinds {
        let found = match namespace.is_none() && kind.is_namespaced {
            true => managed::list(client, kind, None, |it| (it.name() == name).then_some(it)).await,
            false => get(client, kind, namespace, name).await.map(|found| found.map(|one| vec![one])),
        };
        match found {
            Ok(found) => objects.extend(found.into_iter().flatten()),
            Err(error) if error.is_unserved() => {}
            Err(error) if error.is_forbidden() => refusals.push((kind.is_namespaced, error)),
            Err(error) => return Err(Failure::new(error)),
        }
    }
    // A tenant may never read the cluster's own, and that is not what keeps a misspelt name from being found.
    match refusals.pop().filter(|(is_namespaced, _)| objects.is_empty() && (*is_namespaced || kinds.len() == 1)) {
        Some((_, refusal)) => Err(Failure::new(refusal)),
        None => Ok(Listing { objects, scope: scope(namespace) }),
    }
}

pub(super) async fn get(
    client: &Client,
    kind: &Kind,
    namespace: Option<&str>,
    name: &str,
) -> Result<Option<Object>, ApiError> {
    let found = api::optional(format!("read {kind} {name}"), kind.api_as(client, namespace).get(name)).await?;
    Ok(found.map(|Tolerant(raw)| Object::new(kind, raw)))
}

impl Flags {
    /// None for all.
    fn namespace<'a>(&'a self, client: &'a Client) -> Result<Option<&'a str>, Failure> {
        let namespace = self.namespace.as_deref().unwrap_or(client.default_namespace());
        check_name("namespace", namespace).map_err(Failure::bad_input)?;
        Ok((!self.all_namespaces).then_some(namespace))
    }
}

fn scope(namespace: Option<&str>) -> String {
    namespace.map_or("the whole cluster".into(), |name| format!("namespace {name} or the cluster scope"))
}
