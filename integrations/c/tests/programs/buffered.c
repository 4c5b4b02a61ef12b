// Advancing into a buffer, and the other calls on the clock that have no callback.

#include "check.h"

// A seeded game whose handlers set, cancel and release. `digest` sums up all that they were told.
typedef struct {
    bandolier_pool *pool;
    uint64_t random, digest, fired;
    bandolier_handle objects[16];
    bandolier_timer timers[16];
} Game;

static void act(Game *game) {
    const uint32_t who = below(&game->random, 16);
    const uint64_t delay = below(&game->random, 4) ? below(&game->random, 30) * MS : below(&game->random, 20000);
    bandolier_handle *object = &game->objects[who];
    bandolier_timer *timer = &game->timers[who];
    if (state_of(game->pool, *object) != BANDOLIER_STATE_LIVE) *object = spawn(game->pool, game->random);
    switch (below(&game->random, 8)) {
    case 0: bandolier_release_after(game->pool, *object, delay); break;
    case 1: bandolier_release(game->pool, *object); break;
    case 2: bandolier_cancel_timer(game->pool, *timer); break;
    case 3: bandolier_restart_timer(game->pool, *timer, delay); break;
    case 4: OK(bandolier_invoke_coalescing(game->pool, *object, delay, 3 * MS, who, timer)); break;
    case 5: OK(bandolier_invoke_repeating(game->pool, *object, delay, 7 * MS, who, timer)); break;
    default: OK(bandolier_invoke(game->pool, *object, delay, who, timer));
    }
}

static void react(Game *game, uint64_t value, bool is_invoke, uint64_t event, uint64_t at_ns) {
    uint64_t now;
    OK(bandolier_now(game->pool, &now));
    CHECK(now == at_ns);
    game->digest = (game->digest * 31 + value + is_invoke) * 31 + event + at_ns;
    game->fired++;
    act(game);
}

static void handler(void *user, void *object, const bandolier_due *due) {
    react(user, *(uint64_t *)object, due->timer != 0, due->event, due->at_ns);
}

static void advance_one_at_a_time(Game *game, uint64_t dt) {
    for (size_t count = 1; count == 1; dt = 0) {
        bandolier_view view;
        bandolier_fired it;
        OK(bandolier_pin(game->pool, &view));
        OK(bandolier_advance_into(game->pool, dt, &it, 1, &count));
        if (count) react(game, *(uint64_t *)it.object, it.timer != 0, it.event, it.at_ns);
        OK(bandolier_unpin(&view));
    }
}

static void a_buffer_of_one_does_what_a_handler_does(uint64_t seed) {
    bandolier_options options = numbers(0);
    options.flags = seed % 2 ? BANDOLIER_DETERMINISTIC : 0;
    Game called = {.pool = create(options), .random = seed}, buffered = {.pool = create(options), .random = seed};
    for (uint32_t frame = 0; frame < 100; frame++) {
        for (int i = 0; i < 3; i++) act(&called), act(&buffered);
        OK(bandolier_advance(called.pool, frame % 5 * 4 * MS, handler, &called));
        advance_one_at_a_time(&buffered, frame % 5 * 4 * MS);
        CHECK(called.digest == buffered.digest && called.fired == buffered.fired);
    }
    CHECK(called.fired > 100);
    OK(bandolier_pool_destroy(called.pool));
    OK(bandolier_pool_destroy(buffered.pool));
}

static void a_full_buffer_pauses_and_loses_nothing(void) {
    bandolier_pool *pool = create(numbers(7));
    for (uint64_t i = 1; i <= 7; i++) OK(bandolier_release_after(pool, spawn(pool, i), i * MS));
    bandolier_view view;
    bandolier_lease lease;
    bandolier_fired fired[8];
    size_t count;
    uint64_t time;
    OK(bandolier_pin(pool, &view));
    GIVES(BANDOLIER_NO_ROOM, bandolier_advance_into(pool, MS, fired, 0, &count));
    GIVES(BANDOLIER_NULL_POINTER, bandolier_advance_into(pool, MS, NULL, 1, &count));
    GIVES(BANDOLIER_NULL_POINTER, bandolier_advance_into(pool, MS, fired, 1, NULL));
    GIVES(BANDOLIER_NULL_POINTER, bandolier_advance_into(NULL, MS, fired, 1, &count));

    OK(bandolier_advance_into(pool, 5 * MS + 1, fired, 2, &count));
    OK(bandolier_now(pool, &time));
    CHECK(count == 2 && time == 2 * MS);
    OK(bandolier_advance_into(pool, 0, fired + 2, 2, &count));
    OK(bandolier_next_deadline(pool, &time));
    CHECK(count == 2 && time == 5 * MS);
    // A new step also covers the rest of the paused one.
    OK(bandolier_advance_into(pool, 2 * MS, fired + 4, 4, &count));
    OK(bandolier_now(pool, &time));
    CHECK(count == 3 && time == 7 * MS + 1);
    GIVES(BANDOLIER_NO_TIMER, bandolier_next_deadline(pool, &time));

    // The view keeps the expired objects from being reused.
    GIVES(BANDOLIER_EXHAUSTED, bandolier_acquire(pool, &lease));
    for (uint64_t i = 0; i < 7; i++) {
        CHECK(*(uint64_t *)fired[i].object == i + 1 && fired[i].at_ns == (i + 1) * MS && fired[i].timer == 0);
        CHECK(state_of(pool, fired[i].handle) == BANDOLIER_STATE_PENDING_KILL);
    }
    OK(bandolier_unpin(&view));
    OK(bandolier_pool_destroy(pool));
}

static void asking_for_the_next_deadline_does_not_end_a_pause(void) {
    bandolier_pool *pool = create(numbers(0));
    const bandolier_handle object = spawn(pool, 0);
    bandolier_fired fired;
    size_t count;
    uint64_t time;
    OK(bandolier_invoke(pool, object, 0, 0, NULL));
    OK(bandolier_advance_into(pool, MS, &fired, 1, &count));
    // Set as a handler would, with no delay: it waits for the next advance, or this one might never end.
    OK(bandolier_invoke(pool, object, 0, 0, NULL));
    OK(bandolier_next_deadline(pool, &time));
    CHECK(count == 1 && time == 0);
    OK(bandolier_advance_into(pool, 0, &fired, 1, &count));
    CHECK(count == 0);
    OK(bandolier_advance_into(pool, 0, &fired, 1, &count));
    CHECK(count == 1);
    OK(bandolier_pool_destroy(pool));
}

static void nest(void *user, void *object, const bandolier_due *due) {
    bandolier_fired fired;
    size_t count;
    uint64_t time;
    (void)due;
    GIVES(BANDOLIER_PANIC, bandolier_advance(user, MS, NULL, NULL));
    GIVES(BANDOLIER_PANIC, bandolier_advance_into(user, MS, &fired, 1, &count));
    GIVES(BANDOLIER_PANIC, bandolier_next_deadline(user, &time));
    *(uint64_t *)object = 1;
}

static void a_handler_cannot_wait_for_itself(void) {
    bandolier_pool *pool = create(numbers(0));
    bandolier_lease lease;
    OK(bandolier_release_after(pool, spawn(pool, 0), MS));
    OK(bandolier_advance(pool, MS, nest, pool));
    OK(bandolier_acquire(pool, &lease));
    CHECK(*(uint64_t *)lease.object == 1);
    OK(bandolier_return(&lease));
    OK(bandolier_pool_destroy(pool));
}

int main(void) {
    for (uint64_t seed = 0; seed < 20; seed++) a_buffer_of_one_does_what_a_handler_does(seed);
    a_full_buffer_pauses_and_loses_nothing();
    asking_for_the_next_deadline_does_not_end_a_pause();
    a_handler_cannot_wait_for_itself();
}
