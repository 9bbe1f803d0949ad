//! The way of one request: check it, read it, and hand it to an action or a route.

use std::{pin::Pin, sync::Arc, time::Instant};

use axum::{
    Router,
    body::Body,
    extract::{DefaultBodyLimit, Request, State},
    middleware::{self, Next},
    response::{IntoResponse, Response},
    routing::get,
};
use bytes::Bytes;
use http::{HeaderValue, Method, StatusCode, header::WWW_AUTHENTICATE, request::Parts};
use hyper::body::{Body as _, Incoming};
use jiff::Timestamp;
use stepwell_api::{Action, Api, Caller};
use stepwell_engine::arn::Scope;
use stepwell_tasks::EventBus;
use stepwell_triggers::{RouteMatch, Triggers};
use tokio::runtime::Handle;
use tokio_util::{sync::CancellationToken, task::TaskTracker};
use tower_service::Service;

use crate::{
    Console, Metrics, Settings,
    access::{self, Signature},
    bodies::{self, Bodies},
    browser, console, metrics,
    refusal::Refusal,
    sts, triggers, wire,
};

/// What a server serves.
pub struct Services {
    /// The Step Functions actions.
    pub api: Api,
    /// The routes that start executions, and the rules behind `PutEvents`.
    pub triggers: Triggers,
    /// The web console.
    pub console: Console,
    /// What counts requests, and is served at `GET /metrics`.
    pub metrics: Arc<Metrics>,
}

/// All that a request needs, shared by every connection.
pub(crate) struct Dispatcher {
    pub(crate) settings: Arc<Settings>,
    /// Cancelled when the server begins to stop.
    pub(crate) stopping: CancellationToken,
    /// Connections, and actions that outlive theirs.
    pub(crate) tasks: TaskTracker,
    bodies: Bodies,
    api: Api,
    router: Router,
    triggers: Triggers,
    metrics: Arc<Metrics>,
}

/// A request's body, for the signature check of a keyed route.
#[derive(Clone)]
struct ReadBody(Bytes);

impl Dispatcher {
    pub(crate) fn new(settings: Settings, Services { api, triggers, console, metrics }: Services) -> Self {
        let (settings, engine) = (Arc::new(settings), api.engine());
        let keyed = triggers::routes(triggers.clone())
            .route("/", console.actions(engine.clone(), settings.scope.clone(), triggers.clone()))
            .route("/metrics", get(metrics::scrape).with_state((metrics.clone(), engine.clone())))
            .route_layer(middleware::from_fn_with_state(settings.clone(), require_key));
        let router = console::files()
            .route("/healthz", get(async || "ok\n"))
            .merge(keyed)
            .fallback(async || wire::refuse(&Refusal::NoRoute))
            .layer(DefaultBodyLimit::disable());
        let bodies = Bodies::new(settings.max_body_bytes.max(api.largest_request()), settings.read_timeout);
        let (stopping, tasks) = (CancellationToken::new(), TaskTracker::new());
        Self { settings, stopping, tasks, bodies, api, router, triggers, metrics }
    }

    pub(crate) async fn handle(&self, request: http::Request<Incoming>) -> Response {
        self.try_handle(request).await.unwrap_or_else(|refusal| wire::refuse(&refusal))
    }

    /// The body is read, or a client that is still sending it would see only a broken connection.
    pub(crate) async fn refuse_as_full(&self, request: http::Request<Incoming>) -> Response {
        _ = self.bodies.read(request.into_body(), bodies::SMALL).await;
        wire::refuse(&Refusal::TooManyConnections)
    }

    async fn try_handle(&self, request: http::Request<Incoming>) -> Result<Response, Refusal> {
        let (mut head, body) = request.into_parts();
        browser::check(&head, &self.settings)?;
        if let Some(route) = self.triggers.route(&head.method, head.uri.path()) {
            return Box::pin(self.follow(route, &head, body)).await;
        }
        // A signature covers the body, so the body is read first. One who names no key may send only a small one.
        if body.size_hint().upper().is_none_or(|size| size > bodies::SMALL as u64) {
            access::check_names_key(&self.settings.access_keys, &head.headers)?;
        }
        let body = self.bodies.read(body, self.api.largest_request()).await?;
        let caller = self.caller(&head)?;
        let is_rpc = head.method == Method::POST && head.uri.path() == "/";
        if is_rpc && let Some(action) = wire::action(&head.headers) {
            self.verify(&head, &body, "states")?;
            return Ok(wire::answer(self.answer(caller, action, body).await));
        }
        if is_rpc && wire::is_put_events(&head.headers) {
            self.verify(&head, &body, "events")?;
            return Ok(wire::answer_put_events(self.triggers.put_events(&caller.scope, &body).await));
        }
        if is_rpc && !head.headers.contains_key(wire::TARGET) && sts::is_asked_for(&body) {
            let verdict = self.verify(&head, &body, "sts");
            return Ok(verdict.map_or_else(|refusal| sts::refuse(&refusal), |()| sts::caller_identity(&caller.scope)));
        }
        head.extensions.insert(ReadBody(body.clone()));
        let Ok(response) = self.router.clone().call(Request::from_parts(head, Body::from(body))).await;
        Ok(response)
    }

    /// A trigger's route takes no more than a payload, which is little enough to read from a stranger.
    async fn follow(&self, route: RouteMatch<'_>, head: &Parts, body: Incoming) -> Result<Response, Refusal> {
        let body = self.bodies.read(body, route.largest_body().await).await?;
        match route.needs_key().then(|| turn_away(&self.settings, head, &body)).flatten() {
            Some(refusal) => Ok(refusal),
            None => Ok(route.answer(head, &body).await.map(Body::from)),
        }
    }

    fn caller(&self, head: &Parts) -> Result<Caller, Refusal> {
        let Scope { region, account } = &self.settings.scope;
        let region = match Signature::of(&head.headers) {
            Some(signature) => signature.region()?.into(),
            None => region.clone(),
        };
        Ok(Caller {
            scope: Scope { region, account: account.clone() },
            trace_header: wire::trace_header(&head.headers),
        })
    }

    fn verify(&self, head: &Parts, body: &Bytes, service: &'static str) -> Result<(), Refusal> {
        match self.settings.access_keys.as_slice() {
            [] => Ok(()),
            keys => access::verify_signature(keys, head, body, Some(service), Timestamp::now()),
        }
    }

    async fn answer(&self, caller: Caller, action: &str, body: Bytes) -> Result<Vec<u8>, stepwell_api::Error> {
        let (action, began) = (action.parse()?, Instant::now());
        let result = self.call(caller, action, body).await;
        self.metrics.answered(action, began.elapsed(), result.as_ref().err());
        result
    }

    /// hyper drops this future when the client hangs up. That ends a poll, so that it takes no task; any other action
    /// runs to its end, as it does on AWS.
    async fn call(&self, caller: Caller, action: Action, body: Bytes) -> Result<Vec<u8>, stepwell_api::Error> {
        if action == Action::GetActivityTask {
            let polled = self.stopping.run_until_cancelled(self.api.call(&caller, action, &body)).await;
            return polled.unwrap_or_else(|| Ok(b"{}".to_vec()));
        }
        let api = self.api.clone();
        to_the_end(&self.tasks, async move { api.call(&caller, action, &body).await }).await
    }
}

/// Runs `work` in place, which is cheaper than a task, and moves it to a task if it is dropped unfinished.
async fn to_the_end<F: Future<Output: Send> + Send + 'static>(tasks: &TaskTracker, work: F) -> F::Output {
    struct Unfinished<'a, F: Future<Output: Send> + Send + 'static>(Option<Pin<Box<F>>>, &'a TaskTracker);

    impl<F: Future<Output: Send> + Send + 'static> Drop for Unfinished<'_, F> {
        fn drop(&mut self) {
            if let Some(work) = self.0.take().filter(|_| !std::thread::panicking())
                && let Ok(runtime) = Handle::try_current()
            {
                self.1.spawn_on(work, &runtime);
            }
        }
    }

    let mut unfinished = Unfinished(None, tasks);
    let output = unfinished.0.insert(Box::pin(work)).await;
    unfinished.0 = None;
    output
}

async fn require_key(State(settings): State<Arc<Settings>>, request: Request, next: Next) -> Response {
    let (head, body) = request.into_parts();
    let read = head.extensions.get().map(|ReadBody(body)| body.clone()).unwrap_or_default();
    match turn_away(&settings, &head, &read) {
        Some(refusal) => refusal,
        None => next.run(Request::from_parts(head, body)).await,
    }
}

/// The answer to a request that needs an access key and proves none.
fn turn_away(settings: &Settings, head: &Parts, body: &Bytes) -> Option<Response> {
    let keys = &settings.access_keys;
    if keys.is_empty() || access::has_password(keys, &head.headers) {
        return None;
    }
    let refusal = access::verify_signature(keys, head, body, None, Timestamp::now()).err()?;
    Some(Signature::of(&head.headers).map_or_else(ask_for_password, |_| wire::refuse(&refusal)))
}

fn ask_for_password() -> Response {
    let challenge = [(WWW_AUTHENTICATE, HeaderValue::from_static("Basic realm=\"Stepwell\", charset=\"UTF-8\""))];
    (StatusCode::UNAUTHORIZED, challenge, "Give an access key's ID and secret as user and password.\n").into_response()
}
