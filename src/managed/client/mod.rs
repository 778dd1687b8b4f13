//! What a client implements. This is the public API.

mod answers;
mod deadline;
mod journal;
mod sharing;

use std::time::Duration;

use async_trait::async_trait;
use finale_apis::Blocker;
use futures::future::BoxFuture;

pub(crate) use self::answers::HoldCause;
pub use self::answers::{Deleted, Hold, Intent, LastDelete, Observation, Presence};
pub use self::deadline::Deadline;
pub use self::journal::Journal;
use super::resource::Object;
use crate::error::Error;

/// Builds the client of an object, once for each reconcile that needs one.
#[async_trait]
pub trait Connector: Send + Sync {
    /// Builds the client. It must not change anything outside.
    ///
    /// # Errors
    /// An error is shown on the object, and the call is tried again. It holds a deletion, unless the user retains the
    /// resource: that needs no client.
    async fn connect(&self, object: &Object, journal: &Journal) -> Result<Box<dyn ExternalClient>, Error>;

    /// Whether a teardown needs the values of `spec.references`.
    ///
    /// If so, a value that is unknown blocks the deletion. If not, the client is then given none of them.
    fn needs_values_to_delete(&self, _object: &Object) -> bool {
        true
    }

    /// Whether all the work of its clients stands still while their futures are not polled.
    ///
    /// If every connector of a provider says so, calls wait out a control plane that is away for up to two minutes.
    /// Otherwise they are dropped after ten seconds, since another replica may then take over.
    fn can_be_suspended(&self) -> bool {
        false
    }

    /// Takes what names the object as its owner off a resource that the user has chosen to retain.
    ///
    /// It has ten seconds, and the object is released whatever it answers: an error only becomes a Warning Event.
    async fn disown(&self, _object: &Object) -> Result<(), Error> {
        Ok(())
    }

    /// Drops whatever is kept locally for an object that is gone. It may be called more than once for a UID.
    async fn forget(&self, _uid: &str) {}

    /// The [`Object::bookmark`] of each object for which something is kept on a disk that outlives the process.
    ///
    /// With it, [`Self::forget`] is called also for an object that went during a crash, or under another replica.
    async fn bookmarks(&self) -> Vec<String> {
        Vec::new()
    }
}

/// Acts on the external resource of one object.
///
/// - A client lasts for one reconcile. What has to outlast that goes in the [`Journal`].
/// - Calls for one object never overlap.
/// - Any call may be cut short, by a crash or by its [`Deadline`], so each must be safe to repeat.
/// - Once a deletion has been seen, only [`observe`](Self::observe) and [`delete`](Self::delete) act on the resource.
#[async_trait]
pub trait ExternalClient: Send {
    /// Finds out whether the resource exists, and changes nothing.
    ///
    /// The promise of a deletion rests on this answer: [`Observation::Absent`] under [`Intent::Remove`] is final, and
    /// releases the object. Give it only on evidence, such as "not found" from the system that would hold the resource.
    ///
    /// # Errors
    /// An error or a timeout counts as [`Observation::Unknown`], which neither creates nor releases.
    async fn observe(&mut self, intent: &Intent, journal: &mut Journal) -> Result<Observation, Error>;

    /// Whether a create or an update has to wait. It is asked before each, and again after one that has failed.
    #[doc(hidden)]
    async fn hold(&mut self, _journal: &mut Journal) -> Result<Option<Hold>, Error> {
        Ok(None)
    }

    /// Makes the resource, which this client has just observed to be absent.
    ///
    /// The object has its finalizer by now. If the spec does not tell how to find the resource again, save that with
    /// [`Journal::save_ledger`] before you make it.
    ///
    /// # Errors
    /// The object is not Ready, and is observed again after a back-off of up to a minute. That observation has to
    /// count a half-made resource as present, or a deletion would leave it.
    async fn create(&mut self, journal: &mut Journal) -> Result<Presence, Error>;

    /// Changes the resource, which this client has just observed to be [outdated](Presence::outdated).
    ///
    /// # Errors
    /// As for [`create`](Self::create).
    async fn update(&mut self, journal: &mut Journal) -> Result<Presence, Error>;

    /// Tears the resource down. Success releases nothing: only a later observation does.
    ///
    /// The first call follows an observation that the resource is present. A retry may come without one, and may find
    /// the resource partly or wholly gone. For a teardown that goes on by itself, answer [`Deleted::InProgress`].
    ///
    /// # Errors
    /// The resource is observed. Unless it is absent, the object is held and the call is tried again without end,
    /// after a back-off of up to five minutes.
    async fn delete(&mut self, journal: &mut Journal) -> Result<Deleted, Error>;

    /// Lets go of what the calls of this reconcile have shared. It has ten seconds.
    ///
    /// It is left out if the next reconcile follows at once, and after a crash.
    async fn disconnect(&mut self, _journal: &Journal) {}

    /// What would block a deletion, as far as is known without further work. It becomes the condition `TeardownReady`.
    ///
    /// It is asked after the other calls, while the object is not being deleted. It is only a warning, and holds nothing.
    fn foreseen_blocker(&self) -> Option<Blocker> {
        None
    }

    /// Why it is not known what a deletion would find. Without a foreseen blocker, it makes `TeardownReady` Unknown.
    fn unforeseeable(&self) -> Option<String> {
        None
    }

    /// Completes when the resource is worth observing before its next poll. It is asked after the calls of a sync.
    fn next_change(&mut self) -> Option<BoxFuture<'static, ()>> {
        None
    }

    /// How long each call may take, if the object sets that in place of the provider.
    fn timeout(&self) -> Option<Duration> {
        None
    }

    /// How long the resource may stay present after [`Deleted::Done`] before [`delete`](Self::delete) is called again.
    ///
    /// The default is a minute. After three such successes the resource is only observed, until the user edits the spec
    /// or requests a reconcile.
    fn retry_after(&self) -> Duration {
        Duration::from_secs(60)
    }
}
