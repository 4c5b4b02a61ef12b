#nullable enable
namespace Bandolier
{
    /// <summary>How a pool grows when no slot is free. The default value is one at a time.</summary>
    public readonly struct Growth
    {
        private Growth(uint kind, uint step, double factor) =>
            Raw = new bandolier_growth { kind = kind, step = step, factor = factor };

        /// <summary>Not at all, like <c>willGrow = false</c>. The pool must have a limit.</summary>
        public static Growth Off => new(Native.BANDOLIER_GROWTH_OFF, 0, 0);

        internal bandolier_growth Raw { get; }

        /// <summary>By this many, which is above 0.</summary>
        public static Growth Step(int slots) => new(Native.BANDOLIER_GROWTH_STEP, (uint)slots, 0);

        /// <summary>To this many times the capacity, which is above 1.</summary>
        public static Growth Factor(double times) => new(Native.BANDOLIER_GROWTH_FACTOR, 0, times);
    }
}
