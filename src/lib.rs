//! A Crossplane provider whose deletions are proven, and the framework that it is built on.
//!
//! An object's finalizer goes only after an observation has confirmed that its external resource is absent, or after
//! the user chose to retain that. The program `finale` does this for AnsibleRun and DependentSet. This library does it
//! for a kind of your own.
//!
//! # Writing a provider
//!
//! 1. Derive `kube::CustomResource` for a spec that flattens [`finale_apis::ClusterSpec`] or
//!    [`finale_apis::NamespacedSpec`], with a [`finale_apis::ManagedStatus`] for its status.
//! 2. Implement [`ExternalClient`](managed::ExternalClient), which observes, creates, updates and deletes the resource
//!    of one object. Its page has the contract.
//! 3. Implement [`Connector`](managed::Connector), which builds that client from an [`Object`](managed::Object).
//! 4. Give the kind and the connector to a [`Provider`](provider::Provider), and run it:
//!
//! ```no_run
//! use finale::managed::{Connector, Error, Kind};
//! use finale::provider::Provider;
//!
//! async fn serve<K: kube::CustomResourceExt>(connector: impl Connector + 'static) -> Result<(), Error> {
//!     let provider = Provider::new("folders", "crossplane-system", kube::Config::infer().await?);
//!     let interrupted = async { drop(tokio::signal::ctrl_c().await) };
//!     provider.manage(Kind::of::<K>(), connector).run(interrupted).await
//! }
//! ```
//!
//! The framework owns the finalizer, the phases of a deletion, conditions, Events, policies, references, retries and
//! the Lease. What a client has to remember between calls goes in its [`Journal`](managed::Journal).
//!
//! `examples/folders.rs` in the repository is a whole provider in about 100 lines, and `docs/contributing/architecture.md` follows
//! a deletion through the source.

mod ansible;
#[doc(hidden)]
pub mod cli;
mod dependents;
mod error;
mod k8s;
pub mod managed;
pub mod provider;
#[doc(hidden)]
pub mod sandbox;
#[cfg(test)]
mod testing;
mod text;
