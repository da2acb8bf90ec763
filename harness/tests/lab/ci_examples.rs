//! The shell steps of the CI examples, run on the virtual camera as a service would run them.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, Mutex};

use serde_yaml::Value;
use tempfile::TempDir;

use crate::support::{mqtt_hil, repo};

/// The program, but for one case only, and with no image to flash.
const WRAPPER: &str = r#"#!/bin/bash
words=()
while [ $# != 0 ]; do
    if [ "$1" = --firmware ]; then shift; else words+=("$1"); fi
    shift
done
[ "${words[0]}" != run ] || words+=(--case first --case second)
exec "$PROGRAM" "${words[@]}"
"#;

struct Project(TempDir);

impl Project {
    /// Its scenario `second` fails from the start.
    fn new() -> Self {
        let project = Self(TempDir::new().unwrap());
        assert!(
            mqtt_hil().args(["init", "--release"]).arg(project.0.path()).output().unwrap().status.success()
        );
        project.break_scenario("second");
        fs::write(project.path("mqtt-hil"), WRAPPER).unwrap();
        project.shell("chmod +x mqtt-hil", &[]);
        project
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn break_scenario(&self, name: &str) {
        let text = fs::read_to_string(self.path("scenarios/first.yaml")).unwrap();
        let never = text + "  - { assert: $(1 == 2), checks: promise impossible }\n";
        fs::write(self.path(&format!("scenarios/{name}.yaml")), never).unwrap();
    }

    fn shell(&self, script: &str, variables: &[(&str, &str)]) -> i32 {
        let mut bash = Command::new("bash");
        bash.args(["-eo", "pipefail", "-c", script])
            .current_dir(self.0.path())
            .envs(variables.iter().copied());
        bash.env("PATH", format!("{}:{}", self.0.path().display(), std::env::var("PATH").unwrap()));
        let done = bash.env("PROGRAM", env!("CARGO_BIN_EXE_mqtt-hil")).env("no_proxy", "*").output().unwrap();
        println!("{}", String::from_utf8_lossy(&[done.stdout, done.stderr].concat()));
        done.status.code().unwrap()
    }
}

fn example(name: &str) -> Value {
    serde_yaml::from_str(&fs::read_to_string(repo("fixtures/ci").join(name)).unwrap()).unwrap()
}

fn take(file: &Path) -> String {
    fs::read_to_string(file).inspect(|_| fs::remove_file(file).unwrap()).unwrap_or_default()
}

#[test]
#[ignore = "needs the lab: fixtures/lab/run"]
fn the_github_job_makes_a_baseline_and_then_is_red_only_for_news() {
    let (project, workflow) = (Project::new(), example("github-actions.yml"));
    let steps = workflow["jobs"]["conformance"]["steps"].as_sequence().unwrap();
    let script =
        |name: &str| steps.iter().find(|step| step["name"] == name).unwrap()["run"].as_str().unwrap();
    let job = |accept| {
        let variables = [("GITHUB_OUTPUT", "output"), ("GITHUB_STEP_SUMMARY", "summary"), ("ACCEPT", accept)];
        let status = project.shell(script("Judge the firmware"), &variables);
        assert_eq!(project.shell(script("Post the summary"), &variables), 0);
        let is_stored = take(&project.path("output")) == "store=true\n";
        if is_stored {
            project.shell("mkdir -p baseline && cp results/report.json baseline", &[]);
        }
        (status, is_stored, take(&project.path("summary")).contains("Since the baseline"))
    };
    assert_eq!([job(""), job("")], [(1, true, false), (0, true, true)]);
    project.break_scenario("first");
    assert_eq!([job(""), job("true")], [(1, false, true), (1, true, true)]);
}

/// Stands in for GitLab: it keeps one package file, and lists the methods that it was asked with.
fn registry() -> (String, Arc<Mutex<Vec<String>>>) {
    let (listener, asked) = (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::new(Mutex::new(Vec::new())));
    let (url, log) = (format!("http://{}", listener.local_addr().unwrap()), asked.clone());
    std::thread::spawn(move || {
        let mut stored = None;
        for mut socket in listener.incoming().flatten() {
            let mut reader = BufReader::new(&socket);
            let head: Vec<_> =
                reader.by_ref().lines().map(Result::unwrap).take_while(|it| !it.is_empty()).collect();
            let length = head.iter().find_map(|line| line.strip_prefix("Content-Length: ")?.parse().ok());
            let mut body = vec![0; length.unwrap_or(0)];
            reader.read_exact(&mut body).unwrap();
            let method = head[0].split(' ').next().unwrap();
            let (code, answer) = match (method, &stored) {
                ("GET", Some(file)) => (200, Vec::clone(file)),
                ("GET", None) => (404, b"{}".into()),
                _ => (201, Vec::new()),
            };
            if method == "PUT" {
                stored = Some(body);
            }
            log.lock().unwrap().push(method.to_owned());
            write!(
                socket,
                "HTTP/1.1 {code} \r\nContent-Length: {}\r\nConnection: close\r\n\r\n",
                answer.len()
            )
            .unwrap();
            socket.write_all(&answer).unwrap();
        }
    });
    (url, asked)
}

#[test]
#[ignore = "needs the lab: fixtures/lab/run"]
fn the_gitlab_pipeline_makes_a_baseline_and_then_is_red_only_for_news() {
    let (project, jobs, (url, asked)) = (Project::new(), example("gitlab-ci.yml"), registry());
    let script = |job: &str| jobs[job]["script"][0].as_str().unwrap();
    let pipeline = |cause: (&str, &str)| {
        for shard in ["1", "2"] {
            assert!(
                project.shell(script("conformance"), &[("CI_NODE_INDEX", shard), ("CI_NODE_TOTAL", "2")])
                    <= 1
            );
        }
        let variables = [("CI_API_V4_URL", &*url), ("CI_DEFAULT_BRANCH", "main"), ("NOTE_TOKEN", "t"), cause];
        (project.shell(script("report"), &variables), std::mem::take(&mut *asked.lock().unwrap()).join(" "))
    };
    assert_eq!(pipeline(("CI_COMMIT_BRANCH", "main")), (1, "GET PUT".into()));
    assert_eq!(pipeline(("CI_MERGE_REQUEST_IID", "7")), (0, "GET POST".into()));
    project.break_scenario("first");
    assert_eq!(pipeline(("CI_COMMIT_BRANCH", "main")), (1, "GET".into()));
}
