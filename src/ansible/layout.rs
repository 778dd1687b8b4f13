//! The files of one run, and what Ansible is told about them. No I/O.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use finale_apis::ansible::RunKind;
use serde_json::json;

use super::inputs::Inputs;
use super::purpose::Purpose;
use super::spec::{Content, Spec, SpecError};
use super::workdir::{self, File};
use super::{variables, yaml};
use crate::managed::ReferenceValue;

#[derive(Default)]
pub(super) struct Layout {
    folder: PathBuf,
    /// What to write into the working folder.
    pub files: Vec<File>,
    pub playbooks: Vec<PathBuf>,
    /// The playbooks of the main content, if the run has an inline one in their place.
    pub main_playbooks: Vec<PathBuf>,
    /// That one, where it goes in the repository.
    pub in_checkout: Option<File>,
    pub inventories: Vec<PathBuf>,
    pub live_inventories: Vec<PathBuf>,
    /// In rising precedence, each with whether it is from a Secret.
    pub var_files: Vec<(PathBuf, bool)>,
}

impl Layout {
    pub fn new(
        folder: &Path,
        spec: &Spec,
        inputs: &Inputs,
        references: &[ReferenceValue],
        purpose: Purpose,
        look: Option<&str>,
    ) -> Result<Self, SpecError> {
        let kind = purpose.kind();
        let mut layout = Self { folder: folder.into(), files: credentials(inputs, Path::new("")), ..Self::default() };
        match look.map_or_else(|| spec.content(kind), |playbook| Ok(Content::Inline(playbook)))? {
            Content::Playbooks(names) => layout.playbooks.extend(names.iter().map(Into::into)),
            Content::Inline(text) => layout.add_inline(spec, playbook_name(spec, kind), yaml::tidy(text)),
            Content::Roles(roles) => {
                let names: Vec<_> = roles.iter().map(|role| role.name()).collect();
                layout.add_playbook(workdir::PLAYBOOK, format!("{:#}", json!([{"hosts": "all", "roles": names}])));
            }
        }
        layout.inventories = match &inputs.listing {
            Some(listing) => {
                layout.add(File::new(workdir::LISTING, listing.as_str()));
                let replay = format!("#!/bin/sh\nexec cat \"${{0%/*}}/{}\"\n", workdir::LISTING);
                vec![layout.add(File { is_executable: true, ..File::new(workdir::INVENTORY, replay) })]
            }
            None => layout.add_inventories("", spec, inputs),
        };
        let differs =
            |live: &&Inputs| inputs.listing.is_some() || live.inventory_files(spec) != inputs.inventory_files(spec);
        if let Some(live) = inputs.live().filter(differs) {
            layout.live_inventories = layout.add_inventories(workdir::LIVE_PREFIX, spec, live);
        }
        for (position, file) in inputs.var_files.iter().enumerate() {
            layout.add_variables(&format!("env/vars-{position}"), &file.text, file.is_secret);
        }
        let extra_vars = variables::extra_vars(spec, &inputs.external_name(spec), references, purpose);
        layout.add_variables(workdir::EXTRA_VARS, &format!("{extra_vars:#}"), false);
        Ok(layout)
    }

    /// Ansible finds variables, roles and files beside a playbook, so one goes beside the first of a repository.
    fn add_inline(&mut self, spec: &Spec, name: &str, text: String) {
        if let Ok(Content::Playbooks(names)) = spec.content(RunKind::Apply) {
            self.main_playbooks.extend(names.iter().map(Into::into));
        }
        match self.main_playbooks.first().filter(|_| spec.parameters.git.is_some()) {
            Some(first) => {
                let file = File::new(first.with_file_name(format!(".finale-{name}")), text);
                self.playbooks.push(self.folder.join(workdir::CHECKOUT).join(&file.path));
                self.in_checkout = Some(file);
            }
            None => self.add_playbook(name, text),
        }
    }

    fn add_inventories(&mut self, prefix: &str, spec: &Spec, inputs: &Inputs) -> Vec<PathBuf> {
        let is_executable = inputs.has_inventory_script(spec);
        let mut add = |(position, text)| {
            let name = format!("{prefix}{}", workdir::inventory_name(position));
            self.add(File { is_executable, ..File::new(name, text) })
        };
        inputs.inventory_files(spec).into_iter().enumerate().map(&mut add).collect()
    }

    fn add_playbook(&mut self, name: &str, text: String) {
        let path = self.add(File::new(name, text));
        self.playbooks.push(path);
    }

    fn add_variables(&mut self, name: &str, text: &str, is_secret: bool) {
        let path = self.add(File::new(name, text));
        self.var_files.push((path, is_secret));
    }

    /// Returns the file's whole path, since a run from git has another working directory.
    fn add(&mut self, file: File) -> PathBuf {
        let path = self.folder.join(&file.path);
        self.files.push(file);
        path
    }
}

fn playbook_name(spec: &Spec, kind: RunKind) -> &'static str {
    match kind {
        RunKind::Observe => workdir::OBSERVE_PLAYBOOK,
        RunKind::Look | RunKind::Undo => workdir::LOOK_PLAYBOOK,
        RunKind::Teardown | RunKind::AbsentCheck if spec.teardown_playbook().is_some() => workdir::TEARDOWN_PLAYBOOK,
        _ => workdir::PLAYBOOK,
    }
}

/// Every credential, as a file in `folder`.
pub(super) fn credentials(inputs: &Inputs, folder: &Path) -> Vec<File> {
    inputs.credentials().map(|(name, content)| File::new(folder.join(name), content)).collect()
}

/// The credentials for a copy of shared content. Ansible looks for a relative path beside the playbook, and ssh in
/// the working directory.
pub(super) fn credentials_beside(inputs: &Inputs, playbooks: &[PathBuf]) -> Vec<File> {
    let folders = playbooks.iter().filter_map(|path| path.parent()).chain([Path::new("")]);
    folders.flat_map(|folder| credentials(inputs, folder)).collect()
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
