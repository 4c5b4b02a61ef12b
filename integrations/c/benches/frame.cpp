// A 60 Hz frame with about a million live bullets, through the C++ header and its peers: spawn a volley
// that lives for 1 to 3 s, move every bullet, and remove the expired. Nothing is reserved or prewarmed.
//
// Usage: frame [BULLETS]. It prints a Markdown table of the median frame of each contender, over rounds
// that take turns, and its ratio to the vector in the same round.

#include <bandolier.hpp>
#include <entt/entity/registry.hpp>

#include <algorithm>
#include <random>

namespace {

using Milliseconds = std::chrono::milliseconds;
using Lifespans = std::vector<uint32_t>;

constexpr uint32_t mean_life_in_frames = 120, settling_frames = 360, frames_a_round = 60, rounds = 11;

struct Bullet {
    float position[3], velocity[3];
    uint32_t age, id;

    static Bullet fired(uint32_t number) { return {{0, 0, 0}, {64, 32, -16}, 0, number}; }
    // Each move adds exactly 1 to x, so that the contenders can be compared exactly.
    void fly() {
        for (int axis = 0; axis < 3; axis++) position[axis] += velocity[axis] / 64;
    }
    uint64_t moves() const { return static_cast<uint64_t>(position[0]); }
};
static_assert(sizeof(Bullet) == 32);

struct Scene {
    virtual ~Scene() = default;
    // Plays the frame that goes from `now` to `next`, in milliseconds.
    virtual void play(const Lifespans &volley, uint32_t now, uint32_t next) = 0;
    virtual uint64_t total_moves() = 0;
};

template <bool ByRuns> struct Pooled final : Scene {
    bandolier::Pool<Bullet> pool;

    void play(const Lifespans &volley, uint32_t now, uint32_t next) override {
        for (uint32_t life : volley) {
            pool.spawn_for(Milliseconds(life), [&](Bullet &bullet) { bullet = Bullet::fired(life); });
        }
        if constexpr (ByRuns) {
            const auto view = pool.pin();
            for (auto run : view.runs()) {
                for (Bullet &bullet : run) bullet.fly();
            }
        } else {
            for (auto [handle, bullet] : pool.pin()) bullet.fly();
        }
        pool.advance(Milliseconds(next - now));
        pool.collect();
    }
    uint64_t total_moves() override {
        uint64_t total = 0;
        for (auto [handle, bullet] : pool.pin()) total += bullet.moves();
        return total;
    }
};

// One pass both moves and removes. It has no handles, and no timers that could be changed.
struct Packed final : Scene {
    std::vector<std::pair<Bullet, uint32_t>> bullets;

    void play(const Lifespans &volley, uint32_t now, uint32_t next) override {
        for (uint32_t life : volley) bullets.emplace_back(Bullet::fired(life), now + life);
        for (size_t i = 0; i < bullets.size();) {
            if (bullets[i].second <= next) {
                bullets[i] = bullets.back();
                bullets.pop_back();
            } else {
                bullets[i++].first.fly();
            }
        }
    }
    uint64_t total_moves() override {
        uint64_t total = 0;
        for (auto &[bullet, deadline] : bullets) total += bullet.moves();
        return total;
    }
};

// An owning group is EnTT's quickest way over two components.
struct Entities final : Scene {
    struct Deadline {
        uint32_t at;
    };
    entt::registry registry;
    decltype(registry.group<Bullet, Deadline>()) group = registry.group<Bullet, Deadline>();
    std::vector<entt::entity> expired;

    void play(const Lifespans &volley, uint32_t now, uint32_t next) override {
        for (uint32_t life : volley) {
            const auto entity = registry.create();
            registry.emplace<Bullet>(entity, Bullet::fired(life));
            registry.emplace<Deadline>(entity, now + life);
        }
        group.each([&](entt::entity entity, Bullet &bullet, Deadline deadline) {
            bullet.fly();
            if (deadline.at <= next) expired.push_back(entity);
        });
        registry.destroy(expired.begin(), expired.end());
        expired.clear();
    }
    uint64_t total_moves() override {
        uint64_t total = 0;
        group.each([&](const Bullet &bullet, Deadline) { total += bullet.moves(); });
        return total;
    }
};

double median(std::vector<double> values) {
    std::sort(values.begin(), values.end());
    return values[values.size() / 2];
}

struct Contender {
    const char *name;
    std::unique_ptr<Scene> scene;
    std::minstd_rand random{};
    uint32_t frame = 0;
    std::vector<double> times{}, ratios{};

    // Returns the median time of a frame, in milliseconds.
    double play(size_t volley_size, uint32_t frames) {
        std::vector<double> took;
        Lifespans volley(volley_size);
        for (uint32_t last = frame + frames; frame < last; frame++) {
            for (uint32_t &life : volley) life = static_cast<uint32_t>(1000 + random() % 2001);
            const auto start = std::chrono::steady_clock::now();
            scene->play(volley, frame * 1000 / 60, (frame + 1) * 1000 / 60);
            took.push_back(std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count());
        }
        return median(took);
    }
};

} // namespace

int main(int argc, char **argv) {
    const long long bullets = argc > 1 ? std::atoll(argv[1]) : 1'000'000;
    if (bullets < mean_life_in_frames) {
        std::fprintf(stderr, "usage: frame [BULLETS], with at least %u bullets\n", mean_life_in_frames);
        return 2;
    }
    const size_t volley = static_cast<size_t>(bullets) / mean_life_in_frames;

    Contender contenders[] = {
        {"`std::vector` with swap-remove", std::make_unique<Packed>()},
        {"bandolier, range-for", std::make_unique<Pooled<false>>()},
        {"bandolier, `runs`", std::make_unique<Pooled<true>>()},
        {"EnTT, an owning group", std::make_unique<Entities>()},
    };
    Contender &peer = contenders[0];
    for (Contender &contender : contenders) contender.play(volley, settling_frames);
    for (uint32_t round = 0; round < rounds; round++) {
        for (Contender &contender : contenders) {
            contender.times.push_back(contender.play(volley, frames_a_round));
            contender.ratios.push_back(peer.times.back() / contender.times.back());
        }
    }

    std::puts("| Contender | Frame | Ratio to the vector | Range |\n|---|---|---|---|");
    for (Contender &contender : contenders) {
        if (contender.scene->total_moves() != peer.scene->total_moves()) {
            std::fprintf(stderr, "%s has not made the moves that the vector has\n", contender.name);
            return 1;
        }
        const auto [least, most] = std::minmax_element(contender.ratios.begin(), contender.ratios.end());
        std::printf("| %s | %.2f ms | %.2f | %.2f to %.2f |\n", contender.name, median(contender.times),
                    median(contender.ratios), *least, *most);
    }
}
