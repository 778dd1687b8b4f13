//! What a watch has shown.

use std::collections::HashMap;

use kube::api::DynamicObject;
use kube::runtime::watcher::Event;

pub(crate) struct Seen<T> {
    /// By UID.
    pub items: HashMap<String, T>,
    /// While a list is under way, `items` lacks some.
    pub is_complete: bool,
}

impl<T> Seen<T> {
    pub fn new() -> Self {
        Self { items: HashMap::new(), is_complete: false }
    }

    pub fn absorb(&mut self, event: Event<DynamicObject>, keep: impl Fn(DynamicObject) -> Option<T>) {
        match event {
            Event::Init => *self = Self::new(),
            Event::InitDone => self.is_complete = true,
            Event::Delete(raw) => drop(self.items.remove(&raw.metadata.uid.unwrap_or_default())),
            Event::Apply(raw) | Event::InitApply(raw) => {
                let uid = raw.metadata.uid.clone().unwrap_or_default();
                self.items.remove(&uid);
                self.items.extend(keep(raw).map(|item| (uid, item)));
            }
        }
    }
}
