#nullable enable
using System;

namespace Bandolier
{
    /// <summary>The way to a native pool, for managed and unmanaged callers alike. It does not own the pool.</summary>
    internal readonly unsafe struct PoolLink
    {
        private readonly ulong pool;

        internal PoolLink(Gate gate, bandolier_pool* pool)
        {
            Gate = gate;
            this.pool = (ulong)pool;
        }

        internal Gate Gate { get; }

        /// <summary>It is valid inside the gate.</summary>
        internal bandolier_pool* Pool => (bandolier_pool*)pool;

        /// <summary>Keeps the pool until the result is disposed of, which must be exactly once.</summary>
        internal Call Enter() => Gate.TryEnter() ? new Call(this) : throw new ObjectDisposedException("Pool");

        internal bool IsLive(ulong handle)
        {
            uint state;
            int status;
            using (Call call = Enter())
            {
                status = Native.bandolier_get_state(call.Pool, handle, &state);
            }
            return Status.Succeeded(status) && state == Native.BANDOLIER_STATE_LIVE;
        }

        internal bool Release(ulong handle)
        {
            int status;
            using (Call call = Enter())
            {
                status = Native.bandolier_release(call.Pool, handle);
            }
            return Status.Succeeded(status);
        }
    }

    /// <summary>A stay inside a pool's gate.</summary>
    internal readonly unsafe ref struct Call
    {
        private readonly PoolLink link;

        internal Call(PoolLink link) => this.link = link;

        internal bandolier_pool* Pool => link.Pool;

        public void Dispose() => link.Gate.Leave();

        internal uint StateOf(ulong handle)
        {
            uint state;
            Status.Succeeded(Native.bandolier_get_state(Pool, handle, &state));
            return state;
        }
    }
}
