//! A program on a terminal, typed to as a person would.

use std::io::{Read, Write};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::{Condvar, Mutex};
use portable_pty::{Child, CommandBuilder, MasterPty, PtySize, native_pty_system};

use super::PATIENCE;
use super::programs::comes_to_hold;
use super::world::World;

const SIZE: PtySize = PtySize { rows: 90, cols: 200, pixel_width: 0, pixel_height: 0 };

/// A program on a pseudo-terminal, with an emulator that keeps its screen. It is killed when dropped.
pub struct Terminal {
    pub child: Box<dyn Child + Send + Sync>,
    master: Box<dyn MasterPty + Send>,
    keyboard: Arc<Mutex<Box<dyn Write + Send>>>,
    /// The emulator, and a condition that is notified whenever the program prints.
    screen: Arc<(Mutex<vt100::Parser>, Condvar)>,
}

impl Terminal {
    /// Starts a command line in the world's project.
    pub fn start(world: &World, line: &[&str]) -> Self {
        let pty = native_pty_system().openpty(SIZE).unwrap();
        let mut command = CommandBuilder::from_argv(line.iter().map(Into::into).collect());
        command.env_clear();
        for (name, value) in &world.environment {
            command.env(name, value);
        }
        command.cwd(&world.project);
        let child = pty.slave.spawn_command(command).unwrap();
        let keyboard = Arc::new(Mutex::new(pty.master.take_writer().unwrap()));
        let screen = Arc::new((
            Mutex::new(vt100::Parser::new(SIZE.rows.try_into().unwrap(), SIZE.cols.try_into().unwrap(), 0)),
            Condvar::new(),
        ));
        let (mut output, replies, shown) = (pty.master.try_clone_reader().unwrap(), keyboard.clone(), screen.clone());
        std::thread::spawn(move || {
            let mut chunk = [0; 1 << 16];
            while let Ok(count @ 1..) = output.read(&mut chunk) {
                shown.0.lock().process(&chunk[..count]);
                shown.1.notify_all();
                // The TUI asks where the cursor is and what the terminal is, and waits to hear.
                for (query, reply) in [("\x1b[6n", "\x1b[1;1R"), ("\x1b[c", "\x1b[?62c")] {
                    if memchr::memmem::find(&chunk[..count], query.as_bytes()).is_some() {
                        let _ = replies.lock().write_all(reply.as_bytes());
                    }
                }
            }
        });
        Self { child, master: pty.master, keyboard, screen }
    }

    /// Starts the TUI through route-codex, and waits until it is ready for a prompt.
    pub fn tui(world: &World, arguments: &[&str]) -> Self {
        let terminal = Self::start(world, &[&["route-codex"], arguments].concat());
        terminal.await_prompt();
        terminal
    }

    /// Waits until the TUI shows its footer, and so is ready for a prompt.
    #[track_caller]
    pub fn await_prompt(&self) {
        self.wait_until("the footer", |text| text.contains("/project") && text.to_lowercase().contains("gpt-"));
    }

    pub fn press(&self, keys: &str) {
        self.keyboard.lock().write_all(keys.as_bytes()).unwrap();
    }

    /// Presses keys until a menu has closed. A menu ignores keys for a moment after it opens, and shows no sign of when
    /// that ends.
    #[track_caller]
    pub fn choose(&self, menu: &str, keys: &str) {
        self.wait_for(menu);
        self.eventually("the menu takes the choice", || {
            self.press(keys);
            let mut parser = self.screen.0.lock();
            !self
                .screen
                .1
                .wait_while_for(&mut parser, |parser| flattened(parser).contains(menu), Duration::from_secs(1))
                .timed_out()
        });
    }

    /// Enters a line in the TUI. It is pasted, because the TUI takes an Enter that follows fast typing for a line
    /// break. For a `!` command, use [`Terminal::run`].
    #[track_caller]
    pub fn enter(&self, line: &str) {
        let shown = line.trim_start_matches('!');
        let before = self.text().matches(shown).count();
        self.press(&format!("\x1b[200~{line}\x1b[201~"));
        self.wait_until(line, |text| text.matches(shown).count() > before);
        self.press("\r");
    }

    /// Runs a shell command in the TUI, and waits until Codex has closed the turn that it opens for one. The command's
    /// output appears earlier than that, and Codex drops a prompt that is entered in between.
    #[track_caller]
    pub fn run(&self, world: &World, command: &str) {
        let before = closed_shell_turns(world);
        self.enter(&format!("!{command}"));
        self.eventually("the command's turn is closed", || closed_shell_turns(world) > before);
    }

    /// The screen as one line, with each run of whitespace as one space.
    pub fn text(&self) -> String {
        flattened(&self.screen.0.lock())
    }

    /// The screen row by row, as it is drawn.
    pub fn rows(&self) -> Vec<String> {
        let parser = self.screen.0.lock();
        parser.screen().rows(0, parser.screen().size().1.get()).map(|row| row.trim_end().to_owned()).collect()
    }

    pub fn is_on_alternate_screen(&self) -> bool {
        self.screen.0.lock().screen().alternate_screen()
    }

    /// Waits until this is in [`Terminal::text`].
    #[track_caller]
    pub fn wait_for(&self, wanted: &str) {
        self.wait_until(wanted, |text| text.contains(wanted));
    }

    /// Waits until the screen has so many of route-codex's lines after a turn, and Codex is idle.
    #[track_caller]
    pub fn wait_for_turns(&self, count: usize) {
        self.wait_until("the turn's end", |text| {
            text.matches("Router Compass:").count() >= count && !text.contains("to interrupt")
        });
    }

    /// Waits until a condition holds of [`Terminal::text`]. If it never does, the failure names `what` and shows the
    /// screen.
    #[track_caller]
    pub fn wait_until(&self, what: &str, holds: impl Fn(&str) -> bool) {
        let mut parser = self.screen.0.lock();
        let waited = self.screen.1.wait_while_for(&mut parser, |parser| !holds(&flattened(parser)), PATIENCE);
        assert!(!waited.timed_out(), "waited in vain for {what:?} on:\n{}", parser.screen().contents());
    }

    /// Polls until a condition holds that the screen does not show. If it never does, the failure names `what` and
    /// shows the screen, which usually tells why.
    #[track_caller]
    pub fn eventually(&self, what: &str, holds: impl FnMut() -> bool) {
        assert!(comes_to_hold(holds), "never happened: {what}, on:\n{}", self.rows().join("\n"));
    }

    /// Waits until the program has turned echo off, so that what is typed next is not shown.
    #[track_caller]
    pub fn wait_until_echo_is_off(&self) {
        self.eventually("echo is off", || {
            let flags = self.master.get_termios().unwrap().local_flags;
            flags.iter_names().all(|(name, _)| name != "ECHO")
        });
    }

    /// Waits for the program to end.
    pub fn exit_code(&mut self) -> u32 {
        let has_ended = comes_to_hold(|| self.child.try_wait().unwrap().is_some());
        assert!(has_ended, "the program never ended, on:\n{}", self.rows().join("\n"));
        self.child.wait().unwrap().exit_code()
    }

    /// Leaves the TUI by `/quit`, and expects it to succeed.
    #[track_caller]
    pub fn quit(&mut self) {
        self.enter("/quit");
        assert_eq!(self.exit_code(), 0, "{}", self.text());
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        if matches!(self.child.try_wait(), Ok(None)) {
            let _ = self.child.kill();
        }
    }
}

fn flattened(parser: &vt100::Parser) -> String {
    parser.screen().contents().split_whitespace().collect::<Vec<_>>().join(" ")
}

/// How many turns Codex has closed for `!` commands. Its logs are read, since the screen does not always tell.
fn closed_shell_turns(world: &World) -> usize {
    const COMMAND: &str = "<user_shell_command>";
    let sessions = world.path("codex/sessions");
    if !sessions.exists() {
        return 0;
    }
    let closed_in = |log: PathBuf| {
        let text = String::from_utf8_lossy(&std::fs::read(log).unwrap()).into_owned();
        text.split(COMMAND).skip(1).filter(|later| later.contains(r#""type":"task_complete""#)).count()
    };
    world.files_holding(&sessions, COMMAND).into_iter().map(closed_in).sum()
}
