// Adapter for PubSubClient 2.8, as a sketch for an ESP32 or another Arduino with <WiFi.h>.
//
// Copy firmware/c/hil_agent.* and firmware/adapters/hil_strings.h beside it, and put your network's name and key in a
// file network.h, as WIFI_SSID and WIFI_KEY.

#include <PubSubClient.h>
#include <WiFi.h>

#include "hil_strings.h"
#include "network.h"

const size_t MAX_STRING = 255, MAX_PAYLOAD = 4096;

hil_agent agent;
char kept[1024];
WiFiClient connection;
PubSubClient *client;
bool online;

void on_message(char *topic, uint8_t *payload, unsigned int length) {
    hil_begin(&agent, HIL_EVENT, "message");
    hil_put_text(&agent, "topic", topic);
    hil_put(&agent, "payload", payload, length);
    hil_end(&agent);
}

uint32_t number(const hil_command *command, const char *key) {
    return hil_number(hil_find(command, key));
}

// The client's calls say only that they failed. If the connection is still there, it was for their arguments.
void answer(const hil_command *command, bool succeeded) {
    online = client && client->connected();
    if (succeeded) hil_ok(&agent, command->sequence);
    else hil_error(&agent, command->sequence, online ? "invalid" : "lost", NULL);
}

void do_reset() {
    connection.stop();
    delete client;
    client = new PubSubClient(connection);
    client->setCallback(on_message).setSocketTimeout(3).setBufferSize(MAX_PAYLOAD + MAX_STRING + 16);
    online = false;
}

void do_connect(const hil_command *command) {
    static char host[MAX_STRING + 1], id[sizeof host], user[sizeof id], password[sizeof id];
    static char topic[sizeof id], will[sizeof id];
    if (client->connected()) client->disconnect();
    client->setServer(hil_string(command, "host", host, sizeof host), number(command, "port"));
    client->setKeepAlive(number(command, "keepalive"));
    online = client->connect(hil_string(command, "client_id", id, sizeof id),
                             hil_string(command, "user", user, sizeof user),
                             hil_string(command, "password", password, sizeof password),
                             hil_string(command, "will_topic", topic, sizeof topic), number(command, "will_qos"),
                             number(command, "will_retain"), hil_string(command, "will_payload", will, sizeof will),
                             number(command, "clean"));
    if (client->state() <= MQTT_CONNECTED) return answer(command, online);
    hil_begin(&agent, command->sequence, "error");
    hil_put_text(&agent, "kind", "refused");
    hil_put_number(&agent, "code", client->state());
    hil_end(&agent);
}

bool publish(const hil_command *command) {
    static char topic[MAX_STRING + 1];
    static uint8_t payload[MAX_PAYLOAD];
    size_t length = hil_read(hil_find(command, "payload"), 0, payload, sizeof payload);
    hil_string(command, "topic", topic, sizeof topic);
    for (uint32_t left = hil_find(command, "count") ? number(command, "count") : 1; left > 0; left--) {
        if (!client->publish(topic, payload, length, number(command, "retain"))) return false;
    }
    return true;
}

void do_hello(const hil_command *command) {
    hil_begin(&agent, command->sequence, "ok");
    hil_put_number(&agent, "agent", 1);
    hil_put_text(&agent, "client", "PubSubClient");
    hil_put_text(&agent, "mqtt", "3.1.1");
    hil_put_text(&agent, "caps", "qos1,will,login,keepalive,session,auto_ping,unsubscribe,text,binary");
    hil_put_number(&agent, "publish_qos", 0);
    hil_put_number(&agent, "max_payload", MAX_PAYLOAD);
    hil_put_number(&agent, "max_incoming", MAX_PAYLOAD);
    hil_put_number(&agent, "max_string", MAX_STRING);
    hil_put_text(&agent, "adds", "calls loop between commands, and disconnect before it connects again");
    hil_put_text(&agent, "adds", "sets a socket timeout of 3 s and a buffer of 4,367 bytes");
    hil_end(&agent);
}

void handle(hil_agent *, const hil_command *command) {
    char text[MAX_STRING + 1];
    if (hil_refuse_unfit(&agent, command, MAX_STRING, MAX_PAYLOAD, " payload ")) return;
    if (hil_is(command, "hello")) {
        do_hello(command);
    } else if (hil_is(command, "status")) {
        hil_begin(&agent, command->sequence, "ok");
        hil_put_number(&agent, "network", WiFi.status() == WL_CONNECTED);
        hil_put_text(&agent, "address", WiFi.localIP().toString().c_str());
        hil_end(&agent);
    } else if (hil_is(command, "dial")) {
        WiFiClient trial;
        bool reached = trial.connect(hil_string(command, "host", text, sizeof text), number(command, "port"));
        trial.stop();
        if (reached) hil_ok(&agent, command->sequence);
        else hil_error(&agent, command->sequence, "lost", "cannot connect");
    } else if (hil_is(command, "reset")) {
        do_reset();
        answer(command, true);
    } else if (hil_is(command, "connect") && !number(command, "tls")) {
        do_connect(command);
    } else if (hil_is(command, "publish") && !number(command, "qos")) {
        answer(command, publish(command));
    } else if (hil_is(command, "subscribe")) {
        answer(command, client->subscribe(hil_string(command, "filter", text, sizeof text), number(command, "qos")));
    } else if (hil_is(command, "unsubscribe")) {
        answer(command, client->unsubscribe(hil_string(command, "filter", text, sizeof text)));
    } else if (hil_is(command, "disconnect")) {
        client->disconnect();
        answer(command, true);
    } else {
        hil_error(&agent, command->sequence, "unsupported", NULL);
    }
}

void write_out(hil_agent *, const char *text, size_t length) {
    Serial.write((const uint8_t *)text, length);
}

void setup() {
#if defined(ESP32) || defined(ESP8266)
    // A whole command must fit while the client blocks.
    Serial.setRxBufferSize(2 * HIL_LONGEST_COMMAND);
#endif
    Serial.begin(115200);
    WiFi.begin(WIFI_SSID, WIFI_KEY);
    while (WiFi.status() != WL_CONNECTED) delay(50);
    agent.write = write_out;
    agent.handle = handle;
    agent.kept = kept;
    agent.kept_size = sizeof kept;
    do_reset();
    hil_ready(&agent);
}

void loop() {
    while (Serial.available()) {
        char byte = Serial.read();
        hil_feed(&agent, &byte, 1);
    }
    if (online && !client->loop()) {
        online = false;
        hil_begin(&agent, HIL_EVENT, "lost");
        hil_end(&agent);
    }
    delay(1);
}
