/* For adapters whose client takes C strings, and which allocate nothing. */

#ifndef HIL_STRINGS_H
#define HIL_STRINGS_H

#include <string.h>

#include "hil_agent.h"

/* Copies the value into `room` and ends it with a NUL. NULL for an absent value. */
static inline char *hil_string(const hil_command *command, const char *key, char *room, size_t size) {
    const char *value = hil_find(command, key);
    if (!value) return NULL;
    room[hil_read(value, 0, room, size - 1)] = '\0';
    return room;
}

/* Answers for a command with a value that the client cannot be handed whole: one beyond the limits of `hello`, or one
 * with a NUL unless its key is in `counted`, such as " payload password ". Returns whether it did. */
static inline bool hil_refuse_unfit(hil_agent *agent, const hil_command *command, size_t max_string,
                                    size_t max_payload, const char *counted) {
    for (hil_word word = {NULL, NULL}; hil_next(command, &word);) {
        const char *listed = strstr(counted, word.key);
        bool is_counted = listed && listed[-1] == ' ' && listed[strlen(word.key)] == ' ';
        if (hil_length(word.value) > (strcmp(word.key, "payload") == 0 ? max_payload : max_string)) {
            hil_error(agent, command->sequence, "memory", "the adapter has no room for this value");
            return true;
        }
        if (!is_counted && strstr(word.value, "%00")) {
            hil_error(agent, command->sequence, "unsupported", "a C string cannot hold U+0000");
            return true;
        }
    }
    return false;
}

#endif
