#nullable enable
using System;
using System.Collections.Generic;

namespace Bandolier.Samples
{
    /// <summary>
    /// The platformer enemy that thinks with <c>Invoke</c>, and at a ledge turns round with <c>CancelInvoke</c>.
    /// As in Unity, invokes stack. This one both thinks and invokes a thought at the start, a common slip, and so has two
    /// chains of thought until its first turn cancels both.
    /// </summary>
    public static class PatrollingEnemy
    {
        /// <summary>The platform reaches this far to either side of 0.</summary>
        public const float Ledge = 5;

        private const float FixedStep = 0.02f, LookAhead = 0.2f;
        private const long Think = 1;

        /// <summary>Patrols for a minute. Returns each thought and turn, and how things stood afterwards.</summary>
        public static IReadOnlyList<(Duration At, bool Turns, float X, int Direction, long Invokes)> Play(int seed)
        {
            var random = new Random(seed);
            var log = new List<(Duration, bool, float, int, long)>();
            using var enemies = new Pool<Enemy>();
            Handle<Enemy> me = enemies.Spawn(default);

            void Note(bool turns, Enemy enemy) => log.Add((enemies.Now, turns, enemy.X, enemy.Direction, enemies.Stats.Timers));

            TimerHandler<Enemy> think = (ref Enemy enemy, Due<Enemy> due) =>
            {
                enemy.Direction = random.Next(-1, 2);
                enemies.Invoke(me, 2 + (3 * random.NextDouble()), Think);
                Note(turns: false, enemy);
            };

            // Awake(): Think(); Invoke("Think", 5f)
            enemies.Invoke(me, 0f, Think);
            enemies.Invoke(me, 5f, Think);

            while (enemies.Now < 60f)
            {
                enemies.Advance(FixedStep, think);

                // FixedUpdate()
                using View<Enemy> view = enemies.Pin();
                ref Enemy enemy = ref view.Get(me);
                enemy.X += enemy.Direction * FixedStep;
                if (Math.Abs(enemy.X + (enemy.Direction * LookAhead)) > Ledge)
                {
                    enemy.Direction = -enemy.Direction;
                    enemies.CancelInvoke(me);
                    enemies.Invoke(me, 2f, Think);
                    Note(turns: true, enemy);
                }
            }
            return log;
        }

        private struct Enemy
        {
            public float X;

            /// <summary>-1, 0 or 1, in units a second.</summary>
            public int Direction;
        }
    }
}
