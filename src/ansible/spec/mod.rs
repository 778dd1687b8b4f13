//! An AnsibleRun of either scope, decoded and checked.

mod content;
mod error;

use std::time::Duration;

use finale_apis::ManagementAction;
use finale_apis::ansible::{Approval, Confirm, Leftovers, Parameters, RUN_POLICY, RunKind, Teardown};
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub(super) use self::content::{Content, may_be_of_a_collection, refuse_option};
pub(super) use self::error::SpecError;
use super::footprint::{Identity, Keep};
use super::selection::Selection;
use crate::error::Error;
use crate::managed::Object;
use crate::text;

const DEFAULT_RETRY_AFTER: Duration = Duration::from_secs(60);
const SHORTEST_INTERVAL: Duration = Duration::from_secs(1);
/// To `skipHosts`, the group of the machines that have left the inventory.
pub(super) const DEPARTED: &str = "finale_departed";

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

    pub fn needs_approval(&self) -> bool {
        self.parameters.approval == Some(Approval::Manual)
    }

    pub fn repairs_drift_unasked(&self) -> bool {
        self.object.may(ManagementAction::Update) && !self.needs_approval()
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
