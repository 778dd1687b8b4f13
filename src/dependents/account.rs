//! Requests in the name of a set's ServiceAccount.

use std::sync::LazyLock;
use std::time::Duration;

use finale_apis::dependents::{IMPERSONATE, ObjectName};
use futures::{StreamExt, stream};
use http::Method;
use http::header::{ACCEPT, CONTENT_TYPE};
use k8s_openapi::api::core::v1::ServiceAccount;
use kube::api::{Api, ListMeta, ListParams, ObjectMeta};
use kube::core::{Request, Status};
use regex::{Captures, Regex};
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::{Value, json};

use super::kinds::{Kinds, Served};
use super::ledger;
use super::marks::Marks;
use super::problem::Problem;
use crate::k8s::{ApiError, api, check_name};
use crate::text;

/// How many requests of one set are under way at once.
const CONCURRENCY: usize = 16;
/// The server gives a write up after this long, whatever its own limit is.
const WRITE_TIMEOUT: &str = "25s";
const THROTTLED_PAUSE: Duration = Duration::from_secs(1);
const JSON: &str = "application/json";
const METADATA: &str = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json";
pub(super) const METADATA_LIST: &str =
    "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json";
/// How the server refuses a misspelt field. It says 500, which would otherwise leave the write in doubt.
const MISFIT: &str = "failed to create typed patch object";
const GRANT: &str = "DependentSets need rights that Crossplane does not grant: \
    apply package/rbac.yaml, and run the provider with package/runtime-config.yaml; \
    without Crossplane, install with --dependent-sets";

pub(super) struct Account {
    kube: kube::Client,
    user: String,
    field_manager: String,
    /// "ServiceAccount team-a/platform".
    pub title: String,
    pub kinds: Kinds,
}

pub(super) enum Patch {
    Apply(Value),
    Merge(Value),
    Json(Vec<Value>),
}

#[derive(Deserialize)]
pub(super) struct Partial {
    pub metadata: ObjectMeta,
}

#[derive(Deserialize)]
pub(super) struct Page<Item> {
    pub metadata: ListMeta,
    pub items: Option<Vec<Item>>,
}

/// Fails unless the account exists and lets sets act as it.
pub(super) async fn check_consent(own: &kube::Client, namespace: &str, name: &str) -> Result<(), Problem> {
    check_name("ServiceAccount", name)?;
    let (accounts, title) = (Api::<ServiceAccount>::namespaced(own.clone(), namespace), title(namespace, name));
    let account = match api::optional(format!("read {title}"), accounts.get_metadata(name)).await {
        Err(error) if error.code() == Some(403) => return Err(Problem::forbidden(format!("{error}. {GRANT}"))),
        answer => answer?.ok_or(format!("{title} does not exist; create it, or correct serviceAccountName"))?,
    };
    if account.metadata.annotations.unwrap_or_default().get(IMPERSONATE).is_some_and(|value| value == "true") {
        return Ok(());
    }
    Err(Problem::forbidden(format!(
        "{title} does not let sets act as it. To allow that: \
         kubectl annotate --overwrite -n {namespace} serviceaccount/{name} {IMPERSONATE}=true"
    )))
}

fn title(namespace: &str, name: &str) -> String {
    format!("ServiceAccount {namespace}/{name}")
}

/// Makes a few requests at a time, and answers in their order.
pub(super) async fn concurrently<F: Future>(requests: Vec<F>) -> Vec<F::Output> {
    stream::iter(requests).buffered(CONCURRENCY).collect().await
}

impl Account {
    pub fn new(bare: kube::Client, marks: &Marks, name: &str) -> Self {
        let (namespace, field_manager) = (&marks.set.namespace, marks.field_manager());
        let user = format!("system:serviceaccount:{namespace}:{name}");
        Self { kube: bare, user, field_manager, title: title(namespace, name), kinds: Kinds::default() }
    }

    pub async fn get(&self, kind: &Served, object: &ObjectName) -> Result<Option<Value>, Problem> {
        unless_not_found(self.read(format!("read {object}"), &kind.path(object)?, None).await)
    }

    pub async fn get_metadata(&self, kind: &Served, object: &ObjectName) -> Result<Option<ObjectMeta>, Problem> {
        let answer = self.read::<Partial>(format!("read {object}"), &kind.path(object)?, Some(METADATA)).await;
        Ok(unless_not_found(answer)?.map(|partial| partial.metadata))
    }

    /// With `is_secret`, a refusal is told without the server's words, which may quote values.
    pub async fn patch(
        &self,
        kind: &Served,
        object: &ObjectName,
        patch: Patch,
        is_secret: bool,
    ) -> Result<ObjectMeta, Problem> {
        let (format, force, body) = match patch {
            Patch::Apply(body) => ("application/apply-patch+yaml", "&force=true", body),
            Patch::Merge(body) => ("application/merge-patch+json", "", body),
            Patch::Json(steps) => ("application/json-patch+json", "", steps.into()),
        };
        let query =
            format!("fieldManager={}&fieldValidation=Strict&timeout={WRITE_TIMEOUT}{force}", self.field_manager);
        let path = format!("{}?{query}", kind.path(object)?);
        let write = discreetly(is_secret, self.send::<Partial>(Method::PATCH, &path, METADATA, Some((format, &body))));
        Ok(api::request(format!("write {object}"), write).await?.metadata)
    }

    /// Deletes the object that has this UID, and never a successor. It stays until its own dependents are gone.
    pub async fn delete(&self, kind: &Served, object: &ObjectName, uid: &str) -> Result<(), Problem> {
        // Only the garbage collector ends a foreground deletion.
        let policy = if kind.is_collected { "Foreground" } else { "Background" };
        let options = json!({"preconditions": {"uid": uid}, "propagationPolicy": policy});
        let path = kind.path(object)?;
        let delete = self.send::<IgnoredAny>(Method::DELETE, &path, JSON, Some((JSON, &options)));
        match api::request(format!("delete {object}"), discreetly(ledger::is_secret(object), delete)).await {
            // A failed precondition is 409, but so is the refusal of Crossplane's Usages.
            Err(error) if error.is_conflict() => match self.get_metadata(kind, object).await? {
                Some(live) if live.uid.as_deref() == Some(uid) && live.deletion_timestamp.is_none() => {
                    Err(error.into())
                }
                _ => Ok(()),
            },
            Err(error) if !error.is_not_found() => Err(error.into()),
            _ => Ok(()),
        }
    }

    pub async fn read<T: DeserializeOwned>(
        &self,
        action: String,
        path: &str,
        accept: Option<&str>,
    ) -> Result<T, ApiError> {
        api::request(action, self.send(Method::GET, path, accept.unwrap_or(JSON), None)).await
    }

    /// Lists a collection page by page, and keeps only what `keep` makes of each object.
    pub async fn list<Item: DeserializeOwned, T>(
        &self,
        what: &str,
        collection: &str,
        accept: Option<&str>,
        mut keep: impl FnMut(Item) -> Option<T>,
    ) -> Result<Vec<T>, Problem> {
        let (mut params, mut kept) = (ListParams::default().limit(api::PAGE_SIZE), Vec::new());
        loop {
            let request =
                Request::new(collection).list(&params).map_err(|error| format!("cannot list {what}: {error}"))?;
            let page: Page<Item> = self.read(format!("list {what}"), &request.uri().to_string(), accept).await?;
            kept.extend(page.items.into_iter().flatten().filter_map(&mut keep));
            params.continue_token = page.metadata.continue_.filter(|token| !token.is_empty());
            if params.continue_token.is_none() {
                return Ok(kept);
            }
        }
    }

    pub async fn post(&self, action: String, path: &str, body: &Value) -> Result<Value, ApiError> {
        api::request(action, self.send(Method::POST, path, JSON, Some((JSON, body)))).await
    }

    /// Only a throttled request is repeated, since only that one was surely not carried out.
    async fn send<T: DeserializeOwned>(
        &self,
        method: Method,
        path: &str,
        accept: &str,
        body: Option<(&str, &Value)>,
    ) -> kube::Result<T> {
        loop {
            let request = http::Request::builder().method(&method).uri(path);
            let request = request.header("Impersonate-User", &self.user).header(ACCEPT, accept);
            let request = match body {
                Some((format, body)) => request.header(CONTENT_TYPE, format).body(encode(body).into_bytes()),
                None => request.body(Vec::new()),
            };
            match self.kube.request(request.map_err(kube::Error::HttpError)?).await {
                Err(kube::Error::Api(status)) if status.code == 429 => tokio::time::sleep(THROTTLED_PAUSE).await,
                Err(kube::Error::Api(mut status)) if status.code == 403 => {
                    let fix =
                        if status.message.contains("cannot impersonate") { GRANT } else { "Allow the account that" };
                    status.message = format!("{}. {fix}", status.message);
                    return Err(kube::Error::Api(status));
                }
                Err(kube::Error::Api(mut status)) if status.message.starts_with(MISFIT) => {
                    status.code = 422;
                    return Err(kube::Error::Api(status));
                }
                answer => return answer,
            }
        }
    }
}

/// JSON that is also YAML, as which an apply is read. That refuses some characters, and folds others as line breaks.
fn encode(body: &Value) -> String {
    static UNSAFE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]").expect("the pattern is valid"));
    let escape = |found: &Captures| found[0].encode_utf16().map(|unit| format!("\\u{unit:04x}")).collect::<String>();
    UNSAFE.replace_all(&body.to_string(), escape).into_owned()
}

fn unless_not_found<T>(answer: Result<T, ApiError>) -> Result<Option<T>, Problem> {
    match answer {
        Err(error) if error.is_not_found() => Ok(None),
        answer => Ok(Some(answer?)),
    }
}

/// Validation and admission may quote any part of an object.
async fn discreetly<T>(is_secret: bool, request: impl Future<Output = kube::Result<T>>) -> kube::Result<T> {
    request.await.map_err(|error| match error {
        kube::Error::Api(status) if is_secret => kube::Error::Api(Box::new(without_values(*status))),
        error => error,
    })
}

fn without_values(status: Status) -> Status {
    let causes = status.details.iter().flat_map(|details| &details.causes);
    let fields = text::enumerate(causes.map(|cause| &cause.field).filter(|field| !field.is_empty()), 5);
    let place = if fields.is_empty() { fields } else { format!(" at {fields}") };
    let message = format!(
        "the API server answered {}{place}. Its words are withheld, since they may quote a secret; \
         to see them, make the same change with kubectl and --dry-run=server",
        http::StatusCode::from_u16(status.code).unwrap_or(http::StatusCode::BAD_REQUEST)
    );
    Status { message, ..status }
}

#[cfg(test)]
mod tests {
    use kube::client::Body;

    use super::*;
    use crate::dependents::entry::Claimant;
    use crate::dependents::spec;

    /// Answers a DELETE as the webhook of Crossplane's Usages does.
    async fn in_use(request: http::Request<Body>) -> Result<http::Response<Body>, http::Error> {
        let pods = json!({"name": "pods", "singularName": "pod", "kind": "Pod", "namespaced": true, "verbs": []});
        let (code, body) = match (request.method(), request.uri().path()) {
            (&Method::DELETE, _) => (409, json!({"status": "Failure", "code": 409, "message": "it is in-use"})),
            (_, "/api/v1") => (200, json!({"groupVersion": "v1", "resources": [pods]})),
            _ => (200, json!({"metadata": {"uid": "live"}})),
        };
        http::Response::builder().status(code).body(body.to_string().into_bytes().into())
    }

    #[tokio::test]
    async fn a_conflict_is_a_refusal_unless_the_object_has_a_successor() {
        let marks = Marks::new(Claimant { namespace: "team".into(), name: "shop".into() }, "set", None);
        let account = Account::new(kube::Client::new(tower::service_fn(in_use), "team"), &marks, "platform");
        let row = spec::row("v1", "Pod", "team", "web").unwrap();
        let kind = account.kind(&row).await.unwrap().unwrap();
        assert!(account.delete(&kind, &row.object, "live").await.unwrap_err().message.contains("in-use"));
        assert_eq!(account.delete(&kind, &row.object, "earlier").await, Ok(()));
    }
}
