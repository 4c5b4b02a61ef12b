#nullable enable
using System.Collections.Generic;

namespace Bandolier.Samples
{
    /// <summary>
    /// Unity's generic pooler, with its <c>willGrow</c> switch. It takes forty bullets to miss no shot. With the switch
    /// off the gun makes do with twenty. Switched on, the pool grows to forty, and keeps them when it is off again.
    /// </summary>
    public static class GrowingPool
    {
        private const float Frame = 0.016f;
        private const long Fire = 1;

        /// <summary>Plays four seconds each with the switch off, on, and off again.</summary>
        public static IEnumerable<(bool WillGrow, int Fired, int Skipped, long Bullets)> Play()
        {
            // Growth can be switched off only in a pool that has a limit, however generous.
            using var bullets = new Pool<Bullet>(prewarm: 20, max: 10_000);
            using var guns = new Pool<byte>();
            guns.InvokeRepeating(guns.Spawn(0), 0.05f, 0.05f, Fire);

            int shots = 0, skipped = 0;
            TimerHandler<byte> fire = (ref byte gun, Due<byte> due) =>
            {
                bullets.Advance(due.At - bullets.Now);
                shots++;
                skipped += bullets.Spawn(default, lifespan: 2f).IsNull ? 1 : 0;
            };
            foreach (bool willGrow in new[] { false, true, false })
            {
                bullets.SetGrowth(willGrow ? Growth.Step(1) : Growth.Off);
                (shots, skipped) = (0, 0);
                for (Duration end = guns.Now + 4f; guns.Now < end;)
                {
                    guns.Advance(Frame, fire);
                    bullets.Advance(guns.Now - bullets.Now);
                    Move(bullets);
                }
                yield return (willGrow, shots - skipped, skipped, bullets.Stats.Capacity);
            }
        }

        private static void Move(Pool<Bullet> bullets)
        {
            using View<Bullet> view = bullets.Pin();
            foreach (Run<Bullet> run in view.Runs())
            {
                foreach (ref Bullet bullet in run.Objects)
                {
                    bullet.Y += 5 * Frame;
                }
            }
        }

        private struct Bullet
        {
            public float Y;
        }
    }
}
