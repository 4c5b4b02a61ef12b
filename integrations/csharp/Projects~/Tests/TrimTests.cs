using System;
using System.Linq;
using System.Threading;
using static Bandolier.Tests.Program;

namespace Bandolier.Tests
{
    internal static class TrimTests
    {
        public static void TrimmingFreesWhatHasNoObjectLeft()
        {
            using var pool = new Pool<(long A, long B, long C, long D)>();
            var handles = new Handle<(long, long, long, long)>[200_000];
            pool.SpawnBatch(new (long, long, long, long)[200_000], handles: handles);
            using (var view = pool.Pin())
            {
                view.Get(handles[^1]).D = 7;
            }
            pool.ReleaseBatch(handles.AsSpan(..^1));
            long before = GC.GetTotalMemory(true);
            Equal(200_000 - 11, pool.Trim(keep: 10));
            Check(pool.Stats.Capacity == 11 && before - GC.GetTotalMemory(true) > 150_000 * 32);

            Equal(5000, pool.SpawnBatch(new (long, long, long, long)[5000]));
            using var later = pool.Pin();
            Check(later.Get(handles[^1]).D == 7 && !handles[..^1].Any(pool.IsLive));
        }

        public static void TrimmingFreesThePagesBelowTheSurvivors()
        {
            using var pool = new Pool<(long A, long B, long C, long D)>();
            var handles = new Handle<(long, long, long, long)>[204_800];
            pool.SpawnBatch(new (long, long, long, long)[handles.Length], handles: handles);
            pool.ReleaseBatch(handles.AsSpan(..102_400));
            long before = GC.GetTotalMemory(true);
            Equal(102_400, pool.Trim());
            Check(before - GC.GetTotalMemory(true) > 75_000 * 32);

            Equal(5000, pool.SpawnBatch(new (long, long, long, long)[5000]));
            Check(handles[102_400..].All(pool.IsLive));
        }

        public static void TrimmingLeavesThePagesOfTheFreeSlotsThatItKeeps()
        {
            using var pool = new Pool<(long A, long B, long C, long D)>(prewarm: 4096);
            var objects = new (long, long, long, long)[3072];
            Equal(1024, pool.SpawnBatch(objects.AsSpan(..1024)));
            Equal(0, pool.Trim(keep: 3072));
            long before = GC.GetAllocatedBytesForCurrentThread();
            Equal(3072, pool.SpawnBatch(objects));
            Check(GC.GetAllocatedBytesForCurrentThread() - before < 1024 * 32);
        }

        public static void AViewKeepsReleasedObjectsFromBeingTrimmed()
        {
            using var pool = new Pool<int>();
            var handles = new Handle<int>[5000];
            pool.SpawnBatch(new int[5000], handles: handles);
            pool.ReleaseBatch(handles.AsSpan(..^1));
            pool.ReleaseAfter(handles[^1], 1f);
            pool.Advance(1f, (ref int value, Due<int> _) => Equal(4999, pool.Trim() + value));
            Equal((1, 0L), (pool.Trim(), pool.Stats.Capacity));
        }

        public static void ASpanThatIsKeptTooLongStillHasItsMemory()
        {
            var pool = new Pool<long>();
            Handle<long> handle = pool.Spawn(7);
            Span<long> kept;
            using (View<long> view = pool.Pin())
            {
                kept = view.Find(handle);
            }
            pool.Release(handle);
            pool.Trim();
            pool.Dispose();
            for (int round = 0; round < 3; round++)
            {
                GC.Collect();
                long[][] others = Enumerable.Range(0, 200).Select(_ => new long[1536]).ToArray();
                Equal(7 + round, kept[0]++);
                Check(others.All(other => other.All(it => it == 0)));
            }
        }

        public static void TrimmingLosesNothingThatOtherThreadsSpawn()
        {
            using var pool = new Pool<int>();
            int working = 2;
            void Work()
            {
                try
                {
                    int[] values = Enumerable.Range(1, 3000).ToArray();
                    var handles = new Handle<int>[values.Length];
                    for (int round = 0; round < 20; round++)
                    {
                        pool.SpawnBatch(values, handles: handles);
                        using View<int> view = pool.Pin();
                        Check(handles.Select(handle => view.Get(handle)).SequenceEqual(values));
                        pool.ReleaseBatch(handles);
                    }
                }
                finally
                {
                    Interlocked.Decrement(ref working);
                }
            }
            OnThreads(Work, Work, () =>
            {
                while (Volatile.Read(ref working) > 0)
                {
                    pool.Trim();
                    Thread.Yield();
                }
            });
            pool.Trim();
            Equal(0, pool.Stats.Capacity);
        }
    }
}
