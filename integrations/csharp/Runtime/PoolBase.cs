#nullable enable
using System;

namespace Bandolier
{
    /// <summary>
    /// What <see cref="Pool{T}"/> and <see cref="ManagedPool{T}"/> have in common: handles, a clock and timers.
    /// Any thread may call these members, at any time.
    /// </summary>
    /// <remarks>
    /// A stale handle or timer is no error, and gives false or null. After <see cref="Dispose"/> every other member throws
    /// <see cref="ObjectDisposedException"/>.
    /// </remarks>
    public abstract unsafe partial class PoolBase<T> : IDisposable
    {
        private protected PoolBase(int prewarm, int max, Growth growth, int maxLive = 0, bool replaceOldest = false) =>
            Owned = new NativePool(prewarm, max, growth, maxLive, replaceOldest);

        /// <summary>The pool's counts.</summary>
        public PoolStats Stats
        {
            get
            {
                using Call call = Enter();
                var stats = new bandolier_stats { struct_size = (nuint)sizeof(bandolier_stats) };
                Status.Succeeded(Native.bandolier_get_stats(call.Pool, &stats));
                return new PoolStats(stats);
            }
        }

        internal PoolLink Link => Owned.Link;

        private protected NativePool Owned { get; }

        /// <summary>Whether the handle's object is in use.</summary>
        public bool IsLive(Handle<T> handle) => Kept(Link.IsLive(handle.Bits));

        /// <summary>Ends an object and its timers. Of any racing releases and an expiry, exactly one gets true.</summary>
        public bool Release(Handle<T> handle)
        {
            if (!Kept(Link.Release(handle.Bits)))
            {
                return false;
            }
            Released(handle);
            return true;
        }

        /// <summary>Changes how the pool grows from now on.</summary>
        /// <exception cref="ArgumentException">The step or the factor is too small, or the pool needs a limit.</exception>
        public void SetGrowth(Growth growth)
        {
            using Call call = Enter();
            Status.Succeeded(Native.bandolier_set_growth(call.Pool, growth.Raw));
        }

        /// <summary>
        /// Ends the pool, unless that has been done. Calls that are in progress on other threads finish, or throw.
        /// </summary>
        public void Dispose()
        {
            End();
            GC.SuppressFinalize(this);
        }

        internal Call Enter()
        {
            Call call = Link.Enter();
            GC.KeepAlive(this);
            return call;
        }

        private protected static int NotNegative(int count, string name) =>
            count >= 0 ? count : throw new ArgumentOutOfRangeException(name, count, "It must not be negative.");

        private protected int CollectSlots()
        {
            using Call call = Enter();
            nuint count;
            Status.Succeeded(Native.bandolier_collect(call.Pool, &count));
            return (int)count;
        }

        /// <summary>Called on the thread whose release has ended an object.</summary>
        private protected virtual void Released(Handle<T> handle)
        {
        }

        private protected virtual void End() => Owned.Dispose();

        /// <summary>Keeps the finalizer from closing the pool during the call that has given this result.</summary>
        private protected TResult Kept<TResult>(TResult result)
        {
            GC.KeepAlive(this);
            return result;
        }
    }
}
