using System;
using static Bandolier.Tests.Program;

namespace Bandolier.Tests
{
    /// <summary>An object's own time, and steps of whole frames.</summary>
    internal static class TimeScaleTests
    {
        public static void ALifespanCountsInItsObjectsTime()
        {
            using var pool = new Pool<int>();
            Handle<int> slow = pool.Spawn(0, 1f), stunned = pool.Spawn(0, 1f);
            Equal(1f, pool.TimeScale(slow));
            Check(pool.SetTimeScale(slow, 0.5f) && pool.Timers.SetTimeScaleFor(stunned, 0, 0.25f));
            Equal((0.5f, 0f), (pool.Timers.TimeScale(slow), pool.TimeScale(stunned)));
            for (int frame = 0; frame < 144; frame++)
            {
                pool.Advance(pool.UntilFrame(144));
            }
            Equal<Duration>(1f, pool.Now);
            Equal<Duration?>(0.5f, pool.LifespanLeft(slow));
            Equal<Duration?>(0.25f, pool.LifespanLeft(stunned));
            Equal(1f, pool.TimeScale(stunned));
        }

        public static void AnElementsInvokesDoToo()
        {
            using var pool = new ManagedPool<object>(() => new());
            Handle<object> hasty = pool.Get(out _);
            pool.InvokeRepeating(hasty, 0.1f, 0.1f, 0);
            Check(pool.SetTimeScaleFor(hasty, 2, 0.5f));
            int shots = 0;
            pool.Update(pool.UntilFrame(1), (_, _) => shots++);
            Equal(15, shots);
        }

        public static void AStaleHandleMissesAndABadNumberThrows()
        {
            using var pool = new Pool<int>();
            Handle<int> live = pool.Spawn(0), stale = pool.Spawn(0);
            pool.Release(stale);
            Check(!pool.SetTimeScale(stale, 2) && !pool.SetTimeScaleFor(default, 2, 1f) && pool.TimeScale(stale) == null);
            Throws<ArgumentException>(() => pool.SetTimeScale(live, -1));
            Throws<ArgumentException>(() => pool.SetTimeScaleFor(live, float.NaN, 1f));
            Throws<ArgumentException>(() => pool.UntilFrame(0));
            Throws<ArgumentException>(() => pool.UntilFrame(-60));
        }
    }
}
