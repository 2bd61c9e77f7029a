//! `xsieve explain`.

use std::io::Write;

use anyhow::Result;
use xsieve_filter::XPath;

use super::subscriptions::SubscriptionArgs;

#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  xsieve explain \"//HOST[@NAME = 'wn03'][@TN > 80]\"\n  \
    xsieve explain --dot --subscriptions subs.txt | dot -Tsvg > automaton.svg"
)]
#[command(group = clap::ArgGroup::new("given")
    .required(true)
    .args(["xpaths", "expressions", "subscriptions"]))]
pub struct ExplainArgs {
    /// The expressions to explain
    #[arg(value_name = "XPATH")]
    xpaths: Vec<String>,
    #[command(flatten)]
    subscriptions: SubscriptionArgs,
    /// Draw the automaton that they share, for Graphviz
    #[arg(long)]
    dot: bool,
}

pub fn explain(mut args: ExplainArgs) -> Result<()> {
    args.subscriptions.expressions.append(&mut args.xpaths);
    let subscriptions = args.subscriptions.load_with_functions_of_time()?;
    let mut out = std::io::stdout().lock();
    if args.dot {
        let drawing = subscriptions.filter.to_dot();
        return Ok(out.write_all(drawing.as_bytes())?);
    }

    let count = subscriptions.filter.len();
    for index in 0..count {
        let (number, text) = subscriptions.get(index);
        if index > 0 {
            writeln!(out)?;
        }
        if count > 1 {
            writeln!(out, "{number}: {text}")?;
        }
        let xpath = XPath::with_options(text, &subscriptions.options)?;
        out.write_all(xpath.explain().as_bytes())?;
    }
    Ok(())
}
