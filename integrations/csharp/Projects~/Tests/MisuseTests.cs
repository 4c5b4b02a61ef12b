using System;
using System.Threading;
using static Bandolier.Tests.Program;

namespace Bandolier.Tests
{
    internal static class MisuseTests
    {
        public static void BadArgumentsThrow()
        {
            Throws<ArgumentOutOfRangeException>(() => new Pool<int>(prewarm: -1).Dispose());
            Throws<ArgumentException>(() => new Pool<int>(prewarm: 2, max: 1).Dispose());
            Throws<ArgumentException>(() => new Pool<int>(growth: Growth.Off).Dispose());
            Throws<ArgumentException>(() => new Pool<int>(growth: Growth.Step(-1)).Dispose());
            Throws<ArgumentNullException>(() => new ManagedPool<object>(null!).Dispose());
            using var pool = new Pool<int>();
            using View<int> view = pool.Pin();
            Throws<ArgumentException>(() => pool.SetGrowth(Growth.Factor(1)));
            Throws<ArgumentException>(() => pool.InvokeRepeating(pool.Spawn(0), 1f, 0f, 0));
            Throws<ArgumentException>(() => pool.SpawnBatch(new int[2], lifespans: new Duration[1]));
            Throws<ArgumentException>(() => pool.SpawnBatch(new int[2], handles: new Handle<int>[1]));
            Throws<ArgumentException>(() => view.Split(default));
            Throws<ArgumentException>(() => view.Split(new Part<int>[257]));
            Throws<InvalidOperationException>(() => _ = view.Runs().GetEnumerator().Current);
            Throws<ArgumentOutOfRangeException>(() => pool.Trim(-1));
            Equal(0, pool.SpawnBatch(default) + pool.ReleaseBatch(default));
        }

        public static void ACopyOfAClosedViewThrowsAndClosesNoLaterOne()
        {
            using var pool = new Pool<int>();
            Handle<int> handle = pool.Spawn(1);
            View<int> view = pool.Pin(), copy = view;
            Part<int> part = view.Runs();
            view.Dispose();
            using View<int> later = pool.Pin();
            foreach (View<int> closed in new[] { view, copy, default })
            {
                closed.Dispose();
                Throws<ObjectDisposedException>(() => closed.Get(handle));
                Throws<ObjectDisposedException>(() => closed.Runs());
            }
            Throws<ObjectDisposedException>(() => part.GetEnumerator().MoveNext());
            Throws<ObjectDisposedException>(() => default(Part<int>).GetEnumerator().MoveNext());
            Check(pool.Release(handle) && pool.Collect() == 0);
        }

        public static void AllThatOutlivesItsPoolThrowsOrIsHarmless()
        {
            var pool = new Pool<int>();
            Handle<int> handle = pool.Spawn(7);
            View<int> view = pool.Pin();
            Part<int> part = view.Runs();
            RunEnumerator<int> runs = part.GetEnumerator();
            Check(runs.MoveNext());
            Run<int> run = runs.Current;
            pool.Dispose();

            Check(run.Objects[0]++ == 7 && run.HandleAt(0) == handle);
            foreach (Action use in new Action[]
            {
                () => pool.Trim(), () => pool.Spawn(0), () => pool.SpawnBatch(default), () => pool.Release(handle), () => pool.Pin(),
                () => pool.Advance(1f), () => pool.Invoke(handle, 1f, 0), () => _ = pool.Stats, () => view.Get(handle),
                () => part.GetEnumerator().MoveNext(),
            })
            {
                Throws<ObjectDisposedException>(use);
            }
            view.Dispose();
            view.Dispose();
            pool.Dispose();
        }

        public static void DisposingRacesWithEveryKindOfUse()
        {
            for (int round = 0; round < 100; round++)
            {
                var pool = new Pool<int>();
                View<int> shared = pool.Pin();
                int frames = 0, wait = round % 10;
                void Use()
                {
                    shared.Dispose();
                    Throws<ObjectDisposedException>(() =>
                    {
                        for (; ; Interlocked.Increment(ref frames))
                        {
                            pool.SpawnBatch(new int[100], new Duration[100]);
                            using View<int> view = pool.Pin();
                            foreach (Run<int> run in view.Runs())
                            {
                                run.Objects.Fill(1);
                            }
                            pool.Advance(1f, (ref int _, Due<int> _) => { });
                            pool.Trim();
                        }
                    });
                }
                OnThreads(Use, Use, () =>
                {
                    SpinWait.SpinUntil(() => Volatile.Read(ref frames) >= wait);
                    pool.Dispose();
                });
                Throws<ObjectDisposedException>(() => shared.Runs());
            }
        }
    }
}
