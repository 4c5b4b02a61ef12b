#nullable enable
using System;
using System.Collections.Generic;
using System.Runtime.InteropServices;
using System.Threading;

namespace Bandolier
{
    /// <summary>Owns the objects of a pool of structs. A <see cref="PageTable"/> finds them.</summary>
    /// <remarks>
    /// A page is a managed array, which is pinned for as long as the table leads to it. So unmanaged code can reach it,
    /// and a span or a reference that is kept too long keeps the array, and never points to freed memory.
    /// </remarks>
    internal sealed unsafe class Pages
    {
        private readonly int objectSize;
        private readonly PageTable.Root* root;

        /// <summary>By the page's number. Its lock guards every change to the table.</summary>
        private readonly List<GCHandle> pins = new();

        /// <summary>The present directory, and those that it has outgrown, which a reader may still be in.</summary>
        private readonly List<IntPtr> directories = new();

        internal Pages(int objectSize)
        {
            this.objectSize = objectSize;
            root = (PageTable.Root*)Marshal.AllocHGlobal(sizeof(PageTable.Root));
            // A strong handle would keep this assembly's load context, and so any pool in a static field there. The
            // NativePool keeps this alive until its gates are empty, even while it awaits its finalizer.
            *root = new PageTable.Root { Owner = GCHandle.ToIntPtr(GCHandle.Alloc(this, GCHandleType.WeakTrackResurrection)) };
            GrowDirectory(1);
        }

        internal PageTable Table => new(root);

        /// <summary>No page has this number or a higher one.</summary>
        internal int Bound
        {
            get
            {
                lock (pins)
                {
                    return pins.Count;
                }
            }
        }

        private IntPtr* Directory => (IntPtr*)root->Directory;

        /// <summary>Makes sure that a page exists. The caller is inside the pool's gate.</summary>
        internal void Add(int number)
        {
            lock (pins)
            {
                if (number >= pins.Count)
                {
                    GrowDirectory((2 * number) + 1);
                }
                if (!pins[number].IsAllocated)
                {
                    var page = new long[PageTable.Length / sizeof(long) * ((long)objectSize + sizeof(uint))];
                    pins[number] = GCHandle.Alloc(page, GCHandleType.Pinned);
                    Volatile.Write(ref Directory[1 + number], pins[number].AddrOfPinnedObject());
                }
            }
        }

        /// <summary>
        /// Lets a page go if all its objects have been reclaimed, so that no view can reach one. The caller has paused the
        /// pool's gate, so no spawn is about to write there.
        /// </summary>
        internal void RemoveIfUnused(Call call, int number)
        {
            lock (pins)
            {
                if (!pins[number].IsAllocated)
                {
                    return;
                }
                for (int i = 0; i < PageTable.Length; i++)
                {
                    if (!IsFree(call, number, i))
                    {
                        return;
                    }
                }
                Volatile.Write(ref Directory[1 + number], IntPtr.Zero);
                pins[number].Free();
                pins[number] = default;
            }
        }

        /// <summary>How many places of a page have no object. One that has been let go has none.</summary>
        internal int CountFree(Call call, int number)
        {
            lock (pins)
            {
                int count = 0;
                for (int i = 0; i < PageTable.Length && pins[number].IsAllocated; i++)
                {
                    count += IsFree(call, number, i) ? 1 : 0;
                }
                return count;
            }
        }

        /// <summary>For a pool whose gates are all closed and empty.</summary>
        internal void Free()
        {
            foreach (GCHandle pin in pins)
            {
                if (pin.IsAllocated)
                {
                    pin.Free();
                }
            }
            directories.ForEach(Marshal.FreeHGlobal);
            GCHandle.FromIntPtr(root->Owner).Free();
            Marshal.FreeHGlobal((IntPtr)root);
        }

        private bool IsFree(Call call, int number, int offset) =>
            call.StateOf(Table.HandleAt((number * PageTable.Length) + offset)) == Native.BANDOLIER_STATE_GONE;

        private void GrowDirectory(int length)
        {
            directories.Add(Marshal.AllocHGlobal((1 + length) * sizeof(IntPtr)));
            var grown = (IntPtr*)directories[^1];
            pins.AddRange(new GCHandle[length - pins.Count]);
            grown[0] = (IntPtr)length;
            for (int number = 0; number < length; number++)
            {
                grown[1 + number] = pins[number].IsAllocated ? pins[number].AddrOfPinnedObject() : IntPtr.Zero;
            }
            Volatile.Write(ref root->Directory, (IntPtr)grown);
        }
    }
}
