// Where objects lie, and walking them a run at a time.

#include "check.h"

enum { COUNT = 9000 };
static bandolier_handle handles[COUNT];
static char *addresses[COUNT];

static bandolier_pool *filled(size_t size, size_t align, size_t count) {
    bandolier_options options = numbers(0);
    options.object_size = size;
    options.object_align = align;
    bandolier_pool *pool = create(options);
    for (size_t i = 0; i < count; i++) {
        bandolier_lease lease;
        OK(bandolier_acquire(pool, &lease));
        addresses[i] = lease.object;
        CHECK((uintptr_t)addresses[i] % align == 0 && addresses[i][0] == 0 && addresses[i][size - 1] == 0);
        memset(addresses[i], (char)i, size);
        OK(bandolier_publish(&lease, &handles[i]));
    }
    return pool;
}

// Checks that the runs are what single steps give, and returns how many there are.
static size_t count_runs(const bandolier_iter *walk, size_t stride, size_t capacity) {
    bandolier_iter by_runs = *walk, by_steps = *walk;
    bandolier_run runs[65];
    size_t count, total = 0;
    runs[capacity].count = 7777;
    while (bandolier_iter_runs(&by_runs, runs, capacity, &count) == BANDOLIER_OK) {
        CHECK(count > 0 && count <= capacity && runs[capacity].count == 7777);
        for (const bandolier_run *run = runs; run < runs + count; run++, total++) {
            CHECK(run->count > 0 && run->first_index / 1024 == (run->first_index + run->count - 1) / 1024);
            for (size_t i = 0; i < run->count; i++) {
                bandolier_handle handle;
                void *object;
                size_t index;
                OK(bandolier_iter_next(&by_steps, &handle, &object));
                OK(bandolier_handle_index(handle, &index));
                CHECK(object == (char *)run->objects + i * run->stride && run->stride == stride && object == addresses[index]);
                CHECK(handle == bandolier_run_handle(run, i) && bandolier_run_is_live(run, i));
                CHECK(index == run->first_index + i && index == (uint32_t)handle);
            }
        }
    }
    CHECK(count == 0);
    GIVES(BANDOLIER_END, bandolier_iter_next(&by_steps, NULL, NULL));
    return total;
}

static void any_size_with_any_gaps(size_t size, size_t align, size_t count, size_t most_runs) {
    const size_t stride = (size + align - 1) / align * align;
    bandolier_pool *pool = filled(size, align, count);
    for (size_t i = 0; i < count; i++) CHECK(addresses[i][0] == (char)i && addresses[i][size - 1] == (char)i);

    uint64_t random = size;
    for (int round = 0; round < 4; round++) {
        bandolier_view view;
        bandolier_iter parts[3];
        OK(bandolier_pin(pool, &view));
        OK(bandolier_view_iter(&view, parts));
        CHECK(count_runs(parts, stride, 64) <= most_runs || round > 0);
        CHECK(count_runs(parts, stride, 1) == count_runs(parts, stride, 64));
        OK(bandolier_view_split(&view, parts, 3));
        bandolier_iter_next(&parts[1], NULL, NULL); // the two kinds of step can be mixed
        for (int i = 0; i < 3; i++) count_runs(&parts[i], stride, 2);
        OK(bandolier_unpin(&view));

        for (size_t i = 0; i < count; i++) {
            if (below(&random, 8) < 1u << round) bandolier_release(pool, handles[i]);
        }
        if (round % 2) OK(bandolier_collect(pool, NULL));
        if (round % 2) OK(bandolier_trim(pool, 0, NULL));
    }
    OK(bandolier_pool_destroy(pool));
}

static void a_run_shows_what_has_ended_since(void) {
    bandolier_pool *pool = filled(8, 8, 3);
    bandolier_view view;
    bandolier_iter iter;
    bandolier_run run;
    size_t count;
    OK(bandolier_pin(pool, &view));
    OK(bandolier_view_iter(&view, &iter));
    GIVES(BANDOLIER_NO_ROOM, bandolier_iter_runs(&iter, &run, 0, &count));
    GIVES(BANDOLIER_NULL_POINTER, bandolier_iter_runs(&iter, NULL, 1, &count));
    GIVES(BANDOLIER_NULL_POINTER, bandolier_iter_runs(&iter, &run, 1, NULL));
    GIVES(BANDOLIER_NULL_POINTER, bandolier_iter_runs(NULL, &run, 1, &count));
    OK(bandolier_iter_runs(&iter, &run, 1, &count));

    OK(bandolier_invoke(pool, handles[0], MS, 0, NULL));
    OK(bandolier_release(pool, handles[1]));
    OK(bandolier_release_after(pool, handles[2], MS));
    OK(bandolier_collect(pool, NULL));
    for (size_t i = 0; i < 3; i++) {
        CHECK(bandolier_run_is_live(&run, i) == (i != 1) && bandolier_run_handle(&run, i) == handles[i]);
    }
    OK(bandolier_unpin(&view));
    OK(bandolier_pool_destroy(pool));
}

static void trim_frees_what_has_no_object_left(size_t size, size_t count) {
    bandolier_pool *pool = filled(size, 8, count);
    size_t full, trimmed;
    OK(bandolier_allocated_bytes(pool, &full));
    OK(bandolier_release_batch(pool, handles + 1, count - 2, NULL));
    OK(bandolier_collect(pool, NULL));
    OK(bandolier_trim(pool, 0, NULL));
    OK(bandolier_allocated_bytes(pool, &trimmed));
    CHECK(full > size * count && trimmed < full / 5);
    CHECK(addresses[0][size - 1] == 0 && addresses[count - 1][0] == (char)(count - 1));
    OK(bandolier_pool_destroy(pool));
}

static void a_walk_does_not_meet_what_is_spawned_ahead_of_it(void) {
    bandolier_pool *pool = filled(8, 8, COUNT);
    OK(bandolier_release_batch(pool, handles + 100, COUNT - 100, NULL));
    OK(bandolier_collect(pool, NULL));
    bandolier_view view;
    OK(bandolier_pin(pool, &view));
    for (size_t expected = 100; expected <= 400; expected *= 2) {
        bandolier_iter walk;
        bandolier_handle handle;
        size_t kills = 0;
        OK(bandolier_view_iter(&view, &walk));
        for (; bandolier_iter_next(&walk, &handle, NULL) == BANDOLIER_OK; kills++) {
            OK(bandolier_release(pool, handle));
            for (int half = 0; half < 2; half++) {
                bandolier_lease lease;
                OK(bandolier_acquire(pool, &lease));
                OK(bandolier_publish(&lease, &handle));
            }
        }
        CHECK(kills == expected);
    }
    OK(bandolier_unpin(&view));
    OK(bandolier_pool_destroy(pool));
}

// Each visit releases an object that lies ahead, and spawns one into a gap that lies ahead too.
static void parts_and_runs_visit_what_was_live_at_the_split_and_still_is(void) {
    bandolier_pool *pool = filled(8, 8, COUNT);
    for (size_t i = 1; i < COUNT; i += 2) OK(bandolier_release(pool, handles[i]));
    OK(bandolier_collect(pool, NULL));
    bandolier_view view;
    bandolier_iter parts[3];
    bandolier_run run;
    size_t count, next = 0;
    OK(bandolier_pin(pool, &view));
    OK(bandolier_view_split(&view, parts, 3));
    for (int i = 0; i < 1000; i++) spawn(pool, 0);
    for (int part = 0; part < 3; part++) {
        for (; bandolier_iter_runs(&parts[part], &run, 1, &count) == BANDOLIER_OK; next += 4) {
            CHECK(next < COUNT && run.count == 1 && bandolier_run_handle(&run, 0) == handles[next]);
            OK(bandolier_release(pool, handles[next + 2]));
            spawn(pool, 0);
        }
    }
    CHECK(next == COUNT);
    OK(bandolier_unpin(&view));
    OK(bandolier_pool_destroy(pool));
}

static void a_long_run_stops_at_what_was_spawned_or_released_since_the_walk_began(void) {
    bandolier_pool *pool = filled(8, 8, 1000);
    OK(bandolier_release(pool, handles[200]));
    OK(bandolier_collect(pool, NULL));
    bandolier_view view;
    bandolier_iter walk;
    bandolier_run runs[8];
    bool is_seen[1000] = {false};
    size_t count;
    OK(bandolier_pin(pool, &view));
    OK(bandolier_view_iter(&view, &walk));
    CHECK((uint32_t)spawn(pool, 0) == 200);
    spawn(pool, 0);
    OK(bandolier_release(pool, handles[512]));
    OK(bandolier_release(pool, handles[700]));
    OK(bandolier_iter_runs(&walk, runs, 8, &count));
    for (const bandolier_run *run = runs; run < runs + count; run++) {
        CHECK(run->first_index + run->count <= 1000);
        for (size_t i = 0; i < run->count; i++) is_seen[run->first_index + i] = true;
    }
    for (size_t i = 0; i < 1000; i++) CHECK(is_seen[i] == (i != 200 && i != 512 && i != 700));
    OK(bandolier_unpin(&view));
    OK(bandolier_pool_destroy(pool));
}

int main(void) {
    any_size_with_any_gaps(1, 1, COUNT, 9);
    any_size_with_any_gaps(3, 1, COUNT, 9);
    any_size_with_any_gaps(24, 16, COUNT, 9);
    any_size_with_any_gaps(1000, 8, 1000, 32);
    any_size_with_any_gaps(8, 8192, 200, 50);
    any_size_with_any_gaps(200000, 64, 70, 70);
    a_run_shows_what_has_ended_since();
    a_long_run_stops_at_what_was_spawned_or_released_since_the_walk_began();
    a_walk_does_not_meet_what_is_spawned_ahead_of_it();
    parts_and_runs_visit_what_was_live_at_the_split_and_still_is();
    trim_frees_what_has_no_object_left(512, COUNT);
    trim_frees_what_has_no_object_left(200000, 20);
}
