#nullable enable
using System;
using System.Collections.Concurrent;
using System.Collections.Generic;
using System.Diagnostics.CodeAnalysis;
using System.Runtime.ExceptionServices;
using System.Threading;

namespace Bandolier
{
    /// <summary>A pool of objects such as GameObjects, with the callbacks of Unity's <c>ObjectPool</c>, handles and timers.</summary>
    /// <remarks>
    /// Any thread may release an object or set a timer. The members that are declared here, and
    /// <see cref="PoolBase{T}.Dispose"/>, belong to the pool's own thread: the first to call one of them. They throw
    /// <see cref="InvalidOperationException"/> on any other. So every callback runs on that thread: at once for a release
    /// there, and otherwise in the next <see cref="Get(out T)"/> or <see cref="Update"/>.
    /// If a callback throws, its object is destroyed and the caller gets the exception.
    /// </remarks>
    public sealed class ManagedPool<T> : PoolBase<T>
        where T : class
    {
        private readonly Func<T> create;
        private readonly Action<T>? onGet, onRelease, onDestroy;
        private readonly int maxSize;

        /// <summary>Objects belong to a slot only while they are in use, so the one that is reused is the warmest.</summary>
        private readonly Stack<T> inactive = new();
        private readonly List<(Handle<T> Handle, T? Target)> slots = new();
        private readonly ConcurrentQueue<Handle<T>> releasedElsewhere = new();

        private Thread? owner;
        private int active;

        /// <summary>How many callbacks and handlers are running.</summary>
        private int depth;

        /// <summary>Creates a pool, on any thread. It creates no object.</summary>
        /// <param name="createFunc">Makes an object when none is inactive.</param>
        /// <param name="actionOnGet">Starts a use of an object.</param>
        /// <param name="actionOnRelease">Ends one.</param>
        /// <param name="actionOnDestroy">Gets each object that the pool lets go of.</param>
        /// <param name="maxSize">The most inactive objects to keep. Any more are destroyed, as in Unity.</param>
        /// <param name="maxActive">The most objects in use at a time, or 0 for no limit.</param>
        /// <exception cref="ArgumentException">There is no <paramref name="createFunc"/>, or a size is negative.</exception>
        public ManagedPool(
            Func<T> createFunc,
            Action<T>? actionOnGet = null,
            Action<T>? actionOnRelease = null,
            Action<T>? actionOnDestroy = null,
            int maxSize = 10000,
            int maxActive = 0)
            : base(0, NotNegative(maxActive, nameof(maxActive)), default)
        {
            create = createFunc ?? throw new ArgumentNullException(nameof(createFunc));
            (onGet, onRelease, onDestroy) = (actionOnGet, actionOnRelease, actionOnDestroy);
            this.maxSize = NotNegative(maxSize, nameof(maxSize));
        }

        /// <summary>The objects that exist.</summary>
        public int CountAll => CountActive + CountInactive;

        /// <summary>The objects that have had <c>actionOnGet</c>, and not yet <c>actionOnRelease</c>.</summary>
        public int CountActive => Own().active;

        /// <summary>The objects that wait to be reused.</summary>
        public int CountInactive => Own().inactive.Count;

        /// <summary>Creates objects until this many exist, or <c>maxSize</c> are inactive.</summary>
        public void Prewarm(int count)
        {
            while (CountAll < NotNegative(count, nameof(count)) && inactive.Count < maxSize)
            {
                inactive.Push(Create());
            }
        }

        /// <summary>Starts a use of an object. If the pool is exhausted, the handle and the object are null.</summary>
        public Handle<T> Get(out T? target) => Start(null, out target);

        /// <summary>The same, for a use that ends by itself after a time.</summary>
        public Handle<T> Get(Duration lifespan, out T? target) => Start(lifespan, out target);

        /// <summary>Finds the object that a handle names, if it is in use.</summary>
        public bool TryFind(Handle<T> handle, [NotNullWhen(true)] out T? target)
        {
            target = Own().IsLive(handle) ? TargetOf(handle) : null;
            return target != null;
        }

        /// <summary>Moves the clock on, and takes in what other threads have released. Call it once a frame.</summary>
        /// <param name="step">The frame's time.</param>
        /// <param name="handler">
        /// Gets each invoke and expiry, in the order of their deadlines and with the clock at each. It sees an expired
        /// object before <c>actionOnRelease</c> does. After an exception, the next update covers the rest of this step.
        /// </param>
        /// <exception cref="InvalidOperationException">It is called from a callback or a handler of this pool.</exception>
        public void Update(Duration step, Action<T, Due<T>>? handler = null)
        {
            Own().CheckNotInCallback();
            // The step is handed over before any callback runs, so an exception cannot lose it.
            while (FireNext(ref step, out Due<T> due))
            {
                Deliver(due, handler);
            }
            TakeInReleased();
            CollectSlots();
        }

        /// <summary>Destroys the inactive objects.</summary>
        public void Clear()
        {
            while (Own().inactive.TryPop(out T? target))
            {
                Call(onDestroy, target);
            }
        }

        private protected override void Released(Handle<T> handle)
        {
            if (Volatile.Read(ref owner) == Thread.CurrentThread)
            {
                Finish(Vacate(handle));
            }
            else
            {
                releasedElsewhere.Enqueue(handle);
            }
        }

        private protected override void CheckCanDispose() => Own().CheckNotInCallback();

        /// <summary>Ends every use and destroys every object, whatever the callbacks throw.</summary>
        private protected override void Disposed()
        {
            ExceptionDispatchInfo? first = null;
            void Attempt(Action<T>? callback, T target)
            {
                try
                {
                    Call(callback, target);
                }
#pragma warning disable CA1031 // The first is thrown again below.
                catch (Exception thrown)
#pragma warning restore CA1031
                {
                    first ??= ExceptionDispatchInfo.Capture(thrown);
                }
            }
            for (int index = 0; index < slots.Count; index++)
            {
                if (Vacate(slots[index].Handle) is T target)
                {
                    Attempt(onRelease, target);
                    Attempt(onDestroy, target);
                }
            }
            while (inactive.TryPop(out T? target))
            {
                Attempt(onDestroy, target);
            }
            first?.Throw();
        }

        private ManagedPool<T> Own()
        {
            CheckNotDisposed();
            Thread current = Thread.CurrentThread;
            if ((owner ?? Interlocked.CompareExchange(ref owner, current, null) ?? current) != current)
            {
                throw new InvalidOperationException("Other threads than a ManagedPool's own may only release and set timers.");
            }
            return this;
        }

        private void CheckNotInCallback()
        {
            if (depth > 0)
            {
                throw new InvalidOperationException("A pool cannot be updated or disposed of from its own callback or handler.");
            }
        }

        private Handle<T> Start(Duration? lifespan, out T? target)
        {
            Own().TakeInReleased();
            target = null;
            Handle<T> handle = TakeSlot(lifespan);
            if (handle.IsNull)
            {
                return handle;
            }
            try
            {
                while (slots.Count <= handle.Index)
                {
                    slots.Add(default);
                }
                // Another thread has released the slot's last object, and has not yet queued its handle.
                Finish(Vacate(slots[handle.Index].Handle));
                T taken = inactive.TryPop(out T? warm) ? warm : Create();
                CallOrDestroy(onGet, taken);
                (slots[handle.Index], target) = ((handle, taken), taken);
                active++;
            }
            finally
            {
                if (target == null)
                {
                    Release(handle);
                }
            }
            return handle;
        }

        private unsafe Handle<T> TakeSlot(Duration? lifespan)
        {
            using NativePool.Call call = Enter();
            ulong nanoseconds = lifespan.GetValueOrDefault().Nanoseconds, bits = 0;
            byte nothing = 0;
            Status.Succeeded(Native.bandolier_spawn_batch(call.Pool, &nothing, 1, lifespan.HasValue ? &nanoseconds : null, &bits, null));
            return new Handle<T>(bits);
        }

        private void Deliver(Due<T> due, Action<T, Due<T>>? handler)
        {
            // An expired object leaves its slot first, since the handler may take that for another.
            T? target = due.IsExpiry ? Vacate(due.Handle) : TargetOf(due.Handle);
            depth++;
            try
            {
                if (target != null)
                {
                    handler?.Invoke(target, due);
                }
            }
            finally
            {
                depth--;
                Finish(due.IsExpiry ? target : null);
            }
        }

        private void TakeInReleased()
        {
            while (releasedElsewhere.TryDequeue(out Handle<T> handle))
            {
                Finish(Vacate(handle));
            }
        }

        private T? TargetOf(Handle<T> handle) =>
            handle.Index < slots.Count && slots[handle.Index].Handle == handle ? slots[handle.Index].Target : null;

        /// <summary>Takes a handle's object out of its slot, unless that has been done.</summary>
        private T? Vacate(Handle<T> handle)
        {
            T? target = TargetOf(handle);
            if (target != null)
            {
                slots[handle.Index] = default;
                active--;
            }
            return target;
        }

        /// <summary>Ends the use of an object that has left its slot.</summary>
        private void Finish(T? target)
        {
            if (target == null)
            {
                return;
            }
            CallOrDestroy(onRelease, target);
            if (inactive.Count < maxSize)
            {
                inactive.Push(target);
            }
            else
            {
                Call(onDestroy, target);
            }
        }

        private T Create()
        {
            depth++;
            try
            {
                return create() ?? throw new InvalidOperationException("createFunc has returned null.");
            }
            finally
            {
                depth--;
            }
        }

        private void CallOrDestroy(Action<T>? callback, T target)
        {
            try
            {
                Call(callback, target);
            }
            catch
            {
                Call(onDestroy, target);
                throw;
            }
        }

        private void Call(Action<T>? callback, T target)
        {
            depth++;
            try
            {
                callback?.Invoke(target);
            }
            finally
            {
                depth--;
            }
        }
    }
}
