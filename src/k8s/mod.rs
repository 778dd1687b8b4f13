//! What any controller needs of Kubernetes. It knows nothing of managed objects.

pub(crate) mod access;
pub(crate) mod api;
mod backoff;
pub(crate) mod client;
pub(crate) mod discovery;
mod events;
pub(crate) mod exec;
mod key;
mod kind;
pub(crate) mod lease;
mod seen;
mod tolerant;
pub(crate) mod watch;

pub(crate) use self::api::ApiError;
pub(crate) use self::backoff::{backoff, jittered};
pub(crate) use self::events::Events;
pub(crate) use self::key::{InvalidName, Key, check_name, split_version};
pub use self::kind::Kind;
pub(crate) use self::seen::Seen;
pub(crate) use self::tolerant::Tolerant;
pub(crate) use self::watch::Watch;
