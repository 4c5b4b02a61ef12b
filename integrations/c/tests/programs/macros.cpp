// The C++ header after the macros that Unreal, Windows, Qt, X11 and debug heaps define.

// Engines include the standard library before they define theirs.
#include <atomic>
#include <chrono>
#include <functional>
#include <iterator>
#include <memory>
#include <optional>
#include <vector>

#define check(condition) broken!
#define checkf(condition, ...) broken!
#define verify(condition) broken!
#define ensure(condition) broken!
#define require(condition, label) broken!
#define fail(message) broken!
#define die(message) broken!
#define max(a, b) broken!
#define min(a, b) broken!
#define near broken!
#define far broken!
#define small broken!
#define interface broken!
#define ERROR broken!
#define IN broken!
#define OUT broken!
#define slots broken!
#define signals broken!
#define emit broken!
#define foreach broken!
#define None broken!
#define Status broken!
#define Bool broken!
#define Success broken!
#ifdef __clang__
#pragma clang diagnostic ignored "-Wkeyword-macro"
#endif
#define new broken!

#include <bandolier.hpp>

#ifndef new
#error the header has taken a macro away
#endif

template class bandolier::Pool<int>;

int main() {
    bandolier::Pool<int> pool;
    const auto handle = pool.spawn_for((bandolier::Duration::max)(), [](int &) {});
    pool.advance(std::chrono::hours(1));
    return pool.is_live(handle) ? 0 : 1;
}
