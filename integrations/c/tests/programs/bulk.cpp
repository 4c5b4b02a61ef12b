// The C++ header's runs, batches, buffered advance and snapshots.

#include "check.h"
#include <bandolier.hpp>

#include <numeric>
#include <stdexcept>
#include <string>
#include <thread>

using namespace bandolier;
using namespace std::chrono_literals;

template class bandolier::Pool<int>;
template class bandolier::View<int>;
template class bandolier::Snapshot<int>;

template <class F> static std::string thrown_by(F f) {
    try {
        f();
    } catch (const std::exception &error) {
        return error.what();
    }
    return "nothing";
}

// Object i has the value i, and lives for i ms.
static std::vector<Handle<int>> fill(Pool<int> &pool, size_t count) {
    std::vector<int> values(count);
    std::iota(values.begin(), values.end(), 0);
    std::vector<Duration> lifespans;
    for (int value : values) lifespans.push_back(value * 1ms);
    std::vector<Handle<int>> handles(count);
    handles.resize(pool.spawn_batch(values.data(), count, lifespans.data(), handles.data()));
    return handles;
}

static void a_loop_skips_what_ends_before_it_gets_there() {
    Pool<int> pool;
    const auto handles = fill(pool, 5000);
    int expected = 0;
    for (auto [handle, number] : pool.pin()) {
        CHECK(number == expected && handle == handles[size_t(number)]);
        // Ends more and more of those that follow: part of a run, whole runs, and at last all.
        const size_t next = size_t(number) + 1, ended = std::min(next / 4, handles.size() - next);
        CHECK(pool.release_batch(handles.data() + next, ended) == ended);
        expected = int(next + ended);
    }
    CHECK(expected == 5000);
}

static void runs_and_loops_agree_where_there_are_many_gaps() {
    Pool<int> pool;
    const auto handles = fill(pool, 5000);
    for (size_t i = 0; i < handles.size(); i += 3) pool.release(handles[i]);
    const auto view = pool.pin();
    auto step = view.begin();
    const auto copy = step;
    for (auto part : view.split(3)) {
        for (auto run : part.runs()) {
            for (size_t i = 0; i < run.size(); i++) {
                const auto [handle, number] = *step++;
                CHECK(&number == &run[i] && handle == run.handle(i) && run.is_live(i));
            }
        }
    }
    CHECK(step == view.end() && (*copy).object == 1 && copy == view.begin());

    size_t count = 0;
    for (auto run : view.runs()) count += size_t(run.end() - run.begin());
    std::vector<int *> found(handles.size());
    CHECK(count == 3333 && view.get_batch(handles.data(), handles.size(), found.data()) == count);
    CHECK(!found[0] && *found[4999] == 4999);
    const View<int> closed;
    CHECK(closed.runs().begin() == closed.runs().end());
}

static void a_batch_stops_at_the_limit_and_timers_fill_a_buffer() {
    Options<int> options;
    options.max = 300;
    Pool<int> pool(options);
    const auto handles = fill(pool, 400);
    const auto timer = pool.invoke(handles[299], 1h, 9);
    CHECK(handles.size() == 300 && pool.restart_timer(timer, 500us) && pool.next_deadline() == 0ms);

    const auto view = pool.pin();
    std::vector<Fired<int, uint64_t>> fired(128), all;
    size_t count = fired.size();
    for (Duration dt = 1s; count == fired.size(); dt = 0s) {
        count = pool.advance_into(view, dt, fired.data(), fired.size());
        all.insert(all.end(), fired.data(), fired.data() + count);
    }
    CHECK(all.size() == 301 && all[1].timer == timer && all[1].event == 9u && *all[1].object == 299);
    for (size_t i = 1; i < 300; i++) {
        const auto &due = all[i + 1];
        CHECK(due.handle == handles[i] && !due.event && due.at == int(i) * 1ms && *due.object == int(i));
    }
    CHECK(pool.now() == 1s && !pool.next_deadline() && pool.allocated_bytes() > 300 * sizeof(int));
}

static void snapshots_roll_back_and_travel_as_bytes() {
    Options<int> options;
    options.deterministic = true;
    options.salt = 3;
    Pool<int> pool(options);
    const auto handles = fill(pool, 100);
    Snapshot<int> saved;
    CHECK(thrown_by([&] { pool.restore(saved); }) == bandolier_status_message(BANDOLIER_EMPTY_SNAPSHOT));
    pool.save(saved);
    const auto predicted = pool.spawn([](int &number) { number = -1; });
    pool.advance(1s);
    pool.restore(saved);
    CHECK(pool.now() == 0s && pool.stats().live == 100 && pool.spawn([](int &) {}) == predicted);

    auto bytes = saved.to_bytes();
    const Pool<int> loaded(Snapshot<int>::from_bytes(bytes.data(), bytes.size()));
    const auto view = loaded.pin();
    CHECK(*view.get(handles[42]) == 42 && loaded.lifespan_left(handles[42]) == 42ms);
    CHECK(thrown_by([&] { Snapshot<int>::from_bytes(bytes.data(), bytes.size() - 1); }) ==
          "it has 399 bytes for 100 objects of 4 bytes each");
    CHECK(thrown_by([&] { Pool<int> never(saved, []() -> int { throw std::runtime_error("no"); }); }) == "no");
}

static void each_thread_gets_its_own_constructors_exception() {
    static thread_local int mine;
    Pool<int> pool([]() -> int { throw std::runtime_error(std::to_string(mine)); });
    auto fail_often = [&](int first) {
        pool.register_thread();
        for (mine = first; mine < first + 300; mine++) {
            CHECK(thrown_by([&] { mine % 2 ? pool.spawn_batch(&mine, 1) : bool(pool.acquire()); }) == std::to_string(mine));
        }
    };
    std::thread other(fail_often, 1000);
    fail_often(0);
    other.join();
}

static void threads_grow_and_trim_the_same_memory() {
    struct Big { uint64_t words[512]; };
    Pool<Big> pool;
    auto churn = [&](uint64_t stamp) {
        for (int round = 0; round < 300; round++) {
            Lease<Big> leases[5];
            for (auto &lease : leases) (lease = pool.acquire())->words[511] = stamp;
            for (auto &lease : leases) CHECK(lease->words[511] == stamp);
            const auto handle = leases[0].publish();
            if (const auto view = pool.pin(); true) CHECK(view.get(handle)->words[511] == stamp);
            pool.release(handle);
            for (auto &lease : leases) lease.reset();
            pool.collect();
            pool.trim(0);
        }
    };
    std::thread other(churn, 1);
    churn(2);
    other.join();
}

static void a_constructors_exception_is_not_hidden_by_an_object_that_turns_up() {
    for (const bool deterministic : {false, true}) {
        Options<int> options;
        options.deterministic = deterministic;
        options.growth = Growth::step(4);
        Pool<int> pool([n = std::make_unique<int>(0)] { return ++*n == 3 ? throw std::runtime_error("third") : 0; }, options);
        CHECK(thrown_by([&] { pool.spawn([](int &) {}); }) == "third");
    }
}

static bandolier_status try_restore(Pool<int> &pool, const Snapshot<int> &saved) {
    return bandolier_restore(pool.native_handle(), saved.native_handle());
}

static void a_restore_waits_for_its_like_and_is_refused_during_a_collection() {
    Snapshot<int> saved;
    Pool<int> *self = nullptr;
    Options<int> options;
    options.deterministic = true;
    options.on_release = [&](int &, const End<int> &end) {
        if (end.reason != EndReason::Released) return;
        std::thread([&] { CHECK(try_restore(*self, saved) == BANDOLIER_BUSY); }).join();
    };
    Pool<int> pool(options);
    self = &pool;
    const auto handles = fill(pool, 64);
    pool.save(saved);
    CHECK(pool.release(handles[9]) && pool.collect() == 1);

    // More wait behind this advance than a chunk could count.
    std::vector<std::thread> threads;
    std::atomic<int> started{0};
    pool.advance(0ms, [&](int &, const auto &) {
        for (int i = 0; i < 80; i++) threads.emplace_back([&] { started++, pool.restore(saved); });
        while (started < 80) std::this_thread::yield();
    });
    for (auto &thread : threads) thread.join();

    std::atomic<bool> done{false};
    std::thread saver([&] {
        for (Snapshot<int> other; !done; std::this_thread::yield()) pool.save(other);
    });
    for (int i = 0; i < 300; i++) OK(try_restore(pool, saved));
    done = true;
    saver.join();
    const auto view = pool.pin();
    for (size_t i = 0; i < 64; i++) CHECK(*view.get(handles[i]) == int(i));
}

// Each visit releases an object that lies ahead, and spawns one into a gap.
template <class Loop> static void visits_what_was_live_at_its_start_and_still_is(Loop loop) {
    Pool<int> pool;
    std::vector<Handle<int>> handles;
    for (int i = 0; i < 4000; i++) handles.push_back(pool.spawn(i));
    for (size_t i = 1; i < 4000; i += 2) pool.release(handles[i]);
    pool.collect();

    const auto view = pool.pin();
    int next = 0;
    loop(view, [&](int number) {
        CHECK(number == next && pool.release(handles[size_t(next + 2)]) && pool.spawn(-1) && pool.spawn(-1));
        // A later pass sees the new ones, while this one is open.
        if (next == 400) CHECK(std::distance(view.begin(), view.end()) == 2101);
        next += 4;
    });
    CHECK(next == 4000);
}

static void every_kind_of_pass_is_exact() {
    visits_what_was_live_at_its_start_and_still_is([](const View<int> &view, auto visit) {
        for (auto entry : view) visit(entry.object);
    });
    visits_what_was_live_at_its_start_and_still_is([](const View<int> &view, auto visit) {
        for (auto run : view.runs()) for (int number : run) visit(number);
    });
    visits_what_was_live_at_its_start_and_still_is([](const View<int> &view, auto visit) {
        for (const auto &part : view.split(3)) for (auto entry : part) visit(entry.object);
    });
    visits_what_was_live_at_its_start_and_still_is([](const View<int> &view, auto visit) {
        for (const auto &part : view.split(3)) for (auto run : part.runs()) for (int number : run) visit(number);
    });
}

int main() {
    a_loop_skips_what_ends_before_it_gets_there();
    runs_and_loops_agree_where_there_are_many_gaps();
    every_kind_of_pass_is_exact();
    a_batch_stops_at_the_limit_and_timers_fill_a_buffer();
    snapshots_roll_back_and_travel_as_bytes();
    each_thread_gets_its_own_constructors_exception();
    threads_grow_and_trim_the_same_memory();
    a_constructors_exception_is_not_hidden_by_an_object_that_turns_up();
    a_restore_waits_for_its_like_and_is_refused_during_a_collection();
}
