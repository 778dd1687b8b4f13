//! Asks the API server what an account may do, so that a set never makes what it could not delete.

use std::collections::HashMap;

use finale_apis::dependents::ObjectName;
use serde_json::json;

use super::account::Account;
use super::kinds::Served;
use super::ledger::is_namespace;
use super::problem::Problem;

const REVIEWS: &str = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews";

pub(super) struct Rights<'a> {
    account: &'a Account,
    /// By verb, group, resource, namespace and name.
    answers: HashMap<[String; 5], bool>,
}

impl<'a> Rights<'a> {
    pub fn of(account: &'a Account) -> Self {
        Self { account, answers: HashMap::new() }
    }

    pub async fn check(&mut self, verbs: &[&str], kind: &Served, object: &ObjectName) -> Result<(), Problem> {
        let mut lacking = Vec::new();
        for verb in verbs {
            if !self.allows(verb, kind, object).await? {
                lacking.push(*verb);
            }
        }
        if lacking.is_empty() {
            return Ok(());
        }
        let (account, verbs, resource) = (&self.account.title, lacking.join(", "), &kind.plural);
        Err(Problem::forbidden(format!("{account} is forbidden to {verbs} {object}; grant it that on {resource}")))
    }

    /// The widest question comes first, since its answer serves every object of the kind.
    pub async fn allows(&mut self, verb: &str, kind: &Served, object: &ObjectName) -> Result<bool, Problem> {
        let namespace = object.namespace.as_deref().unwrap_or_default();
        // A request about a Namespace counts as one within it.
        let own = if is_namespace(object) { &object.name } else { namespace };
        for (namespace, name) in [("", ""), (namespace, ""), (own, object.name.as_str())] {
            let question = [verb, &object.group, &kind.plural, namespace, name].map(String::from);
            if !self.answers.contains_key(&question) {
                let review = json!({"spec": {"resourceAttributes": {
                    "verb": verb, "group": object.group, "resource": kind.plural, "namespace": namespace, "name": name,
                }}});
                let action = format!("ask what {} may do", self.account.title);
                let answer = self.account.post(action, REVIEWS, &review).await?;
                self.answers.insert(question.clone(), answer["status"]["allowed"] == true);
            }
            if self.answers[&question] {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
