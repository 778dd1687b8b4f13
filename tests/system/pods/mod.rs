//! What only a real pod shows.

mod node;
