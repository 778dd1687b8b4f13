//! Counts the users of each ProviderConfig, and holds a deleted one until the last is gone.
//!
//! A user can outlast its usage: a foreground deletion, or that of a namespace, takes the usage before the teardown,
//! and may do so before the user is marked as deleted.
//! So a deleted configuration without usages also waits for such *stragglers*, which it finds by their specs.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use finale_apis::ansible::ConfigStatus;
use finale_apis::names::CONFIG_FINALIZER as FINALIZER;
use finale_apis::{BlockReason, Condition, EventReason};
use futures::StreamExt;
use kube::api::{DynamicObject, ListParams, Patch, PatchParams};
use serde_json::{Value, json};
use tokio::time::Instant;

use crate::k8s::{ApiError, Events, Key, Kind, Seen, Tolerant, Watch, api};
use crate::managed::{Object, Registration, Settings, usage_kind};
use crate::text;

/// Lets a burst of new usages become one write.
const DEBOUNCE: Duration = Duration::from_millis(250);
const RETRY: Duration = Duration::from_secs(5);

/// Never returns. `kinds` pairs each kind of configuration with that of its usages.
pub(super) async fn protect(
    client: &kube::Client,
    settings: &Settings,
    kinds: &[(Kind, Kind)],
    managed: &[Arc<Registration>],
) {
    let served = kinds.iter().filter(|(configs, _)| settings.serves(configs)).filter_map(|(configs, usages)| {
        let users = managed.iter().map(|it| &it.kind).find(|kind| usage_kind(kind).resource == usages.resource)?;
        Some(ConfigReconciler { client, configs, usages, users })
    });
    futures::future::join_all(served.map(|reconciler| reconciler.run(settings.watch_namespace.as_deref()))).await;
    std::future::pending().await
}

#[derive(Clone, Copy)]
struct ConfigReconciler<'a> {
    client: &'a kube::Client,
    configs: &'a Kind,
    usages: &'a Kind,
    users: &'a Kind,
}

/// The stragglers that were last found, by the UID of their configuration.
type Stragglers = HashMap<String, Vec<Key>>;

impl ConfigReconciler<'_> {
    async fn run(self, namespace: Option<&str>) {
        let follow = |kind| Watch::custom(self.client, kind, namespace).events();
        let (mut config_events, mut usage_events) = (follow(self.configs), follow(self.usages));
        let (mut configs, mut usages, mut due) = (Seen::new(), Seen::new(), None);
        let mut stragglers = Stragglers::new();
        loop {
            tokio::select! {
                Some(event) = config_events.next() => configs.absorb(event, Some),
                Some(event) = usage_events.next() => usages.absorb(event, |usage| self.config_of(&usage)),
                () = tokio::time::sleep_until(due.unwrap_or_else(Instant::now)), if due.is_some() => {
                    let is_done = self.reconcile_all(&configs, &usages, &mut stragglers).await;
                    // No watch tells that a straggler has left.
                    due = (!is_done || !stragglers.is_empty()).then(|| Instant::now() + RETRY);
                    continue;
                }
            }
            due.get_or_insert_with(|| Instant::now() + DEBOUNCE);
        }
    }

    /// The configuration of our kind that a usage holds. As in Crossplane, one without a controller holds none.
    fn config_of(self, usage: &DynamicObject) -> Option<Key> {
        usage.metadata.owner_references.iter().flatten().find(|owner| owner.controller == Some(true))?;
        self.named_by(&usage.data["providerConfigRef"], usage.metadata.namespace.as_deref())
    }

    /// The configuration of our kind that a `providerConfigRef` names.
    fn named_by(self, named: &Value, namespace: Option<&str>) -> Option<Key> {
        let namespace = namespace.filter(|_| self.configs.is_namespaced);
        let is_ours = named["kind"].as_str().is_none_or(|kind| kind == self.configs.resource.kind);
        Some(Key::new(self.configs, namespace, named["name"].as_str().filter(|_| is_ours)?))
    }

    async fn reconcile_all(
        self,
        configs: &Seen<DynamicObject>,
        usages: &Seen<Key>,
        stragglers: &mut Stragglers,
    ) -> bool {
        let mut users = HashMap::<_, usize>::new();
        usages.items.values().for_each(|config| *users.entry(config).or_default() += 1);
        let (mut is_done, mut known) = (true, std::mem::take(stragglers));
        for (uid, raw) in &configs.items {
            let config = Object::new(self.configs, raw.clone());
            let status = serde_json::from_value(raw.data["status"].clone()).unwrap_or_default();
            let users = usages.is_complete.then(|| users.get(&config.key).copied().unwrap_or(0));
            let mut its_stragglers = known.remove(uid).filter(|_| users.unwrap_or(0) == 0).unwrap_or_default();
            match self.reconcile(&config, status, users, &mut its_stragglers).await {
                // As a rule the watch brings the newer object first, but not every conflict is with a change of it.
                Err(error) if error.is_conflict() => is_done = false,
                Err(error) if !error.is_not_found() => {
                    tracing::warn!("{error}");
                    is_done = false;
                }
                _ => {}
            }
            stragglers.extend((!its_stragglers.is_empty()).then(|| (uid.clone(), its_stragglers)));
        }
        is_done
    }

    /// Makes one write at most. Its event brings the next. There is no count of `users` without a list of usages.
    async fn reconcile(
        self,
        config: &Object,
        saved: ConfigStatus,
        users: Option<usize>,
        stragglers: &mut Vec<Key>,
    ) -> Result<(), ApiError> {
        let mut finalizers = config.finalizers().to_vec();
        let is_protected = finalizers.iter().any(|name| name == FINALIZER);
        if !config.is_terminating() && !is_protected {
            finalizers.push(FINALIZER.into());
            return self.patch(config, json!({"metadata": {"finalizers": finalizers}})).await;
        }
        if config.is_terminating() && is_protected && users.unwrap_or(0) == 0 && !self.is_used_live(config).await? {
            self.find_stragglers(config, stragglers).await?;
            if stragglers.is_empty() {
                finalizers.retain(|name| name != FINALIZER);
                return self.patch(config, json!({"metadata": {"finalizers": finalizers}})).await;
            }
        }
        let Some(users) = users.map(|users| users + stragglers.len()) else { return Ok(()) };
        let mut status = saved.clone();
        status.users = i64::try_from(users).ok().filter(|users| *users > 0);
        let message = &match text::enumerate(&*stragglers, 5) {
            none if none.is_empty() => {
                "the deletion waits until no object uses this configuration: kubectl get providerconfigusages -A".into()
            }
            names => format!("the deletion waits until these no longer use this configuration: {names}"),
        };
        let in_use = Condition::new("Terminating", true, BlockReason::InUse).because(message);
        if config.is_terminating() && users > 0 && in_use.set_in(&mut status.conditions, text::now()) {
            Events::new(self.client, "providerconfig", config.key.clone(), &config.metadata)
                .warn(EventReason::UsageAccounting, message)
                .await;
        }
        if status == saved {
            return Ok(());
        }
        self.patch(config, json!({"status": {"users": status.users, "conditions": status.conditions}})).await
    }

    /// The watch may not have shown the newest usage yet.
    async fn is_used_live(self, config: &Object) -> Result<bool, ApiError> {
        let usages = self.usages.api(self.client, config.namespace());
        let is_its = |usage| self.config_of(&usage).filter(|key| *key == config.key);
        match api::list(&format!("list {}", self.usages), &usages, ListParams::default(), is_its).await {
            // When all CRDs are deleted, that of the usages goes first. But a starting API server answers the same.
            Err(error) if error.is_unserved() && self.has_no_crd(self.usages).await? => Ok(false),
            listed => Ok(!listed?.is_empty()),
        }
    }

    /// Brings `stragglers` up to date. All users are listed only if the first of those that are known has gone.
    async fn find_stragglers(self, config: &Object, stragglers: &mut Vec<Key>) -> Result<(), ApiError> {
        let straggler = |Tolerant(raw): Tolerant| {
            let named = self.named_by(&raw.data["spec"]["providerConfigRef"], raw.metadata.namespace.as_deref())?;
            let user = Object::new(self.users, raw);
            (named == config.key && user.has_our_finalizer()).then_some(user.key)
        };
        if let Some(first) = stragglers.first() {
            let users = self.users.api_as(self.client, first.namespace.as_deref());
            if api::request(format!("read {first}"), users.get(&first.name)).await.ok().and_then(straggler).is_some() {
                return Ok(());
            }
        }
        let users = self.users.api_as(self.client, config.namespace());
        *stragglers = match api::list(&format!("list {}", self.users), &users, ListParams::default(), straggler).await {
            Err(error) if error.is_unserved() && self.has_no_crd(self.users).await? => Vec::new(),
            listed => listed?,
        };
        Ok(())
    }

    async fn has_no_crd(self, kind: &Kind) -> Result<bool, ApiError> {
        match api::crd(self.client, &kind.to_string()).await {
            // Crossplane 1 lets a provider read no CRD, but anyone may ask what a group has.
            Err(error) if error.is_forbidden() => {
                let group = &kind.resource.api_version;
                let asked = self.client.list_api_group_resources(group);
                let served = api::request(format!("look up the kinds of {group}"), asked).await?.resources;
                let served: Vec<_> = served.iter().map(|resource| resource.name.as_str()).collect();
                Ok(is_left_out(&served, &kind.resource.plural, &self.configs.resource.plural))
            }
            crd => Ok(crd?.is_none()),
        }
    }

    async fn patch(self, config: &Object, mut patch: Value) -> Result<(), ApiError> {
        let (api, params) = (self.configs.api(self.client, config.namespace()), PatchParams::default());
        let (action, is_status) = (format!("update {}", config.key), patch.get("status").is_some());
        patch["metadata"]["resourceVersion"] = json!(config.metadata.resource_version);
        let patch = Patch::Merge(patch);
        if is_status {
            api::request(action, api.patch_status(config.name(), &params, &patch)).await.map(drop)
        } else {
            api::request(action, api.patch(config.name(), &params, &patch)).await.map(drop)
        }
    }
}

/// An API server publishes a group's CRDs together, so one that shows the configurations has got as far as the others.
fn is_left_out(served: &[&str], other: &str, configs: &str) -> bool {
    served.contains(&configs) && !served.contains(&other)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_group_that_has_its_configurations_tells_that_the_usages_are_gone() {
        let answers: [&[&str]; 3] = [&[], &["configs", "usages"], &["configs"]];
        assert_eq!(answers.map(|served| is_left_out(served, "usages", "configs")), [false, false, true]);
    }
}
