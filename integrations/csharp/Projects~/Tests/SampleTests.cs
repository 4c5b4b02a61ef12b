using System;
using System.Linq;
using Bandolier.Samples;
using static Bandolier.Tests.Program;

namespace Bandolier.Tests
{
    internal static class SampleTests
    {
        public static void AFixedPoolFiresHalfOfTheShotsAtAnyFrameRate()
        {
            foreach (ulong rate in new ulong[] { 1, 7, 60, 144, 1000 })
            {
                Equal((100, 100, 20), FixedPool.Play(new Duration((1_000_000_000 + rate - 1) / rate)));
            }
        }

        public static void AGrowingPoolLevelsOffAtForty() =>
            Equal("(False, 40, 40, 20) (True, 80, 0, 40) (False, 80, 0, 40)", string.Join(" ", GrowingPool.Play()));

        public static void TheEnemyHasTwoChainsOfThoughtUntilItTurnsJustBeforeALedge()
        {
            int turns = 0;
            for (int seed = 0; seed < 20; seed++)
            {
                var log = PatrollingEnemy.Play(seed);
                var after = log.SkipWhile(entry => !entry.Turns).ToArray();
                Check(log.TakeWhile(entry => !entry.Turns).All(entry => entry.Invokes == 2) && after.All(entry => entry.Invokes == 1));
                foreach (var (last, next) in after.Zip(after.Skip(1), (last, next) => (last, next)))
                {
                    Duration gap = next.At - last.At;
                    Check(last.Turns ? !next.Turns && gap == 2f : gap <= 5f && (next.Turns || gap >= 2f));
                }
                foreach (var turn in after.Where(entry => entry.Turns))
                {
                    Check(PatrollingEnemy.Ledge - Math.Abs(turn.X) is > 0.17f and < 0.201f && turn.Direction == -Math.Sign(turn.X));
                    turns++;
                }
            }
            Check(turns > 20);
        }
    }
}
