using System;
using System.Collections.Generic;
using System.Linq;
using System.Reflection;
using System.Runtime.CompilerServices;
using System.Threading.Tasks;

namespace Bandolier.Tests
{
    /// <summary>Runs each public method of the classes whose names end in Tests. It needs no framework, so Mono can too.</summary>
    internal static class Program
    {
        internal static bool IsMono => Type.GetType("Mono.Runtime") != null;

        internal static void Equal<T>(T expected, T actual, [CallerLineNumber] int line = 0)
        {
            if (!EqualityComparer<T>.Default.Equals(expected, actual))
            {
                throw new InvalidOperationException($"line {line}: expected {expected}, got {actual}");
            }
        }

        internal static void Check(bool condition, [CallerLineNumber] int line = 0) => Equal(true, condition, line);

        internal static void Throws<T>(Action action, [CallerLineNumber] int line = 0)
            where T : Exception
        {
            try
            {
                action();
            }
            catch (T)
            {
                return;
            }
            throw new InvalidOperationException($"line {line}: no {typeof(T).Name}");
        }

        /// <summary>Runs each on a new thread, and waits for them all.</summary>
        internal static void OnThreads(params Action[] actions) =>
            Task.WaitAll(actions.Select(action => Task.Factory.StartNew(action, default, TaskCreationOptions.LongRunning, TaskScheduler.Default)).ToArray());

        private static int Main(string[] arguments)
        {
            if (arguments.Length > 0)
            {
                ReloadTests.Script();
                return 0;
            }
            MethodInfo[] tests = typeof(Program).Assembly.GetTypes()
                .Where(type => type.Name.EndsWith("Tests", StringComparison.Ordinal))
                .SelectMany(type => type.GetMethods(BindingFlags.Public | BindingFlags.Static))
                .ToArray();
            int failed = 0;
            foreach (MethodInfo test in tests)
            {
                try
                {
                    test.Invoke(null, null);
                }
                catch (TargetInvocationException failure)
                {
                    failed++;
                    Console.WriteLine($"{test.Name} FAILED: {failure.InnerException}");
                }
            }
            Console.WriteLine($"{(IsMono ? "Mono" : ".NET")}: {tests.Length - failed} of {tests.Length} tests passed");
            return failed == 0 && tests.Length > 0 ? 0 : 1;
        }
    }
}
