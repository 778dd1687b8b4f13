//! What a spec has each kind of run play, and where.

use std::path::{Component, Path};

use finale_apis::ansible::{Parameters, Role, RunKind};
use serde::Serialize;

use super::{Spec, SpecError};

/// What one run plays.
#[derive(Clone, Copy, Debug, Serialize)]
pub(in crate::ansible) enum Content<'a> {
    Inline(&'a str),
    Roles(&'a [Role]),
    /// Of collections, or within the repository.
    Playbooks(&'a [String]),
}

impl Spec {
    /// Only an apply asks: provider-ansible took such an object for applied, and a takeover leaves it so.
    pub fn check_inventory(&self) -> Result<(), SpecError> {
        let Parameters { roles, inventories, inventory_inline, .. } = &self.parameters;
        let lacks_one = !roles.is_empty() && inventories.is_empty() && filled(inventory_inline).is_none();
        if lacks_one { Err(SpecError::RolesWithoutInventory) } else { Ok(()) }
    }

    pub(super) fn check_repository(&self) -> Result<(), SpecError> {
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

    pub(super) fn main_content(&self) -> Result<Content<'_>, SpecError> {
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
}

fn filled(text: &Option<String>) -> Option<&str> {
    text.as_deref().filter(|text| !text.trim().is_empty())
}

pub(in crate::ansible) fn may_be_of_a_collection(playbook: &str) -> bool {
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
pub(in crate::ansible) fn refuse_option(what: &str, value: &str) -> Result<(), SpecError> {
    if value.trim_start().starts_with('-') {
        return Err(SpecError::LikeAnOption { what: what.into(), value: value.into() });
    }
    Ok(())
}
