// What a pool takes as its factory. With one of the macros below, it must not compile.

#include "check.h"
#include <bandolier.hpp>

#include <string>

using bandolier::Pool;

enum class Colour : int { Red, Green };

// Only its pool may make and destroy it.
class Shy {
    friend class bandolier::Pool<Shy>;
    Shy() = default;
    explicit Shy(int) {}
    ~Shy() {}
};

struct Incomplete;
[[maybe_unused]] static bool has(const bandolier::View<Incomplete> &view, const Incomplete *wanted) {
    for (auto entry : view) {
        if (&entry.object == wanted) return true;
    }
    return false;
}

template class bandolier::View<const int>;

static int seven() { return 7; }

int main() {
#if defined(MUTABLE)
    Pool<int> pool([n = 0]() mutable { return n++; });
#elif defined(WRONG_TYPE)
    Pool<int> pool([] { return std::string(); });
#elif defined(NOT_PLAIN)
    bandolier::Snapshot<std::string> snapshot;
#endif

    // This one can only be moved.
    Pool<int> counted([n = std::make_unique<std::atomic<int>>(0)] { return (*n)++; });
    const auto first = counted.acquire(), second = counted.acquire();
    CHECK(*first == 0 && *second == 1);

    Pool<Shy> by_default, from_number(seven);
    CHECK(by_default.acquire() && from_number.acquire());

    Pool<int> from_function(seven);
    Pool<std::string> converted([] { return "text"; });
    Pool<Colour> cast([] { return Colour::Green; });
    CHECK(*from_function.acquire() == 7 && *converted.acquire() == "text" && *cast.acquire() == Colour::Green);
}
