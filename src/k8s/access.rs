//! Asks the API server what a client may do. A request that is refused instead would raise alarms in its audit log.

use k8s_openapi::api::authorization::v1::{ResourceAttributes, SelfSubjectAccessReview};
use kube::api::{Api, PostParams};

use super::{ApiError, Kind, api};

/// `who` names the client in an error.
pub(crate) async fn review(client: &kube::Client, who: &str, request: ResourceAttributes) -> Result<bool, ApiError> {
    let mut review = SelfSubjectAccessReview::default();
    review.spec.resource_attributes = Some(request);
    let (action, reviews) = (format!("ask what {who} may do"), Api::all(client.clone()));
    let answer = api::request(action, reviews.create(&PostParams::default(), &review)).await?;
    Ok(answer.status.is_some_and(|status| status.allowed))
}

/// Whether the provider is sure to be refused one of the verbs. Without an answer, the request itself has to tell.
pub(crate) async fn is_refused(
    client: &kube::Client,
    verbs: &[&str],
    Kind { resource, .. }: &Kind,
    namespace: Option<&str>,
    name: Option<&str>,
) -> bool {
    for verb in verbs {
        let request = ResourceAttributes {
            verb: Some((*verb).into()),
            group: Some(resource.group.clone()),
            resource: Some(resource.plural.clone()),
            namespace: namespace.map(Into::into),
            name: name.map(Into::into),
            ..ResourceAttributes::default()
        };
        if matches!(review(client, "the provider", request).await, Ok(false)) {
            return true;
        }
    }
    false
}
