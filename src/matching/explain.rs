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
#[command(group = clap::ArgGroup::new("given").required(true).args(["xpaths", "expressions", "subscriptions"]))]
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
    let subscriptions = args.subscriptions.load()?;
    let mut out = std::io::stdout().lock();
    if args.dot {
        return Ok(out.write_all(subscriptions.filter.to_dot().as_bytes())?);
    }
    for index in 0..subscriptions.filter.len() {
        let (number, text) = subscriptions.get(index);
        if subscriptions.filter.len() > 1 {
            writeln!(
                out,
                "{}{number}: {text}",
                if index == 0 { "" } else { "\n" }
            )?;
        }
        out.write_all(
            XPath::with_options(text, &subscriptions.options)?
                .explain()
                .as_bytes(),
        )?;
    }
    Ok(())
}
