//! The commands that see and steer the runs of one AnsibleRun. They only read its status and logbook, and annotate it.

pub(super) mod apply;
pub(super) mod approve;
pub(super) mod cancel;
mod follow;
pub(super) mod logs;
mod plan;
mod request;
pub(super) mod show;
mod subject;

pub(super) use self::subject::Target;
