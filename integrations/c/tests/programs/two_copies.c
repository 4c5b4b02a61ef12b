// Two copies of the shared library in one process, as after a hot reload, driving one pool.
// Each copy has its own statics and thread-locals. Had they numbered their threads 0, 1, 2...,
// the first thread of each would land in the same shard and race on its private cache.

#include "check.h"
#include <dlfcn.h>
#include <pthread.h>

typedef struct {
    bandolier_status (*create)(const bandolier_options *, bandolier_pool **);
    bandolier_status (*acquire)(bandolier_pool *, bandolier_lease *);
    bandolier_status (*give_back)(bandolier_lease *);
    bandolier_status (*advance)(bandolier_pool *, uint64_t, bandolier_handler, void *);
    bandolier_status (*now)(const bandolier_pool *, uint64_t *);
    bandolier_status (*destroy)(bandolier_pool *);
} Copy;

static Copy copies[2];
static bandolier_pool *pool;

static void find(void *library, const char *name, void *function) {
    void *symbol = dlsym(library, name);
    CHECK(symbol != NULL);
    memcpy(function, &symbol, sizeof symbol);
}

static Copy load(const char *path) {
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    CHECK(library != NULL);
    Copy copy;
    find(library, "bandolier_pool_create", &copy.create);
    find(library, "bandolier_acquire", &copy.acquire);
    find(library, "bandolier_return", &copy.give_back);
    find(library, "bandolier_advance", &copy.advance);
    find(library, "bandolier_now", &copy.now);
    find(library, "bandolier_pool_destroy", &copy.destroy);
    return copy;
}

// Returns the object at the top of this thread's cache, and leaves it there.
static void *peek(void *argument) {
    const Copy *copy = argument;
    bandolier_lease lease;
    OK(copy->acquire(pool, &lease));
    void *object = lease.object;
    OK(copy->give_back(&lease));
    return object;
}

// Stamps each object as its own while it holds it. Half of the leases cross to the other copy.
static void *churn(void *argument) {
    const Copy *copy = argument, *other = &copies[copy == copies];
    bandolier_lease leases[3];
    const uint64_t stamp = (uintptr_t)leases;
    for (int round = 0; round < 200000; round++) {
        for (int i = 0; i < 3; i++) {
            OK(copy->acquire(pool, &leases[i]));
            CHECK(*(uint64_t *)leases[i].object == 0);
            *(uint64_t *)leases[i].object = stamp;
        }
        for (int i = 0; i < 3; i++) {
            CHECK(*(uint64_t *)leases[i].object == stamp);
            *(uint64_t *)leases[i].object = 0;
            OK((round % 2 ? other : copy)->give_back(&leases[i]));
        }
    }
    return NULL;
}

// A thread that waits for its turn to advance in one copy is woken by the other.
static void *tick(void *argument) {
    const Copy *copy = argument;
    for (int frame = 0; frame < 200000; frame++) OK(copy->advance(pool, 1, NULL, NULL));
    return NULL;
}

static bool refuse(void *user, void *object) {
    (void)user, (void)object;
    return false;
}

// The refusal goes from the code of the copy that made the pool to the call of the other.
static void a_refusal_is_a_status_in_either_copy(void) {
    bandolier_options options = numbers(0);
    options.construct = refuse;
    bandolier_lease lease;
    OK(copies[0].create(&options, &pool));
    for (int i = 0; i < 2; i++) GIVES(BANDOLIER_CONSTRUCT_FAILED, copies[i].acquire(pool, &lease));
    OK(copies[1].destroy(pool));
}

// The second copy has created nothing yet, and must take its memory from where the first gives it back.
static void one_copy_frees_what_the_other_has_allocated(void) {
    bandolier_options options = numbers(0);
    options.object_size = options.object_align = 4096;
    bandolier_lease lease;
    OK(copies[0].create(&options, &pool));
    OK(copies[1].acquire(pool, &lease));
    OK(copies[1].give_back(&lease));
    OK(copies[0].destroy(pool));
}

int main(int argc, char **argv) {
    CHECK(argc == 3);
    copies[0] = load(argv[1]);
    copies[1] = load(argv[2]);
    CHECK(copies[0].acquire != copies[1].acquire);
    one_copy_frees_what_the_other_has_allocated();
    bandolier_options options = numbers(0);
    OK(copies[0].create(&options, &pool));

    // This is the first thread of one copy. The first thread of the other must not take that cache for
    // its own: an owner takes from the top, and another thread from the bottom.
    pthread_t threads[4];
    bandolier_lease two[2];
    for (int i = 0; i < 2; i++) OK(copies[0].acquire(pool, &two[i]));
    for (int i = 0; i < 2; i++) OK(copies[0].give_back(&two[i]));
    void *mine = peek(&copies[0]), *theirs = NULL;
    CHECK(peek(&copies[0]) == mine);
    CHECK(pthread_create(threads, NULL, peek, &copies[1]) == 0 && pthread_join(*threads, &theirs) == 0);
    CHECK(theirs != mine);

    for (int i = 0; i < 4; i++) CHECK(pthread_create(&threads[i], NULL, churn, &copies[i % 2]) == 0);
    for (int i = 0; i < 4; i++) CHECK(pthread_join(threads[i], NULL) == 0);

    for (int i = 0; i < 2; i++) CHECK(pthread_create(&threads[i], NULL, tick, &copies[i]) == 0);
    for (int i = 0; i < 2; i++) CHECK(pthread_join(threads[i], NULL) == 0);
    uint64_t now;
    OK(copies[0].now(pool, &now));
    CHECK(now == 400000);
    OK(copies[1].destroy(pool));
    a_refusal_is_a_status_in_either_copy();
}
