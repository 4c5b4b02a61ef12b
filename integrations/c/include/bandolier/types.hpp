// Handles and settings. Part of bandolier.hpp.

#ifndef BANDOLIER_TYPES_HPP
#define BANDOLIER_TYPES_HPP

#include "time.hpp"

#include <functional>
#include <optional>

namespace bandolier {

using Stats = bandolier_stats;

namespace detail {

// Opaque bits, with a tag so that different kinds cannot be mixed up. The default value is null.
template <class Tag> struct Id {
    uint64_t bits = 0;

    explicit operator bool() const noexcept { return bits != 0; }
    friend bool operator==(Id a, Id b) noexcept { return a.bits == b.bits; }
    friend bool operator!=(Id a, Id b) noexcept { return a.bits != b.bits; }
    friend bool operator<(Id a, Id b) noexcept { return a.bits < b.bits; }
};

struct TimerTag;

// An array of ids, as the library reads and writes it.
template <class Tag> const uint64_t *bits_of(const Id<Tag> *ids) noexcept {
    return reinterpret_cast<const uint64_t *>(ids);
}
template <class Tag> uint64_t *bits_of(Id<Tag> *ids) noexcept { return reinterpret_cast<uint64_t *>(ids); }

} // namespace detail

// Names one use of one object, and never a later one.
template <class T> using Handle = detail::Id<T>;
// Names one invoke, and never a later one.
using TimerId = detail::Id<detail::TimerTag>;

// A dense index for side tables. It may exceed the pool's max. The handle must not be null.
template <class T> size_t index_of(Handle<T> handle) {
    size_t index = 0;
    if (auto status = bandolier_handle_index(handle.bits, &index)) detail::raise_error(Error(status));
    return index;
}

enum class State : uint32_t {
    Gone = BANDOLIER_STATE_GONE,
    Reserved = BANDOLIER_STATE_RESERVED,
    Live = BANDOLIER_STATE_LIVE,
    PendingKill = BANDOLIER_STATE_PENDING_KILL,
};

enum class EndReason : uint32_t {
    Returned = BANDOLIER_REASON_RETURNED,
    Released = BANDOLIER_REASON_RELEASED,
    Expired = BANDOLIER_REASON_EXPIRED,
    Closed = BANDOLIER_REASON_CLOSED,
};

struct Growth {
    bandolier_growth raw{};

    static Growth step(uint32_t objects) noexcept { return {{BANDOLIER_GROWTH_STEP, objects, 0}}; }
    static Growth factor(double times) noexcept { return {{BANDOLIER_GROWTH_FACTOR, 0, times}}; }
    static Growth off() noexcept { return {{BANDOLIER_GROWTH_OFF, 0, 0}}; }
};

// How a use of an object ended.
template <class T> struct End {
    Handle<T> handle; // null if it had none
    EndReason reason;
};

// A timer that has come due.
template <class T, class Event> struct Due {
    Handle<T> handle;
    TimerId timer;              // null if the lifespan ran out
    std::optional<Event> event; // empty if the lifespan ran out
    Duration at;
};

// The same, from Pool::advance_into. The object is valid for as long as the view that it was given.
template <class T, class Event> struct Fired : Due<T, Event> {
    T *object;
};

// See bandolier_options. Hooks may run on several threads at once. Each member has an initialiser, so
// that {.max = 9} draws no warning about the others.
template <class T> struct Options {
    size_t prewarm = 0;
    size_t max = 0; // no limit
    Growth growth{};
    bool manual_reclaim = false;
    std::optional<uint32_t> salt{};
    std::function<void(T &)> on_acquire{};
    std::function<void(T &, const End<T> &)> on_release{};
    std::function<bool(T &)> ready{};
    bool deterministic = false; // see BANDOLIER_DETERMINISTIC; without a salt, that is 0
    size_t max_live = 0;        // no limit
    // See BANDOLIER_REPLACE_OLDEST. A replaced object gets on_release as any released one does. A leased
    // one is never replaced, so bandolier_acquire_batch stops at the limit.
    bool replace_oldest = false;
};

template <class T, class Event = uint64_t> class Pool;

} // namespace bandolier

template <class Tag> struct std::hash<bandolier::detail::Id<Tag>> {
    size_t operator()(bandolier::detail::Id<Tag> id) const noexcept { return hash<uint64_t>()(id.bits); }
};

#endif // BANDOLIER_TYPES_HPP
