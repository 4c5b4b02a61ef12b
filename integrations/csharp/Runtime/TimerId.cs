#nullable enable
using System;

namespace Bandolier
{
    /// <summary>Names one invoke, and never a later one. The default value is null.</summary>
    public readonly struct TimerId : IEquatable<TimerId>
    {
        /// <summary>The id with these <see cref="Bits"/>. Any value is safe.</summary>
        public TimerId(ulong bits) => Bits = bits;

        /// <summary>The id as a number, to store or to send.</summary>
        public ulong Bits { get; }

        /// <summary>Whether it names nothing, as when the object to invoke was not live.</summary>
        public bool IsNull => Bits == 0;

        /// <summary>Compares two ids.</summary>
        public static bool operator ==(TimerId left, TimerId right) => left.Equals(right);

        /// <summary>Compares two ids.</summary>
        public static bool operator !=(TimerId left, TimerId right) => !left.Equals(right);

        /// <inheritdoc/>
        public bool Equals(TimerId other) => Bits == other.Bits;

        /// <inheritdoc/>
        public override bool Equals(object? obj) => obj is TimerId other && Equals(other);

        /// <inheritdoc/>
        public override int GetHashCode() => Bits.GetHashCode();

        /// <inheritdoc/>
        public override string ToString() => IsNull ? "null" : $"{Bits:x}";
    }
}
