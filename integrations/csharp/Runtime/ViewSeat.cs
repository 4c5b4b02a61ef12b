#nullable enable
using System;
using System.Threading;

namespace Bandolier
{
    /// <summary>
    /// Holds one native view at a time, so that a <see cref="View{T}"/> can be copied freely and makes no garbage.
    /// Each view has a gate of its own, inside which the native view, its pool and the pool's pages all stay.
    /// </summary>
    internal sealed unsafe class ViewSeat
    {
        /// <summary>A new seat belongs to whoever has made it.</summary>
        private int isTaken = 1;
        private bandolier_view view;

        internal ViewSeat? Next { get; set; }

        /// <summary>The gate of the view that is here, or else of the next. Only whoever has the seat may read it.</summary>
        internal Gate Gate { get; private set; } = Gate.Open();

        internal bool TryTake() => Volatile.Read(ref isTaken) == 0 && Interlocked.Exchange(ref isTaken, 1) == 0;

        /// <summary>For whoever has taken the seat.</summary>
        internal ViewSeat Open(Call call)
        {
            fixed (bandolier_view* raw = &view)
            {
                int status = Native.bandolier_pin(call.Pool, raw);
                if (status != Native.BANDOLIER_OK)
                {
                    Volatile.Write(ref isTaken, 0);
                    Status.Succeeded(status);
                }
            }
            return this;
        }

        /// <summary>Whether the view finds an object live. The caller is inside its gate.</summary>
        internal bool Finds(ulong handle)
        {
            fixed (bandolier_view* raw = &view)
            {
                void* unused;
                return Status.Succeeded(Native.bandolier_view_get(raw, handle, &unused));
            }
        }

        /// <summary>Starts walks that share a pass. The caller is inside the view's gate.</summary>
        internal void Split(bandolier_iter* walks, int count)
        {
            fixed (bandolier_view* raw = &view)
            {
                Status.Succeeded(Native.bandolier_view_split(raw, walks, (nuint)count));
            }
        }

        /// <summary>For whoever has closed the view's gate, and is inside the pool's.</summary>
        internal void Close()
        {
            while (!Gate.IsEmpty)
            {
                Gate.Yield();
            }
            Unpin();
            Gate = Gate.Reopen();
            Volatile.Write(ref isTaken, 0);
        }

        /// <summary>For a pool that is going: closes the seat for good, unless a call is still using its view.</summary>
        internal bool TryFree()
        {
            Gate.TryClose();
            if (!Gate.IsEmpty)
            {
                return false;
            }
            Unpin();
            Gate.Recycle();
            return true;
        }

        private void Unpin()
        {
            fixed (bandolier_view* raw = &view)
            {
                // A seat with no view gives BANDOLIER_NOT_OPEN.
                _ = Native.bandolier_unpin(raw);
            }
        }
    }

    /// <summary>A stay inside a view's gate.</summary>
    internal readonly ref struct ViewCall
    {
        private readonly Gate gate;

        internal ViewCall(Gate gate) => this.gate = gate.TryEnter() ? gate : throw new ObjectDisposedException("View");

        public void Dispose() => gate.Leave();
    }
}
