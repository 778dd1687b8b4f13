//! `finale crds`.

use super::{Failure, print};

pub(super) fn run() -> Result<(), Failure> {
    print(&serde_saphyr::to_string_multiple(&finale_apis::crds()).map_err(Failure::new)?)
}
