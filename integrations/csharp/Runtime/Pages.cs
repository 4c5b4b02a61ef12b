#nullable enable
using System;
using System.Threading;

namespace Bandolier
{
    /// <summary>
    /// A value for each slot, in managed arrays that never move to another index. So a span or a reference that is
    /// kept too long sees a later object, and never freed memory.
    /// </summary>
    internal sealed class Pages<T>
    {
        /// <summary>No native run crosses a multiple of it.</summary>
        private const int Length = 1024;

        private readonly object growing = new();
        private T[]?[] pages = Array.Empty<T[]>();

        /// <summary>For a slot that <see cref="Cover"/> has been given.</summary>
        internal ref T this[int index] => ref Volatile.Read(ref pages)[(uint)index / Length]![(uint)index % Length];

        internal Span<T> Slice(int first, int count) =>
            new(Volatile.Read(ref pages)[(uint)first / Length], first % Length, count);

        /// <summary>Makes sure that a slot has its place, and returns that. It locks only to add a page.</summary>
        internal ref T Cover(int index)
        {
            T[]?[] known = Volatile.Read(ref pages);
            int number = index / Length;
            T[] page = (number < known.Length ? known[number] : null) ?? AddPage(number);
            return ref page[index % Length];
        }

        private T[] AddPage(int number)
        {
            lock (growing)
            {
                T[]?[] known = pages;
                if (number >= known.Length)
                {
                    Array.Resize(ref known, 2 * number + 1);
                    Volatile.Write(ref pages, known);
                }
                T[] page = known[number] ?? new T[Length];
                Volatile.Write(ref known[number], page);
                return page;
            }
        }
    }
}
