//! The selected profile, and the two shared files that hold it.

use std::io::ErrorKind;
use std::time::SystemTime;

use reqsign_aws_core::{Profile, SharedConfig};
use reqsign_core::Context;

use super::host;
use crate::Error;
use crate::client::aws_variables;
use crate::destination::process_variables;

struct SharedFile {
    /// The variable that gives its path.
    variable: &'static str,
    default_path: &'static str,
    /// What comes before a profile's name in the header of its section.
    section_prefix: &'static str,
}

const FILES: [SharedFile; 2] = [
    SharedFile { variable: "AWS_CONFIG_FILE", default_path: "~/.aws/config", section_prefix: "profile" },
    SharedFile { variable: "AWS_SHARED_CREDENTIALS_FILE", default_path: "~/.aws/credentials", section_prefix: "" },
];

impl SharedFile {
    fn path(&self, context: &Context) -> Option<String> {
        let given = context.env_var(self.variable);
        context.expand_home_dir(given.as_deref().unwrap_or(self.default_path))
    }

    /// Whether the file has a section for `profile`. The library cannot tell an empty section from a missing one.
    async fn has_section(&self, context: &Context, profile: &str) -> Result<bool, String> {
        let Some(path) = self.path(context) else { return Ok(false) };
        let bytes = match tokio::fs::read(&path).await {
            Ok(bytes) => bytes,
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(false),
            // A service is often shut out of home directories, and is then meant to use its host's role.
            Err(_) if context.env_var(self.variable).is_none() => return Ok(false),
            Err(error) => return Err(format!("{} names {path}, which cannot be read: {error}", self.variable)),
        };
        let text = String::from_utf8_lossy(&bytes);
        let mut headers = text.lines().filter_map(section_header);
        Ok(headers.any(|header| {
            let name = header.strip_prefix(self.section_prefix).map(str::trim);
            name == Some(profile) || (header == profile && profile == "default")
        }))
    }
}

/// What is between the brackets, if `line` starts a section.
fn section_header(line: &str) -> Option<&str> {
    let line = line.trim_start_matches('\u{feff}');
    let (header, _comment) = line.strip_prefix('[')?.split_once(']')?;
    Some(header.trim())
}

/// The profile that `AWS_PROFILE` names, which must exist, or else the default one, which need not.
pub(super) async fn load(context: &Context) -> Result<Profile, String> {
    let loaded = SharedConfig::new().load(context).await;
    let profile = loaded.map_err(|error| format!("AWS's config or credentials file is malformed: {error}"))?;
    let mut exists = false;
    for file in &FILES {
        exists |= file.has_section(context, profile.name()).await?;
    }
    if !exists && context.env_var("AWS_PROFILE").is_some() {
        let paths: Vec<_> = FILES.iter().filter_map(|file| file.path(context)).collect();
        return Err(format!("The config profile ({}) could not be found in {}", profile.name(), paths.join(" or ")));
    }
    Ok(profile)
}

/// The region that the user's own tools would use: `AWS_REGION`, `AWS_DEFAULT_REGION`, or the profile's.
pub async fn default_region() -> Result<Option<String>, Error> {
    let environment = aws_variables(process_variables());
    if let Some(region) = environment.get("AWS_REGION").or_else(|| environment.get("AWS_DEFAULT_REGION")) {
        return Ok(Some(region.clone()));
    }
    let profile = load(&host::context(environment)).await.map_err(Error::Invalid)?;
    Ok(profile.region().filter(|region| !region.is_empty()).map(str::to_owned))
}

/// The shared files as they were at one moment.
pub(super) struct FileVersions(Vec<(String, Option<FileVersion>)>);

#[derive(PartialEq, Eq)]
struct FileVersion {
    modified: SystemTime,
    length: u64,
}

impl FileVersion {
    fn of(path: &str) -> Option<Self> {
        let metadata = std::fs::metadata(path).ok()?;
        Some(Self { modified: metadata.modified().ok()?, length: metadata.len() })
    }
}

impl FileVersions {
    pub(super) fn now(context: &Context) -> Self {
        let paths = FILES.iter().filter_map(|file| file.path(context));
        Self(paths.map(|path| (path.clone(), FileVersion::of(&path))).collect())
    }

    pub(super) fn have_changed(&self) -> bool {
        self.0.iter().any(|(path, version)| FileVersion::of(path) != *version)
    }
}
