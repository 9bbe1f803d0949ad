//! Routes, signs and sends requests.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http::{Request, Response};
use http_body_util::BodyExt;
use hyper::body::Incoming;
use jiff::Timestamp;
use stepwell_models::catalog::Service;
use stepwell_models::uri::is_host_label;
use stepwell_query::Value;

use crate::connections::{self, cut_short};
use crate::destination::{Destinations, process_variables};
use crate::identity::Identities;
use crate::route::{Route, Variants};
use crate::sigv4::{Credentials, SigningScope};
use crate::{Action, Connections, Endpoint, Error, LocalServices, Settings, local, protocol, within};

/// How long a download, or a call for credentials, may go without a sign of life.
const SILENCE: Duration = Duration::from_secs(60);

/// On whose behalf a call is made.
#[derive(Clone, Copy, Debug, Default)]
pub struct Caller<'a> {
    /// The region to call.
    pub region: &'a str,
    /// The state machine, whose ARN is the external ID when a role is assumed.
    pub machine_arn: &'a str,
    /// Its role, which is assumed if [`Settings::assume_machine_role`] says so.
    pub machine_role_arn: &'a str,
    /// The state's `Credentials.RoleArn`.
    pub role_arn: Option<&'a str>,
}

/// Calls AWS, or whatever stands in for it. Making one opens no file and no connection.
pub struct Client {
    destinations: Destinations,
    local: Option<Arc<dyn LocalServices>>,
    variants: Variants,
    pub(crate) identities: Identities,
    pub(crate) connections: Connections,
}

/// A successful call.
#[derive(Debug)]
pub struct Reply {
    /// The action's output.
    pub result: Value,
    /// The response that held it.
    pub response: Response<Bytes>,
}

/// A successful call whose payload is still arriving.
#[derive(Debug)]
pub struct Download {
    /// The rest of the action's output: `ContentLength`, `ETag` and so on.
    pub result: Value,
    body: Body,
}

#[derive(Debug)]
enum Body {
    Arriving(Incoming),
    /// That of a local service, until it has been taken.
    Whole(Option<Bytes>),
}

impl Download {
    /// The next piece of the payload, or none at its end. A payload that is cut short or stalls is an error.
    pub async fn chunk(&mut self) -> Result<Option<Bytes>, Error> {
        let body = match &mut self.body {
            Body::Arriving(body) => body,
            Body::Whole(bytes) => return Ok(bytes.take()),
        };
        while let Some(frame) = within(SILENCE, async { Ok(body.frame().await) }).await? {
            if let Ok(data) = frame.map_err(|error| cut_short(&error))?.into_data() {
                return Ok(Some(data));
            }
        }
        Ok(None)
    }
}

impl Client {
    /// A client with these settings and the process's `AWS_*` variables.
    pub fn new(settings: &Settings) -> Result<Self, Error> {
        Self::with_environment(settings, process_variables())
    }

    /// A client that takes endpoints and credentials from these variables, and not from the process's.
    pub fn with_environment(
        settings: &Settings,
        variables: impl IntoIterator<Item = (String, String)>,
    ) -> Result<Self, Error> {
        let environment = aws_variables(variables);
        Ok(Self {
            destinations: Destinations::new(settings, &environment)?,
            local: None,
            variants: Variants::new(&environment),
            identities: Identities::new(settings, environment),
            connections: Connections::default(),
        })
    }

    /// The same, with `local` for the services that have no endpoint, unless real AWS was asked for.
    #[must_use]
    pub fn with_local(self, local: Arc<dyn LocalServices>) -> Self {
        Self { local: Some(local), ..self }
    }

    /// Whether calls to `service`, named as in an `aws-sdk` resource, have anywhere to go.
    pub fn serves(&self, service: &str) -> bool {
        self.destinations.has(service) || self.is_local(service)
    }

    /// Whether calls to `service` go to a configured endpoint or to AWS.
    pub fn has_endpoint_for(&self, service: &str) -> bool {
        self.serves(service) && !self.is_local(service)
    }

    /// Whether calls to `service` stay inside the process.
    pub fn is_local(&self, service: &str) -> bool {
        self.local(service).is_some()
    }

    /// Whether calls to `service` stay inside the process, and wait for nothing but the engine's clock.
    pub fn follows_the_clock(&self, service: &str) -> bool {
        self.local(service).is_some_and(|local| local.follows_the_clock(service))
    }

    /// The local services, if calls to `service` go there.
    pub(crate) fn local(&self, service: &str) -> Option<&dyn LocalServices> {
        self.local_unless_set(service).filter(|local| local.serves(service))
    }

    /// The local services, unless calls to `service` have somewhere else to go.
    pub(crate) fn local_unless_set(&self, service: &str) -> Option<&dyn LocalServices> {
        if self.destinations.has(service) { None } else { self.local.as_deref() }
    }

    /// Does what `aws-sdk:SERVICE:ACTION` does.
    pub async fn call(
        &self,
        caller: &Caller<'_>,
        service: &str,
        action: &str,
        parameters: &Value,
    ) -> Result<Value, Error> {
        Ok(self.exchange(caller, Action::named(service, action)?, parameters, None).await?.result)
    }

    /// Calls `action`. A `payload` is sent just as it is, in place of a parameter such as S3's `Body`.
    pub async fn exchange(
        &self,
        caller: &Caller<'_>,
        action: Action,
        parameters: &Value,
        payload: Option<Bytes>,
    ) -> Result<Reply, Error> {
        let service = &action.spec.service.name;
        let response = match self.local(service) {
            Some(local) => {
                let request = action.request(action.bind(parameters)?.as_ref(), payload)?;
                local::send(local, service, request).await?
            }
            None => self.connections.send(self.prepare(caller, action, parameters, payload).await?).await?,
        };
        Ok(Reply { result: action.decode(&response)?, response })
    }

    /// Calls `action` and streams its payload, such as the `Body` of S3's `getObject`, whatever its size.
    pub async fn download(&self, caller: &Caller<'_>, action: Action, parameters: &Value) -> Result<Download, Error> {
        let service = action.spec.service;
        let response = if let Some(local) = self.local(&service.name) {
            let response = local::send(local, &service.name, action.encode(parameters)?).await?;
            if !response.status().is_success() {
                return Err(refusal(service, &response));
            }
            response.map(|bytes| Body::Whole(Some(bytes)))
        } else {
            let request = self.prepare(caller, action, parameters, None).await?;
            let response = within(SILENCE, self.connections.open(request)).await?;
            if !response.status().is_success() {
                return Err(refusal(service, &within(SILENCE, connections::read(response)).await?));
            }
            response.map(Body::Arriving)
        };
        let (head, body) = response.into_parts();
        Ok(Download { result: action.decode(&Response::from_parts(head, Bytes::new()))?, body })
    }

    /// Signs and sends a request that was built by hand, and whose URI is a path. A status that is not 2xx is
    /// [`Error::Service`]. With an endpoint of its own, a request that succeeds never touches the catalog.
    pub async fn send(
        &self,
        caller: &Caller<'_>,
        service: &str,
        mut request: Request<Bytes>,
    ) -> Result<Response<Bytes>, Error> {
        let response = if let Some(local) = self.local(service) {
            local::send(local, service, request).await?
        } else {
            let route = match self.endpoint(caller, service)? {
                Some(endpoint) => Route::custom(endpoint, caller.region, service),
                None => self.variants.of_service(Service::named(service)?, caller.region)?,
            };
            route.address(&mut request)?;
            self.credentials(caller).await?.sign(&mut request, route.scope(), Timestamp::now())?;
            self.connections.send(request).await?
        };
        if response.status().is_success() { Ok(response) } else { Err(refusal(Service::named(service)?, &response)) }
    }

    /// The endpoint that is set for `service`, or none if its calls go to real AWS.
    pub(crate) fn endpoint(&self, caller: &Caller<'_>, service: &str) -> Result<Option<&Endpoint>, Error> {
        if !is_host_label(caller.region) {
            return Err(Error::Invalid(format!("'{}' is not a region", caller.region)));
        }
        self.destinations.of(service)
    }

    async fn prepare(
        &self,
        caller: &Caller<'_>,
        action: Action,
        parameters: &Value,
        payload: Option<Bytes>,
    ) -> Result<Request<Bytes>, Error> {
        let (mut request, route) = self.address(caller, action, parameters, payload)?;
        if action.spec.operation.authtype.as_deref() != Some("none") {
            self.credentials(caller).await?.sign(&mut request, route.scope(), Timestamp::now())?;
        }
        Ok(request)
    }

    /// Calls a quick `action` with these very credentials.
    pub(crate) async fn call_as(
        &self,
        credentials: &Credentials,
        caller: &Caller<'_>,
        action: Action,
        parameters: &Value,
    ) -> Result<Value, Error> {
        let (mut request, route) = self.address(caller, action, parameters, None)?;
        credentials.sign(&mut request, route.scope(), Timestamp::now())?;
        let response = within(SILENCE, self.connections.send(request)).await?;
        action.decode(&response)
    }

    /// The unsigned request, with its whole URL.
    fn address<'a>(
        &'a self,
        caller: &Caller<'a>,
        action: Action,
        parameters: &Value,
        payload: Option<Bytes>,
    ) -> Result<(Request<Bytes>, Route<'a>), Error> {
        let endpoint = self.endpoint(caller, &action.spec.service.name)?;
        let input = action.bind(parameters)?;
        let mut request = action.request(input.as_ref(), payload)?;
        let route = match endpoint {
            Some(endpoint) => Route::custom(endpoint, caller.region, &action.spec.model().metadata.signing_name),
            None => self.variants.of_action(action.spec, input.as_ref(), caller.region)?,
        };
        route.address(&mut request)?;
        Ok((request, route))
    }

    /// Signs a request whose URL is already whole.
    pub(crate) async fn sign(
        &self,
        caller: &Caller<'_>,
        service: &str,
        request: &mut Request<Bytes>,
    ) -> Result<(), Error> {
        let scope = SigningScope { region: caller.region, service, like_s3: false };
        self.credentials(caller).await?.sign(request, scope, Timestamp::now())
    }
}

/// The variables that AWS's tools read. An empty one counts as not set.
pub(crate) fn aws_variables(variables: impl IntoIterator<Item = (String, String)>) -> BTreeMap<String, String> {
    variables.into_iter().filter(|(name, value)| name.starts_with("AWS_") && !value.is_empty()).collect()
}

fn refusal(service: &Service, response: &Response<Bytes>) -> Error {
    Error::Service(Box::new(protocol::read_error(service.model(), response)))
}
