//! The refs that objects follow. They are kept in memory, so that one which has not moved costs no write.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use tokio::time::Instant;

use crate::ansible::inputs::Pin;
use crate::ansible::spec::Spec;

/// By UID, each with the time at which it has to be resolved again.
#[derive(Default)]
pub(in crate::ansible) struct Followed(Mutex<HashMap<String, (Pin, Instant)>>);

impl Followed {
    pub fn current(&self, spec: &Spec) -> Option<(Pin, Instant)> {
        let (pin, until) = self.pins().get(spec.object.uid())?.clone();
        let is_asked =
            Some(&pin.field) == spec.parameters.git.as_ref() && pin.request.as_deref() == spec.object.request();
        (is_asked && Instant::now() < until).then_some((pin, until))
    }

    pub fn note(&self, uid: &str, pin: Pin, until: Instant) {
        self.pins().insert(uid.into(), (pin, until));
    }

    pub fn forget(&self, uid: &str) {
        self.pins().remove(uid);
    }

    fn pins(&self) -> MutexGuard<'_, HashMap<String, (Pin, Instant)>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
