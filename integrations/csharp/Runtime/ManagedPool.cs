#nullable enable
using System;
using System.Collections.Concurrent;
using System.Collections.Generic;
using System.Diagnostics.CodeAnalysis;
using System.Threading;

namespace Bandolier
{
    /// <summary>A pool of objects such as GameObjects, with the callbacks of Unity's <c>ObjectPool</c>, handles and timers.</summary>
    /// <remarks>
    /// <para>
    /// Any thread may release an object, ask for its handle or set a timer. The other members that are declared here, and
    /// <see cref="PoolBase{T}.Dispose"/>, belong to the pool's own thread: the first to call one of them. They throw
    /// <see cref="InvalidOperationException"/> on any other. So every callback runs on that thread: at once for a release
    /// there, and otherwise in the next <see cref="Get(out T)"/> or <see cref="Update"/>.
    /// If a callback throws, its object is destroyed and the caller gets the exception. <see cref="Update"/>,
    /// <see cref="Clear"/> and <c>Dispose</c> finish their work first.
    /// </para>
    /// <para>
    /// An object that <c>Equals(null)</c>, as one does that Unity has destroyed, leaves the pool when it is noticed. No
    /// callback or handler gets it, and its timers end. The pool asks before each use of an object, when it is full, and of
    /// 64 active and 64 inactive objects in each <see cref="Update"/>. Until then the counts include the object, and its
    /// handle is live.
    /// </para>
    /// <para>
    /// If a callback or a handler disposes of the pool, it goes when the outermost call returns. The callbacks of a pool
    /// that is being disposed of can still call it, but <c>Get</c> gives null.
    /// </para>
    /// </remarks>
    public sealed class ManagedPool<T> : PoolBase<T>
        where T : class
    {
        /// <summary>How many objects one short search for destroyed ones looks at.</summary>
        private const int SweepLength = 64;

        private readonly Stock<T> stock;
        private readonly Action<T>? onGet, onRelease;
        private readonly int maxActive;

        /// <summary>
        /// The objects that are in use, the oldest first, in a pool that replaces them. Such a pool keeps its limit here and
        /// not in the native pool, which could not say whose callback is owed.
        /// </summary>
        private readonly LinkedList<Member<T>>? ages;

        /// <summary>The objects that are in use, by their handles' indices.</summary>
        private readonly List<Member<T>?> slots = new();
        private readonly ConcurrentQueue<Handle<T>> releasedElsewhere = new();

        private Thread? owner;
        private int active, swept;

        /// <summary>How many uses have a slot and no object yet, because a callback is running.</summary>
        private int starting;

        /// <summary>How many calls that can run the user's code are in progress.</summary>
        private int depth;

        /// <summary>Whether all slots have been searched for destroyed objects since the last update.</summary>
        private bool hasSweptAll;
        private volatile bool isEnding;

        /// <summary>Creates a pool, on any thread. It creates no object.</summary>
        /// <param name="createFunc">Makes an object when none is inactive.</param>
        /// <param name="actionOnGet">Starts a use of an object.</param>
        /// <param name="actionOnRelease">Ends one.</param>
        /// <param name="actionOnDestroy">Gets each object that the pool lets go of.</param>
        /// <param name="maxSize">The most inactive objects to keep. Any more are destroyed, as in Unity.</param>
        /// <param name="maxActive">The most objects in use at a time, or 0 for no limit.</param>
        /// <param name="replaceOldest">
        /// At <paramref name="maxActive"/>, a <c>Get</c> releases the object that was got first. That gets
        /// <paramref name="actionOnRelease"/> before the new use starts.
        /// </param>
        /// <exception cref="ArgumentException">
        /// There is no <paramref name="createFunc"/>, a size is negative, or there is no limit to replace objects at.
        /// </exception>
        public ManagedPool(
            Func<T> createFunc,
            Action<T>? actionOnGet = null,
            Action<T>? actionOnRelease = null,
            Action<T>? actionOnDestroy = null,
            int maxSize = 10000,
            int maxActive = 0,
            bool replaceOldest = false)
            : base(0, SlotLimit(maxActive, replaceOldest), default, maxLive: NativeLimit(maxActive, replaceOldest))
        {
            ages = replaceOldest ? new() : null;
            stock = new Stock<T>(
                createFunc ?? throw new ArgumentNullException(nameof(createFunc)), actionOnDestroy, NotNegative(maxSize, nameof(maxSize)));
            (onGet, onRelease, this.maxActive) = (actionOnGet, actionOnRelease, maxActive);
        }

        /// <summary>The objects that exist.</summary>
        /// <remarks>
        /// It can exceed <c>maxActive</c> by one if the handler of an expiry calls <c>Get</c>, since the expired object cannot be
        /// reused until the handler returns.
        /// </remarks>
        public int CountAll => CountActive + CountInactive;

        /// <summary>The objects that have had <c>actionOnGet</c>, and not yet <c>actionOnRelease</c>.</summary>
        public int CountActive => Own().active;

        /// <summary>The objects that wait to be reused.</summary>
        public int CountInactive => Own().stock.CountInactive;

        /// <summary>Creates objects until this many or <c>maxActive</c> exist, or <c>maxSize</c> are inactive.</summary>
        public void Prewarm(int count)
        {
            using Scope scope = Begin();
            int wanted = Math.Min(NotNegative(count, nameof(count)), maxActive == 0 ? count : maxActive);
            SweepSlots(slots.Count);
            stock.Sweep(int.MaxValue);
            while (CountAll < wanted && stock.HasRoom && !isEnding)
            {
                stock.AddInactive();
            }
        }

        /// <summary>Starts a use of an object, as in Unity. It gives null if the pool is exhausted.</summary>
        public T? Get()
        {
            Start(null, out T? target);
            return target;
        }

        /// <summary>Starts a use of an object. If the pool is exhausted, the handle and the object are null.</summary>
        public Handle<T> Get(out T? target) => Start(null, out target);

        /// <summary>The same, for a use that ends by itself after a time.</summary>
        public Handle<T> Get(Duration lifespan, out T? target) => Start(lifespan, out target);

        /// <summary>
        /// The handle of an object's present use, from <c>actionOnGet</c> on. It is null if the object is inactive, or
        /// not this pool's.
        /// </summary>
        public Handle<T> HandleOf(T? element) => CheckOpen().stock.HandleOf(element);

        /// <summary>
        /// Ends an object's present use, as in Unity. It gives false if there is none, so Unity's <c>collectionCheck</c>
        /// is always on. Unlike a handle, a reference that is kept too long ends a later use.
        /// </summary>
        public bool Release(T? element) => Release(HandleOf(element));

        /// <inheritdoc cref="PoolBase{T}.Release"/>
        /// <remarks>It is declared again, or else a <c>ManagedPool&lt;object&gt;</c> would take a handle for an element.</remarks>
        public new bool Release(Handle<T> handle) => base.Release(handle);

        /// <summary>Finds the object that a handle names, if it is in use.</summary>
        public bool TryFind(Handle<T> handle, [NotNullWhen(true)] out T? target)
        {
            target = Own().IsLive(handle) && MemberOf(handle) is Member<T> member && !DropIfDestroyed(member) ? member.Target : null;
            return target != null;
        }

        /// <summary>Moves the clock on, and takes in what other threads have released. Call it once a frame.</summary>
        /// <param name="step">The frame's time.</param>
        /// <param name="handler">
        /// Gets each invoke and expiry, in the order of their deadlines and with the clock at each. It sees an expired
        /// object before <c>actionOnRelease</c> does. If it or a callback throws, the update is still completed, and then
        /// the first exception is rethrown.
        /// </param>
        /// <exception cref="InvalidOperationException">
        /// It is called from a callback or a handler of this pool. Or an invoke came due with no handler, and the update
        /// is complete.
        /// </exception>
        public void Update(Duration step, Action<T, Due<T>>? handler = null)
        {
            if (Own().depth > 0)
            {
                throw new InvalidOperationException("A pool cannot be updated from its own callback or handler.");
            }
            using Scope scope = Begin();
            FirstException first = default;
            while (!isEnding && FireNext(ref step, out Due<T> due))
            {
                Deliver(due, handler, ref first);
            }
            TakeInReleased(ref first);
            SweepSlots(SweepLength);
            stock.Sweep(SweepLength);
            hasSweptAll = false;
            CollectSlots();
            first.Rethrow();
        }

        /// <summary>Destroys the inactive objects.</summary>
        public void Clear()
        {
            using Scope scope = Begin();
            FirstException first = default;
            stock.Clear(ref first);
            first.Rethrow();
        }

        private protected override void Released(Handle<T> handle)
        {
            if (Volatile.Read(ref owner) != Thread.CurrentThread)
            {
                releasedElsewhere.Enqueue(handle);
                return;
            }
            using Scope scope = Begin();
            FirstException first = default;
            Finish(Vacate(MemberOf(handle)), ref first);
            first.Rethrow();
        }

        private protected override void End()
        {
            if (!isEnding && Link.Gate.IsOpen)
            {
                // The pool goes when the outermost scope ends, so a callback or a handler may dispose of it.
                using Scope scope = Begin();
                isEnding = true;
            }
        }

        /// <summary>
        /// A job's call can hold back the slot of an ended use, so the limit is on live objects and not on slots. But
        /// <see cref="Growth.Off"/> needs one on slots too.
        /// </summary>
        private static int SlotLimit(int maxActive, bool replaceOldest) => NativeLimit(maxActive, replaceOldest) == 0 ? 0 : int.MaxValue;

        private static int NativeLimit(int maxActive, bool replaceOldest) => (NotNegative(maxActive, nameof(maxActive)), replaceOldest) switch
        {
            (0, true) => throw new ArgumentException("Replacing the oldest object needs a maxActive.", nameof(replaceOldest)),
            (_, true) => 0,
            _ => maxActive,
        };

        /// <summary>Ends every use and destroys every object, whatever the callbacks throw. They can still call the pool.</summary>
        private void Close()
        {
            FirstException first = default;
            for (int index = 0; index < slots.Count; index++)
            {
                if (slots[index] is Member<T> member)
                {
                    Link.Release(member.Handle.Bits);
                    Finish(Vacate(member), ref first);
                }
            }
            stock.Clear(ref first);
            base.End();
            first.Rethrow();
        }

        private ManagedPool<T> CheckOpen() => Link.Gate.IsOpen ? this : throw new ObjectDisposedException("Pool");

        private ManagedPool<T> Own()
        {
            CheckOpen();
            Thread current = Thread.CurrentThread;
            if ((owner ?? Interlocked.CompareExchange(ref owner, current, null) ?? current) != current)
            {
                throw new InvalidOperationException("Other threads than a ManagedPool's own may only release and set timers.");
            }
            return this;
        }

        private Scope Begin()
        {
            Own().depth++;
            return new Scope(this);
        }

        private Handle<T> Start(Duration? lifespan, out T? target)
        {
            using Scope scope = Begin();
            FirstException first = default;
            TakeInReleased(ref first);
            first.Rethrow();
            target = null;
            Member<T>? replaced = null;
            Handle<T> handle = isEnding ? default : TakeSlot(lifespan, out replaced);
            if (handle.IsNull)
            {
                return handle;
            }
            try
            {
                Member<T> member = Occupy(handle, replaced);
                // A callback that has released its own object before it threw has passed it on.
                if (!member.Call(onGet, ref first) && Vacate(MemberOf(handle)) != null)
                {
                    stock.Destroy(member, ref first);
                }
                first.Rethrow();
                target = member.Target;
                return handle;
            }
            finally
            {
                if (target == null)
                {
                    Link.Release(handle.Bits);
                }
            }
        }

        /// <summary>Puts an object in a new slot, once the uses that have made room for it are over.</summary>
        private Member<T> Occupy(Handle<T> handle, Member<T>? replaced)
        {
            starting++;
            try
            {
                FirstException first = default;
                Finish(replaced, ref first);
                while (slots.Count <= handle.Index)
                {
                    slots.Add(null);
                }
                // Another thread has released the slot's last object, and has not yet queued its handle.
                Finish(Vacate(slots[handle.Index]), ref first);
                first.Rethrow();

                Member<T> member = stock.Take();
                (slots[handle.Index], member.Handle) = (member, handle);
                ages?.AddLast(member.Age);
                active++;
                return member;
            }
            finally
            {
                starting--;
            }
        }

        /// <summary>A pool that is full may be full of destroyed objects. Only its first refusal in a frame looks at them all.</summary>
        /// <param name="lifespan">That of the new use.</param>
        /// <param name="replaced">An object that has left its slot to make room, and has yet to get its callback.</param>
        private Handle<T> TakeSlot(Duration? lifespan, out Member<T>? replaced)
        {
            replaced = null;
            Handle<T> handle = ages != null && active + starting >= maxActive ? default : SpawnSlot(lifespan);
            if (!handle.IsNull)
            {
                // Beyond the limit, the room comes from a release on another thread, which has yet to queue its handle.
                replaced = maxActive != 0 && active + starting >= maxActive ? Vacate(FindReleased()) : null;
                return handle;
            }
            int before = active;
            SweepSlots(hasSweptAll ? SweepLength : slots.Count);
            hasSweptAll = true;
            if (active < before)
            {
                return SpawnSlot(lifespan);
            }
            // The slot comes first, so that nothing is replaced for a use that finds no memory.
            if (ages?.First?.Value is Member<T> oldest && !(handle = SpawnSlot(lifespan)).IsNull)
            {
                Link.Release(oldest.Handle.Bits);
                replaced = Vacate(oldest);
            }
            return handle;
        }

        private Member<T>? FindReleased()
        {
            foreach (Member<T>? member in slots)
            {
                if (member != null && !IsLive(member.Handle))
                {
                    return member;
                }
            }
            return null;
        }

        private unsafe Handle<T> SpawnSlot(Duration? lifespan)
        {
            using Call call = Enter();
            ulong nanoseconds = lifespan.GetValueOrDefault().Nanoseconds, bits = 0;
            byte nothing = 0;
            Status.Succeeded(Native.bandolier_spawn_batch(call.Pool, &nothing, 1, lifespan.HasValue ? &nanoseconds : null, &bits, null));
            return new Handle<T>(bits);
        }

        private void Deliver(Due<T> due, Action<T, Due<T>>? handler, ref FirstException first)
        {
            if (MemberOf(due.Handle) is not Member<T> member || DropIfDestroyed(member))
            {
                return;
            }
            // An expired object leaves its slot first, since the handler may take that for another.
            Member<T>? expired = due.IsExpiry ? Vacate(member) : null;
            if (handler == null && !due.IsExpiry && !first.IsSet)
            {
                first.Keep(new InvalidOperationException($"The invoke of event {due.Event} came due, and Update had no handler for it."));
            }
            try
            {
                handler?.Invoke(member.Target, due);
            }
            catch (Exception thrown)
            {
                first.Keep(thrown);
            }
            Finish(expired, ref first);
        }

        private void TakeInReleased(ref FirstException first)
        {
            while (releasedElsewhere.TryDequeue(out Handle<T> handle))
            {
                Finish(Vacate(MemberOf(handle)), ref first);
            }
        }

        /// <summary>Looks at up to this many slots, in rotation, and frees those whose objects have been destroyed.</summary>
        private void SweepSlots(int most)
        {
            for (int left = Math.Min(most, slots.Count); left > 0; left--)
            {
                swept = (swept + 1) % slots.Count;
                if (slots[swept] is Member<T> member)
                {
                    DropIfDestroyed(member);
                }
            }
        }

        private bool DropIfDestroyed(Member<T> member)
        {
            if (!member.IsDestroyed)
            {
                return false;
            }
            Link.Release(member.Handle.Bits);
            Vacate(member);
            stock.Forget(member);
            return true;
        }

        private Member<T>? MemberOf(Handle<T> handle) =>
            handle.Index < slots.Count && slots[handle.Index] is Member<T> member && member.Handle == handle ? member : null;

        /// <summary>Takes an object out of its slot.</summary>
        private Member<T>? Vacate(Member<T>? member)
        {
            if (member != null)
            {
                slots[member.Handle.Index] = null;
                member.Handle = default;
                ages?.Remove(member.Age);
                active--;
            }
            return member;
        }

        /// <summary>Ends the use of an object that has left its slot.</summary>
        private void Finish(Member<T>? member, ref FirstException first)
        {
            if (member == null)
            {
                return;
            }
            if (member.Call(onRelease, ref first))
            {
                stock.Put(member, ref first);
            }
            else
            {
                stock.Destroy(member, ref first);
            }
        }

        /// <summary>A call that can run the user's code.</summary>
        private readonly ref struct Scope
        {
            private readonly ManagedPool<T> pool;

            internal Scope(ManagedPool<T> pool) => this.pool = pool;

            public void Dispose()
            {
                // The depth stays up while the pool closes, so that the calls of its callbacks do not close it again.
                if (pool.depth == 1 && pool.isEnding)
                {
                    pool.Close();
                }
                pool.depth--;
            }
        }
    }
}
