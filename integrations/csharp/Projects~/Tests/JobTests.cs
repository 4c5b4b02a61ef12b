using System;
using System.Collections.Generic;
using System.Linq;
using System.Reflection;
using System.Reflection.Emit;
using System.Threading;
using static Bandolier.Tests.Program;

namespace Bandolier.Tests
{
    internal static class JobTests
    {
        private const BindingFlags Instance = BindingFlags.Public | BindingFlags.NonPublic | BindingFlags.Instance | BindingFlags.DeclaredOnly;

        private static readonly Dictionary<short, OpCode> Codes =
            typeof(OpCodes).GetFields().Select(it => (OpCode)it.GetValue(null)).ToDictionary(it => it.Value);

        public static void JobsMoveSpawnReleaseAndSetTimers()
        {
            using var pool = new Pool<int>();
            pool.SpawnBatch(Enumerable.Range(0, 3000).ToArray());
            using (View<int> view = pool.Pin())
            {
                var parts = new Part<int>[3];
                view.Split(parts);
                OnThreads(parts.Select(part => Schedule(new Replace { Part = part, Spawner = pool.Spawner, Timers = pool.Timers })).ToArray());
            }
            int invokes = 0, expiries = 0;
            pool.Advance(2f, (ref int value, Due<int> due) =>
            {
                Check(due.IsExpiry || due.Event == -value);
                (due.IsExpiry ? ref expiries : ref invokes)++;
            });
            Equal((3000, 3000, 0L), (invokes, expiries, pool.Stats.Live));
        }

        public static void AJobEndsAManagedObjectThroughItsTimers()
        {
            using var pool = new ManagedPool<string>(() => "it");
            Handle<string> handle = pool.Get(out _);
            Timers<string> timers = Unmanaged(pool.Timers);
            OnThreads(() => Check(timers.ReleaseAfter(Unmanaged(handle), 0f)));
            pool.Update(0f);
            Equal((0, 1), (pool.CountActive, pool.CountInactive));
        }

        public static void AStaleCopyThrowsAndNeverReachesALaterPool()
        {
            var pool = new Pool<int>();
            Handle<int> handle = pool.Spawn(0);
            var stale = new Replace { Part = pool.Pin().Runs(), Spawner = pool.Spawner, Timers = pool.Timers };
            pool.Dispose();
            using var later = new Pool<int>();
            using View<int> view = later.Pin();
            foreach (Replace job in new[] { stale, default })
            {
                foreach (Action use in new Action[]
                {
                    job.Execute, () => job.Part.GetEnumerator().MoveNext(), () => job.Spawner.Spawn(0), () => job.Spawner.SpawnBatch(default),
                    () => job.Spawner.Release(handle), () => job.Spawner.ReleaseBatch(default), () => job.Spawner.IsLive(handle),
                    () => job.Spawner.Timers.ReleaseAfter(handle, 1f), () => job.Timers.Invoke(handle, 1f, 0), () => _ = job.Timers.Now,
                })
                {
                    Throws<ObjectDisposedException>(use);
                }
            }
            Equal(0, later.Stats.Capacity);
        }

        public static void AJobThatIsRunningWhenItsViewOrPoolGoesGetsAnException()
        {
            for (int round = 0; round < 100; round++)
            {
                using var pool = new Pool<int>();
                pool.SpawnBatch(new int[2000]);
                View<int> view = pool.Pin();
                (Part<int> part, Spawner<int> spawner, bool wholePool) = (view.Runs(), pool.Spawner, round % 2 == 0);
                int steps = 0, wait = round * 10;
                OnThreads(
                    () => Throws<ObjectDisposedException>(() =>
                    {
                        while (true)
                        {
                            foreach (Entry<int> entry in part.Entries())
                            {
                                spawner.Release(spawner.Spawn(entry.Value++));
                                Interlocked.Increment(ref steps);
                            }
                        }
                    }),
                    () =>
                    {
                        SpinWait.SpinUntil(() => Volatile.Read(ref steps) >= wait);
                        (wholePool ? pool : (IDisposable)view).Dispose();
                    });
            }
        }

        /// <summary>Unity refuses a job with a pointer among its fields, at any depth.</summary>
        public static void TheStructsHoldOnlyNumbers()
        {
            static bool IsPlain(Type type) => type.IsPrimitive
                ? type != typeof(IntPtr) && type != typeof(UIntPtr)
                : type.IsValueType && type.GetFields(Instance).All(field => IsPlain(field.FieldType));
            Check(IsPlain(typeof(Replace)) && !IsPlain(typeof(View<int>)));
        }

        /// <summary>Burst compiles no use of a class or a static field, except in methods that it is told to discard.</summary>
        public static void TheirCodeNeedsNoManagedObject()
        {
            Equal("", string.Join(", ", ManagedUses(JobMethods())));
            Check(ManagedUses(typeof(View<int>).GetMethods(Instance)).Any());
        }

        /// <summary>Under Burst a throw skips <c>finally</c>. A gate would never be left, and its pool would wait for ever.</summary>
        public static void TheirCodeNeverThrowsPastAFinally()
        {
            Equal("", string.Join(", ", ThrowsPastFinally(JobMethods())));
            Check(ThrowsPastFinally(typeof(Pool<int>).GetMethods(Instance)).Any());
        }

        private static IEnumerable<MethodBase> JobMethods()
        {
            Type[] types =
            {
                typeof(Spawner<int>), typeof(Timers<int>), typeof(Part<int>), typeof(RunEnumerator<int>), typeof(EntryEnumerator<int>),
                typeof(Run<int>), typeof(Entry<int>),
            };
            return types.SelectMany(type => type.GetMethods(Instance))
                .Concat(typeof(Duration).GetMethods().Where(method => method.Name == "op_Implicit"));
        }

        private static IEnumerable<string> ManagedUses(IEnumerable<MethodBase> roots)
        {
            OpCode[] managed = { OpCodes.Box, OpCodes.Newarr, OpCodes.Castclass, OpCodes.Isinst, OpCodes.Ldsfld, OpCodes.Stsfld, OpCodes.Ldftn };
            static bool NeedsObject(MethodBase? callee) =>
                callee is { IsStatic: false, DeclaringType: { IsValueType: false } type } && !type.IsSubclassOf(typeof(Exception));
            return from method in Compiled(roots)
                   from step in Instructions(method)
                   where managed.Contains(step.Code) || NeedsObject(step.Callee)
                   select $"{step.Code} in {method.DeclaringType.Name}.{method.Name}";
        }

        private static IEnumerable<string> ThrowsPastFinally(IEnumerable<MethodBase> roots)
        {
            static bool CanThrow(MethodBase? callee) =>
                callee != null && Compiled(new[] { callee }).SelectMany(Instructions).Any(step => step.Code == OpCodes.Throw);
            return from method in Compiled(roots)
                   from clause in method.GetMethodBody()?.ExceptionHandlingClauses ?? Array.Empty<ExceptionHandlingClause>()
                   from step in Instructions(method)
                   where step.Offset >= clause.TryOffset && step.Offset < clause.HandlerOffset + clause.HandlerLength
                   where step.Code == OpCodes.Throw || CanThrow(step.Callee)
                   select $"{method.DeclaringType.Name}.{method.Name}";
        }

        /// <summary>The library's methods that Burst would compile for these.</summary>
        private static IEnumerable<MethodBase> Compiled(IEnumerable<MethodBase> roots)
        {
            var (seen, queue) = (new HashSet<MethodBase>(), new Queue<MethodBase>(roots));
            while (queue.TryDequeue(out MethodBase method))
            {
                bool isDiscarded = method.CustomAttributes.Any(it => it.AttributeType.Name == "BurstDiscardAttribute");
                if (isDiscarded || method.Module != typeof(Duration).Module || !seen.Add(method))
                {
                    continue;
                }
                yield return method;
                foreach (MethodBase callee in Instructions(method).Select(step => step.Callee).OfType<MethodBase>())
                {
                    queue.Enqueue(callee);
                }
            }
        }

        private static IEnumerable<(int Offset, OpCode Code, MethodBase? Callee)> Instructions(MethodBase method)
        {
            byte[] il = method.GetMethodBody()?.GetILAsByteArray() ?? Array.Empty<byte>();
            for (int at = 0; at < il.Length;)
            {
                int offset = at;
                OpCode code = Codes[il[at] == 0xFE ? (short)(0xFE00 | il[at + 1]) : il[at]];
                at += code.Size;
                MethodBase? callee = code.OperandType != OperandType.InlineMethod ? null : method.Module.ResolveMethod(
                    BitConverter.ToInt32(il, at), method.DeclaringType.GetGenericArguments(), method.IsGenericMethod ? method.GetGenericArguments() : null);
                yield return (offset, code, callee);
                at += code.OperandType switch
                {
                    OperandType.InlineNone => 0,
                    OperandType.ShortInlineBrTarget or OperandType.ShortInlineI or OperandType.ShortInlineVar => 1,
                    OperandType.InlineVar => 2,
                    OperandType.InlineI8 or OperandType.InlineR => 8,
                    OperandType.InlineSwitch => 4 + (4 * BitConverter.ToInt32(il, at)),
                    _ => 4,
                };
            }
        }

        private static T Unmanaged<T>(T value)
            where T : unmanaged => value;

        private static Action Schedule(Replace job) => Unmanaged(job).Execute;

        /// <summary>Replaces each object by its negative, which has a lifespan and an invoke.</summary>
        private struct Replace
        {
            public Part<int> Part;
            public Spawner<int> Spawner;
            public Timers<int> Timers;

            public readonly void Execute()
            {
                foreach (Entry<int> entry in Part.Entries())
                {
                    Check(Spawner.Release(entry.Handle) && !Spawner.IsLive(entry.Handle));
                    Timers.Invoke(Spawner.Spawn(-entry.Value, lifespan: 2f), 1f, entry.Value);
                }
            }
        }
    }
}
