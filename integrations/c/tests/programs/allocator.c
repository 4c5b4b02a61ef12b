// The engine's allocator gets every request, and may refuse.

#include "check.h"

typedef struct {
    size_t bytes, calls;
    long left; // how many more requests succeed, or -1 for all
} Heap;

static Heap heap = {.left = -1};

static void *allocate(void *user, size_t size, size_t align) {
    CHECK(user == &heap && size > 0 && align <= 2048);
    if (heap.left == 0) return NULL;
    heap.left -= heap.left > 0;
    heap.bytes += size;
    heap.calls++;
    // It is aligned as asked and no further, and keeps its size and alignment before it.
    size_t *start = aligned_alloc(4096, (size / 4096 + 3) * 4096);
    start[0] = size, start[1] = align;
    return (char *)start + 4096 + align;
}

static void deallocate(void *user, void *memory, size_t size, size_t align) {
    size_t *start = (void *)((char *)memory - 4096 - align);
    CHECK(user == &heap && start[0] == size && start[1] == align);
    heap.bytes -= size;
    free(start);
}

static void it_is_set_once(void) {
    bandolier_allocator allocator = {.user = &heap, .allocate = allocate};
    GIVES(BANDOLIER_NULL_POINTER, bandolier_set_allocator(NULL));
    GIVES(BANDOLIER_BAD_STRUCT_SIZE, bandolier_set_allocator(&allocator));
    allocator.struct_size = sizeof allocator;
    GIVES(BANDOLIER_NULL_POINTER, bandolier_set_allocator(&allocator));
    allocator.deallocate = deallocate;
    OK(bandolier_set_allocator(&allocator));
    GIVES(BANDOLIER_TOO_LATE, bandolier_set_allocator(&allocator));
    CHECK(bandolier_total_allocated_bytes() == 0);
}

static void ignore(void *user, void *object, const bandolier_due *due) { (void)user, (void)object, (void)due; }

static void frame(bandolier_pool *pool) {
    bandolier_view view;
    for (uint64_t i = 0; i < 50; i++) {
        const bandolier_handle handle = spawn(pool, i);
        OK(bandolier_release_after(pool, handle, 40 * MS));
        OK(bandolier_invoke(pool, handle, MS, 0, NULL));
    }
    OK(bandolier_pin(pool, &view));
    OK(bandolier_unpin(&view));
    OK(bandolier_advance(pool, 16 * MS, ignore, NULL));
    OK(bandolier_collect(pool, NULL));
}

static void the_counts_agree_and_steady_frames_allocate_nothing(void) {
    bandolier_options options = numbers(0);
    options.flags = BANDOLIER_DETERMINISTIC;
    options.object_size = 8192;
    bandolier_pool *pool = create(options);
    OK(bandolier_register_thread(pool));
    for (int i = 0; i < 20; i++) frame(pool);
    size_t bytes;
    OK(bandolier_allocated_bytes(pool, &bytes));
    CHECK(bandolier_total_allocated_bytes() == heap.bytes);
    CHECK(bytes > 150 * 8192 && bytes <= heap.bytes && heap.bytes - bytes < 1024);

    bandolier_snapshot *snapshot;
    OK(bandolier_snapshot_create(&snapshot));
    size_t calls = 0;
    for (int i = 0; i < 20; i++) {
        if (i == 10) calls = heap.calls;
        OK(bandolier_save(pool, snapshot));
        frame(pool);
        OK(bandolier_restore(pool, snapshot));
        frame(pool);
    }
    CHECK(heap.calls == calls);
    OK(bandolier_snapshot_destroy(snapshot));
    OK(bandolier_pool_destroy(pool));
    CHECK(heap.bytes < 1024);
}

static void objects_can_be_aligned_further_than_the_allocator_goes(void) {
    const size_t before = heap.bytes;
    bandolier_options options = numbers(0);
    options.object_align = 8192;
    bandolier_pool *pool = create(options);
    for (int i = 0; i < 20; i++) {
        bandolier_lease lease;
        OK(bandolier_acquire(pool, &lease));
        CHECK((uintptr_t)lease.object % 8192 == 0);
        OK(bandolier_publish(&lease, NULL));
    }
    CHECK(bandolier_total_allocated_bytes() == heap.bytes);
    OK(bandolier_pool_destroy(pool));
    CHECK(heap.bytes == before);
}

static void undo(void *user, void *object) { (void)user, (void)object; }

static void a_refusal_in_creating_a_pool_is_a_status(void) {
    const size_t before = heap.bytes;
    bandolier_options options = numbers(0);
    options.flags = BANDOLIER_DETERMINISTIC;
    options.prewarm = options.max_live = 10;
    options.destruct = undo;
    bandolier_pool *pool = NULL;
    long allowed = 0;
    for (; !pool; allowed++) {
        CHECK(heap.bytes == before);
        heap.left = allowed;
        const bandolier_status status = bandolier_pool_create(&options, &pool);
        CHECK(status == (pool ? BANDOLIER_OK : BANDOLIER_OUT_OF_MEMORY));
    }
    CHECK(allowed > 10);
    heap.left = -1;
    OK(bandolier_pool_destroy(pool));
}

static bool refused;

static bool went_well(bandolier_status status) {
    CHECK(status == BANDOLIER_OK || status == BANDOLIER_OUT_OF_MEMORY);
    refused |= status != BANDOLIER_OK;
    return status == BANDOLIER_OK;
}

// Runs out of memory at each request in turn, from the first after the pool's creation.
static void a_refusal_is_a_status_and_loses_nothing(void) {
    const size_t before = heap.bytes;
    bandolier_options options = numbers(0);
    options.flags = BANDOLIER_DETERMINISTIC;
    long allowed = 0;
    do {
        bandolier_pool *pool = create(options);
        bandolier_snapshot *snapshot = NULL;
        size_t live = 0;
        refused = false;
        heap.left = allowed++;
        for (int i = 0; i < 300; i++) {
            bandolier_lease lease;
            bandolier_handle handle;
            if (!went_well(bandolier_acquire(pool, &lease))) continue;
            if (!went_well(bandolier_publish_for(&lease, MS, &handle))) continue;
            went_well(bandolier_invoke(pool, handle, MS, 0, NULL));
            live++;
        }
        CHECK(stats_of(pool).live == live && stats_of(pool).leased == 0);
        if (went_well(bandolier_snapshot_create(&snapshot)) && went_well(bandolier_save(pool, snapshot))) {
            OK(bandolier_release_all(pool, NULL));
            OK(bandolier_collect(pool, NULL));
            OK(bandolier_trim(pool, 0, NULL));
            if (!went_well(bandolier_restore(pool, snapshot))) CHECK(stats_of(pool).capacity == 0);
            heap.left = -1;
            OK(bandolier_restore(pool, snapshot));
            CHECK(stats_of(pool).live == live);
        }
        heap.left = -1;
        OK(bandolier_advance(pool, MS, ignore, NULL));
        CHECK(stats_of(pool).live == 0);
        if (snapshot) OK(bandolier_snapshot_destroy(snapshot));
        OK(bandolier_pool_destroy(pool));
        CHECK(heap.bytes == before);
    } while (refused);
    CHECK(allowed > 20);
}

int main(void) {
    it_is_set_once();
    the_counts_agree_and_steady_frames_allocate_nothing();
    objects_can_be_aligned_further_than_the_allocator_goes();
    a_refusal_in_creating_a_pool_is_a_status();
    a_refusal_is_a_status_and_loses_nothing();
}
