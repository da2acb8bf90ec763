/* The agent of mqtt-hil in C99: the lines of docs/agent-protocol.md. It allocates nothing and needs only <string.h>.
 *
 * Give it the console's input with hil_feed(). It calls your handler for each intact command, and you answer, at
 * once or from a callback of your client, with hil_ok(), hil_error() or hil_begin() ... hil_end().
 * If several tasks write lines, hold a lock from the beginning of a line to its end. */

#ifndef HIL_AGENT_H
#define HIL_AGENT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define HIL_LONGEST_COMMAND 1024
/* The sequence number of an event. */
#define HIL_EVENT 0u

/* Valid until the handler returns. */
typedef struct {
    uint32_t sequence;
    const char *verb;
    const char *words, *end;
} hil_command;

/* A key and its value as the harness wrote it. hil_length() and hil_read() give the bytes that it stands for. */
typedef struct {
    const char *key, *value;
} hil_word;

typedef struct hil_agent hil_agent;
typedef void hil_writer(hil_agent *agent, const char *text, size_t length);
typedef void hil_handler(hil_agent *agent, const hil_command *command);

typedef void hil_locker(hil_agent *agent, bool take);

/* Set the first three members and, if you like, the next three. Zero the rest. */
struct hil_agent {
    hil_writer *write;
    hil_handler *handle;
    void *context;
    /* Room for the latest lines, 1 KiB or more. With it, a line that the console loses is missed and sent again. */
    char *kept;
    size_t kept_size;
    /* Takes or gives back your lock, around the lines that hil_feed() writes itself. */
    hil_locker *lock;
    bool numbered, keeping, wrapped;
    uint32_t last, count;
    size_t kept_end;
    uint32_t crc;
    size_t used;
    char line[HIL_LONGEST_COMMAND + 1];
};

/* Input. */
void hil_feed(hil_agent *agent, const void *bytes, size_t length);
bool hil_is(const hil_command *command, const char *verb);
/* Steps through the words in order. Begin with a zeroed `word`. */
bool hil_next(const hil_command *command, hil_word *word);
/* The first value of that key, or NULL. */
const char *hil_find(const hil_command *command, const char *key);
/* An absent value, NULL, is 0 and has no bytes. */
uint32_t hil_number(const char *value);
size_t hil_length(const char *value);
/* Copies at most `room` bytes from `offset` on, and returns how many: a payload need not fit in RAM. */
size_t hil_read(const char *value, size_t offset, void *out, size_t room);

/* Output, piece by piece. */
void hil_begin(hil_agent *agent, uint32_t sequence, const char *verb);
void hil_put(hil_agent *agent, const char *key, const void *bytes, size_t length);
/* Writes nothing if `text` is NULL. */
void hil_put_text(hil_agent *agent, const char *key, const char *text);
void hil_put_number(hil_agent *agent, const char *key, uint32_t number);
/* For a value of over 256 bytes that arrived in pieces: sum them with hil_crc(), beginning with 0. */
void hil_put_digest(hil_agent *agent, const char *key, uint32_t length, uint32_t crc);
void hil_end(hil_agent *agent);
uint32_t hil_crc(uint32_t crc, const void *bytes, size_t length);

/* Output, a line at a time. Call hil_ready() once, after boot. `text` may be NULL. */
void hil_ready(hil_agent *agent);
void hil_ok(hil_agent *agent, uint32_t sequence);
void hil_error(hil_agent *agent, uint32_t sequence, const char *kind, const char *text);

#ifdef __cplusplus
}
#endif

#endif
