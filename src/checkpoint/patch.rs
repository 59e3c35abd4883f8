//! Makes a diff of contents that we hold in memory. Git makes it in a repository of ours, where no attribute of the
//! project applies.

use std::io::Write;
use std::path::{Component, Path};

use anyhow::{Result, ensure};

use super::content::{FileKind, FileState};
use super::delta::FileEdit;
use super::git::{self, RepositoryLayout};
use crate::platform::{files, process, token};

/// What a [`patch`] is made for, which decides its format.
#[derive(Clone, Copy)]
pub enum PatchForm<'a> {
    /// A diff for the judge, with every file as text. It is cut only well past `limit` bytes, so a result within the
    /// limit is whole.
    ToRead { limit: usize },
    /// A patch for `git apply`, in a repository with this layout if there is one. Git takes a binary patch only if its
    /// ids use the repository's own hash.
    ToApply(Option<&'a RepositoryLayout>),
    /// A count of the changed lines of each file, as `git apply --stat --summary` prints it.
    Stat,
}

/// Makes the diff of these edits, in a temporary repository under `scratch`. An unknown state counts as an absent file.
pub async fn patch(edits: &[FileEdit], form: PatchForm<'_>, scratch: &Path) -> Result<Vec<u8>> {
    if edits.is_empty() {
        return Ok(Vec::new());
    }
    files::create_private_dir(scratch)?;
    let repository = tempfile::tempdir_in(scratch)?;
    let command = || git::command(repository.path());
    let mut init = command();
    init.args(["init", "--quiet", "--bare", "--template="]);
    if let PatchForm::ToApply(Some(layout)) = form {
        init.arg("--object-format").arg(&layout.object_format);
    }
    git::output(&mut init, b"").await?;
    // Git refuses some names in a tree, such as `.git`. A random mark before every name hides them from it,
    // and is taken out of the diff again.
    let mark = token::short_id();
    let before = fast_import_commit("before", &mark, edits.iter().map(|edit| (&*edit.path, &edit.before)))?;
    let after = fast_import_commit("after", &mark, edits.iter().map(|edit| (&*edit.path, &edit.after)))?;
    git::output(command().args(["fast-import", "--quiet"]), &[before, after].concat()).await?;

    let (format_flag, output_limit) = match form {
        PatchForm::ToRead { limit } => ("--text", limit.saturating_mul(2)),
        PatchForm::ToApply(_) | PatchForm::Stat => ("--binary", 1 << 30),
    };
    let mut diff = command();
    diff.args(["diff-tree", "-r", "--patch", format_flag, "--find-renames", "--no-ext-diff", "--no-textconv"]);
    let diff = process::run(diff.args(["before", "after", "--"]), b"", output_limit).await?;
    ensure!(diff.status.success(), "git failed: {}", diff.complaint());
    let patch = regex::bytes::Regex::new(&mark)?.replace_all(&diff.stdout, b"").into_owned();
    // A diff that was cut has to stay past the caller's limit, even if the marks were most of it.
    if diff.stdout.len() > output_limit {
        return Ok(if patch.len() > output_limit / 2 { patch } else { diff.stdout });
    }
    match form {
        PatchForm::Stat if !patch.is_empty() => {
            git::output(command().args(["apply", "--stat", "--summary"]), &patch).await
        }
        _ => Ok(patch),
    }
}

/// Writes a commit in the language of `git fast-import`.
fn fast_import_commit<'a>(
    branch: &str,
    mark: &str,
    files: impl Iterator<Item = (&'a Path, &'a FileState)>,
) -> Result<Vec<u8>> {
    let mut stream = format!("commit refs/heads/{branch}\ncommitter <> 0 +0000\ndata 0\n").into_bytes();
    for (path, state) in files {
        let Some(content) = state.known() else { continue };
        let mode = match content.kind {
            FileKind::Link => "120000",
            FileKind::File if content.is_program() => "100755",
            FileKind::File => "100644",
        };
        let marked = |name: Component<'_>| {
            let escaped: String =
                name.as_os_str().as_encoded_bytes().iter().map(|byte| format!("\\{byte:03o}")).collect();
            format!("{mark}{escaped}")
        };
        let names: Vec<_> = path.components().filter(|name| *name != Component::RootDir).map(marked).collect();
        writeln!(stream, "M {mode} inline \"{}\"\ndata {}", names.join("/"), content.bytes.len())?;
        stream.extend(&content.bytes);
        stream.push(b'\n');
    }
    Ok(stream)
}
