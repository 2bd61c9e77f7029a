//! Messages for whoever is watching. Unlike `println!`, these do not panic when that reader has
//! gone.

use std::fmt::Arguments;
use std::io::{self, Write};

use unicode_width::UnicodeWidthStr;

/// A longer cell pushes the rest of its row aside, and does not widen the whole column.
const WIDEST_COLUMN: usize = 60;

/// Writes a line on standard output.
macro_rules! say {
    ($($message:tt)*) => {
        $crate::console::write_line(&mut std::io::stdout(), format_args!($($message)*))
    };
}

/// Writes a line on standard error.
macro_rules! remark {
    ($($message:tt)*) => {
        $crate::console::write_line(&mut std::io::stderr(), format_args!($($message)*))
    };
}

pub fn write_line(stream: &mut dyn Write, line: Arguments<'_>) {
    let _ = writeln!(stream, "{line}");
}

/// Words an error with its causes, on one line.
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

/// Prints rows so that their cells stand in columns.
pub fn aligned(rows: &[Vec<String>]) -> io::Result<()> {
    write_aligned(&mut io::stdout().lock(), rows)
}

fn write_aligned(out: &mut dyn Write, rows: &[Vec<String>]) -> io::Result<()> {
    let column_count = rows.iter().map(Vec::len).min().unwrap_or(0);
    let mut widths = vec![0; column_count];
    for row in rows {
        for (width, cell) in widths.iter_mut().zip(row) {
            *width = cell.width().clamp(*width, WIDEST_COLUMN);
        }
    }

    for row in rows {
        let mut line = String::new();
        for (cell, width) in row.iter().zip(&widths) {
            let padding = " ".repeat(width.saturating_sub(cell.width()));
            line.extend([cell, &padding, "  "]);
        }
        writeln!(out, "{}", line.trim_end())?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cell_is_as_wide_as_a_terminal_shows_it() {
        let rows = ["東京", "e\u{301}", "abc"].map(|name| vec![name.into(), "x".into()]);
        let mut out = Vec::new();
        write_aligned(&mut out, &rows).unwrap();
        assert_eq!(out, "東京  x\ne\u{301}     x\nabc   x\n".as_bytes());
    }
}
