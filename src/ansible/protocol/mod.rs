//! What the provider and its Python package say to each other: a [`Request`] in, and an [`Event`] a line out.
//!
//! Both sides refuse another version, and a request or a result that lacks a field.

pub(super) mod event;
mod request;

pub(super) use self::event::{Decoder, Event, MachineEvent, ProtocolError, ResultEvent};
pub(super) use self::request::{Aim, Inventory, Listing, Passwords, Request, VarFile};

/// Raise it, here and in `events.py`, when the meaning of any message changes.
pub(super) const VERSION: u32 = 4;
