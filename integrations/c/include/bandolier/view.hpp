// Finding live objects. Part of bandolier.hpp.

#ifndef BANDOLIER_VIEW_HPP
#define BANDOLIER_VIEW_HPP

#include "iterator.hpp"

#include <vector>

namespace bandolier {

// Keeps the objects found through it from being reused. It does not lock them.
template <class T> class [[nodiscard]] View {
public:
    View() noexcept = default; // closed, and so empty
    View(View &&other) noexcept : raw_(other.raw_) { other.raw_.open = false; }
    View &operator=(View other) noexcept {
        std::swap(raw_, other.raw_);
        return *this;
    }
    ~View() { reset(); }

    // Closes the view now.
    void reset() noexcept {
        if (raw_.open) bandolier_unpin(&raw_);
    }

    // The live object, or nullptr.
    T *get(Handle<T> handle) const & noexcept {
        void *object = nullptr;
        bandolier_view_get(&raw_, handle.bits, &object);
        return static_cast<T *>(object);
    }
    T *get(Handle<T>) const && = delete; // the pointer would outlive the view

    // Does that for `count` handles, and returns how many are live.
    size_t get_batch(const Handle<T> *handles, size_t count, T **objects) const & {
        size_t found = 0;
        detail::succeeded(bandolier_view_get_batch(&raw_, detail::bits_of(handles), count,
                                                   static_cast<void **>(static_cast<void *>(objects)), &found));
        return found;
    }
    size_t get_batch(const Handle<T> *, size_t, T **) const && = delete;

    Iterator<T> begin() const noexcept { return whole().begin(); }
    Iterator<T> end() const noexcept { return {}; }
    // Begins a pass over arrays of objects. Unlike a loop over the view, it does not skip an object that
    // is released after its run was handed out: Run::is_live tells.
    Runs<T> runs() const & noexcept { return whole().runs(); }
    Runs<T> runs() const && = delete; // they would outlive the view

    // Divides the objects into `count` disjoint parts.
    std::vector<Part<T>> split(size_t count) const & {
        std::vector<bandolier_iter> iters(count);
        bandolier_view_split(&raw_, iters.data(), count);
        std::vector<Part<T>> parts;
        parts.reserve(count);
        for (const bandolier_iter &iter : iters) parts.push_back(Part<T>(iter));
        return parts;
    }
    std::vector<Part<T>> split(size_t) const && = delete; // the parts would outlive the view

private:
    template <class, class> friend class Pool;

    Part<T> whole() const noexcept {
        bandolier_iter all{};
        bandolier_view_iter(&raw_, &all);
        return Part<T>(all);
    }

    bandolier_view raw_{};
};

} // namespace bandolier

#endif // BANDOLIER_VIEW_HPP
