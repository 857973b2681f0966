//! The fetcher's metrics, and the layer that times its connections.

use std::task::{Context, Poll};
use std::time::Instant;

use futures_util::future::BoxFuture;
use seine_model::row::{Cause, FetchError};
use seine_telemetry::{Counter, Gauge, Labelled, Metrics, Timing};
use tower::{Layer, Service};

use crate::connection_times::{self, Step};
use crate::http_client::Received;

const STATUS_CLASSES: [&str; 4] = ["2xx", "3xx", "4xx", "5xx"];

#[derive(Clone)]
pub struct Meters {
    responses: Labelled<Counter>,
    errors: Labelled<Counter>,
    bytes: Counter,
    first_byte: Timing,
    pub dns: Timing,
    pub connect: Timing,
    pub visits: Gauge,
}

impl Meters {
    pub fn new(metrics: &Metrics) -> Self {
        use Cause::*;
        let causes = [
            PrivateAddress,
            NoSuchHost,
            Dns,
            Connect,
            Certificate,
            Tls,
            Timeout,
            Connection,
            HeaderLimit,
            Proxy,
            BadRequest,
            Overload,
        ];
        Self {
            responses: metrics.labelled("seine_responses", "Responses by status", "class", &STATUS_CLASSES),
            errors: metrics.labelled("seine_fetch_errors", "Requests without a response", "cause", &causes),
            bytes: metrics.single("seine_fetched_bytes", "Bodies as the servers encoded them"),
            first_byte: metrics.timing("first_byte", "From the start of a request to the response's headers"),
            dns: metrics.timing("dns", "Resolving a name, from the cache or not"),
            connect: metrics.timing("connect", "Making a connection: DNS, TCP and TLS"),
            visits: metrics.single("seine_visits_active", "Visits under way"),
        }
    }

    pub fn count(&self, result: &Result<Received, FetchError>) {
        match result {
            Ok(received) => {
                self.responses.add(status_class(received.status), 1);
                self.bytes.inc_by(received.length());
                self.first_byte.observe(received.first_byte);
            }
            Err(error) => self.errors.add(&error.cause.to_string(), 1),
        }
    }
}

/// A status outside the four classes counts in the nearest.
fn status_class(status: u16) -> &'static str {
    STATUS_CLASSES[usize::from(status / 100).clamp(2, 5) - 2]
}

/// Wraps a service so that its successful calls are timed.
#[derive(Clone)]
pub struct TimingLayer(pub Timing);

#[derive(Clone)]
pub struct TimedService<S> {
    service: S,
    timing: Timing,
}

impl<S> Layer<S> for TimingLayer {
    type Service = TimedService<S>;

    fn layer(&self, service: S) -> TimedService<S> {
        TimedService { service, timing: self.0.clone() }
    }
}

impl<S: Service<R, Future: Send + 'static>, R> Service<R> for TimedService<S> {
    type Response = S::Response;
    type Error = S::Error;
    type Future = BoxFuture<'static, Result<S::Response, S::Error>>;

    fn poll_ready(&mut self, context: &mut Context) -> Poll<Result<(), S::Error>> {
        self.service.poll_ready(context)
    }

    fn call(&mut self, request: R) -> Self::Future {
        connection_times::note(Step::Began);
        let call = self.service.call(request);
        let timing = self.timing.clone();
        let started = Instant::now();
        Box::pin(async move {
            let response = call.await?;
            timing.observe(started.elapsed());
            connection_times::note(Step::Connected);
            Ok(response)
        })
    }
}
