using System;
using System.Collections.Generic;
using System.Linq;
using static Bandolier.Tests.Program;

namespace Bandolier.Tests
{
    /// <summary>A pass visits exactly the objects that were live when it began, and still are at their turn.</summary>
    internal static class PassTests
    {
        public static void RunsAreExact() => ReleaseAheadAndSpawn(gaps: true, (view, visit) => VisitRuns(view.Runs(), visit));

        public static void PartsAreExact() => ReleaseAheadAndSpawn(gaps: true, (view, visit) =>
        {
            var parts = new Part<int>[3];
            view.Split(parts);
            Array.ForEach(parts, part => VisitRuns(part, visit));
        });

        public static void EntriesAreExactEvenInsideARun() => ReleaseAheadAndSpawn(gaps: false, (view, visit) =>
        {
            foreach (Entry<int> entry in view.Entries())
            {
                Equal(entry.Value, view.Get(entry.Handle));
                visit(entry.Value);
            }
        });

        public static void EnemiesThatSplitAreKilledOnce()
        {
            foreach (int prewarm in new[] { 0, 1000 })
            {
                using var pool = new Pool<int>(prewarm);
                pool.SpawnBatch(new int[100]);
                using View<int> view = pool.Pin();
                for (int expected = 100; expected <= 400; expected *= 2)
                {
                    int kills = 0;
                    foreach (Run<int> run in view.Runs())
                    {
                        for (int i = 0; i < run.Objects.Length; i++, kills++)
                        {
                            Check(pool.Release(run.HandleAt(i)) && pool.SpawnBatch(new int[2]) == 2);
                        }
                    }
                    Equal(expected, kills);
                }
            }
        }

        private static void VisitRuns(Part<int> part, Action<int> visit)
        {
            foreach (Run<int> run in part)
            {
                Array.ForEach(run.Objects.ToArray(), visit);
            }
        }

        /// <summary>Each visit releases the next object, and spawns two.</summary>
        private static void ReleaseAheadAndSpawn(bool gaps, Action<View<int>, Action<int>> loop)
        {
            using var pool = new Pool<int>(prewarm: 8000);
            var handles = new Handle<int>[4000];
            pool.SpawnBatch(Enumerable.Range(0, 4000).ToArray(), handles: handles);
            int step = gaps ? 2 : 1;
            pool.ReleaseBatch(handles.Where((_, i) => i % step != 0).ToArray());
            pool.Collect();

            using View<int> view = pool.Pin();
            var visited = new List<int>();
            loop(view, number =>
            {
                visited.Add(number);
                Check(pool.Release(handles[number + step]) && !pool.Spawn(-1).IsNull && !pool.Spawn(-1).IsNull);
            });
            Check(visited.SequenceEqual(Enumerable.Range(0, 2000 / step).Select(i => 2 * step * i)));
        }
    }
}
