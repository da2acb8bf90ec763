//! Headless Chromium, driven over its DevTools pipe.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};
use tempfile::TempDir;

pub struct Browser {
    process: Child,
    replies: BufReader<ChildStdout>,
    session: Value,
    calls: u64,
    /// Uncaught exceptions, refusals by the content policy, and requests for anything but the page.
    pub complaints: Vec<String>,
    _profile: TempDir,
}

impl Browser {
    pub fn start() -> Self {
        let profile = TempDir::new().unwrap();
        // The tests navigate faster than Chromium otherwise lets a page.
        let flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
                     --disable-component-update --disable-sync --remote-debugging-pipe --window-size=1280,900 \
                     --disable-ipc-flooding-protection";
        // Chromium reads commands from descriptor 3 and answers on 4.
        let mut process = Command::new("sh")
            .args(["-c", r#"exec timeout 300 chromium "$@" 3<&0 4>&1 >/dev/null 2>&1"#, "sh"])
            .args(flags.split_whitespace())
            .arg(format!("--user-data-dir={}", profile.path().display()))
            .args(rustix::process::geteuid().is_root().then_some("--no-sandbox"))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let replies = BufReader::new(process.stdout.take().unwrap());
        let mut browser = Self {
            process,
            replies,
            session: Value::Null,
            calls: 0,
            complaints: Vec::new(),
            _profile: profile,
        };
        let tab = browser.call("Target.createTarget", json!({ "url": "about:blank" }))["targetId"].take();
        browser.session = browser.call("Target.attachToTarget", json!({ "targetId": tab, "flatten": true }))
            ["sessionId"]
            .take();
        for domain in ["Page", "Runtime", "Log", "Network"] {
            browser.call(&format!("{domain}.enable"), json!({}));
        }
        browser
    }

    pub fn open(&mut self, file: &Path) {
        self.send(
            "Page.navigate",
            json!({ "url": url::Url::from_file_path(file.canonicalize().unwrap()).unwrap().as_str() }),
        );
        while self.receive()["method"] != "Page.loadEventFired" {}
    }

    /// Clicks a link to another page.
    pub fn follow(&mut self, selector: &str) {
        let click = format!("document.querySelector({}).click()", json!(selector));
        self.send("Runtime.evaluate", json!({ "expression": click }));
        while self.receive()["method"] != "Page.loadEventFired" {}
    }

    /// Runs a script that moves through the page's history, and waits until it has.
    pub fn traverse(&mut self, script: &str) {
        let moved = format!(
            "new Promise((done) => {{ addEventListener('popstate', done, {{ once: true }}); {script} }})"
        );
        self.call("Runtime.evaluate", json!({ "expression": moved, "awaitPromise": true }));
    }

    pub fn place_in_history(&mut self) -> Value {
        self.call("Page.getNavigationHistory", json!({}))["currentIndex"].take()
    }

    pub fn back(&mut self) {
        self.traverse("history.back()");
    }

    pub fn resize(&mut self, width: u32) {
        let metrics = json!({ "width": width, "height": 800, "deviceScaleFactor": 1, "mobile": false });
        self.call("Emulation.setDeviceMetricsOverride", metrics);
    }

    /// Whether the first element that matches is on the screen, with nothing over it.
    pub fn is_in_view(&mut self, selector: &str) -> bool {
        let test = "(it) => { const { left, width, top, height } = it.getBoundingClientRect();
            return it.contains(document.elementFromPoint(left + width / 2, top + Math.min(height / 2, 12))) }";
        self.eval(&format!("({test})(document.querySelector({}))", json!(selector))) == true
    }

    /// What the button with this label puts on the clipboard.
    pub fn copy(&mut self, label: &str) -> String {
        let copied = self.eval(&format!(
            "(() => {{ let text; addEventListener('copy', (event) => (text = event.clipboardData.getData('text/plain')));
                const button = [...document.querySelectorAll('button')].find((it) => it.textContent === {});
                button.click(); return button.textContent === 'Copied' && text }})()",
            json!(label)
        ));
        copied.as_str().unwrap_or_else(|| panic!("{label} copied nothing")).to_owned()
    }

    /// On A4.
    pub fn printed_pages(&mut self) -> usize {
        let pdf = self.call("Page.printToPDF", json!({ "paperWidth": 8.27, "paperHeight": 11.69 }));
        let pdf = BASE64_STANDARD.decode(pdf["data"].as_str().unwrap()).unwrap();
        regex::bytes::Regex::new(r"/Type /Page\b").unwrap().find_iter(&pdf).count()
    }

    /// The value of a script, once the page has dealt with the events that earlier ones caused.
    pub fn eval(&mut self, script: &str) -> Value {
        let settle = "new Promise((done) => requestAnimationFrame(() => setTimeout(done)))";
        self.call("Runtime.evaluate", json!({ "expression": settle, "awaitPromise": true }));
        let mut outcome = self.call(
            "Runtime.evaluate",
            json!({ "expression": script, "returnByValue": true, "userGesture": true }),
        );
        assert!(outcome["exceptionDetails"].is_null(), "{script}: {outcome}");
        outcome["result"]["value"].take()
    }

    /// The text of each visible element that matches.
    pub fn texts(&mut self, selector: &str) -> Vec<String> {
        let found = format!("[...document.querySelectorAll({})]", json!(selector));
        let texts =
            self.eval(&format!("{found}.filter((it) => it.checkVisibility()).map((it) => it.innerText)"));
        serde_json::from_value(texts).unwrap()
    }

    pub fn click(&mut self, selector: &str) {
        self.eval(&format!("document.querySelector({}).click()", json!(selector)));
    }

    pub fn type_into(&mut self, selector: &str, text: &str) {
        self.eval(&format!("document.querySelector({}).select()", json!(selector)));
        self.call("Input.insertText", json!({ "text": text }));
    }

    pub fn call(&mut self, method: &str, params: Value) -> Value {
        self.send(method, params);
        loop {
            let mut message = self.receive();
            if message["id"] == self.calls {
                assert!(message["error"].is_null(), "{method}: {message}");
                return message["result"].take();
            }
        }
    }

    fn send(&mut self, method: &str, params: Value) {
        self.calls += 1;
        let mut message = json!({ "id": self.calls, "method": method, "params": params });
        if !self.session.is_null() {
            message["sessionId"] = self.session.clone();
        }
        self.process.stdin.as_mut().unwrap().write_all(format!("{message}\0").as_bytes()).unwrap();
    }

    fn receive(&mut self) -> Value {
        let mut bytes = Vec::new();
        self.replies.read_until(0, &mut bytes).unwrap();
        assert_eq!(bytes.pop(), Some(0), "Chromium ended, or is missing: run fixtures/lab/install");
        let message: Value = serde_json::from_slice(&bytes).unwrap();
        let amiss = match message["method"].as_str() {
            Some("Runtime.exceptionThrown" | "Log.entryAdded") => true,
            Some("Network.requestWillBeSent") => message["params"]["type"] != "Document",
            _ => false,
        };
        self.complaints.extend(amiss.then(|| message.to_string()));
        message
    }
}

impl Drop for Browser {
    /// Chromium ends when its pipe closes, which `wait` does first.
    fn drop(&mut self) {
        let _ = self.process.wait();
    }
}
