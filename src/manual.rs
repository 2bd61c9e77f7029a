//! `xsieve completions` and `xsieve man`, both made from the definition of the command line.

use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result};
use clap::CommandFactory;

use crate::Cli;

pub fn completions(shell: clap_complete::Shell) -> Result<()> {
    // Straight to a closed pipe, the generator would panic.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "xsieve", &mut script);
    Ok(std::io::stdout().write_all(&script)?)
}

pub fn man(folder: Option<&Path>) -> Result<()> {
    let Some(folder) = folder else {
        let page = clap_mangen::Man::new(Cli::command());
        return Ok(page.render(&mut std::io::stdout())?);
    };
    let unwritable = || format!("cannot write to {}", folder.display());
    std::fs::create_dir_all(folder).with_context(unwritable)?;
    clap_mangen::generate_to(Cli::command(), folder).with_context(unwritable)
}
