// Saving and restoring plain objects, and their stored form. It runs in the C crate's directory.
// With a path as its argument, it writes the sample of that form instead.

#include "check.h"

#define NULL_POINTER(call) GIVES(BANDOLIER_NULL_POINTER, call)

static bandolier_options deterministic(size_t max) {
    bandolier_options options = numbers(max);
    options.flags = BANDOLIER_DETERMINISTIC;
    options.salt = 7;
    return options;
}

static bandolier_snapshot *saved(bandolier_pool *pool) {
    bandolier_snapshot *snapshot;
    OK(bandolier_snapshot_create(&snapshot));
    if (pool) OK(bandolier_save(pool, snapshot));
    return snapshot;
}

static void note(void *digest, void *object, const bandolier_due *due) {
    *(uint64_t *)digest = *(uint64_t *)digest * 31 + ++*(uint64_t *)object + due->handle + due->timer + due->at_ns;
}

// Plays seeded frames, and sums up all that could be seen.
static uint64_t play(bandolier_pool *pool, uint64_t random, int frames) {
    uint64_t digest = 0;
    for (int frame = 0; frame < frames; frame++) {
        for (uint32_t i = below(&random, 100); i > 0; i--) {
            const bandolier_handle handle = spawn(pool, random);
            OK(bandolier_release_after(pool, handle, below(&random, 200) * MS));
            if (i % 3 == 0) OK(bandolier_invoke_repeating(pool, handle, MS, 25 * MS, i, NULL));
        }
        OK(bandolier_advance(pool, 16 * MS, note, &digest));
        if (frame % 3 == 0) OK(bandolier_collect(pool, NULL));
    }
    return digest;
}

static void a_restored_or_loaded_pool_does_the_same_again(void) {
    const bandolier_options options = deterministic(0);
    bandolier_pool *pool = create(options), *loaded;
    play(pool, 1, 20);
    bandolier_snapshot *snapshot = saved(pool), *read = saved(NULL);
    const uint64_t expected = play(pool, 2, 20);
    OK(bandolier_restore(pool, snapshot));
    CHECK(play(pool, 2, 20) == expected && play(pool, 2, 20) != expected);

    // The memory of every object is gone, and has to come back.
    OK(bandolier_release_all(pool, NULL));
    OK(bandolier_collect(pool, NULL));
    OK(bandolier_trim(pool, 0, NULL));
    OK(bandolier_restore(pool, snapshot));
    CHECK(play(pool, 2, 20) == expected);

    size_t size, again;
    GIVES(BANDOLIER_NO_ROOM, bandolier_snapshot_write(snapshot, NULL, 0, &size));
    char *bytes = malloc(size);
    GIVES(BANDOLIER_NO_ROOM, bandolier_snapshot_write(snapshot, bytes + 1, size - 1, &again));
    OK(bandolier_snapshot_write(snapshot, bytes, size, &again));
    OK(bandolier_snapshot_read(read, bytes, again, NULL, 0));
    free(bytes);
    OK(bandolier_pool_create_from(&options, read, &loaded));
    CHECK(play(loaded, 2, 20) == expected);

    OK(bandolier_pool_destroy(pool));
    OK(bandolier_pool_destroy(loaded));
    OK(bandolier_snapshot_destroy(snapshot));
    OK(bandolier_snapshot_destroy(read));
}

static uint64_t value_of(bandolier_pool *pool, bandolier_handle handle) {
    bandolier_view view;
    void *object;
    OK(bandolier_pin(pool, &view));
    const uint64_t value = bandolier_view_get(&view, handle, &object) == BANDOLIER_OK ? *(uint64_t *)object : 0;
    OK(bandolier_unpin(&view));
    return value;
}

static void ignore(void *user, void *object) { (void)user, (void)object; }

static void refused_by(bandolier_options options, const bandolier_snapshot *snapshot, bandolier_status expected) {
    bandolier_pool *pool = create(options);
    const bandolier_handle mine = spawn(pool, 5);
    GIVES(expected, bandolier_restore(pool, snapshot));
    CHECK(value_of(pool, mine) == 5);
    OK(bandolier_pool_destroy(pool));
}

static void each_mistake_has_its_status_and_changes_nothing(void) {
    bandolier_options options = deterministic(0);
    bandolier_pool *pool = create(options), *other;
    spawn(pool, 1), spawn(pool, 2);
    bandolier_snapshot *snapshot = saved(pool), *empty = saved(NULL);
    size_t size;

    refused_by(numbers(0), snapshot, BANDOLIER_NOT_DETERMINISTIC);
    refused_by(deterministic(1), snapshot, BANDOLIER_SNAPSHOT_OVER_MAX);
    refused_by(options, empty, BANDOLIER_EMPTY_SNAPSHOT);
    GIVES(BANDOLIER_EMPTY_SNAPSHOT, bandolier_snapshot_write(empty, NULL, 0, &size));
    options.salt++;
    refused_by(options, snapshot, BANDOLIER_WRONG_SNAPSHOT);
    options = deterministic(0), options.object_size = 16;
    refused_by(options, snapshot, BANDOLIER_WRONG_SNAPSHOT);
    GIVES(BANDOLIER_WRONG_SNAPSHOT, bandolier_pool_create_from(&options, snapshot, &other));
    CHECK(other == NULL);
    options = deterministic(0), options.destruct = ignore;
    refused_by(options, snapshot, BANDOLIER_NOT_PLAIN);
    other = create(options);
    GIVES(BANDOLIER_NOT_PLAIN, bandolier_save(other, snapshot));
    OK(bandolier_pool_destroy(other));

    bandolier_lease lease;
    bandolier_view view;
    OK(bandolier_acquire(pool, &lease));
    GIVES(BANDOLIER_BUSY, bandolier_restore(pool, snapshot));
    OK(bandolier_return(&lease));
    OK(bandolier_pin(pool, &view));
    GIVES(BANDOLIER_BUSY, bandolier_restore(pool, snapshot));
    OK(bandolier_unpin(&view));
    OK(bandolier_restore(pool, snapshot));

    NULL_POINTER(bandolier_snapshot_create(NULL));
    NULL_POINTER(bandolier_snapshot_destroy(NULL));
    NULL_POINTER(bandolier_save(NULL, snapshot));
    NULL_POINTER(bandolier_save(pool, NULL));
    NULL_POINTER(bandolier_restore(NULL, snapshot));
    NULL_POINTER(bandolier_restore(pool, NULL));
    NULL_POINTER(bandolier_pool_create_from(&options, NULL, &other));
    NULL_POINTER(bandolier_snapshot_write(NULL, NULL, 0, &size));
    NULL_POINTER(bandolier_snapshot_write(snapshot, NULL, 1, &size));
    NULL_POINTER(bandolier_snapshot_write(snapshot, NULL, 0, NULL));
    NULL_POINTER(bandolier_snapshot_read(NULL, "", 1, NULL, 0));
    NULL_POINTER(bandolier_snapshot_read(snapshot, NULL, 1, NULL, 0));
    OK(bandolier_pool_destroy(pool));
    OK(bandolier_snapshot_destroy(snapshot));
    OK(bandolier_snapshot_destroy(empty));
}

static bool refuse_one(void *countdown, void *object) {
    (void)object;
    return --*(int *)countdown != 0;
}

static void a_failed_construction_loses_only_its_object(void) {
    int countdown = 0;
    bandolier_options options = deterministic(3);
    options.user = &countdown;
    options.construct = refuse_one;
    bandolier_pool *pool = create(options), *loaded;
    const bandolier_handle a = spawn(pool, 1), b = spawn(pool, 2), c = spawn(pool, 3);
    OK(bandolier_invoke(pool, b, MS, 0, NULL));
    bandolier_snapshot *snapshot = saved(pool);
    OK(bandolier_release_all(pool, NULL));
    OK(bandolier_collect(pool, NULL));
    OK(bandolier_trim(pool, 0, NULL));

    countdown = 2;
    GIVES(BANDOLIER_CONSTRUCT_FAILED, bandolier_restore(pool, snapshot));
    CHECK(value_of(pool, a) == 1 && value_of(pool, b) == 0 && value_of(pool, c) == 3 && stats_of(pool).timers == 0);
    OK(bandolier_restore(pool, snapshot));
    CHECK(value_of(pool, b) == 2 && stats_of(pool).timers == 1);
    countdown = 2;
    GIVES(BANDOLIER_CONSTRUCT_FAILED, bandolier_pool_create_from(&options, snapshot, &loaded));
    OK(bandolier_pool_destroy(pool));
    OK(bandolier_snapshot_destroy(snapshot));
}

static bandolier_pool *meddled;

static bool meddle(void *count, void *object) {
    size_t done = 0;
    (void)object;
    if (!meddled) return true;
    OK(bandolier_trim(meddled, 0, &done));
    CHECK(done == 0);
    OK(bandolier_collect(meddled, &done));
    CHECK(done == 0);
    OK(bandolier_release_all(meddled, &done));
    ++*(int *)count;
    return done == 0;
}

static void a_constructor_cannot_upset_the_restore_that_calls_it(void) {
    int calls = 0;
    bandolier_options options = deterministic(0);
    options.user = &calls;
    options.construct = meddle;
    bandolier_pool *pool = create(options);
    play(pool, 1, 10);
    bandolier_snapshot *snapshot = saved(pool);
    const uint64_t expected = play(pool, 2, 5);
    OK(bandolier_release_all(pool, NULL));
    OK(bandolier_collect(pool, NULL));
    OK(bandolier_trim(pool, 0, NULL));
    meddled = pool;
    OK(bandolier_restore(pool, snapshot));
    meddled = NULL;
    CHECK(calls > 100 && play(pool, 2, 5) == expected);
    OK(bandolier_pool_destroy(pool));
    OK(bandolier_snapshot_destroy(snapshot));
}

static void a_snapshot_of_a_paused_advance_replays(void) {
    bandolier_pool *pool = create(deterministic(0));
    const bandolier_handle object = spawn(pool, 1);
    bandolier_fired fired[4];
    size_t counts[2];
    OK(bandolier_invoke_coalescing(pool, object, MS, MS, 0, NULL));
    OK(bandolier_advance_into(pool, 5 * MS, fired, 1, counts));
    bandolier_snapshot *snapshot = saved(pool);
    for (int run = 0; run < 2; run++) {
        OK(bandolier_invoke(pool, object, 0, 0, NULL));
        OK(bandolier_advance_into(pool, 0, fired, 4, &counts[run]));
        OK(bandolier_restore(pool, snapshot));
    }
    CHECK(counts[0] == 1 && counts[1] == 1);
    OK(bandolier_pool_destroy(pool));
    OK(bandolier_snapshot_destroy(snapshot));
}

static void objects_with_padding_between_them_are_saved_without_it(void) {
    bandolier_options options = deterministic(0);
    options.object_align = 64;
    bandolier_pool *pool = create(options), *packed;
    bandolier_handle handles[100];
    for (uint64_t i = 0; i < 100; i++) handles[i] = spawn(pool, i + 1);
    bandolier_snapshot *snapshot = saved(pool);
    OK(bandolier_release_all(pool, NULL));
    for (int i = 0; i < 100; i++) spawn(pool, 0);
    OK(bandolier_restore(pool, snapshot));
    options.object_align = 8;
    OK(bandolier_pool_create_from(&options, snapshot, &packed));
    for (uint64_t i = 0; i < 100; i++) CHECK(value_of(pool, handles[i]) == i + 1 && value_of(packed, handles[i]) == i + 1);
    OK(bandolier_pool_destroy(pool));
    OK(bandolier_pool_destroy(packed));
    OK(bandolier_snapshot_destroy(snapshot));
}

// The snapshot has 2,000 idle slots that have been used, which would take 32 MB.
static void loading_keeps_to_max(void) {
    bandolier_options options = deterministic(0);
    options.object_size = 16384;
    bandolier_pool *pool = create(options), *small[2];
    for (int i = 0; i < 2000; i++) spawn(pool, 1);
    OK(bandolier_release_all(pool, NULL));
    OK(bandolier_collect(pool, NULL));
    const bandolier_handle kept = spawn(pool, 5);
    bandolier_snapshot *snapshot = saved(pool);
    static char stored[40000];
    size_t size;
    OK(bandolier_snapshot_write(snapshot, stored, sizeof stored, &size));
    OK(bandolier_snapshot_read(snapshot, stored, size, NULL, 0));

    options.max = 4;
    OK(bandolier_pool_create_from(&options, snapshot, &small[0]));
    OK(bandolier_restore(small[1] = create(options), snapshot));
    for (int i = 0; i < 2; i++) {
        OK(bandolier_allocated_bytes(small[i], &size));
        CHECK(size < 200000 && stats_of(small[i]).capacity == 4 && value_of(small[i], kept) == 5);
        OK(bandolier_pool_destroy(small[i]));
    }
    OK(bandolier_pool_destroy(pool));
    OK(bandolier_snapshot_destroy(snapshot));
}

static void write_sample(const char *path) {
    bandolier_pool *pool = create(deterministic(0));
    bandolier_timer timer;
    OK(bandolier_release_after(pool, spawn(pool, 11), 30 * MS));
    OK(bandolier_release(pool, spawn(pool, 22)));
    OK(bandolier_invoke_repeating(pool, spawn(pool, 33), 15 * MS, 10 * MS, 5, &timer));
    OK(bandolier_advance(pool, 10 * MS, NULL, NULL));
    bandolier_snapshot *snapshot = saved(pool);
    char bytes[512];
    size_t size;
    OK(bandolier_snapshot_write(snapshot, bytes, sizeof bytes, &size));
    FILE *file = fopen(path, "wb");
    CHECK(file && fwrite(bytes, 1, size, file) == size && fclose(file) == 0);
    OK(bandolier_pool_destroy(pool));
    OK(bandolier_snapshot_destroy(snapshot));
}

static void refused_for(bandolier_snapshot *snapshot, const char *bytes, size_t size, const char *words) {
    char why[200], cut[6];
    GIVES(BANDOLIER_BAD_SNAPSHOT, bandolier_snapshot_read(snapshot, bytes, size, why, sizeof why));
    GIVES(BANDOLIER_BAD_SNAPSHOT, bandolier_snapshot_read(snapshot, bytes, size, cut, sizeof cut));
    check_at(strstr(why, words) && strlen(cut) == 5 && strncmp(why, cut, 5) == 0, words, why, __FILE__, __LINE__);
}

// Its objects are little-endian.
static void a_sample_loads_and_damage_is_named(const char *path, bool is_current) {
    char bytes[512] = {0}, written[512];
    FILE *file = fopen(path, "rb");
    CHECK(file != NULL);
    const size_t size = fread(bytes, 1, sizeof bytes, file);
    fclose(file);

    const bandolier_options options = numbers(0);
    bandolier_snapshot *snapshot = saved(NULL);
    bandolier_pool *pool;
    bandolier_fired fired[4];
    bandolier_view view;
    size_t count;
    OK(bandolier_snapshot_read(snapshot, bytes, size, NULL, 0));
    for (size_t cut = 0; cut < size; cut++) refused_for(snapshot, bytes, cut, "");
    refused_for(snapshot, "{\"version\": 1}", 14, "does not start");
    refused_for(snapshot, bytes, size + 1, "bytes for 2 objects");
    bytes[9]++;
    refused_for(snapshot, bytes, size, "version 2");
    bytes[9]--;

    OK(bandolier_snapshot_write(snapshot, written, sizeof written, &count));
    CHECK(is_current == (count == size && memcmp(bytes, written, size) == 0));
    OK(bandolier_pool_create_from(&options, snapshot, &pool));
    OK(bandolier_pin(pool, &view));
    OK(bandolier_advance_into(pool, 20 * MS, fired, 4, &count));
    CHECK(count == 3 && fired[0].at_ns == 15 * MS && fired[1].at_ns == 25 * MS && fired[2].at_ns == 30 * MS);
    CHECK(fired[1].event == 5 && *(uint64_t *)fired[1].object == 33 && *(uint64_t *)fired[2].object == 11);
    OK(bandolier_unpin(&view));
    OK(bandolier_pool_destroy(pool));

    // Whatever is still read after a change of one byte gives a pool that works.
    size_t accepted = 0;
    for (size_t change = 0; change < size * 256; change++) {
        memcpy(written, bytes, size);
        written[change / 256] = (char)change;
        bandolier_status status = bandolier_snapshot_read(snapshot, written, size, NULL, 0);
        CHECK(status == BANDOLIER_OK || status == BANDOLIER_BAD_SNAPSHOT);
        if (status != BANDOLIER_OK || change % 7) continue;
        OK(bandolier_pool_create_from(&options, snapshot, &pool));
        OK(bandolier_advance_into(pool, 20 * MS, fired, 4, &count));
        spawn(pool, 0);
        OK(bandolier_pool_destroy(pool));
        accepted++;
    }
    CHECK(accepted > 0);
    OK(bandolier_snapshot_destroy(snapshot));
}

int main(int argc, char **argv) {
    if (argc > 1) {
        write_sample(argv[1]);
        return 0;
    }
    a_restored_or_loaded_pool_does_the_same_again();
    each_mistake_has_its_status_and_changes_nothing();
    a_failed_construction_loses_only_its_object();
    a_constructor_cannot_upset_the_restore_that_calls_it();
    a_snapshot_of_a_paused_advance_replays();
    objects_with_padding_between_them_are_saved_without_it();
    loading_keeps_to_max();
    a_sample_loads_and_damage_is_named("tests/stored/snapshot-1.bin", false);
    a_sample_loads_and_damage_is_named("tests/stored/snapshot-2.bin", true);
}
