//! Messages for whoever is watching. Unlike `println!`, these do not panic when that reader has
//! gone.

use std::io::Write;

/// A line on standard output.
macro_rules! say {
    ($($message:tt)*) => {{
        let _ = std::io::Write::write_fmt(&mut std::io::stdout(), format_args!("{}\n", format_args!($($message)*)));
    }};
}

/// A line on standard error.
macro_rules! remark {
    ($($message:tt)*) => {{
        let _ = std::io::Write::write_fmt(&mut std::io::stderr(), format_args!("{}\n", format_args!($($message)*)));
    }};
}

/// An error with its causes, on one line.
pub fn describe(error: &anyhow::Error) -> String {
    let mut messages = Vec::new();
    for cause in error.chain() {
        messages.push(cause.to_string());
        // xsieve's own errors have their causes in their messages already.
        if cause.is::<xsieve_broker::Error>() {
            break;
        }
    }
    messages.join(": ")
}

/// Data must not be able to steer the terminal.
pub fn printable(text: &str) -> String {
    text.replace(char::is_control, " ")
}

pub fn aligned(rows: &[Vec<String>]) -> std::io::Result<()> {
    let mut out = std::io::stdout().lock();
    let widths: Vec<usize> = (0..rows.iter().map(Vec::len).min().unwrap_or(0))
        .map(|at| {
            rows.iter()
                .map(|row| row[at].chars().count())
                .max()
                .unwrap_or(0)
                .min(60)
        })
        .collect();
    rows.iter().try_for_each(|row| {
        let cells: Vec<String> = row
            .iter()
            .zip(&widths)
            .map(|(cell, width)| format!("{cell:width$}"))
            .collect();
        writeln!(out, "{}", cells.join("  ").trim_end())
    })
}
