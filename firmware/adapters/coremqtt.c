/* Adapter for coreMQTT 1.2 and 2.x, as a POSIX process: one loop, no threads, no allocation.
 *
 * coreMQTT owns neither its socket nor its messages. As its manual asks of the application, this closes the socket
 * when a call reports that the connection is unusable, and hands back the messages that the library wants resent. */

#define _POSIX_C_SOURCE 200809L

#include <errno.h>
#include <poll.h>
#include <stdio.h>

#include "core_mqtt.h"
#include "core_mqtt_state.h"
#include "hil_posix.h"
#include "hil_strings.h"

#define COUNT(array) (sizeof(array) / sizeof(array)[0])
#define MAX_STRING 65535
#define MAX_PAYLOAD (3 << 20)
#define MOST_FILTERS 16
#define CONNACK_WITHIN_MS 3000

/* A packet that awaits its acknowledgement, which may come on a later connection. It is free while `id` is 0. */
typedef struct {
    uint16_t id;
    /* 0 once the command has been answered. */
    uint32_t sequence;
    /* Publications still to make. */
    uint32_t more;
    MQTTPublishInfo_t message;
    char topic[MAX_STRING + 1];
    uint8_t payload[MAX_PAYLOAD];
} job;

static hil_agent agent;
static MQTTContext_t client;
static bool is_made;
static int connection = -1;
static job jobs[MQTT_STATE_ARRAY_MAX_COUNT + 1];

static int32_t transfer(ssize_t count) {
    return count > 0 ? (int32_t)count : count < 0 && errno == EAGAIN ? 0 : -1;
}

static void await(short news) {
    poll(&(struct pollfd){connection, news, 0}, 1, 2);
}

static int32_t transport_receive(NetworkContext_t *unused, void *bytes, size_t room) {
    (void)unused;
    await(POLLIN);
    return transfer(recv(connection, bytes, room, MSG_DONTWAIT));
}

static int32_t transport_send(NetworkContext_t *unused, const void *bytes, size_t length) {
    (void)unused;
    await(POLLOUT);
    return transfer(send(connection, bytes, length, MSG_DONTWAIT | MSG_NOSIGNAL));
}

/* Returns whether a command was waiting, and so has been told. */
static bool hang_up(const char *why) {
    bool told = false;
    close(connection);
    connection = -1;
    for (job *it = jobs; it < jobs + COUNT(jobs); it++) {
        if (!it->id || !it->sequence) continue;
        hil_error(&agent, it->sequence, "lost", why);
        told = true;
        it->sequence = it->more = 0;
        if (it->message.qos == MQTTQoS0) it->id = 0;
    }
    return told;
}

static void answer(uint32_t sequence, MQTTStatus_t status) {
    const char *why = MQTT_Status_strerror(status);
    if (status == MQTTSuccess) {
        hil_ok(&agent, sequence);
    } else if (status == MQTTBadParameter || status == MQTTNoMemory) {
        hil_error(&agent, sequence, status == MQTTNoMemory ? "memory" : "invalid", why);
    } else {
        hil_error(&agent, sequence, status == MQTTServerRefused ? "refused" : "lost", why);
        hang_up(why);
    }
}

static void publish(job *it) {
    MQTTStatus_t status;
    do {
        it->id = it->message.qos == MQTTQoS0 ? 0 : MQTT_GetPacketId(&client);
        it->message.dup = false;
        it->more--;
        status = MQTT_Publish(&client, &it->message, it->id);
    } while (status == MQTTSuccess && !it->id && it->more);
    if (status == MQTTSuccess && it->id) return;
    uint32_t sequence = it->sequence;
    it->sequence = it->more = 0;
    if (status != MQTTSendFailed) it->id = 0;
    answer(sequence, status);
}

static void report(const MQTTPublishInfo_t *message) {
    hil_begin(&agent, HIL_EVENT, "message");
    hil_put(&agent, "topic", message->pTopicName, message->topicNameLength);
    hil_put(&agent, "payload", message->pPayload, message->payloadLength);
    hil_put_number(&agent, "qos", message->qos);
    hil_put_number(&agent, "retain", message->retain);
    hil_put_number(&agent, "dup", message->dup);
    hil_end(&agent);
}

static job *job_with(uint16_t id) {
    for (job *it = jobs; it < jobs + COUNT(jobs); it++) {
        if (it->id == id) return it;
    }
    return NULL;
}

static void on_packet(MQTTContext_t *unused, MQTTPacketInfo_t *packet, MQTTDeserializedInfo_t *read) {
    (void)unused;
    if (read->pPublishInfo) report(read->pPublishInfo);
    bool ends_message = packet->type == MQTT_PACKET_TYPE_PUBACK || packet->type == MQTT_PACKET_TYPE_PUBCOMP;
    bool ends_filters = packet->type == MQTT_PACKET_TYPE_SUBACK || packet->type == MQTT_PACKET_TYPE_UNSUBACK;
    job *it = job_with(read->packetIdentifier);
    if (!it || !it->id || !(it->message.qos == MQTTQoS0 ? ends_filters : ends_message)) return;
    it->id = 0;
    if (it->more || !it->sequence) return;
    uint8_t *granted = NULL;
    size_t count = 0;
    if (packet->type == MQTT_PACKET_TYPE_SUBACK) MQTT_GetSubAckStatusCodes(packet, &granted, &count);
    hil_begin(&agent, it->sequence, "ok");
    for (size_t i = 0; i < count; i++) hil_put_number(&agent, "granted", granted[i]);
    hil_end(&agent);
}

static void make_client(void) {
    static uint8_t buffer[MAX_PAYLOAD + MAX_STRING + 16];
    const TransportInterface_t transport = {.recv = transport_receive, .send = transport_send};
    MQTT_Init(&client, &transport, hil_milliseconds, on_packet, &(MQTTFixedBuffer_t){buffer, sizeof buffer});
#if COREMQTT_MAJOR >= 2
    static MQTTPubAckInfo_t records[2][MQTT_STATE_ARRAY_MAX_COUNT];
    memset(records, 0, sizeof records);
    MQTT_InitStatefulQoS(&client, records[0], COUNT(records[0]), records[1], COUNT(records[1]));
#endif
    is_made = true;
}

static void forget_jobs(void) {
    for (job *it = jobs; it < jobs + COUNT(jobs); it++) it->id = 0, it->more = 0;
}

static void resend(void) {
    MQTTStateCursor_t cursor = MQTT_STATE_CURSOR_INITIALIZER;
    for (uint16_t id; (id = MQTT_PublishToResend(&client, &cursor)) != MQTT_PACKET_ID_INVALID;) {
        job *it = job_with(id);
        if (!it) continue;
        it->message.dup = true;
        MQTT_Publish(&client, &it->message, id);
    }
}

static uint32_t number(const hil_command *command, const char *key) {
    return hil_number(hil_find(command, key));
}

static uint16_t length(const hil_command *command, const char *key) {
    return (uint16_t)hil_length(hil_find(command, key));
}

static int dial(const hil_command *command) {
    char host[256], port[8];
    int dialled = hil_dial(hil_string(command, "host", host, sizeof host), hil_string(command, "port", port, sizeof port));
    if (dialled < 0) hil_error(&agent, command->sequence, "lost", "cannot connect");
    return dialled;
}

static void do_connect(const hil_command *command) {
    static char last_id[MAX_STRING + 1], id[sizeof last_id], user[sizeof id], password[sizeof id];
    static char topic[sizeof id], last_words[sizeof id];
    const MQTTConnectInfo_t info = {
        .cleanSession = number(command, "clean"),
        .keepAliveSeconds = (uint16_t)number(command, "keepalive"),
        .pClientIdentifier = hil_string(command, "client_id", id, sizeof id),
        .clientIdentifierLength = length(command, "client_id"),
        .pUserName = hil_string(command, "user", user, sizeof user),
        .userNameLength = length(command, "user"),
        .pPassword = hil_string(command, "password", password, sizeof password),
        .passwordLength = length(command, "password"),
    };
    const MQTTPublishInfo_t will = {
        .qos = (MQTTQoS_t)number(command, "will_qos"),
        .retain = number(command, "will_retain"),
        .pTopicName = hil_string(command, "will_topic", topic, sizeof topic),
        .topicNameLength = length(command, "will_topic"),
        .pPayload = hil_string(command, "will_payload", last_words, sizeof last_words),
        .payloadLength = length(command, "will_payload"),
    };
    hang_up("connecting again");
    if (!is_made || strcmp(id, last_id) != 0) make_client();
    strcpy(last_id, id);
#if COREMQTT_MAJOR >= 2
    /* From 2.3 it refuses to connect until it has been told that the old connection is over. */
    MQTT_Disconnect(&client);
#endif
    if ((connection = dial(command)) < 0) return;
    bool present = false;
    MQTTStatus_t status = MQTT_Connect(&client, &info, will.pTopicName ? &will : NULL, CONNACK_WITHIN_MS, &present);
    if (status != MQTTSuccess) {
        answer(command->sequence, status);
        hang_up(NULL);
        return;
    }
    if (present) resend();
    else forget_jobs();
    hil_begin(&agent, command->sequence, "ok");
    hil_put_number(&agent, "session_present", present);
    hil_end(&agent);
}

static void do_publish(const hil_command *command, job *it) {
    it->message = (MQTTPublishInfo_t){
        .qos = (MQTTQoS_t)number(command, "qos"),
        .retain = number(command, "retain"),
        .pTopicName = hil_string(command, "topic", it->topic, sizeof it->topic),
        .topicNameLength = length(command, "topic"),
        .pPayload = it->payload,
        .payloadLength = hil_read(hil_find(command, "payload"), 0, it->payload, sizeof it->payload),
    };
    it->more = hil_find(command, "count") ? number(command, "count") : 1;
    publish(it);
}

static void do_filters(const hil_command *command, job *it) {
    MQTTSubscribeInfo_t filters[MOST_FILTERS];
    size_t count = 0;
    for (hil_word word = {NULL, NULL}; hil_next(command, &word);) {
        if (strcmp(word.key, "qos") == 0 && count) filters[count - 1].qos = (MQTTQoS_t)hil_number(word.value);
        if (strcmp(word.key, "filter") != 0) continue;
        if (count == MOST_FILTERS) {
            answer(command->sequence, MQTTNoMemory);
            return;
        }
        char *room = (char *)it->payload + count * MAX_STRING;
        filters[count++] = (MQTTSubscribeInfo_t){MQTTQoS0, room, (uint16_t)hil_read(word.value, 0, room, MAX_STRING)};
    }
    uint16_t id = MQTT_GetPacketId(&client);
    MQTTStatus_t status = (hil_is(command, "subscribe") ? MQTT_Subscribe : MQTT_Unsubscribe)(&client, filters, count, id);
    it->message.qos = MQTTQoS0;
    if (status == MQTTSuccess) it->id = id;
    else answer(command->sequence, status);
}

static void do_request(const hil_command *command) {
    job *it = jobs;
    while (it < jobs + COUNT(jobs) && (it->id || it->more)) it++;
    if (it == jobs + COUNT(jobs)) {
        answer(command->sequence, MQTTNoMemory);
        return;
    }
    it->sequence = command->sequence;
    (hil_is(command, "publish") ? do_publish : do_filters)(command, it);
}

static void do_hello(const hil_command *command) {
    hil_begin(&agent, command->sequence, "ok");
    hil_put_number(&agent, "agent", 1);
    hil_put_text(&agent, "client", "coreMQTT");
    hil_put_text(&agent, "version", MQTT_LIBRARY_VERSION);
    hil_put_text(&agent, "mqtt", "3.1.1");
    hil_put_text(&agent, "caps",
                 "qos1,qos2,will,login,keepalive,session,auto_ping,unsubscribe,multi_filter,inflight,text,binary,"
                 "message_flags");
    hil_put_number(&agent, "max_payload", MAX_PAYLOAD);
    hil_put_number(&agent, "max_incoming", MAX_PAYLOAD);
    hil_put_text(&agent, "adds", "calls MQTT_ProcessLoop between commands, on a socket that does not block");
    hil_put_text(&agent, "adds", "closes the socket after MQTT_Disconnect, and when a call fails on the connection");
    hil_put_text(&agent, "adds", "keeps messages, and publishes with DUP those that MQTT_PublishToResend names");
    hil_put_text(&agent, "adds", "sets 32 state records, and timeouts of 3 s (CONNACK, PINGRESP, receiving) and 20 s (sending)");
    hil_end(&agent);
}

static void handle(hil_agent *unused, const hil_command *command) {
    bool is_request = hil_is(command, "publish") || hil_is(command, "subscribe") || hil_is(command, "unsubscribe");
    const char *counted = " client_id user password will_topic will_payload topic payload filter ";
    (void)unused;
    if (hil_refuse_unfit(&agent, command, MAX_STRING, MAX_PAYLOAD, counted)) return;
    if (hil_is(command, "hello")) {
        do_hello(command);
    } else if (hil_is(command, "status")) {
        hil_ok(&agent, command->sequence);
    } else if (hil_is(command, "dial")) {
        if (close(dial(command)) == 0) hil_ok(&agent, command->sequence);
    } else if (hil_is(command, "reset")) {
        forget_jobs();
        hang_up(NULL);
        is_made = false;
        hil_ok(&agent, command->sequence);
    } else if (hil_is(command, "connect") && !number(command, "tls")) {
        do_connect(command);
    } else if (!is_request && !hil_is(command, "disconnect")) {
        hil_error(&agent, command->sequence, "unsupported", NULL);
    } else if (connection < 0) {
        hil_error(&agent, command->sequence, "lost", "there is no connection");
    } else if (is_request) {
        do_request(command);
    } else {
        answer(command->sequence, MQTT_Disconnect(&client));
        hang_up("disconnected");
    }
}

static void give_client_a_turn(void) {
#if COREMQTT_MAJOR >= 2
    MQTTStatus_t status = MQTT_ProcessLoop(&client);
    if (status == MQTTNeedMoreBytes) return;
#else
    MQTTStatus_t status = MQTT_ProcessLoop(&client, 0);
#endif
    if (status != MQTTSuccess && !hang_up(MQTT_Status_strerror(status))) {
        hil_begin(&agent, HIL_EVENT, "lost");
        hil_put_text(&agent, "text", MQTT_Status_strerror(status));
        hil_end(&agent);
    }
    for (job *it = jobs; it < jobs + COUNT(jobs); it++) {
        if (it->more && !it->id) publish(it);
    }
}

static void write_out(hil_agent *unused, const char *piece, size_t size) {
    (void)unused;
    fwrite(piece, 1, size, stdout);
}

int main(void) {
    agent.write = write_out;
    agent.handle = handle;
    setvbuf(stdout, NULL, _IOLBF, 8192);
    hil_ready(&agent);
    for (;;) {
        struct pollfd news[] = {{STDIN_FILENO, POLLIN, 0}, {connection, POLLIN, 0}};
        poll(news, COUNT(news), connection < 0 ? -1 : 20);
        if (news[0].revents) {
            char input[256];
            ssize_t count = read(STDIN_FILENO, input, sizeof input);
            if (count <= 0) return 0;
            hil_feed(&agent, input, (size_t)count);
        }
        if (connection >= 0) give_client_a_turn();
    }
}
