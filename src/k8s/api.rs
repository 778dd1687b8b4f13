//! Requests to the API server: each with a deadline, and an error that names what was tried.

use std::time::Duration;

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use kube::api::{Api, ListParams, ObjectMeta, PartialObjectMeta, PostParams};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Tolerant;
use crate::error::root_cause;

const REQUEST_TIMEOUT: Duration = Duration::from_secs(30);
pub(crate) const PAGE_SIZE: u32 = 200;
/// How etcd, and the API server's client of it, refuse an object. That comes as 500, although no retry can help.
const TOO_LARGE: [&str; 2] = ["etcdserver: request is too large", "trying to send message larger than max"];

#[derive(Debug, thiserror::Error)]
#[error("cannot {action}: {cause}")]
pub(crate) struct ApiError {
    action: String,
    cause: String,
    /// The server's answer, if there was one.
    status: Option<Box<kube::core::Status>>,
}

impl ApiError {
    pub(crate) fn new(action: impl Into<String>, error: kube::Error) -> Self {
        let (cause, status) = match error {
            kube::Error::Api(mut status) => {
                if status.code == 500 && TOO_LARGE.iter().any(|words| status.message.contains(words)) {
                    status.code = 413;
                }
                (status.message.trim().to_owned(), Some(status))
            }
            error => (format!("no answer from the API server: {}", root_cause(&error)), None),
        };
        Self { action: action.into(), cause, status }
    }

    /// Edits the server's answer, if there was one.
    pub(crate) fn map_status(self, edit: impl FnOnce(&mut kube::core::Status)) -> Self {
        let Some(mut status) = self.status else { return self };
        edit(&mut status);
        Self::new(self.action, kube::Error::Api(status))
    }

    pub(crate) fn code(&self) -> Option<u16> {
        self.status.as_ref().map(|status| status.code)
    }

    pub(crate) fn is_forbidden(&self) -> bool {
        self.code() == Some(403)
    }

    /// It was RBAC that refused it, and no quota or policy.
    pub(crate) fn lacks_a_right(&self) -> bool {
        self.is_forbidden() && self.cause.contains("is forbidden: User ")
    }

    pub(crate) fn is_in_a_terminating_namespace(&self) -> bool {
        let details = self.status.as_ref().and_then(|status| status.details.as_ref());
        details.is_some_and(|it| it.causes.iter().any(|cause| cause.reason == "NamespaceTerminating"))
    }

    /// The object was changed, or made, by someone else first.
    pub(crate) fn is_conflict(&self) -> bool {
        self.code() == Some(409)
    }

    /// A create can also be in conflict over a quota, and has then made nothing.
    pub(crate) fn is_already_there(&self) -> bool {
        self.status.as_ref().is_some_and(|status| status.reason == "AlreadyExists")
    }

    /// The kind's own validation has refused some fields. An admission policy answers 422 too, but names none.
    pub(crate) fn is_about_fields(&self) -> bool {
        let details = self.status.as_ref().and_then(|status| status.details.as_ref());
        self.code() == Some(422) && details.is_some_and(|it| it.causes.iter().any(|cause| !cause.field.is_empty()))
    }

    /// The server knows the kind, and has no such object.
    pub(crate) fn is_not_found(&self) -> bool {
        let details = self.status.as_ref().and_then(|status| status.details.as_ref());
        self.code() == Some(404) && details.is_some_and(|details| !details.name.is_empty())
    }

    /// The server does not know the kind, which says nothing of the object.
    pub(crate) fn is_unserved(&self) -> bool {
        self.code() == Some(404) && !self.is_not_found()
    }

    /// The same request may well succeed later. A write may even have landed.
    pub(crate) fn is_transient(&self) -> bool {
        matches!(self.code(), None | Some(401 | 408 | 429 | 500..))
    }
}

/// Makes a request. `action` completes "cannot ...".
pub(crate) async fn request<T>(
    action: impl Into<String>,
    call: impl Future<Output = kube::Result<T>>,
) -> Result<T, ApiError> {
    request_within(REQUEST_TIMEOUT, action, call).await
}

pub(crate) async fn request_within<T>(
    timeout: Duration,
    action: impl Into<String>,
    call: impl Future<Output = kube::Result<T>>,
) -> Result<T, ApiError> {
    match tokio::time::timeout(timeout, call).await {
        Ok(answer) => answer.map_err(|error| ApiError::new(action, error)),
        Err(_) => Err(ApiError {
            action: action.into(),
            cause: format!("no answer from the API server within {timeout:?}"),
            status: None,
        }),
    }
}

/// Makes a request about an object that may not exist.
pub(crate) async fn optional<T>(
    action: impl Into<String>,
    call: impl Future<Output = kube::Result<T>>,
) -> Result<Option<T>, ApiError> {
    match request(action, call).await {
        Err(error) if error.is_not_found() => Ok(None),
        answer => answer.map(Some),
    }
}

/// Turns what a read has `found` into what is `wanted`, with a write only if they differ. Returns the live object.
pub(crate) async fn save<K>(action: &str, api: &Api<K>, found: Option<K>, wanted: &K) -> Result<K, ApiError>
where
    K: Clone + DeserializeOwned + std::fmt::Debug + PartialEq + kube::Resource + Serialize,
{
    let (name, params) = (wanted.meta().name.as_deref().unwrap_or_default(), PostParams::default());
    match found {
        Some(found) if found == *wanted => Ok(found),
        Some(_) => request(action, api.replace(name, &params, wanted)).await,
        None => request(action, api.create(&params, wanted)).await,
    }
}

/// Lists live, page by page, and keeps only what `keep` makes of each object.
pub(crate) async fn list<K: Clone + DeserializeOwned + std::fmt::Debug + kube::Resource, T>(
    action: &str,
    api: &Api<K>,
    mut params: ListParams,
    mut keep: impl FnMut(K) -> Option<T>,
) -> Result<Vec<T>, ApiError> {
    params.limit = Some(PAGE_SIZE);
    let mut kept = Vec::new();
    loop {
        let page = request(action, api.list(&params)).await?;
        kept.extend(page.items.into_iter().filter_map(&mut keep));
        params.continue_token = page.metadata.continue_.filter(|token| !token.is_empty());
        if params.continue_token.is_none() {
            return Ok(kept);
        }
    }
}

/// A CRD's metadata. It is listed, since not every release's `finale install` grants a `get`.
pub(crate) async fn crd(client: &kube::Client, name: &str) -> Result<Option<ObjectMeta>, ApiError> {
    let crds = Api::<Tolerant<PartialObjectMeta<CustomResourceDefinition>>>::all(client.clone());
    let only_it = ListParams::default().fields(&format!("metadata.name={name}"));
    Ok(list(&format!("read the CRD {name}"), &crds, only_it, |Tolerant(crd)| Some(crd.metadata)).await?.pop())
}
