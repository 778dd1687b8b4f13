//! A row of the ledger names an object, or an entry in one. This is what follows from that name.

use finale_apis::Reference;
use finale_apis::dependents::{EntryName, ObjectName, Row};

use crate::k8s::{InvalidName, check_name, split_version};
use crate::managed::Object;

pub(crate) type Id = (ObjectName, Option<EntryName>);

/// What is applied, or deleted, together. Stages are applied in rising order, and deleted in falling order.
#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub(crate) enum Stage {
    /// Within a wave, Namespaces and CRDs come before what may need them.
    Wave {
        number: i32,
        is_content: bool,
    },
    Entries,
}

impl Stage {
    pub fn of(row: &Row) -> Self {
        let is_content = !is_namespace(&row.object) && !is_crd(&row.object);
        if row.entry.is_some() { Self::Entries } else { Self::Wave { number: row.wave.unwrap_or(0), is_content } }
    }

    /// The last stage of its wave.
    pub fn wave(self) -> Self {
        if let Self::Wave { number, .. } = self { Self::Wave { number, is_content: true } } else { self }
    }
}

impl std::fmt::Display for Stage {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Wave { number, .. } => write!(f, "wave {number}"),
            Self::Entries => f.write_str("entries"),
        }
    }
}

/// The row of an object of any kind. It has a namespace until discovery has told the kind's scope.
pub(crate) fn new(api_version: &str, kind: &str, namespace: &str, name: &str) -> Result<Row, InvalidName> {
    check_name(kind, name)?;
    check_name("namespace", namespace)?;
    let (group, version) = split_version(api_version);
    let mut row = Row::default();
    (row.object.group, row.version, row.object.kind) = (group.into(), version.into(), kind.into());
    (row.object.namespace, row.object.name) = (Some(namespace.into()), name.into());
    Ok(row)
}

pub(crate) fn name_of(set: &Object) -> ObjectName {
    new(&set.key.api_version, &set.key.kind, set.namespace().unwrap_or_default(), set.name()).unwrap_or_default().object
}

pub(crate) fn referenced(set: &Object, reference: &Reference) -> Result<Row, InvalidName> {
    let api_version = reference.api_version.as_ref().unwrap_or(&set.key.api_version);
    let kind = reference.kind.as_ref().unwrap_or(&set.key.kind);
    new(api_version, kind, set.namespace().unwrap_or_default(), &reference.name)
}

/// What a name would be if its kind had no namespace.
pub(crate) fn unscoped(object: &ObjectName) -> ObjectName {
    let mut unscoped = object.clone();
    unscoped.namespace = None;
    unscoped
}

pub(crate) fn is_namespace(object: &ObjectName) -> bool {
    object.group.is_empty() && object.kind == "Namespace"
}

pub(crate) fn is_crd(object: &ObjectName) -> bool {
    object.group == "apiextensions.k8s.io" && object.kind == "CustomResourceDefinition"
}

pub(crate) fn is_secret(object: &ObjectName) -> bool {
    object.group.is_empty() && object.kind == "Secret"
}

pub(crate) fn is_binding(object: &ObjectName) -> bool {
    object.group == "rbac.authorization.k8s.io" && object.kind.ends_with("Binding")
}

pub(crate) fn is_container(row: &Row) -> bool {
    row.entry.is_none() && (is_namespace(&row.object) || is_crd(&row.object))
}

pub(crate) fn takes_content_along(row: &Row) -> bool {
    is_container(row) && row.retain.is_none()
}

/// Whether deleting the object of a row deletes `object` too.
pub(crate) fn contains(container: &Row, object: &ObjectName) -> bool {
    let name = &container.object.name;
    // A CRD's name is its plural, a dot, and its group. One whose row names no kind may define any of that group.
    let is_of_its_group = name.split_once('.').is_some_and(|(_, group)| group == object.group);
    (is_namespace(&container.object) && object.namespace.as_ref() == Some(name))
        || (is_of_its_group
            && container.defines.as_ref().map_or(is_crd(&container.object), |kind| *kind == object.kind))
}

pub(crate) fn id(row: &Row) -> Id {
    (row.object.clone(), row.entry.clone())
}

pub(crate) fn describe(row: &Row) -> String {
    match &row.entry {
        Some(entry) => format!("the entry at {} of {}", entry.path, row.object),
        None => row.object.to_string(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_crd_whose_row_names_no_kind_may_hold_anything_of_its_group() {
        let row = |api_version, kind, name| new(api_version, kind, "home", name).unwrap();
        let mut crd = row("apiextensions.k8s.io/v1", "CustomResourceDefinition", "widgets.example.com");
        let objects = [("example.com/v1", "Widget"), ("example.com/v1", "Gadget"), ("example.org/v1", "Widget")];
        let held = |crd: &Row| objects.map(|(api_version, kind)| contains(crd, &row(api_version, kind, "a").object));
        assert_eq!(held(&crd), [true, true, false]);
        crd.defines = Some("Widget".into());
        assert_eq!(held(&crd), [true, false, false]);
    }
}
