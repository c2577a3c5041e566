//! `SELECT STREAM` on pipes and files.

use std::io::{BufRead, BufReader, Write};
use std::process::Child;
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use tempfile::TempDir;

use crate::{piped, ruleplan};

const COUNTS: &str = "select stream tumble_end(at, interval '1 minute') as minute, count(*) as n
    from clicks where page <> 'ping' group by tumble(at, interval '1 minute')";

fn catalog() -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    let schema = "create table clicks (at timestamp, page text)";
    std::fs::write(folder.path().join("schema.sql"), schema).unwrap();
    folder
}

struct Running(Child, Receiver<String>);

impl Running {
    fn start(folder: &TempDir, options: &[&str]) -> Self {
        let args = [
            "query",
            "--catalog",
            folder.path().to_str().unwrap(),
            COUNTS,
        ];
        let mut child = piped(&[&args[..], options].concat()).spawn().unwrap();
        let (lines, (sender, receiver)) = (child.stdout.take().unwrap(), channel());
        let mut lines = BufReader::new(lines).lines().map_while(Result::ok);
        std::thread::spawn(move || lines.try_for_each(|line| sender.send(line)));
        Self(child, receiver)
    }

    fn line(&self) -> String {
        self.1.recv_timeout(Duration::from_secs(60)).unwrap()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.0.kill().ok();
        self.0.wait().ok();
    }
}

#[test]
fn a_window_closes_while_the_pipe_is_open_even_by_a_row_that_is_filtered_out() {
    let folder = catalog();
    let mut running = Running::start(&folder, &["--stream", "clicks=-"]);
    let mut pipe = running.0.stdin.take().unwrap();
    write!(
        pipe,
        "\u{feff}Page,AT\r\na,2024-01-01 10:00:05\r\nping,2024-01-01 10:01:00\r\n"
    )
    .unwrap();
    assert_eq!(
        [running.line(), running.line()],
        ["minute,n", "2024-01-01 10:01:00,1"]
    );
}

#[test]
fn a_growing_file_is_followed_by_whole_lines() {
    let folder = catalog();
    let mut file = std::fs::File::create(folder.path().join("clicks.csv")).unwrap();
    write!(
        file,
        "at,page\n2024-01-01 10:00:05,a\n2024-01-01 10:01:05,a\n2024-01-01 10:0"
    )
    .unwrap();
    let running = Running::start(&folder, &["--stream", "clicks", "--follow"]);
    assert_eq!(
        [running.line(), running.line()],
        ["minute,n", "2024-01-01 10:01:00,1"]
    );
    write!(file, "1:30,b\n2024-01-01 10:07:00,c\n").unwrap();
    assert_eq!(running.line(), "2024-01-01 10:02:00,2");
}

#[test]
fn late_rows_are_dropped_and_counted() {
    let folder = catalog();
    let rows = "at,page\n2024-01-01 10:01:10,a\n2024-01-01 10:00:50,a\n2024-01-01 10:00:30,a\n";
    let args = [
        "query",
        "--catalog",
        folder.path().to_str().unwrap(),
        COUNTS,
    ];
    let options = [
        "--stream=clicks=-",
        "--lateness=20 seconds",
        "--format=json",
    ];
    let (status, output, errors) = ruleplan(&[&args[..], &options].concat(), rows);
    let output: serde_json::Value = serde_json::from_str(&output).expect(&errors);
    let expected = serde_json::json!([["2024-01-01 10:01:00", 1], ["2024-01-01 10:02:00", 1]]);
    assert_eq!((status, &output["rows"]), (0, &expected));
    assert!(
        errors.ends_with("warning: 1 late row dropped in all\n"),
        "{errors}"
    );
}

#[test]
fn mistakes_are_named() {
    let folder = catalog();
    let piped = "--stream=clicks=-";
    for (options, expected, message) in [
        (&[COUNTS][..], 1, "name one with --stream"),
        (&[COUNTS, "--stream=clicks"], 1, "has no file clicks.csv"),
        (&[COUNTS, "--stream=taps"], 1, "no such table"),
        (
            &[COUNTS, piped, "--event-time=page"],
            1,
            "must be a TIMESTAMP",
        ),
        (&[COUNTS, piped, "--lateness=1 month"], 2, "has no months"),
        (&[piped], 2, "standard input can hold only one"),
        (
            &["select stream count(*) from clicks", piped],
            1,
            "would never output",
        ),
        (&[COUNTS, piped], 1, "standard input: row 1, column at"),
    ] {
        let args = ["query", "--catalog", folder.path().to_str().unwrap()];
        let (status, _, errors) = ruleplan(&[&args[..], options].concat(), "at,page\nnoon,a\n");
        assert!(status == expected && errors.contains(message), "{errors}");
    }
}

#[test]
fn an_error_quotes_the_query_as_it_was_written() {
    let (folder, sql) = (catalog(), COUNTS.replace("count(*)", "nope"));
    let catalog = folder.path().to_str().unwrap();
    let (_, _, errors) = ruleplan(
        &["query", "--catalog", catalog, "--stream", "clicks=-", &sql],
        "",
    );
    assert!(errors.contains(sql.lines().next().unwrap()), "{errors}");
}

#[test]
fn the_rules_for_streams_are_listed_and_verified() {
    assert!(ruleplan(&["rules"], "").1.contains("close_groups"));
    let (status, output, _) = ruleplan(&["verify", "--rule=close_groups", "--cases=3"], "");
    assert!(
        status == 0 && output.contains("ok      close_groups"),
        "{output}"
    );
}
