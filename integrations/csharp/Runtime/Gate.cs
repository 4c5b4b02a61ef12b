#nullable enable
using System;
using System.Collections.Generic;
using System.Runtime.InteropServices;
using System.Threading;
using Unity.Burst;

namespace Bandolier
{
    /// <summary>
    /// Lets any copy of an unmanaged struct find out whether its pool or view is still open, and keep it so for a call.
    /// </summary>
    /// <remarks>
    /// A gate is the address of a word, and a generation. The word holds the present generation and the number of calls
    /// that are inside. Closing raises the generation, so no copy gets in again, and the owner frees what the gate guards
    /// once it is empty. Words are reused but never freed, so a stale copy can always read its own.
    /// No code of the user's runs inside a gate, and no thread enters one that it is in. So all waits are short.
    /// Under Burst a throw skips <c>finally</c>, so code that a job can reach leaves the gate before it checks a status.
    /// </remarks>
    internal readonly unsafe struct Gate
    {
        private const long Paused = 1 << 19, Inside = Paused - 1, NextGeneration = Paused << 1;

        /// <summary>It is a number, since Unity refuses a job that has a pointer among its fields.</summary>
        private readonly ulong address;
        private readonly long generation;

        private Gate(ulong address, long generation) => (this.address, this.generation) = (address, generation);

        internal bool IsOpen => address != 0 && IsMine(Volatile.Read(ref Word));

        internal bool IsEmpty => (Volatile.Read(ref Word) & Inside) == 0;

        private ref long Word => ref *(long*)address;

        internal static Gate Open()
        {
            ulong address = Words.Take();
            return new Gate(address, Volatile.Read(ref *(long*)address));
        }

        /// <summary>Gives up the processor for a moment.</summary>
        [BurstDiscard]
        internal static void Yield() => Thread.Yield();

        /// <summary>If it gives true, <see cref="Leave"/> must follow.</summary>
        internal bool TryEnter()
        {
            while (address != 0)
            {
                long word = Volatile.Read(ref Word);
                if (!IsMine(word))
                {
                    break;
                }
                if ((word & Paused) != 0)
                {
                    Yield();
                }
                else if (Interlocked.CompareExchange(ref Word, word + 1, word) == word)
                {
                    return true;
                }
            }
            return false;
        }

        internal void Leave() => Interlocked.Decrement(ref Word);

        /// <summary>Of all the copies that try, one gets true.</summary>
        internal bool TryClose()
        {
            while (address != 0)
            {
                long word = Volatile.Read(ref Word);
                if (!IsMine(word))
                {
                    break;
                }
                if (Interlocked.CompareExchange(ref Word, word + NextGeneration, word) == word)
                {
                    return true;
                }
            }
            return false;
        }

        /// <summary>For one caller at a time, who is inside: waits until it is alone, and keeps the others waiting.</summary>
        internal void Pause()
        {
            Interlocked.Add(ref Word, Paused);
            while ((Volatile.Read(ref Word) & Inside) > 1)
            {
                Yield();
            }
        }

        internal void Resume() => Interlocked.Add(ref Word, -Paused);

        /// <summary>For whoever has closed it, once it is empty: a new gate with the same word.</summary>
        internal Gate Reopen() => new(address, generation + NextGeneration);

        /// <summary>For whoever has closed it, once it is empty: gives the word up.</summary>
        internal void Recycle() => Words.Put(address);

        private bool IsMine(long word) => (word & -NextGeneration) == generation;

        /// <summary>
        /// The words are in pinned arrays of 8 KiB, which are never freed, since a finalizer or a job may read one at any time.
        /// They go with a domain that is unloaded. They outlast a load context of .NET, but do not keep it from unloading.
        /// </summary>
        private static class Words
        {
            /// <summary>Each has a cache line to itself.</summary>
            private const int Spacing = 8, PerArray = 128;

            private static readonly Stack<ulong> Free = new();

            internal static ulong Take()
            {
                lock (Free)
                {
                    if (Free.Count == 0)
                    {
                        IntPtr array = GCHandle.Alloc(new long[(PerArray * Spacing) + 1], GCHandleType.Pinned).AddrOfPinnedObject();
                        // A 32-bit runtime may align an array to only 4 bytes.
                        ulong first = ((ulong)(void*)array + 7) & ~7UL;
                        for (ulong i = 0; i < PerArray; i++)
                        {
                            Free.Push(first + (i * Spacing * sizeof(long)));
                        }
                    }
                    return Free.Pop();
                }
            }

            internal static void Put(ulong address)
            {
                lock (Free)
                {
                    Free.Push(address);
                }
            }
        }
    }
}
