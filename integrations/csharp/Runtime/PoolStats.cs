#nullable enable
namespace Bandolier
{
    /// <summary>A pool's counts. They are exact while no other call is in progress.</summary>
    public readonly struct PoolStats
    {
        private readonly bandolier_stats raw;

        internal PoolStats(in bandolier_stats raw) => this.raw = raw;

        /// <summary>The slots that the pool has.</summary>
        public long Capacity => (long)raw.capacity;

        /// <summary>The objects that are in use.</summary>
        public long Live => (long)raw.live;

        /// <summary>The slots of objects that have ended, and that are not free again yet.</summary>
        public long PendingKill => (long)raw.pending_kill;

        /// <summary>The lifespans and invokes that are set, paused ones included.</summary>
        public long Timers => (long)raw.timers;

        /// <summary>The most objects in use at once. It may be up to 64 too high for each further thread.</summary>
        public long Peak => (long)raw.peak;

        /// <summary>How often the pool had no slot to give.</summary>
        public long Exhausted => (long)raw.exhausted;

        /// <summary>Whether a view that has stayed open is keeping slots from being reused.</summary>
        public bool HeldBack => raw.held_back != 0;
    }
}
