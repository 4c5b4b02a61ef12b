using System;

namespace Bandolier.Benchmark
{
    internal interface IScene
    {
        /// <summary>Plays the frame that goes from one time to the next. All three arguments are in milliseconds.</summary>
        void Play(int[] lifespans, int now, int next);

        long TotalMoves();
    }

    /// <summary>32 bytes. Each move adds exactly 1 to X, so that the contenders can be compared exactly.</summary>
    internal struct Bullet
    {
        internal float X, Y, Z, SpeedX, SpeedY, SpeedZ;
        internal int Age, Id;

        internal static Bullet Fired(int id) => new() { SpeedX = 64, SpeedY = 32, SpeedZ = -16, Age = 0, Id = id };

        internal void Fly()
        {
            X += SpeedX * (1f / 64);
            Y += SpeedY * (1f / 64);
            Z += SpeedZ * (1f / 64);
        }
    }

    /// <summary>One pass both moves and removes. It has no handles, and no timers that could be changed.</summary>
    internal sealed class Packed : IScene
    {
        private (Bullet Bullet, int Deadline)[] bullets = new (Bullet, int)[1];
        private int count;

        public void Play(int[] lifespans, int now, int next)
        {
            foreach (int life in lifespans)
            {
                if (count == bullets.Length)
                {
                    Array.Resize(ref bullets, 2 * count);
                }
                bullets[count++] = (Bullet.Fired(life), now + life);
            }
            (Bullet Bullet, int Deadline)[] all = bullets;
            int left = count;
            for (int i = 0; i < left;)
            {
                ref (Bullet Bullet, int Deadline) it = ref all[i];
                if (it.Deadline <= next)
                {
                    it = all[--left];
                }
                else
                {
                    it.Bullet.Fly();
                    i++;
                }
            }
            count = left;
        }

        public long TotalMoves()
        {
            long total = 0;
            for (int i = 0; i < count; i++)
            {
                total += (long)bullets[i].Bullet.X;
            }
            return total;
        }
    }

    internal class Pooled : IScene
    {
        internal Pooled(Pool<Bullet> pool) => Pool = pool;

        protected Pool<Bullet> Pool { get; }

        public void Play(int[] lifespans, int now, int next)
        {
            SpawnAll(lifespans);
            using (View<Bullet> view = Pool.Pin())
            {
                foreach (Run<Bullet> run in view.Runs())
                {
                    foreach (ref Bullet bullet in run.Objects)
                    {
                        bullet.Fly();
                    }
                }
            }
            Pool.Advance((next - now) / 1000.0);
            Pool.Collect();
        }

        public long TotalMoves()
        {
            long total = 0;
            using View<Bullet> view = Pool.Pin();
            foreach (Run<Bullet> run in view.Runs())
            {
                foreach (Bullet bullet in run.Objects)
                {
                    total += (long)bullet.X;
                }
            }
            return total;
        }

        protected virtual void SpawnAll(int[] lifespans)
        {
            foreach (int life in lifespans)
            {
                Pool.Spawn(Bullet.Fired(life), life / 1000.0);
            }
        }
    }

    internal sealed class Batched : Pooled
    {
        private readonly Bullet[] values;
        private readonly Duration[] times;

        internal Batched(Pool<Bullet> pool, int volley)
            : base(pool) => (values, times) = (new Bullet[volley], new Duration[volley]);

        protected override void SpawnAll(int[] lifespans)
        {
            for (int i = 0; i < lifespans.Length; i++)
            {
                values[i] = Bullet.Fired(lifespans[i]);
                times[i] = lifespans[i] / 1000.0;
            }
            Pool.SpawnBatch(values, times);
        }
    }
}
