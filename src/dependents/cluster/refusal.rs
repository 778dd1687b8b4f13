//! What to tell of a request that the API server has refused to the account.

use crate::k8s::ApiError;
use crate::text;

pub(super) const GRANT: &str = "DependentSets need rights that Crossplane does not grant: \
    apply package/rbac.yaml, and run the provider with package/runtime-config.yaml; \
    without Crossplane, install with --dependent-sets";
/// How the server refuses a misspelt field. It says 500, which would otherwise leave the write in doubt.
const UNKNOWN_FIELD: &str = "failed to create typed patch object";

/// The server tells these cases apart in its words alone.
pub(super) fn explain(error: ApiError) -> ApiError {
    error.map_status(|status| match status.code {
        403 if status.message.contains("cannot impersonate") => status.message += &format!(". {GRANT}"),
        403 => status.message += ". Allow the account that",
        _ if status.message.starts_with(UNKNOWN_FIELD) => status.code = 422,
        _ => {}
    })
}

/// For a write with a secret in it: validation and admission may quote any part of an object.
pub(super) fn redact(error: ApiError) -> ApiError {
    explain(error).map_status(|status| {
        let causes = status.details.iter().flat_map(|details| &details.causes);
        let fields = text::enumerate(causes.map(|cause| &cause.field).filter(|field| !field.is_empty()), 5);
        let place = if fields.is_empty() { fields } else { format!(" at {fields}") };
        status.message = format!(
            "the API server answered {}{place}. Its words are withheld, since they may quote a secret; \
             to see them, make the same change with kubectl and --dry-run=server",
            http::StatusCode::from_u16(status.code).unwrap_or(http::StatusCode::BAD_REQUEST)
        );
    })
}
