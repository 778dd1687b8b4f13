//! Deleting a CRD deletes its objects, and tears nothing down.

use finale_apis::names::{DELETION_POLICY, PAUSED, SYNCED};
use kube::CustomResourceExt;
use kube::runtime::wait::{Condition, conditions::is_crd_established};
use serde_json::{Value, json};

use crate::support::{Backend, CLUSTER_API, JOURNALLED, Sets, Thing, World, eventually, merged, resource};

const EXTENSIONS: &str = "apiextensions.k8s.io";

/// CRDs that a test may delete. They are put back for the world's own clearing up.
struct Crds<'a> {
    world: &'a World,
    crds: Vec<Value>,
}

impl<'a> Crds<'a> {
    fn things(world: &'a World) -> Self {
        Self { world, crds: vec![json!(Thing::crd())] }
    }

    fn usages(world: &'a World) -> Self {
        Self::named(world, "providerconfigusages.ansible.crossplane.io")
    }

    fn named(world: &'a World, name: &str) -> Self {
        let is_it = |crd: &Value| crd["metadata"]["name"] == name;
        Self { world, crds: finale_apis::crds().iter().map(|crd| json!(crd)).filter(is_it).collect() }
    }

    fn delete(&self) {
        self.crds.iter().for_each(|crd| self.world.delete(crd));
    }

    /// Forces out those that are terminating, which leaves their objects in etcd, and installs all again.
    fn reinstall(&self) {
        for crd in &self.crds {
            self.world.patch(crd, json!({"metadata": {"finalizers": null}}));
            if !self.world.exists(crd) {
                self.world.create(crd.clone());
            }
            // Until then, a list may be answered for the CRD before.
            eventually("the CRD is established", || {
                let live = serde_json::from_value(self.world.get(crd)).ok();
                is_crd_established().matches_object(live.as_ref())
            });
            self.serve(crd, true);
        }
    }

    fn serve(&self, crd: &Value, is_served: bool) {
        let (spec, world) = (&crd["spec"], self.world);
        let mut versions = spec["versions"].clone();
        versions[0]["served"] = is_served.into();
        world.patch(crd, json!({"spec": {"versions": versions}}));
        let api = format!("{}/{}", spec["group"].as_str().unwrap(), versions[0]["name"].as_str().unwrap());
        let objects = world.api(&resource(&api, spec["names"]["kind"].as_str().unwrap(), None, "", json!({})));
        eventually("it shows", || world.runtime.block_on(objects.list(&Default::default())).is_ok() == is_served);
    }
}

impl Drop for Crds<'_> {
    fn drop(&mut self) {
        self.reinstall();
    }
}

/// A world whose sandbox no later test gets.
fn spare_world() -> World {
    let mut world = World::new();
    world.switch_off_collector();
    world
}

fn ready(world: &World, name: &str, spec: Value) -> Value {
    world.ready(world.create(Thing::manifest(name, spec)))
}

/// Waits until a time that is stamped now would be clearly later than a field of an object's metadata.
fn leave_behind(world: &World, object: &Value, field: &str) {
    let then: chrono::DateTime<chrono::Utc> =
        serde_json::from_value(world.get(object)["metadata"][field].take()).unwrap();
    eventually("two seconds have passed", || (chrono::Utc::now() - then).num_seconds() >= 2);
}

#[test]
fn every_kind_blocks_when_all_crds_go_at_once_and_each_object_then_does_as_it_is_told() {
    let sets = Sets::without_rights(spare_world());
    sets.equip_provider();
    sets.allow(crate::support::everything());
    let crds = Crds { world: &sets, crds: finale_apis::crds().iter().map(|crd| json!(crd)).collect() };
    let _provider = sets.start(&[]);
    let config = sets.config("made", json!({}));
    let [run, namespaced, set] = [
        sets.manifest(JOURNALLED, json!({"vars": {"label": "doomed"}})),
        sets.namespaced_manifest(JOURNALLED, json!({"vars": {"label": "kept"}})),
        sets.set_manifest(Sets::listing([&config])),
    ]
    .map(|manifest| sets.ready(sets.create(manifest)));

    crds.delete();
    let messages = [&run, &namespaced, &set].map(|object| sets.blocked(object, "KindRemoved"));
    assert!(messages[0].contains("its CRD ansibleruns.ansible.crossplane.io"), "{}", messages[0]);
    assert!(sets.runs("absent") == 0 && sets.exists(&config));

    sets.follow(&messages[0]);
    sets.follow(messages[1].lines().last().unwrap());
    sets.follow(&messages[2]);
    assert!(sets.event(&run, "DeletionConfirmed").starts_with("Removed"));
    sets.event(&namespaced, "Retained");
    sets.event(&set, "DeletionConfirmed");
    assert!(!sets.has("doomed") && sets.has("kept") && !sets.exists(&config));
    crds.crds.iter().for_each(|crd| sets.gone(crd));
}

#[test]
fn a_deletion_from_before_the_crds_goes_on_and_what_is_retained_anyway_leaves() {
    let (world, backend) = (spare_world(), Backend::default());
    let (crds, provider) = (Crds::things(&world), backend.start(&world));
    let [early, late] = ["early", "late"].map(|name| ready(&world, name, json!({})));
    let orphan = ready(&world, "orphan", json!({"deletionPolicy": "Orphan"}));
    provider.crash();
    world.delete(&early);
    leave_behind(&world, &early, "deletionTimestamp");
    crds.delete();
    eventually("the objects are deleted", || world.get(&late)["metadata"]["deletionTimestamp"].is_string());

    let _provider = backend.start(&world);
    assert_eq!(world.confirmed(&early), "NotFound");
    world.gone(&orphan);
    world.blocked(&late, "KindRemoved");
    assert_eq!(backend.calls()[3..], ["delete early"]);
}

#[test]
fn objects_that_come_back_with_a_new_crd_are_still_not_torn_down() {
    let (world, backend) = (spare_world(), Backend::default());
    let (crds, provider) = (Crds::things(&world), backend.start(&world));
    let [seen, unseen] = ["seen", "unseen"].map(|name| ready(&world, name, json!({})));
    world.annotate(&unseen, PAUSED, Some("true"));
    world.until(&unseen, SYNCED, "ReconcilePaused");
    leave_behind(&world, &unseen, "creationTimestamp");
    crds.delete();
    world.blocked(&seen, "KindRemoved");
    eventually("both are deleted", || world.get(&unseen)["metadata"]["deletionTimestamp"].is_string());
    provider.crash();
    crds.reinstall();

    world.annotate(&unseen, PAUSED, None);
    let _provider = backend.start(&world);
    world.blocked(&unseen, "KindRemoved");
    world.blocked(&seen, "KindRemoved");
    assert_eq!(backend.calls().len(), 2);
}

#[test]
fn without_the_right_to_read_crds_as_under_crossplane_1_a_dry_run_tells() {
    let (world, backend) = (spare_world(), Backend::default());
    let crds = Crds::things(&world);
    let _on_crds = world.limit(EXTENSIONS, "customresourcedefinitions", &["watch"]);
    let _provider = backend.start(&world);
    let [ordinary, parent] = ["ordinary", "parent"].map(|name| ready(&world, name, json!({})));
    let child = ready(&world, "child", json!({"references": [{"name": "parent"}]}));
    world.delete(&ordinary);
    assert_eq!(world.confirmed(&ordinary), "NotFound");
    let is_dry_run = |request: &Value| request["requestURI"].as_str().unwrap().contains("dryRun");
    assert!(world.provider_requests().iter().any(is_dry_run));

    world.delete(&parent);
    world.blocked(&parent, "Referenced");
    crds.delete();
    world.follow(&world.blocked(&child, "KindRemoved"));
    world.event(&parent, "DeletionConfirmed");
    assert_eq!(backend.calls()[3..], ["delete ordinary", "delete child", "delete parent"]);
}

#[test]
fn with_no_way_to_tell_a_deletion_blocks_until_the_object_says_delete() {
    let (world, backend) = (spare_world(), Backend::default());
    let _on_crds = world.limit(EXTENSIONS, "customresourcedefinitions", &["watch"]);
    let _on_things = world.limit("test.example.com", "things", &["get", "list", "watch", "update", "patch"]);
    let _provider = backend.start(&world);
    let thing = ready(&world, "a", json!({}));
    let chosen = json!({"metadata": {"annotations": {DELETION_POLICY: "delete"}}});
    let chosen = world.ready(world.create(merged(Thing::manifest("b", json!({})), chosen)));
    world.delete(&chosen);
    assert_eq!(world.confirmed(&chosen), "NotFound");

    world.delete(&thing);
    let message = world.blocked(&thing, "KindUnreadable");
    assert!(message.contains("the right to list CRDs") && backend.has("a"), "{message}");
    world.follow(&message);
    assert_eq!(world.confirmed(&thing), "NotFound");
}

#[test]
fn a_target_stays_while_the_kind_of_its_referrer_is_not_served() {
    let world = spare_world();
    let (crds, provider) = (Crds::named(&world, "ansibleruns.ansible.crossplane.io"), world.start(&[]));
    let parent = world.create(world.namespaced_manifest(JOURNALLED, json!({})));
    let reference =
        json!({"apiVersion": parent["apiVersion"], "namespace": world.namespace, "name": parent["metadata"]["name"]});
    let child = world.manifest(JOURNALLED, json!({"vars": {"label": "child"}}));
    let child = world.ready(world.create(merged(child, json!({"spec": {"references": [reference]}}))));
    world.crash(provider);
    crds.serve(&crds.crds[0], false);
    world.delete(&parent);

    let _provider = world.start(&[]);
    let message = world.blocked(&parent, "Referenced");
    assert!(message.contains("ansibleruns.ansible.crossplane.io is not served") && world.has("thing"), "{message}");
    crds.reinstall();
    world.delete(&child);
    world.gone(&parent);
    assert_eq!(world.journal()[2..], ["absent child", "absent thing"]);
}

/// A ProviderConfig that a run uses, and a provider that is down.
fn used_config(world: &World) -> Value {
    let provider = world.start(&[]);
    let config = world.create(resource(CLUSTER_API, "ProviderConfig", None, "used", json!({"spec": {}})));
    let run = world.manifest("", json!({"playbookInline": " "}));
    world.create(merged(run, json!({"spec": {"providerConfigRef": {"name": "used"}}})));
    eventually("its user is counted", || world.get(&config)["status"]["users"] == 1);
    world.crash(provider);
    config
}

#[test]
fn a_config_in_use_stays_while_its_usages_are_not_served() {
    let world = spare_world();
    let (crds, config) = (Crds::usages(&world), used_config(&world));
    crds.serve(&crds.crds[0], false);
    world.delete(&config);

    let provider = world.start(&[]);
    let refusals = || provider.log().matches("cannot list providerconfigusages.ansible.crossplane.io").count();
    eventually("it has decided, and again", || refusals() > 1 || !world.exists(&config));
    assert!(world.exists(&config));
    crds.reinstall();
    world.event(&config, "UsageAccounting");
}

#[test]
fn a_config_goes_though_no_watch_has_seen_its_usages_go() {
    let world = spare_world();
    let (crds, config) = (Crds::usages(&world), used_config(&world));
    let provider = world.start(&[]);
    world.delete(&config);
    world.event(&config, "UsageAccounting");
    crds.serve(&crds.crds[0], false);
    eventually("the watch has ended", || provider.log().contains("providerconfigusages.ansible.crossplane.io is not"));
    crds.delete();
    world.gone(&config);
}

#[test]
fn a_config_goes_once_the_crd_of_its_usages_has_gone_with_or_without_the_right_to_read_crds() {
    for verbs in [&["list", "watch"][..], &["watch"]] {
        let world = spare_world();
        let (crds, config) = (Crds::usages(&world), used_config(&world));
        let _on_crds = world.limit(EXTENSIONS, "customresourcedefinitions", verbs);
        crds.delete();
        world.gone(&crds.crds[0]);
        world.delete(&config);
        let _provider = world.start(&[]);
        world.gone(&config);
    }
}
