//! The objects to rehearse: those in the user's files, and those that they take for granted.

use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::cli::kinds::{CONFIGS, MANAGED, USAGES};
use crate::k8s::{Key, Kind, split_version};
use crate::sandbox::PROVIDER_USER;

/// What `kubectl get -o yaml` saves that means something only in the cluster that it came from.
const BOUND_TO_A_CLUSTER: [&str; 9] = [
    "creationTimestamp",
    "deletionGracePeriodSeconds",
    "deletionTimestamp",
    "finalizers",
    "generation",
    "managedFields",
    "ownerReferences",
    "resourceVersion",
    "uid",
];

#[derive(Debug, thiserror::Error)]
pub(super) enum BadInput {
    #[error("cannot read {file}: {cause}; give the path of a manifest file")]
    Unreadable { file: String, cause: std::io::Error },
    #[error("{file} is not valid YAML or JSON: {cause}; correct it there")]
    NotYaml { file: String, cause: String },
    #[error(
        "{file}: document {number} is no Kubernetes object; give it an apiVersion, a kind and a metadata.name \
         (a playbook goes in spec.forProvider.playbookInline of an AnsibleRun)"
    )]
    NotAnObject { file: String, number: usize },
    #[error(
        "{file}: the sandbox has no kind {} in {}; correct that, add its CRD, or leave the object out. \
         It has Kubernetes's own kinds and these:{}", .key.kind, .key.api_version, our_kinds()
    )]
    UnknownKind { file: String, key: Key },
    #[error("{file}: {object} is already defined in {first}; rename or remove one of them")]
    Duplicate { file: String, object: String, first: String },
    #[error("nothing to rehearse in {files}; add a managed object, such as an AnsibleRun")]
    NothingManaged { files: String },
    #[error(
        "{file}: the API server refuses {object}: {cause}; correct the manifest (`finale crds` prints the schemas)"
    )]
    Refused { file: String, object: String, cause: String },
}

fn our_kinds() -> String {
    let written_by_users = MANAGED.iter().chain(&*CONFIGS).map(|kind| &kind.resource);
    written_by_users.map(|ours| format!("\n  {} in {}", ours.kind, ours.api_version)).collect()
}

/// One object to apply.
#[derive(Debug)]
pub(super) struct Manifest {
    pub(super) file: String,
    pub(super) key: Key,
    /// Untyped, so that the API server gets to see, and refuse, every misspelt field.
    pub(super) body: Value,
}

impl Manifest {
    fn new(file: &str, mut body: Value) -> Option<Self> {
        body.get_mut("metadata")?.as_object_mut()?.retain(|key, _| !BOUND_TO_A_CLUSTER.contains(&key.as_str()));
        let text = |pointer| Some(body.pointer(pointer)?.as_str().filter(|text| !text.is_empty())?.to_owned());
        let (api_version, kind) = (text("/apiVersion")?, text("/kind")?);
        let key = Key { api_version, kind, namespace: text("/metadata/namespace"), name: text("/metadata/name")? };
        let mut manifest = Self { file: file.into(), key, body };
        // To allow the rehearsal is to approve its applies.
        if manifest.is_managed()
            && let Some(approval) = manifest.body.pointer_mut("/spec/forProvider/approval").filter(|it| *it == "Manual")
        {
            *approval = "Automatic".into();
        }
        Some(manifest)
    }

    pub(super) fn is_managed(&self) -> bool {
        self.is_one_of(&*MANAGED)
    }

    pub(super) fn unknown_kind(&self) -> BadInput {
        BadInput::UnknownKind { file: self.file.clone(), key: self.key.clone() }
    }

    pub(super) fn refused(&self, cause: impl ToString) -> BadInput {
        BadInput::Refused { file: self.file.clone(), object: self.key.to_string(), cause: cause.to_string() }
    }

    /// Whether this is the CRD of another's kind.
    pub(super) fn defines(&self, other: &Self) -> bool {
        let (spec, (group, _)) = (&self.body["spec"], split_version(&other.key.api_version));
        self.is_crd() && spec["group"] == group && spec["names"]["kind"] == *other.key.kind
    }

    pub(super) fn is_crd(&self) -> bool {
        self.key.kind == "CustomResourceDefinition"
    }

    fn is_one_of(&self, kinds: &[Kind]) -> bool {
        kinds
            .iter()
            .any(|kind| kind.resource.api_version == self.key.api_version && kind.resource.kind == self.key.kind)
    }

    fn namespaces(&self) -> impl Iterator<Item = &str> {
        let of_connection_secret = self.body["spec"]["writeConnectionSecretToRef"]["namespace"].as_str();
        self.key.namespace.as_deref().into_iter().chain(of_connection_secret)
    }
}

/// The objects of all files, checked as far as they can be without an API server.
pub(super) fn read(files: &[PathBuf]) -> Result<Vec<Manifest>, BadInput> {
    let names: Vec<String> = files.iter().map(|path| path.display().to_string()).collect();
    let mut manifests = Vec::new();
    for (path, file) in files.iter().zip(&names) {
        let bytes = fs::read(path).map_err(|cause| BadInput::Unreadable { file: file.clone(), cause })?;
        manifests.extend(parse(file, &bytes)?);
    }
    check(&manifests)?;
    if !files.is_empty() && !manifests.iter().any(Manifest::is_managed) {
        return Err(BadInput::NothingManaged { files: names.join(", ") });
    }
    Ok(manifests)
}

/// The bundled example, set to work in `folder`.
pub(super) fn example(folder: &Path) -> Result<Vec<Manifest>, BadInput> {
    let mut manifests = parse("the example", include_bytes!("../../../examples/hello.yaml"))?;
    for Manifest { body, .. } in &mut manifests {
        body["spec"]["forProvider"]["vars"]["folder"] = folder.to_string_lossy().into();
    }
    Ok(manifests)
}

/// The package's optional RBAC, bound to the sandbox's provider.
pub(super) fn optional_rights() -> Result<Vec<Manifest>, BadInput> {
    let mut manifests = parse("the package's RBAC", include_bytes!("../../../package/rbac.yaml"))?;
    for subjects in manifests.iter_mut().filter_map(|manifest| manifest.body.get_mut("subjects")) {
        *subjects = json!([{"apiGroup": "rbac.authorization.k8s.io", "kind": "User", "name": PROVIDER_USER}]);
    }
    Ok(manifests)
}

/// The namespaces and default configurations that a cluster would already have.
/// Apply them first: a manifest of the same name then replaces one.
pub(super) fn prerequisites(manifests: &[Manifest]) -> Vec<Manifest> {
    let namespaces: BTreeSet<_> =
        manifests.iter().flat_map(|manifest| manifest.namespaces().map(|name| (name, &*manifest.file))).collect();
    let namespaces = namespaces.into_iter().filter_map(|(name, file)| {
        Manifest::new(file, json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}}))
    });
    let configs = CONFIGS.iter().filter(|kind| !kind.is_namespaced).filter_map(|config| {
        let (api_version, kind) = (&config.resource.api_version, &config.resource.kind);
        let body = json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": "default"}, "spec": {}});
        Manifest::new("the defaults", body)
    });
    namespaces.chain(configs).collect()
}

fn parse(file: &str, mut bytes: &[u8]) -> Result<Vec<Manifest>, BadInput> {
    // kubectl reads YAML 1.1, in which 0644 is octal and `yes` is true.
    let options = serde_saphyr::options! { legacy_octal_numbers: true, strict_booleans: false };
    let documents: Result<Vec<Value>, _> = serde_saphyr::read_with_options(&mut bytes, options).collect();
    let documents = documents.map_err(|cause| BadInput::NotYaml { file: file.into(), cause: cause.to_string() })?;

    let mut manifests = Vec::new();
    for (number, document) in (1..).zip(documents) {
        for object in items(document) {
            let manifest = Manifest::new(file, object);
            manifests.push(manifest.ok_or_else(|| BadInput::NotAnObject { file: file.into(), number })?);
        }
    }
    Ok(manifests)
}

/// The objects of a `List`, or else the document itself.
fn items(document: Value) -> Vec<Value> {
    match (document["kind"].as_str(), document["items"].as_array()) {
        (Some(kind), Some(items)) if kind.ends_with("List") => items.clone(),
        _ => vec![document],
    }
}

fn check(manifests: &[Manifest]) -> Result<(), BadInput> {
    let mut files = HashMap::new();
    for manifest @ Manifest { file, key, .. } in manifests {
        let is_ours = [&MANAGED[..], &CONFIGS[..], &USAGES[..]].iter().any(|kinds| manifest.is_one_of(kinds));
        // Only the API server knows the kinds of Kubernetes's own groups.
        let (group, _) = split_version(&key.api_version);
        let may_be_built_in = !group.contains('.') || group.ends_with(".k8s.io");
        if !is_ours && !may_be_built_in && !manifests.iter().any(|crd| crd.defines(manifest)) {
            return Err(manifest.unknown_kind());
        }
        if let Some(first) = files.insert(key, file) {
            return Err(BadInput::Duplicate { file: file.clone(), object: key.to_string(), first: first.clone() });
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    const RUN: &str = "apiVersion: ansible.m.crossplane.io/v1alpha1\nkind: AnsibleRun\n\
        metadata: {name: web, namespace: shop}\nspec:\n  forProvider:\n    playbookInline: |\n      a\n      b\n";

    fn bodies(bytes: &[u8]) -> Vec<Value> {
        parse("run.yaml", bytes).unwrap().into_iter().map(|manifest| manifest.body).collect()
    }

    #[test]
    fn a_manifest_means_the_same_however_it_was_saved() {
        let expected = bodies(RUN.as_bytes());
        let mut exported = expected[0].clone();
        exported["metadata"]["uid"] = "from-another-cluster".into();
        let marked = format!("\u{feff}{RUN}");

        let variants: [Vec<u8>; 6] = [
            marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            marked.into(),
            RUN.replace('\n', "\r\n").into(),
            format!("---\n# Nothing here.\n---\n{RUN}---\n").into(),
            expected[0].to_string().into(),
            json!({"apiVersion": "v1", "kind": "List", "items": [exported]}).to_string().into(),
        ];
        for saved in variants {
            assert_eq!(bodies(&saved), expected, "{}", String::from_utf8_lossy(&saved));
        }
    }

    #[test]
    fn scalars_are_read_as_kubectl_reads_them() {
        let bodies = bodies(format!("{RUN}    vars: {{mode: 0644, enabled: yes, quoted: '0644'}}").as_bytes());
        assert_eq!(bodies[0]["spec"]["forProvider"]["vars"], json!({"mode": 420, "enabled": true, "quoted": "0644"}));
    }

    #[test]
    fn namespaces_and_default_configurations_are_taken_for_granted() {
        let added = prerequisites(&parse("run.yaml", RUN.as_bytes()).unwrap());
        let names: Vec<_> = added.iter().map(|manifest| manifest.key.to_string()).collect();
        assert_eq!(names, ["Namespace shop", "ProviderConfig default", "ClusterProviderConfig default"]);
    }
}
