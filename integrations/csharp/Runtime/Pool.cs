#nullable enable
using System;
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
        private readonly object advancing = new(), trimming = new();
        private readonly Pages pages;
        private readonly bool replaceOldest;

        /// <summary>Creates a pool.</summary>
        /// <param name="prewarm">The slots to make at once.</param>
        /// <param name="max">The most objects that may exist at a time, or 0 for no limit. It counts those that have ended under a view.</param>
        /// <param name="growth">How it grows when no slot is free.</param>
        /// <param name="maxLive">The most that may be live at a time, or 0 for no limit. One that has ended does not count, even under a view.</param>
        /// <param name="replaceOldest">At <paramref name="maxLive"/>, a spawn releases the object that was spawned first.</param>
        /// <exception cref="ArgumentException">The settings are impossible.</exception>
        public Pool(int prewarm = 0, int max = 0, Growth growth = default, int maxLive = 0, bool replaceOldest = false)
            : base(NotNegative(prewarm, nameof(prewarm)), NotNegative(max, nameof(max)), growth, NotNegative(maxLive, nameof(maxLive)), replaceOldest)
        {
            this.replaceOldest = replaceOldest;
            Owned.Pages = pages = new Pages(sizeof(T));
            using Call call = Enter();
            for (int number = 0; (long)number * PageTable.Length < prewarm; number++)
            {
                pages.Add(number);
            }
        }

        /// <summary>Spawning and releasing, as an unmanaged struct for a job.</summary>
        public Spawner<T> Spawner => new(Link, pages.Table, replaceOldest);

        /// <inheritdoc cref="Spawner{T}.Spawn(T)"/>
        public Handle<T> Spawn(T value) => Kept(Spawner.Spawn(value));

        /// <inheritdoc cref="Spawner{T}.Spawn(T, Duration)"/>
        public Handle<T> Spawn(T value, Duration lifespan) => Kept(Spawner.Spawn(value, lifespan));

        /// <inheritdoc cref="Spawner{T}.SpawnBatch"/>
        public int SpawnBatch(ReadOnlySpan<T> values, ReadOnlySpan<Duration> lifespans = default, Span<Handle<T>> handles = default) =>
            Kept(Spawner.SpawnBatch(values, lifespans, handles));

        /// <inheritdoc cref="Spawner{T}.ReleaseBatch"/>
        public int ReleaseBatch(ReadOnlySpan<Handle<T>> handles) => Kept(Spawner.ReleaseBatch(handles));

        /// <summary>Releases every live object, and returns how many.</summary>
        public int ReleaseAll()
        {
            using Call call = Enter();
            nuint count;
            Status.Succeeded(Native.bandolier_release_all(call.Pool, &count));
            return (int)count;
        }

        /// <summary>Opens a view, to read and write objects. Take one for a job or a frame, and dispose of it.</summary>
        public View<T> Pin()
        {
            using Call call = Enter();
            return new View<T>(this, Owned.Pin(call), pages.Table);
        }

        /// <summary>Moves the clock on, and releases the objects whose lifespans run out. It waits for any other advance.</summary>
        /// <param name="step">The frame's time.</param>
        /// <param name="handler">
        /// Gets each invoke and expiry, on this thread, in the order of their deadlines and with the clock at each.
        /// If it throws, the other timers are still delivered, and then the first exception is rethrown.
        /// </param>
        /// <exception cref="InvalidOperationException">
        /// It is called from a handler of this pool. Or an invoke came due with no handler, and the advance is complete.
        /// </exception>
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
                    using Call call = Enter();
                    Status.Succeeded(Native.bandolier_advance(call.Pool, step.Nanoseconds, null, null));
                    return;
                }
                FirstException first = default;
                // The handler may dispose of the pool.
                while (DeliverNext(ref step, handler, ref first) && Link.Gate.IsOpen)
                {
                }
                first.Rethrow();
            }
        }

        /// <summary>
        /// Frees the slots of the objects that have ended and that no view can see, and returns how many. A spawn does
        /// that too when it has to, but once a frame is quicker.
        /// </summary>
        public int Collect() => CollectSlots();

        /// <summary>
        /// Gives up the free slots beyond <paramref name="keep"/>, and the memory of each stretch of 1,024 that has no
        /// object left. It collects first. Returns how many slots it gave up. Other threads' calls may wait for it.
        /// </summary>
        public int Trim(int keep = 0)
        {
            NotNegative(keep, nameof(keep));
            Collect();
            nuint count;
            using (Call call = Enter())
            {
                Status.Succeeded(Native.bandolier_trim(call.Pool, (nuint)keep, &count));
            }
            lock (trimming)
            {
                // The lowest pages stay, until they have the free slots that do. A page with an object stays wherever it is.
                for (int number = 0, wanted = keep; number < pages.Bound; number++)
                {
                    if (wanted <= 0)
                    {
                        TrimPage(number);
                        continue;
                    }
                    using Call call = Enter();
                    wanted -= pages.CountFree(call, number);
                }
            }
            return (int)count;
        }

        private void TrimPage(int number)
        {
            using Call call = Enter();
            Link.Gate.Pause();
            try
            {
                pages.RemoveIfUnused(call, number);
            }
            finally
            {
                Link.Gate.Resume();
            }
        }

        private bool DeliverNext(ref Duration step, TimerHandler<T> handler, ref FirstException first)
        {
            // It keeps this timer's object, and none that ended before, from being reused.
            using View<T> view = Pin();
            if (!FireNext(ref step, out Due<T> due))
            {
                return false;
            }
            ref T target = ref view.Fired(due.Handle);
            try
            {
                handler(ref target, due);
            }
            catch (Exception thrown)
            {
                first.Keep(thrown);
            }
            return true;
        }
    }
}
