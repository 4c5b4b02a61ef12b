#nullable enable
using System;

namespace Bandolier
{
    /// <summary>Names one use of one object, and never a later one. The default value is null.</summary>
    public readonly struct Handle<T> : IEquatable<Handle<T>>
    {
        /// <summary>The handle with these <see cref="Bits"/>. Any value is safe.</summary>
        public Handle(ulong bits) => Bits = bits;

        /// <summary>The handle as a number, to store or to send.</summary>
        public ulong Bits { get; }

        /// <summary>Whether it names nothing, as when a pool was exhausted.</summary>
        public bool IsNull => Bits == 0;

        /// <summary>A dense index for side tables. No two objects of a pool have the same one at a time.</summary>
        public int Index => (int)Bits;

        /// <summary>Compares two handles.</summary>
        public static bool operator ==(Handle<T> left, Handle<T> right) => left.Equals(right);

        /// <summary>Compares two handles.</summary>
        public static bool operator !=(Handle<T> left, Handle<T> right) => !left.Equals(right);

        /// <inheritdoc/>
        public bool Equals(Handle<T> other) => Bits == other.Bits;

        /// <inheritdoc/>
        public override bool Equals(object? obj) => obj is Handle<T> other && Equals(other);

        /// <inheritdoc/>
        public override int GetHashCode() => Bits.GetHashCode();

        /// <inheritdoc/>
        public override string ToString() => IsNull ? "null" : $"{Index}v{Bits >> 32:x}";
    }
}
