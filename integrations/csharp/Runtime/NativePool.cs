#nullable enable
using System;
using System.Runtime.InteropServices;
using System.Threading;

namespace Bandolier
{
    /// <summary>
    /// Owns a native pool, which keeps the slots, the handles and the timers. It has no callback and no
    /// managed address, so it can neither call into unloaded code nor see an exception.
    /// </summary>
    /// <remarks>
    /// The runtime counts the calls in progress, and destroys the pool after the last of them, or once it is
    /// unreachable, as when scripts are reloaded.
    /// </remarks>
    internal sealed unsafe class NativePool : SafeHandle
    {
        private ViewSeat? seats;

        internal NativePool(int prewarm, int max, Growth growth)
            : base(IntPtr.Zero, ownsHandle: true)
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
                growth = growth.Raw,
            };
            bandolier_pool* pool;
            Status.Succeeded(Native.bandolier_pool_create(&options, &pool));
            SetHandle((IntPtr)pool);
        }

        public override bool IsInvalid => handle == IntPtr.Zero;

        /// <summary>Keeps the pool until the result is disposed of, which must be exactly once.</summary>
        internal Call Enter()
        {
            bool added = false;
            DangerousAddRef(ref added);
            return new Call(this);
        }

        /// <summary>Opens a view in a seat that is free, or else in a new one.</summary>
        internal (ViewSeat Seat, long Ticket) Pin(Call call)
        {
            while (true)
            {
                ViewSeat? first = Volatile.Read(ref seats);
                for (ViewSeat? seat = first; seat != null; seat = seat.Next)
                {
                    if (seat.TryOpen(call.Pool, out long ticket))
                    {
                        return (seat, ticket);
                    }
                }
                Interlocked.CompareExchange(ref seats, new ViewSeat(first), first);
            }
        }

        protected override bool ReleaseHandle()
        {
            for (ViewSeat? seat = seats; seat != null; seat = seat.Next)
            {
                seat.Abandon();
            }
            return Native.bandolier_pool_destroy((bandolier_pool*)handle) == Native.BANDOLIER_OK;
        }

        internal readonly ref struct Call
        {
            private readonly NativePool owner;

            internal Call(NativePool owner) => this.owner = owner;

            internal bandolier_pool* Pool => (bandolier_pool*)owner.handle;

            public void Dispose() => owner.DangerousRelease();
        }
    }
}
