//! `stepwell init`

use std::{
    fs::{self, File},
    io::Write,
    path::PathBuf,
};

use anyhow::Result;
use stepwell_project::{Config, Problem};

use crate::{Status, report};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// Where to write it
    #[arg(default_value = ".")]
    folder: PathBuf,
    /// The language of its Lambda function
    #[arg(long, value_enum, default_value_t = Runtime::Node)]
    runtime: Runtime,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Runtime {
    Node,
    Python,
}

pub(crate) fn main(Arguments { folder, runtime }: &Arguments) -> Result<Status> {
    let (runtime, function) = match runtime {
        Runtime::Node => ("node", ("charge.mjs", include_str!("project/charge.mjs"))),
        Runtime::Python => ("python", ("charge.py", include_str!("project/charge.py"))),
    };
    let config = include_str!("project/stepwell.toml").replace("RUNTIME", runtime);
    let files = [
        (Config::DEFAULT_PATH, &*config),
        ("order.asl.json", include_str!("project/order.asl.json")),
        ("order.test.yaml", include_str!("project/order.yaml")),
        function,
    ];
    if let Some(path) = files.iter().map(|(name, _)| folder.join(name)).find(|path| path.symlink_metadata().is_ok()) {
        let problem = Problem::new(format!("{} exists already, so nothing was written", path.display()));
        return Err(problem.with_help("name a new folder: `stepwell init my-project`").into());
    }

    fs::create_dir_all(folder).map_err(|error| Problem::cannot("create", folder, error))?;
    for (name, text) in files {
        let path = folder.join(name);
        let written = File::create_new(&path).and_then(|mut file| file.write_all(text.as_bytes()));
        written.map_err(|error| Problem::cannot("write", &path, error))?;
        report::note(format_args!("Wrote {}", path.strip_prefix(".").unwrap_or(&path).display()));
    }
    report::note(
        "\nIn that folder, try:\n  stepwell run order.asl.json --input '{\"amount\": 30}'\n  stepwell test\n  stepwell serve",
    );
    Ok(Status::Success)
}
