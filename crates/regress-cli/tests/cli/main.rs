//! The `regress` program, run as a user would run it.

mod cases;
mod categorical;
mod commands;
mod curves;
mod examining;
mod files;
mod glm;
mod remedies;

use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use serde_json::Value;

struct Outcome {
    status: i32,
    out: String,
    err: String,
}

impl Outcome {
    #[track_caller]
    fn succeeded(self) -> String {
        assert_eq!(self.status, 0, "{}", self.err);
        self.out
    }

    #[track_caller]
    fn json(self) -> Value {
        serde_json::from_str(&self.succeeded()).unwrap()
    }

    #[track_caller]
    fn failed(self, status: i32, words: &[&str]) {
        assert_eq!((self.status, self.out.as_str()), (status, ""), "{}", self.err);
        assert!(
            words.iter().all(|word| self.err.contains(word)),
            "expected {words:?} in: {}",
            self.err
        );
    }
}

fn command(folder: &Path, arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_regress"));
    command
        .current_dir(folder)
        .args(arguments)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    command
}

/// Runs the program in a folder, with some text on its standard input.
fn run_in(folder: &Path, arguments: &[&str], input: &str) -> Outcome {
    let mut child = command(folder, arguments).spawn().unwrap();
    // A program that fails early need not read its input.
    let _ = child.stdin.take().unwrap().write_all(input.as_bytes());
    let output = child.wait_with_output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Outcome {
        status: output.status.code().unwrap(),
        out: text(output.stdout),
        err: text(output.stderr),
    }
}

fn run(arguments: &[&str]) -> Outcome {
    run_in(Path::new("."), arguments, "")
}

/// Runs a command on the library's reference data. Arguments are separated by semicolons.
fn run_on_references(arguments: &str) -> Outcome {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../regress-stats/tests/reference");
    run_in(&folder, &arguments.split(';').collect::<Vec<_>>(), "")
}

/// Asserts a relative error, or an absolute one where zero is expected. `null` must meet `null`.
#[track_caller]
fn assert_close(what: &str, found: &Value, expected: &Value, tolerance: f64) {
    let agrees = match (found.as_f64(), expected.as_f64()) {
        (Some(found), Some(0.0)) => found.abs() <= tolerance,
        (Some(found), Some(expected)) => (found / expected - 1.0).abs() <= tolerance,
        _ => found == expected,
    };
    assert!(agrees, "{what}: {found}, expected {expected}");
}
