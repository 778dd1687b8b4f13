//! The installed rights are enough for the real provider, and reach no further than its options ask.

use finale_apis::names;
use serde_json::{Value, json};

use super::{Instance, NO_CLUSTER, new_namespace};
use crate::support::inputs::var_file;
use crate::support::install::{IMAGE, assert_never_refused, finale};
use crate::support::{CLUSTER_API, JOURNALLED, NAMESPACED_API, Sets, World, eventually, everything, merged, resource};

#[test]
fn an_instance_for_the_whole_cluster_takes_a_cluster_scoped_run_through_its_life() {
    let world = World::new();
    let instance = Instance::new(&world, &World::unique("finale"));
    instance.install(&[]).succeeded();
    let provider = instance.start();
    // It may not watch Secrets, so it has to poll.
    let secret = world.secret(json!({"vars": "text: old"}));
    let manifest = world.manifest(JOURNALLED, json!({"varFiles": [var_file(&secret, "vars")]}));
    let often = json!({"metadata": {"annotations": {names::POLL_INTERVAL: "1s"}}});
    let run = world.ready(world.create(merged(manifest, often)));
    world.patch(&secret, json!({"stringData": {"vars": "text: new"}}));
    eventually("the edit is applied", || world.read("thing") == "new");
    let container = &instance.deployment()["spec"]["template"]["spec"]["containers"][0];
    for probe in ["readinessProbe", "livenessProbe"] {
        let answer = provider.fetch(container[probe]["httpGet"]["path"].as_str().unwrap());
        assert!(answer.lines().next().unwrap().contains(" 200"), "{probe}: {answer}");
    }
    let config = resource(CLUSTER_API, "ProviderConfig", None, "default", json!({}));
    eventually("the user is counted", || world.get(&config)["status"]["users"] == 1);

    // What --force leaves behind, a new install takes up.
    assert_never_refused(provider);
    let said = instance.uninstall(&["--force"]).succeeded();
    assert!(said.contains("kubectl edit providerconfig.ansible.crossplane.io/default"), "{said}");
    world.delete(&run);
    instance.install(&[]).succeeded();
    let provider = instance.start();
    assert_eq!(world.confirmed(&run), "Removed");
    assert_never_refused(provider);

    for (verb, group, what) in [("list", "", "secrets"), ("deletecollection", "", "secrets"), ("get", "", "namespaces")]
    {
        assert!(!instance.may(verb, group, what, Some(&world.namespace)), "{verb} {what}");
    }
}

#[test]
fn a_cluster_provider_config_is_read_with_secrets_from_the_namespaces_that_were_named() {
    let world = World::new();
    let (instance, vault) = (Instance::new(&world, &World::unique("finale")), new_namespace(&world));
    world.create(resource("v1", "Secret", Some(&vault), "key", json!({"stringData": {"key": "some-value"}})));
    let key = json!({"namespace": vault, "name": "key", "key": "key"});
    let credentials = json!({"spec": {"credentials": [{"filename": "key", "source": "Secret", "secretRef": key}]}});
    world.patch(&resource(NAMESPACED_API, "ClusterProviderConfig", None, "default", json!({})), credentials);
    instance.install(&["--watch-namespace", &world.namespace]).succeeded();
    let _provider = instance.start();
    let run = world.create(world.namespaced_manifest(JOURNALLED, json!({})));
    world.fails_with(&run, "forbidden");

    instance.install(&["--watch-namespace", &world.namespace, "--secret-namespace", &vault]).succeeded();
    world.request_reconcile(&run);
    world.ready(run.clone());

    world.delete(&resource("v1", "Namespace", None, &vault, json!({})));
    eventually("the right has gone with the namespace", || !instance.may("get", "", "secrets", Some(&vault)));
    world.delete(&run);
    assert_eq!(world.confirmed(&run), "Removed");
    instance.uninstall(&[]).succeeded();
}

#[test]
fn a_watched_namespace_confines_the_rights_and_impersonation_is_opt_in() {
    let world = World::new();
    let (instance, watched) = (Instance::new(&world, &World::unique("finale")), Some(&*world.namespace));
    instance.install(&["--watch-namespace", &world.namespace]).succeeded();
    eventually("the rights hold", || instance.may("get", "", "secrets", watched));
    assert!(!instance.may("impersonate", "", "serviceaccounts", watched));
    assert!(instance.may("get", "apiextensions.k8s.io", "customresourcedefinitions", None));
    for what in ["roles", "rolebindings"] {
        assert!(!instance.may("patch", "rbac.authorization.k8s.io", what, watched), "{what}");
    }
    for crd in finale_apis::crds() {
        let may = |verb, namespace| instance.may(verb, &crd.spec.group, &crd.spec.names.plural, namespace);
        let name = crd.metadata.name.as_deref().unwrap();
        assert!(crd.spec.scope != "Namespaced" || may("watch", watched), "{name}");
        assert!(!may("delete", watched) && !may("list", Some("default")) && !may("patch", None), "{name}");
    }

    instance.install(&["--watch-namespace", &world.namespace, "--dependent-sets"]).succeeded();
    eventually("it may impersonate", || instance.may("impersonate", "", "serviceaccounts", watched));
    for (verb, what) in
        [("impersonate", "serviceaccounts"), ("get", "secrets"), ("get", "configmaps"), ("create", "events")]
    {
        assert!(!instance.may(verb, "", what, Some("default")), "{verb} {what}");
    }
}

#[test]
fn in_no_mode_is_a_request_refused() {
    let sets = Sets::without_rights(World::new());
    sets.allow(everything());
    let secret = sets.secret(json!({"vars": "text: old"}));
    let more = ["--namespace-policy", "--dependent-sets", "--jobs"];
    let watch = ["--watch-namespace", &sets.namespace];
    let modes = [vec![], more.to_vec(), watch.to_vec(), [&watch[..], &more].concat()];
    let modes = modes.map(|flags| (World::unique("finale"), flags));
    for (home, flags) in modes.into_iter().chain([(sets.namespace.clone(), watch.to_vec())]) {
        let instance = Instance::new(&sets, &home);
        instance.install(&flags).succeeded();
        let mut provider = instance.start();
        let key = json!({"name": secret["metadata"]["name"], "key": "vars"});
        let inputs = json!({"varFiles": [{"source": "SecretKey", "secretKeyRef": key}]});
        let publishing = json!({"spec": {"writeConnectionSecretToRef": {"name": home}}});
        let run = sets.create(merged(sets.namespaced_manifest(JOURNALLED, inputs), publishing));
        // A set looks for those of all namespaces if another has its object, and before it deletes a Namespace.
        let place = resource("v1", "Namespace", None, &World::unique("made"), json!({}));
        let set = flags.contains(&"--dependent-sets").then(|| sets.ready(sets.set(Sets::listing([&place]))));
        if let Some(set) = &set {
            let rival = sets.set(Sets::listing([&place]));
            sets.fails_with(&rival, "conflict");
            sets.delete(&rival);
            sets.gone(&rival);
            sets.delete(set);
        }
        sets.delete(&sets.ready(run.clone()));
        set.iter().chain([&run]).for_each(|object| sets.gone(object));
        assert!(provider.terminate().success());
        assert_eq!(instance.refused_requests(), [""; 0], "{flags:?}");
    }
}

#[test]
fn a_provider_that_is_not_told_to_ask_first_is_refused_once_and_then_asks() {
    let world = World::new();
    let instance = Instance::new(&world, &World::unique("finale"));
    instance.install(&[]).succeeded();
    world.kubectl(&["set", "env", "-n", &instance.namespace, "deployment/finale", "FINALE_REVIEW_RIGHTS-"]);
    let _provider = instance.start();
    let account = format!("system:serviceaccount:{}:finale", instance.namespace);
    let is_review = |request: &Value| request["objectRef"]["resource"] == "selfsubjectaccessreviews";
    eventually("it asks", || world.requests_of(&account).iter().any(is_review));
    let refused = instance.refused_requests();
    assert!(refused.len() == 1 && refused[0].starts_with("list /api/v1/secrets"), "{refused:?}");
}

#[test]
fn jobs_get_the_rights_of_the_package_where_they_run_and_no_others() {
    let read = |yaml: &str| serde_saphyr::from_multiple::<Value>(yaml).unwrap();
    let package = read(include_str!("../../../package/rbac-jobs.yaml"));
    assert_eq!(package[1]["roleRef"]["name"], package[0]["metadata"]["name"]);
    assert_eq!(package[1]["subjects"], read(include_str!("../../../package/rbac.yaml"))[1]["subjects"]);
    for (scope, roles) in [
        (&[][..], &["ClusterRole finale:home"][..]),
        (&["--watch-namespace=home"], &["Role finale:home"]),
        (&["--watch-namespace=a", "--secret-namespace=b"], &["Role finale:home", "ClusterRole finale:home:watched"]),
    ] {
        let words = [&["install", "--dry-run", "--skip-crds", "--image", IMAGE, "-n", "home"], scope].concat();
        let print = |more: &[&str]| read(&finale(NO_CLUSTER.as_ref(), &[&words, more].concat()).succeeded());
        let (without, with) = (print(&[]), print(&["--jobs"]));
        assert_eq!(without.len(), with.len());
        let mut widened = Vec::new();
        for (mut before, after) in without.into_iter().zip(with).filter(|(before, after)| before != after) {
            before["rules"].as_array_mut().unwrap().extend_from_slice(package[0]["rules"].as_array().unwrap());
            assert_eq!(before, after);
            widened.push(format!("{} {}", after["kind"], after["metadata"]["name"]).replace('"', ""));
        }
        assert_eq!(widened, roles);
    }
}

#[test]
fn leases_that_it_may_not_read_hold_nothing_up() {
    let world = World::new();
    let instance = Instance::new(&world, &World::unique("finale"));
    instance.install(&[]).succeeded();
    // As version 1 wrote the role.
    let role = resource(super::RBAC, "ClusterRole", None, &format!("finale:{}", instance.namespace), json!({}));
    let mut rules = world.get(&role)["rules"].take();
    rules.as_array_mut().unwrap().retain(|rule| rule["resources"][0] != "leases");
    world.patch(&role, json!({ "rules": rules }));
    eventually("the right is gone", || !instance.may("list", "coordination.k8s.io", "leases", None));

    let provider = instance.start();
    world.ready(world.run(JOURNALLED, json!({})));
    assert_eq!(provider.log().matches("upbound-system would go unnoticed").count(), 1);
}

#[test]
fn the_manual_lets_a_provider_of_crossplane_1_read_its_crds() {
    let world = World::new();
    let manual = include_str!("../../../docs/how-to/install-with-crossplane.md").replace("\\\n", "");
    for command in manual.lines().filter_map(|line| line.strip_prefix("kubectl create ")) {
        world.kubectl(&["create"].into_iter().chain(command.split_whitespace()).collect::<Vec<_>>());
    }
    let request = json!({"verb": "get", "group": "apiextensions.k8s.io", "resource": "customresourcedefinitions"});
    let asked = json!({"groups": ["system:serviceaccounts:crossplane-system"], "resourceAttributes": request});
    eventually("it may", || world.is_allowed(&asked));
}
