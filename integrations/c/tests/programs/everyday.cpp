// C++20 as people write it, which must compile with no warning and mean what it says.

#include "check.h"
#include <bandolier.hpp>

#include <cmath>
#include <memory>
#include <string>

using namespace bandolier;
using namespace std::chrono_literals;
using std::chrono::duration;

struct Bullet {
    float x, speed;
};

template <class F> static bandolier_status status_of(F f) {
    try {
        f();
    } catch (const Error &error) {
        return error.status();
    }
    return BANDOLIER_OK;
}

static void options_are_designated_and_values_are_spawned() {
    Pool<Bullet> pool({.max = 4});
    const Bullet model{3, 1};
    CHECK(pool.spawn(Bullet{1, 1}) && pool.spawn({2, 1}) && pool.spawn(model));
    CHECK(pool.spawn_for(1.5s, {.x = 4, .speed = 1}) && !pool.spawn(model));

    const auto view = pool.pin();
    for (auto &[handle, bullet] : view) bullet.x += pool.is_live(handle) ? bullet.speed : 100;
    for (const auto &[handle, bullet] : view) bullet.x += bullet.speed;
    for (auto &&[handle, bullet] : view) bullet.x += bullet.speed;
    float sum = 0;
    for (auto &run : view.runs()) for (Bullet &bullet : run) sum += bullet.x;
    CHECK(sum == 22);

    Pool<std::string> names({.prewarm = 2, .on_acquire = [](std::string &name) { name.clear(); }});
    Pool<std::unique_ptr<int>> owners([] { return std::unique_ptr<int>(); }, {.manual_reclaim = true});
    const auto name = names.spawn("text");
    const auto owner = owners.spawn(std::make_unique<int>(7));
    const auto name_view = names.pin();
    const auto owner_view = owners.pin();
    CHECK(*name_view.get(name) == "text" && **owner_view.get(owner) == 7);
}

static void every_call_takes_every_duration() {
    Pool<int> pool;
    const auto it = pool.acquire().publish_for(0.25min);
    CHECK(pool.lifespan_left(it) == 15s);
    CHECK(pool.release_after(it, duration<float, std::milli>(16.7f)) && pool.lifespan_left(it) == 16700us);
    const auto timer = pool.invoke_repeating(it, 0.1s, duration<float>(0.05f), 1);
    CHECK(pool.time_left(timer) == 100ms && pool.restart_timer(timer, duration<double>(0.3)));
    CHECK(pool.time_left(timer) == 300ms && pool.invoke(it, 0.5s, 2) && pool.invoke_coalescing(it, 0.5s, 0.5s, 3));
    CHECK(pool.collect_for(0.5ms) == 0);

    using Times = std::initializer_list<AnyDuration>;
    for (auto none : Times{-1.5s, duration<float>(1e-30f), Duration::min()}) CHECK(none.ns() == 0);
    for (auto endless : Times{Duration::max(), std::chrono::hours::max(), duration<float>(INFINITY),
                              duration<double>::max(), duration<uint64_t>(UINT64_MAX)}) {
        CHECK(endless.ns() == BANDOLIER_NEVER);
    }
    CHECK(status_of([&] { pool.advance(duration<float>(NAN)); }) == BANDOLIER_BAD_TIME && pool.now() == 0s);
}

template <class Real> static void a_lifespan_of_whole_frames_takes_that_many() {
    for (int hz = 1; hz <= 1000; hz++) {
        const AnyDuration step = duration<Real>(Real(1) / Real(hz));
        CHECK(step.ns() == uint64_t((1'000'000'000 + hz - 1) / hz));
        for (int frames : {2, 3, 4, 7, hz, 3 * hz}) {
            const AnyDuration lifespan = duration<Real>(Real(frames) / Real(hz));
            CHECK((lifespan.ns() + step.ns() - 1) / step.ns() == uint64_t(frames));
        }
    }
}

template <class Step> static void steps_do_not_drift(Step step, int hz) {
    Pool<int> pool;
    for (int second = 0; second < 60; second++) {
        const auto it = pool.spawn_for(1s, 0);
        int frames = 0;
        for (; pool.is_live(it); frames++) pool.advance(step);
        CHECK(frames == hz);
    }
    CHECK(pool.now() >= 1min && pool.now() < 1min + 60 * hz * 1ns);
}

static void an_invoke_with_no_handler_throws_after_the_advance() {
    Pool<int> pool;
    const auto it = pool.spawn_for(2s, 0);
    pool.invoke(it, 1s, 0);
    CHECK(status_of([&] { pool.advance(3s); }) == BANDOLIER_NO_HANDLER && pool.now() == 3s && !pool.is_live(it));
}

static void limits_and_time_scales() {
    Pool<int> enemies({.max_live = 1}), voices({.max_live = 2, .replace_oldest = true});
    CHECK(enemies.spawn(1) && !enemies.spawn(2));
    CHECK(status_of([] { Pool<int>({.replace_oldest = true}); }) == BANDOLIER_NO_MAX_LIVE);
    const auto shot = voices.spawn(1), step = voices.spawn_for(1s, 2), shout = voices.spawn_for(1s, 3);
    CHECK(!voices.set_time_scale(shot, 2) && !voices.set_time_scale_for(shot, 2, 1s) && !voices.time_scale(shot));

    CHECK(voices.set_time_scale(step, 0.5f) && voices.set_time_scale_for(shout, 0, 0.25s));
    CHECK(voices.time_scale(step) == 0.5f && voices.time_scale(shout) == 0.f);
    for (int frame = 0; frame < 144; frame++) voices.advance(voices.until_frame(144));
    CHECK(voices.now() == 1s && voices.lifespan_left(step) == 500ms && voices.lifespan_left(shout) == 250ms);
    CHECK(status_of([&] { voices.set_time_scale(step, -1); }) == BANDOLIER_BAD_TIME_SCALE);
    CHECK(status_of([&] { voices.until_frame(0); }) == BANDOLIER_BAD_FRAME_RATE);
}

int main() {
    limits_and_time_scales();
    options_are_designated_and_values_are_spawned();
    every_call_takes_every_duration();
    a_lifespan_of_whole_frames_takes_that_many<float>();
    a_lifespan_of_whole_frames_takes_that_many<double>();
    for (int hz : {30, 50, 60, 90, 120, 144}) steps_do_not_drift(duration<float>(1.f / float(hz)), hz);
    steps_do_not_drift(duration<int, std::ratio<1, 30>>(1), 30);
    an_invoke_with_no_handler_throws_after_the_advance();
}
