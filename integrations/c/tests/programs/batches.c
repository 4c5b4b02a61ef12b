// Spawning, finding and releasing many objects in one call.

#include "check.h"

#define NULL_POINTER(call) GIVES(BANDOLIER_NULL_POINTER, call)

static void add_one(void *user, void *object) {
    (void)object;
    ++*(int *)user;
}

static void plain_objects_are_copied_in(void) {
    // The elements of an array are further apart than their size.
    const struct { _Alignas(8) char name[5]; } values[4] = {{"zero"}, {"one"}, {"two"}, {"many"}};
    const uint64_t lifespans[4] = {MS, BANDOLIER_NEVER, 3 * MS, 0};
    int acquired = 0;
    bandolier_options options = numbers(3);
    options.object_size = 5;
    options.user = &acquired;
    options.on_acquire = add_one;
    bandolier_pool *pool = create(options);

    bandolier_handle handles[5] = {0, 0, 0, 0, UINT64_MAX};
    size_t count;
    GIVES(BANDOLIER_EXHAUSTED, bandolier_spawn_batch(pool, values, 4, lifespans, handles, &count));
    CHECK(count == 3 && acquired == 3 && handles[3] == 0);
    OK(bandolier_advance(pool, 2 * MS, NULL, NULL));

    bandolier_view view;
    void *objects[5];
    OK(bandolier_pin(pool, &view));
    OK(bandolier_view_get_batch(&view, handles, 5, objects, &count));
    CHECK(count == 2 && !objects[0] && !objects[3] && !objects[4]);
    CHECK(strcmp(objects[1], "one") == 0 && strcmp(objects[2], "two") == 0);
    NULL_POINTER(bandolier_view_get_batch(NULL, handles, 1, objects, NULL));
    NULL_POINTER(bandolier_view_get_batch(&view, NULL, 1, objects, NULL));
    NULL_POINTER(bandolier_view_get_batch(&view, handles, 1, NULL, NULL));
    OK(bandolier_view_get_batch(&view, NULL, 0, NULL, NULL));
    OK(bandolier_unpin(&view));

    handles[3] = handles[1];
    OK(bandolier_release_batch(pool, handles, 5, &count));
    CHECK(count == 2 && stats_of(pool).timers == 0);
    OK(bandolier_spawn_batch(pool, values, 3, NULL, NULL, NULL));
    CHECK(stats_of(pool).live == 3 && stats_of(pool).timers == 0);
    OK(bandolier_pool_destroy(pool));
}

static void other_objects_are_set_up_in_place(void) {
    int destructed = 0;
    bandolier_options options = numbers(3);
    options.user = &destructed;
    options.destruct = add_one;
    bandolier_pool *pool = create(options);
    const uint64_t lifespans[4] = {MS, 2 * MS, 3 * MS, 4 * MS};
    size_t count = 9;
    GIVES(BANDOLIER_NOT_PLAIN, bandolier_spawn_batch(pool, lifespans, 1, NULL, NULL, &count));
    CHECK(count == 0);

    bandolier_lease leases[4];
    bandolier_handle early[4], handles[4];
    memset(leases, 0xff, sizeof leases);
    GIVES(BANDOLIER_EXHAUSTED, bandolier_acquire_batch(pool, leases, 4, early, &count));
    CHECK(count == 3 && leases[3].object == NULL && state_of(pool, early[2]) == BANDOLIER_STATE_RESERVED);

    OK(bandolier_return(&leases[1]));
    GIVES(BANDOLIER_NOT_OPEN, bandolier_publish_batch(leases, 3, lifespans, handles));
    CHECK(handles[0] == early[0] && handles[1] == 0 && handles[2] == early[2]);
    uint64_t left;
    OK(bandolier_lifespan_left(pool, handles[2], &left));
    CHECK(left == 3 * MS && stats_of(pool).leased == 0);

    OK(bandolier_acquire_batch(pool, leases, 1, NULL, NULL));
    OK(bandolier_publish_batch(leases, 1, NULL, NULL));
    CHECK(stats_of(pool).live == 3 && stats_of(pool).timers == 2);
    OK(bandolier_pool_destroy(pool));
    CHECK(destructed == 3);
}

static void arrays_may_be_null_only_if_they_are_empty(void) {
    bandolier_pool *pool = create(numbers(0));
    const uint64_t value = 0;
    bandolier_lease lease;
    NULL_POINTER(bandolier_spawn_batch(NULL, &value, 1, NULL, NULL, NULL));
    NULL_POINTER(bandolier_spawn_batch(pool, NULL, 1, NULL, NULL, NULL));
    NULL_POINTER(bandolier_acquire_batch(NULL, &lease, 1, NULL, NULL));
    NULL_POINTER(bandolier_acquire_batch(pool, NULL, 1, NULL, NULL));
    NULL_POINTER(bandolier_publish_batch(NULL, 1, NULL, NULL));
    NULL_POINTER(bandolier_release_batch(NULL, &value, 1, NULL));
    NULL_POINTER(bandolier_release_batch(pool, NULL, 1, NULL));
    OK(bandolier_spawn_batch(pool, NULL, 0, NULL, NULL, NULL));
    OK(bandolier_acquire_batch(pool, NULL, 0, NULL, NULL));
    OK(bandolier_publish_batch(NULL, 0, NULL, NULL));
    OK(bandolier_release_batch(pool, NULL, 0, NULL));
    CHECK(stats_of(pool).capacity == 0);
    OK(bandolier_pool_destroy(pool));
}

int main(void) {
    plain_objects_are_copied_in();
    other_objects_are_set_up_in_place();
    arrays_may_be_null_only_if_they_are_empty();
}
