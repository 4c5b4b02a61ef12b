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

        /// <summary>Rounds up to the nanosecond, so that n steps of <c>1.0 / n</c> are never short of a second.</summary>
        /// <exception cref="ArgumentException">It is not a number.</exception>
        public static Duration FromSeconds(double seconds) => RoundedUp(seconds * 1e9);

        /// <summary>
        /// Takes the float for a fraction with a denominator up to 1,000 if it is within its own precision of one, as
        /// <c>0.05f</c> and <c>1f / 144</c> are, and rounds that up to the nanosecond. Any other is rounded to the microsecond.
        /// </summary>
        /// <exception cref="ArgumentException">It is not a number.</exception>
        public static Duration FromSeconds(float seconds) =>
            RoundedUp(seconds is > 0 and < 1e10f ? MeantNanoseconds(seconds) : seconds * 1e9);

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

        private static Duration RoundedUp(double nanoseconds)
        {
            if (double.IsNaN(nanoseconds))
            {
                throw new ArgumentException("A time is not a number.");
            }
            if (nanoseconds is <= 0 or >= long.MaxValue)
            {
                return nanoseconds > 0 ? Never : Zero;
            }
            long whole = (long)nanoseconds;
            // What is over a whole number may be only the error of the arithmetic that led here.
            return new((ulong)(nanoseconds - whole > 1e-3 + (nanoseconds * 4e-16) ? whole + 1 : whole));
        }

        /// <summary>
        /// A float is off by whole nanoseconds from the time that was meant. This looks for that time among the
        /// convergents of its continued fraction.
        /// </summary>
        private static double MeantNanoseconds(double seconds)
        {
            const double FloatPrecision = 1.0 / (1 << 23);
            double top = 1, bottom = 0, lastTop = 0, lastBottom = 1;
            for (double rest = seconds; ;)
            {
                double whole = Math.Floor(rest);
                (top, lastTop) = ((whole * top) + lastTop, top);
                (bottom, lastBottom) = ((whole * bottom) + lastBottom, bottom);
                if (bottom > 1000)
                {
                    return Math.Floor((seconds * 1e6) + 0.5) * 1e3;
                }
                if (Math.Abs((seconds * bottom) - top) <= seconds * FloatPrecision * bottom)
                {
                    return top * 1e9 / bottom;
                }
                rest = 1 / (rest - whole);
            }
        }

        private static Duration Scaled(ulong units, ulong nanosecondsEach) =>
            units > ulong.MaxValue / nanosecondsEach ? Never : new(units * nanosecondsEach);
    }
}
