using System;
using System.Collections.Generic;
using System.Diagnostics;
using System.Globalization;
using System.Linq;

namespace Bandolier.Benchmark
{
    /// <summary>
    /// A 60 Hz frame with about 100,000 live bullets, or as many as the argument says: spawn a volley that lives for 1 to
    /// 3 s, move every bullet, and remove the expired. It prints the rows of a Markdown table: the median frame of each
    /// contender over rounds that take turns, and its ratio to the array in the same round.
    /// </summary>
    internal static class Program
    {
        private const int MeanLifeInFrames = 120, SettlingFrames = 1000, FramesARound = 120, Rounds = 15;

        private static int Main(string[] arguments)
        {
            int bullets = 100_000;
            if (arguments.Length > 0 && !(int.TryParse(arguments[0], out bullets) && bullets >= MeanLifeInFrames))
            {
                Console.Error.WriteLine($"The argument is a number of bullets, at least {MeanLifeInFrames}.");
                return 2;
            }
            using var single = new Pool<Bullet>();
            using var batched = new Pool<Bullet>();
            int volley = bullets / MeanLifeInFrames;
            Contender peer = new("An array with swap-remove", new Packed(), volley);
            Contender[] contenders =
            {
                peer, new("`Spawn`", new Pooled(single), volley), new("`SpawnBatch`", new Batched(batched, volley), volley),
            };
            Array.ForEach(contenders, contender => contender.Play(SettlingFrames));
            for (int round = 0; round < Rounds; round++)
            {
                Array.ForEach(contenders, contender => contender.Times.Add(contender.Play(FramesARound)));
            }

            string runtime = Type.GetType("Mono.Runtime") == null ? ".NET" : "Mono";
            foreach (Contender contender in contenders)
            {
                if (contender.Scene.TotalMoves() != peer.Scene.TotalMoves())
                {
                    Console.Error.WriteLine($"{contender.Name} has not made the moves that the array has.");
                    return 1;
                }
                double[] ratios = peer.Times.Zip(contender.Times, (theirs, ours) => theirs / ours).ToArray();
                Console.WriteLine(string.Format(
                    CultureInfo.InvariantCulture, "| {0} | {1} | {2:F0} µs | {3:F2} | {4:F2} to {5:F2} |",
                    runtime, contender.Name, Median(contender.Times), Median(ratios), ratios.Min(), ratios.Max()));
            }
            return 0;
        }

        private static double Median(IReadOnlyCollection<double> values) => values.OrderBy(value => value).ElementAt(values.Count / 2);

        private sealed class Contender
        {
            private readonly Random random = new(1);
            private readonly int[] volley;
            private int frame;

            internal Contender(string name, IScene scene, int volley) => (Name, Scene, this.volley) = (name, scene, new int[volley]);

            internal string Name { get; }

            internal IScene Scene { get; }

            internal List<double> Times { get; } = new();

            /// <summary>Returns the median time of a frame, in microseconds.</summary>
            internal double Play(int frames)
            {
                var took = new double[frames];
                for (int i = 0; i < frames; i++, frame++)
                {
                    for (int shot = 0; shot < volley.Length; shot++)
                    {
                        volley[shot] = random.Next(1000, 3001);
                    }
                    long start = Stopwatch.GetTimestamp();
                    Scene.Play(volley, frame * 1000 / 60, (frame + 1) * 1000 / 60);
                    took[i] = (Stopwatch.GetTimestamp() - start) * 1e6 / Stopwatch.Frequency;
                }
                return Median(took);
            }
        }
    }
}
