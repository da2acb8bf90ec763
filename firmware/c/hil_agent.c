/* Reads and writes the lines of the agent protocol. See hil_agent.h. */

#include "hil_agent.h"

#include <string.h>

#define LONGEST_VALUE 256
/* A space, a star and eight hex digits. */
#define TRAILER 10

static const char DIGITS[] = "0123456789abcdef";

uint32_t hil_crc(uint32_t crc, const void *bytes, size_t length) {
    const uint8_t *byte = (const uint8_t *)bytes;
    crc = ~crc;
    while (length--) {
        crc ^= *byte++;
        for (int bit = 0; bit < 8; bit++) crc = crc >> 1 ^ (crc & 1 ? UINT32_C(0xedb88320) : 0);
    }
    return ~crc;
}

/* Reads at most `most` digits and moves past them. */
static uint32_t scan(const char **text, uint32_t base, int most) {
    uint32_t number = 0;
    for (; most > 0; most--, ++*text) {
        int letter = **text >= 'A' && **text <= 'F' ? **text - 'A' + 'a' : **text;
        const char *digit = (const char *)memchr(DIGITS, letter, base);
        if (!digit) break;
        number = number * base + (uint32_t)(digit - DIGITS);
    }
    return number;
}

/* Checks the line, and cuts it in place into "verb\0key\0value\0key\0value\0". */
static bool parse(char *line, size_t length, hil_command *command) {
    if (length <= TRAILER || length > HIL_LONGEST_COMMAND || line[0] != '@') return false;
    char *end = line + length - TRAILER;
    const char *at = end + 2;
    if (memcmp(end, " *", 2) != 0 || scan(&at, 16, 8) != hil_crc(0, line, length - TRAILER)) return false;
    if (at != line + length || memchr(line, 0, length)) return false;

    at = line + 1;
    command->sequence = scan(&at, 10, 10);
    if (at == line + 1 || at == end || *at != ' ') return false;
    command->verb = at + 1;
    command->end = end + 1;
    command->words = command->end;
    bool in_key = false;
    for (char *next = line + (command->verb - line); next <= end; next++) {
        if (*next == ' ') {
            if (in_key) return false;
            if (next < command->words) command->words = next + 1;
            in_key = true;
            *next = 0;
        } else if (*next == '=' && in_key) {
            in_key = false;
            *next = 0;
        }
    }
    return true;
}

static bool admit(hil_agent *agent, const hil_command *command);

void hil_feed(hil_agent *agent, const void *bytes, size_t length) {
    for (const char *byte = (const char *)bytes; length--; byte++) {
        if (*byte != '\n' && *byte != '\r') {
            if (agent->used < sizeof agent->line) agent->line[agent->used++] = *byte;
            continue;
        }
        size_t used = agent->used;
        hil_command command;
        agent->used = 0;
        if (used == 0) continue;
        bool intact = parse(agent->line, used, &command);
        if (agent->lock) agent->lock(agent, true);
        bool admitted = admit(agent, intact ? &command : NULL);
        if (agent->lock) agent->lock(agent, false);
        if (admitted) agent->handle(agent, &command);
    }
}

bool hil_is(const hil_command *command, const char *verb) {
    return strcmp(command->verb, verb) == 0;
}

bool hil_next(const hil_command *command, hil_word *word) {
    const char *key = word->value ? word->value + strlen(word->value) + 1 : command->words;
    if (key == command->end) return false;
    word->key = key;
    word->value = key + strlen(key) + 1;
    return true;
}

const char *hil_find(const hil_command *command, const char *key) {
    hil_word word = {NULL, NULL};
    while (hil_next(command, &word)) {
        if (strcmp(word.key, key) == 0) return word.value;
    }
    return NULL;
}

uint32_t hil_number(const char *value) {
    return value ? scan(&value, 10, 10) : 0;
}

/* Copies the wanted part of the value, and returns the length of the whole. */
static size_t expand(const char *value, size_t offset, uint8_t *out, size_t room) {
    if (!value) return 0;
    if (strncmp(value, "%p", 2) == 0) {
        value += 2;
        size_t length = scan(&value, 10, 10);
        uint32_t first = hil_number(*value == '.' ? value + 1 : NULL) << 22;
        for (size_t at = offset; at < length && at - offset < room; at++) {
            out[at - offset] = (uint8_t)((first + (uint32_t)(at / 4)) >> (24 - 8 * (at % 4)));
        }
        return length;
    }
    size_t length = 0;
    while (*value) {
        uint8_t byte = (uint8_t)*value++;
        size_t end = length + 1;
        if (byte == '%' && *value == 'x') {
            byte = (uint8_t)*value++;
            end = length + scan(&value, 10, 10);
        } else if (byte == '%') {
            byte = (uint8_t)scan(&value, 16, 2);
        }
        for (size_t at = length > offset ? length : offset; at < end && at - offset < room; at++) {
            out[at - offset] = byte;
        }
        length = end;
    }
    return length;
}

size_t hil_length(const char *value) {
    return expand(value, 0, NULL, 0);
}

size_t hil_read(const char *value, size_t offset, void *out, size_t room) {
    size_t length = expand(value, offset, (uint8_t *)out, room);
    size_t rest = length > offset ? length - offset : 0;
    return rest < room ? rest : room;
}

static void emit(hil_agent *agent, const char *text, size_t length) {
    agent->crc = hil_crc(agent->crc, text, length);
    agent->write(agent, text, length);
    while (agent->keeping && length--) {
        agent->kept[agent->kept_end++] = *text++;
        if (agent->kept_end == agent->kept_size) {
            agent->kept_end = 0;
            agent->wrapped = true;
        }
    }
}

static void emit_text(hil_agent *agent, const char *text) {
    emit(agent, text, strlen(text));
}

static void emit_number(hil_agent *agent, uint32_t number, uint32_t base, size_t width) {
    char text[10];
    size_t length = 0;
    for (; number || length < width; number /= base) text[sizeof text - ++length] = DIGITS[number % base];
    emit(agent, text + sizeof text - length, length);
}

static void emit_key(hil_agent *agent, const char *key) {
    emit_text(agent, " ");
    emit_text(agent, key);
    emit_text(agent, "=");
}

static void begin(hil_agent *agent, uint32_t sequence, const char *verb, bool numbered) {
    agent->keeping = numbered;
    agent->crc = 0;
    emit_text(agent, "@");
    emit_number(agent, sequence, 10, 1);
    emit_text(agent, " ");
    emit_text(agent, verb);
}

void hil_begin(hil_agent *agent, uint32_t sequence, const char *verb) {
    begin(agent, sequence, verb, agent->numbered);
}

void hil_put(hil_agent *agent, const char *key, const void *bytes, size_t length) {
    if (length > LONGEST_VALUE) {
        hil_put_digest(agent, key, (uint32_t)length, hil_crc(0, bytes, length));
        return;
    }
    emit_key(agent, key);
    for (const char *byte = (const char *)bytes; length--; byte++) {
        if (*byte >= '!' && *byte <= '~' && !strchr("%*@", *byte)) {
            emit(agent, byte, 1);
        } else {
            emit_text(agent, "%");
            emit_number(agent, (uint8_t)*byte, 16, 2);
        }
    }
}

void hil_put_text(hil_agent *agent, const char *key, const char *text) {
    if (text) hil_put(agent, key, text, strlen(text));
}

void hil_put_number(hil_agent *agent, const char *key, uint32_t number) {
    emit_key(agent, key);
    emit_number(agent, number, 10, 1);
}

void hil_put_digest(hil_agent *agent, const char *key, uint32_t length, uint32_t crc) {
    emit_key(agent, key);
    emit_text(agent, "%h");
    emit_number(agent, length, 10, 1);
    emit_text(agent, ".");
    emit_number(agent, crc, 16, 8);
}

void hil_end(hil_agent *agent) {
    if (agent->keeping) hil_put_number(agent, "n", agent->count++);
    uint32_t crc = agent->crc;
    emit_text(agent, " *");
    emit_number(agent, crc, 16, 8);
    emit_text(agent, "\n");
}

/* Writes again those of the lines `from` up to `to` that are kept whole. Returns the number of the oldest such. */
static uint32_t repeat(hil_agent *agent, uint32_t from, uint32_t to) {
    size_t start = agent->wrapped ? agent->kept_end : 0, length = agent->wrapped ? agent->kept_size : agent->kept_end;
    uint32_t number = agent->count;
    for (size_t at = 0; at < length; at++) number -= agent->kept[at] == '\n';
    uint32_t oldest = number + agent->wrapped;
    for (size_t at = 0; at < length; at++) {
        const char *byte = agent->kept + (start + at) % agent->kept_size;
        if (number >= oldest && number >= from && number < to) agent->write(agent, byte, 1);
        number += *byte == '\n';
    }
    return oldest;
}

static void answer_sync(hil_agent *agent, const hil_command *command) {
    uint32_t from = hil_number(hil_find(command, "from")), to = hil_number(hil_find(command, "to"));
    uint32_t oldest = from < to ? repeat(agent, from, to) : 0;
    begin(agent, HIL_EVENT, "synced", false);
    hil_put_number(agent, "at", hil_number(hil_find(command, "at")));
    hil_put_number(agent, "last", agent->last);
    hil_put_number(agent, "next", agent->count);
    if (from < to) hil_put_number(agent, "oldest", oldest);
    hil_end(agent);
}

/* Whether the handler is to have this command, which is NULL if it came damaged. */
static bool admit(hil_agent *agent, const hil_command *command) {
    if (command && agent->kept_size && hil_is(command, "sync")) {
        if (agent->numbered) answer_sync(agent, command);
        else hil_ready(agent);
        return false;
    }
    if (command) {
        bool hello = hil_is(command, "hello"), in_order = command->sequence == agent->last % 999999999 + 1;
        if (hello) agent->numbered = agent->kept_size && hil_number(hil_find(command, "numbered"));
        if (!agent->numbered || hello || in_order || hil_is(command, "reset")) {
            agent->last = command->sequence;
            return true;
        }
    }
    begin(agent, HIL_EVENT, "garbled", false);
    hil_end(agent);
    return false;
}

void hil_ready(hil_agent *agent) {
    agent->numbered = false;
    hil_begin(agent, HIL_EVENT, "ready");
    hil_end(agent);
}

void hil_ok(hil_agent *agent, uint32_t sequence) {
    hil_begin(agent, sequence, "ok");
    hil_end(agent);
}

void hil_error(hil_agent *agent, uint32_t sequence, const char *kind, const char *text) {
    hil_begin(agent, sequence, "error");
    hil_put_text(agent, "kind", kind);
    hil_put_text(agent, "text", text);
    hil_end(agent);
}
