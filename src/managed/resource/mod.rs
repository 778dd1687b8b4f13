//! A managed object, and what can be told from it alone. No I/O.

mod field_path;
pub(crate) mod fixes;
mod graph;
pub(crate) mod guards;
mod marks;
pub(crate) mod object;
pub(crate) mod outputs;
pub(crate) mod policy;
pub(crate) mod reads;
pub(crate) mod reference;
pub(crate) mod stand_in;
mod successors;
pub(crate) mod teardown_ready;
mod trigger;

pub(crate) use self::field_path::{FieldPath, MalformedPath};
pub(crate) use self::graph::{Graph, MOST_NAMED, Node};
pub(crate) use self::marks::{CLAIMS_LIMIT, Mark, MarkSet, Marks, Posting};
pub use self::object::Object;
pub(crate) use self::object::{CommonSpec, SpecError, Status};
pub(crate) use self::policy::{Choice, EffectivePolicy, PolicySource};
pub(crate) use self::reads::{Noticed, Observed, Reads};
pub(crate) use self::reference::RecordedValue;
pub use self::reference::ReferenceValue;
pub(crate) use self::successors::{Likeness, Newcomers, Wait};
pub(crate) use self::teardown_ready::Predecessor;
pub(crate) use self::trigger::{poll_interval, trigger};
