// The archive beside that of neighbour.rs. Each library's memory comes from its own allocator.
// With an argument, the host gives bandolier one.

#include "check.h"

void neighbour_work(void);
size_t neighbour_requests(void);

static void *allocate(void *requests, size_t size, size_t align) {
    ++*(size_t *)requests;
    return aligned_alloc(align, (size + align - 1) / align * align);
}

static void deallocate(void *requests, void *memory, size_t size, size_t align) {
    (void)requests, (void)size, (void)align;
    free(memory);
}

static void on_release(void *user, void *object, const bandolier_end *end) { (void)user, (void)object, (void)end; }

// It uses each kind of memory that a pool has.
static void play(uint32_t flags) {
    bandolier_options options = numbers(0);
    options.flags = flags | BANDOLIER_REPLACE_OLDEST;
    options.max_live = 2000;
    options.on_release = on_release;
    bandolier_pool *pool = create(options), *loaded;
    bandolier_view views[20];
    bandolier_iter walk;
    bandolier_fired fired;
    size_t count;
    for (int i = 0; i < 20; i++) OK(bandolier_pin(pool, &views[i]));
    OK(bandolier_view_iter(views, &walk));
    for (uint64_t i = 0; i < 3000; i++) {
        const bandolier_handle handle = spawn(pool, i);
        OK(bandolier_release_after(pool, handle, i * MS));
        OK(bandolier_invoke_repeating(pool, handle, i, 100 * MS, 0, NULL));
        OK(bandolier_set_time_scale(pool, handle, 0.5f));
        OK(bandolier_advance_into(pool, MS / 100, &fired, 1, &count));
    }
    for (int i = 0; i < 20; i++) OK(bandolier_unpin(&views[i]));

    bandolier_snapshot *snapshot;
    OK(bandolier_snapshot_create(&snapshot));
    OK(bandolier_save(pool, snapshot));
    OK(bandolier_release_all(pool, NULL));
    OK(bandolier_collect(pool, NULL));
    OK(bandolier_trim(pool, 0, NULL));
    if (flags) OK(bandolier_restore(pool, snapshot));
    OK(bandolier_pool_create_from(&options, snapshot, &loaded));
    CHECK(stats_of(loaded).live > 1000);
    OK(bandolier_snapshot_destroy(snapshot));
    OK(bandolier_pool_destroy(loaded));
    OK(bandolier_pool_destroy(pool));
}

int main(int argc, char **argv) {
    (void)argv;
    static size_t requests;
    const bandolier_allocator allocator = {sizeof allocator, &requests, allocate, deallocate};
    neighbour_work();
    if (argc > 1) OK(bandolier_set_allocator(&allocator));

    play(0);
    play(BANDOLIER_DETERMINISTIC);
    CHECK(neighbour_requests() == 1 && (requests > 100) == (argc > 1));

    const size_t before = requests;
    neighbour_work();
    CHECK(neighbour_requests() == 2 && requests == before);
    GIVES(BANDOLIER_TOO_LATE, bandolier_set_allocator(&allocator));
}
