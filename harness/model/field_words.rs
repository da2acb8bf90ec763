//! What a reader calls the fields that scenarios name by path.

use itertools::Itertools;

/// `properties.session_expiry` is the `Session Expiry Interval`. A path into JSON is the user's own, and stays.
pub fn field_words(path: &str) -> String {
    if let Some((outer, inner)) = path.split_once(".json.").or(path.strip_prefix("json.").map(|it| ("", it)))
    {
        return format!("{} field `{inner}`", field_words(outer)).trim_start().to_owned();
    }
    if let Some(inner) = path.strip_prefix("payload.").filter(|inner| *inner != "length") {
        return format!("payload field `{inner}`");
    }
    let parts = path.split('.').collect_vec();
    let words = parts.iter().enumerate().filter_map(|(at, part)| match *part {
        "properties" if at + 1 < parts.len() => None,
        "user" if at > 0 && parts[at - 1] == "properties" => Some("User Property".to_owned()),
        _ if let Ok(index) = part.parse::<u32>() => Some(format!("no. {}", u64::from(index) + 1)),
        _ => Some(known(part).map_or_else(|| part.replace('_', " "), str::to_owned)),
    });
    words.format(" ").to_string()
}

fn known(name: &str) -> Option<&'static str> {
    Some(match name {
        "type" => "outcome",
        "at" => "time",
        "id" => "packet id",
        "qos" => "QoS",
        "dup" => "DUP flag",
        "retain" => "retain flag",
        "clean" => "clean flag",
        "code" | "codes" => "reason code",
        "granted" => "granted QoS",
        "user" => "user name",
        "level" => "protocol level",
        "protocol" => "protocol name",
        "keepalive" => "keep-alive",
        "flags" => "header flags",
        "ack_flags" => "CONNACK flags",
        "trailing" => "surplus bytes",
        "filters" => "filter",
        "last" => "last packet",
        "poll_error" => "error from polling",
        "session_present" => "Session Present flag",
        "payload_format" => "Payload Format Indicator",
        "message_expiry" => "Message Expiry Interval",
        "session_expiry" => "Session Expiry Interval",
        "subscription_id" => "Subscription Identifier",
        "assigned_client_id" => "Assigned Client Identifier",
        "server_keepalive" => "Server Keep Alive",
        "auth_method" => "Authentication Method",
        "auth_data" => "Authentication Data",
        "response_info" => "Response Information",
        "maximum_qos" => "Maximum QoS",
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    #[rstest]
    #[case("will.properties.user", "will User Property")]
    #[case("user", "user name")]
    #[case("codes.1", "reason code no. 2")]
    #[case("properties.topic_alias", "topic alias")]
    #[case("payload.json.wifi.rssi", "payload field `wifi.rssi`")]
    #[case("payload.wifi_id", "payload field `wifi_id`")]
    #[case("payload.length", "payload length")]
    fn a_path_reads_as_words(#[case] path: &str, #[case] words: &str) {
        assert_eq!(super::field_words(path), words);
    }
}
