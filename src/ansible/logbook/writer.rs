//! Gathers the pages that a call has to write, and saves them at once.

use std::collections::BTreeMap;
use std::time::Duration;

use finale_apis::ansible::HistoryEntry;
use k8s_openapi::api::core::v1::Secret;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use kube::ResourceExt;
use kube::api::{Api, ObjectMeta};
use serde_json::json;

use super::pages::{self, FOOTPRINT, Listing, Log, PLAN, PlanPage, TYPE};
use crate::error::Error;
use crate::k8s::api;
use crate::managed::{Journal, Object};
use crate::text;

/// The annotation that has a digest of the listing, so that a look at the metadata tells whether that is current.
const LISTED: &str = "finale.crossplane.io/footprint-digest";
/// The annotation by which whoever follows a silent run can tell that its provider is alive.
const SAVED_AT: &str = "finale.crossplane.io/saved-at";
/// The logbook is a courtesy, and must hold up no run.
const PATIENCE: Duration = Duration::from_secs(4);

pub(in crate::ansible) struct Logbook {
    api: Api<Secret>,
    name: String,
    owner: OwnerReference,
    /// By key. None removes a page.
    unsaved: BTreeMap<String, Option<String>>,
    /// The digest of the listing that is saved, or is among the unsaved, once that is known.
    listed: Option<String>,
}

impl Logbook {
    pub fn new(client: kube::Client, object: &Object, journal: &Journal) -> Self {
        let prefix: String = object.name().chars().take(200).collect();
        let name = format!("{}-logbook-{}", prefix.trim_end_matches(['.', '-']), &text::digest(&object.uid())[..10]);
        let owner = OwnerReference { block_owner_deletion: None, ..object.as_owner() };
        Self { api: Api::namespaced(client, journal.home()), name, owner, unsaved: BTreeMap::new(), listed: None }
    }

    pub fn put_log(&mut self, number: u32, log: &Log) {
        self.unsaved.insert(pages::log_key(number), Some(log.to_string()));
    }

    /// Adds the provider's own word to a log that is not saved yet, or begins one with it.
    pub fn add_to_log(&mut self, number: u32, remark: &str) {
        let page = self.unsaved.entry(pages::log_key(number)).or_default().get_or_insert_default();
        *page += &format!("{}finale: {remark}\n", if page.is_empty() || page.ends_with('\n') { "" } else { "\n" });
    }

    pub fn put_plan(&mut self, plan: Option<&PlanPage>) {
        self.unsaved.insert(PLAN.into(), plan.map(|plan| json!(plan).to_string()));
    }

    /// It is written only if it is news, or the logbook has gone.
    pub async fn put_listing(&mut self, listing: &Listing, journal: &Journal) {
        let digest = if listing.things.is_empty() { String::new() } else { text::digest(listing) };
        if self.listed.is_none() && journal.status("logbook").is_some() {
            let read = api::optional(format!("read the Secret {}", self.name), self.api.get_metadata(&self.name));
            let Ok(Ok(found)) = tokio::time::timeout(PATIENCE, read).await else { return };
            self.listed = found.and_then(|secret| secret.metadata.annotations?.remove(LISTED));
        }
        if *self.listed.get_or_insert_default() != digest {
            self.unsaved.insert(FOOTPRINT.into(), (!digest.is_empty()).then(|| json!(listing).to_string()));
            self.listed = Some(digest);
        }
    }

    pub fn has_unsaved_output(&self) -> bool {
        self.unsaved.iter().any(|(key, page)| key != FOOTPRINT && page.is_some())
    }

    /// Only the logs of the runs in `history` are kept.
    pub async fn save(&mut self, history: &[HistoryEntry], journal: &mut Journal) -> Result<(), Error> {
        if self.unsaved.is_empty() {
            return Ok(());
        }
        let runs: Vec<_> = history.iter().map(|entry| entry.number).collect();
        let late = |_| format!("cannot write the Secret {}: no answer within {PATIENCE:?}", self.name);
        tokio::time::timeout(PATIENCE, self.write(&runs)).await.map_err(late)??;
        self.unsaved.clear();
        journal.set_status("logbook", json!({"name": self.name, "namespace": journal.home()}));
        Ok(())
    }

    async fn write(&self, runs: &[u32]) -> Result<(), Error> {
        let action = format!("write the Secret {}", self.name);
        let found = api::optional(&action, self.api.get(&self.name)).await?;
        let mut secret = found.clone().unwrap_or_else(|| Secret {
            metadata: ObjectMeta { name: Some(self.name.clone()), ..ObjectMeta::default() },
            type_: Some(TYPE.into()),
            ..Secret::default()
        });
        if secret.type_.as_deref() != Some(TYPE) {
            return Err(format!("cannot {action}: it is someone else's; rename that one").into());
        }
        // An orphaning deletion takes the owner off, and has then been asked to leave what is there.
        if found.is_none() {
            secret.owner_references_mut().push(self.owner.clone());
        }
        let pages = secret.data.get_or_insert_default();
        for (key, page) in &self.unsaved {
            match page {
                Some(text) => pages.insert(key.clone(), pages::pack(text)?),
                None => pages.remove(key),
            };
        }
        pages::trim(pages, runs);
        let listed = self.listed.clone().filter(|_| self.unsaved.contains_key(FOOTPRINT));
        secret.annotations_mut().extend(listed.map(|digest| (LISTED.into(), digest)));
        secret.annotations_mut().insert(SAVED_AT.into(), text::now().to_rfc3339());
        Ok(api::save(&action, &self.api, found, &secret).await.map(drop)?)
    }
}
