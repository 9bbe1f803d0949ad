//! Where calls go.

use std::collections::BTreeMap;

use stepwell_config::InvalidUrl;
use stepwell_models::catalog::Service;

use crate::{Endpoint, Error, Settings};

/// The domains in which AWS's services have their hosts, in every partition that the internet reaches.
pub const DOMAINS: [&str; 7] = [
    "amazonaws.com",
    "amazonaws.com.cn",
    "amazonaws.eu",
    "api.aws",
    "api.amazonwebservices.com.cn",
    "api.amazonwebservices.eu",
    "on.aws",
];

const VARIABLE: &str = "AWS_ENDPOINT_URL";

/// `stepwell dev` has a shell export this beside `AWS_ENDPOINT_URL`, with the same URL.
pub const DEV_URL_VARIABLE: &str = "STEPWELL_DEV_URL";

/// The process's variables that are text.
///
/// An endpoint that `stepwell dev` had the shell export is left out. It is for the user's other tools, and would send the
/// calls of a run or a test to that server's tables in place of their own.
pub fn process_variables() -> impl Iterator<Item = (String, String)> {
    let dev_url = std::env::var(DEV_URL_VARIABLE).ok();
    std::env::vars_os()
        .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)))
        .filter(move |(name, value)| name != VARIABLE || Some(value) != dev_url.as_ref())
}

/// The variables that make another program's AWS SDK call the endpoints that these settings name.
pub fn endpoint_variables(settings: &Settings) -> Vec<(String, String)> {
    if let Some(forced) = &settings.forced_endpoint {
        return vec![(VARIABLE.to_owned(), forced.to_string())];
    }
    let mut variables = Vec::new();
    if let Some(endpoint) = &settings.endpoint {
        variables.push((VARIABLE.to_owned(), endpoint.to_string()));
    }
    for (key, endpoint) in &settings.endpoints {
        let Ok(service) = service_of_key(key) else { continue };
        let suffix = service.id.to_ascii_uppercase().replace([' ', '-'], "_");
        variables.push((format!("{VARIABLE}_{suffix}"), endpoint.to_string()));
    }
    variables
}

impl From<InvalidUrl> for Error {
    fn from(error: InvalidUrl) -> Self {
        Self::Invalid(error.to_string())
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
        let mut by_service = BTreeMap::new();
        for (key, endpoint) in &settings.endpoints {
            by_service.insert(service_of_key(key)?.name.clone(), endpoint.clone());
        }
        let mut fallback = settings.endpoint.clone();
        for (variable, url) in environment {
            let endpoint = || url.parse().map_err(|error| Error::Invalid(format!("{variable}: {error}")));
            if variable == VARIABLE {
                fallback = Some(endpoint()?);
            } else if let Some(service) = variable.strip_prefix("AWS_ENDPOINT_URL_") {
                by_service.insert(Service::normalize_name(service), endpoint()?);
            }
        }
        Ok(Self { by_service, fallback, real })
    }

    /// Whether calls to `service` go to an endpoint or to real AWS.
    pub(crate) fn has(&self, service: &str) -> bool {
        self.real || self.fallback.is_some() || self.by_service.contains_key(service)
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
    let all = Service::all();
    let by_name = Service::named(&Service::normalize_name(key)).ok();
    by_name.or_else(|| all.iter().find(|service| service.alias == key)).ok_or_else(|| {
        let nearest = stepwell_asl::nearest(key, all.iter().map(|service| service.name.as_str()));
        let hint = nearest.map(|name| format!(" Did you mean `{name}`?")).unwrap_or_default();
        Error::Invalid(format!("`endpoints.{key}` under [aws] names no service.{hint}"))
    })
}
