//! Lists the managed objects that the user may see.

use super::Args;
use crate::cli::Failure;
use crate::cli::kinds;
use crate::k8s::check_name;
use crate::managed::{self, Object};

pub(super) struct Listing {
    pub objects: Vec<Object>,
    /// Where they were looked for, as in "no such object in any namespace".
    pub scope: String,
}

/// Cluster-scoped objects are always listed, since one of them may refer to an object of any namespace.
pub(super) async fn list(args: &Args) -> Result<Listing, Failure> {
    let client = args.cluster.connect().await?;
    let namespace = args.namespace.as_deref().unwrap_or(client.default_namespace());
    check_name("namespace", namespace).map_err(Failure::bad_input)?;
    let namespace = (!args.all_namespaces).then_some(namespace);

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
    let scope = namespace.map_or("the whole cluster".into(), |name| format!("namespace {name} or the cluster scope"));
    Ok(Listing { objects: lists.into_iter().flatten().collect(), scope })
}
