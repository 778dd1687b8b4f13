//! A set's requests. They are made as its ServiceAccount, but for those in `provider` and `heirs`.

pub(super) mod access;
pub(super) mod account;
mod discovery;
pub(super) mod entries;
pub(super) mod follow;
pub(super) mod heirs;
pub(super) mod provider;
mod refusal;

use std::sync::Arc;

use futures::{StreamExt, stream};

use self::account::AccountClient;
pub(super) use self::discovery::Discovery;
use super::model::{Ownership, Stage, State};
use crate::managed::{Object, ReferenceValue};

/// How many requests of one set are under way at once.
const CONCURRENCY: usize = 16;

/// Who acts, and for which set.
pub(crate) struct Context {
    pub provider: kube::Client,
    /// Acts as nobody yet.
    pub bare: kube::Client,
    pub account: AccountClient,
    pub set: Arc<Object>,
    pub ownership: Ownership,
    pub state: State,
    pub values: Vec<ReferenceValue>,
}

/// Makes a few requests at a time, and answers in their order.
pub(super) async fn concurrently<F: Future>(requests: Vec<F>) -> Vec<F::Output> {
    stream::iter(requests).buffered(CONCURRENCY).collect().await
}

/// Makes the writes of one stage. Entries may share a target, so they are written one by one.
pub(super) async fn write_stage<F: Future>(stage: Stage, writes: Vec<F>) -> Vec<F::Output> {
    stream::iter(writes).buffered(if stage == Stage::Entries { 1 } else { CONCURRENCY }).collect().await
}
