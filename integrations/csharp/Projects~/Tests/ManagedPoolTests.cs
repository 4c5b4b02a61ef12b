using System;
using System.Collections.Concurrent;
using System.Collections.Generic;
using System.Linq;
using System.Threading;
using static Bandolier.Tests.Program;

namespace Bandolier.Tests
{
    internal static class ManagedPoolTests
    {
        public static void CallbacksGoAsInUnity()
        {
            var rig = new Rig(maxSize: 1);
            Handle<string> a = rig.Pool.Get(out string? first), b = rig.Pool.Get(out _), c = rig.Pool.Get(out _);
            rig.Expect("create 0, get 0, create 1, get 1, create 2, get 2");
            Check(rig.Pool.TryFind(a, out string? found) && found == first);
            Check(rig.Pool.Release(a) && rig.Pool.Release(b) && !rig.Pool.Release(a) && !rig.Pool.TryFind(a, out _));
            rig.Expect("release 0, release 1, destroy 1");
            Equal((2, 1, 1), (rig.Pool.CountAll, rig.Pool.CountActive, rig.Pool.CountInactive));

            rig.Pool.Get(lifespan: 2f, out _);
            rig.Pool.Invoke(c, 1f, 9);
            rig.Pool.Update(3f, (target, due) => rig.Note(due.IsExpiry ? "expire" : $"event{due.Event}", target));
            rig.Pool.Clear();
            rig.Pool.Prewarm(5);
            rig.Expect("get 0, event9 2, expire 0, release 0, destroy 0, create 3");
            rig.Pool.Dispose();
            rig.Expect("release 2, destroy 2, destroy 3");
            rig.Pool.Dispose();
            OnThreads(rig.Pool.Dispose);
            rig.Expect("");
            Throws<ObjectDisposedException>(() => rig.Pool.Get(out _));
        }

        public static void OtherThreadsOnlyReleaseAndSetTimers()
        {
            Rig rig = null!;
            OnThreads(() => rig = new Rig(maxActive: 2));
            Handle<string> a = rig.Pool.Get(out _), b = rig.Pool.Get(out _);
            Check(rig.Pool.Get(out string? none).IsNull && none == null);
            rig.Expect("create 0, get 0, create 1, get 1");
            OnThreads(() =>
            {
                Check(rig.Pool.Release(a) && rig.Pool.ReleaseAfter(b, 1f));
                Throws<InvalidOperationException>(() => rig.Pool.Get(out _));
                Throws<InvalidOperationException>(() => rig.Pool.Update(1f));
                Throws<InvalidOperationException>(rig.Pool.Dispose);
            });
            rig.Expect("");
            Handle<string> c = rig.Pool.Get(out _);
            rig.Expect("release 0, get 0");
            OnThreads(() => rig.Pool.Release(c));
            rig.Pool.Update(1f);
            rig.Expect("release 1, release 0");
            rig.Pool.Dispose();
        }

        public static void AnObjectWhoseCallbackThrowsIsDestroyedAndItsSlotIsKept()
        {
            var rig = new Rig(maxActive: 1) { Broken = "create" };
            Throws<FormatException>(() => rig.Pool.Get(out _));
            rig.Broken = "get";
            Throws<FormatException>(() => rig.Pool.Get(out _));
            rig.Broken = "release";
            Throws<FormatException>(() => rig.Pool.Release(rig.Pool.Get(out _)));
            rig.Expect("create 0, create 1, get 1, destroy 1, create 2, get 2, release 2, destroy 2");

            rig.Broken = "";
            rig.Pool.Get(1f, out _);
            Throws<InvalidOperationException>(() => rig.Pool.Update(2f, (_, _) => rig.Pool.Update(1f)));
            rig.Pool.Get(0f, out _);
            Throws<FormatException>(() => rig.Pool.Update(1f, (_, _) => throw new FormatException()));
            Equal((Duration)3f, rig.Pool.Now);
            rig.Expect("create 3, get 3, release 3, get 3, release 3");
            rig.Pool.Dispose();

            rig = new Rig { Broken = "destroy" };
            rig.Pool.Get(out _);
            rig.Pool.Prewarm(2);
            Throws<FormatException>(rig.Pool.Dispose);
            rig.Pool.Dispose();
            rig.Expect("create 0, get 0, create 1, release 0, destroy 0, destroy 1");
        }

        public static void AHandlerMayReleaseItsObjectAndTakeTheSlotOfAnExpiredOne()
        {
            var rig = new Rig(maxActive: 1);
            rig.Pool.Get(1f, out _);
            rig.Pool.Update(5f, (target, due) =>
                Check(due.IsExpiry ? !rig.Pool.Invoke(rig.Pool.Get(out _), 1f, 0).IsNull : rig.Pool.Release(due.Handle)));
            rig.Expect("create 0, get 0, create 1, get 1, release 0, release 1");
            rig.Pool.Dispose();
        }

        public static void AnUpdateIsCompletedWhateverThrows()
        {
            var rig = new Rig { Broken = "release" };
            rig.Pool.Get(1f, out _);
            rig.Pool.Get(2f, out _);
            Handle<string> a = rig.Pool.Get(out _), b = rig.Pool.Get(out _);
            OnThreads(() => Check(rig.Pool.Release(a) && rig.Pool.Release(b)));
            rig.Expect("create 0, get 0, create 1, get 1, create 2, get 2, create 3, get 3");
            Throws<TimeoutException>(() => rig.Pool.Update(3f, (_, _) => throw new TimeoutException()));
            rig.Expect("release 0, destroy 0, release 1, destroy 1, release 2, destroy 2, release 3, destroy 3");
            Equal(((Duration)3f, 0), (rig.Pool.Now, rig.Pool.CountAll));

            rig.Pool.Prewarm(2);
            rig.Broken = "destroy";
            Throws<FormatException>(rig.Pool.Clear);
            rig.Expect("create 4, create 5, destroy 5, destroy 4");
            rig.Pool.Dispose();
        }

        public static void AnInvokeThatAlwaysThrowsDoesNotSlowTheClock()
        {
            using var pool = new ManagedPool<object>(() => new object());
            pool.InvokeRepeating(pool.Get(out _), 0.01f, 0.01f, 0);
            int calls = 0;
            for (int frame = 0; frame < 100; frame++)
            {
                Throws<FormatException>(() => pool.Update(0.02f, (_, _) => throw (calls++ % 2 == 0 ? new FormatException() : new TimeoutException())));
            }
            Equal(((Duration)2f, 200), (pool.Now, calls));
        }

        public static void AnInvokeWithNoHandlerThrowsAndPrewarmingKeepsToTheLimit()
        {
            using var pool = new ManagedPool<object>(() => new object(), maxActive: 5);
            pool.Invoke(pool.Get(2f, out _), 1f, 0);
            pool.Prewarm(50);
            Equal(5, pool.CountAll);
            pool.Update(0.5f);
            Throws<InvalidOperationException>(() => pool.Update(2.5f));
            Equal(((Duration)3f, 0), (pool.Now, pool.CountActive));
        }

        public static void CallbacksMayCallAPoolThatIsBeingDisposedOf()
        {
            ManagedPool<object> pool = null!;
            var handles = new List<Handle<object>>();
            int released = 0, destroyed = 0;
            pool = new ManagedPool<object>(
                () => new object(),
                it => handles.Add(pool.HandleOf(it)),
                it =>
                {
                    released++;
                    Equal(0, pool.CancelInvoke(handles[0]));
                    pool.Release(handles[2]);
                    pool.Prewarm(9);
                    pool.Dispose();
                    Check(pool.Get() == null && !pool.Release(it));
                },
                _ => destroyed += pool.CountActive == 0 ? 1 : 100);
            for (int i = 0; i < 3; i++)
            {
                pool.InvokeRepeating(pool.Get(out _), 1f, 1f, 0);
            }
            pool.Dispose();
            Equal((3, 3), (released, destroyed));
        }

        public static void AHandlerMayDisposeOfItsPool()
        {
            var rig = new Rig();
            rig.Pool.InvokeRepeating(rig.Pool.Get(out _), 1f, 1f, 0);
            rig.Pool.Update(5f, (target, _) =>
            {
                rig.Pool.Dispose();
                rig.Note("handled", target);
            });
            rig.Expect("create 0, get 0, handled 0, release 0, destroy 0");
            Throws<ObjectDisposedException>(() => rig.Pool.Update(1f));
        }

        public static void AnElementIsKnownByIdentityOnAnyThread()
        {
            // Tuples with the same items are equal.
            using var pool = new ManagedPool<object>(() => Tuple.Create(0));
            Handle<object> first = pool.Get(out object? a), second = pool.Get(out object? b);
            Check(pool.HandleOf(a) == first && pool.HandleOf(b) == second && pool.HandleOf(Tuple.Create(0)).IsNull);
            Check(!pool.Release(Tuple.Create(0)) && !pool.Release(null));
            OnThreads(() => Check(pool.Release(b) && !pool.Release(b)));
            Check(pool.IsLive(first) && pool.Release(first) && !pool.Release(a) && pool.HandleOf(a).IsNull);
            Check(ReferenceEquals(pool.Get(), b) && pool.HandleOf(b) != second && pool.IsLive(pool.HandleOf(b)));
        }

        public static void AnObjectMayReleaseItselfAsItIsGot()
        {
            ManagedPool<object> pool = null!;
            using (pool = new ManagedPool<object>(() => new object(), it => Check(pool.Release(it))))
            {
                Check(!pool.IsLive(pool.Get(out _)));
                Equal((0, 1), (pool.CountActive, pool.CountInactive));
            }
        }

        public static void EachUseEndsOnceWhileWorkersRaceWithExpiriesAndReuse()
        {
            var inUse = new HashSet<object>();
            Thread main = Thread.CurrentThread;
            using var pool = new ManagedPool<object>(
                () => new object(),
                it => Check(inUse.Add(it)),
                it => Check(inUse.Remove(it) && Thread.CurrentThread == main),
                maxActive: 16);
            using var work = new BlockingCollection<Handle<object>>();
            Thread[] workers = Enumerable.Range(0, 2).Select(_ => new Thread(() =>
            {
                foreach (Handle<object> handle in work.GetConsumingEnumerable())
                {
                    pool.Release(handle);
                }
            })).ToArray();
            Array.ForEach(workers, worker => worker.Start());
            for (int i = 0; i < 50_000; i++)
            {
                work.Add(pool.Get(i % 3, out _));
                if (i % 8 == 0)
                {
                    pool.Update(1f);
                }
            }
            work.CompleteAdding();
            Array.ForEach(workers, worker => worker.Join());
            pool.Update(0f);
            Check(inUse.Count == 0 && pool.CountActive == 0 && pool.CountAll > 0);
        }

        /// <summary>A pool of numbered objects, whose callbacks are logged. The one that is named in Broken then throws.</summary>
        private sealed class Rig
        {
            private readonly List<string> log = new();
            private readonly Stack<string> names = new(Enumerable.Range(0, 9).Reverse().Select(number => $"{number}"));

            internal Rig(int maxSize = 9, int maxActive = 0) => Pool = new ManagedPool<string>(
                () => Note("create", names.Pop()), it => Note("get", it), it => Note("release", it), it => Note("destroy", it), maxSize, maxActive);

            internal ManagedPool<string> Pool { get; }

            internal string Broken { get; set; } = "";

            internal string Note(string what, string target)
            {
                log.Add($"{what} {target}");
                return what == Broken ? throw new FormatException() : target;
            }

            internal void Expect(string expected)
            {
                Equal(expected, string.Join(", ", log));
                log.Clear();
            }
        }
    }
}
