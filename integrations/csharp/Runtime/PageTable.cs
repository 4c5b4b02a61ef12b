#nullable enable
using System;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Threading;
using Unity.Burst;

namespace Bandolier
{
    /// <summary>
    /// Finds the objects of a pool of structs, through unmanaged memory alone. It may be used only inside the gate of
    /// the pool or of one of its views.
    /// </summary>
    /// <remarks>
    /// A page has the upper half of each slot's last handle, and then the objects. Both are written before an object is
    /// published, which orders that for whoever finds it live.
    /// </remarks>
    internal readonly unsafe struct PageTable
    {
        /// <summary>The slots in a page. No native run crosses a multiple of it.</summary>
        internal const int Length = 1024;

        private readonly ulong root;

        internal PageTable(Root* root) => this.root = (ulong)root;

        /// <summary>Stores a leased slot's object. It fails only under Burst, which cannot add a page.</summary>
        /// <remarks>Unless it is inlined, a whole frame of single spawns takes a third longer on .NET 8.</remarks>
        [MethodImpl(MethodImplOptions.AggressiveInlining)]
        internal bool TryWrite<T>(Handle<T> handle, T* value)
            where T : unmanaged
        {
            uint* page = PageOf(handle.Index);
            if (page == null)
            {
                AddPageOf(handle.Index);
                page = PageOf(handle.Index);
                if (page == null)
                {
                    return false;
                }
            }
            uint offset = (uint)handle.Index % Length;
            page[offset] = (uint)(handle.Bits >> 32);
            ((T*)(page + Length))[offset] = *value;
            return true;
        }

        /// <summary>For slots that have been found live under the view whose gate the caller is in.</summary>
        internal Run<T> RunAt<T>(int first, int count)
            where T : unmanaged
        {
            uint* page = PageOf(first);
            uint offset = (uint)first % Length;
            return new Run<T>(first, new Span<uint>(page + offset, count), new Span<T>((T*)(page + Length) + offset, count));
        }

        /// <summary>The last handle of a slot whose page exists.</summary>
        internal ulong HandleAt(int index) => ((ulong)PageOf(index)[index % Length] << 32) | (uint)index;

        private uint* PageOf(int index)
        {
            var directory = (IntPtr*)Volatile.Read(ref ((Root*)root)->Directory);
            uint number = (uint)index / Length;
            return number < (ulong)directory[0] ? (uint*)Volatile.Read(ref directory[1 + number]) : null;
        }

        [BurstDiscard]
        private void AddPageOf(int index) => ((Pages)GCHandle.FromIntPtr(((Root*)root)->Owner).Target).Add(index / Length);

        internal struct Root
        {
            /// <summary>An array of its length, and then the address of each page or zero.</summary>
            internal IntPtr Directory;

            /// <summary>A weak <see cref="GCHandle"/> of the <see cref="Pages"/>.</summary>
            internal IntPtr Owner;
        }
    }
}
