/* Adapter for Eclipse Paho's C client (MQTTAsync), in MQTT 3.1.1 and 5.0, as a POSIX process.
 *
 * Paho cannot let go of a connection without sending DISCONNECT, so `reset` runs the program afresh. That frees
 * what was allocated, too. Paho's threads call back; the lock of stdout guards both the lines and the jobs. */

#define _POSIX_C_SOURCE 200809L

#include <MQTTAsync.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "hil_agent.h"
#include "hil_posix.h"

#define COUNT(array) (sizeof(array) / sizeof(array)[0])
#define MOST_FILTERS (HIL_LONGEST_COMMAND / 8)

/* A command that waits for Paho's callback. */
typedef struct job {
    struct job *next;
    uint32_t sequence;
    bool answered;
    enum { CONNECT, PUBLISH, SUBSCRIBE, UNSUBSCRIBE, DISCONNECT } kind;
    /* Filters in the packet, or publications still to make. */
    uint32_t count;
    char *topic;
    MQTTAsync_message message;
} job;

static const char *const PROPERTY_NAMES[] = {
    [1] = "payload_format",       [2] = "message_expiry",        [3] = "content_type",
    [8] = "response_topic",       [9] = "correlation_data",      [11] = "subscription_id",
    [17] = "session_expiry",      [21] = "auth_method",          [22] = "auth_data",
    [23] = "request_problem_info", [24] = "will_delay",          [25] = "request_response_info",
    [31] = "reason_string",       [33] = "receive_maximum",      [34] = "topic_alias_maximum",
    [35] = "topic_alias",         [38] = "user_key",             [39] = "maximum_packet_size",
};

static hil_agent agent;
static char *program;
static MQTTAsync client;
static char *client_id;
static bool five;
static job *jobs;
/* What the message callback publishes. */
static const job *reply;

static void *allocate(size_t size) {
    void *memory = calloc(1, size);
    if (!memory) abort();
    return memory;
}

/* The value's bytes with a NUL after them, or NULL for an absent value. */
static char *bytes(const char *value) {
    if (!value) return NULL;
    size_t length = hil_length(value);
    char *copy = allocate(length + 1);
    hil_read(value, 0, copy, length);
    return copy;
}

static char *text(const hil_command *command, const char *key) {
    return bytes(hil_find(command, key));
}

static int number(const hil_command *command, const char *key) {
    return (int)hil_number(hil_find(command, key));
}

static MQTTLenString counted(const char *value) {
    return (MQTTLenString){(int)hil_length(value), bytes(value)};
}

/* Whether a value that Paho takes as a C string has a NUL in it. */
static bool has_nul(const hil_command *command) {
    static const char *const keys[] = {"client_id", "user", "will_topic", "topic", "filter"};
    for (hil_word word = {NULL, NULL}; hil_next(command, &word);) {
        for (size_t i = 0; i < COUNT(keys); i++) {
            if (strcmp(word.key, keys[i]) == 0 && strstr(word.value, "%00")) return true;
        }
    }
    return false;
}

static MQTTProperties properties(const hil_command *command, const char *prefix) {
    MQTTProperties all = MQTTProperties_initializer;
    for (hil_word word = {NULL, NULL}; hil_next(command, &word);) {
        if (strncmp(word.key, prefix, 2) != 0) continue;
        for (unsigned code = 0; code < COUNT(PROPERTY_NAMES); code++) {
            if (!PROPERTY_NAMES[code] || strcmp(word.key + 2, PROPERTY_NAMES[code]) != 0) continue;
            MQTTProperty one = {.identifier = (enum MQTTPropertyCodes)code};
            int type = MQTTProperty_getType(one.identifier);
            if (type == MQTTPROPERTY_TYPE_BYTE) {
                one.value.byte = (unsigned char)hil_number(word.value);
            } else if (type == MQTTPROPERTY_TYPE_TWO_BYTE_INTEGER) {
                one.value.integer2 = (unsigned short)hil_number(word.value);
            } else if (type < MQTTPROPERTY_TYPE_BINARY_DATA) {
                one.value.integer4 = hil_number(word.value);
            } else {
                one.value.data = counted(word.value);
            }
            if (type == MQTTPROPERTY_TYPE_UTF_8_STRING_PAIR && hil_next(command, &word)) {
                one.value.value = counted(word.value);
            }
            MQTTProperties_add(&all, &one);
            break;
        }
    }
    return all;
}

static void put_property(const MQTTProperty *one) {
    if (one->identifier >= COUNT(PROPERTY_NAMES) || !PROPERTY_NAMES[one->identifier]) return;
    char key[32];
    snprintf(key, sizeof key, "p.%s", PROPERTY_NAMES[one->identifier]);
    int type = MQTTProperty_getType(one->identifier);
    if (type == MQTTPROPERTY_TYPE_BYTE) {
        hil_put_number(&agent, key, one->value.byte);
    } else if (type == MQTTPROPERTY_TYPE_TWO_BYTE_INTEGER) {
        hil_put_number(&agent, key, one->value.integer2);
    } else if (type < MQTTPROPERTY_TYPE_BINARY_DATA) {
        hil_put_number(&agent, key, one->value.integer4);
    } else {
        hil_put(&agent, key, one->value.data.data, (size_t)one->value.data.len);
    }
    if (type == MQTTPROPERTY_TYPE_UTF_8_STRING_PAIR) {
        hil_put(&agent, "p.user_value", one->value.value.data, (size_t)one->value.value.len);
    }
}

/* Begins the job's only reply, and takes the lock. False if it has had one. */
static bool begin_reply(job *it, const char *verb) {
    flockfile(stdout);
    if (it->answered) {
        funlockfile(stdout);
        return false;
    }
    it->answered = true;
    hil_begin(&agent, it->sequence, verb);
    return true;
}

static void end_line(void) {
    hil_end(&agent);
    funlockfile(stdout);
}

static void fail(job *it, const char *kind, const char *why, int code) {
    if (!begin_reply(it, "error")) return;
    hil_put_text(&agent, "kind", kind);
    hil_put_text(&agent, "text", why);
    if (code > 0) hil_put_number(&agent, "code", (uint32_t)code);
    end_line();
}

/* Answers for a call that Paho refused at once. */
static void started(job *it, int code) {
    if (code == MQTTASYNC_SUCCESS) return;
    const char *kind = code == MQTTASYNC_DISCONNECTED ? "lost" : code == MQTTASYNC_FAILURE ? "failed" : "invalid";
    fail(it, kind, MQTTAsync_strerror(code), 0);
}

static void send_message(job *it);

static void succeed(job *it, int session_present, const int *granted, uint32_t count) {
    if (it->kind == PUBLISH && --it->count > 0) {
        send_message(it);
    } else if (begin_reply(it, "ok")) {
        if (it->kind == CONNECT) hil_put_number(&agent, "session_present", (uint32_t)session_present);
        for (uint32_t i = 0; it->kind == SUBSCRIBE && i < count; i++) {
            hil_put_number(&agent, "granted", (uint32_t)granted[i]);
        }
        end_line();
    }
}

static void on_success(void *context, MQTTAsync_successData *data) {
    job *it = context;
    const int *granted = it->kind != SUBSCRIBE ? NULL : it->count == 1 ? &data->alt.qos : data->alt.qosList;
    succeed(it, it->kind == CONNECT && data->alt.connect.sessionPresent, granted, it->count);
}

static void on_success5(void *context, MQTTAsync_successData5 *data) {
    job *it = context;
    int granted[MOST_FILTERS];
    uint32_t count = it->kind == SUBSCRIBE ? (uint32_t)data->alt.sub.reasonCodeCount : 0;
    if (count > MOST_FILTERS) count = MOST_FILTERS;
    for (uint32_t i = 0; i < count; i++) {
        granted[i] = (int)(count == 1 ? data->reasonCode : data->alt.sub.reasonCodes[i]);
    }
    if (it->kind == UNSUBSCRIBE && it->count == 1 && data->reasonCode >= MQTTREASONCODE_UNSPECIFIED_ERROR) {
        fail(it, "refused", NULL, (int)data->reasonCode);
    } else {
        succeed(it, it->kind == CONNECT && data->alt.connect.sessionPresent, granted, count);
    }
}

static void failed(job *it, int code, const char *why) {
    fail(it, code > 0 ? "refused" : "lost", why ? why : MQTTAsync_strerror(code), code);
}

static void on_failure(void *context, MQTTAsync_failureData *data) {
    failed(context, data->code, data->message);
}

static void on_failure5(void *context, MQTTAsync_failureData5 *data) {
    failed(context, data->reasonCode ? (int)data->reasonCode : data->code, data->message);
}

/* Paho's options for each call have these members, but no type in common. */
#define CALL_BACK(options, it)                  \
    do {                                        \
        (options).context = (it);               \
        if (five) {                             \
            (options).onSuccess5 = on_success5; \
            (options).onFailure5 = on_failure5; \
        } else {                                \
            (options).onSuccess = on_success;   \
            (options).onFailure = on_failure;   \
        }                                       \
    } while (0)

static void on_lost(void *context, char *cause) {
    (void)context;
    flockfile(stdout);
    bool told = false;
    for (job *it = jobs; it; it = it->next) {
        told |= !it->answered;
        fail(it, "lost", cause, 0);
    }
    if (!told) {
        hil_begin(&agent, HIL_EVENT, "lost");
        hil_put_text(&agent, "text", cause);
        hil_end(&agent);
    }
    funlockfile(stdout);
}

static void on_disconnect(void *context, MQTTProperties *given, enum MQTTReasonCodes code) {
    (void)given;
    on_lost(context, (char *)MQTTReasonCode_toString(code));
}

static int on_message(void *context, char *topic, int topic_length, MQTTAsync_message *message) {
    (void)context;
    flockfile(stdout);
    hil_begin(&agent, HIL_EVENT, "message");
    hil_put(&agent, "topic", topic, topic_length ? (size_t)topic_length : strlen(topic));
    hil_put(&agent, "payload", message->payload, (size_t)message->payloadlen);
    hil_put_number(&agent, "qos", (uint32_t)message->qos);
    hil_put_number(&agent, "retain", message->retained != 0);
    hil_put_number(&agent, "dup", message->dup != 0);
    for (int i = 0; i < message->properties.count; i++) put_property(&message->properties.array[i]);
    const job *wanted = reply;
    end_line();
    if (wanted) MQTTAsync_sendMessage(client, wanted->topic, &wanted->message, NULL);
    MQTTAsync_freeMessage(&message);
    MQTTAsync_free(topic);
    return 1;
}

static int create(char *uri, char *id) {
    MQTTAsync_createOptions options = MQTTAsync_createOptions_initializer;
    options.MQTTVersion = five ? MQTTVERSION_5 : MQTTVERSION_3_1_1;
    int code = MQTTAsync_createWithOptions(&client, uri, id, MQTTCLIENT_PERSISTENCE_NONE, NULL, &options);
    client_id = code ? NULL : id;
    if (!code) code = MQTTAsync_setDisconnected(client, NULL, on_disconnect);
    return code ? code : MQTTAsync_setCallbacks(client, NULL, on_lost, on_message, NULL);
}

static void do_connect(const hil_command *command, job *it) {
    char *id = text(command, "client_id"), *host = text(command, "host"), *uri = allocate(strlen(host) + 32);
    const char *scheme = number(command, "websocket") ? "ws" : "tcp";
    sprintf(uri, strchr(host, ':') ? "%s://[%s]:%d" : "%s://%s:%d", scheme, host, number(command, "port"));
    /* Paho tells of a lost connection before it has cleared up, and would then close the new one. */
    if (client_id) nanosleep(&(struct timespec){.tv_nsec = 100000000}, NULL);
    bool was_five = five;
    five = strcmp(text(command, "mqtt"), "5") == 0;
    if (!client_id || strcmp(id, client_id) != 0 || five != was_five) started(it, create(uri, id));
    if (!client_id) return;

    MQTTAsync_connectOptions options = MQTTAsync_connectOptions_initializer;
    MQTTAsync_willOptions will = MQTTAsync_willOptions_initializer;
    MQTTProperties own = properties(command, "p."), wills = properties(command, "w.");
    MQTTLenString password = counted(hil_find(command, "password"));
    MQTTLenString last_words = counted(hil_find(command, "will_payload"));
    options.MQTTVersion = five ? MQTTVERSION_5 : MQTTVERSION_3_1_1;
    options.serverURIs = &uri;
    options.serverURIcount = 1;
    options.connectTimeout = 3;
    options.keepAliveInterval = number(command, "keepalive");
    options.cleansession = !five && number(command, "clean");
    options.cleanstart = five && number(command, "clean");
    options.username = text(command, "user");
    options.binarypwd.data = password.data;
    options.binarypwd.len = password.len;
    will.topicName = text(command, "will_topic");
    will.payload.data = last_words.data ? last_words.data : "";
    will.payload.len = last_words.len;
    will.qos = number(command, "will_qos");
    will.retained = number(command, "will_retain");
    options.will = will.topicName ? &will : NULL;
    options.connectProperties = five ? &own : NULL;
    options.willProperties = five && will.topicName ? &wills : NULL;
    CALL_BACK(options, it);
    started(it, MQTTAsync_connect(client, &options));
}

static void send_message(job *it) {
    MQTTAsync_responseOptions options = MQTTAsync_responseOptions_initializer;
    CALL_BACK(options, it);
    started(it, MQTTAsync_sendMessage(client, it->topic, &it->message, &options));
}

static void read_message(const hil_command *command, job *it) {
    MQTTLenString payload = counted(hil_find(command, "payload"));
    it->count = hil_find(command, "count") ? (uint32_t)number(command, "count") : 1;
    it->topic = text(command, "topic");
    it->message = (MQTTAsync_message)MQTTAsync_message_initializer;
    it->message.payload = payload.data;
    it->message.payloadlen = payload.len;
    it->message.qos = number(command, "qos");
    it->message.retained = number(command, "retain");
    it->message.properties = properties(command, "p.");
}

static void do_publish(const hil_command *command, job *it) {
    read_message(command, it);
    send_message(it);
}

static void do_on_message(const hil_command *command, job *it) {
    read_message(command, it);
    begin_reply(it, "ok");
    reply = it;
    end_line();
}

static void do_filters(const hil_command *command, job *it) {
    char *filters[MOST_FILTERS];
    int qos[MOST_FILTERS] = {0}, count = 0;
    MQTTSubscribe_options each[MOST_FILTERS];
    for (hil_word word = {NULL, NULL}; hil_next(command, &word);) {
        unsigned char value = (unsigned char)hil_number(word.value);
        if (strcmp(word.key, "filter") == 0) {
            each[count] = (MQTTSubscribe_options)MQTTSubscribe_options_initializer;
            filters[count++] = bytes(word.value);
        }
        if (count == 0) continue;
        if (strcmp(word.key, "qos") == 0) qos[count - 1] = value;
        if (strcmp(word.key, "no_local") == 0) each[count - 1].noLocal = value;
        if (strcmp(word.key, "retain_as_published") == 0) each[count - 1].retainAsPublished = value;
        if (strcmp(word.key, "retain_handling") == 0) each[count - 1].retainHandling = value;
    }
    it->count = (uint32_t)count;
    MQTTAsync_responseOptions options = MQTTAsync_responseOptions_initializer;
    CALL_BACK(options, it);
    options.properties = properties(command, "p.");
    if (it->kind == UNSUBSCRIBE) {
        started(it, MQTTAsync_unsubscribeMany(client, count, filters, &options));
        return;
    }
    if (five && count > 0) {
        options.subscribeOptions = each[0];
        options.subscribeOptionsList = each;
        options.subscribeOptionsCount = count;
    }
    started(it, MQTTAsync_subscribeMany(client, count, filters, qos, &options));
}

static void do_disconnect(const hil_command *command, job *it) {
    MQTTAsync_disconnectOptions options = MQTTAsync_disconnectOptions_initializer5;
    options.reasonCode = (enum MQTTReasonCodes)number(command, "code");
    options.properties = properties(command, "p.");
    CALL_BACK(options, it);
    started(it, MQTTAsync_disconnect(client, &options));
}

static void do_hello(const hil_command *command, job *it) {
    (void)command;
    const MQTTAsync_nameValue *fact = MQTTAsync_getVersionInfo();
    while (fact->name && strcmp(fact->name, "Version") != 0) fact++;
    begin_reply(it, "ok");
    hil_put_number(&agent, "agent", 1);
    hil_put_text(&agent, "client", "Paho C");
    hil_put_text(&agent, "version", fact->name ? fact->value : NULL);
    hil_put_text(&agent, "mqtt", "3.1.1,5");
    hil_put_text(&agent, "caps",
                 "qos1,qos2,will,login,keepalive,session,auto_ping,unsubscribe,multi_filter,inflight,text,binary,"
                 "message_flags,websocket,properties,callback");
    hil_put_text(&agent, "adds", "sets connectTimeout=3 and waits 100 ms before it connects again");
    end_line();
}

static void do_status(const hil_command *command, job *it) {
    (void)command;
    if (begin_reply(it, "ok")) end_line();
}

static void do_dial(const hil_command *command, job *it) {
    if (close(hil_dial(text(command, "host"), text(command, "port"))) != 0) fail(it, "lost", "cannot connect", 0);
    if (begin_reply(it, "ok")) end_line();
}

static void do_reset(const hil_command *command, job *it) {
    char sequence[16];
    snprintf(sequence, sizeof sequence, "%lu", (unsigned long)command->sequence);
    flockfile(stdout);
    for (int file = STDERR_FILENO + 1; file < 256; file++) fcntl(file, F_SETFD, FD_CLOEXEC);
    execlp(program, program, sequence, (char *)NULL);
    fail(it, "failed", "cannot run the program again", 0);
    funlockfile(stdout);
}

static void handle(hil_agent *unused, const hil_command *command) {
    static const struct {
        const char *verb;
        void (*run)(const hil_command *, job *);
        unsigned kind;
    } verbs[] = {
        {"hello", do_hello, CONNECT},         {"status", do_status, CONNECT},
        {"dial", do_dial, CONNECT},           {"reset", do_reset, CONNECT},
        {"connect", do_connect, CONNECT},     {"publish", do_publish, PUBLISH},
        {"subscribe", do_filters, SUBSCRIBE}, {"unsubscribe", do_filters, UNSUBSCRIBE},
        {"disconnect", do_disconnect, DISCONNECT}, {"on_message", do_on_message, CONNECT},
    };
    (void)unused;
    job *it = allocate(sizeof *it);
    it->sequence = command->sequence;
    size_t i = 0;
    while (i < COUNT(verbs) && !hil_is(command, verbs[i].verb)) i++;
    if (i == COUNT(verbs) || number(command, "tls")) {
        fail(it, "unsupported", NULL, 0);
    } else if (has_nul(command)) {
        fail(it, "unsupported", "a C string cannot hold U+0000", 0);
    } else if (verbs[i].kind != CONNECT && !client_id) {
        fail(it, "lost", "there has been no connect", 0);
    } else {
        it->kind = verbs[i].kind;
        verbs[i].run(command, it);
        /* Only now, so that the loss of the connection cannot answer a command that never used it. */
        flockfile(stdout);
        it->next = jobs;
        jobs = it;
        funlockfile(stdout);
    }
}

static void write_out(hil_agent *unused, const char *piece, size_t length) {
    (void)unused;
    fwrite(piece, 1, length, stdout);
}

int main(int argc, char **argv) {
    program = argv[0];
    agent.write = write_out;
    agent.handle = handle;
    signal(SIGPIPE, SIG_IGN);
    setvbuf(stdout, NULL, _IOLBF, 8192);
    if (argc > 1) {
        hil_ok(&agent, hil_number(argv[1]));
    } else {
        hil_ready(&agent);
    }
    /* Byte by byte, so that what follows a `reset` stays in the pipe for the next program. */
    for (char byte; read(STDIN_FILENO, &byte, 1) == 1;) hil_feed(&agent, &byte, 1);
    _exit(0);
}
