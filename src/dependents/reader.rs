//! Reads the metadata of many objects in few requests. Their content, such as a Secret's data, is never asked for.

use std::collections::{BTreeMap, HashMap};

use finale_apis::dependents::{ObjectName, Row};
use kube::api::ObjectMeta;

use super::account::{Account, METADATA_LIST, Page, Partial, concurrently};
use super::kinds::Served;
use super::problem::Problem;

/// From this many objects of one kind in one namespace, a list is cheaper than a request for each.
const WORTH_A_LIST: usize = 20;
/// Unless the list has this many times more objects than are looked for.
const MOST_BYSTANDERS: usize = 10;

/// What is under a row's name. Nothing is seen of a kind of which no version is served.
pub(super) type Seen = Result<Option<ObjectMeta>, Problem>;

/// Answers in the order of the rows. Every read is a consistent one, not one from a cache that may lag.
pub(super) async fn read(account: &Account, rows: &[&Row]) -> Vec<Seen> {
    let mut collections: BTreeMap<_, Vec<usize>> = BTreeMap::new();
    for (position, Row { object, .. }) in rows.iter().enumerate() {
        collections.entry((&object.group, &object.kind, &object.namespace)).or_default().push(position);
    }
    let mut seen: Vec<Seen> = vec![Ok(None); rows.len()];
    let mut singles = Vec::new();
    for positions in collections.into_values() {
        let first = rows[positions[0]];
        match account.kind_in_any_version(first).await {
            Ok(None) => {}
            Ok(Some(kind)) => match list(account, &kind, &first.object, positions.len()).await {
                Some(listed) => {
                    positions.iter().for_each(|&at| seen[at] = Ok(listed.get(&rows[at].object.name).cloned()))
                }
                None => singles.extend(positions.into_iter().map(|at| (at, kind.clone()))),
            },
            Err(problem) => positions.iter().for_each(|&at| seen[at] = Err(problem.clone())),
        }
    }
    let requests = singles.iter().map(|(at, kind)| account.get_metadata(kind, &rows[*at].object)).collect();
    for (answer, (at, _)) in concurrently(requests).await.into_iter().zip(&singles) {
        seen[*at] = answer;
    }
    seen
}

/// The whole collection by name, if that is worth it and the account may list it.
async fn list(
    account: &Account,
    kind: &Served,
    like: &ObjectName,
    wanted: usize,
) -> Option<HashMap<String, ObjectMeta>> {
    if wanted < WORTH_A_LIST {
        return None;
    }
    let path = format!("{}?limit={}", kind.collection(like).ok()?, wanted * MOST_BYSTANDERS);
    let page: Page<Partial> = account.read(format!("list {}", kind.plural), &path, Some(METADATA_LIST)).await.ok()?;
    let named = page.items.into_iter().flatten().filter_map(|item| Some((item.metadata.name.clone()?, item.metadata)));
    page.metadata.continue_.unwrap_or_default().is_empty().then(|| named.collect())
}
