// As much of UnityEngine as the samples and tests use. What matters is how a destroyed object behaves: it equals null,
// and whatever would reach the engine throws.
using System;
using System.Collections.Generic;
using System.Linq;
using System.Reflection;

#pragma warning disable CA1051, CA1710, CA1716, CA1720 // The names and fields are Unity's.

namespace UnityEngine
{
    public struct Vector3
    {
        public float x, y, z;

        public Vector3(float x, float y, float z) => (this.x, this.y, this.z) = (x, y, z);

        public static Vector3 operator +(Vector3 a, Vector3 b) => new(a.x + b.x, a.y + b.y, a.z + b.z);

        public static Vector3 operator *(Vector3 a, float d) => new(a.x * d, a.y * d, a.z * d);
    }

    public static class Time
    {
        public static float deltaTime { get; internal set; }
    }

    [AttributeUsage(AttributeTargets.Field)]
    public sealed class SerializeField : Attribute
    {
    }

    public sealed class MissingReferenceException : SystemException
    {
    }

    public abstract class Object
    {
        internal abstract GameObject Whole { get; }

        public static implicit operator bool(Object? exists) => exists != null;

        public static bool operator ==(Object? x, Object? y) => x is null || y is null ? IsNull(x) && IsNull(y) : ReferenceEquals(x, y);

        public static bool operator !=(Object? x, Object? y) => !(x == y);

        /// <summary>It takes effect at the end of the frame.</summary>
        public static void Destroy(GameObject obj) => Scene.Doomed.Add(obj);

        public static void DestroyImmediate(GameObject obj)
        {
            if (obj)
            {
                obj.Send("OnDestroy");
                obj.IsDestroyed = true;
            }
        }

        public static T Instantiate<T>(T original)
            where T : MonoBehaviour
        {
            _ = original.gameObject;
            var copy = (T)original.MemberwiseClone();
            new GameObject().Attach(copy).Send("Awake");
            return copy;
        }

        public override bool Equals(object? obj) => obj is Object or null && this == (Object?)obj;

        public override int GetHashCode() => base.GetHashCode();

        private protected T IfAlive<T>(T value) => this ? value : throw new MissingReferenceException();

        private static bool IsNull(Object? it) => it is null || it.Whole.IsDestroyed;
    }

    public sealed class GameObject : Object
    {
        private readonly Transform place = new();
        private MonoBehaviour? script;
        private bool isActive = true;

        public GameObject()
        {
            place.Owner = this;
            Scene.Objects.Add(this);
        }

        public bool activeSelf => IfAlive(isActive);

        public Transform transform => IfAlive(place);

        internal bool IsDestroyed { get; set; }

        internal override GameObject Whole => this;

        public void SetActive(bool value) => isActive = IfAlive(value);

        internal GameObject Attach(MonoBehaviour behaviour)
        {
            script = behaviour;
            return behaviour.Owner = this;
        }

        internal void Send(string message) =>
            script?.GetType().GetMethod(message, BindingFlags.Instance | BindingFlags.NonPublic)?.Invoke(script, null);
    }

    public class Component : Object
    {
        public GameObject gameObject => IfAlive(Owner);

        public Transform transform => gameObject.transform;

        internal GameObject Owner { get; set; } = null!;

        internal override GameObject Whole => Owner;
    }

    public sealed class Transform : Component
    {
        private Vector3 at;

        public Vector3 position { get => IfAlive(at); set => at = IfAlive(value); }
    }

    public class MonoBehaviour : Component
    {
    }

    /// <summary>Plays the engine's part.</summary>
    internal static class Scene
    {
        internal static List<GameObject> Objects { get; } = new();

        internal static List<GameObject> Doomed { get; } = new();

        internal static void Frame(float deltaTime)
        {
            Time.deltaTime = deltaTime;
            foreach (GameObject it in Objects.ToArray().Where(it => it && it.activeSelf))
            {
                it.Send("Update");
            }
            Doomed.ForEach(Object.DestroyImmediate);
            Doomed.Clear();
        }

        /// <summary>Destroys every object, the newest first.</summary>
        internal static void Unload()
        {
            Objects.Reverse();
            Objects.ForEach(Object.DestroyImmediate);
            Objects.Clear();
        }
    }
}
