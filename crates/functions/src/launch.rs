//! The command line and environment of a function's processes.

use std::{
    collections::BTreeMap,
    env,
    ffi::OsString,
    io,
    panic::resume_unwind,
    path::{Path, PathBuf},
    sync::Arc,
};

use bytes::Bytes;
use stepwell_config::FunctionConfig;
use stepwell_query::Str;
use tokio::{process::Command, sync::OnceCell};

use crate::{
    FunctionOutput, SharedSettings,
    bootstrap::{self, Needs},
    code::{Code, CodeError, Source},
    credentials::{CredentialSource, CredentialVariables},
    diversion, system,
};

/// The variables of a process.
pub(crate) type Environment = BTreeMap<String, OsString>;

/// With real AWS, these let a function find the profiles that it or its configuration names.
const SHARED_FILES: [&str; 2] = ["AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE"];

/// A function that is configured with one of these has an identity of its own.
const OWN_IDENTITY: [&str; 5] = [
    "AWS_ACCESS_KEY_ID",
    "AWS_PROFILE",
    "AWS_CONTAINER_CREDENTIALS_FULL_URI",
    "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI",
    "AWS_WEB_IDENTITY_TOKEN_FILE",
];

/// How a process receives its invocations.
#[derive(Clone, Copy)]
pub(crate) enum Protocol {
    Pipe,
    RuntimeApi,
}

/// The part of a process's environment that can differ from one invocation to the next.
#[derive(PartialEq, Eq)]
pub(crate) struct AwsVariables {
    region: Str,
    credentials: CredentialVariables,
}

/// Everything needed to start one more process of a function.
pub(crate) struct Launch {
    pub(crate) name: String,
    pub(crate) protocol: Protocol,
    pub(crate) output: FunctionOutput,
    pub(crate) program: PathBuf,
    pub(crate) directory: PathBuf,
    source: Arc<Source>,
    code: OnceCell<Arc<Code>>,
    environment: Environment,
    /// Whether its calls may go to AWS itself.
    is_aws_allowed: bool,
    /// Absent unless the function is to have Stepwell's own credentials.
    credentials: Option<CredentialSource>,
}

impl Launch {
    pub(crate) fn new(name: &str, config: &FunctionConfig, settings: SharedSettings<'_>) -> Result<Self, String> {
        let source = Source::new(config, settings.directory).map_err(|error| error.to_string())?;
        let (protocol, program) = match (config.runtime, config.command.as_deref()) {
            (Some(_), _) => {
                let handler = config.handler.as_ref().ok_or("`runtime` needs a `handler`, such as \"app.handler\"")?;
                if let Some((module, "py" | "js" | "mjs" | "cjs" | "ts")) = handler.rsplit_once('.') {
                    return Err(format!("`handler` names a function, not a file: write one like \"{module}.handler\""));
                }
                (Protocol::Pipe, source.interpreter())
            }
            (None, Some([program, ..])) => (Protocol::RuntimeApi, source.program(Path::new(program))),
            (None, _) => return Err("`command` must name a program".into()),
        };
        let environment = environment(name, config, settings);
        let has_own_identity = OWN_IDENTITY.iter().any(|variable| environment.contains_key(*variable));
        let needs_credentials = settings.aws.real && !has_own_identity;
        Ok(Self {
            name: name.to_owned(),
            protocol,
            output: settings.output.clone(),
            program,
            directory: source.location.clone(),
            source: Arc::new(source),
            code: OnceCell::new(),
            environment,
            is_aws_allowed: settings.aws.real,
            credentials: needs_credentials.then(|| CredentialSource::new(name, settings.client)),
        })
    }

    /// The function's code, which is laid out for the first process. After an error, the next process tries again.
    pub(crate) async fn code(&self) -> Result<Arc<Code>, Bytes> {
        let prepare = || async {
            let source = Arc::clone(&self.source);
            let prepared = tokio::task::spawn_blocking(move || Code::prepare(source)).await;
            prepared.unwrap_or_else(|error| resume_unwind(error.into_panic())).map(Arc::new)
        };
        self.code.get_or_try_init(prepare).await.cloned().map_err(CodeError::into_function_error)
    }

    /// What a process must have been started with to run an invocation in `region` now.
    pub(crate) async fn aws_variables(&self, region: &Str) -> AwsVariables {
        let credentials = match &self.credentials {
            Some(source) => source.variables().await,
            None => Vec::new(),
        };
        AwsVariables { region: region.clone(), credentials }
    }

    pub(crate) fn command(&self, code: &Code, aws: &AwsVariables) -> io::Result<Command> {
        let config = &self.source.config;
        let mut environment = self.environment.clone();
        code.add_variables(&mut environment);
        if !self.is_aws_allowed {
            diversion::close_other_ways(&mut environment, self.protocol)?;
        }

        let mut command = Command::new(&self.program);
        if let Some(runtime) = config.runtime {
            let diversion = diversion::add_rules(&mut environment, self.is_aws_allowed)?;
            let needs = Needs { diversion, opt: code.has_layers(), search_path: code.has_outside_packages() };
            command.args(bootstrap::arguments(runtime, needs));
        } else {
            command.args(config.command.iter().flatten().skip(1));
        }
        command.current_dir(code.directory()).env_clear();
        command.env("AWS_REGION", &*aws.region).env("AWS_DEFAULT_REGION", &*aws.region);
        command.envs(environment).envs(aws.credentials.iter().cloned());
        Ok(command)
    }
}

/// Lambda's own variables, then those of the whole server, then the function's.
fn environment(name: &str, config: &FunctionConfig, settings: SharedSettings<'_>) -> Environment {
    let inherited = |name: &str| Some((name.to_owned(), env::var_os(name)?));
    let given = |(name, value): (&String, &String)| (name.clone(), OsString::from(value));

    let lambda = [
        ("AWS_LAMBDA_FUNCTION_NAME", name),
        ("AWS_LAMBDA_FUNCTION_VERSION", "$LATEST"),
        ("AWS_LAMBDA_FUNCTION_MEMORY_SIZE", &config.memory_size.unwrap_or(128).to_string()),
        ("AWS_LAMBDA_LOG_GROUP_NAME", &format!("/aws/lambda/{name}")),
        ("AWS_LAMBDA_LOG_STREAM_NAME", "[$LATEST]local"),
        ("AWS_LAMBDA_INITIALIZATION_TYPE", "on-demand"),
        ("AWS_EC2_METADATA_DISABLED", "true"),
        ("AWS_XRAY_CONTEXT_MISSING", "LOG_ERROR"),
        ("_HANDLER", config.handler.as_deref().unwrap_or_default()),
        ("LANG", "C.UTF-8"),
        ("TZ", "UTC"),
        ("PYTHONUNBUFFERED", "1"),
        ("PYTHONDONTWRITEBYTECODE", "1"),
    ];
    let mut environment: BTreeMap<_, _> = lambda.map(|(name, value)| (name.to_owned(), value.into())).into();
    if cfg!(windows) {
        // Python ignores LANG there.
        environment.insert("PYTHONUTF8".into(), "1".into());
    }
    if let Some(runtime) = &config.lambda_runtime {
        environment.insert("AWS_EXECUTION_ENV".into(), format!("AWS_Lambda_{runtime}").into());
    }
    if let Some(port) = config.debugger_port() {
        environment.insert("_STEPWELL_DEBUG_PORT".into(), port.to_string().into());
    }
    if let Some(code) = &config.inline_code {
        environment.insert("_STEPWELL_INLINE_CODE".into(), code.into());
    }
    environment.extend(system::INHERITED.iter().copied().filter_map(inherited));
    if settings.aws.real {
        environment.extend(SHARED_FILES.into_iter().filter_map(inherited));
    }
    // The function's own AWS calls go where its workflow's do.
    environment
        .extend(stepwell_aws::endpoint_variables(settings.aws).into_iter().map(|(name, url)| (name, url.into())));
    if settings.aws.forced_endpoint.is_none() {
        let own = stepwell_aws::process_variables().map(|(name, value)| (name, value.into()));
        environment.extend(own.filter(|(name, _)| name.starts_with("AWS_ENDPOINT_URL")));
    }
    environment.extend(settings.environment.iter().map(given));
    environment.extend(config.inherit_environment.iter().map(String::as_str).filter_map(inherited));
    environment.extend(config.environment.iter().map(given));

    // Without keys in the environment an SDK would find the user's own in ~/.aws, and reach their real account.
    if !environment.contains_key("AWS_PROFILE") && !settings.aws.real {
        for name in ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"] {
            environment.entry(name.into()).or_insert_with(|| "stepwell".into());
        }
    }
    environment
}
