// Walking the live objects, one or a run at a time. Part of bandolier.hpp.

#ifndef BANDOLIER_ITERATOR_HPP
#define BANDOLIER_ITERATOR_HPP

#include "types.hpp"

#include <iterator>

namespace bandolier {

namespace detail {

// Asks for the memory that a walk will soon get to, which a processor does too late by itself.
inline void look_ahead([[maybe_unused]] const void *object, [[maybe_unused]] uintptr_t bytes) noexcept {
#ifdef __GNUC__
    __builtin_prefetch(reinterpret_cast<const void *>(reinterpret_cast<uintptr_t>(object) + bytes));
#endif
}

// Hands out the runs of a walk, which it fetches from the library `capacity` at a time.
template <size_t capacity> class RunSource {
public:
    RunSource() noexcept = default; // at its end
    explicit RunSource(const bandolier_iter &walk) noexcept : walk_(walk) { fetch(); }

    // At the end, its `objects` is null.
    const bandolier_run &run() const noexcept { return runs_[next_]; }
    // The objects of the run after it, or null if that has not been fetched.
    const void *following() const noexcept { return next_ + 1 < count_ ? runs_[next_ + 1].objects : nullptr; }
    void step() noexcept {
        if (++next_ >= count_) fetch();
    }

private:
    void fetch() noexcept {
        next_ = 0;
        if (bandolier_iter_runs(&walk_, runs_, capacity, &count_) != BANDOLIER_OK) runs_[0] = {};
    }

    bandolier_iter walk_{};
    bandolier_run runs_[capacity]{};
    size_t next_ = 0, count_ = 0;
};

} // namespace detail

template <class T> struct Entry {
    Handle<T> handle;
    T &object;
};

// Walks live objects: for (auto [handle, object] : view). It visits those that were live at begin(), or
// at split() for a part, and still are at their turn. Closing the view invalidates it.
template <class T> class Iterator {
public:
    using iterator_category = std::input_iterator_tag;
    using value_type = Entry<T>;
    using reference = const Entry<T>;
    using pointer = void;
    using difference_type = std::ptrdiff_t;

    Iterator() noexcept = default; // the end

    // It is const so that `auto &` binds to it. The object is not.
    const Entry<T> operator*() const noexcept { return {{bandolier_run_handle(&run_, at_)}, *object()}; }
    Iterator &operator++() noexcept {
        detail::look_ahead(object(), ahead_);
        if (++at_ < stop_ && bandolier_run_is_live(&run_, at_)) return *this;
        skip_to_live();
        return *this;
    }
    Iterator operator++(int) noexcept {
        Iterator before = *this;
        ++*this;
        return before;
    }
    bool operator==(const Iterator &other) const noexcept {
        return at_ == other.at_ && run_.objects == other.run_.objects;
    }
    bool operator!=(const Iterator &other) const noexcept { return !(*this == other); }

private:
    template <class> friend class Part;
    explicit Iterator(const bandolier_iter &walk) noexcept : source_(walk), run_(source_.run()) {
        skip_to_live();
    }

    T *object() const noexcept {
        // T may be incomplete here.
        return static_cast<T *>(static_cast<void *>(static_cast<char *>(run_.objects) + at_ * run_.stride));
    }
    void skip_to_live() noexcept {
        while (run_.objects) {
            for (; at_ < run_.count; at_++) {
                if (bandolier_run_is_live(&run_, at_)) return aim();
            }
            source_.step();
            run_ = source_.run();
            at_ = 0;
        }
    }

    // Near the end of a run it looks ahead into the next, which may be in another chunk.
    void aim() noexcept {
        const uintptr_t distance = 4096;
        stop_ = run_.count;
        ahead_ = distance;
        if ((run_.count - at_ - 1) * run_.stride >= distance) {
            stop_ -= distance / run_.stride;
        } else if (const void *next = source_.following()) {
            ahead_ += reinterpret_cast<uintptr_t>(next) - reinterpret_cast<uintptr_t>(run_.objects) - run_.count * run_.stride;
        }
    }

    detail::RunSource<32> source_;
    bandolier_run run_{};
    // Up to `stop_`, each step asks for the memory that is `ahead_` bytes on.
    size_t stop_ = 0;
    uintptr_t ahead_ = 0;
    // It is all that a step changes. An iterator stays in memory, where several fields would slow a loop.
    size_t at_ = 0;
};

// Objects that lie side by side, as an array. They were live when it was handed out, and
// it is valid until its view is closed.
template <class T> class Run {
public:
    T *data() const noexcept { return static_cast<T *>(raw_.objects); }
    size_t size() const noexcept { return raw_.count; }
    T *begin() const noexcept { return data(); }
    T *end() const noexcept { return data() + size(); }
    T &operator[](size_t i) const noexcept { return data()[i]; }

    Handle<T> handle(size_t i) const noexcept { return {bandolier_run_handle(&raw_, i)}; }
    bool is_live(size_t i) const noexcept { return bandolier_run_is_live(&raw_, i); }

private:
    template <class> friend class RunIterator;
    explicit Run(const bandolier_run &raw) noexcept : raw_(raw) {}
    bandolier_run raw_;
};

template <class T> class RunIterator {
public:
    using iterator_category = std::input_iterator_tag;
    using value_type = Run<T>;
    using reference = const Run<T>;
    using pointer = void;
    using difference_type = std::ptrdiff_t;

    RunIterator() noexcept = default; // the end

    const Run<T> operator*() const noexcept { return Run<T>(source_.run()); }
    RunIterator &operator++() noexcept {
        source_.step();
        return *this;
    }
    RunIterator operator++(int) noexcept {
        RunIterator before = *this;
        ++*this;
        return before;
    }
    bool operator==(const RunIterator &other) const noexcept { return (**this).data() == (*other).data(); }
    bool operator!=(const RunIterator &other) const noexcept { return !(*this == other); }

private:
    template <class> friend class Runs;
    explicit RunIterator(const bandolier_iter &walk) noexcept : source_(walk) {}
    // A run that was fetched early could hold objects that the loop has released since.
    detail::RunSource<1> source_;
};

// for (auto run : view.runs()) for (T &object : run): loops that the compiler can vectorise.
template <class T> class Runs {
public:
    RunIterator<T> begin() const noexcept { return RunIterator<T>(raw_); }
    RunIterator<T> end() const noexcept { return {}; }

private:
    template <class> friend class Part;
    explicit Runs(const bandolier_iter &raw) noexcept : raw_(raw) {}
    bandolier_iter raw_;
};

// One job's share of a view.
template <class T> class Part {
public:
    Iterator<T> begin() const noexcept { return Iterator<T>(raw_); }
    Iterator<T> end() const noexcept { return {}; }
    Runs<T> runs() const noexcept { return Runs<T>(raw_); }

private:
    template <class> friend class View;
    explicit Part(const bandolier_iter &raw) noexcept : raw_(raw) {}
    bandolier_iter raw_;
};

} // namespace bandolier

#endif // BANDOLIER_ITERATOR_HPP
