// For ThreadSanitizer. Threads hand objects to each other through the pool alone, in each way that there is, and
// nothing may be reported. With an argument, two jobs really race, which must be.

#include "check.h"
#include <bandolier.hpp>

#include <thread>

using namespace bandolier;
using namespace std::chrono_literals;

using Numbers = Pool<uint64_t>;

// Runs two functions on two threads, one after the other. The flag is relaxed, so the sanitizer sees no order.
template <class First, class Second> static void in_turn(First first, Second second) {
    std::atomic<bool> is_done{false};
    std::thread other([&] {
        first();
        is_done.store(true, std::memory_order_relaxed);
    });
    while (!is_done.load(std::memory_order_relaxed)) std::this_thread::yield();
    second();
    other.join();
}

static Options<uint64_t> one_object() {
    Options<uint64_t> options;
    options.max = 1;
    return options;
}

static Handle<uint64_t> only_handle(const Numbers &pool) {
    bandolier_view view;
    bandolier_iter iter;
    Handle<uint64_t> handle;
    OK(bandolier_pin(pool.native_handle(), &view));
    OK(bandolier_view_iter(&view, &iter));
    OK(bandolier_iter_next(&iter, &handle.bits, nullptr));
    OK(bandolier_unpin(&view));
    return handle;
}

// The object points to a note, which the spawning thread has written too.
static void whoever_finds_an_object_sees_what_was_written_before() {
    using Spawn = void (*)(Numbers &, uint64_t);
    const Spawn spawns[] = {
        [](Numbers &pool, uint64_t value) { pool.release_after(pool.spawn(value), 1s); },
        [](Numbers &pool, uint64_t value) { pool.spawn_for(1s, value); },
        [](Numbers &pool, uint64_t value) {
            const Duration lifespan = 1s;
            pool.spawn_batch(&value, 1, &lifespan);
        },
        [](Numbers &pool, uint64_t value) {
            bandolier_lease lease;
            const uint64_t lifespan = MS;
            OK(bandolier_acquire_batch(pool.native_handle(), &lease, 1, nullptr, nullptr));
            *static_cast<uint64_t *>(lease.object) = value;
            OK(bandolier_publish_batch(&lease, 1, &lifespan, nullptr));
        },
    };
    using Find = uint64_t (*)(Numbers &, const View<uint64_t> &);
    const Find finds[] = {
        [](Numbers &, const View<uint64_t> &view) { return (*view.begin()).object; },
        [](Numbers &pool, const View<uint64_t> &view) { return *view.get(only_handle(pool)); },
        [](Numbers &pool, const View<uint64_t> &view) {
            const auto handle = only_handle(pool);
            uint64_t *object = nullptr;
            view.get_batch(&handle, 1, &object);
            return *object;
        },
        [](Numbers &pool, const View<uint64_t> &) {
            uint64_t found = 0;
            pool.advance(1s, [&](uint64_t &object, const auto &) { found = object; });
            return found;
        },
        [](Numbers &pool, const View<uint64_t> &view) {
            Fired<uint64_t, uint64_t> fired[2];
            CHECK(pool.advance_into(view, 1s, fired, 2) == 1);
            return *fired[0].object;
        },
    };
    for (Spawn spawn : spawns) {
        for (Find find : finds) {
            Numbers pool;
            int note = 0;
            in_turn([&] { spawn(pool, reinterpret_cast<uintptr_t>(&(note = 7))); },
                    [&] { CHECK(*reinterpret_cast<int *>(find(pool, pool.pin())) == 7); });
        }
    }
}

static void the_next_use_of_an_object_comes_after_the_last() {
    using Use = void (*)(Numbers &);
    const Use uses[] = {
        [](Numbers &pool) { *pool.acquire() = 1; },
        [](Numbers &pool) {
            pool.spawn(0u);
            for (auto [handle, object] : pool.pin()) object = pool.release(handle);
        },
        [](Numbers &pool) {
            pool.spawn_for(1s, 0u);
            pool.advance(1s, [](uint64_t &object, const auto &) { object = 1; });
        },
    };
    for (Use use : uses) {
        for (bool has_hook : {false, true}) {
            auto options = one_object();
            if (has_hook) options.on_release = [](uint64_t &object, const auto &) { object *= 2; };
            Numbers pool(options);
            in_turn([&] { use(pool); }, [&] { CHECK((*pool.acquire())++ == (has_hook ? 2 : 1)); });
        }
    }
}

static void a_handler_sees_what_was_written_before_its_invoke() {
    Numbers pool;
    const auto it = pool.spawn(0u);
    int note = 0, seen = 0;
    in_turn([&] { pool.invoke(it, 1s, uint64_t(note = 7)); },
            [&] { pool.advance(1s, [&](uint64_t &, const auto &) { seen = note; }); });
    CHECK(seen == 7);
}

// The pool calls between the two writes must not hide the race.
static void two_jobs_write_one_object() {
    Numbers pool;
    const auto it = pool.spawn(0u);
    const auto view = pool.pin();
    auto job = [&] {
        pool.release(pool.spawn(0u));
        ++*view.get(it);
        pool.release(pool.spawn(0u));
    };
    in_turn(job, job);
}

int main(int argc, char **) {
    if (argc > 1) two_jobs_write_one_object();
    whoever_finds_an_object_sees_what_was_written_before();
    the_next_use_of_an_object_comes_after_the_last();
    a_handler_sees_what_was_written_before_its_invoke();
}
