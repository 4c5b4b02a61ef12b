#nullable enable
using System;
using System.Runtime.InteropServices;

namespace Bandolier
{
    /// <summary>
    /// Spawns and releases the objects of a <see cref="Pool{T}"/>. It is unmanaged, so a job can hold it. Any thread may
    /// use any copy, until the pool is disposed of or collected: then each member throws
    /// <see cref="ObjectDisposedException"/>.
    /// </summary>
    /// <remarks>
    /// It does not keep its pool from being collected. Code that Burst has compiled cannot add storage, so there a spawn
    /// that needs more gives a null handle: prewarm the pool, and do not trim it.
    /// </remarks>
    public readonly unsafe struct Spawner<T>
        where T : unmanaged
    {
        /// <summary>The most objects that are spawned with one pair of native calls.</summary>
        private const int Batch = 64;

        private readonly PoolLink link;
        private readonly PageTable pages;

        /// <summary>How many slots it leases at once. A leased one cannot be replaced, so a pool that replaces takes one.</summary>
        private readonly int batch;

        internal Spawner(PoolLink link, PageTable pages, bool replaceOldest)
        {
            batch = replaceOldest ? 1 : Batch;
            this.link = link;
            this.pages = pages;
        }

        /// <summary>The same pool's timers.</summary>
        public Timers<T> Timers => new(link);

        /// <summary>Adds an object. The handle is null if the pool is exhausted.</summary>
        public Handle<T> Spawn(T value) => SpawnOne(&value, null);

        /// <summary>Adds an object that is released after a time. The handle is null if the pool is exhausted.</summary>
        public Handle<T> Spawn(T value, Duration lifespan) => SpawnOne(&value, &lifespan);

        /// <summary>Adds many objects with few native calls. Returns how many: all, unless the pool is exhausted.</summary>
        /// <remarks>
        /// A native call costs most on Mono, so a batch gains most there. A pool that replaces its oldest object still
        /// spawns one at a time.
        /// </remarks>
        /// <param name="values">The objects.</param>
        /// <param name="lifespans">One for each, or empty for none.</param>
        /// <param name="handles">Gets the handle of each that is added, unless it is empty.</param>
        /// <exception cref="ArgumentException">A span that is not empty has another length than the values.</exception>
        public int SpawnBatch(ReadOnlySpan<T> values, ReadOnlySpan<Duration> lifespans = default, Span<Handle<T>> handles = default)
        {
            link.Enter().Dispose(); // An empty batch is refused too, once the pool has gone.
            CheckLength(lifespans.Length, values.Length);
            CheckLength(handles.Length, values.Length);
            Handle<T>* unwanted = stackalloc Handle<T>[Batch];
            bandolier_lease* leases = stackalloc bandolier_lease[Math.Min(values.Length, batch)];
            // Mono cannot pin a ReadOnlySpan in the usual way, in code that was compiled for .NET Standard.
            fixed (T* allValues = &MemoryMarshal.GetReference(values))
            fixed (Duration* allLifespans = &MemoryMarshal.GetReference(lifespans))
            fixed (Handle<T>* allHandles = handles)
            {
                int done = 0, added = batch;
                for (; added == batch && done < values.Length; done += added)
                {
                    added = SpawnSome(
                        allValues + done,
                        Math.Min(values.Length - done, batch),
                        lifespans.IsEmpty ? null : allLifespans + done,
                        handles.IsEmpty ? unwanted : allHandles + done,
                        leases);
                }
                return done;
            }
        }

        /// <summary>Releases the objects that are live among these, with one native call. Returns how many.</summary>
        public int ReleaseBatch(ReadOnlySpan<Handle<T>> handles)
        {
            nuint count;
            int status;
            fixed (Handle<T>* all = &MemoryMarshal.GetReference(handles))
            {
                using Call call = link.Enter();
                status = Native.bandolier_release_batch(call.Pool, (ulong*)all, (nuint)handles.Length, &count);
            }
            Status.Succeeded(status);
            return (int)count;
        }

        /// <inheritdoc cref="PoolBase{T}.Release"/>
        public bool Release(Handle<T> handle) => link.Release(handle.Bits);

        /// <inheritdoc cref="PoolBase{T}.IsLive"/>
        public bool IsLive(Handle<T> handle) => link.IsLive(handle.Bits);

        private static void CheckLength(int length, int expected)
        {
            if (length != 0 && length != expected)
            {
                throw new ArgumentException("The lifespans and the handles must be empty, or as many as the values.");
            }
        }

        private Handle<T> SpawnOne(T* value, Duration* lifespan)
        {
            Handle<T> handle = default;
            bandolier_lease lease;
            SpawnSome(value, 1, lifespan, &handle, &lease);
            return handle;
        }

        private int SpawnSome(T* values, int count, Duration* lifespans, Handle<T>* handles, bandolier_lease* leases)
        {
            nuint acquired = 0;
            int written = 0, closed = 0, status;
            Call call = link.Enter();
            try
            {
                status = Native.bandolier_acquire_batch(call.Pool, leases, (nuint)count, (ulong*)handles, &acquired);
                if (!Status.IsError(status))
                {
                    while (written < (int)acquired && pages.TryWrite(handles[written], values + written))
                    {
                        written++;
                    }
                    closed = written;
                    status = Native.bandolier_publish_batch(leases, (nuint)written, (ulong*)lifespans, (ulong*)handles);
                }
            }
            finally
            {
                for (int i = closed; i < (int)acquired; i++)
                {
                    _ = Native.bandolier_return(leases + i);
                    handles[i] = default;
                }
                call.Dispose();
            }
            Status.Succeeded(status);
            return written;
        }
    }
}
