//! What a set should have, checked as a whole and against the kinds that the cluster serves.

use std::collections::BTreeMap;

use finale_apis::dependents::Row;

use super::account::Account;
use super::kinds::{self, Served};
use super::ledger::{self, contains, is_container, is_crd};
use super::problem::Problem;
use super::rights::Rights;
use super::spec::{self, Content, Wanted};
use crate::managed::{Object, ReferenceValue};

/// The objects and entries in the order of their stages, each with a namespace exactly if its kind has one.
pub(super) async fn make(
    account: &Account,
    set: &Object,
    read: Vec<Result<Wanted, String>>,
) -> Result<Vec<Wanted>, Problem> {
    Problem::unless_none(read.iter().filter_map(|one| Some(one.as_ref().err()?.clone().into())))?;
    let mut plan: Vec<_> = read.into_iter().flatten().collect();
    let crds: Vec<_> = plan.iter().filter(|wanted| is_crd(&wanted.row.object)).collect();
    let mut scopes = Vec::new();
    for wanted in &plan {
        let scope = match account.kind(&wanted.row).await? {
            Some(served) if served.kind == wanted.row.object.kind => Ok(served.is_namespaced),
            _ => promised_scope(&crds, wanted),
        };
        scopes.push(scope.map_err(|problem| Problem::from(problem).about(&wanted.field)));
    }
    Problem::unless_none(scopes.iter().filter_map(|scope| scope.clone().err()))?;
    for (wanted, is_namespaced) in plan.iter_mut().zip(scopes.into_iter().flatten()) {
        wanted.row.object.namespace.take_if(|_| !is_namespaced);
    }
    Problem::unless_none(contradictions(set, &plan).into_iter().map(Problem::from))?;
    plan.sort_by_key(Wanted::stage);
    Ok(plan)
}

/// The provider resolves references with its own rights. A set gets only the values that its account could read.
pub(super) async fn check_references(
    account: &Account,
    set: &Object,
    values: &[ReferenceValue],
) -> Result<(), Problem> {
    let (home, mut rights) = (set.namespace().unwrap_or_default(), Rights::of(account));
    for (position, reference) in set.references().iter().enumerate().filter(|(_, it)| it.r#as.is_some()) {
        let api_version = reference.api_version.as_ref().unwrap_or(&set.key.api_version);
        let kind = reference.kind.as_ref().unwrap_or(&set.key.kind);
        let is_secret = values.iter().any(|value| value.is_secret && reference.r#as.as_ref() == Some(&value.name));
        let read = async {
            let row = spec::row(api_version, kind, home, &reference.name)?;
            account.get_metadata(&served(account, &row).await?, &row.object).await?;
            // Reading a Secret shows its value. Reading a run shows only the mask.
            if is_secret && !kind.eq_ignore_ascii_case("Secret") {
                check_unmasking(account, &mut rights, home).await?;
            }
            Ok::<_, Problem>(())
        };
        read.await.map_err(|problem| problem.about(format!("spec.references[{position}]")))?;
    }
    Ok(())
}

async fn check_unmasking(account: &Account, rights: &mut Rights<'_>, home: &str) -> Result<(), Problem> {
    let mut any_secret = spec::row("v1", "Secret", home, "any")?;
    any_secret.object.name.clear();
    if rights.allows("get", &served(account, &any_secret).await?, &any_secret.object).await? {
        return Ok(());
    }
    Err(Problem::forbidden(format!(
        "its target masks this value, and {} is forbidden to get every Secret in {home}; \
         grant it get on secrets there, or refer to an output that holds no secret",
        account.title
    )))
}

/// Refuses to prune a Namespace or a CRD that would take along what the set still lists.
pub(super) fn check_strays(plan: &[Wanted], strays: &[Row]) -> Result<(), String> {
    for container in strays.iter().filter(|row| is_container(row) && row.retain.is_none()) {
        if let Some(Wanted { field, .. }) = plan.iter().find(|wanted| contains(container, &wanted.row.object)) {
            let fix = "remove that too, or put it back with retain: true and then remove it";
            return Err(format!("{} has left the spec, and would take {field} along; {fix}", container.object));
        }
    }
    Ok(())
}

/// Refuses to lose sight of a retained object, in a Namespace or a CRD that the set would delete later.
pub(super) fn check_retained_strays(plan: &[Wanted], strays: &[Row]) -> Result<(), String> {
    for Wanted { row, field, .. } in plan.iter().filter(|it| is_container(&it.row) && it.row.retain.is_none()) {
        if let Some(stray) = strays.iter().find(|stray| stray.retain.is_some() && contains(row, &stray.object)) {
            let (what, fix) = (ledger::describe(stray), "retain that too, or put it back without retain");
            return Err(format!("{what} was retained and has left the spec, but would go with {field}; {fix}"));
        }
    }
    Ok(())
}

pub(super) async fn served(account: &Account, row: &Row) -> Result<Served, Problem> {
    Ok(account.kind(row).await?.ok_or_else(|| kinds::unserved(row))?)
}

/// Whether a kind that is not served will be namespaced, if a CRD of the set brings it in time.
fn promised_scope(crds: &[&Wanted], wanted: &Wanted) -> Result<bool, String> {
    let promise = crds.iter().find_map(|crd| {
        let Content::Object { manifest, .. } = &crd.content else { return None };
        let definition = contains(&crd.row, &wanted.row.object).then_some(&manifest["spec"])?;
        let mut versions = definition["versions"].as_array()?.iter();
        versions.any(|version| version["name"] == *wanted.row.version).then(|| (crd, definition["scope"] != "Cluster"))
    });
    match promise {
        Some((crd, is_namespaced)) if crd.stage() < wanted.stage() => Ok(is_namespaced),
        Some((crd, _)) => Err(format!("its CRD, {}, is in a later wave; give that a lower one", crd.field)),
        None => Err(kinds::unserved(&wanted.row)),
    }
}

fn contradictions(set: &Object, plan: &[Wanted]) -> Vec<String> {
    let itself = spec::row(&set.key.api_version, &set.key.kind, set.namespace().unwrap_or_default(), set.name());
    let itself = itself.unwrap_or_default().object;
    let is_doomed = |wanted: &&Wanted| wanted.row.entry.is_none() && wanted.row.retain.is_none();
    let containers: Vec<_> = plan.iter().filter(is_doomed).filter(|wanted| is_container(&wanted.row)).collect();
    let (mut fields, mut found) = (BTreeMap::new(), Vec::new());
    // The provider would write it with its own rights.
    if set.common.as_ref().is_ok_and(|spec| spec.write_connection_secret_to_ref.is_some()) {
        found.push("a set has no connection details; remove spec.writeConnectionSecretToRef".into());
    }
    for wanted @ Wanted { field, row, .. } in plan {
        let what = ledger::describe(row);
        if let Some(first) = fields.insert(ledger::id(row), field) {
            found.push(format!("{field}: {what} is in the set twice, also as {first}; remove one"));
        }
        if is_doomed(&wanted) && (row.object == itself || contains(row, &itself)) {
            found.push(format!("{field}: {what} cannot go before this set has; remove it, or retain it"));
        }
        if let Some(container) = row.retain.and(containers.iter().find(|it| contains(&it.row, &row.object))) {
            let container = &container.row.object;
            found.push(format!("{field}: {what} is retained, but would go with {container}; retain that too"));
        }
    }
    found
}
