//! An AnsibleRun of either scope, decoded and checked.

use std::time::Duration;

use finale_apis::ManagementAction;
use finale_apis::ansible::{Confirm, Git, Leftovers, Parameters, RUN_POLICY, Role, RunKind, Teardown};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::footprint::{Identity, Keep, KeepError};
use crate::error::Error;
use crate::managed::Object;
use crate::text;

const DEFAULT_RETRY_AFTER: Duration = Duration::from_secs(60);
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
    #[error("playbook {0:?} leaves the repository; use a path within it")]
    LeavesRepository(String),
    #[error("playbook {0:?} is not namespace.collection.playbook; for a path, set spec.forProvider.git")]
    PathWithoutGit(String),
    #[error("the role name {0:?} is not a plain name; put a URL or path in src")]
    RoleName(String),
    #[error("the {what} begins with \"-\", which git would take for an option: {value:?}; correct it")]
    LikeAnOption { what: String, value: String },
    #[error("teardown.retryAfter: {0}")]
    RetryAfter(String),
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
        if self.is_read_only() && self.observe_playbook().is_some() {
            return Ok(());
        }
        self.content(RunKind::Apply).map(drop)
    }

    pub fn content(&self, kind: RunKind) -> Result<Content<'_>, SpecError> {
        match (kind, self.teardown_playbook()) {
            (RunKind::Observe, _) => self.observe_playbook().map(Content::Inline).ok_or(SpecError::NoObservePlaybook),
            (RunKind::Teardown | RunKind::AbsentCheck, Some(playbook)) => Ok(Content::Inline(playbook)),
            _ => self.main_content(),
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
            (Content::Playbooks(paths), _) => paths.iter().try_for_each(|path| check_playbook(path, git.as_ref()))?,
            (_, Some(_)) => return Err(SpecError::GitWithoutPlaybook),
            (Content::Roles(roles), None) => roles.iter().try_for_each(check_role)?,
            (Content::Inline(_), None) => {}
        }
        Ok(content)
    }

    pub fn teardown_playbook(&self) -> Option<&str> {
        filled(&self.teardown.playbook_inline)
    }

    pub fn observe_playbook(&self) -> Option<&str> {
        filled(&self.parameters.observe.as_ref()?.playbook_inline)
    }

    /// Whether the teardown differs from the apply by more than the state.
    pub fn has_own_teardown(&self) -> bool {
        self.teardown_playbook().is_some() || !self.teardown.vars.is_empty()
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
        let parsed = self.teardown.retry_after.as_deref().map(finale_apis::parse_duration);
        parsed.unwrap_or(Ok(DEFAULT_RETRY_AFTER)).map_err(SpecError::RetryAfter)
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
        text::digest(&(self.main_content().ok(), commit, &self.parameters.state_variable))
    }

    /// A digest of what a teardown would do, but not of how it is judged.
    pub fn teardown_digest(&self) -> String {
        let Parameters { git, vars, var_files, inventories, inventory_inline, state_variable, .. } = &self.parameters;
        let content = self.content(RunKind::Teardown).ok();
        text::digest(&(
            content,
            git,
            vars,
            var_files,
            inventories,
            inventory_inline,
            state_variable,
            &self.teardown.vars,
            &self.teardown.skip_hosts,
        ))
    }
}

/// A digest of what an object applies, whatever it is called and however it is deleted.
pub(super) fn likeness(object: &Object) -> String {
    let mut spec = object.spec::<Value>().unwrap_or_default();
    let mut applied = spec["forProvider"].take();
    applied
        .as_object_mut()
        .into_iter()
        .for_each(|it| it.retain(|key, _| !["teardown", "observe", "prune"].contains(&&**key)));
    applied.sort_all_objects();
    text::digest(&(applied, &spec["references"]))
}

fn filled(text: &Option<String>) -> Option<&str> {
    text.as_deref().filter(|text| !text.trim().is_empty())
}

fn check_playbook(path: &str, git: Option<&Git>) -> Result<(), SpecError> {
    let is_of_a_collection = path.matches('.').count() >= 2 && !path.contains('/');
    match git {
        Some(_) if leaves_its_folder(path) => Err(SpecError::LeavesRepository(path.into())),
        None if !is_of_a_collection => Err(SpecError::PathWithoutGit(path.into())),
        _ => Ok(()),
    }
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

pub(super) fn leaves_its_folder(path: &str) -> bool {
    path.starts_with('/') || path.split('/').any(|part| part == "..")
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
