//! Facing a device, a script plays the broker. It has no agent: it tells what the application must do, and asks
//! what only the application can see.

use itertools::Itertools;

use super::python::{self, StandIns};
use super::writer::{LinkState, Writer};
use super::{Written, unfit};
use crate::model::{Happening, Symptom};
use crate::scenario::Draft;
use crate::scenario::action::DeviceAction;
use crate::scenario::expectation::DeviceExpectation;
use crate::wire::{Kind, Value};

const BROKER: &str = "broker";

impl Writer<'_> {
    pub fn take_connection(&mut self) -> Written {
        let (link, seconds) = (self.values.actor(BROKER), self.seconds().unwrap_or("PATIENCE".into()));
        self.links.insert(BROKER.into(), LinkState::default());
        // The step's name and timers are for the CONNECT that follows.
        let own = (self.save.take(), std::mem::take(&mut self.options));
        self.observe(format!("{link} = accept({seconds})"))?;
        (self.save, self.options) = own;
        Ok(())
    }

    pub fn accept(&mut self, connack: &Draft) -> Written {
        self.take_connection()?;
        let link = self.link(BROKER)?;
        self.observe(format!("expect({link}, \"connect\")"))?;
        let (packet, code) = self.packet(BROKER, connack)?;
        let call = self.sending(BROKER, &packet.encode(), &code)?;
        self.line(call);
        if self.is_release() {
            self.line("Link.serving = True");
        }
        Ok(())
    }

    pub fn grant(&mut self, fields: &Value) -> Written {
        let (link, limit) = (self.link(BROKER)?, self.limit());
        let request = self.save.get_or_insert("came".into()).clone();
        self.observe(format!("due({link}, {{\"type\": lambda v: \"subscribe\" in v}}{limit})"))?;
        if fields.is_null() && self.options.split.is_none() {
            self.line(format!("acknowledge({link}, {request})"));
            return Ok(());
        }
        let mut answer = Draft::new(Kind::Suback, fields)?;
        if !answer.fields.contains_key("code") && !answer.fields.contains_key("codes") {
            return unfit(
                "its answer to a request takes its codes from the request and the rest from the step",
            );
        }
        let id = self.values.stand_ins.add(format!("{request}[\"id\"]"));
        answer.fields.entry("id".into()).or_insert(id);
        for (kind, head) in [
            (Kind::Suback, format!("if {request}[\"type\"] == \"subscribe\":")),
            (Kind::Unsuback, "else:".into()),
        ] {
            let (packet, code) = self.packet(BROKER, &Draft { kind, ..answer.clone() })?;
            let call = self.sending(BROKER, &packet.encode(), &code)?;
            self.line(head);
            self.line(format!("    {call}"));
        }
        Ok(())
    }

    /// The image that ships takes no commands.
    fn is_release(&self) -> bool {
        !self.recorded.timeline.iter().any(|event| matches!(event.what, Happening::Command { .. }))
    }

    fn tell(&mut self, what: String) -> Written {
        if StandIns::are_in(what.as_bytes()) {
            return unfit("what the application must do hangs on an answer");
        }
        self.line(format!("tell({})", python::text(&what)));
        self.steps.told.push(what.clone());
        self.asked = Some(what);
        Ok(())
    }

    fn request(&mut self, draft: &Draft, more: &str) -> Written {
        if self.is_release() {
            return match draft.kind {
                Kind::Connect if self.links.is_empty() => {
                    self.tell("start the firmware, with this broker".into())
                }
                Kind::Publish => self.tell("make the firmware publish, as the rig's stimulus does".into()),
                _ => Ok(()),
            };
        }
        let fields = self.with_defaults("device", draft).fields;
        let fields = fields
            .iter()
            .filter(|(_, value)| !value.is_null())
            .map(|(name, value)| Ok(format!(" {name}={}", self.values.stand_ins.value(name, value)?)));
        let fields = fields.collect::<Written<Vec<_>>>()?;
        let verb = match draft.kind {
            Kind::Connect => format!("connect to this broker by MQTT {}", self.case.version),
            Kind::Pingreq => "ping".into(),
            other => other.name().into(),
        };
        let with = if fields.is_empty() { "" } else { ", with" };
        self.tell(format!("have the application {verb}{more}{with}{}", fields.iter().format("")))
    }

    pub fn drive(&mut self, action: &DeviceAction, save: Option<&str>) -> Written {
        match action {
            DeviceAction::Expect(expectation) => {
                save.into_iter().for_each(|name| self.values.note_unseen(name));
                self.save_moment();
                return self.ask_about(expectation);
            }
            DeviceAction::Online(draft) => return self.online(draft),
            _ => self.save_moment(),
        }
        match action {
            DeviceAction::Request { draft, text, count } => {
                let times = count.map(|count| format!(" {count} times")).unwrap_or_default();
                self.request(
                    draft,
                    &format!("{times}{}", if *text { ", passing text, not bytes" } else { "" }),
                )
            }
            DeviceAction::App { .. } if self.is_release() => self.request(&Draft::plain(Kind::Connect), ""),
            DeviceAction::OnMessage(draft) => self.request(draft, " from its message callback, from now on"),
            DeviceAction::Status => Ok(()),
            DeviceAction::Console(line) => self.tell(format!("type on the device's console: {line}")),
            DeviceAction::Reset => self.tell("reset the device".into()),
            DeviceAction::Halt => self.tell("halt the device's processor".into()),
            DeviceAction::Start => self.tell("start the device".into()),
            _ => unfit("it needs the agent's camera application, or what the run learned by watching"),
        }
    }

    fn online(&mut self, connect: &Draft) -> Written {
        self.request(connect, "")?;
        self.accept(&Draft::plain(Kind::Connack))?;
        let link = self.link(BROKER)?;
        self.line("Link.serving = True");
        if self.is_release() {
            self.line(format!("stays_open({link}, 3)"));
        } else {
            let qos: u8 = if self.facts.has("qos2") { 2 } else { self.facts.has("qos1").into() };
            let subscribe = Draft::plain(Kind::Subscribe).with("filter", self.facts.device.member("topic"));
            self.request(&subscribe.with("qos", qos), "")?;
            self.aside(|writer| {
                let limit = writer.limit();
                writer.observe(format!("expect({link}, \"subscribe\"{limit})"))
            })?;
        }
        self.line(format!("{link}.inbox.clear()"));
        Ok(())
    }

    fn ask_about(&mut self, expectation: &DeviceExpectation) -> Written {
        let Some(finding) = self.failed else {
            // The step that follows must not come before the device has dealt with the one before.
            self.line("pause(0.2)");
            return Ok(());
        };
        if StandIns::are_in(expectation.to_string().as_bytes()) {
            return unfit("what the application should see hangs on an answer");
        }
        if matches!(finding.symptom, Symptom::LossNotReported | Symptom::CallDoesNotReturn { .. }) {
            let seconds = self.options.within.unwrap_or(self.steps.patience).as_secs_f64();
            self.line(format!("pause({seconds})"));
        }
        let question = python::text(&format!("We expect {expectation}. Is that what happened?"));
        self.judged(|writer| {
            writer.line(format!("if not confirm({question}):"));
            writer.line("    raise Wrong(\"the application saw something else\")");
            Ok(())
        })
    }
}
