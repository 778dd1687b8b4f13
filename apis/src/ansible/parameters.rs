//! `spec.forProvider` of an AnsibleRun.

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::{Source, VarFile};
use crate::any_object;

/// What to run, where, and how to tear it down. Set one of playbookInline, roles, playbook and playbooks.
#[derive(Clone, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "camelCase", bound(deserialize = "Selector: Deserialize<'de>"))]
#[schemars(extend("x-kubernetes-validations" = [needs_content()]))]
#[non_exhaustive]
pub struct Parameters<Selector> {
    /// The text of a playbook.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub playbook_inline: Option<String>,
    /// A playbook of a collection (namespace.collection.playbook), or a path from git.directory.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub playbook: Option<String>,
    /// Several playbooks, each named as for playbook. They run in order.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub playbooks: Vec<String>,
    /// Roles to run on all hosts of the inventory, in order. Each is a name, or has a name and a src.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(schema_with = "roles")]
    pub roles: Vec<Role>,
    /// A repository to run playbook or playbooks from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub git: Option<Git>,
    /// The text of an inventory: INI, YAML or JSON. It follows those of inventories.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub inventory_inline: Option<String>,
    /// Inventories to read and join, in order.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub inventories: Vec<Source<Selector>>,
    /// Inventory files or folders of git, from git.directory, as with -i. They come before the other inventories.
    /// With no inventory at all, that of the repository's ansible.cfg is used.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub inventory_paths: Vec<String>,
    /// Whether the joined inventory is a script that prints one.
    #[serde(default)]
    pub executable_inventory: bool,
    /// Extra variables. They win over varFiles and references.
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    #[schemars(schema_with = "any_object")]
    pub vars: Map<String, Value>,
    /// Files of extra variables. Later files win.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub var_files: Vec<VarFile<Selector>>,
    /// Runs only the tasks with these tags, as with --tags.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tags: Vec<String>,
    /// Skips the tasks with these tags, as with --skip-tags.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub skip_tags: Vec<String>,
    /// Runs only on the hosts that match this pattern, as with --limit.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub limit: Option<String>,
    /// How much Ansible prints: 3 is -vvv.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<i32>", range(min = 0, max = 6))]
    pub verbosity: Option<u8>,
    /// How long an apply, a teardown or an observation may take, in place of the provider's --timeout.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 32), extend("x-kubernetes-validations" = [is_a_duration()]))]
    pub timeout: Option<String>,
    /// A variable to force to present or absent, in place of plain `state`. Empty for none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub state_variable: Option<String>,
    /// Whether to undo, after each complete and successful apply, what the spec no longer asks for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub prune: Option<bool>,
    /// With Manual, an apply that is due first runs as a check, and waits until its plan is approved.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub approval: Option<Approval>,
    /// How often a failing apply is tried again, until an input changes or an apply is requested. Unset: without end.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<i32>", range(min = 0, max = 1_000_000))]
    pub retries: Option<u32>,
    /// How deletion tears the work down, and what it accepts as proof.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub teardown: Option<Teardown>,
    /// How to find out whether the work exists, where check mode cannot tell.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub observe: Option<Observe>,
}

/// An object that was stored without content can still be edited, and so released. Only `dyn` shows `roles` to CEL,
/// and `has` counts a null of the old object.
fn needs_content() -> Value {
    let has_content = |of: &str| {
        let fields = ["playbookInline", "playbook", "playbooks", "roles", "observe"];
        fields.map(|field| format!("has(dyn({of}).{field}) && dyn({of}).{field} != null")).join(" || ")
    };
    json!({
        "rule": format!("{} || (oldSelf.hasValue() && !({}))", has_content("self"), has_content("oldSelf.value()")),
        "optionalOldSelf": true,
        "message": "there is nothing to run; set playbookInline, playbook, playbooks or roles",
    })
}

fn is_a_duration() -> Value {
    json!({
        "rule": "self.matches('^(0|([0-9]{1,9}([.][0-9]+)?(ns|us|ms|s|m|h))+)$')",
        "message": "must be a duration: a number and a unit, such as 30s, 5m or 1h30m",
    })
}

/// Whether an apply needs a person's word.
#[derive(Clone, Copy, Debug, Deserialize, Eq, JsonSchema, PartialEq, Serialize)]
#[non_exhaustive]
pub enum Approval {
    /// It runs as soon as it is due. This is the default.
    Automatic,
    /// It waits until its plan is approved.
    Manual,
}

/// A role to run.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
#[serde(untagged, expecting = "a role is a name, or an object with a name and a src")]
#[non_exhaustive]
pub enum Role {
    /// A role from Galaxy (`namespace.role`), of a collection, or among the requirements.
    Name(String),
    /// A role with the place to install it from.
    Source(RoleSource),
}

impl Role {
    /// The name that a play uses.
    pub fn name(&self) -> &str {
        match self {
            Self::Name(name) | Self::Source(RoleSource { name, .. }) => name,
        }
    }
}

/// A role: its name as a plain string, or an object that says where to install it from.
#[derive(Clone, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
#[non_exhaustive]
pub struct RoleSource {
    /// The name to install and run the role under.
    pub name: String,
    /// Its name on Galaxy, or the URL of a repository (git+https://...) or an archive.
    pub src: String,
    /// The version, branch, tag or commit.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version: Option<String>,
}

/// A structural schema has no "string or object" but a schema without a type.
fn roles(generator: &mut SchemaGenerator) -> Schema {
    let mut role = RoleSource::json_schema(generator);
    role.remove("type");
    role.insert("x-kubernetes-preserve-unknown-fields".into(), true.into());
    schemars::json_schema!({"type": "array", "items": role})
}

/// A git repository.
#[derive(Clone, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Git {
    /// The URL. A credential named .git-credentials, or one that is an SSH key, is used to sign in.
    pub url: String,
    /// A branch, tag or commit; the default is HEAD. It is resolved to a commit once, and again when this field
    /// is edited or the annotation crossplane.io/reconcile-requested-at changes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub r#ref: Option<String>,
    /// The folder to run in, whose ansible.cfg and requirements count. The default is the repository's root.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub directory: Option<String>,
    /// Follows ref: resolves it this often, and applies a new commit.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 32), extend("x-kubernetes-validations" = [is_a_duration()]))]
    pub interval: Option<String>,
}

/// How deletion tears the work down, and what it accepts as proof.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Teardown {
    /// A playbook that runs on deletion in place of the main content.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub playbook_inline: Option<String>,
    /// In place of playbookInline: such a playbook, named as for the main content's playbook.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub playbook: Option<String>,
    /// Variables laid over vars in the teardown and its check, for roles with a switch of their own.
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    #[schemars(schema_with = "any_object")]
    pub vars: Map<String, Value>,
    /// What counts as proof of absence.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub confirm: Option<Confirm>,
    /// What to do about things that the teardown leaves.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub leftovers: Option<Leftovers>,
    /// How long a resource may stay present after a successful teardown before that runs again. The default is 1m.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 32), extend("x-kubernetes-validations" = [is_a_duration()]))]
    pub retry_after: Option<String>,
    /// Names of tasks that are no evidence either way, like those with the tag finale_ignore.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub ignore_tasks: Vec<String>,
    /// Things that are meant to stay, each as KIND:NAME with * for any text, such as package:jq or file:/etc/cron.*.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub keep: Vec<String>,
    /// Patterns of hosts that are gone for good. They are left out of every run of the deletion. The group
    /// finale_departed has the machines that have left the inventory.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub skip_hosts: Vec<String>,
}

/// Verify, the default, proves absence after the teardown. Trust takes a successful teardown for proof.
#[derive(Clone, Copy, Debug, Deserialize, Eq, JsonSchema, PartialEq, Serialize)]
#[non_exhaustive]
pub enum Confirm {
    /// An observation after the teardown.
    Verify,
    /// A successful teardown.
    Trust,
}

/// What to do about things that an apply made and the teardown leaves: Block, the default; Remove them, where
/// that is safe; or Report them in an Event and go on.
#[derive(Clone, Copy, Debug, Deserialize, Eq, JsonSchema, PartialEq, Serialize)]
#[non_exhaustive]
pub enum Leftovers {
    /// Hold the object.
    Block,
    /// Undo them, where that is safe.
    Remove,
    /// Name them in an Event, and go on.
    Report,
}

/// How to find out whether the work exists.
#[derive(Clone, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Observe {
    /// A read-only playbook that reports the boolean finale_exists with set_stats. It runs without --check.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub playbook_inline: Option<String>,
    /// In place of playbookInline: such a playbook, named as for the main content's playbook.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub playbook: Option<String>,
}
