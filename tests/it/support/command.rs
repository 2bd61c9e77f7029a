//! Running the binary to its end.

use std::io::Write;
use std::process::{Command, Stdio};

pub struct Finished {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Finished {
    /// Checks that the command exited with an error, and that its complaint contains `cause`.
    #[track_caller]
    pub fn assert_failed_with(&self, cause: &str) {
        assert_eq!(self.code, 2, "{}", self.stderr);
        assert!(
            self.stderr.contains(cause),
            "{cause:?} is not in: {}",
            self.stderr
        );
    }
}

/// The command does not inherit the way to a broker of the developer's own.
pub fn xsieve() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_xsieve"));
    command.env_remove("XSIEVE_TOKEN").env_remove("XSIEVE_URL");
    command
}

pub fn run(command: &mut Command, input: &[u8]) -> Finished {
    command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    let mut stdin = child.stdin.take().unwrap();

    // A thread writes the input, as the child may fill its output before it has read everything.
    let output = std::thread::scope(|scope| {
        scope.spawn(move || stdin.write_all(input));
        child.wait_with_output().unwrap()
    });

    Finished {
        code: output.status.code().unwrap(),
        stdout: String::from_utf8(output.stdout).unwrap(),
        stderr: String::from_utf8(output.stderr).unwrap(),
    }
}
