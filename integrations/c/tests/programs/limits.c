// The live limit, and replacing the oldest object at it.

#include "check.h"

static bandolier_options limited(size_t max_live, uint32_t flags) {
    bandolier_options options = numbers(0);
    options.max_live = max_live;
    options.flags = flags;
    return options;
}

static void leases_count_and_ended_objects_do_not(void) {
    bandolier_pool *pool = create(limited(2, 0));
    const bandolier_handle first = spawn(pool, 1);
    bandolier_lease lease, refused;
    bandolier_view view;
    OK(bandolier_acquire(pool, &lease));
    GIVES(BANDOLIER_EXHAUSTED, bandolier_acquire(pool, &refused));
    OK(bandolier_return(&lease));

    OK(bandolier_pin(pool, &view));
    OK(bandolier_release(pool, first));
    const uint64_t values[3] = {2, 3, 4};
    size_t spawned;
    GIVES(BANDOLIER_EXHAUSTED, bandolier_spawn_batch(pool, values, 3, NULL, NULL, &spawned));
    CHECK(spawned == 2 && stats_of(pool).live == 2 && stats_of(pool).pending_kill == 1);
    OK(bandolier_unpin(&view));
    OK(bandolier_pool_destroy(pool));
}

static void note(void *digits, void *object, const bandolier_end *end) {
    if (end->reason == BANDOLIER_REASON_RELEASED) *(uint64_t *)digits = *(uint64_t *)digits * 10 + *(uint64_t *)object;
}

static void the_oldest_is_released_and_the_order_is_saved(void) {
    uint64_t ended = 0;
    bandolier_options options = limited(3, BANDOLIER_REPLACE_OLDEST | BANDOLIER_DETERMINISTIC);
    options.user = &ended;
    options.on_release = note;
    bandolier_pool *pool = create(options), *loaded;
    for (uint64_t value = 1; value <= 5; value++) spawn(pool, value);
    OK(bandolier_collect(pool, NULL));
    CHECK(ended == 12 && stats_of(pool).live == 3);

    bandolier_snapshot *snapshot;
    char bytes[512];
    size_t size;
    OK(bandolier_snapshot_create(&snapshot));
    OK(bandolier_save(pool, snapshot));
    OK(bandolier_snapshot_write(snapshot, bytes, sizeof bytes, &size));
    OK(bandolier_snapshot_read(snapshot, bytes, size, NULL, 0));
    OK(bandolier_pool_create_from(&options, snapshot, &loaded));
    for (uint64_t value = 6; value <= 8; value++) spawn(loaded, value);
    OK(bandolier_collect(loaded, NULL));
    CHECK(ended == 12345);
    OK(bandolier_pool_destroy(loaded));

    options.max_live = 2;
    GIVES(BANDOLIER_SNAPSHOT_OVER_MAX_LIVE, bandolier_pool_create_from(&options, snapshot, &loaded));
    OK(bandolier_snapshot_destroy(snapshot));
    OK(bandolier_pool_destroy(pool));
}

static void a_replaced_object_stays_under_a_view_and_a_lease_is_not_replaced(void) {
    bandolier_pool *pool = create(limited(1, BANDOLIER_REPLACE_OLDEST));
    const bandolier_handle old = spawn(pool, 1);
    bandolier_lease lease, refused;
    bandolier_view view;
    void *object;
    OK(bandolier_pin(pool, &view));
    OK(bandolier_view_get(&view, old, &object));
    OK(bandolier_acquire(pool, &lease));
    CHECK(state_of(pool, old) == BANDOLIER_STATE_PENDING_KILL && lease.object != object && *(uint64_t *)object == 1);
    GIVES(BANDOLIER_EXHAUSTED, bandolier_acquire(pool, &refused));
    OK(bandolier_return(&lease));
    OK(bandolier_unpin(&view));
    OK(bandolier_pool_destroy(pool));
}

int main(void) {
    leases_count_and_ended_objects_do_not();
    the_oldest_is_released_and_the_order_is_saved();
    a_replaced_object_stays_under_a_view_and_a_lease_is_not_replaced();
}
