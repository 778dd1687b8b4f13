//! Takes rights away from the provider for a while.

use serde_json::{Value, json};

use super::{World, eventually, merged, resource};

const VERBS: [&str; 6] = ["get", "list", "watch", "create", "update", "patch"];

/// Dropping it gives the rights back.
pub struct Limit<'a> {
    world: &'a World,
    rules: Value,
    /// A request that is refused meanwhile.
    refused: Value,
}

impl World {
    /// Leaves the provider only these verbs on a resource.
    #[must_use]
    pub fn limit(&self, group: &str, what: &str, verbs: &[&str]) -> Limit<'_> {
        let rules = self.get(&role())["rules"].take();
        let has = |list: &Value, word: &str| list.as_array().unwrap().contains(&word.into());
        let mut fewer = vec![json!({"apiGroups": [group], "resources": [what], "verbs": verbs})];
        for rule in rules.as_array().unwrap() {
            let is_kept = |name: &&Value| *name != what || !has(&rule["apiGroups"], group);
            let rest: Vec<_> = rule["resources"].as_array().unwrap().iter().filter(is_kept).collect();
            fewer.extend((!rest.is_empty()).then(|| merged(rule.clone(), json!({ "resources": rest }))));
        }
        let verb = VERBS.iter().find(|verb| !verbs.contains(verb));
        let limit = Limit { world: self, rules, refused: json!({"group": group, "resource": what, "verb": verb}) };
        limit.enforce(&fewer.into(), false);
        limit
    }
}

impl Limit<'_> {
    fn enforce(&self, rules: &Value, is_allowed: bool) {
        self.world.patch(&role(), json!({ "rules": rules }));
        let asked = json!({"user": "provider", "resourceAttributes": self.refused});
        eventually("the rules are in force", || self.world.is_allowed(&asked) == is_allowed);
    }
}

impl Drop for Limit<'_> {
    fn drop(&mut self) {
        self.enforce(&self.rules, true);
    }
}

fn role() -> Value {
    resource("rbac.authorization.k8s.io/v1", "ClusterRole", None, "provider", json!({}))
}
