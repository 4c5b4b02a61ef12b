#nullable enable
using System;
using System.Collections.Generic;

namespace Bandolier
{
    /// <summary>
    /// Keeps every object that is found through it from being reused, even if it is released meanwhile. It may be
    /// copied and shared between threads. Disposing of one copy closes them all, and any other use after that throws
    /// <see cref="ObjectDisposedException"/>.
    /// </summary>
    public readonly struct View<T> : IDisposable
        where T : unmanaged
    {
        /// <summary>The walks of all parts are on the stack for a moment.</summary>
        private const int MostParts = 256;

        private readonly Pool<T> pool;
        private readonly ViewSeat seat;
        private readonly Gate gate;
        private readonly PageTable pages;

        internal View(Pool<T> pool, ViewSeat seat, PageTable pages) =>
            (this.pool, this.seat, gate, this.pages) = (pool, seat, seat.Gate, pages);

        /// <summary>The object that a handle names.</summary>
        /// <exception cref="KeyNotFoundException">It is not live.</exception>
        public ref T Get(Handle<T> handle)
        {
            Span<T> found = Find(handle);
            if (found.IsEmpty)
            {
                throw new KeyNotFoundException($"The handle {handle} does not name a live object.");
            }
            return ref found[0];
        }

        /// <summary>
        /// The object that a handle names as a span of one, or an empty span if it is not live. Use this where another
        /// thread may release it: <c>foreach (ref Enemy enemy in view.Find(target)) enemy.Health--;</c>
        /// </summary>
        public Span<T> Find(Handle<T> handle)
        {
            using ViewCall call = Enter();
            return seat.Finds(handle.Bits) ? pages.RunAt<T>(handle.Index, 1).Objects : default;
        }

        /// <summary>
        /// Begins a pass, which gives as spans exactly the objects that are live now and still are when their span is
        /// handed out.
        /// </summary>
        public unsafe Part<T> Runs()
        {
            using ViewCall call = Enter();
            bandolier_iter walk;
            seat.Split(&walk, 1);
            return new Part<T>(gate, pages, walk);
        }

        /// <summary>Begins a pass, which gives exactly the objects that are live now and still are at their turn.</summary>
        public EntryEnumerator<T> Entries() => Runs().Entries();

        /// <summary>Shares <see cref="Runs"/> out for jobs, by filling every element of <paramref name="parts"/>.</summary>
        /// <exception cref="ArgumentException">There are none, or more than 256.</exception>
        public unsafe void Split(Span<Part<T>> parts)
        {
            if (parts.Length is 0 or > MostParts)
            {
                throw new ArgumentException($"A pass has 1 to {MostParts} parts, not {parts.Length}.", nameof(parts));
            }
            using ViewCall call = Enter();
            bandolier_iter* walks = stackalloc bandolier_iter[parts.Length];
            seat.Split(walks, parts.Length);
            for (int i = 0; i < parts.Length; i++)
            {
                parts[i] = new Part<T>(gate, pages, walks[i]);
            }
        }

        /// <summary>
        /// Closes the view, unless that has been done. Spans and references from it may show other objects from now on.
        /// They stay memory-safe, even after the pool has gone. On a <c>default</c> view it does nothing.
        /// </summary>
        public void Dispose()
        {
            // A pool that has gone has closed its views.
            if (pool == null || !pool.Link.Gate.TryEnter())
            {
                return;
            }
            using var call = new Call(pool.Link);
            if (gate.TryClose())
            {
                seat.Close();
            }
        }

        /// <summary>The object of a timer that has fired under this view, even if it has expired.</summary>
        internal ref T Fired(Handle<T> handle)
        {
            using ViewCall call = Enter();
            return ref pages.RunAt<T>(handle.Index, 1).Objects[0];
        }

        private ViewCall Enter()
        {
            var call = new ViewCall(gate);
            GC.KeepAlive(pool);
            return call;
        }
    }
}
