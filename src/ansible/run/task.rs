//! A task and its traits: what stays the same from run to run, and what the history keeps.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Deserialize, Eq, Ord, PartialEq, PartialOrd, Serialize)]
#[serde(rename_all = "snake_case")]
pub(in crate::ansible) enum Flag {
    /// Has `changed_when: false`, or is a GET or HEAD.
    Quiet,
    /// Its module changes nothing outside Ansible, like `stat` and `debug`.
    Reading,
    /// A command or request, of whose effect Ansible knows nothing.
    Opaque,
    /// A restart, a cache refresh or a wait, which is no evidence either way.
    Chore,
    TaggedIgnore,
    /// Or runs only when another task has changed.
    Handler,
    /// Has `state: absent` or `removes`.
    Removal,
    /// Has a `creates` that a check tests.
    Guarded,
    /// Installs a package or makes a directory.
    Shareable,
    /// Installs a package from a file.
    InstallsFile,
    /// All that it makes is in its own file.
    WritesFile,
    /// In a check it reports a change without looking.
    Guesses,
    ErrorIgnored,
    /// Its module failed, and `failed_when` said otherwise.
    ErrorMuted,
    /// A `rescue` would catch its failure.
    Rescued,
    /// It is part of a `rescue`, so most applies do not come to it.
    Rescue,
    /// An include has brought it in while the play ran.
    Included,
    /// Its loop has no items.
    EmptyLoop,
    MadeContact,
    /// Its host came from `add_host`.
    AddedHost,
    /// Has `async` with `poll: 0`, so it may still be at work.
    Detached,
    /// Has `no_log`.
    Hidden,
}

/// A task with one loop item. The history stores this, so its fields are a format.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
#[serde(default)]
pub(in crate::ansible) struct Task {
    /// A digest that is the same in every run.
    #[serde(rename = "task")]
    pub key: String,
    /// A digest of the loop item, or empty.
    pub item: String,
    /// As written, before templating; the module, for a task without a name.
    pub name: String,
    /// As Ansible prints it.
    pub shown_name: String,
    pub role: String,
    /// File and line, for a task without a name.
    pub location: String,
    /// A short name for the loop item.
    pub label: String,
    /// The last part of the module's name, as written. It does not tell which module that is.
    pub module: String,
    /// The built-in module whose rules it follows, going by its resolved full name. Older records have none.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub kind: String,
    /// A digest of the rendered arguments. A task without one never got as far as its module.
    pub arguments: Option<String>,
    /// A digest of who runs it. Empty for root, and for the provider's own user.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub user: String,
    /// A digest of the thing that the task is about.
    pub subject: Option<String>,
    pub file: Option<String>,
    pub delegate: String,
    pub flags: Vec<Flag>,
}

impl Task {
    pub fn is(&self, flag: Flag) -> bool {
        self.flags.contains(&flag)
    }

    /// Whether its module is that built-in, or a counterpart such as `win_file` for `file`.
    pub fn is_like(&self, builtin: &str) -> bool {
        builtin == if self.kind.is_empty() { &self.module } else { &self.kind }
    }

    /// Whether it is a command whose `creates` and `removes` a check tests.
    pub fn takes_files(&self) -> bool {
        ["command", "shell", "script", "expect"].iter().any(|builtin| self.is_like(builtin))
    }

    pub fn has_run(&self) -> bool {
        self.arguments.is_some()
    }

    /// The same for this task and item in every run.
    pub fn id(&self) -> String {
        format!("{} {}", self.key, self.item)
    }

    /// Whether it only reads.
    pub fn is_probe(&self) -> bool {
        self.is(Flag::Quiet) || self.is(Flag::Reading)
    }

    /// Handlers and chores say nothing about what exists.
    pub fn is_incidental(&self) -> bool {
        self.is(Flag::Handler) || self.is(Flag::Chore)
    }

    /// Whether the user has marked it as no evidence either way.
    pub fn is_ignored(&self, names: &[String]) -> bool {
        let is_its_name = |name: &str| !name.is_empty() && (name == self.name || name == self.shown_name);
        let with_role = |name: &str| name.strip_prefix(&self.role)?.strip_prefix(" : ").map(is_its_name);
        self.is(Flag::TaggedIgnore) || names.iter().any(|name| is_its_name(name) || with_role(name) == Some(true))
    }

    /// The name that `ignoreTasks` takes.
    pub fn full_name(&self) -> String {
        if self.role.is_empty() { self.name.clone() } else { format!("{} : {}", self.role, self.name) }
    }

    /// A command's `removes` may be just a condition, such as that its installer is there.
    pub fn only_removes(&self) -> bool {
        self.is(Flag::Removal) && !self.is(Flag::Opaque)
    }

    /// Whether this is `file` with `state: absent`, and so covers all below its path.
    pub fn removes_a_tree(&self) -> bool {
        self.is_like("file") && self.is(Flag::Removal)
    }
}

impl std::fmt::Display for Task {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "task \"{}\"", self.full_name())?;
        if self.location.is_empty() { Ok(()) } else { write!(f, " at {}", self.location) }
    }
}
