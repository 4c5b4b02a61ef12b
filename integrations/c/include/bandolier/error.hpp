// How failures reach the caller. Part of bandolier.hpp.

#ifndef BANDOLIER_ERROR_HPP
#define BANDOLIER_ERROR_HPP

#include "../bandolier.h"

#include <atomic>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <new>
#include <utility>

namespace bandolier {

class Error : public std::exception {
public:
    explicit Error(bandolier_status status) noexcept : status_(status) {}
    bandolier_status status() const noexcept { return status_; }
    const char *what() const noexcept override { return bandolier_status_message(status_); }

private:
    bandolier_status status_;
};

namespace detail {

[[noreturn]] inline void abort_with(const std::exception &error) noexcept {
    std::fprintf(stderr, "bandolier: %s\n", error.what());
    std::abort();
}

template <class Failure> [[noreturn]] void raise_error(const Failure &failure) {
#if defined(__cpp_exceptions) || defined(_CPPUNWIND)
    throw failure;
#else
    abort_with(failure);
#endif
}

// True for success and false for a miss (BANDOLIER_END to BANDOLIER_CLOSED).
inline bool succeeded(bandolier_status status) {
    if (status > BANDOLIER_CLOSED) raise_error(Error(status));
    return status == BANDOLIER_OK;
}

// Calls f, and returns what it threw, if anything.
template <class F> std::exception_ptr attempt(F &&f) noexcept {
#if defined(__cpp_exceptions) || defined(_CPPUNWIND)
    try {
        f();
    } catch (...) {
        return std::current_exception();
    }
#else
    f();
#endif
    return nullptr;
}

// Carries what a constructor threw round the library, to the caller on the same thread.
//
// It is a list with a node for each thread that has had a failure. A thread_local would be simpler,
// but would keep the game's shared library from ever being unloaded.
class Detour {
public:
    Detour() noexcept = default;
    Detour(const Detour &) = delete;
    Detour &operator=(const Detour &) = delete;
    ~Detour() {
        for (Node *node = head_.load(); node;) delete std::exchange(node, node->next);
    }

    // Without memory for it, the caller gets a plain Error.
    void put(std::exception_ptr thrown) noexcept {
        Node *node = own();
        if (!node) {
            node = new (std::nothrow) Node{&errno, head_.load(), nullptr};
            if (!node) return;
            while (!head_.compare_exchange_weak(node->next, node)) continue;
        }
        node->thrown = std::move(thrown);
    }

    // As `succeeded`, for a call that may construct objects.
    bool succeeded(bandolier_status status) const {
        if (status == BANDOLIER_CONSTRUCT_FAILED) {
            Node *node = own();
            if (node && node->thrown) std::rethrow_exception(std::exchange(node->thrown, nullptr));
        }
        return detail::succeeded(status);
    }

private:
    struct Node {
        const int *thread; // each has an errno of its own, which every library in the process shares
        Node *next;
        std::exception_ptr thrown; // only that thread touches it
    };

    Node *own() const noexcept {
        Node *node = head_.load();
        while (node && node->thread != &errno) node = node->next;
        return node;
    }

    std::atomic<Node *> head_{nullptr};
};

} // namespace detail

} // namespace bandolier

#endif // BANDOLIER_ERROR_HPP
