// Tells ThreadSanitizer about the order that the library gives, which it cannot see in code that is not
// instrumented. Part of bandolier.h, which includes it only under -fsanitize=thread.
//
// Build the game with that flag, and link the library as it is. A correct game then gets no report. This has
// been run with GCC 12. The sanitizer does not check the callbacks in bandolier_options, and can miss a race
// with a thread that has since closed a view, spawned a batch or set a timer.
//
// Each function is replaced by a wrapper. Accesses during the call are ignored, since the sanitizer would see
// the library's malloc and memcpy but not its atomics. That includes the callbacks in bandolier_options, and
// not timer handlers. Three kinds of address stand for the order between threads:
//
//   an object   released by whoever gives it up, and acquired by whoever gets it
//   a pool      released by setting a timer, and acquired for delivering one
//   `any`       released by the calls that give up objects whose addresses they do not know, and acquired
//               with every object
//
// Nothing else is ordered, so two jobs that write one object are still reported.

#ifndef BANDOLIER_TSAN_H
#define BANDOLIER_TSAN_H

#ifdef __cplusplus
extern "C" {
#endif

void __tsan_acquire(void *address);
void __tsan_release(void *address);
// Despite their names, these cover reads too.
void AnnotateIgnoreWritesBegin(const char *file, int line);
void AnnotateIgnoreWritesEnd(const char *file, int line);

#ifdef __cplusplus
}
#endif

static inline void bandolier_tsan_enter(void) { AnnotateIgnoreWritesBegin(__FILE__, __LINE__); }

static inline bandolier_status bandolier_tsan_leave(bandolier_status status) {
    AnnotateIgnoreWritesEnd(__FILE__, __LINE__);
    return status;
}

#define BANDOLIER_TSAN_CALL(call) (bandolier_tsan_enter(), bandolier_tsan_leave(call))

// An address inside the library is the same for each module of the host.
static inline void *bandolier_tsan_any(void) { return (void *)(uintptr_t)bandolier_status_message(BANDOLIER_OK); }

static inline void bandolier_tsan_give(void *address) {
    if (address) __tsan_release(address);
}

static inline void bandolier_tsan_take(void *object) {
    if (!object) return;
    __tsan_acquire(bandolier_tsan_any());
    __tsan_acquire(object);
}

// Calls that hand nothing from one thread to another.

#define BANDOLIER_TSAN_PLAIN(name, parameters, arguments)             \
    static inline bandolier_status bandolier_tsan_##name parameters { \
        return BANDOLIER_TSAN_CALL(bandolier_##name arguments);       \
    }

BANDOLIER_TSAN_PLAIN(release_batch,
                     (bandolier_pool *pool, const bandolier_handle *handles, size_t count, size_t *released),
                     (pool, handles, count, released))
BANDOLIER_TSAN_PLAIN(now, (const bandolier_pool *pool, uint64_t *now_ns), (pool, now_ns))
BANDOLIER_TSAN_PLAIN(until_frame, (const bandolier_pool *pool, uint32_t rate, uint64_t *dt_ns), (pool, rate, dt_ns))
BANDOLIER_TSAN_PLAIN(time_scale,
                     (const bandolier_pool *pool, bandolier_handle handle, float *scale),
                     (pool, handle, scale))
BANDOLIER_TSAN_PLAIN(next_deadline, (const bandolier_pool *pool, uint64_t *at_ns), (pool, at_ns))
BANDOLIER_TSAN_PLAIN(release, (bandolier_pool *pool, bandolier_handle handle), (pool, handle))
BANDOLIER_TSAN_PLAIN(get_state,
                     (const bandolier_pool *pool, bandolier_handle handle, uint32_t *state),
                     (pool, handle, state))
BANDOLIER_TSAN_PLAIN(lease_handle, (bandolier_lease *lease, bandolier_handle *handle), (lease, handle))
BANDOLIER_TSAN_PLAIN(pool_create, (const bandolier_options *options, bandolier_pool **pool), (options, pool))
BANDOLIER_TSAN_PLAIN(pool_destroy, (bandolier_pool *pool), (pool))
BANDOLIER_TSAN_PLAIN(set_growth, (bandolier_pool *pool, bandolier_growth growth), (pool, growth))
BANDOLIER_TSAN_PLAIN(register_thread, (bandolier_pool *pool), (pool))
BANDOLIER_TSAN_PLAIN(collect, (bandolier_pool *pool, size_t *reclaimed), (pool, reclaimed))
BANDOLIER_TSAN_PLAIN(collect_objects,
                     (bandolier_pool *pool, size_t objects, size_t *reclaimed),
                     (pool, objects, reclaimed))
BANDOLIER_TSAN_PLAIN(collect_for,
                     (bandolier_pool *pool, uint64_t real_ns, size_t *reclaimed),
                     (pool, real_ns, reclaimed))
BANDOLIER_TSAN_PLAIN(release_all, (bandolier_pool *pool, size_t *released), (pool, released))
BANDOLIER_TSAN_PLAIN(trim, (bandolier_pool *pool, size_t keep, size_t *destructed), (pool, keep, destructed))
BANDOLIER_TSAN_PLAIN(snapshot_create, (bandolier_snapshot **snapshot), (snapshot))
BANDOLIER_TSAN_PLAIN(snapshot_destroy, (bandolier_snapshot *snapshot), (snapshot))
BANDOLIER_TSAN_PLAIN(save, (const bandolier_pool *pool, bandolier_snapshot *snapshot), (pool, snapshot))
BANDOLIER_TSAN_PLAIN(restore, (bandolier_pool *pool, const bandolier_snapshot *snapshot), (pool, snapshot))
BANDOLIER_TSAN_PLAIN(pool_create_from,
                     (const bandolier_options *options, const bandolier_snapshot *snapshot, bandolier_pool **pool),
                     (options, snapshot, pool))
BANDOLIER_TSAN_PLAIN(get_stats, (const bandolier_pool *pool, bandolier_stats *stats), (pool, stats))
BANDOLIER_TSAN_PLAIN(allocated_bytes, (const bandolier_pool *pool, size_t *bytes), (pool, bytes))
BANDOLIER_TSAN_PLAIN(snapshot_write,
                     (const bandolier_snapshot *snapshot, void *bytes, size_t capacity, size_t *size),
                     (snapshot, bytes, capacity, size))
BANDOLIER_TSAN_PLAIN(snapshot_read,
                     (bandolier_snapshot *snapshot, const void *bytes, size_t size, char *why, size_t why_capacity),
                     (snapshot, bytes, size, why, why_capacity))
BANDOLIER_TSAN_PLAIN(cancel_release, (bandolier_pool *pool, bandolier_handle handle), (pool, handle))
BANDOLIER_TSAN_PLAIN(lifespan_left,
                     (const bandolier_pool *pool, bandolier_handle handle, uint64_t *left_ns),
                     (pool, handle, left_ns))
BANDOLIER_TSAN_PLAIN(cancel_invoke,
                     (bandolier_pool *pool, bandolier_handle handle, const uint64_t *event, size_t *cancelled),
                     (pool, handle, event, cancelled))
BANDOLIER_TSAN_PLAIN(is_invoking,
                     (const bandolier_pool *pool, bandolier_handle handle, const uint64_t *event, bool *invoking),
                     (pool, handle, event, invoking))
BANDOLIER_TSAN_PLAIN(cancel_timer, (bandolier_pool *pool, bandolier_timer timer), (pool, timer))
BANDOLIER_TSAN_PLAIN(pause_timer, (bandolier_pool *pool, bandolier_timer timer), (pool, timer))
BANDOLIER_TSAN_PLAIN(time_left,
                     (const bandolier_pool *pool, bandolier_timer timer, uint64_t *left_ns, bool *paused),
                     (pool, timer, left_ns, paused))
BANDOLIER_TSAN_PLAIN(pin, (const bandolier_pool *pool, bandolier_view *view), (pool, view))
BANDOLIER_TSAN_PLAIN(view_iter, (const bandolier_view *view, bandolier_iter *iter), (view, iter))
BANDOLIER_TSAN_PLAIN(view_split,
                     (const bandolier_view *view, bandolier_iter *iters, size_t count),
                     (view, iters, count))

// Calls that set a timer, whose handler sees what was written before.

#define BANDOLIER_TSAN_TIMER(name, parameters, arguments)             \
    static inline bandolier_status bandolier_tsan_##name parameters { \
        bandolier_tsan_give(pool);                                    \
        return BANDOLIER_TSAN_CALL(bandolier_##name arguments);       \
    }

BANDOLIER_TSAN_TIMER(release_after,
                     (bandolier_pool *pool, bandolier_handle handle, uint64_t delay_ns),
                     (pool, handle, delay_ns))
BANDOLIER_TSAN_TIMER(invoke,
                     (bandolier_pool *pool, bandolier_handle handle, uint64_t delay_ns, uint64_t event,
                      bandolier_timer *timer),
                     (pool, handle, delay_ns, event, timer))
BANDOLIER_TSAN_TIMER(invoke_repeating,
                     (bandolier_pool *pool, bandolier_handle handle, uint64_t first_ns, uint64_t period_ns,
                      uint64_t event, bandolier_timer *timer),
                     (pool, handle, first_ns, period_ns, event, timer))
BANDOLIER_TSAN_TIMER(invoke_coalescing,
                     (bandolier_pool *pool, bandolier_handle handle, uint64_t first_ns, uint64_t period_ns,
                      uint64_t event, bandolier_timer *timer),
                     (pool, handle, first_ns, period_ns, event, timer))
BANDOLIER_TSAN_TIMER(set_time_scale, (bandolier_pool *pool, bandolier_handle handle, float scale), (pool, handle, scale))
BANDOLIER_TSAN_TIMER(set_time_scale_for,
                     (bandolier_pool *pool, bandolier_handle handle, float scale, uint64_t duration_ns),
                     (pool, handle, scale, duration_ns))
BANDOLIER_TSAN_TIMER(resume_timer, (bandolier_pool *pool, bandolier_timer timer), (pool, timer))
BANDOLIER_TSAN_TIMER(restart_timer,
                     (bandolier_pool *pool, bandolier_timer timer, uint64_t delay_ns),
                     (pool, timer, delay_ns))

// Calls that give objects up.

static inline bandolier_status bandolier_tsan_return(bandolier_lease *lease) {
    if (lease) bandolier_tsan_give(lease->object);
    return BANDOLIER_TSAN_CALL(bandolier_return(lease));
}

static inline bandolier_status bandolier_tsan_publish(bandolier_lease *lease, bandolier_handle *handle) {
    if (lease) bandolier_tsan_give(lease->object);
    return BANDOLIER_TSAN_CALL(bandolier_publish(lease, handle));
}

static inline bandolier_status bandolier_tsan_publish_for(bandolier_lease *lease, uint64_t lifespan_ns,
                                                          bandolier_handle *handle) {
    if (lease) bandolier_tsan_give(lease->object);
    return BANDOLIER_TSAN_CALL(bandolier_publish_for(lease, lifespan_ns, handle));
}

static inline bandolier_status bandolier_tsan_publish_batch(bandolier_lease *leases, size_t count,
                                                            const uint64_t *lifespans_ns, bandolier_handle *handles) {
    for (size_t i = 0; leases && i < count; i++) bandolier_tsan_give(leases[i].object);
    return BANDOLIER_TSAN_CALL(bandolier_publish_batch(leases, count, lifespans_ns, handles));
}

static inline bandolier_status bandolier_tsan_spawn_batch(bandolier_pool *pool, const void *values, size_t count,
                                                          const uint64_t *lifespans_ns, bandolier_handle *handles,
                                                          size_t *spawned) {
    bandolier_tsan_give(bandolier_tsan_any());
    return BANDOLIER_TSAN_CALL(bandolier_spawn_batch(pool, values, count, lifespans_ns, handles, spawned));
}

static inline bandolier_status bandolier_tsan_unpin(bandolier_view *view) {
    bandolier_tsan_give(bandolier_tsan_any());
    return BANDOLIER_TSAN_CALL(bandolier_unpin(view));
}

// Calls that get objects.

static inline bandolier_status bandolier_tsan_acquire(bandolier_pool *pool, bandolier_lease *lease) {
    const bandolier_status status = BANDOLIER_TSAN_CALL(bandolier_acquire(pool, lease));
    if (status == BANDOLIER_OK) bandolier_tsan_take(lease->object);
    return status;
}

static inline bandolier_status bandolier_tsan_acquire_batch(bandolier_pool *pool, bandolier_lease *leases, size_t count,
                                                            bandolier_handle *handles, size_t *acquired) {
    const bandolier_status status =
        BANDOLIER_TSAN_CALL(bandolier_acquire_batch(pool, leases, count, handles, acquired));
    for (size_t i = 0; leases && i < count; i++) bandolier_tsan_take(leases[i].object);
    return status;
}

static inline bandolier_status bandolier_tsan_view_get(const bandolier_view *view, bandolier_handle handle,
                                                       void **object) {
    const bandolier_status status = BANDOLIER_TSAN_CALL(bandolier_view_get(view, handle, object));
    if (status == BANDOLIER_OK) bandolier_tsan_take(*object);
    return status;
}

static inline bandolier_status bandolier_tsan_view_get_batch(const bandolier_view *view,
                                                             const bandolier_handle *handles, size_t count,
                                                             void **objects, size_t *found) {
    const bandolier_status status = BANDOLIER_TSAN_CALL(bandolier_view_get_batch(view, handles, count, objects, found));
    for (size_t i = 0; status == BANDOLIER_OK && i < count; i++) bandolier_tsan_take(objects[i]);
    return status;
}

static inline bandolier_status bandolier_tsan_iter_next(bandolier_iter *iter, bandolier_handle *handle, void **object) {
    const bandolier_status status = BANDOLIER_TSAN_CALL(bandolier_iter_next(iter, handle, object));
    if (status == BANDOLIER_OK && object) bandolier_tsan_take(*object);
    return status;
}

static inline bandolier_status bandolier_tsan_iter_runs(bandolier_iter *iter, bandolier_run *runs, size_t capacity,
                                                        size_t *count) {
    const bandolier_status status = BANDOLIER_TSAN_CALL(bandolier_iter_runs(iter, runs, capacity, count));
    for (size_t r = 0; status == BANDOLIER_OK && r < *count; r++) {
        for (size_t i = 0; i < runs[r].count; i++) bandolier_tsan_take((char *)runs[r].objects + i * runs[r].stride);
    }
    return status;
}

// Advances.

typedef struct bandolier_tsan_delivery {
    bandolier_pool *pool;
    bandolier_handler handler;
    void *user;
} bandolier_tsan_delivery;

static inline void bandolier_tsan_deliver(void *user, void *object, const bandolier_due *due) {
    const bandolier_tsan_delivery *delivery = (const bandolier_tsan_delivery *)user;
    bandolier_tsan_leave(BANDOLIER_OK);
    bandolier_tsan_take(delivery->pool);
    bandolier_tsan_take(object);
    delivery->handler(delivery->user, object, due);
    bandolier_tsan_give(object);
    bandolier_tsan_give(delivery->pool); // advances wait for each other
    bandolier_tsan_enter();
}

static inline bandolier_status bandolier_tsan_advance(bandolier_pool *pool, uint64_t dt_ns, bandolier_handler handler,
                                                      void *user) {
    bandolier_tsan_delivery delivery = {pool, handler, user};
    return BANDOLIER_TSAN_CALL(bandolier_advance(pool, dt_ns, handler ? bandolier_tsan_deliver : handler, &delivery));
}

static inline bandolier_status bandolier_tsan_advance_into(bandolier_pool *pool, uint64_t dt_ns, bandolier_fired *fired,
                                                           size_t capacity, size_t *count) {
    const bandolier_status status = BANDOLIER_TSAN_CALL(bandolier_advance_into(pool, dt_ns, fired, capacity, count));
    if (status != BANDOLIER_OK) return status;
    bandolier_tsan_take(pool);
    for (size_t i = 0; i < *count; i++) bandolier_tsan_take(fired[i].object);
    return status;
}

#undef BANDOLIER_TSAN_CALL
#undef BANDOLIER_TSAN_PLAIN
#undef BANDOLIER_TSAN_TIMER

#define bandolier_acquire bandolier_tsan_acquire
#define bandolier_acquire_batch bandolier_tsan_acquire_batch
#define bandolier_advance bandolier_tsan_advance
#define bandolier_advance_into bandolier_tsan_advance_into
#define bandolier_allocated_bytes bandolier_tsan_allocated_bytes
#define bandolier_cancel_invoke bandolier_tsan_cancel_invoke
#define bandolier_cancel_release bandolier_tsan_cancel_release
#define bandolier_cancel_timer bandolier_tsan_cancel_timer
#define bandolier_collect bandolier_tsan_collect
#define bandolier_collect_for bandolier_tsan_collect_for
#define bandolier_collect_objects bandolier_tsan_collect_objects
#define bandolier_get_state bandolier_tsan_get_state
#define bandolier_get_stats bandolier_tsan_get_stats
#define bandolier_invoke bandolier_tsan_invoke
#define bandolier_invoke_coalescing bandolier_tsan_invoke_coalescing
#define bandolier_invoke_repeating bandolier_tsan_invoke_repeating
#define bandolier_is_invoking bandolier_tsan_is_invoking
#define bandolier_iter_next bandolier_tsan_iter_next
#define bandolier_iter_runs bandolier_tsan_iter_runs
#define bandolier_lease_handle bandolier_tsan_lease_handle
#define bandolier_lifespan_left bandolier_tsan_lifespan_left
#define bandolier_next_deadline bandolier_tsan_next_deadline
#define bandolier_now bandolier_tsan_now
#define bandolier_pause_timer bandolier_tsan_pause_timer
#define bandolier_pin bandolier_tsan_pin
#define bandolier_pool_create bandolier_tsan_pool_create
#define bandolier_pool_create_from bandolier_tsan_pool_create_from
#define bandolier_pool_destroy bandolier_tsan_pool_destroy
#define bandolier_publish bandolier_tsan_publish
#define bandolier_publish_batch bandolier_tsan_publish_batch
#define bandolier_publish_for bandolier_tsan_publish_for
#define bandolier_register_thread bandolier_tsan_register_thread
#define bandolier_release bandolier_tsan_release
#define bandolier_release_after bandolier_tsan_release_after
#define bandolier_release_all bandolier_tsan_release_all
#define bandolier_release_batch bandolier_tsan_release_batch
#define bandolier_restart_timer bandolier_tsan_restart_timer
#define bandolier_restore bandolier_tsan_restore
#define bandolier_resume_timer bandolier_tsan_resume_timer
#define bandolier_return bandolier_tsan_return
#define bandolier_save bandolier_tsan_save
#define bandolier_set_growth bandolier_tsan_set_growth
#define bandolier_set_time_scale bandolier_tsan_set_time_scale
#define bandolier_set_time_scale_for bandolier_tsan_set_time_scale_for
#define bandolier_snapshot_create bandolier_tsan_snapshot_create
#define bandolier_snapshot_destroy bandolier_tsan_snapshot_destroy
#define bandolier_snapshot_read bandolier_tsan_snapshot_read
#define bandolier_snapshot_write bandolier_tsan_snapshot_write
#define bandolier_spawn_batch bandolier_tsan_spawn_batch
#define bandolier_time_left bandolier_tsan_time_left
#define bandolier_time_scale bandolier_tsan_time_scale
#define bandolier_trim bandolier_tsan_trim
#define bandolier_unpin bandolier_tsan_unpin
#define bandolier_until_frame bandolier_tsan_until_frame
#define bandolier_view_get bandolier_tsan_view_get
#define bandolier_view_get_batch bandolier_tsan_view_get_batch
#define bandolier_view_iter bandolier_tsan_view_iter
#define bandolier_view_split bandolier_tsan_view_split

#endif // BANDOLIER_TSAN_H
