#nullable enable
namespace Bandolier
{
    /// <summary>The runs of a view, or one job's share of them, for <c>foreach</c>. It may go to another thread.</summary>
    public readonly struct Part<T>
        where T : unmanaged
    {
        private readonly View<T> view;
        private readonly bandolier_iter walk;

        internal Part(View<T> view, in bandolier_iter walk)
        {
            this.view = view;
            this.walk = walk;
        }

        /// <summary>Starts at the first run.</summary>
        public RunEnumerator<T> GetEnumerator() => new(view, walk);
    }

    /// <summary>Walks a <see cref="Part{T}"/>. It fetches many runs with each native call.</summary>
    /// <remarks>It stays on one thread's stack, so nothing can tear the native walk inside it.</remarks>
    public unsafe ref struct RunEnumerator<T>
        where T : unmanaged
    {
        private const int Batch = 32;

        private readonly View<T> view;
        private bandolier_iter walk;
        private fixed int firsts[Batch];
        private fixed int counts[Batch];
        private int position, fetched;

        internal RunEnumerator(View<T> view, in bandolier_iter walk)
        {
            this = default;
            this.view = view;
            this.walk = walk;
        }

        /// <summary>The run that <see cref="MoveNext"/> has found.</summary>
        public Run<T> Current =>
            position < fetched ? new(view.Pool, firsts[position], counts[position]) : throw new System.InvalidOperationException();

        /// <summary>Goes on to the next run, if there is one.</summary>
        public bool MoveNext() => ++position < fetched || Fetch();

        private bool Fetch()
        {
            (position, fetched) = (0, 0);
            using NativePool.Call call = view.Pool.Enter();
            bandolier_run* runs = stackalloc bandolier_run[Batch];
            nuint count;
            fixed (bandolier_iter* raw = &walk)
            {
                Status.Succeeded(Native.bandolier_iter_runs(raw, runs, Batch, &count));
            }
            for (; fetched < (int)count; fetched++)
            {
                firsts[fetched] = (int)runs[fetched].first_index;
                counts[fetched] = (int)runs[fetched].count;
            }
            return fetched > 0;
        }
    }
}
