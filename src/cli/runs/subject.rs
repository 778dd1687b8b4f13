//! The AnsibleRun that a command is about, as it was last read.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use finale_apis::ansible::{AtProvider, HistoryEntry, RunResult};
use finale_apis::{ConditionReason, names};
use k8s_openapi::ByteString;
use k8s_openapi::api::core::v1::Secret;
use kube::{Api, Client};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::ansible::{self, logbook};
use crate::cli::listing::{self, Flags, Output};
use crate::cli::query::Query;
use crate::cli::screen::escaped;
use crate::cli::{Failure, print};
use crate::k8s::{Kind, api, check_name};
use crate::managed::Object;

const JSON_VERSION: u32 = 1;
/// How often a command that waits reads again.
const INTERVAL: Duration = Duration::from_millis(500);
/// How long a command waits with no sign of a provider.
pub(super) const PATIENCE: Duration = logbook::LONGEST_SILENCE.saturating_mul(2);

#[derive(clap::Args)]
pub(in crate::cli) struct Target {
    /// The AnsibleRun, as in arun/web
    #[arg(value_name = "KIND[/NAME]")]
    kind: String,
    /// The name, if it does not follow the kind after a slash
    name: Option<String>,
    #[command(flatten)]
    flags: Flags,
}

pub(super) struct Subject {
    pub client: Client,
    pub kind: Kind,
    pub object: Object,
    pub status: AtProvider,
    pub wants_json: bool,
    /// The words that name it, and its cluster, to another command.
    pub words: String,
}

/// The logbook, which is empty if there is none.
#[derive(Default)]
pub(super) struct Pages {
    version: Option<String>,
    data: BTreeMap<String, ByteString>,
}

impl Subject {
    pub async fn find(Target { kind, name, flags }: &Target) -> Result<Self, Failure> {
        let mut query = Query::parse(Some(kind), name.as_deref()).map_err(Failure::bad_input)?;
        query.kinds.retain(|kind| ansible::kinds().iter().any(|own| own.resource == kind.resource));
        let Some(name) = query.name.as_deref().filter(|_| !query.kinds.is_empty()) else {
            return Err(Failure::bad_input("name one AnsibleRun, as in arun/NAME. No other kind has runs"));
        };
        let client = flags.cluster.connect().await?;
        let listing = listing::namesakes(flags, &client, &query.kinds, name).await?;
        let object = query.the_one(&listing, flags.namespace.is_some())?.clone();
        let [of_cluster, of_namespace] = ansible::kinds();
        let kind = if object.namespace().is_some() { of_namespace } else { of_cluster };
        let words = object.key.for_kubectl() + &flags.cluster.flags();
        Ok(Self { words, status: status_of(&object)?, client, kind, object, wants_json: flags.output == Output::Json })
    }

    /// Reads it again in a moment. Tells whether it is still there.
    pub async fn wait(&mut self) -> Result<bool, Failure> {
        tokio::time::sleep(INTERVAL).await;
        let live = listing::get(&self.client, &self.kind, self.object.namespace(), self.object.name()).await;
        let Some(live) = live.map_err(Failure::new)?.filter(|live| live.uid() == self.object.uid()) else {
            return Ok(false);
        };
        (self.status, self.object) = (status_of(&live)?, live);
        Ok(true)
    }

    /// The same, for a command that cannot go on without it.
    pub async fn read_again(&mut self) -> Result<(), Failure> {
        if self.wait().await? { Ok(()) } else { Err(self.failure("has been deleted")) }
    }

    /// The number of the run that a command is about: the one that is asked for, or else the last.
    pub async fn choose_run(&mut self, asked: Option<u32>) -> Result<Option<u32>, Failure> {
        if asked.is_none() {
            self.await_entry().await?;
        }
        Ok(asked.or(self.status.history.last().map(|entry| entry.number)))
    }

    /// An apply shows in the history only once its roles are installed, and it has run for a moment.
    async fn await_entry(&mut self) -> Result<(), Failure> {
        let since = Instant::now();
        while self.is_reconciling(ConditionReason::Applying) && self.under_way().is_none() {
            if since.elapsed() > PATIENCE {
                return Err(self.failure("is still preparing its apply, or no provider is running; try again"));
            }
            self.read_again().await?;
        }
        Ok(())
    }

    pub fn is_reconciling(&self, reason: ConditionReason) -> bool {
        self.object.status.condition(names::RECONCILING).is_some_and(|progress| progress.is_for(reason))
    }

    pub async fn pages(&self) -> Result<Pages, Failure> {
        let Some(place) = &self.status.logbook else { return Ok(Pages::default()) };
        let (namespace, name) = (self.object.namespace().unwrap_or(&place.namespace), &place.name);
        check_name("namespace", namespace).and(check_name("Secret", name)).map_err(Failure::new)?;
        let secrets = Api::<Secret>::namespaced(self.client.clone(), namespace);
        let found = api::optional(format!("read the logbook, Secret {namespace}/{name}"), secrets.get(name)).await;
        let found = found.map_err(Failure::new)?.filter(|secret| secret.type_.as_deref() == Some(logbook::TYPE));
        let Secret { metadata, data, .. } = found.unwrap_or_default();
        Ok(Pages { version: metadata.resource_version, data: data.unwrap_or_default() })
    }

    pub fn entry(&self, number: u32) -> Option<&HistoryEntry> {
        self.status.history.iter().find(|entry| entry.number == number)
    }

    pub fn under_way(&self) -> Option<&HistoryEntry> {
        self.status.history.last().filter(|entry| entry.result == RunResult::Running)
    }

    /// The command for this object that does something else.
    pub fn command(&self, verb: &str) -> String {
        format!("finale {verb} {}", self.words)
    }

    /// `what` completes a sentence about the object.
    pub fn failure(&self, what: impl std::fmt::Display) -> Failure {
        Failure::new(format!("{} {what}", self.object.key))
    }

    /// Prints what is for people. With JSON, that goes to standard error.
    pub fn say(&self, text: &str) -> Result<(), Failure> {
        if self.wants_json {
            anstream::eprint!("{text}");
            return Ok(());
        }
        print(text)
    }

    /// Prints the one document of `-o json`.
    pub fn answer(&self, fields: Value) -> Result<(), Failure> {
        let mut document = json!({"version": JSON_VERSION, "object": self.object.key});
        json_patch::merge(&mut document, &fields);
        if self.wants_json { print(&escaped(&format!("{document:#}\n"))) } else { Ok(()) }
    }
}

impl Pages {
    pub fn text(&self, key: &str) -> Result<Option<String>, Failure> {
        self.data.get(key).map(logbook::unpack).transpose().map_err(|error| unreadable(key, error))
    }

    pub fn json<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>, Failure> {
        self.text(key)?.map(|text| serde_json::from_str(&text)).transpose().map_err(|error| unreadable(key, error))
    }
}

fn unreadable(key: &str, error: impl std::fmt::Display) -> Failure {
    Failure::new(format!("the key {key} of the logbook cannot be read: {error}"))
}

fn status_of(object: &Object) -> Result<AtProvider, Failure> {
    serde_json::from_value(object.status.at_provider.clone().unwrap_or_default().into()).map_err(|error| {
        Failure::new(format!("the status of {} cannot be read: {error}; upgrade this command", object.key))
    })
}

/// Tells when a provider that is at work on a run would have written the logbook by now.
pub(super) struct Silence(Option<String>, Instant);

impl Silence {
    pub fn begin() -> Self {
        Self(None, Instant::now())
    }

    pub fn is_too_long(&mut self, pages: &Pages) -> bool {
        if self.0 != pages.version {
            *self = Self(pages.version.clone(), Instant::now());
        }
        self.1.elapsed() > PATIENCE
    }
}
