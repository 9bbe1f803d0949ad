//! Giving an application its local services, and leading its Tasks and functions to them.

use std::{mem::take, path::PathBuf, sync::Arc};

use anyhow::Result;
use parking_lot::Mutex;
use stepwell_asl::{ArnParts, Resource, ResourceKind, Work};
use stepwell_aws::Client;
use stepwell_models::{Integration, arn::FunctionName};
use stepwell_permissions::Roles;
use stepwell_project::{Application, Config, Problem, Resources};
use stepwell_wiring::{Wiring, WiringSlot, localize_urls, session_token};

const ENDPOINT: &str = "AWS_ENDPOINT_URL";
const STEP_FUNCTIONS_ENDPOINT: &str = "AWS_ENDPOINT_URL_SFN";

/// The services whose declared wiring calls something unasked.
const WIRED_SERVICES: [&str; 6] = ["dynamodb", "eventbridge", "s3", "scheduler", "sns", "sqs"];

/// What a command decides about the local services.
#[derive(Clone, Debug, Default)]
pub struct LocalOptions {
    /// Where they will be put, for the port at [`Self::url`] to find.
    pub slot: WiringSlot,
    /// The port that functions call. It may be left out if [`needs_port`] says so.
    pub url: Option<String>,
    /// Whether someone could follow a link to that port. Then the URLs of the project's APIs lead there.
    pub has_lasting_links: bool,
    /// Whether the whole application is served, and not one execution run. Only then do declared schedules fire.
    pub is_served: bool,
    /// The store's file, beside which their data is kept. With none it is in memory.
    pub store: Option<PathBuf>,
}

/// The local services of one set of performers. Dropping this stops them.
pub(crate) struct Local {
    pub(crate) options: LocalOptions,
    /// Whether every call goes to a configured endpoint or to AWS, so that the local services get none.
    is_outranked: bool,
    /// What they refused to create when the application was last applied.
    refusals: Mutex<Vec<String>>,
}

/// Whether anything of an application could call it over HTTP.
pub fn needs_port(application: &Application) -> bool {
    !application.config.functions.is_empty() || !application.resources.apis.is_empty()
}

/// Whether every call goes to a configured endpoint or to AWS. `own_url` is the port of the local services.
pub fn are_local_services_outranked(config: &Config, own_url: Option<&str>) -> bool {
    let is_elsewhere = |url: String| !url.is_empty() && Some(url.trim_end_matches('/')) != own_url;
    let aws = &config.aws;
    aws.real
        || aws.forced_endpoint.is_some()
        || aws.endpoint.is_some()
        || endpoint_of_process().is_some_and(is_elsewhere)
}

fn endpoint_of_process() -> Option<String> {
    stepwell_aws::process_variables().find_map(|(name, url)| (name == ENDPOINT).then_some(url))
}

impl LocalOptions {
    /// Whether the environment sends every call to this very port.
    pub(crate) fn is_own_endpoint(&self) -> bool {
        endpoint_of_process().is_some_and(|url| Some(url.trim_end_matches('/')) == self.url.as_deref())
    }
}

impl Local {
    pub(crate) fn new(options: LocalOptions, config: &Config) -> Self {
        let is_outranked = are_local_services_outranked(config, options.url.as_deref());
        Self { options, is_outranked, refusals: Mutex::default() }
    }

    /// Makes new services that have `resources`, in the place of any earlier ones.
    pub(crate) fn open(
        &self,
        settings: stepwell_wiring::Settings,
        application: &Application,
        resources: &Resources,
    ) -> Result<Wiring> {
        let wiring = Wiring::new(settings)?;
        if let Some(url) = self.link_base() {
            wiring.services().set_url(url);
        }
        self.options.slot.replace(Some(wiring.clone()));
        self.apply(application, resources);
        Ok(wiring)
    }

    pub(crate) fn apply(&self, application: &Application, resources: &Resources) {
        let Some(wiring) = self.options.slot.get() else { return };
        let mut resources = resources.clone();
        resources.roles = application.enforced_roles();
        let mut refusals = Vec::new();
        for service in WIRED_SERVICES {
            let is_elsewhere =
                self.is_outranked || (wiring.has_endpoint_for(service) && !self.options.is_own_endpoint());
            if is_elsewhere && remove_wiring(&mut resources, service) {
                refusals.push(format!("the declared wiring of {service}: an endpoint or --aws serves it"));
            }
        }
        refusals.extend(wiring.apply(&resources));
        *self.refusals.lock() = refusals;
    }

    pub(crate) fn close(&self) {
        self.options.slot.replace(None);
    }

    /// Leads the calls of Tasks and of functions here, unless they have somewhere else to go.
    pub(crate) fn connect(&self, settings: &mut stepwell_tasks::Settings, application: &Application) {
        settings.local_services = Some(Arc::new(self.options.slot.clone()));
        let Some(url) = &self.options.url else { return };
        if !self.is_outranked {
            settings.function_environment.insert(ENDPOINT.to_owned(), url.clone());
        }
        // A task token means nothing to any other server.
        if self.options.is_served || hands_out_tokens(application) {
            settings.function_environment.insert(STEP_FUNCTIONS_ENDPOINT.to_owned(), url.clone());
        }
        let roles = application.enforced_roles();
        for (name, function) in &mut settings.functions {
            let variables = function.environment.keys().chain(&function.inherit_environment);
            if !self.is_outranked && Roles::of_function(&roles, name).is_some() && !has_own_credentials(variables) {
                function.environment.insert("AWS_SESSION_TOKEN".to_owned(), session_token(name));
            }
            for value in function.environment.values_mut() {
                *value = self.localize(value, application);
            }
        }
    }

    /// `text`, with the URLs of the project's APIs and functions leading to the port.
    pub(crate) fn localize(&self, text: &str, application: &Application) -> String {
        match self.link_base() {
            Some(url) => localize_urls(text, &application.resources, &application.config.scope(), url),
            None => text.to_owned(),
        }
    }

    fn link_base(&self) -> Option<&str> {
        if self.options.has_lasting_links && !self.is_outranked { self.options.url.as_deref() } else { None }
    }

    pub(crate) fn unplayed(&self, application: &Application) -> Vec<Problem> {
        if self.is_outranked && !self.options.is_served {
            return Vec::new();
        }
        let mut problems = application.resources.unplayed.clone();
        problems.extend(self.refusals.lock().iter().map(Problem::new));
        if self.is_outranked {
            let message = format!("the local services get no calls, since --aws, an endpoint or {ENDPOINT} is set");
            problems.push(Problem::new(message));
        }
        problems
    }
}

impl Drop for Local {
    fn drop(&mut self) {
        self.close();
    }
}

/// The same resources, none of which calls anything unasked.
pub fn without_wiring(resources: &Resources) -> Resources {
    let mut resources = resources.clone();
    for service in WIRED_SERVICES {
        remove_wiring(&mut resources, service);
    }
    resources
}

/// Takes away the declared wiring that starts at `service`, and says whether there was any.
fn remove_wiring(resources: &mut Resources, service: &str) -> bool {
    let services = &mut resources.services;
    match service {
        "eventbridge" => !take(&mut resources.rules).is_empty(),
        "scheduler" => !take(&mut resources.schedules).is_empty(),
        "sns" => !take(&mut services.subscriptions).is_empty(),
        "s3" => {
            let mut was_wired = false;
            for bucket in &mut services.buckets {
                was_wired |= take(&mut bucket.event_bridge);
                was_wired |= !take(&mut bucket.notifications).is_empty();
            }
            was_wired
        }
        _ => {
            let count = services.mappings.len();
            services
                .mappings
                .retain(|mapping| ArnParts::split(&mapping.source).is_none_or(|arn| arn.service != service));
            services.mappings.len() < count
        }
    }
}

/// Whether a function that is given the variables with these `names` has credentials of its own.
fn has_own_credentials<'a>(mut names: impl Iterator<Item = &'a String>) -> bool {
    names.any(|name| ["AWS_ACCESS_KEY_ID", "AWS_PROFILE", "AWS_SESSION_TOKEN"].contains(&name.as_str()))
}

fn hands_out_tokens(application: &Application) -> bool {
    let mut states = application.machines.iter().flat_map(|workflow| workflow.machine.states());
    states.any(|state| matches!(&state.work, Work::Task(task) if task.resource.arn().ends_with(".waitForTaskToken")))
}

pub(crate) fn unserved_tasks(application: &Application, aws: &Client) -> Vec<Problem> {
    let mut problems = Vec::new();
    for workflow in &application.machines {
        for state in workflow.machine.states() {
            if let Work::Task(task) = &state.work
                && let Some(callee) = unserved(&task.resource, &application.config, aws)
            {
                let message =
                    format!("the Task `{}` of {} calls {callee}, which is not local", state.name, workflow.name);
                let problem = Problem::new(message).with_help("mock it, or send it to an endpoint or to --aws");
                problems.push(problem.at(workflow.definition.source(), state.span));
            }
        }
    }
    problems
}

/// The function or the service that a Task calls, if nothing serves that.
fn unserved(resource: &Resource, config: &Config, aws: &Client) -> Option<String> {
    if let Resource::Function { arn } = resource {
        let name = FunctionName::parse(arn)?.name;
        let is_served = config.functions.contains_key(name) || aws.serves("lambda");
        return (!is_served).then(|| format!("the function {name}"));
    }
    service_called(resource).filter(|service| !aws.serves(service)).map(str::to_owned)
}

/// The service that a Task needs, unless Stepwell answers it in another way.
fn service_called(resource: &Resource) -> Option<&str> {
    let Resource::Service(service) = resource else { return None };
    let is_answered = matches!(
        resource.kind(),
        ResourceKind::LambdaInvoke
            | ResourceKind::SdkLambdaInvoke
            | ResourceKind::StartExecution
            | ResourceKind::SdkStepFunctions
            | ResourceKind::HttpInvoke
    );
    if is_answered || (!service.sdk && service.service == "apigateway") {
        return None;
    }
    if service.sdk {
        Some(&service.service)
    } else {
        Integration::named(&service.service, &service.action).map(|one| one.service())
    }
}
