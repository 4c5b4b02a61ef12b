#nullable enable
using System;

namespace Bandolier
{
    /// <summary>
    /// A pass over a view, or one job's share of it. <c>foreach</c> gives its runs. It is unmanaged, so a job can hold
    /// it. Once its view or pool has been disposed of, the next step throws <see cref="ObjectDisposedException"/>.
    /// </summary>
    public readonly struct Part<T>
        where T : unmanaged
    {
        private readonly Gate view;
        private readonly PageTable pages;
        private readonly bandolier_iter walk;

        internal Part(Gate view, PageTable pages, in bandolier_iter walk)
        {
            this.view = view;
            this.pages = pages;
            this.walk = walk;
        }

        /// <summary>Starts at the first run.</summary>
        public RunEnumerator<T> GetEnumerator() => new(view, pages, walk);

        /// <summary>
        /// The objects one by one, for a loop that may release others than the one that it is at. It is slower than
        /// the runs, since each step is a native call.
        /// </summary>
        public EntryEnumerator<T> Entries() => new(GetEnumerator());
    }

    /// <summary>Walks the runs of a <see cref="Part{T}"/>.</summary>
    /// <remarks>It stays on one thread's stack, so nothing can tear the native walk inside it.</remarks>
    public unsafe ref struct RunEnumerator<T>
        where T : unmanaged
    {
        private readonly Gate view;
        private readonly PageTable pages;
        private bandolier_iter walk;
        private Run<T> current;

        internal RunEnumerator(Gate view, PageTable pages, in bandolier_iter walk)
        {
            this.view = view;
            this.pages = pages;
            this.walk = walk;
            current = default;
        }

        /// <summary>The run that <see cref="MoveNext"/> has found.</summary>
        public readonly Run<T> Current =>
            current.Objects.IsEmpty ? throw new InvalidOperationException("The enumerator is not at an object.") : current;

        /// <summary>Goes on to the next run, if there is one.</summary>
        public bool MoveNext()
        {
            bandolier_run run;
            nuint count;
            int status;
            fixed (bandolier_iter* raw = &walk)
            {
                using var call = new ViewCall(view);
                // A run that was fetched early could hold objects that the loop has released since.
                status = Native.bandolier_iter_runs(raw, &run, 1, &count);
                current = status == Native.BANDOLIER_OK ? pages.RunAt<T>((int)run.first_index, (int)run.count) : default;
            }
            return Status.Succeeded(status);
        }

        /// <summary>Goes on to a run of just the next object.</summary>
        internal bool MoveByOne()
        {
            ulong handle;
            int status;
            fixed (bandolier_iter* raw = &walk)
            {
                using var call = new ViewCall(view);
                status = Native.bandolier_iter_next(raw, &handle, null);
                current = status == Native.BANDOLIER_OK ? pages.RunAt<T>(new Handle<T>(handle).Index, 1) : default;
            }
            return Status.Succeeded(status);
        }
    }

    /// <summary>Walks the objects of a <see cref="Part{T}"/>, and skips each that has ended before its turn.</summary>
    public ref struct EntryEnumerator<T>
        where T : unmanaged
    {
        private RunEnumerator<T> runs;

        internal EntryEnumerator(RunEnumerator<T> runs) => this.runs = runs;

        /// <summary>The object that <see cref="MoveNext"/> has found.</summary>
        public readonly Entry<T> Current => new(runs.Current);

        /// <summary>Itself, for <c>foreach</c>.</summary>
        public readonly EntryEnumerator<T> GetEnumerator() => this;

        /// <summary>Goes on to the next object, if there is one.</summary>
        public bool MoveNext() => runs.MoveByOne();
    }
}
