//! An AnsibleRun of either scope, decoded and checked.

use std::path::{Component, Path};
use std::time::Duration;

use finale_apis::ManagementAction;
use finale_apis::ansible::{Confirm, Leftovers, Parameters, RUN_POLICY, Role, RunKind, Teardown};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::footprint::{Identity, Keep, KeepError};
use super::selection::Selection;
use crate::error::Error;
use crate::managed::Object;
use crate::text;

const DEFAULT_RETRY_AFTER: Duration = Duration::from_secs(60);
const SHORTEST_INTERVAL: Duration = Duration::from_secs(1);
/// To `skipHosts`, the group of the machines that have left the inventory.
pub(super) const DEPARTED: &str = "finale_departed";

#[derive(Debug, thiserror::Error)]
pub(super) enum SpecError {
    #[error(
        "spec.publishConnectionDetailsTo is not supported, since Crossplane has dropped external secret stores; \
         use spec.writeConnectionSecretToRef"
    )]
    SecretStore,
    #[error("there is no observe playbook")]
    NoObservePlaybook,
    #[error("spec.forProvider needs exactly one of playbookInline, playbook, playbooks and roles")]
    NotOneContent,
    #[error("spec.forProvider.git needs playbook or playbooks, to say what to run")]
    GitWithoutPlaybook,
    #[error("spec.forProvider.{0} has both playbook and playbookInline; remove one")]
    TwoPlaybooks(&'static str),
    #[error("{0} {1:?} leaves the repository; use a path within it")]
    LeavesRepository(&'static str, String),
    #[error("{0} {1:?} is not namespace.collection.playbook; for a path, set spec.forProvider.git")]
    PathWithoutGit(&'static str, String),
    #[error(
        "spec.forProvider.inventoryPaths are those of a repository; set spec.forProvider.git, or use inventoryInline"
    )]
    InventoryWithoutGit,
    #[error(
        "roles run on the hosts of an inventory, and there is none. To run them in the provider's pod, add to \
         spec.forProvider: inventoryInline: localhost ansible_connection=local"
    )]
    RolesWithoutInventory,
    #[error("the role name {0:?} is not a plain name; put a URL or path in src")]
    RoleName(String),
    #[error("the {what} begins with \"-\", which git would take for an option: {value:?}; correct it")]
    LikeAnOption { what: String, value: String },
    #[error("{0}: {1}")]
    Duration(&'static str, String),
    #[error("teardown.skipHosts: {0:?} is no host pattern; name a host or a group")]
    HostPattern(String),
    #[error(transparent)]
    Keep(#[from] KeepError),
    #[error("the annotation {RUN_POLICY} is {0:?}; write ObserveAndDelete or CheckWhenObserve")]
    RunPolicy(String),
}

/// A key of a Secret or ConfigMap. Namespaced kinds have no `namespace` here.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub(super) struct Selector {
    pub name: String,
    pub namespace: Option<String>,
    pub key: String,
}

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub(super) struct ConfigName {
    /// Only namespaced runs have one.
    pub kind: Option<String>,
    pub name: String,
}

impl ConfigName {
    pub fn is_namespaced(&self) -> bool {
        self.kind.as_deref() == Some("ProviderConfig")
    }
}

impl std::fmt::Display for ConfigName {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} {}", self.kind.as_deref().unwrap_or("ProviderConfig"), self.name)
    }
}

/// What one run plays.
#[derive(Clone, Copy, Debug, Serialize)]
pub(super) enum Content<'a> {
    Inline(&'a str),
    Roles(&'a [Role]),
    /// Of collections, or within the repository.
    Playbooks(&'a [String]),
}

pub(super) struct Spec {
    pub object: Object,
    pub parameters: Parameters<Selector>,
    pub teardown: Teardown,
    pub config: ConfigName,
    publishes_to_a_store: bool,
}

impl Spec {
    pub fn decode(object: &Object) -> Result<Self, Error> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Fields {
            for_provider: Parameters<Selector>,
            provider_config_ref: ConfigName,
            publish_connection_details_to: Option<Value>,
        }
        let fields: Fields = object.spec()?;
        Ok(Self {
            object: object.clone(),
            teardown: fields.for_provider.teardown.clone().unwrap_or_default(),
            parameters: fields.for_provider,
            config: fields.provider_config_ref,
            publishes_to_a_store: fields.publish_connection_details_to.is_some(),
        })
    }

    /// Refuses what cannot be applied. A deletion asks only for what it needs, when it needs it.
    pub fn check(&self) -> Result<(), SpecError> {
        if self.publishes_to_a_store {
            return Err(SpecError::SecretStore);
        }
        self.retry_after()?;
        self.checks_for_drift()?;
        self.check_skipped_hosts()?;
        self.keep()?;
        self.timeout()?;
        self.interval()?;
        self.check_repository()?;
        self.own_content(RunKind::Teardown)?;
        if self.own_content(RunKind::Observe)?.is_some() && self.is_read_only() {
            return Ok(());
        }
        self.main_content().map(drop)
    }

    /// Only an apply asks: provider-ansible took such an object for applied, and a takeover leaves it so.
    pub fn check_inventory(&self) -> Result<(), SpecError> {
        let Parameters { roles, inventories, inventory_inline, .. } = &self.parameters;
        let lacks_one = !roles.is_empty() && inventories.is_empty() && filled(inventory_inline).is_none();
        if lacks_one { Err(SpecError::RolesWithoutInventory) } else { Ok(()) }
    }

    fn check_repository(&self) -> Result<(), SpecError> {
        let Parameters { git, inventory_paths, .. } = &self.parameters;
        if git.is_none() && !inventory_paths.is_empty() {
            return Err(SpecError::InventoryWithoutGit);
        }
        self.check_path("git.directory", "")
            .map_err(|_| SpecError::LeavesRepository("git.directory", self.directory().to_string_lossy().into()))?;
        inventory_paths.iter().try_for_each(|path| self.check_path("inventoryPaths", path))
    }

    /// By its text alone. Where its links lead is told once the repository is there.
    fn check_path(&self, field: &'static str, path: &str) -> Result<(), SpecError> {
        let depth = self.directory().join(path).components().try_fold(0_usize, |depth, part| match part {
            Component::Normal(_) => Some(depth + 1),
            Component::CurDir => Some(depth),
            Component::ParentDir => depth.checked_sub(1),
            Component::RootDir | Component::Prefix(_) => None,
        });
        depth.map(drop).ok_or_else(|| SpecError::LeavesRepository(field, path.into()))
    }

    fn check_playbook(&self, field: &'static str, name: &str) -> Result<(), SpecError> {
        match self.parameters.git {
            Some(_) => self.check_path(field, name),
            None if may_be_of_a_collection(name) => Ok(()),
            None => Err(SpecError::PathWithoutGit(field, name.into())),
        }
    }

    /// The folder of the repository in which it runs.
    pub fn directory(&self) -> &Path {
        Path::new(self.parameters.git.as_ref().and_then(|git| git.directory.as_deref()).unwrap_or_default())
    }

    pub fn content(&self, kind: RunKind) -> Result<Content<'_>, SpecError> {
        match self.own_content(kind)? {
            Some(content) => Ok(content),
            None if kind == RunKind::Observe => Err(SpecError::NoObservePlaybook),
            None => self.main_content(),
        }
    }

    /// The playbook that a kind of run has in place of the main content.
    pub fn own_content(&self, kind: RunKind) -> Result<Option<Content<'_>>, SpecError> {
        let (part, field, inline, named) = match (kind, &self.parameters.observe) {
            (RunKind::Observe, Some(it)) => ("observe", "observe.playbook", &it.playbook_inline, &it.playbook),
            (RunKind::Teardown | RunKind::AbsentCheck, _) => {
                ("teardown", "teardown.playbook", &self.teardown.playbook_inline, &self.teardown.playbook)
            }
            _ => return Ok(None),
        };
        match (filled(inline), filled(named)) {
            (Some(_), Some(_)) => Err(SpecError::TwoPlaybooks(part)),
            (None, Some(name)) => self.check_playbook(field, name).map(|()| Some(Content::Playbooks(named.as_slice()))),
            (inline, None) => Ok(inline.map(Content::Inline)),
        }
    }

    fn main_content(&self) -> Result<Content<'_>, SpecError> {
        let Parameters { playbook_inline, playbook, playbooks, roles, git, .. } = &self.parameters;
        let given = [
            filled(playbook_inline).map(Content::Inline),
            filled(playbook).map(|_| Content::Playbooks(playbook.as_slice())),
            (!playbooks.is_empty()).then_some(Content::Playbooks(playbooks)),
            (!roles.is_empty()).then_some(Content::Roles(roles)),
        ];
        let [content] = given.into_iter().flatten().collect::<Vec<_>>()[..] else {
            return Err(SpecError::NotOneContent);
        };
        match (content, git) {
            (Content::Playbooks(paths), _) => {
                paths.iter().try_for_each(|path| self.check_playbook("playbook", path))?
            }
            (_, Some(_)) => return Err(SpecError::GitWithoutPlaybook),
            (Content::Roles(roles), None) => roles.iter().try_for_each(check_role)?,
            (Content::Inline(_), None) => {}
        }
        Ok(content)
    }

    pub fn has_teardown_playbook(&self) -> bool {
        !matches!(self.own_content(RunKind::Teardown), Ok(None))
    }

    pub fn has_observe_playbook(&self) -> bool {
        !matches!(self.own_content(RunKind::Observe), Ok(None))
    }

    pub fn selection(&self) -> Selection {
        Selection::of(&self.parameters)
    }

    /// Whether the teardown differs from the apply by more than the state.
    pub fn has_own_teardown(&self) -> bool {
        self.has_teardown_playbook() || !self.teardown.vars.is_empty()
    }

    pub fn trusts_teardown(&self) -> bool {
        self.teardown.confirm == Some(Confirm::Trust)
    }

    pub fn reports_leftovers(&self) -> bool {
        self.teardown.leftovers == Some(Leftovers::Report)
    }

    pub fn removes_leftovers(&self) -> bool {
        self.teardown.leftovers == Some(Leftovers::Remove)
    }

    pub fn prunes(&self) -> bool {
        self.parameters.prune == Some(true) && self.object.may(ManagementAction::Update)
    }

    pub fn identity(&self) -> Identity {
        let namespace = self.object.namespace().filter(|_| self.config.is_namespaced());
        Identity { config: text::digest(&(&self.config.name, namespace)), likeness: likeness(&self.object) }
    }

    pub fn is_read_only(&self) -> bool {
        !self.object.may(ManagementAction::Create) && !self.object.may(ManagementAction::Update)
    }

    pub fn retry_after(&self) -> Result<Duration, SpecError> {
        Ok(duration("teardown.retryAfter", self.teardown.retry_after.as_deref())?.unwrap_or(DEFAULT_RETRY_AFTER))
    }

    pub fn timeout(&self) -> Result<Option<Duration>, SpecError> {
        Ok(duration("timeout", self.parameters.timeout.as_deref())?.filter(|timeout| !timeout.is_zero()))
    }

    /// How often the ref of `git` is resolved, if it is followed.
    pub fn interval(&self) -> Result<Option<Duration>, SpecError> {
        let interval = duration("git.interval", self.parameters.git.as_ref().and_then(|git| git.interval.as_deref()))?;
        Ok(interval.filter(|interval| !interval.is_zero()).map(|interval| interval.max(SHORTEST_INTERVAL)))
    }

    pub fn skips_departed_hosts(&self) -> bool {
        self.teardown.skip_hosts.iter().any(|pattern| pattern == DEPARTED)
    }

    pub fn keep(&self) -> Result<Keep, SpecError> {
        Ok(Keep::new(&self.teardown.keep)?)
    }

    pub fn check_skipped_hosts(&self) -> Result<(), SpecError> {
        match self.teardown.skip_hosts.iter().find(|pattern| pattern.trim().is_empty() || pattern.starts_with('@')) {
            Some(pattern) => Err(SpecError::HostPattern(pattern.clone())),
            None => Ok(()),
        }
    }

    pub fn checks_for_drift(&self) -> Result<bool, SpecError> {
        let policy = self.object.annotation(RUN_POLICY).unwrap_or_default();
        match policy.trim().to_lowercase().as_str() {
            "" | "observeanddelete" => Ok(false),
            "checkwhenobserve" => Ok(true),
            _ => Err(SpecError::RunPolicy(policy.into())),
        }
    }

    /// A digest of the main content, and of the way that it is told the state.
    pub fn content_digest(&self, commit: Option<&str>) -> String {
        let digest = text::digest(&(self.main_content().ok(), commit, &self.parameters.state_variable));
        digest_with(digest, &self.directory().to_path_buf())
    }

    /// A digest of what a teardown would do, but not of how it is judged.
    pub fn teardown_digest(&self) -> String {
        let Parameters { git, vars, var_files, inventories, inventory_inline, state_variable, .. } = &self.parameters;
        let content = self.content(RunKind::Teardown).ok();
        let digest = text::digest(&(
            content,
            git,
            vars,
            var_files,
            inventories,
            inventory_inline,
            state_variable,
            &self.teardown.vars,
            &self.teardown.skip_hosts,
        ));
        digest_with(digest, &(self.selection(), self.parameters.inventory_paths.clone()))
    }
}

/// Adds fields to a digest, which stays as it was stored while they are unset.
pub(super) fn digest_with<T: Default + PartialEq + Serialize>(digest: String, fields: &T) -> String {
    if *fields == T::default() { digest } else { text::digest(&(digest, fields)) }
}

fn duration(field: &'static str, text: Option<&str>) -> Result<Option<Duration>, SpecError> {
    text.map(finale_apis::parse_duration).transpose().map_err(|problem| SpecError::Duration(field, problem))
}

/// A digest of what an object applies, whatever it is called and however it is deleted.
pub(super) fn likeness(object: &Object) -> String {
    let mut spec = object.spec::<Value>().unwrap_or_default();
    let mut applied = spec["forProvider"].take();
    let is_applied = |key: &str| !["teardown", "observe", "prune", "verbosity", "timeout"].contains(&key);
    applied.as_object_mut().into_iter().for_each(|it| it.retain(|key, _| is_applied(key)));
    applied.sort_all_objects();
    text::digest(&(applied, &spec["references"]))
}

fn filled(text: &Option<String>) -> Option<&str> {
    text.as_deref().filter(|text| !text.trim().is_empty())
}

pub(super) fn may_be_of_a_collection(playbook: &str) -> bool {
    playbook.matches('.').count() >= 2 && !playbook.contains('/')
}

fn check_role(role: &Role) -> Result<(), SpecError> {
    let name = role.name();
    let is_plain = |c: char| c.is_alphanumeric() || "._-".contains(c);
    if !name.chars().all(is_plain) || !name.starts_with(|c: char| c.is_alphanumeric() || c == '_') {
        return Err(SpecError::RoleName(name.into()));
    }
    let Role::Source(source) = role else { return Ok(()) };
    refuse_option(&format!("src of role {name}"), source.src.trim_start_matches("git+"))?;
    refuse_option(&format!("version of role {name}"), source.version.as_deref().unwrap_or_default())
}

/// A value that reaches git must not be taken for an option.
pub(super) fn refuse_option(what: &str, value: &str) -> Result<(), SpecError> {
    if value.trim_start().starts_with('-') {
        return Err(SpecError::LikeAnOption { what: what.into(), value: value.into() });
    }
    Ok(())
}

#[cfg(test)]
pub(super) mod tests {
    use serde_json::json;

    use super::*;
    use crate::managed::resource::object::tests::object;

    pub fn spec(for_provider: Value) -> Spec {
        let spec = json!({"forProvider": for_provider, "providerConfigRef": {"name": "default"}});
        Spec::decode(&object(json!({"metadata": {"name": "web"}, "spec": spec}))).unwrap()
    }

    #[test]
    fn each_mistake_in_the_content_is_named() {
        for (for_provider, named) in [
            (json!({"playbookInline": " \n"}), "exactly one of"),
            (json!({"playbookInline": "-", "roles": ["a"]}), "exactly one of"),
            (json!({"playbook": "site.yml"}), "set spec.forProvider.git"),
            (json!({"playbook": "../site.yml", "git": {"url": "u"}}), "leaves the repository"),
            (json!({"playbook": "../../a.yml", "git": {"url": "u", "directory": "b"}}), "leaves the repository"),
            (json!({"playbook": "a.yml", "git": {"url": "u", "directory": "/b"}}), "git.directory \"/b\" leaves"),
            (json!({"playbook": "a.yml", "git": {"url": "u"}, "inventoryPaths": ["a/../.."]}), "inventoryPaths \"a/"),
            (json!({"playbookInline": "-", "inventoryPaths": ["a"]}), "those of a repository"),
            (json!({"playbookInline": "-", "teardown": {"playbook": "a.yml"}}), "teardown.playbook \"a.yml\" is not"),
            (
                json!({"playbookInline": "-", "observe": {"playbook": "a.b.c", "playbookInline": "-"}}),
                "observe has both",
            ),
            (json!({"roles": ["a"], "git": {"url": "u"}}), "needs playbook"),
            (json!({"roles": ["{{ x }}"]}), "not a plain name"),
            (json!({"roles": [{"name": "..", "src": "s"}]}), "not a plain name"),
            (json!({"roles": [{"name": "a", "src": "git+--upload-pack=x"}]}), "take for an option"),
            (json!({"roles": ["a"], "teardown": {"retryAfter": "soon"}}), "teardown.retryAfter"),
            (json!({"roles": ["a"], "teardown": {"skipHosts": [""]}}), "teardown.skipHosts"),
        ] {
            let problem = spec(for_provider).check().unwrap_err().to_string();
            assert!(problem.contains(named), "{problem}");
        }
    }
}
