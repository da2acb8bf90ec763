//! What an actor sends and does to its connection, as lines of Python.

use itertools::Itertools;

use super::writer::{LinkState, Writer};
use super::{Written, python, unfit};
use crate::model::{Finding, Symptom};
use crate::scenario::action::{Action, Fault, Rejection};
use crate::scenario::{Draft, Matcher, Outgoing, Pattern, Split};
use crate::wire::{self, Body, Kind, Packet, Value};

const NEEDS_WEBSOCKET: &str = "it needs a WebSocket listener, and a script is given one port, for plain MQTT";

impl Writer<'_> {
    pub fn act(&mut self, actor: &str, action: &Action) -> Written {
        match action {
            Action::Open { websocket: true } | Action::Send { text_frame: true, .. } => {
                unfit(NEEDS_WEBSOCKET)
            }
            Action::Open { .. } => {
                self.save_moment();
                self.open(actor);
                Ok(())
            }
            Action::Connect(draft) => self.connect(actor, draft),
            Action::Send { packets, .. } => self.send(actor, packets),
            Action::Exchange(draft) => self.exchange(actor, draft),
            Action::Disconnect(draft) => {
                self.save_moment();
                let (link, (_, packet)) = (self.link(actor)?, self.packet(actor, draft)?);
                self.line(format!("leave({link}, {packet})"));
                Ok(())
            }
            Action::Reject(rejection) => self.reject(actor, rejection),
            Action::Fault(fault) => self.inflict(actor, fault),
            Action::Expect(expectation) => self.expect(actor, expectation),
            Action::Receive(receipt) => self.receive(actor, receipt),
            Action::Await(pattern) => self.await_match(actor, pattern),
            Action::Collect(pattern, until) => self.collect(actor, pattern, until),
            Action::Accept(draft) => self.accept(draft),
            Action::Grant(fields) => self.grant(fields),
            _ => unfit("it has a step that only the harness can take, such as one about TLS"),
        }
    }

    /// For a step that sees nothing.
    pub fn save_moment(&mut self) {
        if let Some(variable) = self.save.take() {
            self.line(format!("{variable} = {{\"at\": now()}}"));
        }
    }

    /// Writes a part of a step to which the step's own options, name and finding do not apply.
    pub fn aside(&mut self, part: impl FnOnce(&mut Self) -> Written) -> Written {
        let own = (std::mem::take(&mut self.options), self.save.take(), self.failed.take());
        part(self)?;
        (self.options, self.save, self.failed) = own;
        Ok(())
    }

    /// The variable of the actor's connection. The broker waits for the device's first.
    pub fn link(&mut self, actor: &str) -> Written<String> {
        match self.links.contains_key(actor) {
            true => {}
            false if self.faces_device() => self.aside(Self::take_connection)?,
            false => return unfit(format!("{actor} acts in it before it has connected")),
        }
        Ok(self.values.actor(actor))
    }

    pub fn state(&mut self, actor: &str) -> &mut LinkState {
        self.links.entry(actor.to_owned()).or_default()
    }

    fn open(&mut self, actor: &str) {
        let link = self.values.actor(actor);
        self.links.insert(actor.to_owned(), LinkState::default());
        self.line(format!("{link} = Link({}, dial())", python::text(actor)));
    }

    /// The call that writes these bytes, cut as the step's `split` says.
    pub fn sending(&mut self, actor: &str, bytes: &[u8], code: &str) -> Written<String> {
        let link = self.link(actor)?;
        let mut framer = wire::Framer::new(usize::MAX);
        framer.push(bytes);
        while let Ok(Some(_)) = framer.next_frame() {}
        let state = self.state(actor);
        state.has_written = true;
        state.is_out_of_step |= !framer.pending().is_empty();
        let cuts = match &self.options.split {
            None => return Ok(format!("send({link}, {code})")),
            Some(Split::Every(size)) => format!("range({size}, {}, {size})", bytes.len()),
            Some(Split::At(offsets)) => {
                format!("[{}]", offsets.iter().filter(|at| (1..bytes.len()).contains(at)).sorted().join(", "))
            }
        };
        let gap = self.options.gap.map_or(0.01, |gap| gap.as_secs_f64());
        Ok(format!("send({link}, {code}, cuts={cuts}, gap={gap})"))
    }

    fn send(&mut self, actor: &str, packets: &[Outgoing]) -> Written {
        self.link(actor)?;
        let each: Vec<_> = packets.iter().map(|packet| self.outgoing(actor, packet)).try_collect()?;
        let (bytes, codes): (Vec<_>, Vec<_>) = each.into_iter().unzip();
        let call = self.sending(actor, &bytes.concat(), &codes.join(" + "))?;
        match self.save.take() {
            Some(variable) if codes.len() > 1 => {
                self.line(call);
                self.line(format!("{variable} = [parse(sent) for sent in [{}]]", codes.join(", ")));
            }
            Some(variable) => self.line(format!("{variable} = {call}")),
            None => self.line(call),
        }
        Ok(())
    }

    pub fn connect(&mut self, actor: &str, draft: &Draft) -> Written {
        if self.links.get(actor).is_none_or(|state| state.has_written) {
            self.open(actor);
        }
        let (link, (packet, code)) = (self.link(actor)?, self.packet(actor, draft)?);
        let call = self.sending(actor, &packet.encode(), &code)?;
        self.line(call);
        let answer = self.options.answer.clone().unwrap_or_default();
        let mut connack = Pattern::new(Kind::Connack, &answer, self.case.version)?;
        if !connack.fields.iter().any(|(name, _)| name == "code") {
            connack = connack.with("code", 0u8);
        }
        let fields = self.values.stand_ins.fields(&connack.fields)?;
        let limit = self.limit();
        self.observe(format!("expect({link}, \"connack\", {fields}{limit})"))
    }

    pub fn exchange(&mut self, actor: &str, draft: &Draft) -> Written {
        let (link, (packet, code)) = (self.link(actor)?, self.packet(actor, draft)?);
        let call = self.sending(actor, &packet.encode(), &code)?;
        let Some(success) = success(&packet, self.case.version) else {
            let save = self.save.take().map(|variable| variable + " = ").unwrap_or_default();
            self.line(save + &call);
            return Ok(());
        };
        let answer = self.options.answer.as_ref().map(|it| Pattern::new(success.kind, it, self.case.version));
        let Pattern { kind, fields } = answer.transpose()?.unwrap_or(success);
        let (kind, fields) = (python::text(kind.name()), self.values.stand_ins.fields(&fields)?);
        self.line(format!("sent = {call}"));
        let limit = self.limit();
        self.observe(format!("exchange({link}, sent, {kind}, {fields}{limit})"))
    }

    fn reject(&mut self, actor: &str, Rejection { twin, bad, .. }: &Rejection) -> Written {
        self.line("# First a valid twin of the bad packet, to show that this one is served.");
        self.aside(|writer| {
            if twin.kind != Kind::Connect || writer.faces_device() {
                writer.exchange(actor, twin)?;
                return writer.show_working(actor);
            }
            writer.connect(actor, twin)?;
            writer.show_working(actor)?;
            let link = writer.link(actor)?;
            writer.line(format!("leave({link})"));
            writer.open(actor);
            Ok(())
        })?;
        self.line("# The bad packet must end the connection.");
        let (link, (bytes, code)) = (self.link(actor)?, self.outgoing(actor, bad)?);
        let call = self.sending(actor, &bytes, &code)?;
        let can_ping = !self.faces_device() && !self.state(actor).is_out_of_step;
        let is_connect = bytes.first().is_some_and(|&first| Kind::of_first_byte(first) == Kind::Connect);
        if self.was_acknowledged() {
            self.line(format!("{link}.inbox.clear()"));
        } else if can_ping && self.options.split.is_none() && !(is_connect && twin.kind == Kind::Connect) {
            let limit = self.limit();
            return self.observe(format!("rejects({link}, {code}{limit})"));
        }
        self.line(call);
        if self.failed.is_some() && is_connect && twin.kind == Kind::Connect {
            let accepts = "{\"type\": \"connack\", \"code\": 0}";
            self.block("with fault(Wrong):".into(), |writer| {
                writer.line(format!("absent({link}, {accepts}, PATIENCE)"));
                Ok(())
            })?;
        }
        self.expect_close(&link)
    }

    pub fn was_acknowledged(&self) -> bool {
        self.failed.is_some_and(|finding| finding.symptom == Symptom::BadPacketAcknowledged)
    }

    pub fn show_working(&mut self, actor: &str) -> Written {
        let link = self.link(actor)?;
        match self.faces_device() {
            true => self.line(format!("stays_open({link}, 0.5)")),
            false if self.state(actor).is_out_of_step => {}
            false => self.line(format!("ping({link})")),
        }
        Ok(())
    }

    fn inflict(&mut self, actor: &str, fault: &Fault) -> Written {
        self.save_moment();
        // How the broker answers holds for the device's later connections too.
        let is_policy = matches!(fault, Fault::Serve(_) | Fault::Withhold(_) | Fault::Resume);
        let owner = if is_policy && self.faces_device() { "Link".into() } else { self.link(actor)? };
        match fault {
            Fault::Reset => self.line(format!("reset({owner})")),
            Fault::Close => self.line(format!("hang_up({owner})")),
            Fault::Mute => self.line(format!("{owner}.muted = True")),
            Fault::Stall => self.line(format!("{owner}.stalled = True")),
            Fault::Serve(on) => {
                self.line(format!("{owner}.serving = {}", if *on { "True" } else { "False" }));
                self.line("pause(0)");
            }
            Fault::Withhold(kinds) => {
                let kinds = kinds.iter().map(|kind| python::text(kind.name()) + ",").join(" ");
                self.line(format!("{owner}.withheld += ({kinds})"));
            }
            Fault::Resume => {
                self.line(format!("{owner}.withheld = ()"));
                if self.links.contains_key(actor) {
                    let link = self.link(actor)?;
                    self.line(format!("{link}.muted = {link}.stalled = False"));
                }
            }
            _ => return unfit("it slows a connection or hides the broker, which a script does not do alike"),
        }
        Ok(())
    }

    pub fn look_for_life(&mut self, finding: &Finding) -> Written {
        self.line(python::comment(&format!("THE FAULT: {}; {}", finding.symptom, finding.seen)));
        if self.faces_device() {
            let question =
                python::text(&format!("In the recorded run: {}. Does that show now?", finding.symptom));
            self.line(format!("if confirm({question}):"));
            self.line("    finish(1, \"THE FAULT SHOWS\")");
            return Ok(());
        }
        self.line("pause(1)");
        self.block("with fault(Missing, OSError):".into(), |writer| writer.greet_and_leave())
    }

    /// Shows that the broker takes a new client.
    pub fn greet_and_leave(&mut self) -> Written {
        (self.options, self.save, self.failed) = Default::default();
        self.links.remove("control");
        self.connect("control", &Draft::plain(Kind::Connect))?;
        let link = self.link("control")?;
        self.line(format!("leave({link})"));
        Ok(())
    }
}

/// The acknowledgement that grants all that the packet asks, if anything answers it.
fn success(packet: &Packet, version: wire::Version) -> Option<Pattern> {
    let kind = match (packet.kind, packet.qos()) {
        (Kind::Publish, 1) => Kind::Puback,
        (Kind::Publish, 2) => Kind::Pubrec,
        (Kind::Pubrec, _) if packet.code.unwrap_or(0) < 0x80 => Kind::Pubrel,
        (Kind::Pubrel, _) => Kind::Pubcomp,
        (Kind::Subscribe, _) => Kind::Suback,
        (Kind::Unsubscribe, _) => Kind::Unsuback,
        (Kind::Pingreq, _) => Kind::Pingresp,
        _ => return None,
    };
    let (name, matcher) = match &packet.body {
        Body::Subscribe(each) => {
            ("codes", Matcher::Equals(Value::List(each.iter().map(|one| one.qos().min(2).into()).collect())))
        }
        _ if version == wire::Version::V311 || kind == Kind::Pingresp => return Some(Pattern::any(kind)),
        Body::Unsubscribe(each) => ("codes", Matcher::Items(vec![Matcher::Max(127.0); each.len()])),
        _ => ("code", Matcher::Max(127.0)),
    };
    Some(Pattern { kind, fields: vec![(name.into(), matcher)] })
}
