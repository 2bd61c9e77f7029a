//! `xsieve completions` and `xsieve man`, both made from the definition of the command line.

use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result};
use clap::CommandFactory;

use crate::Command;

pub fn completions(shell: clap_complete::Shell) -> Result<()> {
    // Straight to a closed pipe, the generator would panic.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Command::command(), "xsieve", &mut script);
    Ok(std::io::stdout().write_all(&script)?)
}

pub fn man(folder: Option<&Path>) -> Result<()> {
    let Some(folder) = folder else {
        return Ok(clap_mangen::Man::new(Command::command()).render(&mut std::io::stdout())?);
    };
    let written = std::fs::create_dir_all(folder)
        .and_then(|()| clap_mangen::generate_to(Command::command(), folder));
    written.with_context(|| format!("cannot write to {}", folder.display()))
}
