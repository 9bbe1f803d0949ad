//! The standard credential chain, in boto3's order.
//!
//! The first source that is configured is the only one that is asked. The library's own chain goes on to the next when
//! one fails, and so would act as the host's role because of a misspelt profile or an expired login.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use futures_util::future::BoxFuture;
use jiff::Timestamp;
use reqsign_aws_core::{
    AssumeRoleWithWebIdentityCredentialProvider, Credential, DefaultCredentialProvider, ECSCredentialProvider,
    EnvCredentialProvider, IMDSv2CredentialProvider, ProcessCredentialProvider, Profile, ProfileCredentialProvider,
    SSOCredentialProvider, SharedConfig,
};
use reqsign_core::{Context, ProvideCredential};

use super::host;
use super::profile::{self, FileVersions};
use super::renewal::{Fetched, Lease};
use crate::Error;
use crate::sigv4::Credentials;

pub(super) struct Chain {
    context: Context,
    /// Whether a profile has been the source. A file that is then found empty, as it is while it is being rewritten,
    /// must not lead to the host's role.
    has_used_profile: AtomicBool,
}

/// Where credentials come from.
enum Source {
    Environment,
    ProfileRole,
    WebIdentity,
    ProfileSso,
    ProfileKeys,
    /// With its command.
    ProfileProcess(String),
    Container,
    Instance,
}

impl Chain {
    pub(super) fn new(environment: BTreeMap<String, String>) -> Self {
        Self { context: host::context(environment), has_used_profile: AtomicBool::new(false) }
    }

    /// It is boxed, or the library's providers would be compiled again in each crate that calls AWS.
    pub(super) fn search(&self) -> BoxFuture<'_, Result<Fetched, Error>> {
        Box::pin(self.fetch_from_first_source())
    }

    async fn fetch_from_first_source(&self) -> Result<Fetched, Error> {
        // Noted before the files are read, so that a change in between is seen at the next call.
        let files = FileVersions::now(&self.context);
        let profile = profile::load(&self.context).await.map_err(Error::Credentials)?;
        let source = self.choose(&profile).await.map_err(Error::Credentials)?;
        if source.is_profile() {
            self.has_used_profile.store(true, Ordering::Relaxed);
        }
        let found = match source.fetch(&self.context).await {
            Ok(Some(found)) => found,
            Ok(None) => return Err(Error::Credentials(source.failure(&profile, "it is disabled or incomplete"))),
            Err(error) => return Err(Error::Credentials(source.failure(&profile, &error.to_string()))),
        };
        let credentials =
            Credentials::new(&found.access_key_id, &found.secret_access_key, found.session_token.as_deref());
        let expiry = found.expires_in.and_then(|expiry| Timestamp::from_second(expiry.as_second()).ok());
        let lease = Lease { credentials: Arc::new(credentials), expiry };
        Ok(Fetched::new(lease, source.is_profile().then_some(files)))
    }

    /// The first source that the environment or `profile` configures.
    async fn choose(&self, profile: &Profile) -> Result<Source, String> {
        let is_set = |variable| self.context.env_var(variable).is_some();
        let has = |key| profile.get(key).is_some();
        let has_keys = has("aws_access_key_id") || has("aws_secret_access_key");
        Ok(if is_set("AWS_ACCESS_KEY_ID") {
            Source::Environment
        } else if has("role_arn") && !has("web_identity_token_file") {
            Source::ProfileRole
        } else if is_set("AWS_WEB_IDENTITY_TOKEN_FILE") || has("web_identity_token_file") {
            Source::WebIdentity
        } else if has("sso_role_name") || has("sso_account_id") {
            Source::ProfileSso
        } else if self.credentials_file_has_keys().await {
            Source::ProfileKeys
        } else if has("login_session") && !has("credential_process") {
            return Err(format!(
                "Stepwell cannot read the `aws login` session of the profile '{0}'. Use another profile, with \
                 `credential_process = aws configure export-credentials --profile {0}`.",
                profile.name()
            ));
        } else if let Some(command) = profile.get("credential_process") {
            Source::ProfileProcess(command.to_owned())
        } else if has_keys {
            Source::ProfileKeys
        } else if self.has_used_profile.load(Ordering::Relaxed) {
            return Err(format!("the profile '{}' no longer has any", profile.name()));
        } else if is_set("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI") || is_set("AWS_CONTAINER_CREDENTIALS_FULL_URI") {
            Source::Container
        } else {
            Source::Instance
        })
    }

    /// Keys in the credentials file come before a `credential_process`, and keys in the config file after it.
    async fn credentials_file_has_keys(&self) -> bool {
        let without_config_file = SharedConfig::new().with_config_file("");
        without_config_file.load(&self.context).await.is_ok_and(|profile| profile.get("aws_access_key_id").is_some())
    }
}

impl Source {
    fn is_profile(&self) -> bool {
        matches!(self, Self::ProfileRole | Self::ProfileSso | Self::ProfileKeys | Self::ProfileProcess(_))
    }

    async fn fetch(&self, context: &Context) -> reqsign_core::Result<Option<Credential>> {
        match self {
            Self::Environment => EnvCredentialProvider::new().provide_credential(context).await,
            // Only the library's whole chain follows `source_profile`. For a profile with a role it tries nothing else.
            Self::ProfileRole => DefaultCredentialProvider::new().provide_credential(context).await,
            Self::WebIdentity => AssumeRoleWithWebIdentityCredentialProvider::new().provide_credential(context).await,
            Self::ProfileSso => SSOCredentialProvider::default().provide_credential(context).await,
            Self::ProfileKeys => ProfileCredentialProvider::new().provide_credential(context).await,
            Self::ProfileProcess(command) => {
                ProcessCredentialProvider::new().with_command(command).provide_credential(context).await
            }
            Self::Container => ECSCredentialProvider::new().provide_credential(context).await,
            Self::Instance => IMDSv2CredentialProvider::default().provide_credential(context).await,
        }
    }

    /// Says that this source gave no credentials, and why.
    fn failure(&self, profile: &Profile, reason: &str) -> String {
        let of_profile = |part| format!("the {part} of the profile '{}'", profile.name());
        let source = match self {
            Self::Environment => "the pair of AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY".to_owned(),
            Self::ProfileRole => of_profile("role"),
            Self::WebIdentity => "the web identity".to_owned(),
            Self::ProfileSso => of_profile("SSO login"),
            Self::ProfileKeys => of_profile("access key"),
            Self::ProfileProcess(_) => of_profile("credential_process"),
            Self::Container => "the container's role".to_owned(),
            Self::Instance => {
                return format!(
                    "none were found. Set AWS_PROFILE, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY. (Instance \
                     metadata: {reason})"
                );
            }
        };
        format!("{source} cannot be used: {reason}")
    }
}
