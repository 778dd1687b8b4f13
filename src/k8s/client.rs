//! Clients of the API server. kube's own retries outlast our deadlines.

use std::time::Duration;

use kube::client::ClientBuilder;
use kube::client::retry::RetryPolicy;
use tower::buffer::BufferLayer;
use tower::retry::RetryLayer;

use crate::error::Error;

/// A connection on which nothing comes for this long is dropped, in use or not. A firewall may have forgotten it.
const SILENCE_LIMIT: Duration = Duration::from_secs(30);

pub(crate) fn noticing_silence(mut config: kube::Config) -> kube::Config {
    (config.read_timeout, config.reset_reader_on_write) = (Some(SILENCE_LIMIT), true);
    config
}

/// A client that repeats a request after 429, 503 or 504, but so briefly that the caller still gets that answer.
pub(crate) fn retrying(mut config: kube::Config) -> Result<kube::Client, Error> {
    let policy = RetryPolicy::new(Duration::from_millis(25), Duration::from_secs(1), 5, true)?;
    config.default_retry = false;
    let builder = ClientBuilder::try_from(noticing_silence(config))?;
    Ok(builder.with_layer(&BufferLayer::new(1024)).with_layer(&RetryLayer::new(policy)).build())
}
