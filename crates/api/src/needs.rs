//! The permission that each action needs.

use std::collections::BTreeMap;

use futures_util::future::BoxFuture;
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::value::RawValue;
use stepwell_engine::{
    Refusal, TaskToken,
    access::{Need, Outcome},
    arn::Arn,
};
use stepwell_query::Str;

use crate::{Action, Api, Caller, Result};

/// A request's members, of which only those that name its resource are ever parsed.
struct Members<'a>(BTreeMap<String, &'a RawValue>);

#[derive(Deserialize)]
struct Tag {
    key: Str,
    value: Option<Str>,
}

impl Members<'_> {
    fn get<T: DeserializeOwned>(&self, name: &str) -> Option<T> {
        serde_json::from_str(self.0.get(name)?.get()).ok()
    }

    fn text(&self, name: &str) -> Option<Str> {
        self.get(name)
    }
}

impl Action {
    /// Whether it changes something. Polls and heartbeats do not count.
    pub fn is_change(self) -> bool {
        let name = self.name();
        !["Describe", "Get", "List", "Validate", "SendTaskHeartbeat"].iter().any(|verb| name.starts_with(verb))
    }

    /// Its name in a policy.
    pub fn permission(self) -> String {
        format!("states:{}", self.name())
    }

    /// Whether it is about no resource in particular.
    pub fn is_on_server(self) -> bool {
        matches!(
            self,
            Self::ListActivities | Self::ListStateMachines | Self::TestState | Self::ValidateStateMachineDefinition
        )
    }

    /// What a request needs besides, on the same resource, for an option that it turns on.
    fn permission_of_option(self, members: &Members<'_>) -> Option<&'static str> {
        let (option, permission) = match self {
            Self::CreateStateMachine | Self::UpdateStateMachine => ("publish", "states:PublishStateMachineVersion"),
            Self::TestState => ("revealSecrets", "states:RevealSecrets"),
            _ => return None,
        };
        let value: serde_json::Value = members.get(option)?;
        (!value.is_null() && value != false).then_some(permission)
    }

    /// The ARN that a request is about. There is no catch-all, so a new action does not compile until it is listed.
    fn resource(self, caller: &Caller, members: &Members<'_>) -> Option<Str> {
        use Action::*;
        match self {
            ListActivities | ListStateMachines | TestState | ValidateStateMachineDefinition => Some("*".into()),
            CreateActivity => Some(caller.scope.activity_arn(&members.text("name")?)),
            CreateStateMachine => Some(caller.scope.machine_arn(&members.text("name")?)),
            DeleteActivity | DescribeActivity | GetActivityTask => members.text("activityArn"),
            DeleteStateMachine
            | DescribeStateMachine
            | ListStateMachineAliases
            | ListStateMachineVersions
            | PublishStateMachineVersion
            | UpdateStateMachine => members.text("stateMachineArn"),
            // Without the name of a mock test case.
            StartExecution | StartSyncExecution => members.text("stateMachineArn")?.split('#').next().map(Str::from),
            // All of an alias's versions are of one state machine.
            CreateStateMachineAlias => {
                let routes: Vec<serde_json::Value> = members.get("routingConfiguration")?;
                routes.first()?.get("stateMachineVersionArn")?.as_str().map(Str::from)
            }
            DeleteStateMachineAlias | DescribeStateMachineAlias | UpdateStateMachineAlias => {
                members.text("stateMachineAliasArn")
            }
            DeleteStateMachineVersion => members.text("stateMachineVersionArn"),
            DescribeExecution
            | DescribeStateMachineForExecution
            | GetExecutionHistory
            | ListMapRuns
            | RedriveExecution
            | StopExecution => members.text("executionArn"),
            DescribeMapRun | UpdateMapRun => members.text("mapRunArn"),
            ListExecutions => members.text("stateMachineArn").or_else(|| members.text("mapRunArn")),
            ListTagsForResource | TagResource | UntagResource => members.text("resourceArn"),
            SendTaskFailure | SendTaskHeartbeat | SendTaskSuccess => {
                Some(TaskToken::parse(&members.text("taskToken")?).ok()?.execution_arn().clone())
            }
        }
    }
}

impl Api {
    /// Performs `action` with the JSON request `body`, if the caller may, and gives the JSON response.
    pub fn call<'a>(&'a self, caller: &'a Caller, action: Action, body: &'a [u8]) -> BoxFuture<'a, Result<Vec<u8>>> {
        // Without the box, every action would be compiled again in each crate that calls this.
        Box::pin(self.perform_if_allowed(caller, action, body))
    }

    async fn perform_if_allowed(&self, caller: &Caller, action: Action, body: &[u8]) -> Result<Vec<u8>> {
        let access = self.engine.authorizer().access();
        if !access.concerns(&caller.requester, action.is_change()) {
            return self.perform(caller, action, body).await;
        }
        let need = Box::pin(self.authorize(caller, action, body)).await?;
        let result = self.perform(caller, action, body).await;
        if let Err(error) = &result
            && need.is_change
        {
            access.record(&caller.requester, &need, Outcome::Failed(error.code()));
        }
        result
    }

    async fn authorize(&self, caller: &Caller, action: Action, body: &[u8]) -> Result<Box<Need>> {
        use Action::*;
        let members = Members(serde_json::from_slice(body).unwrap_or_default());
        let resource = action.resource(caller, &members);
        let mut need = Need::on_or_everywhere(action.permission(), resource.as_deref());
        match action {
            SendTaskFailure | SendTaskHeartbeat | SendTaskSuccess => {
                need = self.need_of_callback(caller, need, resource).await?;
            }
            CreateActivity | CreateStateMachine | TagResource => {
                let tags: Vec<Tag> = members.get("tags").unwrap_or_default();
                need.tags = tags.into_iter().map(|tag| (tag.key, tag.value.unwrap_or_default())).collect();
            }
            UntagResource => need.removed_tags = members.get("tagKeys").unwrap_or_default(),
            CreateStateMachineAlias | StartExecution | StartSyncExecution => need.detail = members.text("name"),
            _ => {}
        }
        need.is_change = action.is_change();
        let authorizer = self.engine.authorizer();
        if let Some(permission) = action.permission_of_option(&members) {
            let mut of_option = need.clone();
            of_option.action = permission.into();
            of_option.is_change = false;
            authorizer.require(&caller.requester, &of_option).await?;
        }
        authorizer.require(&caller.requester, &need).await?;
        Ok(Box::new(need))
    }

    /// A policy may allow a report on the token's execution, on its state machine, or on an activity that the machine
    /// uses. Gives the first of those that is allowed or explicitly denied, and otherwise the execution.
    async fn need_of_callback(&self, caller: &Caller, on_execution: Need, execution_arn: Option<Str>) -> Result<Need> {
        let authorizer = self.engine.authorizer();
        let Some(execution_arn) = execution_arn else { return Ok(on_execution) };
        let Ok(arn) = Arn::parse(&execution_arn) else { return Ok(on_execution) };
        let on =
            |resource: &str| Need::on(on_execution.action.clone(), resource).with_detail(Some(execution_arn.clone()));
        let requester = &caller.requester;

        let on_machine = on(&arn.scope().machine_arn(arn.machine_name()));
        let of_machine = authorizer.decide(requester, &on_machine).await.map_err(Refusal::from)?;
        let of_execution = authorizer.decide(requester, &on_execution).await.map_err(Refusal::from)?;
        match (of_machine, of_execution) {
            (Err(denied), _) if denied.is_explicit => return Ok(on_machine),
            (_, Err(denied)) if denied.is_explicit => return Ok(on_execution),
            (_, Ok(())) => return Ok(on_execution),
            (Ok(()), _) => return Ok(on_machine),
            (Err(_), Err(_)) => {}
        }
        let Ok(record) = self.engine.describe_metadata(&execution_arn).await else { return Ok(on_execution) };
        let revision = self.catalog().revision(record.revision).await?;
        for activity in revision.activities() {
            let on_activity = on(activity);
            if authorizer.decide(requester, &on_activity).await.map_err(Refusal::from)?.is_ok() {
                return Ok(on_activity);
            }
        }
        Ok(on_execution)
    }

    /// The author of a definition that the caller gives: its key, if that may not do everything.
    pub(crate) fn author(&self, caller: &Caller) -> Option<Str> {
        self.engine.authorizer().access().rights_of(&caller.requester)?;
        caller.requester.key.clone()
    }

    /// Up to `limit` of the things that the caller may be shown, from the name `first` on. `read` gives as many from a
    /// name on, and `names` a thing's name and ARN.
    pub(crate) async fn shown<T, F: Future<Output = stepwell_engine::catalog::Result<Vec<T>>>>(
        &self,
        caller: &Caller,
        mut first: Str,
        limit: usize,
        read: impl Fn(Str) -> F,
        names: fn(&T) -> (Str, Str),
    ) -> Result<Vec<T>> {
        let mut shown = Vec::new();
        loop {
            let page = read(first.clone()).await?;
            let is_last = page.len() < limit;
            for thing in page {
                let (name, arn) = names(&thing);
                // No name has a space, and no character of a name sorts before it.
                first = format!("{name} ").into();
                if self.engine.authorizer().shows(&caller.requester, &arn).await? {
                    shown.push(thing);
                }
            }
            if is_last || shown.len() >= limit {
                shown.truncate(limit);
                return Ok(shown);
            }
        }
    }
}
