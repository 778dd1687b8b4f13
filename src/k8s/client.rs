//! Clients of the API server. kube's own retries outlast our deadlines.

use std::time::Duration;

use http::header::ACCEPT;
use http::{Method, Request, Response, StatusCode};
use kube::client::retry::RetryPolicy;
use kube::client::{Body, ClientBuilder};
use tower::buffer::BufferLayer;
use tower::retry::RetryLayer;

use crate::error::Error;

/// A connection on which nothing comes for this long is dropped, in use or not. A firewall may have forgotten it.
const SILENCE_LIMIT: Duration = Duration::from_secs(30);
/// The server gives a patch up after this long, whatever its own limit is.
const PATCH_TIMEOUT: &str = "25s";
const THROTTLED_PAUSE: Duration = Duration::from_secs(1);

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

/// A client that acts as `user`, over the connections of `bare`. That must neither impersonate nor repeat a request.
pub(crate) fn impersonating(bare: kube::Client, user: String) -> kube::Client {
    kube::Client::new(tower::service_fn(move |request| send_as(bare.clone(), user.clone(), request)), "default")
}

/// Adds what kube has no parameter for.
async fn send_as(bare: kube::Client, user: String, request: Request<Body>) -> Result<Response<Body>, Error> {
    let (mut head, body) = request.into_parts();
    let mut body = body.collect_bytes().await?;
    head.headers.insert("impersonate-user", user.parse()?);
    // An aggregated API may be unable to answer with metadata alone.
    if let Some(accept) = head.headers.get_mut(ACCEPT) {
        *accept = format!("{},application/json", accept.to_str()?).parse()?;
    }
    if head.method == Method::PATCH {
        head.uri = format!("{}&timeout={PATCH_TIMEOUT}", head.uri).parse()?;
        body = safe_as_yaml(str::from_utf8(&body)?).into();
    }
    loop {
        let response = bare.send(Request::from_parts(head.clone(), body.clone().into())).await?;
        // Only a throttled request is repeated, since only that one was surely not carried out.
        if response.status() != StatusCode::TOO_MANY_REQUESTS {
            return Ok(response);
        }
        tokio::time::sleep(THROTTLED_PAUSE).await;
    }
}

/// An apply is read as YAML, which refuses some characters of JSON, and folds others as line breaks.
fn safe_as_yaml(json: &str) -> String {
    let mut safe = String::with_capacity(json.len());
    for c in json.chars() {
        match u32::from(c) {
            code @ (0x7f..=0x9f | 0x2028 | 0x2029 | 0xfeff | 0xfffe | 0xffff) => safe += &format!("\\u{code:04x}"),
            _ => safe.push(c),
        }
    }
    safe
}
