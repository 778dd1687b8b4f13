//! A world that is ready for DependentSets.

use finale_apis::dependents::IMPERSONATE;
use serde_json::{Value, json};

use super::{ProviderProcess, World, eventually, merged, resource};

pub fn everything() -> Value {
    json!([{"apiGroups": ["*"], "resources": ["*"], "verbs": ["*"]}])
}

/// The provider has the package's optional RBAC, and sets act as an account that has opted in.
pub struct Sets {
    pub world: World,
    pub account: Value,
    /// Another namespace than that of the sets.
    pub elsewhere: String,
}

impl std::ops::Deref for Sets {
    type Target = World;

    fn deref(&self) -> &World {
        &self.world
    }
}

impl Sets {
    /// The account may do anything.
    pub fn new() -> Self {
        let sets = Self::without_rights(World::new());
        sets.equip_provider();
        sets.allow(everything());
        sets
    }

    /// Neither the provider nor the account has been granted anything.
    pub fn without_rights(world: World) -> Self {
        let consent = json!({"metadata": {"annotations": {IMPERSONATE: "true"}}});
        let account = world.create(resource("v1", "ServiceAccount", Some(&world.namespace), "platform", consent));
        let elsewhere = World::unique("elsewhere");
        world.create(resource("v1", "Namespace", None, &elsewhere, json!({})));
        Self { world, account, elsewhere }
    }

    pub fn equip_provider(&self) {
        let package: Vec<Value> = serde_saphyr::from_multiple(include_str!("../../package/rbac.yaml")).unwrap();
        self.grant(None, package[0]["rules"].clone());
        self.until_allowed("provider", &package[0]["rules"][0]);
    }

    /// Grants the account more. Returns the binding.
    pub fn allow(&self, rules: Value) -> Value {
        let subject = json!({"kind": "ServiceAccount", "namespace": self.namespace, "name": "platform"});
        let binding = self.grant(Some(subject), rules.clone());
        self.until_allowed(&format!("system:serviceaccount:{}:platform", self.namespace), &rules[0]);
        binding
    }

    fn until_allowed(&self, user: &str, rule: &Value) {
        let asked = json!({"group": rule["apiGroups"][0], "resource": rule["resources"][0], "verb": rule["verbs"][0]});
        eventually("the grant is in force", || self.is_allowed(&json!({"user": user, "resourceAttributes": asked})));
    }

    /// Starts a provider that watches the sets' namespace, and has no right in any other but its own.
    #[must_use]
    pub fn start_confined(&self) -> ProviderProcess {
        self.start_confined_with(&["list", "watch"])
    }

    /// The same, with only these verbs on CRDs.
    #[must_use]
    pub fn start_confined_with(&self, on_crds: &[&str]) -> ProviderProcess {
        let (rbac, user) = ("rbac.authorization.k8s.io/v1", World::unique("confined"));
        let subject = json!({"kind": "ServiceAccount", "namespace": self.namespace, "name": user});
        self.create(resource("v1", "ServiceAccount", Some(&self.namespace), &user, json!({})));
        for namespace in [&self.namespace, finale::sandbox::NAMESPACE] {
            let body = json!({"roleRef": {"kind": "ClusterRole", "name": "cluster-admin"}, "subjects": [subject]});
            self.create(resource(rbac, "RoleBinding", Some(namespace), &user, body));
        }
        let crds = json!([{"apiGroups": ["apiextensions.k8s.io"], "resources": ["*"], "verbs": on_crds}]);
        self.grant(Some(subject), crds.clone());
        self.until_allowed(&format!("system:serviceaccount:{}:{user}", self.namespace), &crds[0]);

        let text = std::fs::read_to_string(self.sandbox().provider_kubeconfig()).unwrap();
        let mut config: Value = serde_saphyr::from_str(&text).unwrap();
        config["users"][0]["user"]["token"] =
            self.kubectl(&["create", "token", &user, "-n", &self.namespace]).trim().into();
        let kubeconfig = self.scratch("confined").join("kubeconfig");
        std::fs::write(&kubeconfig, config.to_string()).unwrap();
        self.start_with(|command| {
            command.args(["--watch-namespace", &self.namespace]).env("KUBECONFIG", kubeconfig);
        })
    }

    pub fn set_manifest(&self, for_provider: Value) -> Value {
        let spec = json!({"spec": {"forProvider": merged(json!({"serviceAccountName": "platform"}), for_provider)}});
        resource("finale.m.crossplane.io/v1alpha1", "DependentSet", Some(&self.namespace), &World::unique("set"), spec)
    }

    pub fn set(&self, for_provider: Value) -> Value {
        self.create(self.set_manifest(for_provider))
    }

    /// `forProvider` with these objects, all in wave 0.
    pub fn listing<'a>(manifests: impl IntoIterator<Item = &'a Value>) -> Value {
        json!({"objects": manifests.into_iter().map(|manifest| json!({"manifest": manifest})).collect::<Value>()})
    }

    /// A ConfigMap in the other namespace. It is not created.
    pub fn config(&self, name: &str, data: Value) -> Value {
        resource("v1", "ConfigMap", Some(&self.elsewhere), name, json!({ "data": data }))
    }

    /// Deletes a set, and waits for the proof.
    #[track_caller]
    pub fn tear_down(&self, set: &Value) {
        self.delete(set);
        assert_eq!(self.confirmed(set), "NotFound");
    }
}
