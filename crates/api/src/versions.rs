//! Versions.

use stepwell_engine::{
    arn::Qualifier,
    catalog::{self, Publish, Version},
};
use stepwell_query::Str;

use crate::{
    Api, Caller, Error, Result,
    page::ListOfMachine,
    request::{ARN, DESCRIPTION, LONG_ARN, structure},
    response::{Date, Empty, response},
};

response! {
    struct Item { state_machine_version_arn: Str, creation_date: Date }
}

impl From<Version> for Item {
    fn from(version: Version) -> Self {
        Self { state_machine_version_arn: version.arn, creation_date: Date(version.created) }
    }
}

structure! {
    struct PublishVersion {
        state_machine_arn: Str = ARN,
        revision_id: Option<Str>,
        description: Option<Str> = DESCRIPTION,
    }
}

pub(crate) async fn publish(api: &Api, caller: &Caller, request: PublishVersion) -> Result<Item> {
    let arn = caller.machine_arn(&request.state_machine_arn)?;
    let publish = Publish { description: request.description };
    Ok(api.catalog().publish(arn, request.revision_id.as_deref(), &publish, api.engine.now()).await?.into())
}

structure! {
    struct Delete { state_machine_version_arn: Str = LONG_ARN }
}

pub(crate) async fn delete(api: &Api, caller: &Caller, request: Delete) -> Result<Empty> {
    let arn = caller.machine_arn(&request.state_machine_version_arn)?;
    let Some(Qualifier::Version(number)) = arn.qualifier else {
        return Err(Error::validation(format!("Expected the ARN of a version. Received: {}", arn.arn.text)));
    };
    api.catalog().delete_version(arn, number).await?;
    Ok(Empty {})
}

response! {
    struct Listing { state_machine_versions: Vec<Item>, next_token: Option<String> }
}

pub(crate) async fn list(api: &Api, caller: &Caller, request: ListOfMachine) -> Result<Listing> {
    let (arn, page) = request.page("versions", caller)?;
    if arn.qualifier.is_some() {
        return Err(Error::validation(format!("Expected the ARN of a state machine. Received: {}", arn.arn.text)));
    }
    let mut versions = match api.catalog().machine(arn).await {
        // AWS's model gives this action no error for a machine that does not exist.
        Err(catalog::Error::NoMachine(_)) => Vec::new(),
        machine => api.catalog().versions(machine?.id, page.position.unwrap_or(u64::MAX), page.limit()).await?,
    };
    let next_token = page.cut(&mut versions, |version| version.number);
    Ok(Listing { state_machine_versions: versions.into_iter().map(Item::from).collect(), next_token })
}
