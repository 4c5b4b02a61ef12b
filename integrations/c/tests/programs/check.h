// Assertions and set-up for the test programs, in C and C++.

#include <bandolier.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MS UINT64_C(1000000)

#define CHECK(condition) check_at((condition), #condition, "is false", __FILE__, __LINE__)
#define GIVES(expected, call) gives_at((expected), (call), #call, __FILE__, __LINE__)
#define OK(call) GIVES(BANDOLIER_OK, call)

static inline void check_at(bool ok, const char *code, const char *what, const char *file, int line) {
    if (ok) return;
    fprintf(stderr, "%s:%d: %s: %s\n", file, line, code, what);
    _Exit(1);
}

static inline void gives_at(bandolier_status expected, bandolier_status got, const char *code,
                            const char *file, int line) {
    char what[48] = "";
    if (got != expected) snprintf(what, sizeof what, "gave status %d, not %d", got, expected);
    check_at(got == expected, code, what, file, line);
}

// Options for a pool of uint64_t.
static inline bandolier_options numbers(size_t max) {
    bandolier_options options;
    memset(&options, 0, sizeof options);
    options.struct_size = sizeof options;
    options.object_size = options.object_align = sizeof(uint64_t);
    options.max = max;
    return options;
}

static inline bandolier_pool *create(bandolier_options options) {
    bandolier_pool *pool;
    OK(bandolier_pool_create(&options, &pool));
    return pool;
}

static inline bandolier_handle spawn(bandolier_pool *pool, uint64_t value) {
    bandolier_lease lease;
    bandolier_handle handle;
    OK(bandolier_acquire(pool, &lease));
    *(uint64_t *)lease.object = value;
    OK(bandolier_publish(&lease, &handle));
    return handle;
}

// A seeded generator.
static inline uint32_t below(uint64_t *random, uint32_t bound) {
    *random = *random * 6364136223846793005u + 1442695040888963407u;
    return (uint32_t)(*random >> 33) % bound;
}

static inline uint32_t state_of(bandolier_pool *pool, bandolier_handle handle) {
    uint32_t state;
    OK(bandolier_get_state(pool, handle, &state));
    return state;
}

static inline bandolier_stats stats_of(bandolier_pool *pool) {
    bandolier_stats stats;
    stats.struct_size = sizeof stats;
    OK(bandolier_get_stats(pool, &stats));
    return stats;
}
