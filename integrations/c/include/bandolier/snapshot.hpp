// A pool's state, for rollback and for saved games. Part of bandolier.hpp.

#ifndef BANDOLIER_SNAPSHOT_HPP
#define BANDOLIER_SNAPSHOT_HPP

#include "types.hpp"

#include <memory>
#include <type_traits>
#include <vector>

namespace bandolier {

// Bytes were not a snapshot. what() names the cause.
class BadSnapshot : public Error {
public:
    const char *what() const noexcept override { return why_; }

private:
    template <class> friend class Snapshot;
    BadSnapshot() noexcept : Error(BANDOLIER_BAD_SNAPSHOT) {}
    char why_[256]{};
};

// The objects, handles, clock and timers of a pool, from Pool::save. It starts empty.
template <class T> class Snapshot {
    static_assert(std::is_trivially_copyable_v<T>, "a snapshot copies objects as bytes");

public:
    Snapshot() {
        bandolier_snapshot *raw = nullptr;
        detail::succeeded(bandolier_snapshot_create(&raw));
        raw_.reset(raw);
    }

    // Reads what to_bytes() has written, or throws BadSnapshot.
    static Snapshot from_bytes(const void *bytes, size_t size) {
        Snapshot snapshot;
        BadSnapshot bad;
        const auto status = bandolier_snapshot_read(snapshot.raw_.get(), bytes, size, bad.why_, sizeof bad.why_);
        if (status == BANDOLIER_BAD_SNAPSHOT) detail::raise_error(bad);
        detail::succeeded(status);
        return snapshot;
    }

    std::vector<unsigned char> to_bytes() const {
        size_t size = 0;
        const auto status = bandolier_snapshot_write(raw_.get(), nullptr, 0, &size);
        if (status != BANDOLIER_NO_ROOM) detail::succeeded(status);
        std::vector<unsigned char> bytes(size);
        detail::succeeded(bandolier_snapshot_write(raw_.get(), bytes.data(), size, &size));
        return bytes;
    }

    bandolier_snapshot *native_handle() const noexcept { return raw_.get(); }

private:
    struct Destroy {
        void operator()(bandolier_snapshot *raw) const noexcept { bandolier_snapshot_destroy(raw); }
    };
    std::unique_ptr<bandolier_snapshot, Destroy> raw_;
};

} // namespace bandolier

#endif // BANDOLIER_SNAPSHOT_HPP
