using System;
using System.Linq;
using System.Reflection;
using Bandolier.Samples;
using UnityEngine;
using static Bandolier.Tests.Program;
using static UnityEngine.Object;

namespace Bandolier.Tests
{
    /// <summary>Every callback here throws if it is given an object that has been destroyed.</summary>
    internal static class UnityTests
    {
        public static void TheStandInTreatsADestroyedObjectAsUnityDoes()
        {
            var it = new GameObject();
            Check(it != null && !it.Equals(null));
            DestroyImmediate(it!);
            Check(it == null && it!.Equals(null) && !it && it is not null);
            Throws<MissingReferenceException>(() => it!.SetActive(true));
        }

        public static void DestroyedActiveObjectsGetNoMoreTimersAndLeave()
        {
            using ManagedPool<GameObject> pool = NewPool(maxActive: 200);
            GameObject[] objects = Get(pool, 200);
            foreach (GameObject it in objects)
            {
                pool.InvokeRepeating(pool.HandleOf(it), 0.01f, 0.01f, 0);
            }
            pool.ReleaseAfter(pool.HandleOf(objects[1]), 0f);
            Array.ForEach(objects[1..], DestroyImmediate);
            int calls = 0;
            pool.Update(1f, (_, _) => calls++);
            Equal((100, 1, 1L, 1L), (calls, pool.CountAll, pool.Stats.Live, pool.Stats.Timers));
        }

        public static void APoolThatIsFullOfDestroyedObjectsHasRoom()
        {
            using ManagedPool<GameObject> pool = NewPool(maxActive: 1000);
            GameObject[] objects = Get(pool, 1000);
            foreach (int victim in new[] { 999, 0, 500 })
            {
                DestroyImmediate(objects[victim]);
                Check(pool.Get() != null && pool.Get() is null);
                pool.Update(0f);
            }
        }

        public static void DestroyedInactiveObjectsAreReplaced()
        {
            using ManagedPool<GameObject> pool = NewPool(maxActive: 20);
            pool.Prewarm(20);
            Scene.Unload();
            Check(Get(pool, 20).All(it => it.activeSelf));

            // A static pool outlives play mode, if the domain is not reloaded.
            Scene.Unload();
            pool.Prewarm(10);
            Equal((0, 10), (pool.CountActive, pool.CountInactive));
            Scene.Unload();
            pool.Prewarm(20);
            Check(Scene.Objects.Count == 20 && Get(pool, 20).All(it => it.activeSelf) && Scene.Objects.Count == 20);
        }

        public static void DestroyedObjectsThatNothingAsksForLeaveInTime()
        {
            using ManagedPool<GameObject> pool = NewPool();
            GameObject[] objects = Get(pool, 640);
            Array.ForEach(objects[..320], it => pool.Release(it));
            Array.ForEach(objects.Where((_, i) => i % 2 == 0).ToArray(), DestroyImmediate);
            for (int frame = 0; frame < 10; frame++)
            {
                pool.Update(0f);
            }
            Equal((160, 160), (pool.CountActive, pool.CountInactive));
        }

        public static void NoCallIsTrippedByADestroyedObject()
        {
            ManagedPool<GameObject> pool = NewPool();
            GameObject[] objects = Get(pool, 6);
            pool.Release(objects[5]);
            pool.ReleaseAfter(pool.HandleOf(objects[4]), 1f);
            pool.Update(1f, (it, _) => DestroyImmediate(it));
            Equal(1, pool.CountInactive);

            Scene.Unload();
            Check(!pool.TryFind(pool.HandleOf(objects[0]), out _) && pool.Release(objects[1]) && !pool.Release(objects[1]));
            Equal((2, 1), (pool.CountActive, pool.CountInactive));
            pool.Clear();
            pool.Dispose();
            Equal(0, Scene.Doomed.Count);
        }

        public static void AnEqualsThatCannotTakeNullIsNoDestroyedObject()
        {
            using var pool = new ManagedPool<Careless>(() => new Careless());
            Careless? first = pool.Get();
            Check(pool.Release(first) && ReferenceEquals(first, pool.Get()));
        }

        public static void TheGunFiresItsMagazineAndGetsItBack()
        {
            Scene.Unload();
            Gun gun = NewGun();
            Bullet[] shots = Enumerable.Range(0, 20).Select(_ => gun.Fire()!).ToArray();
            Check(gun.Fire() is null && shots.All(shot => shot.gameObject.activeSelf));
            shots[0].gameObject.Send("OnTriggerEnter");
            shots[0].gameObject.Send("OnTriggerEnter");
            Destroy(shots[1].gameObject);
            for (int frame = 1; frame < 2 * 144; frame++)
            {
                Scene.Frame(1f / 144);
                Check(Math.Abs(shots[2].transform.position.x) < 0.52f);
            }
            Check(shots[2].transform.position.z > 19.9f && shots.Count(shot => shot && shot.gameObject.activeSelf) == 18);
            Scene.Frame(1f / 144);
            Check(!shots.Any(shot => shot && shot.gameObject.activeSelf));

            Bullet[] again = Enumerable.Range(0, 20).Select(_ => gun.Fire()!).ToArray();
            Equal(19, again.Count(shots.Contains));
            DestroyImmediate(gun.gameObject);
            Scene.Frame(0);
            Check(!again.Any(shot => shot));

            // Here the bullets go before the gun.
            Bullet? last = NewGun().Fire();
            Scene.Unload();
            Check(last is not null && !last);
        }

        private static Gun NewGun()
        {
            var (gun, prefab) = (new Gun(), new Bullet());
            new GameObject().Attach(prefab).SetActive(false);
            typeof(Gun).GetField("prefab", BindingFlags.Instance | BindingFlags.NonPublic).SetValue(gun, prefab);
            new GameObject().Attach(gun).Send("Awake");
            return gun;
        }

        private static ManagedPool<GameObject> NewPool(int maxActive = 0)
        {
            Scene.Unload();
            Scene.Doomed.Clear();
            return new(() => new GameObject(), it => it.SetActive(true), it => it.SetActive(false), it => Destroy(it.transform.gameObject), maxActive: maxActive);
        }

        private static GameObject[] Get(ManagedPool<GameObject> pool, int count) => Enumerable.Range(0, count).Select(_ => pool.Get()!).ToArray();

        private sealed class Careless
        {
            public override bool Equals(object obj) => obj.GetType() == GetType();

            public override int GetHashCode() => 0;
        }
    }
}
