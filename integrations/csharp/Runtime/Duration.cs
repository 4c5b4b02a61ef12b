#nullable enable
using System;
using System.Globalization;

namespace Bandolier
{
    /// <summary>
    /// Time on a pool's clock, in whole nanoseconds. It converts from seconds, as in <c>2f</c> or
    /// <c>Time.deltaTime</c>, and from a <see cref="TimeSpan"/>. A negative time counts as zero.
    /// </summary>
    public readonly struct Duration : IEquatable<Duration>, IComparable<Duration>
    {
        /// <summary>A time of exactly this many nanoseconds.</summary>
        public Duration(ulong nanoseconds) => Nanoseconds = nanoseconds;

        /// <summary>No time.</summary>
        public static Duration Zero => default;

        /// <summary>A delay that never runs out. Any time that is too long to count becomes this.</summary>
        public static Duration Never => new(ulong.MaxValue);

        /// <summary>The time in nanoseconds.</summary>
        public ulong Nanoseconds { get; }

        /// <summary>The time in seconds.</summary>
        public double Seconds => Nanoseconds / 1e9;

        /// <summary>Rounds to the nanosecond.</summary>
        /// <exception cref="ArgumentException">It is not a number.</exception>
        public static Duration FromSeconds(double seconds) => Rounded(seconds * 1e9, 1);

        /// <summary>Rounds to the microsecond, so that forty times <c>0.05f</c> is exactly <c>2f</c>.</summary>
        /// <exception cref="ArgumentException">It is not a number.</exception>
        public static Duration FromSeconds(float seconds) => Rounded(seconds * 1e6, 1000);

        /// <summary>The same time.</summary>
        public static Duration FromTimeSpan(TimeSpan time) => Scaled((ulong)Math.Max(time.Ticks, 0), 100);

        /// <inheritdoc cref="FromSeconds(double)"/>
        public static implicit operator Duration(double seconds) => FromSeconds(seconds);

        /// <inheritdoc cref="FromSeconds(float)"/>
        public static implicit operator Duration(float seconds) => FromSeconds(seconds);

        /// <inheritdoc cref="FromTimeSpan"/>
        public static implicit operator Duration(TimeSpan time) => FromTimeSpan(time);

        /// <summary>The sum, or <see cref="Never"/> if that is too long.</summary>
        public static Duration operator +(Duration left, Duration right) =>
            new(left.Nanoseconds + Math.Min(right.Nanoseconds, ulong.MaxValue - left.Nanoseconds));

        /// <summary>The difference, or zero if that is negative.</summary>
        public static Duration operator -(Duration left, Duration right) =>
            new(left.Nanoseconds - Math.Min(right.Nanoseconds, left.Nanoseconds));

        /// <summary>Compares two times.</summary>
        public static bool operator ==(Duration left, Duration right) => left.Equals(right);

        /// <summary>Compares two times.</summary>
        public static bool operator !=(Duration left, Duration right) => !left.Equals(right);

        /// <summary>Compares two times.</summary>
        public static bool operator <(Duration left, Duration right) => left.CompareTo(right) < 0;

        /// <summary>Compares two times.</summary>
        public static bool operator <=(Duration left, Duration right) => left.CompareTo(right) <= 0;

        /// <summary>Compares two times.</summary>
        public static bool operator >(Duration left, Duration right) => left.CompareTo(right) > 0;

        /// <summary>Compares two times.</summary>
        public static bool operator >=(Duration left, Duration right) => left.CompareTo(right) >= 0;

        /// <inheritdoc/>
        public int CompareTo(Duration other) => Nanoseconds.CompareTo(other.Nanoseconds);

        /// <inheritdoc/>
        public bool Equals(Duration other) => Nanoseconds == other.Nanoseconds;

        /// <inheritdoc/>
        public override bool Equals(object? obj) => obj is Duration other && Equals(other);

        /// <inheritdoc/>
        public override int GetHashCode() => Nanoseconds.GetHashCode();

        /// <inheritdoc/>
        public override string ToString() => this == Never ? "never" : Seconds.ToString(CultureInfo.InvariantCulture) + " s";

        private static Duration Rounded(double units, ulong nanosecondsEach)
        {
            if (double.IsNaN(units))
            {
                throw new ArgumentException("A time is not a number.");
            }
            return units >= long.MaxValue ? Never : Scaled((ulong)(long)Math.Round(Math.Max(units, 0)), nanosecondsEach);
        }

        private static Duration Scaled(ulong units, ulong nanosecondsEach) =>
            units > ulong.MaxValue / nanosecondsEach ? Never : new(units * nanosecondsEach);
    }
}
