//! The other sets, as far as this reconcile has listed them. That reads every set in the cluster, so it is done seldom.

use crate::dependents::cluster::{Context, provider};
use crate::dependents::model::heir::Heir;
use crate::dependents::model::usage::OtherSet;
use crate::dependents::model::{Cause, Ledger, SetError};
use crate::k8s::Key;
use crate::managed::Object;

#[derive(Default)]
pub(crate) struct OtherSets {
    /// The few that could be heirs, if the watch tells.
    pub unsettled: Option<Vec<Key>>,
    /// All of them. Only a Namespace or a CRD needs that.
    pub(super) users: Option<Result<Vec<OtherSet>, SetError>>,
    pub(super) heirs: Option<Result<Vec<Heir>, SetError>>,
}

impl OtherSets {
    /// One list answers both questions.
    pub(super) async fn list(&mut self, context: &Context, ledger: &Ledger, with_users: bool) {
        let heir = |other: &Object| Heir::of(other, &context.set, ledger, &context.values);
        if let Some(keys) = self.unsettled.as_ref().filter(|_| !with_users) {
            return self.heirs = Some(provider::sets_at(&context.provider, keys, heir).await.map_err(SetError::from));
        }
        let both = |other: &Object| Some((with_users.then(|| OtherSet::of(other)), heir(other)));
        let (users, heirs) = match provider::other_sets(context, both).await {
            Ok(all) => {
                let (users, heirs): (Vec<_>, Vec<_>) = all.into_iter().unzip();
                (Ok(users.into_iter().flatten().collect()), Ok(heirs.into_iter().flatten().collect()))
            }
            // An instance that watches one namespace has to delete without the right to see any other.
            Err(error) if error.cause == Cause::Forbidden => {
                let near = provider::sets_in(&context.provider, context.set.namespace(), heir).await;
                (Err(error), near.map_err(SetError::from))
            }
            Err(error) => (Err(error.clone()), Err(error)),
        };
        (self.users, self.heirs) = (with_users.then_some(users), Some(heirs));
    }
}
