//! The Helm chart, held against `finale install`.

use std::collections::BTreeMap;
use std::path::Path;

use finale_apis::names;
use serde_json::{Value, json};

use super::NO_CLUSTER;
use crate::support::install::{IMAGE, Outcome, finale, helm};
use crate::support::{Cluster, NAMESPACED_API, eventually, merged, output_of, resource};

const CHART: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/charts/finale");

/// A namespace that YAML 1.1 reads as a boolean.
fn template(values: &Value) -> Outcome {
    let (file, image) = (tempfile::NamedTempFile::new().unwrap(), json!({"image": IMAGE}));
    std::fs::write(&file, merged(image, values.clone()).to_string()).unwrap();
    helm(Path::new(NO_CLUSTER), &["template", "any", CHART, "-n", "no", "-f", file.path().to_str().unwrap()])
}

fn objects(yaml: &str) -> BTreeMap<String, Value> {
    let key = |it: &Value| format!("{} {} {}", it["kind"], it["metadata"]["namespace"], it["metadata"]["name"]);
    serde_saphyr::from_multiple::<Value>(yaml).unwrap().into_iter().map(|object| (key(&object), object)).collect()
}

#[test]
fn the_chart_gives_the_objects_that_install_prints() {
    let rights = json!({"skipCrds": true, "namespacePolicy": true, "dependentSets": true, "jobs": true});
    let with_rights = |values| merged(rights.clone(), values);
    let all = "--skip-crds --namespace-policy --dependent-sets --jobs";
    let cases = [
        (json!({}), String::new()),
        (json!({"skipCrds": true, "namespacePolicy": true}), "--skip-crds --namespace-policy".into()),
        (json!({"skipCrds": true, "dependentSets": true}), "--skip-crds --dependent-sets".into()),
        (json!({"skipCrds": true, "jobs": true, "force": true}), "--skip-crds --jobs --force".into()),
        (json!({"skipCrds": true, "watchNamespace": "no"}), "--skip-crds --watch-namespace no".into()),
        (json!({"skipCrds": true, "watchNamespace": "1e3"}), "--skip-crds --watch-namespace 1e3".into()),
        (with_rights(json!({"watchNamespace": "no"})), format!("{all} --watch-namespace no")),
        (
            with_rights(json!({"watchNamespace": "a", "secretNamespaces": ["watched", "no", "a", "watched"]})),
            format!("{all} --watch-namespace a{}", ["", "watched", "no", "a", "watched"].join(" --secret-namespace ")),
        ),
        (
            with_rights(json!({"replicas": 3, "standbys": 2, "deletionPolicy": "retain", "shutdownGraceSeconds": 600,
                "extraArgs": ["--max-reconcile-rate", "5", "--ansible-roles-path=/$(HOME):#\"x"]})),
            format!(
                "{all} --replicas 3 --standbys 2 --deletion-policy retain -- --shutdown-grace=600s \
                 --max-reconcile-rate 5 --ansible-roles-path=/$(HOME):#\"x"
            ),
        ),
    ];
    for (values, flags) in &cases {
        let words = format!("install --dry-run --image {IMAGE} --namespace no {flags}");
        let mut printed =
            objects(&finale(Path::new(NO_CLUSTER), &Vec::from_iter(words.split_whitespace())).succeeded());
        // Helm makes it outside the release, and so never deletes it.
        printed.retain(|_, object| object["kind"] != "Namespace");
        let rendered = objects(&template(values).succeeded());
        assert_eq!(Vec::from_iter(rendered.keys()), Vec::from_iter(printed.keys()), "{flags}");
        printed.iter().for_each(|(key, object)| assert_eq!(&rendered[key], object, "{flags}"));
    }

    let help = finale(Path::new(NO_CLUSTER), &["install", "--help"]).succeeded();
    let options = help.lines().filter_map(|line| line.strip_prefix("      --")?.split(' ').next());
    let is_tried = |name: &&str| cases.iter().any(|(_, flags)| flags.split(' ').any(|it| it == format!("--{name}")));
    assert_eq!(Vec::from_iter(options.filter(|name| !is_tried(name))), ["image", "dry-run", "context", "kubeconfig"]);
}

#[test]
fn what_only_the_chart_offers_reaches_the_pod_and_its_account() {
    let of_pod = json!({
        "imagePullSecrets": [{"name": "registry"}], "nodeSelector": {"pool": "on"}, "priorityClassName": "high",
        "tolerations": [{"operator": "Exists"}], "affinity": {"nodeAffinity": {}},
    });
    let others = json!({
        "skipCrds": true, "resources": {"limits": {"memory": "2Gi"}},
        "podAnnotations": {"prometheus.io/scrape": "false"}, "serviceAccountAnnotations": {"cloud.example/role": "1"},
    });
    let rendered = objects(&template(&merged(of_pod.clone(), others)).succeeded());
    let pod = &rendered[r#""Deployment" "no" "finale""#]["spec"]["template"];
    of_pod.as_object().unwrap().iter().for_each(|(field, value)| assert_eq!(&pod["spec"][field], value));
    assert_eq!(pod["metadata"]["annotations"], json!({"prometheus.io/scrape": "false", "prometheus.io/port": "8080"}));
    let resources = &pod["spec"]["containers"][0]["resources"];
    assert_eq!([&resources["limits"]["memory"], &resources["requests"]["cpu"]], ["2Gi", "100m"]);
    assert_eq!(rendered[r#""ServiceAccount" "no" "finale""#]["metadata"]["annotations"]["cloud.example/role"], "1");
}

#[test]
fn a_bad_value_is_named() {
    for (values, words) in [
        (json!({"image": ""}), "set image to"),
        (json!({"image": "finale:"}), "/image"),
        (json!({"image": "https://registry.example/finale"}), "/image"),
        (json!({"watchNamspace": "a"}), "watchNamspace"),
        (json!({"watchNamespace": "Team"}), "/watchNamespace"),
        (json!({"secretNamespaces": ["vault"]}), "needs watchNamespace"),
        (json!({"replicas": 0}), "/replicas"),
        (json!({"deletionPolicy": "keep"}), "'delete', 'retain'"),
        (json!({"jobs": "false"}), "/jobs"),
        (json!({"extraArgs": ["--watch-namespace=a"]}), "--watch-namespace cannot be in extraArgs"),
        (json!({"extraArgs": ["--shutdown-grace", "1m"]}), "--shutdown-grace cannot be in extraArgs"),
    ] {
        template(&values).failed(1, words);
    }
}

#[test]
fn a_release_upgrades_its_crds_is_guarded_like_an_install_and_leaves_all_data() {
    let cluster = Cluster::empty(&[]);
    let kubeconfig = cluster.sandbox().kubeconfig();
    let release = |chart: &str, namespace: &str, values: &str| {
        let words = ["upgrade", "--install", "ours", chart, "--create-namespace", "--namespace", namespace, "--set"];
        helm(kubeconfig, &[&words[..], &[&format!("image={IMAGE},{values}")]].concat())
    };
    let older = tempfile::tempdir().unwrap();
    let older = older.path().to_str().unwrap();
    let copy = format!("cp -RL '{CHART}/.' '{older}' && sed -i 's/- arun$/- older/' '{older}/crds.yaml'");
    output_of(std::process::Command::new("sh").args(["-c", &copy]));
    let crd = "ansibleruns.ansible.m.crossplane.io";
    let crd = resource("apiextensions.k8s.io/v1", "CustomResourceDefinition", None, crd, json!({}));

    release(older, "home", "deletionPolicy=retain,jobs=true").succeeded();
    assert_eq!(cluster.get(&crd)["spec"]["names"]["shortNames"], json!(["older"]));
    let held = |finalizer, spec| json!({"metadata": {"finalizers": [finalizer]}, "spec": spec});
    let playbook = json!({"forProvider": {"playbookInline": "- hosts: all"}});
    let run = resource(NAMESPACED_API, "AnsibleRun", Some("default"), "web", held(names::FINALIZER, playbook));
    let run = eventually("the kind is served", || cluster.try_create(run.clone(), "tests").ok());
    let config = held(names::CONFIG_FINALIZER, json!({}));
    let config = cluster.create(resource(NAMESPACED_API, "ProviderConfig", Some("default"), "unused", config));
    let record = cluster.create(resource("v1", "Secret", Some("home"), "record", json!({})));

    release(CHART, "home", "jobs=true").failed(1, "runs with deletionPolicy=retain");
    release(CHART, "home", "deletionPolicy=retain").failed(1, "rights of jobs").failed(1, "AnsibleRun default/web");
    release(CHART, "home", "deletionPolicy=retain,jobs=true,watchNamespace=home").failed(1, "tear down AnsibleRun");
    release(CHART, "second", "skipCrds=true,watchNamespace=default").failed(1, "home already serves the whole cluster");
    release(CHART, "home", "deletionPolicy=retain,jobs=true,watchNamespace=default").succeeded();
    assert_eq!(cluster.get(&crd)["spec"]["names"]["shortNames"], json!(["arun"]));
    release(CHART, "home", "force=true").succeeded();

    finale(kubeconfig, &["install", "--image", IMAGE, "-n", "home"]).failed(1, "Helm's release ours");
    finale(kubeconfig, &["install", "--image", IMAGE]).failed(1, "home already serves");
    finale(kubeconfig, &["uninstall", "-n", "home", "--dry-run"]).failed(1, "default/web");
    cluster.patch(&run, json!({"metadata": {"finalizers": null}}));
    finale(kubeconfig, &["uninstall", "-n", "home"]).failed(1, "helm uninstall ours --namespace home");

    helm(kubeconfig, &["uninstall", "ours", "--namespace", "home"]).succeeded();
    for kept in [&crd, &run, &record, &resource("v1", "Namespace", None, "home", json!({}))] {
        assert!(cluster.exists(kept) && cluster.get(kept)["metadata"]["deletionTimestamp"].is_null(), "{kept}");
    }
    assert!(finale(kubeconfig, &["uninstall", "-n", "home"]).succeeded().contains("has no instance"));
    assert!(cluster.get(&config)["metadata"]["finalizers"].is_null());

    // Each takes over from the other, and neither from Crossplane.
    finale(kubeconfig, &["install", "--image", "registry.example/finale:v0", "-n", "home"]).succeeded();
    let image = format!("--set=image={IMAGE}");
    helm(kubeconfig, &["install", "ours", CHART, "-n", "home", &image, "--take-ownership", "--force-conflicts"])
        .succeeded();
    assert!(cluster.kubectl(&["get", "deployment", "-n", "home", "-o", "wide"]).contains(IMAGE));
    let owner = json!({"apiVersion": "pkg.crossplane.io/v1", "kind": "ProviderRevision", "name": "r", "uid": "1", "controller": true});
    cluster.patch(&crd, json!({"metadata": {"ownerReferences": [owner]}}));
    release(CHART, "home", "skipCrds=true").failed(1, "Crossplane's ProviderRevision r");
}
