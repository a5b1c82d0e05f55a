//! Prints the events of a conversation.

use std::{
    io::{IsTerminal, Write, stdout},
    sync::Arc,
};

use hermes_adapter::Markdown;
use hermes_runtime::{ConversationEvents, Learning, ReplyText, TurnEvent, Unshown};
use parking_lot::{Mutex, MutexGuard};

use crate::cli::shared::console::{harmless, murmur, warn_user};

#[derive(Clone)]
pub(crate) struct Terminal {
    /// The events that come outside any request.
    events: ConversationEvents,
    printer: Arc<Mutex<Printer>>,
}

#[derive(Default)]
struct Printer {
    /// Whether nothing but answers is shown.
    is_quiet: bool,
    /// Text that turns out to be void cannot be taken back from a pipe, so only a terminal gets it early.
    streams: bool,
    /// A single answer on a terminal is printed whole, with its tables aligned and without the marks of Markdown.
    lays_out: bool,
    reply: ReplyText,
    /// Whether the last line holds a part of a reply.
    is_line_open: bool,
    has_failed: bool,
    /// What reviews have learnt. It is shown between prompts, so that it does not break into an answer.
    unreported: Vec<Learning>,
}

impl Terminal {
    pub(crate) fn new(events: ConversationEvents, is_quiet: bool, is_conversation: bool) -> Self {
        let is_read_by_person = !is_quiet && stdout().is_terminal();
        let printer = Printer {
            is_quiet,
            streams: is_read_by_person && is_conversation,
            lays_out: is_read_by_person && !is_conversation,
            ..Printer::default()
        };
        Self { events, printer: Arc::new(Mutex::new(printer)) }
    }

    /// Prints an event of a request.
    pub(crate) fn show(&self, event: TurnEvent) {
        self.caught_up().show(event);
    }

    /// Prints the events outside any request as they come. It never returns.
    pub(crate) async fn follow(self) {
        loop {
            self.events.ready().await;
            self.catch_up();
        }
    }

    pub(crate) fn catch_up(&self) {
        drop(self.caught_up());
    }

    /// What has been learnt since this was last called. `command` is how the reader calls `/skills`.
    pub(crate) fn take_reports(&self, command: &str) -> Vec<String> {
        self.caught_up().unreported.drain(..).map(|learning| learning.describe(command)).collect()
    }

    /// The printer, after the events that wait. They are taken under its lock, which keeps them in order.
    fn caught_up(&self) -> MutexGuard<'_, Printer> {
        let mut printer = self.printer.lock();
        while let Some(event) = self.events.try_next() {
            printer.show(event);
        }
        printer
    }
}

impl Printer {
    fn show(&mut self, event: TurnEvent) {
        match event {
            TurnEvent::Text(text) if self.streams => self.stream(&text),
            TurnEvent::Interim(text) => {
                let rest = self.reply.end_with_interim(text);
                write(&rest);
                if !self.is_line_open && !rest.is_empty() {
                    write("\n\n");
                }
            }
            TurnEvent::Restart => self.end_line(),
            TurnEvent::ToolEnded { .. } => {
                self.reply.abandon();
                self.report_call(event);
            }
            TurnEvent::TaskCall(_, event) => self.report_call(*event),
            TurnEvent::TaskMessage(body) => {
                self.break_line();
                write(&format!("{}\n", self.laid_out(body.plain())));
            }
            TurnEvent::Remark(text) => warn_user(text),
            TurnEvent::NoAnswer => {
                self.end_line();
                self.has_failed = true;
            }
            TurnEvent::Message(body) => self.print_message(body.plain()),
            TurnEvent::Learnt(learning) => self.unreported.push(learning),
            TurnEvent::Finished(_) => {
                self.end_line();
                self.reply = ReplyText::default();
                self.has_failed = false;
            }
            TurnEvent::Text(_) | TurnEvent::ToolCalled(_) | TurnEvent::ToolStarted(_) | TurnEvent::TaskEnded(_) => {}
            TurnEvent::Approval { .. } | TurnEvent::Question(..) => {}
        }
    }

    /// Prints a line for a call that has ended.
    fn report_call(&mut self, event: TurnEvent) {
        if let TurnEvent::ToolEnded { call, took, has_failed, .. } = event
            && !self.is_quiet
        {
            self.break_line();
            let mark = if has_failed { '✗' } else { '✓' };
            murmur(format_args!("{mark} {} ({:.1}s)", call.preview().trim_end(), took.as_secs_f32()));
        }
    }

    fn laid_out(&self, text: String) -> String {
        if self.lays_out { Markdown::parse(&text).plain() } else { text }
    }

    fn stream(&mut self, piece: &str) {
        let fresh = self.reply.add(piece);
        self.is_line_open |= !fresh.is_empty();
        write(&fresh);
    }

    /// Prints what has not been streamed of the message. The notice of a failure goes to standard error.
    fn print_message(&mut self, text: String) {
        let text = self.laid_out(text);
        if self.has_failed {
            return warn_user(text);
        }
        match self.reply.end_with_message(text) {
            Unshown::Rest(rest) => write(&format!("{rest}\n")),
            Unshown::Whole(text) => write(&format!("\n{text}\n")),
        }
        self.is_line_open = false;
    }

    /// Leaves a half-written reply as it is, and goes to a fresh line.
    fn end_line(&mut self) {
        self.reply.abandon();
        self.break_line();
    }

    /// Goes to a fresh line, on which the reply may go on.
    fn break_line(&mut self) {
        if std::mem::take(&mut self.is_line_open) {
            write("\n");
        }
    }
}

/// The model's text must not steer the terminal, so control characters are left out there.
fn write(text: &str) {
    let mut out = stdout();
    let text = if out.is_terminal() { harmless(text) } else { text.to_owned() };
    let _ = out.write_all(text.as_bytes()).and_then(|()| out.flush());
}
