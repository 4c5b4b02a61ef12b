#nullable enable
using System;
using System.Threading;

namespace Bandolier
{
    /// <summary>
    /// Holds one native view at a time, so that a <see cref="View{T}"/> can be copied freely and makes no garbage.
    /// </summary>
    /// <remarks>
    /// Its number counts up, and is odd while it is taken. A view's ticket is good while they are equal. Of the
    /// copies that try to close it, the one that changes the number does.
    /// </remarks>
    internal sealed unsafe class ViewSeat
    {
        private long number;
        private bandolier_view view;

        internal ViewSeat(ViewSeat? next) => Next = next;

        internal ViewSeat? Next { get; }

        internal bool TryOpen(bandolier_pool* pool, out long ticket)
        {
            ticket = Volatile.Read(ref number) | 1;
            if (Interlocked.CompareExchange(ref number, ticket, ticket - 1) != ticket - 1)
            {
                return false;
            }
            int status;
            fixed (bandolier_view* raw = &view)
            {
                status = Native.bandolier_pin(pool, raw);
            }
            if (status != Native.BANDOLIER_OK)
            {
                Volatile.Write(ref number, ticket + 1);
            }
            return Status.Succeeded(status);
        }

        internal void Check(long ticket)
        {
            if (Volatile.Read(ref number) != ticket)
            {
                throw new ObjectDisposedException("View");
            }
        }

        /// <summary>Starts walks that share a pass. The pool must be there.</summary>
        internal void Split(long ticket, bandolier_iter* walks, int count)
        {
            // Another copy may be closing the view. This one is whole if the ticket is still good afterwards.
            bandolier_view copy = view;
            Interlocked.MemoryBarrier();
            Check(ticket);
            Status.Succeeded(Native.bandolier_view_split(&copy, walks, (nuint)count));
        }

        /// <summary>Takes the right to close the view, which must be followed by <see cref="Close"/> if the pool is there.</summary>
        internal void Spend(long ticket)
        {
            if (Interlocked.CompareExchange(ref number, ticket + 2, ticket) != ticket)
            {
                throw new ObjectDisposedException("View");
            }
        }

        internal void Close(long spent)
        {
            Abandon();
            Volatile.Write(ref number, spent + 3);
        }

        /// <summary>Closes the native view, if there is one. Nobody else may be doing so.</summary>
        internal void Abandon()
        {
            fixed (bandolier_view* raw = &view)
            {
                _ = Native.bandolier_unpin(raw);
            }
        }
    }
}
