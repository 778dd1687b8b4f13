//! Keeping out of the way of a provider-ansible that is still, or again, at work.

use std::time::{Duration, Instant};

use finale::sandbox::NAMESPACE;
use serde_json::{Value, json};

use crate::support::{JOURNALLED, ProviderProcess, World, eventually, resource, throughout};

const COORDINATION: &str = "coordination.k8s.io";
const SHARD: &str = "provider-ansible-lease-1";
const LEADER: &str = "crossplane-leader-election-provider-ansible";

/// A Lease of provider-ansible, whose clock is years behind. Dropping it deletes it, as a pod that is stopped does.
struct OldPod<'a> {
    world: &'a World,
    lease: Value,
    renewals: u32,
}

impl<'a> OldPod<'a> {
    fn start(world: &'a World, namespace: &str, name: &str, seconds: u32) -> Self {
        let home = resource("v1", "Namespace", None, namespace, json!({}));
        if !world.exists(&home) {
            world.create(home);
        }
        let spec = json!({"spec": {"holderIdentity": "old", "leaseDurationSeconds": seconds}});
        let lease = world.create(resource("coordination.k8s.io/v1", "Lease", Some(namespace), name, spec));
        Self { world, lease, renewals: 0 }
    }

    fn renew(&mut self) {
        self.renewals += 1;
        let time = format!("2001-01-01T00:00:00.{:06}Z", self.renewals);
        self.world.patch(&self.lease, json!({"spec": {"renewTime": time}}));
    }

    fn renew_until_noticed(&mut self, provider: &ProviderProcess) {
        eventually("the log names the Lease and the fix", || {
            self.renew();
            let name = self.lease["metadata"]["name"].as_str().unwrap();
            provider.log().lines().any(|line| line.contains(name) && line.contains("Stop its pods"))
        });
    }
}

impl Drop for OldPod<'_> {
    fn drop(&mut self) {
        self.world.delete(&self.lease);
    }
}

fn is_working(provider: &ProviderProcess) -> bool {
    provider.metric("finale_shards_held", "") == 1.
}

#[test]
fn nothing_runs_while_it_renews_a_lease_but_the_new_pod_is_ready() {
    let world = World::new();
    let mut old = OldPod::start(&world, "upbound-system", SHARD, 5);
    let (provider, run) = (world.start(&[]), world.run(JOURNALLED, json!({})));
    old.renew_until_noticed(&provider);
    throughout(7, "the object is not touched", || {
        old.renew();
        world.get(&run) == run
    });
    assert!(provider.fetch("/readyz").contains("200 OK") && !is_working(&provider));
    drop(old);
    world.ready(run);
}

#[test]
fn a_lease_that_was_left_behind_delays_one_start_and_is_never_written() {
    let world = World::new();
    let (old, started) = (OldPod::start(&world, "crossplane-system", LEADER, 3), Instant::now());
    let mut provider = world.start(&[]);
    eventually("it works", || is_working(&provider));
    assert!(started.elapsed() >= Duration::from_secs(3) && provider.log().contains(LEADER));
    assert!(provider.terminate().success());

    let provider = world.start(&[]);
    world.ready(world.run(JOURNALLED, json!({})));
    assert!(!provider.log().contains("provider-ansible"), "{}", provider.log());
    assert_eq!(world.get(&old.lease), old.lease);
}

#[test]
fn when_it_comes_back_runs_are_ended_until_it_has_gone_again() {
    let world = World::new();
    let provider = world.start(&["--shutdown-grace", "5m"]);
    world.write("hold-present", "");
    let run = world.run(JOURNALLED, json!({}));
    eventually("the apply has begun", || world.runs("present") == 1);

    let mut old = OldPod::start(&world, NAMESPACE, SHARD, 30);
    old.renew_until_noticed(&provider);
    eventually("the run has ended", || provider.has_no_run());
    world.remove("hold-present");
    throughout(2, "nothing runs", || world.runs("present") == 1 && !world.has("thing") && !is_working(&provider));
    drop(old);
    world.ready(run);
    assert!(world.has("thing"));
}

#[test]
fn a_refusal_to_list_its_leases_is_neither_final_nor_a_sign_that_it_has_stopped() {
    let world = World::new();
    let name = World::unique("own-leases");
    let role = json!({"rules": [{"apiGroups": [COORDINATION], "resources": ["leases"], "verbs": ["list", "watch"]}]});
    let binding =
        json!({"roleRef": {"kind": "Role", "name": name}, "subjects": [{"kind": "User", "name": "provider"}]});
    for (kind, body) in [("Role", role), ("RoleBinding", binding)] {
        world.create(resource("rbac.authorization.k8s.io/v1", kind, Some(NAMESPACE), &name, body));
    }
    let refuse = || world.limit(COORDINATION, "leases", &["get", "create", "update"]);
    let (mut old, refusal) = (OldPod::start(&world, "upbound-system", SHARD, 30), refuse());
    let provider = world.start(&[]);
    eventually("it works", || is_working(&provider));
    drop(refusal);
    old.renew_until_noticed(&provider);

    let refusal = refuse();
    // Longer than the wait after a Lease is deleted.
    throughout(12, "it goes on waiting", || !is_working(&provider));
    drop((old, refusal));
    eventually("it works again", || is_working(&provider));
}

#[test]
fn an_instance_that_serves_only_namespaced_kinds_does_not_wait() {
    let world = World::new();
    let _old = OldPod::start(&world, NAMESPACE, SHARD, 30);
    let provider = world.start(&["--watch-namespace", &world.namespace]);
    world.ready(world.create(world.namespaced_manifest(JOURNALLED, json!({}))));
    assert!(!provider.log().contains("provider-ansible"), "{}", provider.log());
}

#[test]
fn an_idle_provider_does_not_ask_about_its_leases() {
    let world = World::new();
    let reads = || {
        let log = std::fs::read_to_string(world.sandbox().audit_log()).unwrap_or_default();
        log.lines().filter(|line| line.contains("/namespaces/upbound-system/leases")).count()
    };
    let (before, _provider) = (reads(), world.start(&["--poll", "100ms"]));
    world.ready(world.run(JOURNALLED, json!({})));
    let when_idle = reads();
    assert!(when_idle > before);
    throughout(3, "it asks no more", || reads() == when_idle);
}
