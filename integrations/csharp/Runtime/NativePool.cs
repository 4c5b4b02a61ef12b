#nullable enable
using System;
using System.Threading;

namespace Bandolier
{
    /// <summary>
    /// Owns a native pool, which keeps the slots, the handles and the timers. It has no callback and no
    /// managed address, so it can neither call into unloaded code nor see an exception.
    /// </summary>
    /// <remarks>
    /// The pool, its views and its pages go together, once all their gates are closed and empty. That happens in
    /// <see cref="Dispose"/>, or when this is unreachable, as when scripts are reloaded.
    /// </remarks>
    internal sealed unsafe class NativePool : IDisposable
    {
        private ViewSeat? seats;
        private bool isFinalizing;

        internal NativePool(int prewarm, int max, Growth growth, int maxLive, bool replaceOldest)
        {
            if (Native.bandolier_abi_version() < Native.BANDOLIER_ABI_VERSION)
            {
                throw new NotSupportedException("The native library, bandolier_c, is older than this package.");
            }
            var options = new bandolier_options
            {
                struct_size = (nuint)sizeof(bandolier_options),
                object_size = 1,
                object_align = 1,
                prewarm = (nuint)prewarm,
                max = (nuint)max,
                max_live = (nuint)maxLive,
                growth = growth.Raw,
                flags = replaceOldest ? Native.BANDOLIER_REPLACE_OLDEST : 0,
            };
            bandolier_pool* pool;
            Status.Succeeded(Native.bandolier_pool_create(&options, &pool));
            Link = new PoolLink(Gate.Open(), pool);
        }

        ~NativePool()
        {
            // A job may be in a call, and a finalizer must not wait for it.
            isFinalizing |= Link.Gate.TryClose();
            if (isFinalizing && !TryFree())
            {
                GC.ReRegisterForFinalize(this);
            }
        }

        internal PoolLink Link { get; }

        /// <summary>The objects of a pool of structs.</summary>
        internal Pages? Pages { get; set; }

        public void Dispose()
        {
            if (Link.Gate.TryClose())
            {
                GC.SuppressFinalize(this);
                while (!TryFree())
                {
                    Gate.Yield();
                }
            }
        }

        /// <summary>Opens a view in a seat that is free, or else in a new one.</summary>
        internal ViewSeat Pin(Call call)
        {
            for (ViewSeat? seat = Volatile.Read(ref seats); seat != null; seat = seat.Next)
            {
                if (seat.TryTake())
                {
                    return seat.Open(call);
                }
            }
            var added = new ViewSeat();
            do
            {
                added.Next = Volatile.Read(ref seats);
            }
            while (Interlocked.CompareExchange(ref seats, added, added.Next) != added.Next);
            return added.Open(call);
        }

        /// <summary>For whoever has closed the pool's gate. It frees nothing while a call is in progress.</summary>
        private bool TryFree()
        {
            // Views are opened and closed inside the pool's gate, so from here on the seats are ours.
            if (!Link.Gate.IsEmpty)
            {
                return false;
            }
            for (; seats != null; seats = seats.Next)
            {
                if (!seats.TryFree())
                {
                    return false;
                }
            }
            // With no lease or view open, it cannot be refused.
            _ = Native.bandolier_pool_destroy(Link.Pool);
            Pages?.Free();
            Link.Gate.Recycle();
            return true;
        }
    }
}
