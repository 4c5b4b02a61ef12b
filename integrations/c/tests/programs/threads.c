// Every kind of call at once, from several threads; and leases and views that change threads.

#include "check.h"
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

enum { THREADS = 4, ROUNDS = 20000, BOARD = 16 };

static bandolier_pool *pool;
static _Atomic bandolier_handle board[BOARD];
static atomic_size_t spawned, released, expired, in_use;

// An object holds its own handle while it is in use, so early reuse would show.
static void on_acquire(void *user, void *object) {
    atomic_fetch_add((atomic_size_t *)user, 1);
    CHECK(*(uint64_t *)object == 0);
}
static void on_release(void *user, void *object, const bandolier_end *end) {
    atomic_fetch_sub((atomic_size_t *)user, 1);
    CHECK(*(uint64_t *)object == end->handle);
    *(uint64_t *)object = 0;
}
static void on_due(void *user, void *object, const bandolier_due *due) {
    CHECK(*(uint64_t *)object == due->handle);
    if (due->timer == 0) atomic_fetch_add((atomic_size_t *)user, 1);
}

static void walk(void) {
    bandolier_view view;
    bandolier_iter iter;
    bandolier_handle handle;
    void *object;
    OK(bandolier_pin(pool, &view));
    OK(bandolier_view_iter(&view, &iter));
    while (bandolier_iter_next(&iter, &handle, &object) == BANDOLIER_OK) {
        CHECK(*(uint64_t *)object == handle);
    }
    OK(bandolier_unpin(&view));
}

static void *churn(void *unused) {
    for (int round = 0; round < ROUNDS; round++) {
        bandolier_lease lease;
        bandolier_handle handle;
        if (bandolier_acquire(pool, &lease) == BANDOLIER_OK) {
            OK(bandolier_lease_handle(&lease, lease.object));
            OK(bandolier_publish_for(&lease, 3 * MS, &handle));
            spawned++;
            board[round % BOARD] = handle;
            bandolier_status status = bandolier_invoke(pool, handle, MS, 1, NULL);
            CHECK(status == BANDOLIER_OK || status == BANDOLIER_STALE);
        }
        if (round % 2 && bandolier_release(pool, board[round / 2 % BOARD]) == BANDOLIER_OK) released++;
        if (round % 8 == 0) OK(bandolier_advance(pool, MS, on_due, &expired));
        if (round % 32 == 0) walk();
        if (round % 64 == 0) OK(bandolier_collect(pool, NULL));
        if (round % 1024 == 0) OK(bandolier_trim(pool, 8, NULL));
    }
    return unused;
}

typedef struct {
    bandolier_lease lease;
    bandolier_view view;
} Baggage;

static void *open_both(void *argument) {
    Baggage *baggage = argument;
    OK(bandolier_acquire(pool, &baggage->lease));
    OK(bandolier_pin(pool, &baggage->view));
    return NULL;
}

static void run(size_t max) {
    bandolier_options options = numbers(max);
    options.user = &in_use;
    options.on_acquire = on_acquire;
    options.on_release = on_release;
    pool = create(options);
    spawned = released = expired = 0;
    for (int i = 0; i < BOARD; i++) board[i] = 0;

    pthread_t threads[THREADS];
    Baggage baggage;
    CHECK(pthread_create(threads, NULL, open_both, &baggage) == 0 && pthread_join(*threads, NULL) == 0);
    GIVES(BANDOLIER_BUSY, bandolier_pool_destroy(pool));
    OK(bandolier_return(&baggage.lease));
    OK(bandolier_unpin(&baggage.view));

    for (int i = 0; i < THREADS; i++) CHECK(pthread_create(&threads[i], NULL, churn, NULL) == 0);
    for (int i = 0; i < THREADS; i++) CHECK(pthread_join(threads[i], NULL) == 0);
    CHECK(released > 0 && expired > 0 && spawned == released + expired + stats_of(pool).live);
    OK(bandolier_pool_destroy(pool));
    CHECK(in_use == 0);
}

static atomic_bool has_invoked;

static void *invoke_at_once(void *handle) {
    OK(bandolier_invoke(pool, *(bandolier_handle *)handle, 0, 0, NULL));
    has_invoked = true;
    return NULL;
}

static void the_first_invoke_of_a_pool_is_reported_by_the_advance_that_it_races(void) {
    for (int round = 0; round < 100; round++) {
        pool = create(numbers(0));
        bandolier_handle handle = spawn(pool, 0);
        pthread_t thread;
        int reports = 0;
        has_invoked = false;
        CHECK(pthread_create(&thread, NULL, invoke_at_once, &handle) == 0);
        for (bool is_last = false; !is_last; sched_yield()) {
            is_last = has_invoked;
            reports += bandolier_advance(pool, 16 * MS, NULL, NULL) == BANDOLIER_NO_HANDLER;
        }
        CHECK(pthread_join(thread, NULL) == 0 && reports == 1);
        OK(bandolier_pool_destroy(pool));
    }
}

int main(void) {
    the_first_invoke_of_a_pool_is_reported_by_the_advance_that_it_races();
    run(0);
    run(64);
}
