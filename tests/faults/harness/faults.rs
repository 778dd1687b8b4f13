//! What the proxy can do to a provider.

use std::fmt::{Display, Formatter, Result};

use super::writes::WriteId;

#[derive(Clone, Debug, PartialEq)]
pub enum Fault {
    None,
    At(WriteId, Mishap),
    /// It befalls every watch, for the whole lifecycle.
    Watches(Tampering),
    /// After each apply and each delete, etcd has no room for a while, so that no result can be saved at once.
    FullEtcd,
}

/// What befalls one write.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mishap {
    CrashBefore,
    CrashAfter,
    /// It lands, and the connection breaks.
    LostReply,
    /// The connection breaks before it lands.
    LostRequest,
    /// Its sender crashes, and it reaches the pod once the next provider has asked for its run.
    Late,
    /// It is refused with this code, and does not land.
    Answer(u16),
    /// The API server is killed under it, and started again.
    Restart,
}

pub const AT_EVERY_WRITE: [Mishap; 6] = [
    Mishap::CrashBefore,
    Mishap::CrashAfter,
    Mishap::LostReply,
    Mishap::Answer(409),
    Mishap::Answer(429),
    Mishap::Answer(500),
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Tampering {
    /// Events come late, so that live reads are ahead of them.
    Delayed,
    /// Changes are left out while later additions and deletions get through, until the watch expires.
    Dropped,
    /// A watch answers 410 in place of its first event, so that only lists tell anything.
    Expired,
}

pub const THROUGHOUT: [Fault; 4] = [
    Fault::Watches(Tampering::Delayed),
    Fault::Watches(Tampering::Dropped),
    Fault::Watches(Tampering::Expired),
    Fault::FullEtcd,
];

impl Display for Fault {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        match self {
            Self::None => f.write_str("clean"),
            Self::At(write, Mishap::CrashBefore) => write!(f, "{write}/crash-before"),
            Self::At(write, Mishap::CrashAfter) => write!(f, "{write}/crash-after"),
            Self::At(write, Mishap::LostReply) => write!(f, "{write}/lost-reply"),
            Self::At(write, Mishap::LostRequest) => write!(f, "{write}/lost-request"),
            Self::At(write, Mishap::Late) => write!(f, "{write}/late"),
            Self::At(write, Mishap::Answer(code)) => write!(f, "{write}/{code}"),
            Self::At(_, Mishap::Restart) => f.write_str("api-server-restart"),
            Self::Watches(Tampering::Delayed) => f.write_str("delayed-events"),
            Self::Watches(Tampering::Dropped) => f.write_str("dropped-events"),
            Self::Watches(Tampering::Expired) => f.write_str("expired-watches"),
            Self::FullEtcd => f.write_str("full-etcd"),
        }
    }
}
