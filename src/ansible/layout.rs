//! The files of one run, and what Ansible is told about them. No I/O.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use finale_apis::ansible::RunKind;
use serde_json::{Value, json};

use super::inputs::{Inputs, Joined};
use super::protocol::{Inventory, VarFile};
use super::purpose::Purpose;
use super::spec::{Content, Spec, SpecError};
use super::workdir::{self, File};
use super::yaml;

#[derive(Default)]
pub(super) struct Layout {
    folder: PathBuf,
    /// The working directory: the folder, or one in its copy of the repository.
    pub directory: PathBuf,
    /// What to write into the working folder, beside the credentials.
    pub files: Vec<File>,
    pub playbooks: Vec<PathBuf>,
    /// The playbooks of the main content, if the run has an inline one in their place.
    pub main_playbooks: Vec<PathBuf>,
    /// That one, where it goes in the repository.
    pub in_checkout: Option<File>,
    pub inventories: Vec<Inventory>,
    pub live_inventories: Option<Vec<Inventory>>,
    pub var_files: Vec<VarFile>,
}

impl Layout {
    pub fn new(
        folder: &Path,
        spec: &Spec,
        inputs: &Inputs,
        extra_vars: &Value,
        purpose: Purpose,
        look: Option<&str>,
    ) -> Result<Self, SpecError> {
        let kind = purpose.kind();
        let directory =
            inputs.git.as_ref().map_or(folder.into(), |_| folder.join(workdir::CHECKOUT).join(spec.directory()));
        let mut layout = Self { folder: folder.into(), directory, ..Self::default() };
        match look.map_or_else(|| spec.content(kind), |playbook| Ok(Content::Inline(playbook)))? {
            Content::Playbooks(names) => layout.playbooks.extend(names.iter().map(Into::into)),
            Content::Inline(text) => layout.add_inline(spec, playbook_name(spec, kind), yaml::tidy(text)),
            Content::Roles(roles) => {
                let mut names: Vec<_> = roles.iter().map(|role| role.name()).collect();
                // A later role builds on an earlier one.
                if purpose.wants_absence() {
                    names.reverse();
                }
                layout.add_playbook(workdir::PLAYBOOK, format!("{:#}", json!([{"hosts": "all", "roles": names}])));
            }
        }
        layout.inventories = layout.add_inventories("", spec, inputs);
        layout.files.extend(inputs.listing.as_deref().map(|listing| File::new(workdir::LISTING, listing)));
        let written = |inputs: &Inputs| (inputs.inventory_paths(spec), inputs.inventory_texts(spec));
        if let Some(live) = inputs.live().filter(|live| inputs.listing.is_some() || written(live) != written(inputs)) {
            layout.live_inventories = Some(layout.add_inventories(workdir::LIVE_PREFIX, spec, live));
        }
        for (position, file) in inputs.var_files.iter().enumerate() {
            let path = layout.add(File::new(format!("env/vars-{position}"), file.content()));
            layout.var_files.push(VarFile { path, field: format!("varFiles[{position}]"), is_secret: file.is_secret });
        }
        let path = layout.add(File::new(workdir::EXTRA_VARS, format!("{extra_vars:#}")));
        layout.var_files.push(VarFile { path, field: "vars".into(), is_secret: false });
        Ok(layout)
    }

    /// Ansible finds variables, roles and files beside a playbook, so one goes beside the first of a repository.
    fn add_inline(&mut self, spec: &Spec, name: &str, text: String) {
        if let Ok(Content::Playbooks(names)) = spec.content(RunKind::Apply) {
            self.main_playbooks.extend(names.iter().map(Into::into));
        }
        match self.main_playbooks.first().filter(|_| spec.parameters.git.is_some()) {
            Some(first) => {
                let path = first.with_file_name(format!(".finale-{name}"));
                self.playbooks.push(self.directory.join(&path));
                self.in_checkout = Some(File::new(spec.directory().join(path), text));
            }
            None => self.add_playbook(name, text),
        }
    }

    /// With none, Ansible takes that of the repository's `ansible.cfg`.
    fn add_inventories(&mut self, prefix: &str, spec: &Spec, inputs: &Inputs) -> Vec<Inventory> {
        let of_repository = |path: &String| Inventory { path: self.directory.join(path), parts: Vec::new() };
        let has_repository = self.directory != self.folder;
        let mut inventories: Vec<_> =
            inputs.inventory_paths(spec).iter().filter(|_| has_repository).map(of_repository).collect();
        let is_executable = inputs.has_inventory_script(spec);
        for (position, Joined { text, parts }) in inputs.inventory_files(spec).into_iter().enumerate() {
            // Only a field that is left out leaves the choice to the repository. One that came out empty names no host.
            if !(parts.is_empty() && has_repository && inputs.has_whole_repository) {
                let name = format!("{prefix}{}", workdir::inventory_name(position));
                inventories.push(Inventory { path: self.add(File { is_executable, ..File::new(name, text) }), parts });
            }
        }
        inventories
    }

    fn add_playbook(&mut self, name: &str, text: String) {
        let path = self.add(File::new(name, text));
        self.playbooks.push(path);
    }

    /// Returns the file's whole path, since a run from git has another working directory.
    fn add(&mut self, file: File) -> PathBuf {
        let path = self.folder.join(&file.path);
        self.files.push(file);
        path
    }

    /// Those beside which the credentials go.
    pub fn named_playbooks(&self) -> &[PathBuf] {
        if self.main_playbooks.is_empty() { &self.playbooks } else { &self.main_playbooks }
    }
}

fn playbook_name(spec: &Spec, kind: RunKind) -> &'static str {
    match kind {
        RunKind::Observe => workdir::OBSERVE_PLAYBOOK,
        RunKind::Look | RunKind::Undo => workdir::LOOK_PLAYBOOK,
        RunKind::Teardown | RunKind::AbsentCheck if spec.has_teardown_playbook() => workdir::TEARDOWN_PLAYBOOK,
        _ => workdir::PLAYBOOK,
    }
}

/// The folder of each collection that a playbook's name may point into, with those playbooks as paths within it.
pub(super) fn by_collection(playbooks: &[PathBuf]) -> BTreeMap<PathBuf, Vec<PathBuf>> {
    let mut collections = BTreeMap::<_, Vec<_>>::new();
    for name in playbooks.iter().filter_map(|name| name.to_str()).filter(|name| !name.contains('/')) {
        let parts: Vec<_> = name.split('.').filter(|part| !part.is_empty()).collect();
        if let [namespace, collection, playbook @ ..] = &parts[..] {
            let folder = Path::new("ansible_collections").join(namespace).join(collection);
            collections.entry(folder).or_default().push(Path::new("playbooks").join(playbook.join("/")));
        }
    }
    collections
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ansible::spec::tests::spec;

    #[test]
    fn only_a_repository_that_was_applied_whole_and_without_an_inventory_names_its_own() {
        let inventories = |fields: Value, is_whole: bool| {
            let stored = json!({"git": {"field": {"url": "u"}, "commit": "abc"}, "hasWholeRepository": is_whole});
            let (inputs, teardown) = (serde_json::from_value(stored).unwrap(), Purpose::Deletion(RunKind::Teardown));
            Layout::new("/run".as_ref(), &spec(fields), &inputs, &json!({}), teardown, None).unwrap().inventories.len()
        };
        let site = json!({"git": {"url": "u"}, "playbook": "site.yml"});
        assert_eq!([true, false].map(|is_whole| inventories(site.clone(), is_whole)), [0, 1]);
        assert_eq!(inventories(json!({"git": {"url": "u"}, "playbook": "site.yml", "inventoryInline": ""}), true), 1);
    }
}
