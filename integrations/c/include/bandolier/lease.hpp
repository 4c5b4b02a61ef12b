// Sole use of one object. Part of bandolier.hpp.

#ifndef BANDOLIER_LEASE_HPP
#define BANDOLIER_LEASE_HPP

#include "types.hpp"

namespace bandolier {

// Sole use of one object, which goes back to the pool unless it is published.
template <class T> class [[nodiscard]] Lease {
public:
    Lease() noexcept { raw_.object = nullptr; }
    Lease(Lease &&other) noexcept : raw_(other.raw_) { other.raw_.object = nullptr; }
    Lease &operator=(Lease other) noexcept {
        std::swap(raw_, other.raw_);
        return *this;
    }
    ~Lease() { reset(); }

    explicit operator bool() const noexcept { return raw_.object != nullptr; }
    T *get() const noexcept { return static_cast<T *>(raw_.object); }
    T &operator*() const noexcept { return *get(); }
    T *operator->() const noexcept { return get(); }

    // Returns the object now.
    void reset() noexcept {
        if (raw_.object) bandolier_return(&raw_);
    }

    // The handle that the object will have. This and the next two fail on an empty lease.
    Handle<T> handle() {
        Handle<T> out;
        detail::succeeded(bandolier_lease_handle(&raw_, &out.bits));
        return out;
    }
    // Makes the object live, and leaves the lease empty.
    Handle<T> publish() {
        Handle<T> out;
        detail::succeeded(bandolier_publish(&raw_, &out.bits));
        return out;
    }
    Handle<T> publish_for(AnyDuration lifespan) {
        Handle<T> out;
        detail::succeeded(bandolier_publish_for(&raw_, lifespan.ns(), &out.bits));
        return out;
    }

private:
    template <class, class> friend class Pool;
    bandolier_lease raw_;
};

} // namespace bandolier

#endif // BANDOLIER_LEASE_HPP
