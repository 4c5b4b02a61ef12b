using System;
using System.Linq;
using static Bandolier.Tests.Program;

namespace Bandolier.Tests
{
    internal static class GarbageTests
    {
        public static void TheMeterSeesGarbage() => Check(SteadyBytes(() => GC.KeepAlive(new byte[100])) >= 100 * 100);

        public static void ASteadyFrameOfStructsMakesNone()
        {
            using var pool = new Pool<float>();
            var values = new float[100];
            var handles = new Handle<float>[100];
            var parts = new Part<float>[2];
            Equal(0, SteadyBytes(() =>
            {
                pool.SpawnBatch(values, handles: handles);
                pool.Invoke(pool.Spawn(1, lifespan: 0.5f), 0.1f, 1);
                using (View<float> view = pool.Pin(), other = pool.Pin())
                {
                    view.Split(parts);
                    other.Get(handles[0])++;
                    foreach (Run<float> run in parts[0])
                    {
                        pool.IsInvoking(run.HandleAt(0), 1);
                    }
                }
                pool.ReleaseBatch(handles);
                pool.Advance(0.016f, static (ref float value, Due<float> due) => value++);
                pool.Collect();
            }));
        }

        public static void ASteadyFrameOfManagedObjectsMakesNone()
        {
            using var pool = new ManagedPool<object>(() => new object(), _ => { }, _ => { });
            Equal(0, SteadyBytes(() =>
            {
                pool.Invoke(pool.Get(0.5f, out _), 0.1f, 1);
                pool.Release(pool.Get(out _));
                pool.Release(pool.Get());
                pool.Update(0.016f, static (_, _) => { });
            }));
        }

        /// <summary>
        /// The least that any of ten stretches of frames allocates. The first warms the pool up, and .NET itself
        /// allocates a few bytes in the one where it recompiles the hot methods.
        /// </summary>
        private static long SteadyBytes(Action frame) => Enumerable.Range(0, 10).Min(_ => BytesOfHundred(frame));

        private static long BytesOfHundred(Action frame)
        {
            long before = GC.GetAllocatedBytesForCurrentThread();
            for (int i = 0; i < 100; i++)
            {
                frame();
            }
            return GC.GetAllocatedBytesForCurrentThread() - before;
        }
    }
}
