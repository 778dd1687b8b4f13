//! Gets an object a pod: that of its Job if it has one that fits, or else that of a new one.

use std::collections::HashMap;
use std::sync::{MutexGuard, PoisonError};
use std::time::Duration;

use finale_apis::ansible::Runner;
use finale_apis::dependents::IMPERSONATE;
use k8s_openapi::api::batch::v1::Job;
use k8s_openapi::api::core::v1 as core;
use kube::api::{Api, ListParams, ObjectMeta, PartialObjectMeta, PostParams};
use kube::core::Request;
use kube::runtime::watcher::{self, Event};
use kube::{Resource, ResourceExt};
use serde_json::Value;
use tokio::time::{Instant, sleep_until};

use super::Jobs;
use super::error::{JobError, Problem};
use super::link::PodName;
use super::manifest::{self, DIGEST, Order, Site};
use super::pod::Pod;
use super::runner;
use super::status::{self, Standing, problem};
use crate::k8s::{ApiError, Watch, api, check_name};
use crate::text;

/// The first pause before a look at what holds a pod up, and the longest.
const PAUSES: [Duration; 2] = [Duration::from_secs(2), Duration::from_secs(10)];
/// A pod that takes longer is reported, and left to start.
const PATIENCE: Duration = Duration::from_secs(120);
/// How long its status may take to say why a pod does not answer.
const STATUS_LAG: Duration = Duration::from_secs(5);
/// A volume may have to come from the node of the last pod.
const TIME_TO_MOUNT: Duration = Duration::from_secs(60);
/// How long the applied runner's pod has to start, before the live runner is tried again.
const RESPITE: Duration = Duration::from_secs(300);

pub(super) struct FailedRepair {
    digest: String,
    at: Instant,
    error: JobError,
}

enum Waited {
    Ready(Pod),
    /// The Job is left as it is, since its pod may yet start.
    Stuck(Problem),
    /// The Job is of no more use.
    Over(Problem),
}

impl Jobs {
    /// A deletion tries the `live` runner first, and the one that was applied if that one is at fault.
    pub async fn open(&self, order: Order<'_>, live: Option<&Runner>) -> Result<Pod, JobError> {
        let Some(repair) = &runner::repair(order.applied, live) else { return self.open_with(order).await };
        let (uid, digest) = (order.object.uid(), text::digest(repair));
        let earlier = self.failed_repairs().remove(uid).filter(|it| it.digest == digest && it.at.elapsed() < RESPITE);
        let failed = match earlier {
            Some(failed) => failed,
            None => match Box::pin(self.open_with(Order { runner: repair, ..order })).await {
                Err(error) if error.is_of_the_runner() => FailedRepair { digest, at: Instant::now(), error },
                opened => return opened,
            },
        };
        Box::pin(self.open_with(order)).await.map_err(|applied| {
            let live = failed.error.to_string();
            // This pod may yet start, and another Job of the live runner would replace it.
            if !applied.is_of_the_runner() && matches!(failed.error, JobError::Start { .. }) {
                self.failed_repairs().insert(uid.into(), failed);
            }
            JobError::Neither { live, applied: applied.into() }
        })
    }

    pub(super) fn failed_repairs(&self) -> MutexGuard<'_, HashMap<String, FailedRepair>> {
        self.failed_repairs.lock().unwrap_or_else(PoisonError::into_inner)
    }

    async fn open_with(&self, order: Order<'_>) -> Result<Pod, JobError> {
        match self.open_in(self.home_of(order.object), order).await {
            Err(error) if error.is_in_a_terminating_namespace() && order.object.is_terminating() => {
                self.open_in(
                    &self.namespace,
                    Order { runner: &runner::stranded(order.runner, order.applied, order.trust), ..order },
                )
                .await
            }
            opened => opened,
        }
    }

    async fn open_in(&self, namespace: &str, order: Order<'_>) -> Result<Pod, JobError> {
        let image = match order.runner.image.as_deref().map(str::trim).filter(|image| !image.is_empty()) {
            Some(image) => image,
            None => self.own_image.get_or_try_init(|| self.find_own_image()).await?,
        };
        let site = Site { providers_namespace: &self.namespace, work_dir: &self.work_dir, image };
        let (wanted, name) = (manifest::job(order, &site)?, manifest::name(order.object));
        if let Err(refusal) = self.check_account(namespace, order).await {
            // The account goes with its namespace.
            let tried = self.create(namespace, &wanted, true).await.map_err(JobError::from);
            return Err(tried.err().filter(JobError::is_in_a_terminating_namespace).unwrap_or(refusal));
        }
        self.note(order.object.uid(), namespace, &name);
        let stuck = |problem| JobError::Start { job: format!("{namespace}/{name}"), problem };
        let mut has_replaced = false;
        loop {
            let (job, is_new) = self.find_or_create(namespace, &name, &wanted).await?;
            let fits =
                job.annotations().get(DIGEST).is_some_and(|it| wanted["metadata"]["annotations"][DIGEST] == **it);
            let waited = match fits && job.metadata.deletion_timestamp.is_none() {
                true => Box::pin(self.wait_for_pod(&job.metadata)).await?,
                false => Waited::Over(problem("an earlier one of that name is still there".into(), "Let it go", true)),
            };
            match waited {
                Waited::Ready(mut pod) => {
                    pod.reach = runner::reach(order.runner);
                    return Ok(pod);
                }
                Waited::Stuck(problem) => return Err(stuck(problem)),
                Waited::Over(problem) => {
                    self.delete(namespace, &name, job.uid()).await?;
                    if std::mem::replace(&mut has_replaced, true) || (is_new && !problem.may_pass) {
                        return Err(stuck(problem));
                    }
                }
            }
        }
    }

    /// A pod has its own name for a host name.
    async fn find_own_image(&self) -> Result<String, JobError> {
        let name = rustix::system::uname().nodename().to_string_lossy().into_owned();
        let pods = Api::<core::Pod>::namespaced(self.kube.clone(), &self.namespace);
        let spec = api::optional("read the provider's own pod", pods.get(&name)).await?.and_then(|pod| pod.spec);
        let containers = spec.map(|spec| spec.containers).unwrap_or_default();
        let own = containers.iter().find(|it| matches!(it.name.as_str(), "finale" | "package-runtime"));
        own.or(containers.first()).and_then(|own| own.image.clone()).ok_or(JobError::NoImage)
    }

    async fn check_account(&self, namespace: &str, order: Order<'_>) -> Result<(), JobError> {
        let Some(name) = order.runner.service_account_name.clone() else { return Ok(()) };
        check_name("runner.serviceAccountName", &name)?;
        let (accounts, namespace) =
            (Api::<core::ServiceAccount>::namespaced(self.kube.clone(), namespace), namespace.to_owned());
        match api::optional(format!("read ServiceAccount {namespace}/{name}"), accounts.get_metadata(&name)).await? {
            Some(account) if account.annotations().get(IMPERSONATE).is_some_and(|it| it == "true") => Ok(()),
            Some(_) => Err(JobError::NoConsent { namespace, name }),
            None => Err(JobError::NoAccount { namespace, name }),
        }
    }

    /// Tells whether it is new.
    async fn find_or_create(
        &self,
        namespace: &str,
        name: &str,
        wanted: &Value,
    ) -> Result<(PartialObjectMeta<Job>, bool), ApiError> {
        let refusal = match self.create(namespace, wanted, false).await {
            Ok(job) => return Ok((job, true)),
            Err(refusal) if refusal.is_in_a_terminating_namespace() || refusal.lacks_a_right() => return Err(refusal),
            Err(refusal) => refusal,
        };
        // A quota is asked before the name is, and may be used up by this very Job.
        let found =
            api::optional(format!("read Job {namespace}/{name}"), self.api(namespace).get_metadata(name)).await?;
        found.map(|job| (job, false)).ok_or(refusal)
    }

    async fn create(&self, namespace: &str, job: &Value, dry_run: bool) -> Result<PartialObjectMeta<Job>, ApiError> {
        let send = async {
            let params = PostParams { dry_run, field_manager: Some("finale".into()) };
            let request = Request::new(Job::url_path(&(), Some(namespace))).create(&params, job.to_string().into());
            let mut request = request.map_err(kube::Error::BuildRequest)?;
            // Or a misspelt field of the template would be dropped.
            let uri = format!("{}&fieldValidation=Strict", request.uri()).parse::<http::Uri>();
            *request.uri_mut() = uri.map_err(|error| kube::Error::HttpError(error.into()))?;
            self.kube.request(request).await
        };
        api::request(format!("create a Job in namespace {namespace}"), send).await
    }

    async fn wait_for_pod(&self, job: &ObjectMeta) -> Result<Waited, JobError> {
        let namespace = job.namespace.as_deref().unwrap_or_default();
        let of_job = format!("batch.kubernetes.io/controller-uid={}", job.uid.as_deref().unwrap_or_default());
        let selection = watcher::Config::default().labels(&of_job);
        let mut pods = Watch::<core::Pod>::new(Api::namespaced(self.kube.clone(), namespace), "pods".into(), selection);
        let (started, mut pause) = (Instant::now(), PAUSES[0]);
        let (mut pod, mut was_silent, mut next_look) = (None, false, started + pause);
        loop {
            let is_time_to_look = tokio::select! {
                event = pods.try_next() => {
                    match event {
                        Ok(Event::Apply(news) | Event::InitApply(news)) => pod = Some(news),
                        Ok(Event::Delete(_)) => return Ok(Waited::Over(problem("its pod was deleted".into(), "", true))),
                        Ok(_) => continue,
                        Err(watcher::Error::InitialListFailed(error) | watcher::Error::WatchStartFailed(error)) => {
                            return Err(ApiError::new(format!("watch the pods of namespace {namespace}"), error).into());
                        }
                        Err(_) => continue,
                    }
                    false
                }
                () = sleep_until(next_look) => true,
            };
            let standing = pod.as_ref().map_or(Standing::Starting(None), status::of);
            let is_going = pod.as_ref().is_some_and(|pod| pod.metadata.deletion_timestamp.is_some());
            match (standing, &pod) {
                (Standing::Ended(problem), _) => return Ok(Waited::Over(problem)),
                (standing, _) if is_going || matches!(standing, Standing::CutOff | Standing::WrittenOff) => {
                    return Ok(Waited::Over(problem("its pod was deleted, or its node is cut off".into(), "", true)));
                }
                (Standing::Running, Some(pod)) if !was_silent || is_time_to_look => {
                    match (Box::pin(Pod::connect(&self.kube, PodName::of(pod))).await, was_silent) {
                        (Ok(pod), _) => return Ok(Waited::Ready(pod)),
                        (Err(error @ JobError::NoRight(_)), _) => return Err(error),
                        (Err(error), true) => {
                            let fix = "Check that `kubectl exec` works in such a pod";
                            return Ok(Waited::Over(problem(error.to_string(), fix, false)));
                        }
                        (Err(_), false) => (was_silent, next_look) = (true, Instant::now() + STATUS_LAG),
                    }
                }
                (Standing::Starting(Some(problem)), _) if is_time_to_look => return Ok(Waited::Stuck(problem)),
                _ if is_time_to_look => {
                    if let Some(waited) = self.look_further(job, pod.as_ref()).await? {
                        return Ok(waited);
                    }
                    if started.elapsed() > PATIENCE {
                        let cause = format!("its pod has not started within {PATIENCE:?}, and is left to go on");
                        return Ok(Waited::Stuck(problem(cause, "See `kubectl describe` of the pod", true)));
                    }
                    pause = PAUSES[1].min(pause + Duration::from_secs(1));
                    next_look = Instant::now() + pause;
                }
                _ => {}
            }
        }
    }

    /// Only Events tell of a pod that is refused, or of a volume that cannot be mounted.
    async fn look_further(&self, job: &ObjectMeta, pod: Option<&core::Pod>) -> Result<Option<Waited>, ApiError> {
        let [namespace, name] = [&job.namespace, &job.name].map(|it| it.as_deref().unwrap_or_default());
        if pod.is_none() {
            let live = api::optional(format!("read Job {namespace}/{name}"), self.api(namespace).get(name)).await?;
            let has_had_a_pod =
                |live: &Job| live.status.as_ref().is_some_and(|it| it.failed.or(it.succeeded).is_some());
            if live.is_none_or(|live| live.metadata.uid != job.uid || has_had_a_pod(&live)) {
                return Ok(Some(Waited::Over(problem("it was deleted, or its pod was".into(), "", true))));
            }
        }
        let uid = pod.map_or(job, |pod| &pod.metadata).uid.as_deref().unwrap_or_default();
        let warnings =
            ListParams::default().fields(&format!("involvedObject.uid={uid},type=Warning,reason!=FailedScheduling"));
        let failure = |event: core::Event| event.reason.as_ref()?.starts_with("Failed").then_some(event);
        let events = Api::<core::Event>::namespaced(self.kube.clone(), namespace);
        let events =
            api::list(&format!("list the Events of namespace {namespace}"), &events, warnings, failure).await?;
        Ok(events.into_iter().max_by_key(|event| event.last_timestamp.clone()).map(|event| {
            let cause = status::words(event.reason.as_deref().unwrap_or_default(), event.message.as_deref());
            let created = pod.and_then(|pod| pod.metadata.creation_timestamp.as_ref()).map(text::utc);
            Waited::Stuck(problem(
                cause,
                status::CHECK_NAMESPACE,
                created.is_some_and(|at| at + TIME_TO_MOUNT > text::now()),
            ))
        }))
    }
}
