using System;
using System.Collections.Generic;
using System.Linq;
using System.Threading;
using static Bandolier.Tests.Program;

namespace Bandolier.Tests
{
    internal static class PoolTests
    {
        public static void HandlesGoStaleAndAViewHoldsSlotsBack()
        {
            using var pool = new Pool<long>(max: 2);
            Handle<long> first = pool.Spawn(1), second = pool.Spawn(2);
            Check(pool.Spawn(3).IsNull && first != second);
            using (View<long> view = pool.Pin())
            {
                ref long value = ref view.Get(first);
                Check(pool.Release(first) && !pool.Release(first) && !pool.IsLive(first));
                Check(pool.Spawn(3).IsNull && value == 1 && view.Find(first).IsEmpty);
                Throws<KeyNotFoundException>(() => view.Get(first));
                view.Find(second)[0]++;
            }
            Handle<long> third = pool.Spawn(4);
            using View<long> later = pool.Pin();
            Check(third.Index == first.Index && later.Find(first).IsEmpty);
            Equal((4L, 3L, 2L), (later.Get(third), later.Get(new Handle<long>(second.Bits)), pool.Stats.Exhausted));
            foreach (ulong bits in new[] { 0UL, 1UL, ulong.MaxValue, third.Bits + 5000, third.Bits | 1UL << 31 })
            {
                Check(later.Find(new Handle<long>(bits)).IsEmpty && pool.Invoke(new Handle<long>(bits), 1f, 0).IsNull);
                Check(!pool.CancelTimer(new TimerId(bits)));
            }
        }

        public static void PartsCoverEachLiveObjectOnceWithItsHandle()
        {
            using var pool = new Pool<int>();
            var handles = new Handle<int>[20_000];
            Equal(20_000, pool.SpawnBatch(Enumerable.Range(0, 20_000).ToArray(), handles: handles));
            Equal(2000, pool.ReleaseBatch(handles.Where((_, i) => i < 6000 && i % 3 == 0).ToArray()));

            using View<int> view = pool.Pin();
            var parts = new Part<int>[3];
            view.Split(parts);
            var visits = new int[handles.Length];
            void Visit(Part<int> part)
            {
                foreach (Run<int> run in part)
                {
                    for (int i = 0; i < run.Objects.Length; i++)
                    {
                        Equal(handles[run.Objects[i]], run.HandleAt(i));
                        Interlocked.Increment(ref visits[run.Objects[i]]);
                    }
                }
            }
            OnThreads(() => Visit(parts[0]), () => Visit(parts[1]), () => Visit(parts[2]), () => Visit(view.Runs()));
            Check(visits.SequenceEqual(handles.Select(handle => pool.IsLive(handle) ? 2 : 0)));
            Equal(18_000, pool.ReleaseAll());
        }

        public static void ABatchStopsAtTheLimit()
        {
            foreach (int max in new[] { 1, 64, 100, 128, 200 })
            {
                using var pool = new Pool<int>(max: max);
                Duration[] lifespans = Enumerable.Range(1, 200).Select(seconds => (Duration)seconds).ToArray();
                var handles = new Handle<int>[200];
                Equal(max, pool.SpawnBatch(new int[200], lifespans, handles));
                Equal(max, pool.LifespanLeft(handles[max - 1])?.Seconds);
                Check(handles.Skip(max).All(handle => handle.IsNull));
                pool.Advance(max);
                Equal(max, pool.Collect());
            }
        }

        public static void TimersAreExactHoweverTimeIsCut()
        {
            foreach (double frame in new[] { 0.001, 0.0167, 10 })
            {
                using var pool = new Pool<int>(max: 2);
                Handle<int> gun = pool.Spawn(7, lifespan: 3.5f);
                pool.InvokeRepeating(gun, 1f, 1f, -1);
                TimerId doomed = pool.Invoke(gun, 1f, 2);
                var log = new List<string>();
                while (pool.Now < 10f)
                {
                    pool.Advance(frame, (ref int value, Due<int> due) =>
                    {
                        Equal(due.At, pool.Now);
                        log.Add($"{due.At.Nanoseconds / 1_000_000}:{value}:{(due.IsExpiry ? "end" : due.Event)}");
                        pool.CancelTimer(doomed);
                        // There is room only because the last shot, which expired in this same frame, is reused.
                        Check(due.IsExpiry || !pool.Spawn(++value, lifespan: 0.25f).IsNull);
                    });
                }
                Equal("1000:7:-1 1250:8:end 2000:8:-1 2250:9:end 3000:9:-1 3250:10:end 3500:10:end", string.Join(" ", log));
            }
        }

        public static void TimersCanBeAskedAboutPausedAndCancelled()
        {
            using var pool = new Pool<int>();
            Handle<int> it = pool.Spawn(0);
            Check(pool.LifespanLeft(it) == null && pool.ReleaseAfter(it, 1f) && pool.CancelRelease(it) && !pool.CancelRelease(it));
            TimerId timer = pool.InvokeCoalescing(it, 1f, 1f, 5);
            pool.Invoke(it, 100f, 6);
            Check(pool.PauseTimer(timer) && !pool.PauseTimer(timer) && pool.RestartTimer(timer, 2f));
            pool.Advance(10f);
            Check(pool.TimeLeft(timer) == 2f && pool.ResumeTimer(timer));
            int calls = 0;
            pool.Advance(10f, (ref int _, Due<int> due) => calls += due.Timer == timer ? 1 : 100);
            Check(calls == 1 && pool.IsInvoking(it, 5) && !pool.IsInvoking(it, 0));
            Check(pool.CancelInvoke(it, 5) == 1 && pool.IsInvoking(it) && pool.CancelInvoke(it) == 1 && pool.TimeLeft(timer) == null);
        }

        public static void AHandlerThatThrowsLosesNoOtherTimerAndNoTime()
        {
            var pool = new Pool<int>();
            for (int i = 1; i <= 3; i++)
            {
                pool.Spawn(i, lifespan: i);
            }
            int sum = 0;
            Throws<FormatException>(() => pool.Advance(5f, (ref int value, Due<int> _) =>
                throw ((sum += value) == 1 ? new FormatException() : new TimeoutException())));
            Equal((6, (Duration)5f, 3), (sum, pool.Now, pool.Collect()));
            pool.Spawn(0, lifespan: 0f);
            Throws<InvalidOperationException>(() => pool.Advance(1f, (ref int _, Due<int> _) => pool.Advance(1f)));

            pool.InvokeRepeating(pool.Spawn(1), 1f, 1f, 0);
            pool.Advance(5f, (ref int value, Due<int> _) =>
            {
                pool.Dispose();
                sum += value;
            });
            Equal(7, sum);
        }

        public static void AnInvokeWithNoHandlerThrowsAfterTheAdvance()
        {
            using var pool = new Pool<int>();
            pool.Invoke(pool.Spawn(0, lifespan: 2f), 1f, 0);
            pool.Advance(0.5f);
            Throws<InvalidOperationException>(() => pool.Advance(2.5f));
            Equal(((Duration)3f, 0L), (pool.Now, pool.Stats.Live));
        }

        public static void ThreadsSpawnReleaseAndSetTimersWhileAnotherAdvances()
        {
            using var pool = new Pool<(int Value, int Negated)>();
            int released = 0, expired = 0, working = 3;
            void Work()
            {
                for (int i = 0; i < 20_000; i++)
                {
                    var handle = pool.Spawn((i, -i), lifespan: i % 5 * 0.001);
                    pool.Invoke(handle, 0.0005, i);
                    Interlocked.Add(ref released, i % 2 == 0 && pool.Release(handle) ? 1 : 0);
                }
                Interlocked.Decrement(ref working);
            }
            void Advance()
            {
                while (Volatile.Read(ref working) > 0 || pool.Stats.Live > 0)
                {
                    pool.Advance(0.001, (ref (int Value, int Negated) it, Due<(int, int)> due) =>
                    {
                        Check(it.Value == -it.Negated && (due.IsExpiry || due.Event == it.Value));
                        expired += due.IsExpiry ? 1 : 0;
                    });
                }
            }
            OnThreads(Work, Work, Work, Advance, Advance);
            Equal(60_000, released + expired);
        }

        public static void ALifespanOfWholeFramesTakesThatMany()
        {
            static ulong Frames(Duration lifespan, Duration step) => (lifespan.Nanoseconds + step.Nanoseconds - 1) / step.Nanoseconds;
            for (int hz = 1; hz <= 1000; hz++)
            {
                Equal((ulong)((1_000_000_000 + hz - 1) / hz), ((Duration)(1f / hz)).Nanoseconds);
                foreach (int frames in new[] { 2, 3, 4, 7, hz, 3 * hz })
                {
                    Equal((ulong)frames, Frames((float)frames / hz, 1f / hz));
                    Equal((ulong)frames, Frames((double)frames / hz, 1.0 / hz));
                }
            }
            foreach (int hz in new[] { 30, 60, 90, 120, 144 })
            {
                using var pool = new Pool<int>();
                for (int second = 0; second < 3; second++)
                {
                    int frames = 0;
                    for (Handle<int> it = pool.Spawn(0, lifespan: 1f); pool.IsLive(it); frames++)
                    {
                        pool.Advance(1f / hz);
                    }
                    Equal(hz, frames);
                }
            }
        }

        public static void SecondsConvertWithoutDriftOrOverflow()
        {
            Equal(50_000_000UL, ((Duration)0.05f).Nanoseconds);
            Equal((16_700_000UL, 0UL), (((Duration)0.0167f).Nanoseconds, ((Duration)float.Epsilon).Nanoseconds));
            Equal(16_666_667UL, ((Duration)(1.0 / 60)).Nanoseconds);
            Equal(100UL, ((Duration)TimeSpan.FromTicks(1)).Nanoseconds);
            Check(Duration.Zero == -1f && Duration.Zero == TimeSpan.MinValue && (Duration)1f - 2f == Duration.Zero);
            Check(Duration.Never == float.PositiveInfinity && Duration.Never == 1e11f && Duration.Never == TimeSpan.MaxValue);
            Equal(Duration.Never, Duration.Never + 1f);
            Throws<ArgumentException>(() => Duration.FromSeconds(float.NaN));
        }
    }
}
