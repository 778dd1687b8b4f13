//! An instance of the provider that runs without Crossplane. It is known by its namespace.

mod configs;
mod part;
mod scope;
mod steps;

use std::collections::BTreeMap;

use k8s_openapi::api::apps::v1::Deployment;
use kube::api::{Api, ListParams, ObjectMeta};
use kube::{Client, ResourceExt};

pub(super) use self::configs::{Abandoned, still_held};
pub(super) use self::part::Part;
pub(super) use self::scope::{Scope, Stranded};
pub(super) use self::steps::{Step, perform};
use crate::k8s::{ApiError, api};
use crate::provider::binding;

pub(super) const DEFAULT_NAMESPACE: &str = "finale-system";
/// The name of an instance's Deployment, container and ServiceAccount.
pub(super) const NAME: &str = "finale";
pub(super) const INSTANCE_LABEL: &str = "app.kubernetes.io/instance";
const NAME_LABEL: &str = "app.kubernetes.io/name";
const HELM_RELEASE: &str = "meta.helm.sh/release-name";
pub(super) const RBAC: &str = "rbac.authorization.k8s.io/v1";

#[derive(Clone, Copy)]
pub(super) struct Instance<'a> {
    pub namespace: &'a str,
}

impl Instance<'_> {
    /// The name of its roles and bindings, but for those of a watched namespace.
    ///
    /// No namespace has a colon, so no two instances share one.
    pub fn role_name(self) -> String {
        format!("{NAME}:{}", self.namespace)
    }

    pub fn labels(self) -> BTreeMap<String, String> {
        [(NAME_LABEL.into(), NAME.into()), (INSTANCE_LABEL.into(), self.namespace.into())].into()
    }

    pub fn owns(self, object: &impl ResourceExt) -> bool {
        object.labels().get(INSTANCE_LABEL).is_some_and(|instance| instance == self.namespace)
    }

    /// All that has one of its exact names and its label, in the order of removal.
    ///
    /// Every namespace is searched, so a role is found whichever options it was installed with.
    pub async fn parts(self, client: &Client) -> Result<Vec<Part>, ApiError> {
        let (home, role, watched) = (Some(self.namespace), self.role_name(), binding::name(self.namespace));
        let places = [
            ("apps/v1", "Deployment", home, NAME),
            (RBAC, "RoleBinding", None, &watched),
            (RBAC, "ClusterRole", None, &watched),
            (RBAC, "RoleBinding", None, &role),
            (RBAC, "Role", None, &role),
            (RBAC, "ClusterRoleBinding", None, &role),
            (RBAC, "ClusterRole", None, &role),
            ("v1", "ServiceAccount", home, NAME),
        ];
        let mut parts = Vec::new();
        for (api_version, kind, namespace, name) in places {
            let like = Part::new(api_version, kind, namespace, name);
            let named = ListParams::default().fields(&format!("metadata.name={name}"));
            let ours = |found| Some(like.sibling(found)).filter(|part| self.owns(&part.object));
            parts.extend(api::list(&format!("look for {}", like.key()), &like.api(client), named, ours).await?);
        }
        Ok(parts)
    }
}

/// An instance as its Deployment has it, which is the truth also after an edit by hand or through GitOps.
pub(super) struct Installed {
    pub namespace: String,
    pub args: Vec<String>,
    pub helm_release: Option<String>,
}

impl Installed {
    pub async fn list(client: &Client) -> Result<Vec<Self>, ApiError> {
        let (deployments, ours) = (Api::all(client.clone()), format!("{NAME_LABEL}={NAME}"));
        api::list("look for instances", &deployments, ListParams::default().labels(&ours), Self::of).await
    }

    fn of(deployment: Deployment) -> Option<Self> {
        let namespace = deployment.namespace()?;
        let is_instance = deployment.name_any() == NAME && Instance { namespace: &namespace }.owns(&deployment);
        let helm_release = deployment.annotations().get(HELM_RELEASE).cloned();
        let containers = deployment.spec.filter(|_| is_instance)?.template.spec?.containers;
        let provider = containers.into_iter().find(|container| container.name == NAME)?;
        Some(Self { namespace, args: provider.args.unwrap_or_default(), helm_release })
    }

    /// The value of a flag, written as one argument or as two.
    pub fn value_of(&self, flag: &str) -> Option<&str> {
        let mut words = self.args.iter().flat_map(|arg| arg.splitn(2, '='));
        words.find(|word| *word == flag).and_then(|_| words.next())
    }

    pub fn scope(&self) -> Scope<'_> {
        Scope(self.value_of("--watch-namespace"))
    }
}

/// The revision of a Crossplane package that controls an object, as "Kind name".
pub(super) fn crossplane_owner(object: &ObjectMeta) -> Option<String> {
    let mut controllers = object.owner_references.iter().flatten().filter(|owner| owner.controller == Some(true));
    let package = controllers.find(|owner| owner.api_version.starts_with("pkg.crossplane.io/"))?;
    Some(format!("{} {}", package.kind, package.name))
}

/// For clap: a namespace goes into names, paths and selectors, so it must be an RFC 1123 label.
pub(super) fn namespace_name(text: &str) -> Result<String, &'static str> {
    let is_allowed = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-';
    let is_label = (1..=63).contains(&text.len()) && text.chars().all(is_allowed) && text.trim_matches('-') == text;
    is_label.then(|| text.into()).ok_or("a namespace has up to 63 lower-case letters, digits and inner dashes")
}
