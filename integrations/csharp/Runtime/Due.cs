#nullable enable
namespace Bandolier
{
    /// <summary>A timer that has come due.</summary>
    public readonly struct Due<T>
    {
        internal Due(in bandolier_fired fired)
        {
            Handle = new Handle<T>(fired.handle);
            Timer = new TimerId(fired.timer);
            Event = (long)fired.@event;
            At = new Duration(fired.at_ns);
        }

        /// <summary>The object's handle. It is stale already if the lifespan ran out.</summary>
        public Handle<T> Handle { get; }

        /// <summary>Whether the object's lifespan ran out. Otherwise this is an invoke.</summary>
        public bool IsExpiry => Timer.IsNull;

        /// <summary>The invoke, with which a repeating one can cancel itself.</summary>
        public TimerId Timer { get; }

        /// <summary>The invoke's event, or 0 for an expiry.</summary>
        public long Event { get; }

        /// <summary>The deadline, which is what the pool's clock reads during the handler.</summary>
        public Duration At { get; }
    }
}
