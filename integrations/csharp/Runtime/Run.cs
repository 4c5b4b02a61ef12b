#nullable enable
using System;

namespace Bandolier
{
    /// <summary>Up to 1,024 objects that lie side by side, and were live when they were handed out.</summary>
    public readonly ref struct Run<T>
        where T : unmanaged
    {
        private readonly int first;
        private readonly Span<uint> generations;

        internal Run(int first, Span<uint> generations, Span<T> objects)
        {
            this.first = first;
            this.generations = generations;
            Objects = objects;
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
            return new Handle<T>((ulong)generations[position] << 32 | (uint)(first + position));
        }
    }

    /// <summary>One object that was live when it was handed out.</summary>
    public readonly ref struct Entry<T>
        where T : unmanaged
    {
        private readonly Run<T> run;

        internal Entry(Run<T> run) => this.run = run;

        /// <summary>The object.</summary>
        public ref T Value => ref run.Objects[0];

        /// <summary>Its handle.</summary>
        public Handle<T> Handle => run.HandleAt(0);
    }
}
