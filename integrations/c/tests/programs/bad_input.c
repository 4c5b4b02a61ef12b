// Every mistake that can be detected gives its own status, and loses nothing.

#include "check.h"
#include <math.h>

#define NULL_POINTER(call) GIVES(BANDOLIER_NULL_POINTER, call)
#define NOT_OPEN(call) GIVES(BANDOLIER_NOT_OPEN, call)
#define REFUSED(expected, ...)                                                                     \
    do {                                                                                           \
        bandolier_options o = numbers(0);                                                          \
        bandolier_pool *refused = (bandolier_pool *)&o;                                            \
        __VA_ARGS__;                                                                               \
        GIVES(expected, bandolier_pool_create(&o, &refused));                                      \
        CHECK(refused == NULL);                                                                    \
    } while (0)

// Lets the allocation below fail under AddressSanitizer too, which would otherwise abort.
const char *__asan_default_options(void) { return "allocator_may_return_null=1"; }

static void bad_options(void) {
    REFUSED(BANDOLIER_BAD_SIZE, o.object_size = 0);
    REFUSED(BANDOLIER_BAD_SIZE, o.object_size = SIZE_MAX);
    REFUSED(BANDOLIER_BAD_ALIGNMENT, o.object_align = 0);
    REFUSED(BANDOLIER_BAD_ALIGNMENT, o.object_align = 24);
    REFUSED(BANDOLIER_BAD_PREWARM, o.prewarm = 3, o.max = 2);
    REFUSED(BANDOLIER_BAD_PREWARM, o.prewarm = SIZE_MAX);
    REFUSED(BANDOLIER_BAD_GROWTH, o.growth.kind = BANDOLIER_GROWTH_STEP);
    REFUSED(BANDOLIER_BAD_GROWTH, o.growth.kind = BANDOLIER_GROWTH_FACTOR, o.growth.factor = NAN);
    REFUSED(BANDOLIER_BAD_GROWTH, o.growth.kind = BANDOLIER_GROWTH_OFF);
    REFUSED(BANDOLIER_UNSUPPORTED, o.growth.kind = 99);
    REFUSED(BANDOLIER_UNSUPPORTED, o.flags = 1u << 31);
    REFUSED(BANDOLIER_NO_MAX_LIVE, o.flags = BANDOLIER_REPLACE_OLDEST);
    REFUSED(BANDOLIER_BAD_STRUCT_SIZE, o.struct_size = 0);
    REFUSED(BANDOLIER_BAD_STRUCT_SIZE, o.struct_size--);
    REFUSED(BANDOLIER_BAD_STRUCT_SIZE, o.struct_size += 8);
    REFUSED(BANDOLIER_BAD_STRUCT_SIZE, o.struct_size = SIZE_MAX);
    REFUSED(BANDOLIER_OUT_OF_MEMORY, o.object_size = SIZE_MAX / 2 - 64, o.prewarm = 100);

    bandolier_options options = numbers(0);
    options.object_size = SIZE_MAX / 2 - 64;
    bandolier_pool *pool = create(options);
    bandolier_lease lease;
    GIVES(BANDOLIER_OUT_OF_MEMORY, bandolier_acquire(pool, &lease));
    OK(bandolier_pool_destroy(pool));
}

static void stats_of_the_wrong_size(void) {
    bandolier_pool *pool = create(numbers(0));
    const size_t sizes[] = {0, sizeof(bandolier_stats) - 1, sizeof(bandolier_stats) + 8};
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
        bandolier_stats stats = {.struct_size = sizes[i], .live = 7};
        GIVES(BANDOLIER_BAD_STRUCT_SIZE, bandolier_get_stats(pool, &stats));
        CHECK(stats.live == 7);
    }
    OK(bandolier_pool_destroy(pool));
}

// Makes every call that takes a pool and a handle, then every one that takes a pool and a timer.
static void all_miss(bandolier_pool *pool, uint64_t bits, bandolier_status no_object,
                     bandolier_status no_timer) {
    uint64_t time;
    bool flag;
    float scale;
    GIVES(no_object, bandolier_set_time_scale(pool, bits, 2));
    GIVES(no_object, bandolier_set_time_scale_for(pool, bits, 2, MS));
    GIVES(no_object, bandolier_time_scale(pool, bits, &scale));
    GIVES(no_object, bandolier_release(pool, bits));
    GIVES(no_object, bandolier_release_after(pool, bits, MS));
    GIVES(no_object, bandolier_cancel_release(pool, bits));
    GIVES(no_object, bandolier_lifespan_left(pool, bits, &time));
    GIVES(no_object, bandolier_invoke(pool, bits, MS, 0, NULL));
    GIVES(no_object, bandolier_invoke_repeating(pool, bits, MS, MS, 0, NULL));
    GIVES(no_object, bandolier_invoke_coalescing(pool, bits, MS, MS, 0, NULL));
    GIVES(no_object, bandolier_cancel_invoke(pool, bits, NULL, NULL));
    GIVES(no_object, bandolier_is_invoking(pool, bits, NULL, &flag));
    GIVES(no_timer, bandolier_cancel_timer(pool, bits));
    GIVES(no_timer, bandolier_pause_timer(pool, bits));
    GIVES(no_timer, bandolier_resume_timer(pool, bits));
    GIVES(no_timer, bandolier_restart_timer(pool, bits, MS));
    GIVES(no_timer, bandolier_time_left(pool, bits, &time, &flag));
}

static void null_pointers(bandolier_pool *pool, bandolier_handle live) {
    bandolier_options options = numbers(0);
    bandolier_stats stats = stats_of(pool);
    bandolier_pool *created;
    bandolier_lease lease;
    bandolier_view view;
    bandolier_iter iter;
    uint64_t number;
    uint32_t state;
    void *object;

    all_miss(NULL, live, BANDOLIER_NULL_POINTER, BANDOLIER_NULL_POINTER);
    NULL_POINTER(bandolier_pool_create(NULL, &created));
    NULL_POINTER(bandolier_pool_create(&options, NULL));
    NULL_POINTER(bandolier_pool_destroy(NULL));
    NULL_POINTER(bandolier_set_growth(NULL, options.growth));
    NULL_POINTER(bandolier_collect(NULL, NULL));
    NULL_POINTER(bandolier_collect_objects(NULL, 1, NULL));
    NULL_POINTER(bandolier_collect_for(NULL, 1, NULL));
    NULL_POINTER(bandolier_release_all(NULL, NULL));
    NULL_POINTER(bandolier_trim(NULL, 0, NULL));
    NULL_POINTER(bandolier_advance(NULL, MS, NULL, NULL));
    NULL_POINTER(bandolier_get_stats(NULL, &stats));
    NULL_POINTER(bandolier_get_stats(pool, NULL));
    NULL_POINTER(bandolier_get_state(NULL, live, &state));
    NULL_POINTER(bandolier_get_state(pool, live, NULL));
    NULL_POINTER(bandolier_now(NULL, &number));
    NULL_POINTER(bandolier_now(pool, NULL));
    NULL_POINTER(bandolier_next_deadline(NULL, &number));
    NULL_POINTER(bandolier_next_deadline(pool, NULL));
    NULL_POINTER(bandolier_allocated_bytes(NULL, &stats.peak));
    NULL_POINTER(bandolier_allocated_bytes(pool, NULL));
    NULL_POINTER(bandolier_register_thread(NULL));
    NULL_POINTER(bandolier_handle_index(live, NULL));
    NULL_POINTER(bandolier_lifespan_left(pool, live, NULL));
    NULL_POINTER(bandolier_is_invoking(pool, live, NULL, NULL));

    NULL_POINTER(bandolier_acquire(NULL, &lease));
    NULL_POINTER(bandolier_acquire(pool, NULL));
    NULL_POINTER(bandolier_return(NULL));
    NULL_POINTER(bandolier_publish(NULL, NULL));
    NULL_POINTER(bandolier_publish_for(NULL, MS, NULL));
    NULL_POINTER(bandolier_lease_handle(NULL, &number));
    OK(bandolier_acquire(pool, &lease));
    NULL_POINTER(bandolier_lease_handle(&lease, NULL));
    OK(bandolier_return(&lease));

    NULL_POINTER(bandolier_pin(NULL, &view));
    NULL_POINTER(bandolier_pin(pool, NULL));
    NULL_POINTER(bandolier_unpin(NULL));
    NULL_POINTER(bandolier_view_get(NULL, live, &object));
    NULL_POINTER(bandolier_view_iter(NULL, &iter));
    NULL_POINTER(bandolier_iter_next(NULL, NULL, NULL));
    OK(bandolier_pin(pool, &view));
    NULL_POINTER(bandolier_view_get(&view, live, NULL));
    NULL_POINTER(bandolier_view_iter(&view, NULL));
    NULL_POINTER(bandolier_view_split(&view, NULL, 2));
    OK(bandolier_view_split(&view, NULL, 0));
    OK(bandolier_unpin(&view));
}

static void arbitrary_bits(bandolier_pool *pool, bandolier_handle live, bandolier_timer timer) {
    bandolier_view view;
    OK(bandolier_pin(pool, &view));
    uint64_t random = 1;
    for (int i = 0; i < 20000; i++) {
        random = random * 6364136223846793005u + 1442695040888963407u;
        const uint64_t bit = UINT64_C(1) << (i % 64);
        const uint64_t candidates[] = {0, UINT64_MAX, bit, live ^ bit, timer ^ bit, random, random >> 32};
        const uint64_t bits = candidates[i % 7];
        if (bits == live || bits == timer) continue;
        void *object;
        all_miss(pool, bits, BANDOLIER_STALE, BANDOLIER_NO_TIMER);
        GIVES(BANDOLIER_STALE, bandolier_view_get(&view, bits, &object));
        CHECK(state_of(pool, bits) != BANDOLIER_STATE_LIVE);
    }
    OK(bandolier_unpin(&view));
}

static void wrong_order(bandolier_pool *pool, bandolier_handle live) {
    bandolier_lease lease = {0};
    bandolier_view view = {0};
    bandolier_iter iter = {0};
    bandolier_handle handle;
    void *object;
    NOT_OPEN(bandolier_return(&lease));
    NOT_OPEN(bandolier_unpin(&view));
    NOT_OPEN(bandolier_iter_next(&iter, NULL, NULL));

    OK(bandolier_acquire(pool, &lease));
    GIVES(BANDOLIER_BUSY, bandolier_pool_destroy(pool));
    OK(bandolier_return(&lease));
    NOT_OPEN(bandolier_return(&lease));
    NOT_OPEN(bandolier_publish(&lease, NULL));
    NOT_OPEN(bandolier_publish_for(&lease, MS, NULL));
    NOT_OPEN(bandolier_lease_handle(&lease, &handle));

    OK(bandolier_pin(pool, &view));
    GIVES(BANDOLIER_BUSY, bandolier_pool_destroy(pool));
    OK(bandolier_unpin(&view));
    NOT_OPEN(bandolier_unpin(&view));
    NOT_OPEN(bandolier_view_get(&view, live, &object));
    NOT_OPEN(bandolier_view_iter(&view, &iter));
}

// As a managed host makes by accident, whenever it passes a struct.
static void copies_of_a_closed_lease(void) {
    bandolier_pool *pool = create(numbers(0));
    bandolier_lease lease, first, second;
    bandolier_handle handle;
    OK(bandolier_acquire(pool, &lease));
    bandolier_lease copy = lease;
    OK(bandolier_return(&lease));
    NOT_OPEN(bandolier_return(&copy));

    // It stays refused while its object is leased again, and after that has been freed and made anew.
    for (int round = 0; round < 3; round++) {
        OK(bandolier_acquire(pool, &first));
        OK(bandolier_acquire(pool, &second));
        CHECK(first.object != second.object);
        NOT_OPEN(bandolier_return(&copy));
        NOT_OPEN(bandolier_publish(&copy, NULL));
        NOT_OPEN(bandolier_publish_for(&copy, MS, NULL));
        NOT_OPEN(bandolier_publish_batch(&copy, 1, NULL, NULL));
        NOT_OPEN(bandolier_lease_handle(&copy, &handle));
        OK(bandolier_return(&first));
        OK(bandolier_return(&second));
        OK(bandolier_trim(pool, 0, NULL));
        NOT_OPEN(bandolier_return(&copy));
    }

    // Returning the older copy would let the handle name a later object.
    OK(bandolier_acquire(pool, &lease));
    copy = lease;
    OK(bandolier_lease_handle(&lease, &handle));
    NOT_OPEN(bandolier_return(&copy));
    copy = lease;
    OK(bandolier_publish(&copy, NULL));
    NOT_OPEN(bandolier_return(&lease));
    CHECK(state_of(pool, handle) == BANDOLIER_STATE_LIVE && stats_of(pool).leased == 0);
    OK(bandolier_pool_destroy(pool));
}

static void copies_of_a_closed_view(void) {
    enum { MANY = 3000 };
    static bandolier_view views[MANY];
    bandolier_pool *pool = create(numbers(0));
    const bandolier_handle live = spawn(pool, 0);
    bandolier_view view;
    bandolier_iter iter;
    bandolier_run run;
    size_t count;
    void *object;
    OK(bandolier_pin(pool, &view));
    bandolier_view copy = view;
    OK(bandolier_view_iter(&copy, &iter));
    OK(bandolier_unpin(&view));

    for (int i = 0; i < MANY; i++) {
        OK(bandolier_pin(pool, &view));
        views[i] = view;
        NOT_OPEN(bandolier_unpin(&copy));
    }
    NOT_OPEN(bandolier_view_get(&copy, live, &object));
    NOT_OPEN(bandolier_view_get_batch(&copy, &live, 1, &object, NULL));
    NOT_OPEN(bandolier_iter_next(&iter, NULL, NULL));
    NOT_OPEN(bandolier_iter_runs(&iter, &run, 1, &count));
    OK(bandolier_allocated_bytes(pool, &count));
    CHECK(stats_of(pool).views == MANY && count < MANY * 256);
    for (int i = 0; i < MANY; i++) OK(bandolier_unpin(&views[i]));
    OK(bandolier_pool_destroy(pool));
}

static void each_status_has_its_own_message(void) {
    const char *unknown = bandolier_status_message(-1);
    CHECK(strcmp(unknown, bandolier_status_message(BANDOLIER_PANIC + 1)) == 0);
    CHECK(strcmp(unknown, bandolier_status_message(BANDOLIER_SNAPSHOT_OVER_MAX_LIVE + 1)) == 0);
    for (bandolier_status a = BANDOLIER_OK; a <= BANDOLIER_SNAPSHOT_OVER_MAX_LIVE; a++) {
        if (a == BANDOLIER_PANIC + 1) continue;
        for (bandolier_status b = -1; b < a; b++) {
            CHECK(strcmp(bandolier_status_message(a), bandolier_status_message(b)) != 0);
        }
    }
}

int main(void) {
    bad_options();
    stats_of_the_wrong_size();
    each_status_has_its_own_message();
    copies_of_a_closed_lease();
    copies_of_a_closed_view();

    bandolier_pool *pool = create(numbers(0));
    bandolier_handle live = spawn(pool, 0);
    bandolier_timer timer;
    OK(bandolier_invoke(pool, live, MS, 0, &timer));
    null_pointers(pool, live);
    arbitrary_bits(pool, live, timer);
    wrong_order(pool, live);
    GIVES(BANDOLIER_BAD_PERIOD, bandolier_invoke_repeating(pool, live, MS, 9999, 0, NULL));
    GIVES(BANDOLIER_BAD_GROWTH, bandolier_set_growth(pool, (bandolier_growth){.kind = BANDOLIER_GROWTH_OFF}));

    CHECK(state_of(pool, live) == BANDOLIER_STATE_LIVE && stats_of(pool).live == 1);
    OK(bandolier_cancel_timer(pool, timer));
    OK(bandolier_pool_destroy(pool));
}
