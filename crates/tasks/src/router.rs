//! The one performer, which sends each call to whatever serves it.

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use parking_lot::RwLock;
use stepwell_asl::ResourceKind;
use stepwell_aws::{Caller, Client};
use stepwell_engine::{Call, Performer, Plan};
use stepwell_functions::{EventQueue, Functions, SharedSettings};
use stepwell_interpreter::Failure;
use stepwell_query::{Str, Value};
use stepwell_schema::Store;

use crate::{
    ConfigError, Settings, exchange,
    http_task::{self, HttpTasks},
    integrations::{self, Integrations},
    lambda::{self, Lambda, Queues},
};

/// Performs each Task by its resource.
pub struct Router {
    routes: RwLock<Arc<Routes>>,
    aws: Arc<Client>,
    integrations: Integrations,
    events: Arc<EventQueue>,
    /// The resources that `[aws]` calls idempotent.
    idempotent: Vec<String>,
}

/// What a reload replaces.
struct Routes {
    lambda: Lambda,
    http: HttpTasks,
}

enum Route {
    Lambda,
    /// `aws-sdk:lambda:invoke` of a local function.
    LambdaSdk,
    Http,
    Integration,
}

impl Router {
    /// A router that keeps the `Event` invocations of local functions in memory.
    pub fn new(settings: &Settings) -> Result<Self, ConfigError> {
        let router = Self::with_events(settings, EventQueue::new(Store::memory()?, 1.0))?;
        router.events.start(|_| true);
        Ok(router)
    }

    /// Checks the settings. No process is started and no connection opened until a Task needs it.
    ///
    /// The `Event` invocations of local functions go to `events`, which the caller starts.
    pub fn with_events(settings: &Settings, events: Arc<EventQueue>) -> Result<Self, ConfigError> {
        let mut aws = Client::new(&settings.aws)?;
        if let Some(local) = &settings.local_services {
            aws = aws.with_local(Arc::clone(local));
        }
        let aws = Arc::new(aws);
        let integrations =
            Integrations::new(Arc::clone(&aws), &settings.aws, settings.event_bus.clone(), settings.own_api.clone());
        let idempotent = settings.aws.idempotent.clone();
        if let Some(entry) = idempotent.iter().find(|entry| !entry.starts_with("arn:")) {
            let problem = format!("'{entry}' is not a Task's Resource, such as arn:aws:states:::dynamodb:getItem");
            return Err(ConfigError::new("aws", "idempotent", problem));
        }
        let routes = RwLock::new(Arc::new(Routes::new(settings, &aws, &events, &Functions::default())?));
        Ok(Self { routes, aws, integrations, events, idempotent })
    }

    /// Replaces the functions and connections, but not where AWS calls go. Calls under way finish as they
    /// began, and later ones get new processes.
    pub fn reload(&self, settings: &Settings) -> Result<(), ConfigError> {
        let routes = Routes::new(settings, &self.aws, &self.events, &self.routes().lambda.functions)?;
        *self.routes.write() = Arc::new(routes);
        Ok(())
    }

    /// The `Event` invocations of local functions, which no Task waits for.
    pub fn events(&self) -> &Arc<EventQueue> {
        &self.events
    }

    /// The client that AWS calls go through.
    pub fn aws(&self) -> &Arc<Client> {
        &self.aws
    }

    /// Whether a Task's call or a function's invocation is under way.
    pub fn is_busy(&self) -> bool {
        // Each call holds the routes until it ends.
        let routes = self.routes.read();
        Arc::strong_count(&*routes) > 1 || routes.lambda.functions.is_busy()
    }

    fn is_listed_as_idempotent(&self, call: &Call) -> bool {
        self.idempotent.iter().any(|resource| *resource == **call.resource.arn())
    }

    fn routes(&self) -> Arc<Routes> {
        Arc::clone(&self.routes.read())
    }
}

impl Drop for Router {
    fn drop(&mut self) {
        self.events.abandon();
    }
}

impl Routes {
    /// If the settings are sound, `events` are run by the new functions from here on. They replace `earlier`.
    fn new(
        settings: &Settings,
        aws: &Arc<Client>,
        events: &Arc<EventQueue>,
        earlier: &Functions,
    ) -> Result<Self, ConfigError> {
        let shared = SharedSettings {
            directory: &settings.directory,
            environment: &settings.function_environment,
            output: &settings.function_output,
            logs: settings.function_logs.as_ref(),
            aws: &settings.aws,
            client: aws,
        };
        let functions = Functions::new(&settings.functions, shared)?.replacing(earlier);
        let http = HttpTasks::new(settings)?;
        events.set_functions(functions.clone());
        for (name, interval) in &settings.call_intervals {
            if let Some(function) = functions.get(name) {
                function.slots().set_interval(*interval);
            }
        }
        let queues = Queues::new(settings);
        Ok(Self { lambda: Lambda { functions, events: Arc::clone(events), aws: Arc::clone(aws), queues }, http })
    }

    fn route(&self, call: &Call) -> Route {
        match call.resource.kind() {
            ResourceKind::Function | ResourceKind::LambdaInvoke => Route::Lambda,
            ResourceKind::SdkLambdaInvoke if self.lambda.is_local(call) => Route::LambdaSdk,
            ResourceKind::HttpInvoke => Route::Http,
            _ => Route::Integration,
        }
    }
}

#[async_trait]
impl Performer for Router {
    fn plan(&self, call: &Call) -> Plan {
        let routes = self.routes.read();
        let plan = match routes.route(call) {
            Route::Lambda | Route::LambdaSdk => routes.lambda.plan(call),
            Route::Http => routes.http.plan(call),
            Route::Integration => self.integrations.plan(call),
        };
        Plan { idempotent: plan.idempotent || self.is_listed_as_idempotent(call), ..plan }
    }

    fn connection_error(&self, call: &Call) -> Str {
        match self.routes.read().route(call) {
            Route::Lambda | Route::LambdaSdk => lambda::CONNECTION_ERROR.into(),
            Route::Http => http_task::CONNECTION_ERROR.into(),
            Route::Integration => Integrations::connection_error(call),
        }
    }

    fn is_harmless_to_repeat(&self, call: &Call, age: Duration) -> bool {
        match self.routes().route(call) {
            Route::Lambda | Route::LambdaSdk => false,
            Route::Http => exchange::only_reads(&call.input),
            Route::Integration => integrations::is_harmless_to_repeat(call, age),
        }
    }

    async fn perform(&self, call: &Call) -> Result<Value, Failure> {
        let routes = self.routes();
        match routes.route(call) {
            Route::Lambda => routes.lambda.perform(call, self.is_listed_as_idempotent(call)).await,
            Route::Http => Box::pin(routes.http.perform(call, None)).await,
            Route::LambdaSdk => Box::pin(routes.lambda.perform_sdk(call)).await,
            Route::Integration => Box::pin(self.integrations.perform(call)).await,
        }
    }

    async fn trace(&self, call: &Call, reveal_secrets: bool) -> (Result<Value, Failure>, Option<Value>) {
        let routes = self.routes();
        match routes.route(call) {
            Route::Http => routes.http.trace(call, reveal_secrets).await,
            _ => (self.perform(call).await, None),
        }
    }

    async fn follow(&self, call: &Call, submitted: &Value) -> Result<Value, Failure> {
        self.integrations.follow(call, submitted).await
    }

    async fn cancel(&self, call: &Call, submitted: &Value) {
        let route = self.routes().route(call);
        if matches!(route, Route::Integration) {
            self.integrations.cancel(call, submitted).await;
        }
    }
}

/// On whose behalf `call` reaches AWS.
pub(crate) fn caller(call: &Call) -> Caller<'_> {
    Caller {
        region: &call.region,
        machine_arn: &call.machine_arn,
        machine_role_arn: call.machine_role_arn.as_deref().unwrap_or_default(),
        role_arn: call.role_arn.as_deref(),
    }
}
