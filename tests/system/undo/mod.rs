//! An undo leaves a host as it was, but for what has become somebody else's.

mod hazards;
mod random;
