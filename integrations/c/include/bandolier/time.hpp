// Times, and how they become whole nanoseconds. Part of bandolier.hpp.

#ifndef BANDOLIER_TIME_HPP
#define BANDOLIER_TIME_HPP

#include "error.hpp"

#include <cfloat>
#include <chrono>
#include <ratio>
#include <type_traits>

namespace bandolier {

// Time on a pool's clock. Duration::max() never runs out.
using Duration = std::chrono::nanoseconds;

namespace detail {

enum : uint64_t { longest_ns = INT64_MAX };

inline Duration from_ns(uint64_t ns) noexcept {
    return Duration(static_cast<Duration::rep>(ns < longest_ns ? ns : longest_ns));
}

// std::floor for a number that is not negative. <cmath> does not compile after a host's `min` macro.
inline double whole_part(double number) noexcept {
    return number < 1e18 ? static_cast<double>(static_cast<int64_t>(number)) : number;
}

// Rounds up, unless all that is over a whole number is the error of the arithmetic that led here.
inline uint64_t round_up(double ns) noexcept {
    if (ns >= static_cast<double>(longest_ns)) return BANDOLIER_NEVER;
    const double whole = whole_part(ns);
    return static_cast<uint64_t>(whole) + (ns - whole > 1e-3 + ns * 4e-16 ? 1 : 0);
}

// A float is off by whole nanoseconds from the time that was meant. This looks for that time among the
// convergents of its continued fraction, and otherwise settles for the nearest microsecond.
inline double meant_ns(double seconds) noexcept {
    const double tolerance = seconds * static_cast<double>(FLT_EPSILON);
    double top = 1, bottom = 0, last_top = 0, last_bottom = 1;
    for (double rest = seconds;;) {
        const double whole = whole_part(rest);
        last_top = std::exchange(top, whole * top + last_top);
        last_bottom = std::exchange(bottom, whole * bottom + last_bottom);
        if (bottom > 1000) return whole_part(seconds * 1e6 + 0.5) * 1e3;
        const double error = seconds * bottom - top;
        if ((error < 0 ? -error : error) <= tolerance * bottom) return top * 1e9 / bottom;
        rest = 1 / (rest - whole);
    }
}

template <class Rep, class Period> uint64_t to_ns(std::chrono::duration<Rep, Period> time) {
    using Scale = std::ratio_divide<Period, std::nano>;
    const Rep count = time.count();
    if (count <= 0) return 0;
    if (!(count > 0)) raise_error(Error(BANDOLIER_BAD_TIME));
    if constexpr (std::is_integral_v<Rep> && Scale::den == 1) {
        constexpr auto each = static_cast<uint64_t>(Scale::num);
        const auto units = static_cast<uint64_t>(count);
        return units > (longest_ns - 1) / each ? BANDOLIER_NEVER : units * each;
    } else {
        const double ns = static_cast<double>(count) * double(Scale::num) / double(Scale::den);
        const bool is_coarse = std::is_same_v<Rep, float> && ns < static_cast<double>(longest_ns);
        return round_up(is_coarse ? meant_ns(ns / 1e9) : ns);
    }
}

} // namespace detail

// A time as an argument: any std::chrono::duration, such as 2s, 1.5s or duration<float>(dt).
//
// A negative time counts as zero, one that is too long for a Duration never runs out, and NaN is an Error.
// A part of a nanosecond is rounded up, so that n steps of 1/n s are never short of a second. The clock
// gains under a nanosecond a step by that. A float stands for a fraction with a denominator up to 1000 if it
// is within its own precision of one, as 0.05f and 1.f / 144 are, and is otherwise rounded to the microsecond.
class AnyDuration {
public:
    AnyDuration() noexcept = default;
    template <class Rep, class Period>
    AnyDuration(std::chrono::duration<Rep, Period> time) : ns_(detail::to_ns(time)) {}

    // As the C functions take it.
    uint64_t ns() const noexcept { return ns_; }

private:
    uint64_t ns_ = 0;
};

} // namespace bandolier

#endif // BANDOLIER_TIME_HPP
