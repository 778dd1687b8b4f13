//! Why a Job has no pod to run in.

use finale_apis::dependents::IMPERSONATE;

use crate::k8s::exec::Broken;
use crate::k8s::{ApiError, InvalidName};

const GRANT: &str = "Jobs need rights that Crossplane does not grant: apply package/rbac-jobs.yaml, and run the \
    provider with package/runtime-config.yaml; without Crossplane, install with --jobs";

#[derive(Debug, thiserror::Error)]
pub(in crate::ansible) enum JobError {
    #[error("runner.podTemplate.{path} {problem}; change that in the ProviderConfig")]
    Template { path: String, problem: &'static str },
    #[error("the provider is in no pod whose image a Job could take; set runner.image in the ProviderConfig")]
    NoImage,
    #[error(
        "ServiceAccount {namespace}/{name} does not exist; create it, or correct runner.serviceAccountName in the ProviderConfig"
    )]
    NoAccount { namespace: String, name: String },
    #[error(
        "ServiceAccount {namespace}/{name} does not let runs act as it. To allow that: \
         kubectl annotate --overwrite -n {namespace} serviceaccount/{name} {IMPERSONATE}=true"
    )]
    NoConsent { namespace: String, name: String },
    #[error("{0}. {GRANT}")]
    NoRight(ApiError),
    #[error("{0}. Check the ProviderConfig's runner, and the namespace's quotas and policies")]
    Refused(ApiError),
    #[error(transparent)]
    Api(ApiError),
    #[error(transparent)]
    Name(#[from] InvalidName),
    #[error("Job {job} cannot start: {problem}")]
    Start { job: String, problem: Problem },
    #[error("{live}. With the runner that was applied: {applied}")]
    Neither { live: String, applied: Box<Self> },
    #[error("lost touch with the Job's pod: {0}")]
    LostTouch(#[from] Broken),
    #[error("cannot pack the run's files for its Job: {0}; check the provider's --work-dir")]
    Pack(#[from] std::io::Error),
}

/// What keeps a pod from running.
#[derive(Debug, PartialEq)]
pub(in crate::ansible) struct Problem {
    pub cause: String,
    pub fix: &'static str,
    /// Time alone may mend it, as when a node is being added.
    pub may_pass: bool,
}

impl std::fmt::Display for Problem {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}{}{}", self.cause, if self.fix.is_empty() { "" } else { ". " }, self.fix)
    }
}

impl From<ApiError> for JobError {
    fn from(error: ApiError) -> Self {
        match error.code() {
            _ if error.lacks_a_right() => Self::NoRight(error),
            Some(400 | 403 | 422) if !error.is_in_a_terminating_namespace() => Self::Refused(error),
            _ => Self::Api(error),
        }
    }
}

impl JobError {
    pub fn is_in_a_terminating_namespace(&self) -> bool {
        matches!(self, Self::Api(error) if error.is_in_a_terminating_namespace())
    }

    /// Whether the runner is at fault, so that another may do better.
    pub fn is_of_the_runner(&self) -> bool {
        match self {
            Self::Start { problem, .. } => !problem.may_pass,
            Self::NoRight(_) | Self::Api(_) | Self::LostTouch(_) | Self::Pack(_) => false,
            _ => true,
        }
    }
}
