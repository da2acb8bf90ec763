//! Reads an AsyncAPI document, of version 2 or 3. What cannot be judged is refused, or named as passed over.

use std::path::Path;

use itertools::Itertools;
use serde_json::{Value, json};

use super::address::{Address, PARAMETER, Span};
use super::document::{Files, check_keys, member, to_json};
use super::schema::{Gatherer, SchemaId};
use super::{
    Action, Channel, Contract, Encoding, MULTI_LEVEL, MessageTerms, Operation, Parameter, Part,
    PropertyTerms, WILL,
};
use crate::error::InputError;
use crate::input::yaml::{Content, Node};
use crate::model::text::some_of;
use crate::wire::property;

const DOCUMENT: &str = "asyncapi id info servers defaultContentType channels components tags externalDocs";
const NOTES: &str = "title summary description tags externalDocs";
const MESSAGE: &str = "payload headers contentType bindings traits schemaFormat correlationId name messageId \
    examples deprecated";

type Read<T> = Result<T, InputError>;

struct Reader<'a> {
    files: &'a Files,
    root: &'a Node,
    is_version_2: bool,
    schemas: Gatherer<'a>,
    messages: Vec<MessageTerms>,
    passed_over: Vec<String>,
}

impl Contract {
    pub fn read(path: &Path) -> Read<Self> {
        let files = Files::open(path)?;
        let root = files.root(path)?;
        let Some(version) = member(root, "asyncapi") else {
            let error = root.error("this is no AsyncAPI document: it has no `asyncapi` version");
            return Err(error.help("`mqtt-hil learn DIR` prints one"));
        };
        let is_version_2 = match version.text("`asyncapi`")? {
            text if text.starts_with("2.") || text.starts_with("3.") => text.starts_with("2."),
            text => {
                return Err(
                    version.error(format!("AsyncAPI {} is not supported; 2 and 3 are", text.escape_debug()))
                );
            }
        };
        check_keys(
            root,
            "the document",
            &format!("{DOCUMENT}{}", if is_version_2 { "" } else { " operations" }),
        )?;
        let (schemas, messages, passed_over) = (Gatherer::new(&files), Vec::new(), Vec::new());
        let mut reader = Reader { files: &files, root, is_version_2, schemas, messages, passed_over };
        let wills = reader.servers()?;
        let mut channels = reader.channels()?;
        if channels.is_empty() {
            return Err(root.error("the contract has no channel for MQTT"));
        }
        channels.extend(wills);
        let Reader { schemas, messages, passed_over, .. } = reader;
        Ok(Self { at: root.at.clone(), channels, messages, schemas: schemas.compile()?, passed_over })
    }
}

/// MQTT also runs over these, and documents name it so.
fn may_be_mqtt(server: &Node) -> bool {
    let protocol = member(server, "protocol").map(to_json);
    let protocol = protocol.as_ref().and_then(Value::as_str).unwrap_or("mqtt").to_lowercase();
    protocol.contains("mqtt") || ["ws", "wss", "tcp", "ssl", "tls"].contains(&protocol.as_str())
}

fn is_marked(node: &Node, key: &str) -> bool {
    member(node, key).is_some_and(|value| to_json(value) == true)
}

/// The first of an object and its traits that has the key.
fn first<'a>(layers: &[&'a Node], key: &str) -> Option<&'a Node> {
    layers.iter().find_map(|layer| member(layer, key))
}

impl<'a> Reader<'a> {
    /// Returns a channel for each will that a server's binding describes.
    fn servers(&mut self) -> Read<Vec<Channel>> {
        let servers = self.files.named(self.root, "servers")?;
        if let Some((_, server)) = servers.first().filter(|_| !servers.iter().any(|it| may_be_mqtt(it.1))) {
            let protocol = member(server, "protocol").unwrap_or(server);
            return Err(protocol.error(format!(
                "the protocol {} is not supported: no server speaks MQTT",
                to_json(protocol)
            )));
        }
        let mut wills = Vec::new();
        for (name, server) in servers {
            let of_connection = "clientId cleanSession keepAlive sessionExpiryInterval maximumPacketSize";
            let bindings = self.bindings(&[server], &format!("lastWill {of_connection}"))?;
            let said = of_connection.split(' ').filter(|key| first(&bindings, key).is_some()).join(", ");
            if !said.is_empty() {
                self.passed_over.push(format!("{said} of the server {name}"));
            }
            if let Some(will) = first(&bindings, "lastWill") {
                check_keys(will, "`lastWill`", "topic qos message retain")?;
                let topic = member(will, "topic").ok_or_else(|| will.error("`lastWill` has no `topic`"))?;
                let mut operation = self.delivery(Action::Will, &[will])?;
                if let Some(message) = member(will, "message") {
                    let payload =
                        Some(self.schemas.add_made(message, json!({ "const": message.text("`message`")? })));
                    let (at, headers, properties) = (message.at.clone(), Vec::new(), Vec::new());
                    operation.messages.push(self.messages.len());
                    self.messages.push(MessageTerms {
                        at,
                        encoding: Encoding::Text,
                        payload,
                        headers,
                        properties,
                    });
                }
                let address = Address::new(topic.text("`topic`")?, |_| Span::Level);
                let address = address.map_err(|error| error.located(&topic.at))?;
                wills.push(Channel { address, parameters: Vec::new(), operations: vec![operation] });
            }
        }
        Ok(wills)
    }

    fn channels(&mut self) -> Read<Vec<Channel>> {
        let listed = self.files.named(self.root, "channels")?;
        let mut operations = Vec::new();
        for (name, operation) in self.files.named(self.root, "operations")? {
            check_keys(
                operation,
                "an operation",
                &format!("action channel messages bindings traits reply security {NOTES}"),
            )?;
            let channel = self.files.get(operation, "channel")?;
            let channel = channel.filter(|channel| listed.iter().any(|(_, it)| std::ptr::eq(*it, *channel)));
            let lost = || {
                operation
                    .error(format!("the operation `{name}` needs `channel`, a `$ref` to one of `channels`"))
            };
            operations.push((channel.ok_or_else(lost)?, operation));
        }
        let (mut channels, mut foreign) = (Vec::new(), Vec::new());
        for (name, node) in listed {
            let own = if self.is_version_2 { "publish subscribe deprecated" } else { "address messages" };
            check_keys(node, "a channel", &format!("{own} parameters servers bindings {NOTES}"))?;
            if self.is_for_mqtt(node)? {
                let own = operations.iter().filter(|(channel, _)| std::ptr::eq(*channel, node));
                channels.push(self.channel(name, node, own.map(|(_, operation)| *operation).collect())?);
            } else {
                foreign.push(name);
            }
        }
        if !foreign.is_empty() {
            self.passed_over.push(format!("the channels of other protocols ({})", some_of(&foreign, 5)));
        }
        Ok(channels)
    }

    fn is_for_mqtt(&self, channel: &'a Node) -> Read<bool> {
        let known = self.files.named(self.root, "servers")?;
        let by_name = |server: &'a Node| {
            known.iter().find(|(name, _)| to_json(server) == *name).map_or(server, |it| it.1)
        };
        let servers = self.files.listed(channel, "servers")?;
        Ok(servers.is_empty() || servers.into_iter().map(by_name).any(may_be_mqtt))
    }

    fn channel(&mut self, name: &str, node: &'a Node, operations: Vec<&'a Node>) -> Read<Channel> {
        self.bindings(&[node], "")?;
        let text = match member(node, "address") {
            _ if self.is_version_2 => name,
            Some(address) => address.text("`address`")?,
            None => {
                let error = node.error(format!("a channel without an `address` is not supported: `{name}`"));
                return Err(error.help("give its topic, with a {parameter} for each part that varies"));
            }
        };
        let described = self.files.named(node, "parameters")?;
        let mut parameters = Vec::new();
        for (name, parameter) in &described {
            if !PARAMETER.captures_iter(text).any(|found| found[1] == **name) {
                return Err(parameter.error(format!("the address `{text}` has no parameter `{name}`")));
            }
            parameters.push(self.parameter(name, parameter)?);
        }
        let span = |name: &str| match described.iter().find(|(known, _)| *known == name) {
            Some((_, parameter)) if is_marked(parameter, MULTI_LEVEL) => Span::Rest,
            Some((_, parameter)) if let Some(values) = member(parameter, "enum") => {
                Span::OneOf(values.items().iter().flat_map(|value| value.text("")).map(Into::into).collect())
            }
            _ => Span::Level,
        };
        let address = Address::new(text, span).map_err(|error| error.located(&node.at))?;
        let operations =
            if self.is_version_2 { self.operations_2(node)? } else { self.operations_3(node, operations)? };
        Ok(Channel { address, parameters, operations })
    }

    fn parameter(&mut self, name: &str, node: &'a Node) -> Read<Parameter> {
        check_keys(node, "a parameter", "enum default examples description location schema")?;
        let location = member(node, "location").map(|location| {
            let (source, pointer) = location.text("`location`")?.split_once('#').unwrap_or_default();
            match source {
                "$message.payload" => Ok((Part::Payload, pointer.to_owned())),
                "$message.header" => Ok((Part::Headers, pointer.to_owned())),
                _ => Err(location
                    .error("this `location` is not supported")
                    .help("write $message.payload#/FIELD")),
            }
        });
        let schema = member(node, "schema").map(|schema| self.schemas.add(schema));
        Ok(Parameter { name: name.into(), at: node.at.clone(), schema, location: location.transpose()? })
    }

    fn operations_3(&mut self, channel: &'a Node, nodes: Vec<&'a Node>) -> Read<Vec<Operation>> {
        let offered =
            self.files.named(channel, "messages")?.into_iter().map(|(_, message)| message).collect_vec();
        let mut operations = Vec::new();
        for node in nodes {
            let action = match member(node, "action").map(|action| action.text("`action`")).transpose()? {
                Some("send") => Action::Send,
                Some("receive") => Action::Receive,
                _ => return Err(node.error("an operation's `action` must be `send` or `receive`")),
            };
            let own = self.files.listed(node, "messages")?;
            operations.push(self.operation(action, node, if own.is_empty() { &offered } else { &own })?);
            // A reply on the same channel goes the other way.
            if let Some(reply) = self.files.get(node, "reply")?
                && self.files.get(reply, "channel")?.is_some_and(|other| std::ptr::eq(other, channel))
            {
                let own = self.files.listed(reply, "messages")?;
                let back = if action == Action::Send { Action::Receive } else { Action::Send };
                operations.push(self.operation(back, reply, if own.is_empty() { &offered } else { &own })?);
            }
        }
        if operations.is_empty() {
            operations.push(self.operation(Action::Send, channel, &offered)?);
        }
        Ok(operations)
    }

    /// Version 2 names an operation by what the others do: they subscribe to what the application sends.
    fn operations_2(&mut self, channel: &'a Node) -> Read<Vec<Operation>> {
        let mut operations = Vec::new();
        for (key, action) in [("subscribe", Action::Send), ("publish", Action::Receive)] {
            let Some(node) = self.files.get(channel, key)? else { continue };
            check_keys(
                node,
                "an operation",
                &format!("message bindings traits operationId security {NOTES}"),
            )?;
            let messages = match self.files.get(node, "message")? {
                Some(message) if member(message, "oneOf").is_some() => self.files.listed(message, "oneOf")?,
                message => Vec::from_iter(message),
            };
            operations.push(self.operation(action, node, &messages)?);
        }
        if operations.is_empty() {
            operations.push(self.delivery(Action::Send, &[])?);
        }
        Ok(operations)
    }

    fn operation(&mut self, action: Action, node: &'a Node, messages: &[&'a Node]) -> Read<Operation> {
        let layers = self.with_traits(node, "an operation's trait", "bindings operationId security")?;
        let bindings = self.bindings(&layers, "qos retain messageExpiryInterval")?;
        let mut operation =
            self.delivery(if is_marked(node, WILL) { Action::Will } else { action }, &bindings)?;
        operation.properties =
            self.properties(&bindings, &[("messageExpiryInterval", property::MESSAGE_EXPIRY)])?;
        for message in messages {
            let terms = self.message(message)?;
            operation.messages.push(self.messages.len());
            self.messages.push(terms);
        }
        Ok(operation)
    }

    fn delivery(&self, action: Action, bindings: &[&Node]) -> Read<Operation> {
        let qos = first(bindings, "qos").map(|node| match to_json(node).as_u64() {
            Some(qos @ 0..=2) => Ok((qos as u8, node.at.clone())),
            _ => Err(node.error("`qos` must be the number 0, 1 or 2")),
        });
        let retain = first(bindings, "retain").map(|node| {
            let retain = to_json(node).as_bool().ok_or_else(|| node.error("`retain` must be true or false"));
            retain.map(|retain| (retain, node.at.clone()))
        });
        let (qos, retain) = (qos.transpose()?, retain.transpose()?);
        Ok(Operation { action, qos, retain, properties: Vec::new(), messages: Vec::new() })
    }

    fn message(&mut self, node: &'a Node) -> Read<MessageTerms> {
        check_keys(node, "a message", &format!("{MESSAGE} {NOTES}"))?;
        let layers = self.with_traits(node, "a message's trait", MESSAGE)?;
        let known = [
            ("payloadFormatIndicator", property::PAYLOAD_FORMAT),
            ("contentType", property::CONTENT_TYPE),
            ("responseTopic", property::RESPONSE_TOPIC),
            ("correlationData", property::CORRELATION_DATA),
        ];
        let bindings = self.bindings(&layers, &known.iter().map(|(key, _)| key).join(" "))?;
        first(&layers, "schemaFormat").map(check_format).transpose()?;
        let payload = first(&layers, "payload").map(|payload| self.schema(payload)).transpose()?;
        let headers = layers.iter().filter_map(|layer| member(layer, "headers"));
        let headers: Vec<_> =
            headers.map(|headers| Ok::<_, InputError>(self.schema(headers)?.0)).try_collect()?;
        let content_type = first(&layers, "contentType").or(first(&bindings, "contentType"));
        let content_type = content_type.or(member(self.root, "defaultContentType"));
        Ok(MessageTerms {
            at: node.at.clone(),
            encoding: payload.map_or(Ok(Encoding::Bytes), |(_, schema)| encoding(content_type, schema))?,
            payload: payload.map(|(id, _)| id),
            headers,
            properties: self.properties(&bindings, &known)?,
        })
    }

    /// Returns also the schema as it is written, at the end of any `$ref`.
    fn schema(&mut self, node: &'a Node) -> Read<(SchemaId, &'a Node)> {
        let mut schema = self.files.resolve(node)?;
        if let Some(inner) = member(schema, "schema") {
            check_keys(schema, "a schema with a format", "schema schemaFormat")?;
            member(schema, "schemaFormat").map(check_format).transpose()?;
            schema = self.files.resolve(inner)?;
        }
        Ok((self.schemas.add(schema), schema))
    }

    fn properties(&mut self, bindings: &[&'a Node], known: &[(&str, u8)]) -> Read<Vec<PropertyTerms>> {
        let mut properties = Vec::new();
        for (node, id) in known.iter().filter_map(|(key, id)| Some((first(bindings, key)?, *id))) {
            let is_required = !matches!(node.content, Content::Map(_));
            let schema = match to_json(node) {
                _ if !is_required => self.schema(node)?.0,
                Value::String(topic) if id == property::RESPONSE_TOPIC => {
                    let pattern =
                        PARAMETER.split(&topic).map(regex::escape).join("[^/]+").replace(r"\-", "-");
                    self.schemas.add_made(node, json!({ "pattern": format!("^{pattern}$") }))
                }
                value => self.schemas.add_made(node, json!({ "const": value })),
            };
            properties.push(PropertyTerms { id, schema, at: node.at.clone(), is_required });
        }
        Ok(properties)
    }

    /// The object and its traits, the one that prevails first.
    fn with_traits(&self, node: &'a Node, what: &str, keys: &str) -> Read<Vec<&'a Node>> {
        let mut layers = self.files.listed(node, "traits")?;
        layers.iter().try_for_each(|layer| check_keys(layer, what, &format!("{keys} {NOTES}")))?;
        layers.insert(if self.is_version_2 { 0 } else { layers.len() }, node);
        layers.reverse();
        Ok(layers)
    }

    /// The MQTT bindings of these objects. Those of other protocols say nothing of MQTT.
    fn bindings(&self, layers: &[&'a Node], keys: &str) -> Read<Vec<&'a Node>> {
        let mut found = Vec::new();
        for layer in layers {
            for (protocol, binding) in self.files.named(layer, "bindings")? {
                if ["mqtt", "mqtt5"].contains(&protocol) {
                    check_keys(binding, "this MQTT binding", format!("{keys} bindingVersion").trim())?;
                    found.push(binding);
                } else if protocol.to_lowercase().contains("mqt") || keys.split(' ').contains(&protocol) {
                    let error =
                        binding.error(format!("the binding `{}` is not supported", protocol.escape_debug()));
                    return Err(error.help("write bindings: { mqtt: { … } }"));
                }
            }
        }
        Ok(found)
    }
}

fn check_format(format: &Node) -> Read<()> {
    let name = format.text("`schemaFormat`")?;
    let kinds = ["application/vnd.aai.asyncapi", "application/schema+", "application/vnd.oai.openapi"];
    if kinds.iter().any(|kind| name.starts_with(kind)) {
        return Ok(());
    }
    let error = format.error(format!("the `schemaFormat` {} is not supported", name.escape_debug()));
    Err(error.help("payloads are judged by JSON Schema; without a `payload`, any will do"))
}

fn encoding(content_type: Option<&Node>, schema: &Node) -> Read<Encoding> {
    let keyword = |key| member(schema, key).map(to_json).unwrap_or_default();
    let is_string = keyword("type").to_string().contains("string")
        || keyword("type").is_null() && (keyword("enum")[0].is_string() || keyword("const").is_string());
    let name = content_type.map(|node| node.text("a content type")).transpose()?.map(str::to_lowercase);
    let has_alternatives = ["oneOf", "anyOf"].iter().any(|key| member(schema, key).is_some());
    match (name.as_deref(), content_type) {
        _ if keyword("format") == "binary" => Ok(Encoding::Bytes),
        (Some(name), _) if name.contains("json") => {
            Ok(if is_string { Encoding::JsonOrWord } else { Encoding::Json })
        }
        (Some(name), _) if name.starts_with("text/") && (is_string || !name.contains("xml")) => {
            Ok(Encoding::Text)
        }
        (Some(_), _) if is_string => Ok(Encoding::Bytes),
        (Some(name), Some(node)) => {
            let error =
                node.error(format!("a schema for the content type {} is not supported", name.escape_debug()));
            Err(error
                .help("JSON and text are decoded; for other bytes write { type: string, format: binary }"))
        }
        _ => Ok(if is_string || has_alternatives { Encoding::Text } else { Encoding::Json }),
    }
}
