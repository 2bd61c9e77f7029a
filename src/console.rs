//! Messages for whoever is watching. Unlike `println!`, these do not panic when that reader has gone.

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
