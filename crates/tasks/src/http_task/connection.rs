//! A connection: what it adds to a request, and the secrets among that.

use std::{collections::BTreeMap, path::PathBuf, sync::Arc};

use base64::{Engine, prelude::BASE64_STANDARD};
use http::{HeaderMap, HeaderName, HeaderValue, Uri, header};
use stepwell_aws::Connections;
use stepwell_interpreter::Failure;
use stepwell_query::Object;
use tokio::sync::Semaphore;

use super::{ConnectionConfig, HttpConfig, Parameter, Secret, mask::Mask, oauth::Tokens};

/// What a connection adds to one request.
#[derive(Default)]
pub(super) struct Additions {
    pub(super) headers: HeaderMap,
    pub(super) query: Object,
    pub(super) body: Object,
}

/// Reads a connection's secrets for one call, and remembers them so that a reply that repeats one can be masked.
pub(super) struct Secrets<'a> {
    connection: &'a Connection,
    pub(super) mask: Mask,
}

impl<'a> Secrets<'a> {
    pub(super) fn new(connection: &'a Connection) -> Self {
        Self { connection, mask: Mask::default() }
    }

    pub(super) async fn secret(&mut self, secret: &Secret) -> Result<String, String> {
        let text = secret.read(&self.connection.directory).await?;
        self.mask.add(&text);
        Ok(text)
    }

    async fn parameter(&mut self, parameter: &Parameter) -> Result<String, String> {
        match parameter {
            Parameter::Plain(text) => Ok(text.clone()),
            Parameter::Secret(secret) => self.secret(secret).await,
        }
    }

    /// A user's or a client's name. It is no secret wherever it is kept, and results that hold it stay as they are.
    pub(super) async fn name(&self, name: &Parameter) -> Result<String, String> {
        Self::new(self.connection).parameter(name).await
    }

    /// A header's value. One such as `Bearer abc` may come back without its scheme.
    async fn header(&mut self, secret: &Secret) -> Result<String, String> {
        let value = self.secret(secret).await?;
        self.mask.add(value.rsplit(' ').next().unwrap_or_default());
        Ok(value)
    }

    pub(super) async fn parameters(&mut self, parameters: &BTreeMap<String, Parameter>) -> Result<Object, String> {
        let mut members = Vec::new();
        for (name, parameter) in parameters {
            members.push((name.as_str().into(), self.parameter(parameter).await?.into()));
        }
        Ok(members.into())
    }

    /// The value of a Basic `Authorization` header.
    pub(super) fn basic(&mut self, user: &str, password: &str) -> String {
        let encoded = BASE64_STANDARD.encode(format!("{user}:{password}"));
        self.mask.add(&encoded);
        format!("Basic {encoded}")
    }
}

pub(super) struct Connection {
    pub(super) permits: Arc<Semaphore>,
    pub(super) tokens: Option<Tokens>,
    pub(super) config: ConnectionConfig,
    name: String,
    directory: PathBuf,
}

impl Connection {
    pub(super) fn new(
        name: &str,
        config: &ConnectionConfig,
        http: &HttpConfig,
        directory: PathBuf,
    ) -> Result<Self, String> {
        let kinds = [config.basic.is_some(), config.api_key.is_some(), config.oauth.is_some()];
        if kinds.into_iter().filter(|given| *given).count() > 1 {
            return Err("give only one of `basic`, `api_key` and `oauth`".into());
        }
        if config.hosts.is_empty() {
            return Err("`hosts` must list the hosts that this connection may call".into());
        }
        for name in config.headers.keys().chain(config.api_key.as_ref().map(|key| &key.header)) {
            header_name(name)?;
        }
        Ok(Self {
            permits: Arc::new(Semaphore::new(http.concurrency.get().into())),
            tokens: config.oauth.as_ref().map(|oauth| Tokens::new(oauth, &http.plain_hosts)).transpose()?,
            config: config.clone(),
            name: name.to_owned(),
            directory,
        })
    }

    pub(super) fn serves(&self, url: &Uri) -> bool {
        self.config.hosts.iter().any(|pattern| pattern.matches(url))
    }

    pub(super) fn access_denied(&self, url: &Uri) -> Failure {
        let (name, host) = (&self.name, url.authority().map_or("", |authority| authority.as_str()));
        let cause =
            format!("The connection '{name}' may not call {host}. List it in `hosts` under [connections.{name}].");
        Failure::new("Events.ConnectionResource.AccessDenied", cause)
    }

    pub(super) async fn additions(&self, pool: &Connections, secrets: &mut Secrets<'_>) -> Result<Additions, Failure> {
        self.gather(pool, secrets).await.map_err(|reason| {
            let cause = format!("The connection '{}' cannot be used: {}.", self.name, secrets.mask.text(&reason));
            Failure::new("Events.ConnectionResource.InvalidConnectionState", cause)
        })
    }

    async fn gather(&self, pool: &Connections, secrets: &mut Secrets<'_>) -> Result<Additions, String> {
        let mut headers = HeaderMap::new();
        let mut set = |name: HeaderName, value: String| {
            let value = HeaderValue::try_from(value).map_err(|_| format!("its {name} has a control character"))?;
            headers.insert(name, value);
            Ok::<_, String>(())
        };
        for (name, value) in &self.config.headers {
            let value = match value {
                Parameter::Plain(text) => text.clone(),
                Parameter::Secret(secret) => secrets.header(secret).await?,
            };
            set(header_name(name)?, value)?;
        }
        if let Some(basic) = &self.config.basic {
            let (user, password) = (secrets.name(&basic.username).await?, secrets.secret(&basic.password).await?);
            set(header::AUTHORIZATION, secrets.basic(&user, &password))?;
        }
        if let Some(key) = &self.config.api_key {
            set(header_name(&key.header)?, secrets.header(&key.value).await?)?;
        }
        if let Some(tokens) = &self.tokens {
            set(header::AUTHORIZATION, format!("Bearer {}", tokens.current(pool, secrets).await?))?;
        }
        let query = secrets.parameters(&self.config.query).await?;
        Ok(Additions { headers, query, body: secrets.parameters(&self.config.body).await? })
    }
}

fn header_name(name: &str) -> Result<HeaderName, String> {
    name.try_into().map_err(|_| format!("'{name}' is not a header's name"))
}
