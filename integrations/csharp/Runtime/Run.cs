#nullable enable
using System;

namespace Bandolier
{
    /// <summary>Up to 1,024 objects that lie side by side, and were live a moment ago.</summary>
    public readonly ref struct Run<T>
        where T : unmanaged
    {
        private readonly Pool<T> pool;
        private readonly int first;

        internal Run(Pool<T> pool, int first, int count)
        {
            this.pool = pool;
            this.first = first;
            Objects = pool.Objects.Slice(first, count);
        }

        /// <summary>The objects.</summary>
        public Span<T> Objects { get; }

        /// <summary>The handle of one of <see cref="Objects"/>, even if it has ended since.</summary>
        /// <exception cref="ArgumentOutOfRangeException">There is no such element.</exception>
        public Handle<T> HandleAt(int position)
        {
            if ((uint)position >= (uint)Objects.Length)
            {
                throw new ArgumentOutOfRangeException(nameof(position));
            }
            int index = first + position;
            return new Handle<T>((ulong)pool.Generations[index] << 32 | (uint)index);
        }
    }
}
