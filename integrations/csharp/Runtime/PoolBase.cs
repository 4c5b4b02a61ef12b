#nullable enable
using System;
using System.Threading;

namespace Bandolier
{
    /// <summary>
    /// What <see cref="Pool{T}"/> and <see cref="ManagedPool{T}"/> have in common: handles, a clock and timers.
    /// Any thread may call these members, at any time.
    /// </summary>
    /// <remarks>
    /// A stale handle or timer is no error, and gives false or null. After <see cref="Dispose"/> every member throws
    /// <see cref="ObjectDisposedException"/>.
    /// </remarks>
    public abstract unsafe partial class PoolBase<T> : IDisposable
    {
        private readonly NativePool native;
        private int disposed;

        private protected PoolBase(int prewarm, int max, Growth growth) => native = new NativePool(prewarm, max, growth);

        /// <summary>The pool's counts.</summary>
        public PoolStats Stats
        {
            get
            {
                using NativePool.Call call = Enter();
                var stats = new bandolier_stats { struct_size = (nuint)sizeof(bandolier_stats) };
                Status.Succeeded(Native.bandolier_get_stats(call.Pool, &stats));
                return new PoolStats(stats);
            }
        }

        /// <summary>Whether the handle's object is in use.</summary>
        public bool IsLive(Handle<T> handle)
        {
            using NativePool.Call call = Enter();
            uint state;
            Status.Succeeded(Native.bandolier_get_state(call.Pool, handle.Bits, &state));
            return state == Native.BANDOLIER_STATE_LIVE;
        }

        /// <summary>Ends an object and its timers. Of any racing releases and an expiry, exactly one gets true.</summary>
        public bool Release(Handle<T> handle)
        {
            using NativePool.Call call = Enter();
            if (!Status.Succeeded(Native.bandolier_release(call.Pool, handle.Bits)))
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
            using NativePool.Call call = Enter();
            Status.Succeeded(Native.bandolier_set_growth(call.Pool, growth.Raw));
        }

        /// <summary>Ends the pool. Calls that are in progress on other threads finish, or throw.</summary>
        /// <exception cref="ObjectDisposedException">It has been disposed of already.</exception>
        public void Dispose()
        {
            CheckCanDispose();
            if (Interlocked.Exchange(ref disposed, 1) != 0)
            {
                throw new ObjectDisposedException(GetType().Name);
            }
            GC.SuppressFinalize(this);
            native.Dispose();
            Disposed();
        }

        internal NativePool.Call Enter()
        {
            CheckNotDisposed();
            return native.Enter();
        }

        internal (ViewSeat Seat, long Ticket) OpenView()
        {
            using NativePool.Call call = Enter();
            return native.Pin(call);
        }

        internal void CloseView(ViewSeat seat, long ticket)
        {
            seat.Spend(ticket);
            try
            {
                using NativePool.Call call = native.Enter();
                seat.Close(ticket);
            }
            catch (ObjectDisposedException)
            {
                // The pool has closed its views as it went.
            }
        }

        internal void CheckNotDisposed()
        {
            if (Volatile.Read(ref disposed) != 0)
            {
                throw new ObjectDisposedException(GetType().Name);
            }
        }

        private protected static int NotNegative(int count, string name) =>
            count >= 0 ? count : throw new ArgumentOutOfRangeException(name, count, "It must not be negative.");

        private protected int CollectSlots()
        {
            using NativePool.Call call = Enter();
            nuint count;
            Status.Succeeded(Native.bandolier_collect(call.Pool, &count));
            return (int)count;
        }

        /// <summary>Called on the thread whose release has ended an object.</summary>
        private protected virtual void Released(Handle<T> handle)
        {
        }

        private protected virtual void CheckCanDispose()
        {
        }

        private protected virtual void Disposed()
        {
        }
    }
}
