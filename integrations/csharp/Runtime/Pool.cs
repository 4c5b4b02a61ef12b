#nullable enable
using System;
using System.Runtime.InteropServices;
using System.Threading;

namespace Bandolier
{
    /// <summary>Gets a timer that has come due, and its object.</summary>
    public delegate void TimerHandler<T>(ref T target, Due<T> due);

    /// <summary>
    /// A pool of structs, which any thread may spawn, release and set timers on. A steady frame makes no garbage.
    /// </summary>
    /// <remarks>
    /// A <see cref="View{T}"/> keeps objects from being reused but does not lock them. Give each job its own part, and
    /// do not let a timer handler write while jobs do.
    /// </remarks>
    public sealed unsafe class Pool<T> : PoolBase<T>
        where T : unmanaged
    {
        /// <summary>The most objects that are spawned with one pair of native calls.</summary>
        private const int Batch = 64;

        private readonly object advancing = new();

        /// <summary>Creates a pool.</summary>
        /// <param name="prewarm">The slots to make at once.</param>
        /// <param name="max">The most objects that may exist at a time, or 0 for no limit.</param>
        /// <param name="growth">How it grows when no slot is free.</param>
        /// <exception cref="ArgumentException">The settings are impossible.</exception>
        public Pool(int prewarm = 0, int max = 0, Growth growth = default)
            : base(NotNegative(prewarm, nameof(prewarm)), NotNegative(max, nameof(max)), growth)
        {
            for (int index = 0; index < prewarm; index++)
            {
                Objects.Cover(index);
                Generations.Cover(index);
            }
        }

        /// <summary>A slot's object is written before it is published, which orders that for whoever finds it live.</summary>
        internal Pages<T> Objects { get; } = new();

        /// <summary>The upper half of each object's handle.</summary>
        internal Pages<uint> Generations { get; } = new();

        /// <summary>Adds an object. The handle is null if the pool is exhausted.</summary>
        public Handle<T> Spawn(T value)
        {
            Handle<T> handle = default;
            SpawnSome(&value, 1, null, &handle);
            return handle;
        }

        /// <summary>Adds an object that is released after a time. The handle is null if the pool is exhausted.</summary>
        public Handle<T> Spawn(T value, Duration lifespan)
        {
            Handle<T> handle = default;
            SpawnSome(&value, 1, &lifespan, &handle);
            return handle;
        }

        /// <summary>Adds many objects with few native calls. Returns how many: all, unless the pool is exhausted.</summary>
        /// <param name="values">The objects.</param>
        /// <param name="lifespans">One for each, or empty for none.</param>
        /// <param name="handles">Gets the handle of each that is added, unless it is empty.</param>
        /// <exception cref="ArgumentException">A span that is not empty has another length than the values.</exception>
        public int SpawnBatch(ReadOnlySpan<T> values, ReadOnlySpan<Duration> lifespans = default, Span<Handle<T>> handles = default)
        {
            CheckNotDisposed();
            CheckLength(lifespans.Length, values.Length, nameof(lifespans));
            CheckLength(handles.Length, values.Length, nameof(handles));
            Handle<T>* unwanted = stackalloc Handle<T>[Batch];
            // Mono cannot pin a ReadOnlySpan in the usual way, in code that was compiled for .NET Standard.
            fixed (T* allValues = &MemoryMarshal.GetReference(values))
            fixed (Duration* allLifespans = &MemoryMarshal.GetReference(lifespans))
            fixed (Handle<T>* allHandles = handles)
            {
                int done = 0, added = Batch;
                for (; added == Batch && done < values.Length; done += added)
                {
                    added = SpawnSome(
                        allValues + done,
                        Math.Min(values.Length - done, Batch),
                        lifespans.IsEmpty ? null : allLifespans + done,
                        handles.IsEmpty ? unwanted : allHandles + done);
                }
                return done;
            }
        }

        /// <summary>Releases the objects that are live among these, with one native call. Returns how many.</summary>
        public int ReleaseBatch(ReadOnlySpan<Handle<T>> handles)
        {
            using NativePool.Call call = Enter();
            nuint count;
            fixed (Handle<T>* all = &MemoryMarshal.GetReference(handles))
            {
                Status.Succeeded(Native.bandolier_release_batch(call.Pool, (ulong*)all, (nuint)handles.Length, &count));
            }
            return (int)count;
        }

        /// <summary>Releases every live object, and returns how many.</summary>
        public int ReleaseAll()
        {
            using NativePool.Call call = Enter();
            nuint count;
            Status.Succeeded(Native.bandolier_release_all(call.Pool, &count));
            return (int)count;
        }

        /// <summary>Opens a view, to read and write objects. Take one for a job or a frame, and dispose of it.</summary>
        public View<T> Pin() => new(this);

        /// <summary>Moves the clock on, and releases the objects whose lifespans run out. It waits for any other advance.</summary>
        /// <param name="step">The frame's time.</param>
        /// <param name="handler">
        /// Gets each invoke and expiry, on this thread, in the order of their deadlines and with the clock at each.
        /// If it throws, that timer is spent, and the next advance also covers the rest of this step.
        /// </param>
        /// <exception cref="InvalidOperationException">It is called from a handler of this pool.</exception>
        public void Advance(Duration step, TimerHandler<T>? handler = null)
        {
            if (Monitor.IsEntered(advancing))
            {
                throw new InvalidOperationException("A pool cannot be advanced from its own handler.");
            }
            lock (advancing)
            {
                if (handler == null)
                {
                    using NativePool.Call call = Enter();
                    Status.Succeeded(Native.bandolier_advance(call.Pool, step.Nanoseconds, null, null));
                    return;
                }
                while (true)
                {
                    // It keeps this timer's object, and none that ended before, from being reused.
                    using View<T> view = Pin();
                    if (!FireNext(ref step, out Due<T> due))
                    {
                        return;
                    }
                    handler(ref Objects[due.Handle.Index], due);
                }
            }
        }

        /// <summary>
        /// Frees the slots of the objects that have ended and that no view can see, and returns how many. A spawn does
        /// that too when it has to, but once a frame is quicker.
        /// </summary>
        public int Collect() => CollectSlots();

        private static void CheckLength(int length, int expected, string name)
        {
            if (length != 0 && length != expected)
            {
                throw new ArgumentException($"It has {length} elements, for {expected} values.", name);
            }
        }

        private int SpawnSome(T* values, int count, Duration* lifespans, Handle<T>* handles)
        {
            using NativePool.Call call = Enter();
            bandolier_lease* leases = stackalloc bandolier_lease[count];
            nuint open = 0;
            try
            {
                Status.Succeeded(Native.bandolier_acquire_batch(call.Pool, leases, (nuint)count, (ulong*)handles, &open));
                int acquired = (int)open;
                for (int i = 0; i < acquired; i++)
                {
                    Objects.Cover(handles[i].Index) = values[i];
                    Generations.Cover(handles[i].Index) = (uint)(handles[i].Bits >> 32);
                }
                int status = Native.bandolier_publish_batch(leases, open, (ulong*)lifespans, (ulong*)handles);
                open = 0;
                Status.Succeeded(status);
                return acquired;
            }
            finally
            {
                for (nuint i = 0; i < open; i++)
                {
                    _ = Native.bandolier_return(leases + i);
                }
            }
        }
    }
}
