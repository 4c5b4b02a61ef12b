// Lifespans, invokes and the clock.

#include "check.h"

typedef struct {
    bandolier_pool *pool;
    size_t count;
    bandolier_due dues[16];
} Log;

static void record(void *user, void *object, const bandolier_due *due) {
    Log *log = user;
    uint64_t now;
    OK(bandolier_now(log->pool, &now));
    CHECK(now == due->at_ns && *(uint64_t *)object == 42 && log->count < 16);
    log->dues[log->count++] = *due;
}

static Log advance(bandolier_pool *pool, uint64_t dt) {
    Log log = {.pool = pool};
    OK(bandolier_advance(pool, dt, record, &log));
    return log;
}

static bool is(bandolier_due due, bandolier_timer timer, uint64_t event, uint64_t at) {
    return due.timer == timer && due.event == event && due.at_ns == at;
}

static void invokes_and_expiry_arrive_in_order(bandolier_pool *pool, bandolier_handle handle) {
    bandolier_timer once, repeat;
    OK(bandolier_invoke(pool, handle, 15 * MS, UINT64_MAX, &once));
    OK(bandolier_invoke_repeating(pool, handle, 10 * MS, 10 * MS, 0, &repeat));
    OK(bandolier_release_after(pool, handle, 25 * MS));
    CHECK(once != 0 && repeat != 0 && stats_of(pool).timers >= 2);
    CHECK(advance(pool, 10 * MS - 1).count == 0);

    Log log = advance(pool, 100 * MS);
    CHECK(log.count == 4 && log.dues[0].handle == handle && log.dues[3].handle == handle);
    CHECK(is(log.dues[0], repeat, 0, 10 * MS) && is(log.dues[1], once, UINT64_MAX, 15 * MS));
    CHECK(is(log.dues[2], repeat, 0, 20 * MS) && is(log.dues[3], 0, 0, 25 * MS));
    GIVES(BANDOLIER_NO_TIMER, bandolier_cancel_timer(pool, repeat));
    GIVES(BANDOLIER_STALE, bandolier_invoke(pool, handle, MS, 1, NULL));
}

static void lifespans(bandolier_pool *pool, bandolier_handle handle) {
    uint64_t left;
    GIVES(BANDOLIER_NO_TIMER, bandolier_lifespan_left(pool, handle, &left));
    GIVES(BANDOLIER_NO_TIMER, bandolier_cancel_release(pool, handle));
    OK(bandolier_release_after(pool, handle, 5 * MS));
    OK(bandolier_release_after(pool, handle, 50 * MS));
    CHECK(advance(pool, 20 * MS).count == 0);
    OK(bandolier_lifespan_left(pool, handle, &left));
    CHECK(left == 30 * MS);
    OK(bandolier_cancel_release(pool, handle));
    CHECK(advance(pool, 100 * MS).count == 0);
    OK(bandolier_release_after(pool, handle, BANDOLIER_NEVER));
    CHECK(advance(pool, BANDOLIER_NEVER).count == 0);
    CHECK(state_of(pool, handle) == BANDOLIER_STATE_LIVE);
}

static void cancelling(bandolier_pool *pool, bandolier_handle handle) {
    const uint64_t think = 1, fire = 2;
    bandolier_timer timer;
    size_t count;
    bool invoking;
    for (int i = 0; i < 2; i++) OK(bandolier_invoke(pool, handle, MS, think, NULL));
    for (int i = 0; i < 4; i++) OK(bandolier_invoke(pool, handle, MS, fire, &timer));
    OK(bandolier_cancel_timer(pool, timer));
    OK(bandolier_cancel_invoke(pool, handle, &think, &count));
    CHECK(count == 2);
    OK(bandolier_is_invoking(pool, handle, &think, &invoking));
    CHECK(!invoking);
    OK(bandolier_is_invoking(pool, handle, NULL, &invoking));
    CHECK(invoking);
    OK(bandolier_cancel_invoke(pool, handle, NULL, &count));
    CHECK(count == 3);
    GIVES(BANDOLIER_NO_TIMER, bandolier_cancel_invoke(pool, handle, NULL, NULL));
    CHECK(advance(pool, 10 * MS).count == 0);
}

static void pausing_and_coalescing(bandolier_pool *pool, bandolier_handle handle) {
    bandolier_timer timer;
    uint64_t left;
    bool paused;
    OK(bandolier_invoke_coalescing(pool, handle, 10 * MS, 10 * MS, 7, &timer));
    CHECK(advance(pool, 54 * MS).count == 1);
    GIVES(BANDOLIER_NO_TIMER, bandolier_resume_timer(pool, timer));
    OK(bandolier_pause_timer(pool, timer));
    GIVES(BANDOLIER_NO_TIMER, bandolier_pause_timer(pool, timer));
    CHECK(advance(pool, 100 * MS).count == 0);
    OK(bandolier_time_left(pool, timer, &left, &paused));
    CHECK(left == 6 * MS && paused);
    OK(bandolier_resume_timer(pool, timer));
    Log log = advance(pool, 6 * MS);
    CHECK(log.count == 1 && is(log.dues[0], timer, 7, 160 * MS));
}

static void advance_again(void *user, void *object, const bandolier_due *due) {
    GIVES(BANDOLIER_PANIC, bandolier_advance(user, MS, NULL, NULL));
    OK(bandolier_invoke(user, due->handle, 10 * MS, *(uint64_t *)object, NULL));
}

static void a_panic_stops_at_the_boundary(bandolier_pool *pool, bandolier_handle handle) {
    OK(bandolier_invoke(pool, handle, MS, 0, NULL));
    OK(bandolier_advance(pool, MS, advance_again, pool));
    Log log = advance(pool, 10 * MS);
    CHECK(log.count == 1 && log.dues[0].event == 42 && log.dues[0].at_ns == 11 * MS);
}

static void an_invoke_with_no_handler_is_reported(bandolier_pool *pool, bandolier_handle it) {
    bandolier_snapshot *snapshot;
    bandolier_pool *pools[3] = {pool};
    bandolier_options options = numbers(0);
    options.flags = BANDOLIER_DETERMINISTIC;
    bandolier_pool *saved = create(options);
    const bandolier_handle its[2] = {it, spawn(saved, 42)};
    for (int i = 0; i < 2; i++) {
        OK(bandolier_invoke(i ? saved : pool, its[i], 20 * MS, 0, NULL));
        OK(bandolier_release_after(i ? saved : pool, its[i], 30 * MS));
    }
    // The other two pools get their invoke from a snapshot.
    OK(bandolier_snapshot_create(&snapshot));
    OK(bandolier_save(saved, snapshot));
    OK(bandolier_pool_create_from(&options, snapshot, &pools[1]));
    OK(bandolier_restore(pools[2] = create(options), snapshot));

    for (int i = 0; i < 3; i++) {
        uint64_t now;
        OK(bandolier_advance(pools[i], 10 * MS, NULL, NULL));
        GIVES(BANDOLIER_NO_HANDLER, bandolier_advance(pools[i], 30 * MS, NULL, NULL));
        OK(bandolier_now(pools[i], &now));
        CHECK(now == 40 * MS && stats_of(pools[i]).live == 0);
        OK(bandolier_advance(pools[i], MS, NULL, NULL));
        OK(bandolier_pool_destroy(i ? pools[i] : saved));
    }
    OK(bandolier_snapshot_destroy(snapshot));
}

int main(void) {
    void (*tests[])(bandolier_pool *, bandolier_handle) = {
        invokes_and_expiry_arrive_in_order, lifespans, cancelling, pausing_and_coalescing,
        a_panic_stops_at_the_boundary,
        an_invoke_with_no_handler_is_reported,
    };
    for (size_t i = 0; i < sizeof tests / sizeof *tests; i++) {
        bandolier_pool *pool = create(numbers(0));
        tests[i](pool, spawn(pool, 42));
        OK(bandolier_pool_destroy(pool));
    }
}
