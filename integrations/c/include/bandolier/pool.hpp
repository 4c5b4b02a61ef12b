// The pool itself. Part of bandolier.hpp.

#ifndef BANDOLIER_POOL_HPP
#define BANDOLIER_POOL_HPP

#include "lease.hpp"
#include "snapshot.hpp"
#include "view.hpp"

namespace bandolier {

namespace detail {

// Owns a callable that constructs an object. Unlike std::function, it takes one that can only be moved.
class Factory {
public:
    template <class Create> explicit Factory(Create create) : maker_(new MakerOf<Create>(std::move(create))) {}

    void operator()(void *memory) const { maker_->make(memory); }

private:
    struct Maker {
        virtual ~Maker() = default;
        virtual void make(void *memory) const = 0;
    };
    template <class Create> struct MakerOf final : Maker {
        explicit MakerOf(Create &&given) : create(std::move(given)) {}
        void make(void *memory) const override { create(memory); }
        Create create;
    };
    std::unique_ptr<const Maker> maker_;
};

} // namespace detail

// A pool of T, which are constructed once and reused. Event is an integer or an enum. Each method
// is the C function of the same name. Leases and views must end before the pool does, or its
// destructor prints a message and aborts.
template <class T, class Event> class Pool {
    static_assert(std::is_integral_v<Event> || std::is_enum_v<Event>, "events are integers");
    static_assert(sizeof(Event) <= sizeof(uint64_t), "events have at most 64 bits");

public:
    // Objects are value-initialised.
    explicit Pool(Options<T> options = {}) : Pool([] { return T(); }, std::move(options)) {}

    // Objects come from `create`, which returns a T and may run on several threads at once. So a
    // mutable one does not compile. If it throws, the caller gets the exception and the pool loses
    // nothing: it is called again when an object is next needed.
    template <class Create, class = std::enable_if_t<std::is_invocable_v<Create &>>>
    explicit Pool(Create create, Options<T> options = {})
        : create_(in_place(std::move(create))), options_(std::move(options)) {
        const bandolier_options raw = raw_options();
        thrown_.succeeded(bandolier_pool_create(&raw, &raw_));
    }

    // These two start with the objects, handles, clock, timers and salt of a Snapshot<T>.
    template <class Saved, class = std::enable_if_t<std::is_same_v<Saved, Snapshot<T>>>>
    explicit Pool(const Saved &snapshot, Options<T> options = {})
        : Pool(snapshot, [] { return T(); }, std::move(options)) {}

    template <class Saved, class Create,
              class = std::enable_if_t<std::is_same_v<Saved, Snapshot<T>> && std::is_invocable_v<Create &>>>
    Pool(const Saved &snapshot, Create create, Options<T> options = {})
        : create_(in_place(std::move(create))), options_(std::move(options)) {
        const bandolier_options raw = raw_options();
        thrown_.succeeded(bandolier_pool_create_from(&raw, snapshot.native_handle(), &raw_));
    }

    // Its address is in the callbacks. To move a pool, hold it in a std::unique_ptr.
    Pool(const Pool &) = delete;
    Pool &operator=(const Pool &) = delete;
    ~Pool() {
        if (auto status = bandolier_pool_destroy(raw_)) detail::abort_with(Error(status));
    }

    bandolier_pool *native_handle() const noexcept { return raw_; }

    Lease<T> acquire() {
        Lease<T> lease;
        thrown_.succeeded(bandolier_acquire(raw_, &lease.raw_));
        return lease;
    }
    // Acquires, sets the object up, and publishes. `init` is a function of T &, or a value to assign.
    // If it throws, the object goes back to the pool.
    template <class Init = T> Handle<T> spawn(Init &&init) {
        Lease<T> lease = acquire();
        if (!lease) return {};
        set_up(*lease, std::forward<Init>(init));
        return lease.publish();
    }
    template <class Init = T> Handle<T> spawn_for(AnyDuration lifespan, Init &&init) {
        Lease<T> lease = acquire();
        if (!lease) return {};
        set_up(*lease, std::forward<Init>(init));
        return lease.publish_for(lifespan);
    }
    // Spawns copies of `values`, and returns how many: fewer than `count` only if the pool is exhausted.
    // `lifespans` and `handles` are optional arrays. If it throws, those spawned before stay live.
    // Like the snapshot methods it is a template, so that a Pool of any T can be instantiated whole.
    template <class Same = T>
    size_t spawn_batch(const T *values, size_t count, const Duration *lifespans = nullptr,
                       Handle<T> *handles = nullptr) {
        static_assert(std::is_trivially_copyable_v<Same>, "a batch copies objects as bytes");
        size_t done = 0;
        for (bool goes_on = true; goes_on && done < count;) {
            const size_t asked = count - done < batch ? count - done : batch;
            uint64_t times[batch];
            for (size_t i = 0; lifespans && i < asked; i++) times[i] = AnyDuration(lifespans[done + i]).ns();
            size_t spawned = 0;
            goes_on = thrown_.succeeded(bandolier_spawn_batch(raw_, values + done, asked, lifespans ? times : nullptr,
                                                              handles ? detail::bits_of(handles + done) : nullptr,
                                                              &spawned));
            done += spawned;
        }
        return done;
    }
    size_t release_batch(const Handle<T> *handles, size_t count) {
        return get<size_t>(bandolier_release_batch, detail::bits_of(handles), count);
    }
    bool release(Handle<T> handle) { return detail::succeeded(bandolier_release(raw_, handle.bits)); }
    State state(Handle<T> handle) const {
        return static_cast<State>(get<uint32_t>(bandolier_get_state, handle.bits));
    }
    bool is_live(Handle<T> handle) const { return state(handle) == State::Live; }

    View<T> pin() const {
        View<T> view;
        detail::succeeded(bandolier_pin(raw_, &view.raw_));
        return view;
    }

    bool release_after(Handle<T> handle, AnyDuration delay) {
        return detail::succeeded(bandolier_release_after(raw_, handle.bits, delay.ns()));
    }
    bool cancel_release(Handle<T> handle) {
        return detail::succeeded(bandolier_cancel_release(raw_, handle.bits));
    }
    std::optional<Duration> lifespan_left(Handle<T> handle) const {
        uint64_t left = 0;
        if (!detail::succeeded(bandolier_lifespan_left(raw_, handle.bits, &left))) return std::nullopt;
        return detail::from_ns(left);
    }

    // These three give a null TimerId if the object is not live.
    TimerId invoke(Handle<T> handle, AnyDuration delay, Event event) {
        return {get<uint64_t>(bandolier_invoke, handle.bits, delay.ns(), bits(event))};
    }
    TimerId invoke_repeating(Handle<T> handle, AnyDuration first, AnyDuration period, Event event) {
        return {get<uint64_t>(bandolier_invoke_repeating, handle.bits, first.ns(),
                              period.ns(), bits(event))};
    }
    TimerId invoke_coalescing(Handle<T> handle, AnyDuration first, AnyDuration period, Event event) {
        return {get<uint64_t>(bandolier_invoke_coalescing, handle.bits, first.ns(),
                              period.ns(), bits(event))};
    }
    // Without an event, these two cover all of the object's invokes.
    size_t cancel_invoke(Handle<T> handle, std::optional<Event> event = {}) {
        const uint64_t only = bits(event.value_or(Event{}));
        return get<size_t>(bandolier_cancel_invoke, handle.bits, event ? &only : nullptr);
    }
    bool is_invoking(Handle<T> handle, std::optional<Event> event = {}) const {
        const uint64_t only = bits(event.value_or(Event{}));
        return get<bool>(bandolier_is_invoking, handle.bits, event ? &only : nullptr);
    }
    bool cancel_timer(TimerId id) { return detail::succeeded(bandolier_cancel_timer(raw_, id.bits)); }
    bool pause_timer(TimerId id) { return detail::succeeded(bandolier_pause_timer(raw_, id.bits)); }
    bool resume_timer(TimerId id) { return detail::succeeded(bandolier_resume_timer(raw_, id.bits)); }
    bool restart_timer(TimerId id, AnyDuration delay) {
        return detail::succeeded(bandolier_restart_timer(raw_, id.bits, delay.ns()));
    }
    bool is_paused(TimerId id) const { return get<bool>(bandolier_time_left, id.bits, nullptr); }
    std::optional<Duration> time_left(TimerId id) const {
        uint64_t left = 0;
        if (!detail::succeeded(bandolier_time_left(raw_, id.bits, &left, nullptr))) return std::nullopt;
        return detail::from_ns(left);
    }

    bool set_time_scale(Handle<T> handle, float scale) {
        return detail::succeeded(bandolier_set_time_scale(raw_, handle.bits, scale));
    }
    bool set_time_scale_for(Handle<T> handle, float scale, AnyDuration duration) {
        return detail::succeeded(bandolier_set_time_scale_for(raw_, handle.bits, scale, duration.ns()));
    }
    std::optional<float> time_scale(Handle<T> handle) const {
        float scale = 1;
        if (!detail::succeeded(bandolier_time_scale(raw_, handle.bits, &scale))) return std::nullopt;
        return scale;
    }

    Duration now() const { return detail::from_ns(get<uint64_t>(bandolier_now)); }
    Duration until_frame(uint32_t rate) const { return detail::from_ns(get<uint64_t>(bandolier_until_frame, rate)); }
    std::optional<Duration> next_deadline() const {
        uint64_t at = 0;
        if (!detail::succeeded(bandolier_next_deadline(raw_, &at))) return std::nullopt;
        return detail::from_ns(at);
    }
    // For a pool with lifespans alone. If an invoke comes due, it throws at the end of the advance.
    void advance(AnyDuration dt) {
        detail::succeeded(bandolier_advance(raw_, dt.ns(), nullptr, nullptr));
    }
    // Calls handler(T &, const Due<T, Event> &) for each timer. If it throws, the other timers are
    // still delivered, and the first exception is rethrown at the end.
    template <class Handler> void advance(AnyDuration dt, Handler &&handler) {
        std::exception_ptr first;
        auto deliver = [&](void *object, const bandolier_due &raw) noexcept {
            const Due<T, Event> due = typed(raw);
            auto thrown = detail::attempt([&] { handler(as_object(object), due); });
            if (thrown && !first) first = thrown;
        };
        auto trampoline = [](void *user, void *object, const bandolier_due *due) noexcept {
            (*static_cast<decltype(deliver) *>(user))(object, *due);
        };
        detail::succeeded(bandolier_advance(raw_, dt.ns(), trampoline, &deliver));
        if (first) std::rethrow_exception(first);
    }

    // Writes up to `capacity` timers to `fired`, and returns how many. While that is `capacity`, call it
    // again with a `dt` of zero. `view`, an open one of this pool, keeps their objects.
    size_t advance_into(const View<T> &view, AnyDuration dt, Fired<T, Event> *fired, size_t capacity) {
        if (!view.raw_.open) detail::raise_error(Error(BANDOLIER_NOT_OPEN));
        size_t done = 0, asked = 0, written = 0;
        do {
            bandolier_fired raw[batch];
            asked = capacity - done < batch ? capacity - done : batch;
            written = get<size_t>(bandolier_advance_into, done ? 0 : dt.ns(), raw, asked);
            for (size_t i = 0; i < written; i++) fired[done++] = {typed(raw[i]), static_cast<T *>(raw[i].object)};
        } while (written == asked && done < capacity);
        return done;
    }
    size_t advance_into(const View<T> &&, AnyDuration, Fired<T, Event> *, size_t) = delete;

    template <class Same = T> void save(Snapshot<Same> &snapshot) const {
        static_assert(std::is_same_v<Same, T>, "the snapshot is for another type of object");
        detail::succeeded(bandolier_save(raw_, snapshot.native_handle()));
    }
    template <class Same = T> void restore(const Snapshot<Same> &snapshot) {
        static_assert(std::is_same_v<Same, T>, "the snapshot is for another type of object");
        thrown_.succeeded(bandolier_restore(raw_, snapshot.native_handle()));
    }

    size_t collect() { return get<size_t>(bandolier_collect); }
    size_t collect_objects(size_t most) { return get<size_t>(bandolier_collect_objects, most); }
    size_t collect_for(AnyDuration real) { return get<size_t>(bandolier_collect_for, real.ns()); }
    size_t release_all() { return get<size_t>(bandolier_release_all); }
    // Frees the chunks that it leaves empty. A chunk is about 32 KiB, or 1024 small objects.
    size_t trim(size_t keep) { return get<size_t>(bandolier_trim, keep); }
    void set_growth(Growth growth) { detail::succeeded(bandolier_set_growth(raw_, growth.raw)); }
    void register_thread() { detail::succeeded(bandolier_register_thread(raw_)); }
    size_t allocated_bytes() const { return get<size_t>(bandolier_allocated_bytes); }
    Stats stats() const {
        Stats out{};
        out.struct_size = sizeof out;
        detail::succeeded(bandolier_get_stats(raw_, &out));
        return out;
    }

private:
    // The most elements of an array that are converted on the stack at a time.
    enum : size_t { batch = 64 };

    // These are members, so that a T may keep its constructors for its friend the pool.
    template <class Create, class Same = T>
    static auto makes(const Create *create) -> decltype(::new (std::declval<void *>()) Same((*create)()), std::true_type{});
    static std::false_type makes(const void *);

    template <class Create> static auto in_place(Create create) {
        constexpr bool is_const = std::is_invocable_v<const Create &>, fits = decltype(makes(&create))::value;
        static_assert(is_const, "a pool's factory may run on several threads at once, so it must not be mutable: "
                                "keep its state in a std::atomic");
        static_assert(fits || !is_const, "a pool's factory must return its object type");
        if constexpr (fits) {
            return [owned = std::move(create)](void *memory) { ::new (memory) T(owned()); };
        } else {
            return [](void *) {};
        }
    }

    template <class Init> static void set_up(T &object, Init &&init) {
        // The first test keeps a value of a callable T from being called.
        if constexpr (std::conjunction_v<std::negation<std::is_same<std::decay_t<Init>, T>>,
                                         std::is_invocable<Init, T &>>) {
            std::forward<Init>(init)(object);
        } else {
            static_assert(std::is_assignable_v<T &, Init>, "a spawn takes a function of T &, or a value to assign");
            object = std::forward<Init>(init);
        }
    }

    bandolier_options raw_options() noexcept {
        bandolier_options raw{};
        raw.struct_size = sizeof raw;
        raw.object_size = sizeof(T);
        raw.object_align = alignof(T);
        raw.prewarm = options_.prewarm;
        raw.max = options_.max;
        raw.max_live = options_.max_live;
        raw.growth = options_.growth.raw;
        if (options_.manual_reclaim) raw.flags |= BANDOLIER_MANUAL_RECLAIM;
        if (options_.salt) raw.flags |= BANDOLIER_FIXED_SALT;
        if (options_.deterministic) raw.flags |= BANDOLIER_DETERMINISTIC;
        if (options_.replace_oldest) raw.flags |= BANDOLIER_REPLACE_OLDEST;
        raw.salt = options_.salt.value_or(0);
        raw.user = this;
        raw.construct = construct;
        if (!std::is_trivially_destructible_v<T>) raw.destruct = destruct;
        if (options_.on_acquire) raw.on_acquire = on_acquire;
        if (options_.on_release) raw.on_release = on_release;
        if (options_.ready) raw.ready = ready;
        return raw;
    }

    template <class Raw> static Due<T, Event> typed(const Raw &raw) noexcept {
        Due<T, Event> due{{raw.handle}, {raw.timer}, std::nullopt, detail::from_ns(raw.at_ns)};
        if (raw.timer) due.event = static_cast<Event>(raw.event);
        return due;
    }

    // Calls a C function whose last parameter is its output. A miss gives zero.
    template <class Out, class Function, class... Args> Out get(Function function, Args... args) const {
        Out out{};
        detail::succeeded(function(raw_, args..., &out));
        return out;
    }
    static uint64_t bits(Event event) noexcept { return static_cast<uint64_t>(event); }
    static T &as_object(void *object) noexcept { return *static_cast<T *>(object); }
    static Pool &self(void *user) noexcept { return *static_cast<Pool *>(user); }

    static bool construct(void *user, void *memory) noexcept {
        auto thrown = detail::attempt([&] { self(user).create_(memory); });
        if (!thrown) return true;
        self(user).thrown_.put(std::move(thrown));
        return false;
    }
    static void destruct(void *, void *object) noexcept { as_object(object).~T(); }
    static void on_acquire(void *user, void *object) noexcept {
        self(user).options_.on_acquire(as_object(object));
    }
    static void on_release(void *user, void *object, const bandolier_end *end) noexcept {
        const End<T> how{{end->handle}, static_cast<EndReason>(end->reason)};
        self(user).options_.on_release(as_object(object), how);
    }
    static bool ready(void *user, void *object) noexcept {
        return self(user).options_.ready(as_object(object));
    }

    detail::Factory create_;
    Options<T> options_;
    detail::Detour thrown_;
    bandolier_pool *raw_ = nullptr;
};

} // namespace bandolier

#endif // BANDOLIER_POOL_HPP
