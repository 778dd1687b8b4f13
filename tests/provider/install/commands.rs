//! What the two commands write, and what they refuse.

use std::path::Path;
use std::process::Command;

use finale::sandbox::Sandbox;
use finale_apis::names;
use serde_json::{Value, json};

use super::NO_CLUSTER;
use crate::support::install::{IMAGE, Instance, RBAC, finale, is_allowed, kubeconfig_of, new_namespace};
use crate::support::{CLUSTER_API, JOURNALLED, NAMESPACED_API, Sets, World, eventually, merged, resource};

fn live_object(world: &World) -> Value {
    let held = json!({"metadata": {"finalizers": [names::FINALIZER]}});
    world.create(merged(world.namespaced_manifest(JOURNALLED, json!({})), held))
}

fn changes(printed: &str) -> Vec<&str> {
    printed.lines().filter(|line| ["created", "updated", "deleted"].iter().any(|word| line.starts_with(word))).collect()
}

#[test]
fn a_bare_cluster_gets_kinds_that_are_served_at_once_unless_crossplane_has_them() {
    let sandbox = tokio::runtime::Runtime::new().unwrap().block_on(Sandbox::start(&[])).unwrap();
    let kubectl = |words: &[&str]| {
        let mut kubectl = Command::new("kubectl");
        kubectl.env("PATH", sandbox.path()).env("KUBECONFIG", sandbox.kubeconfig());
        assert!(kubectl.env("KUBECACHEDIR", sandbox.folder()).args(words).status().unwrap().success(), "{words:?}");
    };
    let cluster = ["--kubeconfig", sandbox.kubeconfig().to_str().unwrap(), "--context", "sandbox"];
    let run = |words: &[&str]| finale(Path::new(NO_CLUSTER), &[words, &cluster].concat());

    assert!(!run(&["install", "--image", IMAGE, "--skip-crds"]).succeeded().contains("CustomResourceDefinition"));
    run(&["uninstall"]).succeeded();
    let said = run(&["install", "--image", IMAGE]).succeeded();
    assert_eq!(said.matches("created   CustomResourceDefinition").count(), finale_apis::crds().len());
    kubectl(&["get", "--raw", "/apis/ansible.m.crossplane.io/v1alpha1/ansibleruns"]);
    run(&["uninstall"]).succeeded();

    let owner = json!({"apiVersion": "pkg.crossplane.io/v1", "kind": "ProviderRevision", "name": "r", "uid": "1", "controller": true});
    let patch = json!({"metadata": {"ownerReferences": [owner]}}).to_string();
    kubectl(&["patch", "crd", "ansibleruns.ansible.crossplane.io", "--type=merge", "-p", &patch]);
    for flags in [&[][..], &["--skip-crds"]] {
        let refused =
            run(&[&["install", "--image", IMAGE], flags].concat()).failed(1, "Crossplane's ProviderRevision r");
        assert_eq!(refused.stdout, "");
    }
}

#[test]
fn a_dry_run_needs_no_cluster_and_prints_what_install_would_write() {
    let world = World::new();
    // YAML 1.1 reads these as a boolean and a number.
    let instance = Instance::new(&world, "no");
    world.create(resource("v1", "Namespace", None, "1e3", json!({})));
    let flags = ["--watch-namespace", "1e3", "--", "--ansible-roles-path", "/roles/$(HOME): #x"];
    let yaml = instance.install_as(Path::new(NO_CLUSTER), &[&["--dry-run"], &flags[..]].concat()).succeeded();
    let file = world.scratch("gitops").join("finale.yaml");
    std::fs::write(&file, yaml).unwrap();
    // Under the same manager, any difference shows as an update.
    world.kubectl(&["apply", "--server-side", "--field-manager=finale-install", "-f", file.to_str().unwrap()]);
    assert_eq!(changes(&instance.install(&flags).succeeded()), [""; 0]);
    assert_eq!(instance.deployment()["spec"]["template"]["spec"]["containers"][0]["args"][3], "/roles/$$(HOME): #x");
}

#[test]
fn the_pod_is_admitted_at_the_restricted_level() {
    let world = World::new();
    let enforce = json!({"metadata": {"labels": {"pod-security.kubernetes.io/enforce": "restricted"}}});
    world.patch(&resource("v1", "Namespace", None, &world.namespace, json!({})), enforce);
    let instance = Instance::new(&world, &world.namespace);
    instance.install(&[]).succeeded();
    let pod =
        resource("v1", "Pod", Some(&world.namespace), "finale", instance.deployment()["spec"]["template"].clone());
    let admit = |pod: &Value| {
        let dry_run = kube::api::PostParams { dry_run: true, ..Default::default() };
        let (api, pod) = (world.api(pod), serde_json::from_value(pod.clone()).unwrap());
        world.runtime.block_on(api.create(&dry_run, &pod)).map(drop).map_err(|error| error.to_string())
    };
    let lax = merged(pod.clone(), json!({"spec": {"securityContext": null}}));
    eventually("the level is enforced", || admit(&lax).is_err_and(|error| error.contains("violates PodSecurity")));
    assert_eq!(admit(&pod), Ok(()));
}

#[test]
fn installing_again_upgrades_prunes_and_keeps_what_others_added() {
    let world = World::new();
    let (instance, other) = (Instance::new(&world, &World::unique("finale")), new_namespace(&world));
    instance.install(&["--watch-namespace", &other, "--secret-namespace", "default", "--standbys", "1"]).succeeded();
    assert_eq!(instance.deployment()["spec"]["replicas"], 2);
    let added = json!({"spec": {"template": {"spec": {"imagePullSecrets": [{"name": "registry"}]}}}});
    world.patch(&instance.deployment(), added);

    let flags = ["--watch-namespace", &world.namespace, "--replicas", "3", "--", "--shutdown-grace=1m"];
    let upgrade =
        [&["install", "-n", &instance.namespace, "--image", "registry.example/finale:v2"], &flags[..]].concat();
    finale(world.sandbox().kubeconfig(), &upgrade).succeeded();
    let spec = &instance.deployment()["spec"];
    let pod = &spec["template"]["spec"];
    assert_eq!((&spec["replicas"], &pod["containers"][0]["image"]), (&json!(3), &json!("registry.example/finale:v2")));
    assert_eq!(
        pod["containers"][0]["args"],
        json!(["--replicas=3", format!("--watch-namespace={}", world.namespace), "--shutdown-grace=1m"])
    );
    assert_eq!(pod["terminationGracePeriodSeconds"], 85);
    assert_eq!(pod["imagePullSecrets"][0]["name"], "registry");
    assert_eq!(changes(&finale(world.sandbox().kubeconfig(), &upgrade).succeeded()), [""; 0]);

    let upgraded = instance.parts();
    instance.uninstall(&[]).succeeded();
    assert_eq!(instance.parts(), [""; 0]);
    instance.install(&flags).succeeded();
    assert_eq!(instance.parts(), upgraded);
}

#[test]
fn an_upgrade_that_strands_objects_or_stops_retaining_them_needs_force() {
    let world = World::new();
    let instance = Instance::new(&world, &World::unique("finale"));
    instance.install(&["--deletion-policy", "retain", "--namespace-policy"]).succeeded();
    instance.install(&["--namespace-policy"]).failed(1, "runs with --deletion-policy retain");
    instance.install(&["--deletion-policy", "retain"]).failed(1, "runs with --namespace-policy");
    instance.install(&["--force"]).succeeded();

    let run = live_object(&world);
    instance.install(&["--watch-namespace", "default"]).failed(1, run["metadata"]["name"].as_str().unwrap());
    instance.install(&["--watch-namespace", &world.namespace]).succeeded();
    instance.install(&["--watch-namespace", "default", "--force"]).succeeded();
}

#[test]
fn an_upgrade_that_takes_away_the_rights_of_live_objects_needs_force() {
    let sets = Sets::without_rights(World::new());
    let instance = Instance::new(&sets, &World::unique("finale"));
    let install = |flags: &[&str]| instance.install(&[&["--watch-namespace", &sets.namespace], flags].concat());
    install(&["--jobs", "--dependent-sets"]).succeeded();
    let run = live_object(&sets);
    install(&["--dependent-sets"]).failed(1, "rights of --jobs").failed(1, run["metadata"]["name"].as_str().unwrap());
    install(&["--jobs"]).succeeded();

    install(&["--jobs", "--dependent-sets"]).succeeded();
    sets.create(merged(sets.set_manifest(json!({})), json!({"metadata": {"finalizers": [names::FINALIZER]}})));
    install(&["--jobs"]).failed(1, "rights of --dependent-sets");
    install(&["--force"]).succeeded();
    install(&[]).succeeded();
}

#[test]
fn uninstall_releases_the_configurations_that_nothing_uses_and_nobody_else_serves() {
    let world = World::new();
    let [whole, other] = ["whole", "other"].map(|name| Instance::new(&world, &World::unique(name)));
    let held = json!({"metadata": {"finalizers": [names::CONFIG_FINALIZER, "example.com/theirs"]}, "spec": {}});
    let [of_cluster, shared] = [(CLUSTER_API, "ProviderConfig"), (NAMESPACED_API, "ClusterProviderConfig")]
        .map(|(api, kind)| resource(api, kind, None, "default", json!({})));
    let own = world.create(resource(NAMESPACED_API, "ProviderConfig", Some(&world.namespace), "default", held.clone()));
    let configs = [&of_cluster, &shared, &own];
    let hold = || configs.iter().for_each(|config| world.patch(config, held.clone()));
    let are_held =
        || configs.map(|config| world.get(config)["metadata"]["finalizers"] != json!(["example.com/theirs"]));

    hold();
    whole.install(&[]).succeeded();
    other.uninstall(&[]).succeeded();
    assert_eq!(whole.uninstall(&["--dry-run"]).succeeded().matches("would release").count(), 3);
    assert_eq!(are_held(), [true; 3]);
    whole.uninstall(&[]).succeeded();
    assert_eq!(are_held(), [false; 3]);

    hold();
    whole.install(&[]).succeeded();
    let said = whole.install(&["--watch-namespace", &world.namespace]).succeeded();
    assert!(said.contains("kubectl edit providerconfig.ansible.crossplane.io/default"), "{said}");
    whole.uninstall(&[]).succeeded();
    assert_eq!(are_held(), [true, true, false]);

    hold();
    whole.install(&[]).succeeded();
    live_object(&world);
    whole.uninstall(&["--force"]).succeeded();
    assert_eq!(are_held(), [false, true, false]);
}

#[test]
fn two_instances_may_not_serve_one_namespace() {
    let world = World::new();
    let [first, second] = ["first", "second"].map(|name| Instance::new(&world, &World::unique(name)));
    first.install(&["--watch-namespace", &world.namespace]).succeeded();
    for flags in [&["--force"][..], &["--watch-namespace", &world.namespace]] {
        second.install(flags).failed(1, &format!("{} already serves namespace {}", first.namespace, world.namespace));
    }
    first.install(&[]).succeeded();
    second.install(&["--watch-namespace", "default"]).failed(1, "already serves the whole cluster");
    assert_eq!(second.parts(), [""; 0]);
    assert!(second.uninstall(&[]).succeeded().contains(&format!("that have one: {}", first.namespace)));
}

#[test]
fn a_refused_step_says_what_was_done_and_running_again_completes_it() {
    let world = World::new();
    let instance = Instance::new(&world, &world.namespace);
    world.create(resource("v1", "ServiceAccount", Some(&world.namespace), "installer", json!({})));
    let rules = json!([
        {"apiGroups": ["", "apiextensions.k8s.io", "rbac.authorization.k8s.io"], "resources": ["*"], "verbs": ["*"]},
        {"apiGroups": ["apps"], "resources": ["deployments"], "verbs": ["get", "list"]},
    ]);
    world.grant(Some(json!({"kind": "ServiceAccount", "namespace": world.namespace, "name": "installer"})), rules);
    let account = format!("{}:installer", world.namespace);
    eventually("the grant holds", || is_allowed(&world, &account, "list", "apps", "deployments", None));

    let deployment = format!("Deployment {}/finale", world.namespace);
    let refused = instance.install_as(&kubeconfig_of(&world, &world.namespace, "installer"), &[]);
    let refused = refused.failed(1, "forbidden").failed(1, &format!("Still to do: apply {deployment}."));
    assert_eq!(refused.stdout.matches("created").count(), instance.parts().len());
    assert_eq!(changes(&instance.install(&[]).succeeded()), [format!("created   {deployment}")]);
}

#[test]
fn uninstall_refuses_while_objects_that_it_serves_hold_the_finalizer() {
    let world = World::new();
    let [serving, other] = ["serving", "other"].map(|name| Instance::new(&world, &World::unique(name)));
    serving.install(&["--watch-namespace", &world.namespace]).succeeded();
    other.install(&["--watch-namespace", &other.namespace]).succeeded();
    let (run, parts) = (live_object(&world), serving.parts());
    other.uninstall(&[]).succeeded();

    serving.uninstall(&[]).failed(1, run["metadata"]["name"].as_str().unwrap()).failed(1, "--force");
    assert_eq!(serving.uninstall(&["--force", "--dry-run"]).succeeded().lines().count(), parts.len());
    assert_eq!(serving.parts(), parts);
    serving.uninstall(&["--force"]).succeeded();
    assert_eq!(serving.parts(), [""; 0]);
    assert_eq!(world.get(&run), run);
}

#[test]
fn only_what_has_both_the_name_and_the_label_is_written_over_or_deleted() {
    let world = World::new();
    let instance = Instance::new(&world, &world.namespace);
    let here = |api, kind, name: &str, body| world.create(resource(api, kind, Some(&world.namespace), name, body));
    let labelled = json!({"metadata": {"labels": {"app.kubernetes.io/instance": world.namespace}}});
    let only_label = here(RBAC, "Role", &format!("finale:{}-extra", world.namespace), labelled);
    let only_name = here("v1", "ServiceAccount", "finale", json!({}));
    assert_eq!(instance.install(&[]).failed(1, "so it is someone else's").stdout, "");
    instance.uninstall(&[]).succeeded();
    assert_eq!(world.get(&only_name), only_name);

    world.delete(&only_name);
    instance.install(&[]).succeeded();
    instance.uninstall(&[]).succeeded();
    assert_eq!(world.get(&only_label), only_label);
    instance.install(&["--watch-namespace", "mistyped"]).failed(1, "namespace mistyped does not exist");
    assert_eq!(instance.parts().len(), 1);
}

#[test]
fn bad_input_is_refused_before_a_cluster_is_asked() {
    let long = "n".repeat(64);
    let cases: [(&[&str], &str); 12] = [
        (&["--namespace", "Team"], "lower-case"),
        (&["--namespace", "a,b=c"], "lower-case"),
        (&["--namespace", &long], "up to 63"),
        (&["--watch-namespace", ""], "up to 63"),
        (&["--secret-namespace", "vault"], "--watch-namespace"),
        (&["--replicas", "0"], "--replicas"),
        (&["--deletion-policy", "keep"], "write delete or retain"),
        (&["--", "--timeout", "soon"], "would not start: invalid value 'soon'"),
        (&["--", "crds"], "would not start"),
        (&["--", "--watch-namespace=a"], "--watch-namespace cannot follow"),
        (&["--", "--work-dir", "/elsewhere"], "--work-dir cannot follow"),
        (&[], "no cluster to ask"),
    ];
    for (flags, words) in cases {
        finale(Path::new(NO_CLUSTER), &[&["install", "--image", IMAGE], flags].concat()).failed(2, words);
    }
    for image in ["", "finale:", "two words", "https://registry.example/finale"] {
        finale(Path::new(NO_CLUSTER), &["install", "--image", image]).failed(2, "REGISTRY/NAME:TAG");
    }
    finale(Path::new(NO_CLUSTER), &["uninstall", "--namespace", "../x"]).failed(2, "lower-case");
}
