//! The inputs that were applied, against those that there are now. No I/O.

use std::collections::{BTreeMap, BTreeSet};

use finale_apis::ansible::Role;
use k8s_openapi::ByteString;
use serde::{Deserialize, Serialize};

use super::{Inputs, TooLarge};
use crate::ansible::selection::Selection;
use crate::ansible::spec::Spec;
use crate::ansible::workdir::last_part;
use crate::text;

/// Tells a variable from a credential, whose name has no slash.
const VARIABLE: &str = "env/";

/// The parts of an object that aim a run, and that a teardown therefore takes from the record.
#[derive(Clone, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Fields {
    pub inventory_inline: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub inventory_paths: Vec<String>,
    pub executable_inventory: bool,
    pub roles: Vec<Role>,
    pub external_name: String,
}

impl Fields {
    pub fn of(spec: &Spec) -> Self {
        Self {
            inventory_inline: spec.parameters.inventory_inline.clone(),
            inventory_paths: spec.parameters.inventory_paths.clone(),
            executable_inventory: spec.parameters.executable_inventory,
            roles: spec.parameters.roles.clone(),
            external_name: spec.object.external_name().into(),
        }
    }
}

/// Digests of the fields that a teardown takes as they were applied, unless they are edited during the deletion.
#[derive(Clone, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub(in crate::ansible) struct Sources {
    git: String,
    roles: String,
    var_files: String,
    #[serde(default)]
    selection: Selection,
}

/// Which of the [`Sources`] were edited during the deletion. That can only be meant for the teardown.
#[derive(Clone, Copy, Default)]
pub(in crate::ansible) struct Repairs {
    pub git: bool,
    pub roles: bool,
    pub var_files: bool,
    pub selection: bool,
}

impl Sources {
    pub fn of(spec: &Spec) -> Self {
        let parameters = &spec.parameters;
        Self {
            git: text::digest(&parameters.git),
            roles: text::digest(&parameters.roles),
            var_files: text::digest(&parameters.var_files),
            selection: spec.selection(),
        }
    }

    pub fn repairs_since(&self, start: &Self) -> Repairs {
        Repairs {
            git: self.git != start.git,
            roles: self.roles != start.roles,
            var_files: self.var_files != start.var_files,
            selection: self.selection != start.selection,
        }
    }
}

impl Inputs {
    /// Puts the repository and the roles that were applied back into a spec. Returns the fields that this changes.
    pub fn restore_sources(&self, spec: &mut Spec, repairs: Repairs) -> Vec<&'static str> {
        let mut restored = Vec::new();
        if let (Some(git), Some(pin), false) = (&mut spec.parameters.git, &self.git, repairs.git) {
            restored.extend((*git != pin.field).then_some("spec.forProvider.git"));
            git.clone_from(&pin.field);
        }
        let (roles, applied) = (&mut spec.parameters.roles, self.fields.as_ref().map(|fields| &fields.roles));
        if let Some(applied) = applied.filter(|applied| !repairs.roles && !applied.is_empty() && !roles.is_empty()) {
            restored.extend((roles != applied).then_some("spec.forProvider.roles"));
            roles.clone_from(applied);
        }
        restored
    }

    /// These inputs with the live credentials, secret variables and confinement, if those are of the same
    /// ProviderConfig. A credential that has gone stays, and a variable that was never applied is left out.
    pub fn with_credentials_of(&self, live: &Self) -> Self {
        let mut inputs = self.clone();
        let configs = inputs.config.as_mut().zip(live.config.as_ref());
        let Some((config, now)) = configs.filter(|(config, now)| config.name == now.name) else { return inputs };
        config.settings.credentials.clone_from(&now.settings.credentials);
        config.confinement = now.confinement;

        let variables = self.environment();
        let secret_vars = live.secret_vars.iter().filter(|(name, _)| variables.contains_key(name)).cloned().collect();
        for (own, new) in [
            (&mut inputs.credentials, &live.credentials),
            (&mut inputs.passphrases, &live.passphrases),
            (&mut inputs.secret_vars, &secret_vars),
        ] {
            own.retain(|(name, _)| new.iter().all(|(other, _)| last_part(other) != last_part(name)));
            for (name, key) in new {
                // One key of a Secret may be an inventory too, and that stays as it was applied.
                let own_key =
                    if self.inventories.contains(key) { format!("{key}, as a credential") } else { key.clone() };
                inputs.sources.insert(own_key.clone(), ByteString(live.source(key).into()));
                own.push((name.clone(), own_key));
            }
        }
        let named = inputs.credentials.iter().chain(&inputs.passphrases).chain(&inputs.secret_vars);
        let used: BTreeSet<_> = named.map(|(_, key)| key).chain(&inputs.inventories).collect();
        inputs.sources.retain(|key, _| used.contains(key));

        let now = inputs.digests_of_access();
        for (name, before) in self.digests_of_access() {
            let applied = self.rotated.get(&name).cloned().unwrap_or(before);
            match now.get(&name).is_some_and(|now| *now != applied) {
                true => inputs.rotated.insert(name, applied),
                false => inputs.rotated.remove(&name),
            };
        }
        inputs
    }

    /// By the name of each credential, and of each variable after a prefix.
    fn digests_of_access(&self) -> BTreeMap<String, String> {
        let variables = self.environment().into_iter();
        let variables = variables.map(|(name, value)| (format!("{VARIABLE}{name}"), text::digest(&value)));
        let mut digests: BTreeMap<_, String> = variables.collect();
        for (name, content) in self.credentials() {
            digests.entry(name.into()).or_default().push_str(&text::digest(&content));
        }
        digests
    }

    /// Takes in inputs that would apply the same, and their credentials.
    pub fn refresh(&mut self, live: &Self, is_same_apply: bool) -> Result<(), TooLarge> {
        let mut refreshed = self.with_credentials_of(live);
        if is_same_apply {
            (refreshed.git, refreshed.fields) = (live.git.clone(), live.fields.clone());
        }
        if *self != refreshed {
            refreshed.check_size()?;
            *self = refreshed;
        }
        Ok(())
    }

    /// For the inputs of an apply that has failed: the work may still be as the earlier credentials made it.
    pub fn keep_rotations_of(&mut self, earlier: Self) {
        self.rotated = earlier.rotated;
    }

    /// The credentials that are not as they were applied.
    pub fn rotated(&self) -> Vec<String> {
        let describe = |name: &String| match name.strip_prefix(VARIABLE) {
            Some(variable) => format!("the ProviderConfig's variable {variable}"),
            None => format!("credential {name:?}"),
        };
        self.rotated.keys().map(describe).collect()
    }

    /// The settings of the ProviderConfig that may lead a run elsewhere, and that `later` has otherwise.
    pub fn changed_settings(&self, later: &Self) -> Vec<String> {
        let Some((config, now)) = self.config.as_ref().zip(later.config.as_ref()) else { return Vec::new() };
        if config.name != now.name {
            return vec!["spec.providerConfigRef".into()];
        }
        let (before, after) = (self.with_credentials_of(later).environment(), later.environment());
        let names: BTreeSet<_> = before.keys().chain(after.keys()).collect();
        let changed = names.into_iter().filter(|name| before.get(*name) != after.get(*name));
        changed.map(|name| format!("the ProviderConfig's variable {name}")).collect()
    }

    /// What a teardown has to take as it is now, since the record does not tell how it was.
    pub fn unrecorded(&self, spec: &Spec) -> Vec<&'static str> {
        let fields = self.fields(spec);
        let has_requirements = !fields.roles.is_empty() || !self.requirements().trim().is_empty();
        let gaps = [
            (self.fields.is_none() && fields.inventory_inline.is_some(), "inventoryInline"),
            (self.listing.is_none() && fields.executable_inventory, "what the inventory script lists"),
            (self.has_lost_listing && !fields.executable_inventory, "what inventory scripts and plugins list"),
            (self.locks.is_none() && has_requirements, "the versions of roles and collections"),
        ];
        gaps.into_iter().filter_map(|(is_gap, what)| is_gap.then_some(what)).collect()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::ansible::spec::tests::spec;

    /// Of a config with one variable and one credential, whose Secret's key is the inventory too.
    fn inputs(config: &str, region: &str, content: &str) -> Inputs {
        let stored = json!({
            "config": {"name": {"name": config}, "settings": {"vars": [{"key": "REGION", "value": region}]}},
            "sources": {"key": ByteString(content.into())},
            "credentials": [["token", "key"]],
            "inventories": ["key"],
            "git": {"field": {"url": "applied"}, "commit": "abc"},
        });
        serde_json::from_value(stored).unwrap()
    }

    #[test]
    fn only_credentials_follow_the_config_and_it_is_known_which_are_not_as_applied() {
        let applied = inputs("a", "north", "first");
        let rotated = applied.with_credentials_of(&inputs("a", "south", "second"));
        assert_eq!(rotated.credentials().collect::<Vec<_>>(), [("token", &b"second"[..])]);
        assert_eq!(rotated.environment()["REGION"], "north");
        assert_eq!(rotated.inventory_texts(&spec(json!({}))), ["first\n"]);
        assert_eq!(rotated.with_credentials_of(&inputs("a", "south", "second")).rotated(), [r#"credential "token""#]);
        assert!(rotated.with_credentials_of(&applied).rotated().is_empty());
    }

    #[test]
    fn a_variable_that_was_applied_follows_its_secret_and_a_new_one_is_left_out() {
        let (applied, mut live) = (inputs("a", "north", "first"), inputs("a", "", "first"));
        live.sources.insert("other".into(), ByteString("south".into()));
        live.secret_vars = ["REGION", "NEW"].map(|name| (name.into(), "other".into())).into();
        let rotated = applied.with_credentials_of(&live);
        assert_eq!(Vec::from_iter(rotated.environment()), [("REGION".into(), "south".into())]);
        assert_eq!(rotated.rotated(), ["the ProviderConfig's variable REGION"]);
        assert_eq!(applied.changed_settings(&live), ["the ProviderConfig's variable NEW"]);
    }

    #[test]
    fn another_config_gives_no_credentials() {
        let applied = inputs("a", "north", "first");
        assert!(applied.with_credentials_of(&inputs("b", "north", "second")) == applied);
    }

    #[test]
    fn an_edit_of_git_counts_only_if_it_was_made_during_the_deletion() {
        let naming = |url: &str| spec(json!({"git": {"url": url}, "playbook": "site.yml"}));
        let url = |now: &str| {
            let (mut spec, start) = (naming(now), Sources::of(&naming("never applied")));
            let repairs = Sources::of(&spec).repairs_since(&start);
            inputs("a", "", "").restore_sources(&mut spec, repairs);
            json!(spec.parameters.git)["url"].take()
        };
        assert_eq!(["never applied", "repaired"].map(url), ["applied", "repaired"].map(Value::from));
    }
}
