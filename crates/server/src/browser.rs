//! Keeps web pages from driving the server through their visitor's browser.

use std::net::IpAddr;

use http::{
    HeaderName, Method,
    header::{HOST, ORIGIN},
    request::Parts,
    uri::Authority,
};

use crate::{Settings, refusal::Refusal};

const FETCH_SITE: HeaderName = HeaderName::from_static("sec-fetch-site");

/// Refuses a request that a page of another origin made, or that came to loopback under a foreign name, as it does
/// after DNS rebinding.
pub(crate) fn check(request: &Parts, settings: &Settings) -> Result<(), Refusal> {
    let header = |name: HeaderName| request.headers.get(name).map(|value| String::from_utf8_lossy(value.as_bytes()));
    let host = header(HOST);
    if settings.is_loopback()
        && let Some(host) = host.as_deref()
        && !host_name(host).is_some_and(|name| is_loopback(&name) || is_allowed(&name, settings))
        && !is_diverted_from_aws(host)
    {
        return Err(Refusal::ForeignHost(host.to_owned()));
    }
    let is_foreign = match header(ORIGIN) {
        Some(origin) => !origin.split_once("://").is_some_and(|(_, authority)| {
            Some(authority) == host.as_deref() || host_name(authority).is_some_and(|name| is_allowed(&name, settings))
        }),
        // An image or a link sends no Origin. Any page may link to the console.
        None => {
            header(FETCH_SITE).is_some_and(|site| site == "cross-site" || site == "same-site")
                && !(request.method == Method::GET && request.uri.path() == "/")
        }
    };
    if is_foreign { Err(Refusal::ForeignOrigin) } else { Ok(()) }
}

fn host_name(authority: &str) -> Option<String> {
    Some(authority.parse::<Authority>().ok()?.host().trim_end_matches('.').to_ascii_lowercase())
}

/// The SDKs put `sync-` before the host for StartSyncExecution and TestState.
fn without_sync(name: &str) -> &str {
    name.strip_prefix("sync-").unwrap_or(name)
}

fn is_loopback(name: &str) -> bool {
    let name = without_sync(name);
    name == "localhost"
        || name.ends_with(".localhost")
        || name.trim_matches(['[', ']']).parse::<IpAddr>().is_ok_and(|address| address.to_canonical().is_loopback())
}

/// A local function's call that was meant for AWS keeps AWS's name. No page can be given such a name for this server:
/// only AWS says where those names lead, and a browser would add the server's port.
fn is_diverted_from_aws(host: &str) -> bool {
    let name = host.strip_suffix(":443").unwrap_or(host);
    stepwell_aws::DOMAINS.iter().any(|domain| name.strip_suffix(domain).is_some_and(|rest| rest.ends_with('.')))
}

fn is_allowed(name: &str, settings: &Settings) -> bool {
    let matches =
        |allowed: &String| allowed.eq_ignore_ascii_case(name) || allowed.eq_ignore_ascii_case(without_sync(name));
    settings.allowed_hosts.iter().any(matches)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn verdict(headers: &[(&str, &str)], settings: &Settings) -> Result<(), Refusal> {
        let request =
            headers.iter().fold(http::Request::post("/"), |request, (name, value)| request.header(*name, *value));
        check(&request.body(()).unwrap().into_parts().0, settings)
    }

    #[test]
    fn loopback_answers_to_its_own_names_only() {
        let settings = Settings { allowed_hosts: vec!["Flows.example".into()], ..Settings::default() };
        let own = ["localhost:8083", "sync-localhost", "sync-127.0.0.1:1", "sync-states.localhost", "[::1]:8083"];
        for host in own.into_iter().chain(["flows.example", "sync-flows.example:443", "states.eu-west-1.amazonaws.com"])
        {
            assert_eq!(verdict(&[("host", host)], &settings), Ok(()), "{host}");
        }
        let foreign = ["other.example", "localhost.example", "127.0.0.1.example", "xlocalhost", "192.0.2.1", ""];
        for host in foreign.into_iter().chain(["xamazonaws.com", "a.amazonaws.com:8083", "a.amazonaws.com.example"]) {
            assert_eq!(verdict(&[("host", host)], &settings), Err(Refusal::ForeignHost(host.into())));
        }
    }

    #[test]
    fn only_the_server_s_own_pages_may_call_it() {
        let settings = Settings::default();
        let from = |name, value| verdict(&[("host", "localhost:8083"), (name, value)], &settings);
        assert_eq!(from("origin", "http://localhost:8083"), Ok(()));
        assert_eq!(from("sec-fetch-site", "same-origin"), Ok(()));
        for origin in ["http://localhost:3000", "https://other.example", "null"] {
            assert_eq!(from("origin", origin), Err(Refusal::ForeignOrigin));
        }
        assert_eq!(from("sec-fetch-site", "cross-site"), Err(Refusal::ForeignOrigin));
    }
}
