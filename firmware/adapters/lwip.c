/* Adapter for the MQTT client of lwIP 2.2, for firmware with NO_SYS or from lwIP's own thread.
 *
 * Give `lwip_adapter` to the agent as its handler, and go on calling sys_check_timeouts(). */

#include <stdio.h>

#include "hil_strings.h"
#include "lwip/altcp.h"
#include "lwip/apps/mqtt.h"
#include "lwip/apps/mqtt_priv.h"
#include "lwip/init.h"
#include "lwip/tcp.h"

/* A will's topic and payload can have no more. */
#define MAX_STRING LWIP_MIN(255, MQTT_VAR_HEADER_BUFFER_LEN - 10)
#define MAX_PAYLOAD (MQTT_OUTPUT_RINGBUF_SIZE - MAX_STRING - 10)
#define TEXT(value) #value
#define SETTING(name) #name "=" TEXT(name)

/* A command that waits for lwIP's callback. It is free while `sequence` is 0. */
typedef struct {
    uint32_t sequence;
    /* Publications of `message` still to make. */
    uint32_t more;
} job;

hil_handler lwip_adapter;

static hil_agent *agent;
static mqtt_client_t client;
static job connecting, jobs[MQTT_REQ_MAX_IN_FLIGHT + 1];
static struct {
    char topic[MAX_STRING + 1];
    uint8_t payload[MAX_PAYLOAD];
    uint16_t length;
    uint8_t qos, retain;
} message;
static struct {
    char topic[MQTT_VAR_HEADER_BUFFER_LEN];
    uint8_t start[256];
    uint32_t length, crc;
} incoming;

static void finish(job *it, err_t result) {
    const char *kind = result == ERR_MEM                        ? "memory"
                       : result == ERR_ABRT                     ? "refused"
                       : result == ERR_VAL || result == ERR_ARG ? "invalid"
                       : result == ERR_ISCONN                   ? "failed"
                                                                : "lost";
    char text[16];
    snprintf(text, sizeof text, "err_t %d", result);
    if (result == ERR_OK) hil_ok(agent, it->sequence);
    else hil_error(agent, it->sequence, kind, text);
    it->sequence = 0;
}

static void publish(job *it);

static void on_done(void *context, err_t result) {
    job *it = context;
    if (result == ERR_OK && it->more > 0) publish(it);
    else if (it->sequence) finish(it, result);
}

static void publish(job *it) {
    it->more--;
    err_t result =
        mqtt_publish(&client, message.topic, message.payload, message.length, message.qos, message.retain, on_done, it);
    if (result != ERR_OK) finish(it, result);
}

/* lwIP forgets its requests without calling them back. Returns whether there were any. */
static bool give_up_jobs(void) {
    bool any = false;
    for (job *it = jobs; it < jobs + LWIP_ARRAYSIZE(jobs); it++) {
        any |= it->sequence != 0;
        if (it->sequence) finish(it, ERR_CLSD);
    }
    return any;
}

static void on_connection(mqtt_client_t *unused, void *context, mqtt_connection_status_t status) {
    (void)unused, (void)context;
    if (!connecting.sequence) {
        if (give_up_jobs()) return;
        hil_begin(agent, HIL_EVENT, "lost");
        hil_put_text(agent, "text", status == MQTT_CONNECT_TIMEOUT ? "timeout" : "disconnected");
        hil_end(agent);
    } else if (status == MQTT_CONNECT_ACCEPTED || status >= MQTT_CONNECT_DISCONNECTED) {
        finish(&connecting, status == MQTT_CONNECT_ACCEPTED ? ERR_OK : ERR_CLSD);
    } else {
        hil_begin(agent, connecting.sequence, "error");
        hil_put_text(agent, "kind", "refused");
        hil_put_number(agent, "code", status);
        hil_end(agent);
        connecting.sequence = 0;
    }
}

static void on_topic(void *context, const char *topic, u32_t length) {
    (void)context, (void)length;
    strcpy(incoming.topic, topic);
    incoming.length = incoming.crc = 0;
}

static void on_data(void *context, const u8_t *data, u16_t length, u8_t flags) {
    (void)context;
    if (incoming.length + length <= sizeof incoming.start) memcpy(incoming.start + incoming.length, data, length);
    incoming.length += length;
    incoming.crc = hil_crc(incoming.crc, data, length);
    if (!(flags & MQTT_DATA_FLAG_LAST)) return;
    hil_begin(agent, HIL_EVENT, "message");
    hil_put_text(agent, "topic", incoming.topic);
    if (incoming.length <= sizeof incoming.start) hil_put(agent, "payload", incoming.start, incoming.length);
    else hil_put_digest(agent, "payload", incoming.length, incoming.crc);
    hil_end(agent);
}

static uint32_t number(const hil_command *command, const char *key) {
    return hil_number(hil_find(command, key));
}

static bool find_host(const hil_command *command, ip_addr_t *address) {
    char host[48];
    if (hil_string(command, "host", host, sizeof host) && ipaddr_aton(host, address)) return true;
    hil_error(agent, command->sequence, "unsupported", "the client takes an address, not a name");
    return false;
}

static void do_connect(const hil_command *command) {
    static char id[MAX_STRING + 1], user[sizeof id], password[sizeof id], topic[sizeof id], will[sizeof id];
    const struct mqtt_connect_client_info_t info = {
        .client_id = hil_string(command, "client_id", id, sizeof id),
        .client_user = hil_string(command, "user", user, sizeof user),
        .client_pass = hil_string(command, "password", password, sizeof password),
        .keep_alive = (u16_t)number(command, "keepalive"),
        .will_topic = hil_string(command, "will_topic", topic, sizeof topic),
        .will_msg = hil_string(command, "will_payload", will, sizeof will),
        .will_msg_len = (u8_t)hil_length(hil_find(command, "will_payload")),
        .will_qos = (u8_t)number(command, "will_qos"),
        .will_retain = (u8_t)number(command, "will_retain"),
    };
    ip_addr_t address;
    if (!find_host(command, &address)) return;
    mqtt_disconnect(&client);
    give_up_jobs();
    mqtt_set_inpub_callback(&client, on_topic, on_data, NULL);
    connecting.sequence = command->sequence;
    err_t result = mqtt_client_connect(&client, &address, (u16_t)number(command, "port"), on_connection, NULL, &info);
    if (result != ERR_OK) finish(&connecting, result);
}

static void do_request(const hil_command *command) {
    job *it = jobs;
    /* There is one more than lwIP has requests. */
    while (it->sequence) it++;
    *it = (job){command->sequence, 0};
    if (hil_is(command, "publish")) {
        hil_string(command, "topic", message.topic, sizeof message.topic);
        message.length = (uint16_t)hil_read(hil_find(command, "payload"), 0, message.payload, sizeof message.payload);
        message.qos = (uint8_t)number(command, "qos");
        message.retain = (uint8_t)number(command, "retain");
        it->more = hil_find(command, "count") ? number(command, "count") : 1;
        publish(it);
    } else {
        char room[MAX_STRING + 1], *filter = hil_string(command, "filter", room, sizeof room);
        u8_t qos = (u8_t)number(command, "qos");
        err_t result = mqtt_sub_unsub(&client, filter, qos, on_done, it, hil_is(command, "subscribe"));
        if (result != ERR_OK) finish(it, result);
    }
}

static err_t on_dialled(void *context, struct tcp_pcb *connection, err_t result) {
    finish(&(job){(uint32_t)(uintptr_t)context, 0}, result);
    tcp_err(connection, NULL);
    return tcp_close(connection);
}

static void on_undialled(void *context, err_t why) {
    (void)why;
    finish(&(job){(uint32_t)(uintptr_t)context, 0}, ERR_CONN);
}

static void do_dial(const hil_command *command) {
    void *context = (void *)(uintptr_t)command->sequence;
    ip_addr_t address;
    if (!find_host(command, &address)) return;
    struct tcp_pcb *connection = tcp_new();
    tcp_arg(connection, context);
    tcp_err(connection, on_undialled);
    if (tcp_connect(connection, &address, (u16_t)number(command, "port"), on_dialled) != ERR_OK) {
        if (connection) tcp_close(connection);
        on_undialled(context, ERR_CONN);
    }
}

static void do_reset(void) {
    client.connect_cb = NULL;
    if (client.conn) altcp_abort(client.conn);
    connecting.sequence = 0;
    memset(jobs, 0, sizeof jobs);
}

static void do_hello(const hil_command *command) {
    hil_begin(agent, command->sequence, "ok");
    hil_put_number(agent, "agent", 1);
    hil_put_text(agent, "client", "lwIP");
    hil_put_text(agent, "version", LWIP_VERSION_STRING);
    hil_put_text(agent, "mqtt", "3.1.1");
    hil_put_text(agent, "caps", "qos1,qos2,will,login,keepalive,auto_ping,unsubscribe,inflight,text,binary");
    hil_put_number(agent, "max_payload", MAX_PAYLOAD);
    hil_put_number(agent, "max_string", MAX_STRING);
    hil_put_number(agent, "min_keepalive", 2 * MQTT_CYCLIC_TIMER_INTERVAL);
    hil_put_number(agent, "timeout", LWIP_MAX(MQTT_REQ_TIMEOUT, MQTT_CONNECT_TIMOUT) + MQTT_CYCLIC_TIMER_INTERVAL);
    hil_put_text(agent, "adds", "calls mqtt_disconnect before it connects again");
    hil_put_text(agent, "adds",
                 "sets " SETTING(MQTT_OUTPUT_RINGBUF_SIZE) ", " SETTING(MQTT_VAR_HEADER_BUFFER_LEN) ", "
                 SETTING(MQTT_REQ_MAX_IN_FLIGHT) ", " SETTING(MQTT_REQ_TIMEOUT) " and " SETTING(MQTT_CONNECT_TIMOUT));
    hil_end(agent);
}

void lwip_adapter(hil_agent *given, const hil_command *command) {
    agent = given;
    if (hil_refuse_unfit(agent, command, MAX_STRING, MAX_PAYLOAD, " payload will_payload ")) return;
    if (hil_is(command, "hello")) {
        do_hello(command);
    } else if (hil_is(command, "dial")) {
        do_dial(command);
    } else if (hil_is(command, "connect") && number(command, "clean") && !number(command, "tls")) {
        do_connect(command);
    } else if (hil_is(command, "publish") || hil_is(command, "subscribe") || hil_is(command, "unsubscribe")) {
        do_request(command);
    } else if (hil_is(command, "disconnect")) {
        mqtt_disconnect(&client);
        give_up_jobs();
        hil_ok(agent, command->sequence);
    } else if (hil_is(command, "reset")) {
        do_reset();
        hil_ok(agent, command->sequence);
    } else if (hil_is(command, "status")) {
        hil_ok(agent, command->sequence);
    } else {
        hil_error(agent, command->sequence, "unsupported", NULL);
    }
}
