//! The secrets that the last apply may have written to a file. A diff shows them once they are replaced or removed.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::State;
use crate::ansible::mask::Secrets;
use crate::ansible::run::Run;
use crate::ansible::spec::Spec;
use crate::managed::ReferenceValue;

/// In bytes. The smallest are kept, since a large vault is mostly a file that is copied whole.
const VAULTS_LIMIT: usize = 128 * 1024;

/// Those that are not among its inputs.
#[derive(Clone, Default, Deserialize, PartialEq, Serialize)]
pub(super) struct Written {
    vaults: BTreeSet<String>,
    references: Vec<Value>,
}

impl Written {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

impl State {
    /// An apply that fails may leave the earlier ones where they are.
    pub fn keep_secrets(&mut self, apply: &Run, references: &[Value]) {
        let mut all = if apply.failure().is_some() { std::mem::take(&mut self.written) } else { Written::default() };
        let new: Vec<_> = references.iter().filter(|it| !all.references.contains(it)).cloned().collect();
        all.references.extend(new);
        all.vaults.extend(apply.vaults.iter().cloned());
        let (mut vaults, mut size) = (Vec::from_iter(all.vaults), 0);
        vaults.sort_by_key(String::len);
        vaults.retain(|text| {
            size += text.len();
            size <= VAULTS_LIMIT
        });
        self.written = Written { vaults: vaults.into_iter().collect(), ..all };
    }

    pub fn add_applied_secrets(&self, secrets: &mut Secrets, spec: &Spec) {
        let reference = |value: &Value| ReferenceValue { name: String::new(), value: value.clone(), is_secret: true };
        self.inputs.add_secrets(secrets, spec, &Vec::from_iter(self.written.references.iter().map(reference)));
        self.written.vaults.iter().for_each(|text| secrets.add_file(text));
    }
}
