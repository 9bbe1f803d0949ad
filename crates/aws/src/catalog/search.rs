//! Finds Task resources by a few words, for an editor.

use super::Service;
use crate::Integration;

/// A resource that a Task state can name.
#[derive(Clone, Debug)]
pub struct Match {
    /// What follows `arn:aws:states:::`, with no pattern: `aws-sdk:s3:getObject`, `sqs:sendMessage`.
    pub resource: String,
    /// The service's full name: `Amazon Simple Storage Service`.
    pub title: &'static str,
}

/// The best `limit` resources whose service and action hold every word of `query`, in any case.
///
/// Whole names rank above their beginnings, those above the rest, and then optimized integrations come first.
pub fn search(query: &str, limit: usize) -> Vec<Match> {
    let query = query.to_ascii_lowercase();
    let query = query.trim().trim_start_matches("arn:aws:states:::").trim_start_matches("aws-sdk:");
    let words: Vec<&str> = query.split([' ', ':']).filter(|word| !word.is_empty()).take(8).collect();
    let mut found = Vec::new();
    let mut consider = |sdk: bool, name: &'static str, service: &'static Service, action: &'static str| {
        let names = [name, &service.alias, action];
        let ranks = words.iter().map(|word| {
            let in_title = || contains(&service.title, word).then_some(3);
            names.iter().filter_map(|name| rank(name, word)).min().or_else(in_title)
        });
        if let Some(rank) = ranks.sum::<Option<u32>>() {
            found.push((rank, sdk, name, action.len(), action, service.title.as_str()));
        }
    };
    for integration in Integration::all() {
        if let Ok(service) = Service::named(integration.service()) {
            consider(false, integration.name(), service, integration.action());
        }
    }
    for service in Service::all() {
        service.actions().iter().for_each(|action| consider(true, &service.name, service, action));
    }
    found.sort_unstable();
    let best = found.into_iter().take(limit);
    best.map(|(_, sdk, service, _, action, title)| {
        let prefix = if sdk { "aws-sdk:" } else { "" };
        Match { resource: format!("{prefix}{service}:{action}"), title }
    })
    .collect()
}

fn rank(name: &str, word: &str) -> Option<u32> {
    match name.get(..word.len()) {
        Some(start) if start.eq_ignore_ascii_case(word) => Some(u32::from(name.len() > word.len())),
        _ => contains(name, word).then_some(2),
    }
}

fn contains(text: &str, word: &str) -> bool {
    text.as_bytes().windows(word.len()).any(|window| window.eq_ignore_ascii_case(word.as_bytes()))
}
