using System;
using System.Collections.Generic;
using System.Diagnostics;
using System.Linq;
using System.Threading;
using static Bandolier.Tests.Program;

namespace Bandolier.Tests
{
    /// <summary>The live limit, and replacing the oldest object at it.</summary>
    internal static class LimitTests
    {
        public static void AnEndedObjectDoesNotCountEvenUnderAView()
        {
            using var pool = new Pool<int>(maxLive: 2);
            using View<int> view = pool.Pin();
            Handle<int> first = pool.Spawn(1);
            Equal(1, pool.SpawnBatch(new int[3]));
            Check(pool.Spawner.Spawn(2).IsNull && pool.Release(first) && !pool.Spawner.Spawn(2).IsNull);
        }

        public static void ASpawnOrABatchReplacesTheOldest()
        {
            using var pool = new Pool<int>(maxLive: 3, replaceOldest: true);
            var handles = new Handle<int>[100];
            Equal(100, pool.Spawner.SpawnBatch(Enumerable.Range(0, 100).ToArray(), default, handles));
            Check(!pool.Spawn(100).IsNull);
            using View<int> view = pool.Pin();
            Equal("98 99", string.Join(" ", handles.Where(pool.IsLive).Select(it => view.Get(it))));
            Equal(3, (int)pool.Stats.Live);
        }

        public static void AJobThatSetsTimersTakesNoRoomFromAGet()
        {
            using var pool = new ManagedPool<object>(() => new(), maxActive: 1);
            object latest = default(Handle<object>);
            Race(
                () =>
                {
                    Handle<object> handle = pool.Get(out _);
                    Volatile.Write(ref latest, handle);
                    Check(pool.Release(handle));
                    pool.Update(0f);
                },
                () => pool.Timers.ReleaseAfter((Handle<object>)Volatile.Read(ref latest), 100f));
        }

        public static void AReleaseOnAnotherThreadMakesRoomForOnlyOne()
        {
            using var pool = new ManagedPool<object>(() => new(), maxActive: 1);
            // With slots to spare, a Get need not take that of the released object.
            pool.SetGrowth(Growth.Step(64));
            object latest = default(Handle<object>);
            Race(
                () =>
                {
                    if (pool.Get(out _) is { IsNull: false } handle)
                    {
                        Volatile.Write(ref latest, handle);
                    }
                    Equal(1, pool.CountAll);
                },
                () => pool.Release((Handle<object>)Volatile.Read(ref latest)));
        }

        public static void AManagedPoolWithALimitCanStopGrowing()
        {
            using var pool = new ManagedPool<object>(() => new(), maxActive: 5);
            object? only = pool.Get();
            pool.SetGrowth(Growth.Off);
            Check(pool.Get() == null && pool.Release(only) && pool.Get() == only);
        }

        public static void AnExpiryHandlerThatGetsMakesOneObjectMore()
        {
            using var pool = new ManagedPool<object>(() => new(), maxActive: 1);
            pool.Get(1f, out _);
            pool.Update(9f, (_, _) => pool.Get(1f, out _));
            Equal((1, 2), (pool.CountActive, pool.CountAll));
        }

        public static void ReplacingNeedsALimit()
        {
            Throws<ArgumentException>(() => new Pool<int>(replaceOldest: true).Dispose());
            Throws<ArgumentException>(() => new Pool<int>(maxLive: -1).Dispose());
            Throws<ArgumentException>(() => new ManagedPool<object>(() => new(), replaceOldest: true).Dispose());
        }

        public static void AReplacedElementGetsItsCallbackAndIsReused()
        {
            var log = new List<string>();
            int made = 0;
            using var pool = new ManagedPool<string>(
                () => $"{made++}", it => log.Add("+" + it), it => log.Add("-" + it), maxActive: 2, replaceOldest: true);
            Handle<string> oldest = pool.Get(out _);
            pool.Invoke(oldest, 1f, 0);
            Handle<string> second = pool.Get(out _);
            pool.Get();
            Check(!pool.IsLive(oldest) && pool.IsLive(second));
            OnThreads(() => pool.Release(second));
            pool.Get();
            pool.Get();
            pool.Update(2f);
            Equal("+0 +1 -0 +0 -1 +1 -0 +0", string.Join(" ", log));
            Equal((2, 2), (pool.CountActive, (int)pool.Stats.Live));
        }

        public static void TheCallbackOfAReplacedElementMayGetOrThrow()
        {
            Action? onRelease = null;
            using var pool = new ManagedPool<object>(() => new(), null, _ => onRelease?.Invoke(), maxActive: 2, replaceOldest: true);
            pool.Get();
            pool.Get();
            var nested = new List<bool>();
            onRelease = () => nested.Add(pool.Get() != null);
            Check(pool.Get() != null);
            Equal(("False True", 2, 2), (string.Join(" ", nested), pool.CountActive, (int)pool.Stats.Live));

            onRelease = () => throw new FormatException();
            Throws<FormatException>(() => pool.Get());
            onRelease = null;
            Equal((1, 1), (pool.CountAll, (int)pool.Stats.Live));
            Check(pool.Get() != null && pool.CountActive == 2);
        }

        /// <summary>Repeats one action on this thread and one on another, for half a second.</summary>
        private static void Race(Action here, Action elsewhere)
        {
            var clock = Stopwatch.StartNew();
            void Repeat(Action action)
            {
                while (clock.ElapsedMilliseconds < 500)
                {
                    action();
                }
            }
            var other = new Thread(() => Repeat(elsewhere));
            other.Start();
            try
            {
                Repeat(here);
            }
            finally
            {
                other.Join();
            }
        }
    }
}
