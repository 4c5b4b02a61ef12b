using System;
using System.Collections.Generic;
using System.Linq;
using System.Reflection;
using System.Runtime.InteropServices;
using static Bandolier.Tests.Program;

namespace Bandolier.Tests
{
    internal static class ReloadTests
    {
        private static readonly List<object> Kept = new();
        private static readonly string[] ScriptArguments = { "script" };

        /// <summary>Unity reloads scripts by unloading their domain. .NET has no domains, so there they are only forgotten.</summary>
        public static void PoolsThatAreNeverDisposedOfGoWithTheirScripts()
        {
            ulong before = Settled();
            for (int build = 0; build < 3; build++)
            {
                AppDomain? domain = IsMono ? AppDomain.CreateDomain("scripts") : null;
                if (domain == null)
                {
                    OnThreads(Script);
                }
                domain?.ExecuteAssembly(typeof(ReloadTests).Assembly.Location, ScriptArguments);
                Check(Settled() > before + 1_000_000);
                Kept.Clear();
                if (domain != null)
                {
                    AppDomain.Unload(domain);
                }
                Check(Settled() < before + 10_000);
            }
        }

        /// <summary>Hosts on .NET reload scripts by unloading their load context. Mono has none.</summary>
        public static void APoolInAStaticFieldLetsItsLoadContextGo()
        {
            if (IsMono)
            {
                return;
            }
            ulong before = Settled();
            WeakReference? context = null;
            OnThreads(() => context = RunScriptAndUnload(before));
            for (int i = 0; i < 10 && context!.IsAlive; i++)
            {
                Settled();
            }
            Check(!context!.IsAlive && Settled() < before + 10_000);
        }

        /// <summary>Native code could call managed code only through one of these.</summary>
        public static void TheLibraryMakesNoPointerToManagedCode()
        {
            const BindingFlags All = BindingFlags.Public | BindingFlags.NonPublic | BindingFlags.Static | BindingFlags.Instance;
            MethodInfo[] imports = typeof(Duration).Assembly.GetType("Bandolier.Native", true).GetMethods(All | BindingFlags.DeclaredOnly);
            Check(imports.Length > 50);
            Check(!imports.SelectMany(it => it.GetParameters()).Any(it => typeof(Delegate).IsAssignableFrom(it.ParameterType)));
            string names = System.Text.Encoding.ASCII.GetString(System.IO.File.ReadAllBytes(typeof(Duration).Assembly.Location));
            Check(names.Contains("AddrOfPinnedObject", StringComparison.Ordinal));
            Check(!names.Contains("GetFunctionPointer", StringComparison.Ordinal) && !names.Contains("UnmanagedCallersOnly", StringComparison.Ordinal));
        }

        /// <summary>Leaves pools with callbacks, timers and an open view behind.</summary>
        internal static void Script()
        {
            var structs = new Pool<int>(prewarm: 100_000);
            var objects = new ManagedPool<object>(() => new object(), _ => { }, _ => { }, _ => { });
            structs.InvokeRepeating(structs.Spawn(0), 1f, 1f, 0);
            objects.Get(1f, out _);
            Kept.Add((structs, objects, structs.Pin()));
        }

        /// <summary>.NET Standard does not declare load contexts.</summary>
        private static WeakReference RunScriptAndUnload(ulong bytesBefore)
        {
            Type type = Type.GetType("System.Runtime.Loader.AssemblyLoadContext", true);
            object context = Activator.CreateInstance(type, "scripts", true);
            Assembly Load(Type member) => (Assembly)type.GetMethod("LoadFromAssemblyPath").Invoke(context, new object[] { member.Assembly.Location });
            Load(typeof(Duration));
            Load(typeof(ReloadTests)).EntryPoint.Invoke(null, new object[] { ScriptArguments });
            Check(Settled() > bytesBefore + 1_000_000);
            type.GetMethod("Unload").Invoke(context, null);
            return new WeakReference(context, trackResurrection: true);
        }

        private static ulong Settled()
        {
            for (int i = 0; i < 3; i++)
            {
                GC.Collect();
                GC.WaitForPendingFinalizers();
            }
            return (ulong)TotalAllocatedBytes();
        }

        [DllImport("bandolier_c", EntryPoint = "bandolier_total_allocated_bytes")]
        private static extern UIntPtr TotalAllocatedBytes();
    }
}
