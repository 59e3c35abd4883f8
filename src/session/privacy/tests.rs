//! Rules as people type them, against a small repository on the disk.

use std::path::PathBuf;

use serde_json::{Value, json};

use super::*;
use crate::conversation::Trail;
use crate::platform::files;
use crate::routing::disclosure::Disclosure;

/// A repository, `repo`, that Codex does not trust.
struct Disk {
    root: tempfile::TempDir,
    projects: Projects,
}

impl Disk {
    fn denying(rule: &str) -> Self {
        let root = tempfile::tempdir().unwrap();
        let projects = Projects {
            codex_home: root.path().join("codex"),
            launch_folder: root.path().join("elsewhere"),
            trusted_by_flag: false,
            user_config: None,
            private_threads: root.path().join("marks"),
            serves_an_editor: false,
            copy_of: None,
        };
        let disk = Self { root, projects };
        for file in ["repo/.git/HEAD", "repo/src/main.rs", "repo/data/Customers/a.csv", "repo/[id]/page"] {
            disk.write(file, "");
        }
        disk.write("repo/.route-codex.toml", &format!("privacy.deny = [{}]", json!(rule)));
        files::create_link("data/Customers".as_ref(), &disk.path("repo/shortcut")).unwrap();
        disk
    }

    fn path(&self, inner: &str) -> PathBuf {
        self.root.path().join(inner)
    }

    fn write(&self, inner: &str, text: &str) {
        files::write_private(&self.path(inner), text).unwrap();
    }

    fn refusal_in(&self, folder: &str) -> Option<PrivacyRefusal> {
        inspect_folder(&self.projects, &self.path(folder)).err()
    }

    fn inspect(
        &self,
        thread: &str,
        items: &[Value],
        privacy_context: PrivacyContext,
    ) -> Result<PrivacyContext, PrivacyRefusal> {
        let items = items.iter().map(Value::to_string).collect();
        let trails = vec![Trail { folders: vec![self.path("repo")], items, is_only_output: false }];
        let inspection = Inspection { root: thread.into(), includes_past: !thread.is_empty(), trails, privacy_context };
        inspect(&self.projects, inspection).map(|cleared| cleared.privacy_context)
    }

    fn refusal_after(&self, items: &[Value]) -> Option<PrivacyRefusal> {
        self.inspect("", items, PrivacyContext::default()).err()
    }

    fn log(&self, id: &str, mut meta: Value, items: &[Value]) {
        meta["id"] = json!(id);
        meta["cwd"] = json!(self.path("repo"));
        let line = |kind: &str, payload: &Value| {
            json!({"timestamp": "2026-07-01T10:00:00Z", "type": kind, "payload": payload}).to_string() + "\n"
        };
        let items: String = items.iter().map(|item| line("response_item", item)).collect();
        self.write(&format!("codex/sessions/rollout-{id}.jsonl"), &(line("session_meta", &meta) + &items));
    }
}

fn command(text: &str) -> Value {
    json!({"type": "custom_tool_call", "name": "exec", "input": format!("tools.exec_command({{cmd: {}}})", json!(text))})
}

fn output(text: &str) -> Value {
    json!({"type": "custom_tool_call_output", "output": text})
}

const DENIED: Option<PrivacyRefusal> = Some(PrivacyRefusal::Denied);

#[test]
fn a_rule_works_as_people_type_it() {
    for rule in [
        "data/Customers",
        " ./DATA/customers/ ",
        "src/../data/Customers",
        "data/Customers/*",
        "data/Customers/**",
        "*/cust*",
        "cust*",
        "**/customers",
        "shortcut",
        "SHORTCUT/*",
    ] {
        let disk = Disk::denying(rule);
        let found = ["repo/data/Customers", "repo/shortcut", "repo/src", "repo"].map(|folder| disk.refusal_in(folder));
        assert_eq!(found, [DENIED, DENIED, None, None], "{rule}");
    }
    assert_eq!(Disk::denying("[id]").refusal_in("repo/[id]"), DENIED);
    assert_eq!(Disk::denying("*.csv").refusal_after(&[command("cat data/Customers/a.csv")]), DENIED);
}

#[test]
fn a_rule_that_protects_nothing_says_so_and_holds() {
    for rule in ["", "a**"] {
        let refusal = Disk::denying(rule).refusal_in("repo");
        assert!(matches!(refusal, Some(PrivacyRefusal::InDoubt(notice)) if notice.contains("privacy.deny")), "{rule}");
    }
    for rule in
        ["custmers", "data/custmers/*", "custmer*", "data\\Customers", "{data,src}", "$HOME/x", "/data/Customers"]
    {
        let mut disk = Disk::denying(rule);
        disk.projects.launch_folder = disk.path("repo");
        assert_eq!(disk.refusal_in("repo"), None, "{rule}");
        assert_eq!(notices(&disk.projects).len(), 1, "{rule}");
    }
    let mut disk = Disk::denying("customer*");
    disk.projects.launch_folder = disk.path("repo");
    assert!(notices(&disk.projects).is_empty());

    let disk = Disk::denying("mounted/Clients");
    let privacy_context = disk.inspect("", &[], PrivacyContext::default()).unwrap();
    assert_eq!(privacy_context.disclosure(), Some(Disclosure::UserOnly));
    disk.write("repo/.route-codex.toml", "");
    assert_eq!(disk.inspect("", &[command("cat mounted/clients/a")], privacy_context).err(), DENIED);
}

#[test]
fn an_editors_thread_under_a_rule_stays_private_wherever_it_is_resumed() {
    let mut disk = Disk::denying("data/Customers");
    disk.log("of plain Codex", json!({"source": "vscode"}), &[]);
    assert_eq!(disk.inspect("of plain Codex", &[], PrivacyContext::default()).err(), Some(PrivacyRefusal::Attachments));
    disk.projects.serves_an_editor = true;
    assert_eq!(disk.inspect("ours", &[], PrivacyContext::default()).err(), Some(PrivacyRefusal::Attachments));
    assert_eq!(disk.refusal_in("elsewhere"), None);
    disk.projects.serves_an_editor = false;
    assert_eq!(disk.inspect("ours", &[], PrivacyContext::default()).err(), DENIED);
}

#[test]
fn a_thread_is_private_once_it_names_or_is_shown_a_denied_path() {
    let disk = Disk::denying("data/Customers");
    disk.write("other/.route-codex.toml", "privacy.deny = ['.']");
    disk.write("repo/notes/.route-codex.toml", "privacy.deny = ['.']");
    for items in [
        vec![command("cat data/Customers/a.csv")],
        vec![command("cd data && ls Customers")],
        vec![command("cat shortcut/a.csv")],
        vec![command("echo >shortcut/new.csv")],
        vec![command("cat d*/*/*.csv")],
        vec![command("cat ../other/x")],
        vec![command("ls notes")],
        vec![command("grep -r x ."), output("./data/Customers/a.csv:x")],
        vec![command("cd data; rg x"), output("Customers/a.csv:x")],
    ] {
        assert_eq!(disk.refusal_after(&items), DENIED, "{items:?}");
    }
    let harmless = [command("ls data; cat src/*.rs"), output("Customers\nsee data/Customers/ and src/main.rs")];
    assert_eq!(disk.refusal_after(&harmless), None);
}

#[test]
fn a_rule_outlasts_its_file_and_reaches_nested_repositories_and_worktrees() {
    let disk = Disk::denying("data/Customers");
    disk.write("repo/data/Customers/.git/HEAD", "");
    assert_eq!(disk.refusal_in("repo/data/Customers"), DENIED);

    disk.write("repo/.git/worktrees/tree/HEAD", "");
    disk.write("tree/.git", "gitdir: ../repo/.git/worktrees/tree");
    assert_eq!(disk.refusal_in("tree/data/Customers"), DENIED);
    disk.write("tree/.route-codex.toml", "privacy.deny = ['data/Customers']");
    assert_eq!(disk.refusal_in("tree"), None, "the folder is there in the main checkout");

    let privacy_context = disk.inspect("", &[], PrivacyContext::default()).unwrap();
    disk.write("repo/.route-codex.toml", "");
    assert_eq!(disk.inspect("", &[command("ls data/Customers")], privacy_context).err(), DENIED);
}

#[test]
fn a_resumed_thread_is_known_by_its_mark_its_log_and_its_kin() {
    let disk = Disk::denying("data/Customers");
    let resumed = |thread: &str| disk.inspect(thread, &[], PrivacyContext::default()).err();
    let read = [command("cat shortcut/a.csv")];
    assert_eq!(disk.inspect("marked", &read, PrivacyContext::default()).err(), DENIED);
    disk.log("logged", json!({}), &read);
    disk.log("fork", json!({"forked_from_id": "marked"}), &[]);
    disk.log("parent", json!({}), &[json!({"type": "function_call", "name": "spawn_agent", "call_id": "c"})]);
    disk.log("child", json!({"source": {"subagent": {"thread_spawn": {"parent_thread_id": "parent"}}}}), &read);
    disk.log("public", json!({}), &[command("cat src/main.rs")]);
    assert_eq!(["marked", "logged", "fork", "parent", "public"].map(resumed), [DENIED, DENIED, DENIED, DENIED, None]);
}

#[test]
fn a_copy_keeps_the_rules_of_its_original_inside_any_worktree() {
    let mut disk = Disk::denying("data/Customers");
    disk.write("other/.git/worktrees/tree/HEAD", "");
    disk.write("tree/.git", "gitdir: ../other/.git/worktrees/tree");
    disk.write("tree/copy/data/Customers/a.csv", "");
    disk.projects.copy_of = Some((disk.path("tree/copy"), disk.path("repo")));
    assert_eq!(disk.refusal_in("tree/copy/data/Customers"), DENIED);
}

#[test]
fn a_copy_of_a_linked_worktree_keeps_the_rules_of_the_main_checkout() {
    let mut disk = Disk::denying("data/Customers");
    disk.write("repo/.git/worktrees/tree/HEAD", "");
    disk.write("tree/.git", "gitdir: ../repo/.git/worktrees/tree");
    disk.write("copy/data/Customers/a.csv", "");
    disk.projects.copy_of = Some((disk.path("copy"), disk.path("tree")));
    assert_eq!(disk.refusal_in("copy/data/Customers"), DENIED);
}
