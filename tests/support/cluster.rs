//! An admin's blocking access to a sandbox. Objects are JSON, and any copy of one names it.

use std::process::Command;
use std::sync::{Condvar, LazyLock, Mutex, MutexGuard, PoisonError};
use std::thread::{self, ThreadId};

use finale::sandbox::Sandbox;
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use kube::CustomResourceExt;
use kube::api::{
    Api, ApiResource, DeleteParams, DynamicObject, ListParams, Patch, PatchParams, PostParams, Preconditions,
};
use kube::core::GroupVersion;
use serde_json::{Value, json};
use tokio::runtime::Runtime;

/// A provider serves its whole cluster, so a test has one to itself. Each takes about 1 GB.
const MOST_SANDBOXES: usize = 4;

pub(super) static CRDS: LazyLock<Vec<CustomResourceDefinition>> =
    LazyLock::new(|| [finale_apis::crds(), vec![super::Thing::crd()]].concat());

/// Its sandboxes end with the process.
static POOL: Mutex<Pool> = Mutex::new(Pool { idle: Vec::new(), leased: 0, reserved_for: None });
static RETURNED: Condvar = Condvar::new();

struct Pool {
    idle: Vec<Sandbox>,
    leased: usize,
    reserved_for: Option<ThreadId>,
}

impl Pool {
    fn when(is_ready: impl Fn(&Self) -> bool) -> MutexGuard<'static, Self> {
        RETURNED.wait_while(Self::lock(), |pool| !is_ready(pool)).unwrap_or_else(PoisonError::into_inner)
    }

    fn lock() -> MutexGuard<'static, Self> {
        POOL.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn serves_this_thread(&self) -> bool {
        self.reserved_for.is_none_or(|thread| thread == thread::current().id())
    }
}

/// While this lasts, no other test has a sandbox.
pub struct Alone(());

impl Alone {
    pub fn wait() -> Self {
        Pool::when(Pool::serves_this_thread).reserved_for = Some(thread::current().id());
        drop(Pool::when(|pool| pool.leased == 0));
        Self(())
    }
}

impl Drop for Alone {
    fn drop(&mut self) {
        Pool::lock().reserved_for = None;
        RETURNED.notify_all();
    }
}

/// A place in the pool. It is given back even if its sandbox fails to boot.
struct Slot(Option<Sandbox>);

impl Slot {
    fn take() -> Self {
        let mut pool = Pool::when(|pool| pool.serves_this_thread() && pool.leased < MOST_SANDBOXES);
        pool.leased += 1;
        Self(pool.idle.pop())
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        // One that has lost a process is of no use to the next test.
        let whole = self.0.take().and_then(|mut sandbox| sandbox.check().is_ok().then_some(sandbox));
        let mut pool = Pool::lock();
        pool.leased -= 1;
        pool.idle.extend(whole);
        RETURNED.notify_all();
    }
}

pub fn resource(api_version: &str, kind: &str, namespace: Option<&str>, name: &str, body: Value) -> Value {
    let mut object = json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name}});
    if let Some(namespace) = namespace {
        object["metadata"]["namespace"] = namespace.into();
    }
    merged(object, body)
}

/// `overlay` laid over `base`, mapping by mapping.
pub fn merged(base: Value, overlay: Value) -> Value {
    match (base, overlay) {
        (Value::Object(mut base), Value::Object(overlay)) => {
            for (key, value) in overlay {
                let field = base.entry(key).or_insert(Value::Null);
                *field = merged(field.take(), value);
            }
            base.into()
        }
        (_, overlay) => overlay,
    }
}

pub struct Cluster {
    slot: Slot,
    pub runtime: Runtime,
    pub client: kube::Client,
    /// A sandbox that is not from the pool. It takes the place of the slot's.
    own: Option<Sandbox>,
}

impl Cluster {
    /// A sandbox for this caller alone, until it is dropped.
    pub fn lease() -> Self {
        Self::in_slot(Slot::take())
    }

    /// The same, and no test has used it before.
    pub(super) fn fresh() -> Self {
        let mut slot = Slot::take();
        slot.0 = None;
        Self::in_slot(slot)
    }

    fn in_slot(mut slot: Slot) -> Self {
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build().unwrap();
        let sandbox = slot
            .0
            .get_or_insert_with(|| runtime.block_on(Sandbox::start(&CRDS)).unwrap_or_else(|error| panic!("{error}")));
        Self { client: runtime.block_on(sandbox.client()).unwrap(), slot, runtime, own: None }
    }

    /// A sandbox that no test has used or will use, with only these kinds.
    pub fn empty(crds: &[CustomResourceDefinition]) -> Self {
        let (runtime, mut slot) = (Runtime::new().unwrap(), Slot::take());
        slot.0 = None;
        let sandbox = runtime.block_on(Sandbox::start(crds)).unwrap_or_else(|error| panic!("{error}"));
        Self { client: runtime.block_on(sandbox.client()).unwrap(), slot, runtime, own: Some(sandbox) }
    }

    pub fn sandbox(&self) -> &Sandbox {
        self.own.as_ref().or(self.slot.0.as_ref()).unwrap()
    }

    /// The objects of the same kind as `like`: in its namespace or, if it has none, in all.
    pub fn api(&self, like: &Value) -> Api<DynamicObject> {
        let version: GroupVersion = like["apiVersion"].as_str().unwrap().parse().unwrap();
        let kind = ApiResource::from_gvk(&version.with_kind(like["kind"].as_str().unwrap()));
        match like["metadata"]["namespace"].as_str() {
            Some(namespace) => Api::namespaced_with(self.client.clone(), namespace, &kind),
            None => Api::all_with(self.client.clone(), &kind),
        }
    }

    #[track_caller]
    pub fn create(&self, object: Value) -> Value {
        self.try_create(object, "tests").unwrap()
    }

    /// Creates as a field manager. An error is the API server's message.
    pub fn try_create(&self, object: Value, manager: &str) -> Result<Value, String> {
        let (api, object) = (self.api(&object), serde_json::from_value(object).unwrap());
        let params = PostParams { field_manager: Some(manager.into()), ..PostParams::default() };
        self.runtime
            .block_on(api.create(&params, &object))
            .map(|object| json!(object))
            .map_err(|error| error.to_string())
    }

    /// The object as it is now, or null.
    pub fn get(&self, object: &Value) -> Value {
        json!(self.runtime.block_on(self.api(object).get_opt(name(object))).unwrap())
    }

    pub fn exists(&self, object: &Value) -> bool {
        !self.get(object).is_null()
    }

    pub fn list(&self, api_version: &str, kind: &str, namespace: Option<&str>, params: &ListParams) -> Vec<Value> {
        let api = self.api(&resource(api_version, kind, namespace, "", json!({})));
        let items = self.runtime.block_on(api.list(params)).unwrap().items;
        items.iter().map(|item| merged(json!(item), json!({"apiVersion": api_version, "kind": kind}))).collect()
    }

    /// A merge patch. An object that is gone is left at that.
    #[track_caller]
    pub fn patch(&self, object: &Value, patch: Value) {
        let (api, patch) = (self.api(object), Patch::Merge(patch));
        unless_gone(self.runtime.block_on(api.patch(name(object), &PatchParams::default(), &patch)));
    }

    pub fn patch_status(&self, object: &Value, status: Value) {
        let (api, patch) = (self.api(object), Patch::Merge(json!({ "status": status })));
        self.runtime.block_on(api.patch_status(name(object), &PatchParams::default(), &patch)).unwrap();
    }

    pub fn annotate(&self, object: &Value, key: &str, value: Option<&str>) {
        self.patch(object, json!({"metadata": {"annotations": {key: value}}}));
    }

    pub fn delete(&self, object: &Value) {
        self.delete_with(object, &DeleteParams::background());
    }

    /// With a resourceVersion, so that the API server cannot miss a finalizer that comes meanwhile.
    pub fn delete_as_read(&self, object: &Value) {
        super::eventually("the deletion meets no conflict", || {
            let resource_version = self.get(object)["metadata"]["resourceVersion"].as_str().map(Into::into);
            let params = DeleteParams::background().preconditions(Preconditions { resource_version, uid: None });
            let answer = self.runtime.block_on(self.api(object).delete(name(object), &params));
            let is_conflict = matches!(&answer, Err(kube::Error::Api(status)) if status.code == 409);
            (!is_conflict).then(|| unless_gone(answer))
        });
    }

    pub fn delete_with(&self, object: &Value, params: &DeleteParams) {
        unless_gone(self.runtime.block_on(self.api(object).delete(name(object), params)));
    }

    /// What the authorizer says to the spec of a SubjectAccessReview.
    pub fn is_allowed(&self, asked: &Value) -> bool {
        let review = resource("authorization.k8s.io/v1", "SubjectAccessReview", None, "", json!({ "spec": asked }));
        self.create(review)["status"]["allowed"] == true
    }

    /// Runs kubectl as the admin, and returns what it printed.
    #[track_caller]
    pub fn kubectl(&self, words: &[&str]) -> String {
        let mut kubectl = Command::new("kubectl");
        kubectl.env("PATH", self.sandbox().path()).env("KUBECONFIG", self.sandbox().kubeconfig());
        let output = kubectl.env("KUBECACHEDIR", self.sandbox().folder().join("kubectl")).args(words).output().unwrap();
        assert!(output.status.success(), "kubectl {words:?}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    /// Every request of the provider's user in this sandbox so far, as audit events. Leases are left out.
    pub fn provider_requests(&self) -> Vec<Value> {
        self.requests_of("provider").into_iter().filter(|event| event["objectRef"]["resource"] != "leases").collect()
    }

    /// Only those of the provider's user and of ServiceAccounts are on record.
    pub fn requests_of(&self, user: &str) -> Vec<Value> {
        let log = std::fs::read_to_string(self.sandbox().audit_log()).unwrap_or_default();
        let events = log.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
        events.filter(|event| event["user"]["username"] == user).collect()
    }

    pub fn provider_writes(&self) -> usize {
        let is_write =
            |event: &&Value| ["create", "update", "patch", "delete"].iter().any(|verb| event["verb"] == *verb);
        self.provider_requests().iter().filter(is_write).count()
    }

    /// Leaves only the namespace controller running. The sandbox is not used again.
    pub fn switch_off_collector(&mut self) {
        let mut command = Command::new("kube-controller-manager");
        command.args(["--secure-port=0", "--leader-elect=false", "--controllers=namespace"]);
        self.replace_controllers([("namespace-controller", command)]);
    }

    /// Runs other programs, as the admin, in place of the controller manager. The sandbox is not used again.
    pub(super) fn replace_controllers(&mut self, programs: impl IntoIterator<Item = (&'static str, Command)>) {
        let sandbox = self.slot.0.as_mut().unwrap();
        self.runtime.block_on(sandbox.stop("kube-controller-manager", std::time::Duration::from_secs(60)));
        assert!(sandbox.check().is_err(), "the controller manager still runs");
        for (name, mut command) in programs {
            command.arg("--kubeconfig").arg(sandbox.kubeconfig());
            sandbox.spawn(name, command).unwrap();
        }
    }
}

fn name(object: &Value) -> &str {
    object["metadata"]["name"].as_str().unwrap()
}

#[track_caller]
fn unless_gone<T>(answer: kube::Result<T>) {
    match answer {
        Err(kube::Error::Api(status)) if status.code == 404 => {}
        answer => drop(answer.unwrap()),
    }
}
