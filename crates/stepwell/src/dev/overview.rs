//! What `dev` prints when it is ready: the application's resources, its URLs, and how to point an SDK at it.

use stepwell_aws::DEV_URL_VARIABLE;
use stepwell_project::{ApiRoute, Application, Resources};
use stepwell_query::Value;
use stepwell_wiring::{api_url, function_url, localize_urls};

use crate::report;

/// A line for each kind of resource that the application has, and one for each URL and output.
pub(super) fn of(application: &Application, url: &str) -> String {
    let resources = &application.resources;
    let services = &resources.services;
    let scope = application.config.scope();
    let machines = application.machines.iter().map(|machine| scope.machine_arn(&machine.name).to_string());
    let outputs = resources
        .outputs
        .iter()
        .map(|(name, value)| format!("{name} = {}", localize_urls(value, resources, &scope, url)));
    let sections = [
        ("Console", vec![format!("{url}/")]),
        ("State machines", machines.collect()),
        ("Functions", in_one_line(application.config.functions.keys())),
        ("Tables", in_one_line(services.tables.iter().map(|table| &table.name))),
        ("Buckets", in_one_line(services.buckets.iter().map(|bucket| &bucket.name))),
        ("Queues", services.queues.iter().map(|queue| format!("{url}/{}/{}", scope.account, queue.name)).collect()),
        ("Topics", in_one_line(services.topics.iter().map(|topic| &topic.name))),
        ("Event buses", in_one_line(&resources.buses)),
        ("Rules", in_one_line(resources.rules.iter().map(|rule| name_in(&rule.request)))),
        ("Schedules", in_one_line(resources.schedules.iter().map(name_in))),
        ("Parameters", in_one_line(services.parameters.iter().map(|parameter| &parameter.name))),
        ("Secrets", in_one_line(services.secrets.iter().map(|secret| &secret.name))),
        ("URLs", urls(resources, url)),
        ("Outputs", outputs.collect()),
        ("No effect here", in_one_line(&resources.without_effect)),
    ];
    let mut text = String::new();
    for (heading, lines) in sections {
        for (position, line) in lines.iter().enumerate() {
            text += &format!("  {:16}{line}\n", if position == 0 { heading } else { "" });
        }
    }
    report::plain(&text)
}

/// The line that points a shell's AWS CLI and SDKs here.
pub(super) fn for_sdk(application: &Application, url: &str) -> String {
    let region = application.config.scope().region;
    format!(
        "export AWS_ENDPOINT_URL={url} AWS_REGION={region} AWS_DEFAULT_REGION={region} \
         AWS_ACCESS_KEY_ID=test AWS_SECRET_ACCESS_KEY=test {DEV_URL_VARIABLE}={url}\n"
    )
}

fn urls(resources: &Resources, url: &str) -> Vec<String> {
    let mut lines = Vec::new();
    for api in &resources.apis {
        for stage in &api.stages {
            let stage = if stage.name == ApiRoute::DEFAULT { String::new() } else { format!("/{}", stage.name) };
            for route in &api.routes {
                let path = if route.path == ApiRoute::DEFAULT { "/" } else { &route.path };
                lines.push(format!("{} {}{stage}{path}", route.method, api_url(url, &api.id)));
            }
        }
    }
    lines.extend(resources.function_urls.iter().map(|function| format!("ANY {}/", function_url(url, function))));
    lines
}

fn name_in(request: &Value) -> &str {
    request.get_str("Name").unwrap_or_default()
}

/// No line at all if there are no names.
fn in_one_line(names: impl IntoIterator<Item = impl ToString>) -> Vec<String> {
    let names: Vec<_> = names.into_iter().map(|name| name.to_string()).collect();
    if names.is_empty() { Vec::new() } else { vec![names.join(", ")] }
}
