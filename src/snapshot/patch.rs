//! A diff of contents that we hold. It is made in a repository of ours, where no attribute of the project applies.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use super::content::{Content, Kind};
use super::git::{self, Git};
use crate::platform::process;
use crate::platform::system::git_path;

pub struct Edit {
    pub path: PathBuf,
    pub before: Option<Content>,
    pub now: Option<Content>,
}

/// With its paths under `prefix`. It comes out longer than `limit` only if it was cut.
pub async fn patch(git: &Git, edits: &[Edit], prefix: &Path, limit: usize) -> Result<String> {
    if edits.is_empty() {
        return Ok(String::new());
    }
    let before = commit("before", edits.iter().map(|edit| (&edit.path, &edit.before)))?;
    let now = commit("now", edits.iter().map(|edit| (&edit.path, &edit.now)))?;
    git::output(git::command(git.own()).args(["fast-import", "--quiet", "--force"]), &[before, now].concat()).await?;

    let mut diff = git::command(git.own());
    diff.args(["diff-tree", "-r", "--patch", "--text", "--find-renames", "--no-ext-diff", "--no-textconv"]);
    diff.arg("--src-prefix").arg(git_path(&Path::new("a").join(prefix).join("")));
    diff.arg("--dst-prefix").arg(git_path(&Path::new("b").join(prefix).join("")));
    let patch = process::run(diff.args(["before", "now", "--"]), b"", limit).await?;
    ensure!(patch.status.success(), "git failed: {}", patch.complaint());
    Ok(String::from_utf8_lossy(&patch.stdout).replace('\0', "␀"))
}

/// In the language of `git fast-import`.
fn commit<'a>(branch: &str, files: impl Iterator<Item = (&'a PathBuf, &'a Option<Content>)>) -> Result<Vec<u8>> {
    let mut stream = format!("commit refs/heads/{branch}\ncommitter <> 0 +0000\ndata 0\n").into_bytes();
    for (path, content) in files {
        let Some(Content { kind, bytes }) = content else { continue };
        let mode = match kind {
            Kind::File => "100644",
            Kind::Program => "100755",
            Kind::Link => "120000",
        };
        let escaped: String = git_path(path).as_encoded_bytes().iter().map(|byte| format!("\\{byte:03o}")).collect();
        writeln!(stream, "M {mode} inline \"{escaped}\"\ndata {}", bytes.len())?;
        stream.extend(bytes);
        stream.push(b'\n');
    }
    Ok(stream)
}
