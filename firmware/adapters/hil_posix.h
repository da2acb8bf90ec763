/* TCP and time for adapters that run as a POSIX process. */

#ifndef HIL_POSIX_H
#define HIL_POSIX_H

#include <netdb.h>
#include <stdint.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

static inline uint32_t hil_milliseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint32_t)(now.tv_sec * 1000 + now.tv_nsec / 1000000);
}

/* A connected socket, or -1. */
static inline int hil_dial(const char *host, const char *port) {
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM}, *address;
    if (getaddrinfo(host, port, &hints, &address) != 0) return -1;
    int connection = socket(address->ai_family, SOCK_STREAM, 0);
    /* On Linux this bounds `connect` too. */
    const struct timeval limit = {3, 0};
    setsockopt(connection, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit);
    if (connect(connection, address->ai_addr, address->ai_addrlen) != 0) {
        close(connection);
        connection = -1;
    }
    freeaddrinfo(address);
    return connection;
}

#endif
