#nullable enable
namespace Bandolier.Samples
{
    /// <summary>
    /// Unity's first pooling lesson: twenty bullets, and a gun that would like forty. It fires every 0.05 s and a
    /// bullet lives 2 s, so half of the shots are skipped, and no bullet is created after the start.
    /// </summary>
    public static class FixedPool
    {
        private const int PooledAmount = 20;
        private const long Fire = 1;

        /// <summary>Plays ten seconds in steps of <paramref name="frame"/>, which makes no difference to the result.</summary>
        public static (int Fired, int Skipped, int Created) Play(Duration frame)
        {
            int fired = 0, skipped = 0;
            using var bullets = new ManagedPool<Bullet>(
                createFunc: () => new Bullet(),
                actionOnGet: bullet => bullet.IsActive = true,
                actionOnRelease: bullet => bullet.IsActive = false,
                maxActive: PooledAmount);
            bullets.Prewarm(PooledAmount);

            using var guns = new Pool<float>();
            guns.InvokeRepeating(guns.Spawn(-4f), 0.05f, 0.05f, Fire);

            TimerHandler<float> fire = (ref float gunY, Due<float> due) =>
            {
                // Each pool has its own clock. This brings the bullets' to the very moment of the shot.
                bullets.Update(due.At - bullets.Now);
                bullets.Get(lifespan: 2f, out Bullet? bullet);
                if (bullet == null)
                {
                    skipped++;
                    return;
                }
                bullet.Y = gunY;
                fired++;
            };
            while (guns.Now < 10f)
            {
                guns.Advance(frame, fire);
                bullets.Update(guns.Now - bullets.Now);
            }
            return (fired, skipped, bullets.CountAll);
        }

        /// <summary>Stands for a GameObject.</summary>
        private sealed class Bullet
        {
            public bool IsActive { get; set; }

            public float Y { get; set; }
        }
    }
}
