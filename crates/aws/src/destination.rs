//! Where calls go.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use http::Uri;
use http::uri::{Authority, Scheme};
use serde::Deserialize;

use crate::Error;
use crate::catalog::Service;

const VARIABLE: &str = "AWS_ENDPOINT_URL";

/// The `[aws]` section of the configuration, and the command line's `--aws` and `--aws-endpoint`.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// `--aws`: call real AWS where no endpoint is set, with the standard credential chain.
    #[serde(skip)]
    pub real: bool,
    /// `--aws-endpoint`: where every call goes, whatever else is set.
    #[serde(skip)]
    pub forced_endpoint: Option<Endpoint>,
    /// Where calls go to a service that has no endpoint of its own.
    pub endpoint: Option<Endpoint>,
    /// An endpoint for each service, by its name in a Task's resource: `dynamodb`, `cloudwatchlogs`.
    pub endpoints: BTreeMap<String, Endpoint>,
    /// Whether executions assume their state machine's `roleArn` before they call anything.
    pub assume_machine_role: bool,
    /// How many calls to one service may be under way at once.
    pub concurrency: Option<std::num::NonZeroU32>,
    /// The resources, as Tasks spell them, whose calls are sent again if the server crashed during one.
    pub idempotent: Vec<String>,
}

impl Settings {
    /// The variables that make another program's AWS SDK call the endpoints that these settings name.
    pub fn endpoint_variables(&self) -> Vec<(String, String)> {
        if let Some(forced) = &self.forced_endpoint {
            return vec![(VARIABLE.to_owned(), forced.to_string())];
        }
        let by_service = self.endpoints.iter().filter_map(|(key, endpoint)| {
            let id = service_of_key(key).ok()?.id.to_ascii_uppercase().replace([' ', '-'], "_");
            Some((format!("{VARIABLE}_{id}"), endpoint.to_string()))
        });
        self.endpoint.iter().map(|endpoint| (VARIABLE.to_owned(), endpoint.to_string())).chain(by_service).collect()
    }
}

/// The base URL of something that serves AWS's APIs.
#[derive(Clone, Debug, Deserialize, PartialEq, Eq)]
#[serde(try_from = "String")]
pub struct Endpoint {
    scheme: Scheme,
    authority: Authority,
    /// Empty, or a path with no final slash.
    path: String,
}

impl Endpoint {
    /// The URL of `target`, which is a path and perhaps a query, under this endpoint.
    pub fn join(&self, target: &str) -> Result<Uri, Error> {
        let builder = Uri::builder().scheme(self.scheme.clone()).authority(self.authority.clone());
        let root = if self.path.is_empty() && !target.starts_with('/') { "/" } else { &self.path };
        let built = builder.path_and_query([root, target].concat()).build();
        built.map_err(|error| Error::Invalid(format!("The request's URL is not valid: {error}")))
    }
}

impl FromStr for Endpoint {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let invalid = || Error::Invalid(format!("'{text}' is not an endpoint. Write one like http://127.0.0.1:5000"));
        let uri: Uri = text.trim().parse().map_err(|_| invalid())?;
        let scheme = uri.scheme().filter(|scheme| [Scheme::HTTP, Scheme::HTTPS].contains(scheme));
        let authority = uri.authority().filter(|authority| !authority.as_str().contains('@'));
        match (scheme, authority, uri.query()) {
            (Some(scheme), Some(authority), None) => Ok(Self {
                scheme: scheme.clone(),
                authority: authority.clone(),
                path: uri.path().trim_end_matches('/').to_owned(),
            }),
            _ => Err(invalid()),
        }
    }
}

impl TryFrom<String> for Endpoint {
    type Error = Error;

    fn try_from(text: String) -> Result<Self, Error> {
        text.parse()
    }
}

impl fmt::Display for Endpoint {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}://{}{}", self.scheme, self.authority, self.path)
    }
}

/// The settings merged with the environment, in the AWS CLI's order of precedence.
#[derive(Debug)]
pub(crate) struct Destinations {
    by_service: BTreeMap<String, Endpoint>,
    fallback: Option<Endpoint>,
    real: bool,
}

impl Destinations {
    pub(crate) fn new(settings: &Settings, environment: &BTreeMap<String, String>) -> Result<Self, Error> {
        let real = settings.real;
        if let Some(forced) = &settings.forced_endpoint {
            return Ok(Self { by_service: BTreeMap::new(), fallback: Some(forced.clone()), real });
        }
        let configured =
            settings.endpoints.iter().map(|(key, endpoint)| Ok((service_of_key(key)?.name.clone(), endpoint.clone())));
        let mut by_service = configured.collect::<Result<BTreeMap<_, _>, Error>>()?;
        let mut fallback = settings.endpoint.clone();
        for (variable, url) in environment {
            let endpoint = || url.parse().map_err(|error| Error::Invalid(format!("{variable}: {error}")));
            if variable == VARIABLE {
                fallback = Some(endpoint()?);
            } else if let Some(service) = variable.strip_prefix("AWS_ENDPOINT_URL_") {
                by_service.insert(squash(service), endpoint()?);
            }
        }
        Ok(Self { by_service, fallback, real })
    }

    /// The endpoint that is set for `service`, or none if its calls go to real AWS.
    pub(crate) fn of(&self, service: &str) -> Result<Option<&Endpoint>, Error> {
        match self.by_service.get(service).or(self.fallback.as_ref()) {
            None if !self.real => Err(Error::NotServed { service: service.to_owned() }),
            endpoint => Ok(endpoint),
        }
    }
}

/// The service that a key of `endpoints` means, which may be the AWS CLI's name for it.
fn service_of_key(key: &str) -> Result<&'static Service, Error> {
    let (all, squashed) = (Service::all(), squash(key));
    let found =
        all.iter().find(|service| service.name == squashed).or_else(|| all.iter().find(|service| service.alias == key));
    found.ok_or_else(|| {
        let nearest = stepwell_asl::nearest(key, all.iter().map(|service| service.name.as_str()));
        let hint = nearest.map(|name| format!(" Did you mean `{name}`?")).unwrap_or_default();
        Error::Invalid(format!("`endpoints.{key}` under [aws] names no service.{hint}"))
    })
}

/// `CLOUDWATCH_LOGS` and `CONFIG_SERVICE` as a Task's resource spells them: `cloudwatchlogs` and `config`.
fn squash(service: &str) -> String {
    let squashed = service.replace(['_', '-'], "").to_ascii_lowercase();
    squashed.strip_suffix("service").unwrap_or(&squashed).to_owned()
}
