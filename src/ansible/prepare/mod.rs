//! Gets a run ready: its files, its environment and its content.

mod content;

use std::collections::BTreeMap;
use std::sync::Arc;

use finale_apis::ansible::RunKind;
use uuid::Uuid;

use super::credentials::Credential;
use super::executor::PreparedRun;
use super::footprint::{Holders, Look, Site};
use super::inputs::{Inputs, Locks, Sources};
use super::layout::Layout;
use super::mask::Secrets;
use super::protocol::{self, Aim, Listing, Passwords, Request};
use super::purpose::Purpose;
use super::selection::{self, Selected};
use super::spec::Spec;
use super::state::State;
use super::workdir::{self, Workdir};
use super::{Shared, accept, sharing, variables, verdict};
use crate::error::Error;
use crate::managed::{Journal, Neighbour};
use crate::text;

pub(super) struct Prepared {
    pub run: PreparedRun,
    /// Those of the inputs, to be masked in its events.
    pub secrets: Secrets,
    /// Those of earlier runs.
    pub remembered: Secrets,
    /// What was installed.
    pub locks: Locks,
}

#[derive(Clone, Copy)]
pub(super) struct Preparer<'a> {
    pub shared: &'a Shared,
    pub spec: &'a Spec,
    pub state: &'a State,
    pub inputs: &'a Inputs,
    /// The other objects, as a deletion has seen them.
    pub neighbours: &'a [Arc<Neighbour>],
}

impl Preparer<'_> {
    pub async fn prepare(self, purpose: Purpose, journal: &Journal) -> Result<Prepared, Error> {
        let (spec, workdir, kind) = (self.spec, self.workdir(), purpose.kind());
        spec.check_skipped_hosts()?;
        let look = match kind {
            RunKind::Look => Some(verdict::plan(spec, &self.state.history)),
            RunKind::Undo => Some(verdict::undo(spec, &self.state.history, !purpose.is_deletion()).steps()),
            _ => None,
        };
        let playbook = look.as_ref().map(Look::playbook);
        let layout = self.layout(purpose, playbook.as_deref(), journal)?;
        let content = self.place_content(&layout, purpose, self.versions(purpose), journal).await?;
        let mut remembered = self.state.secrets();
        if matches!(purpose, Purpose::Plan | Purpose::Sync(RunKind::Apply)) {
            self.state.add_applied_secrets(&mut remembered, spec);
        }

        let (history, is_deletion) = (&self.state.history, purpose.is_deletion());
        let is_replayed = self.inputs.listing.is_some();
        let listing = Listing { path: workdir.path.join(workdir::LISTING), is_replayed };
        let ssh_keys = self.inputs.credential_files().into_iter().filter(Credential::is_an_ssh_key);
        let request = Request {
            version: protocol::VERSION,
            playbooks: layout.playbooks,
            main_playbooks: layout.main_playbooks,
            inventories: layout.inventories,
            live_inventories: layout.live_inventories,
            public_inventory: self.inputs.public_inventory(spec),
            listing: (is_replayed || kind == RunKind::Apply).then_some(listing),
            var_files: layout.var_files,
            credentials: self.inputs.credentials().map(|(name, _)| name.into()).collect(),
            selections: self.selections(purpose),
            verbosity: spec.parameters.verbosity.unwrap_or_default(),
            ssh_keys: ssh_keys.map(|key| workdir.path.join(key.name)).collect(),
            repository: self.inputs.git.as_ref().map(|_| workdir.path.join(workdir::CHECKOUT)),
            roles_paths: content.paths.roles,
            collections_paths: content.paths.collections,
            ansible_home: self.shared.options.home.as_ref().map(|home| home.join(".ansible")),
            check: matches!(kind, RunKind::AbsentCheck | RunKind::PresentCheck | RunKind::Look),
            is_plan: purpose == Purpose::Plan,
            is_observation: kind == RunKind::Observe,
            plain_state: spec.parameters.state_variable.is_none(),
            probes: history.probes(purpose == Purpose::Sync(RunKind::PresentCheck) && spec.repairs_drift_unasked()),
            own_files: if is_deletion && kind == RunKind::PresentCheck { self.own_files() } else { BTreeMap::new() },
            records: matches!(kind, RunKind::Apply | RunKind::Teardown),
            is_in_doubt: history.is_unknown
                && (kind == RunKind::Apply || purpose == Purpose::Deletion(RunKind::PresentCheck)),
            look: look.as_ref().map(|look| serde_json::value::to_raw_value(&look.by_host())).transpose()?,
            claimed: (is_deletion && matches!(kind, RunKind::Teardown | RunKind::AbsentCheck))
                .then(|| sharing::claimed(spec, history, &Holders::new(self.neighbours, &spec.object.key))),
            applied_tasks: if is_deletion { history.footprint.applied_tasks() } else { Vec::new() },
            skip_hosts: if is_deletion || look.is_some() { spec.teardown.skip_hosts.clone() } else { Vec::new() },
            reached_hosts: history
                .hosts
                .keys()
                .map(String::as_str)
                .chain(history.footprint.sites.iter().map(Site::name))
                .map(Into::into)
                .collect(),
            aim: match look {
                Some(look) => Aim { machines: look.machines(), applied_hosts: None, ..self.aim(true) },
                None => self.aim(is_deletion),
            },
            passwords: Passwords {
                folder: workdir.path.clone(),
                files: self.state.passwords.clone(),
                seed: self.state.password_seed.clone(),
            },
        };
        Ok(Prepared {
            run: PreparedRun {
                request,
                place: content.place,
                id: Uuid::new_v4().to_string(),
                content: content.cached,
                is_apply: kind == RunKind::Apply,
            },
            secrets: content.secrets,
            remembered,
            locks: content.locks,
        })
    }

    fn aim(self, is_deletion: bool) -> Aim {
        let history = &self.state.history;
        Aim {
            machines: history.machines.expected(is_deletion),
            accepted: accept::hosts(&self.spec.object).into_iter().map(Into::into).collect(),
            is_deletion,
            applied_hosts: history.applied_hosts(),
            has_all_machines: history.machines.is_complete,
            salt: self.state.password_seed.as_ref().map(text::digest),
        }
    }

    fn layout(self, purpose: Purpose, look: Option<&str>, journal: &Journal) -> Result<Layout, Error> {
        let (spec, name, outputs) = (self.spec, self.inputs.external_name(self.spec), self.state.true_outputs());
        let extra_vars = variables::extra_vars(spec, &name, journal.references(), outputs, purpose);
        Ok(Layout::new(&self.workdir().path, spec, self.inputs, &extra_vars, purpose, look)?)
    }

    fn selections(self, purpose: Purpose) -> Vec<Selected> {
        let (spec, State { history, sources_at_deletion, .. }) = (self.spec, self.state);
        let facts = selection::Facts {
            current: spec.selection(),
            is_repair: sources_at_deletion
                .as_ref()
                .is_some_and(|start| Sources::of(spec).repairs_since(start).selection),
            applied: &history.selections,
            has_run: history.has_run,
            has_own_playbook: matches!(spec.own_content(purpose.kind()), Ok(Some(_))),
        };
        selection::for_run(purpose, facts)
    }

    fn workdir(self) -> Workdir {
        Workdir::of(&self.shared.options, self.spec.object.uid())
    }

    fn own_files(self) -> BTreeMap<String, Vec<String>> {
        let mut files = BTreeMap::<_, Vec<_>>::new();
        for (host, entry) in self.state.history.entries() {
            if let Some(file) = &entry.task.file {
                files.entry(format!("{} {host}", entry.task.id())).or_default().push(file.clone());
            }
        }
        files
    }
}
