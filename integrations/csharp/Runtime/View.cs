#nullable enable
using System;
using System.Collections.Generic;

namespace Bandolier
{
    /// <summary>
    /// Keeps every object that is found through it from being reused, even if it is released meanwhile. It may be
    /// copied and shared between threads. Disposing of one copy closes them all, and any use after that throws
    /// <see cref="ObjectDisposedException"/>.
    /// </summary>
    public readonly struct View<T> : IDisposable
        where T : unmanaged
    {
        /// <summary>The walks of all parts are on the stack for a moment.</summary>
        private const int MostParts = 256;

        private readonly Pool<T>? pool;
        private readonly ViewSeat seat;
        private readonly long ticket;

        internal View(Pool<T> pool)
        {
            this.pool = pool;
            (seat, ticket) = pool.OpenView();
        }

        /// <summary>The pool, if both it and this view are still there.</summary>
        internal Pool<T> Pool
        {
            get
            {
                Pool<T> owner = pool ?? throw new ObjectDisposedException("View");
                seat.Check(ticket);
                owner.CheckNotDisposed();
                return owner;
            }
        }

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
            Pool<T> owner = Pool;
            return owner.IsLive(handle) ? owner.Objects.Slice(handle.Index, 1) : default;
        }

        /// <summary>
        /// The live objects, as spans. Each that is live throughout is in exactly one. One that is spawned after this
        /// call is in none, and one that is released meanwhile may be in one or not.
        /// </summary>
        public unsafe Part<T> Runs()
        {
            using NativePool.Call call = Pool.Enter();
            bandolier_iter walk;
            seat.Split(ticket, &walk, 1);
            return new Part<T>(this, walk);
        }

        /// <summary>Shares <see cref="Runs"/> out for jobs, by filling every element of <paramref name="parts"/>.</summary>
        /// <exception cref="ArgumentException">There are none, or more than 256.</exception>
        public unsafe void Split(Span<Part<T>> parts)
        {
            if (parts.Length is 0 or > MostParts)
            {
                throw new ArgumentException($"A pass has 1 to {MostParts} parts, not {parts.Length}.", nameof(parts));
            }
            using NativePool.Call call = Pool.Enter();
            bandolier_iter* walks = stackalloc bandolier_iter[parts.Length];
            seat.Split(ticket, walks, parts.Length);
            for (int i = 0; i < parts.Length; i++)
            {
                parts[i] = new Part<T>(this, walks[i]);
            }
        }

        /// <summary>Closes the view. Spans and references from it may show other objects from now on.</summary>
        /// <exception cref="ObjectDisposedException">It, or a copy, has been disposed of already.</exception>
        public void Dispose() => (pool ?? throw new ObjectDisposedException("View")).CloseView(seat, ticket);
    }
}
