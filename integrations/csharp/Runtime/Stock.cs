#nullable enable
using System;
using System.Collections.Concurrent;
using System.Collections.Generic;
using System.Runtime.CompilerServices;
using System.Threading;

namespace Bandolier
{
    /// <summary>One object of a <see cref="ManagedPool{T}"/>, for as long as the pool has it.</summary>
    internal sealed class Member<T>
        where T : class
    {
        private ulong handle;

        internal Member(T target) => (Target, Age) = (target, new LinkedListNode<Member<T>>(this));

        internal T Target { get; }

        /// <summary>Its place in the order of the uses. It is kept, so that a use makes no garbage.</summary>
        internal LinkedListNode<Member<T>> Age { get; }

        /// <summary>It is null while the object is not in use. Any thread may read it.</summary>
        internal Handle<T> Handle
        {
            get => new(Volatile.Read(ref handle));
            set => Volatile.Write(ref handle, value.Bits);
        }

        /// <summary>Whether the engine has destroyed the object. Unity then makes it equal to null.</summary>
        internal bool IsDestroyed
        {
            get
            {
                try
                {
                    return Target.Equals(null);
                }
                catch (NullReferenceException)
                {
                    // Its Equals does not expect null, so it is not one that an engine destroys.
                    return false;
                }
            }
        }

        /// <summary>Runs a callback, unless the object has been destroyed. Returns false if it throws.</summary>
        internal bool Call(Action<T>? callback, ref FirstException first)
        {
            try
            {
                if (callback != null && !IsDestroyed)
                {
                    callback(Target);
                }
                return true;
            }
            catch (Exception thrown)
            {
                first.Keep(thrown);
                return false;
            }
        }
    }

    /// <summary>Creates and destroys the objects of a <see cref="ManagedPool{T}"/>, and keeps the inactive ones.</summary>
    internal sealed class Stock<T>
        where T : class
    {
        private readonly Func<T> create;
        private readonly Action<T>? onDestroy;
        private readonly int maxSize;
        private readonly ConcurrentDictionary<T, Member<T>> members = new(new Identity());

        /// <summary>The last is reused first, since it is the warmest.</summary>
        private readonly List<Member<T>> inactive = new();
        private int swept;

        internal Stock(Func<T> create, Action<T>? onDestroy, int maxSize) =>
            (this.create, this.onDestroy, this.maxSize) = (create, onDestroy, maxSize);

        internal int CountInactive => inactive.Count;

        internal bool HasRoom => inactive.Count < maxSize;

        /// <summary>Any thread may call this.</summary>
        internal Handle<T> HandleOf(T? target) =>
            target != null && members.TryGetValue(target, out Member<T>? member) ? member.Handle : default;

        internal void AddInactive() => inactive.Add(Create());

        /// <summary>An inactive object, or else a new one.</summary>
        internal Member<T> Take()
        {
            while (Pop() is Member<T> member)
            {
                if (!member.IsDestroyed)
                {
                    return member;
                }
                Forget(member);
            }
            return Create();
        }

        /// <summary>Takes back an object whose use has ended.</summary>
        internal void Put(Member<T> member, ref FirstException first)
        {
            if (HasRoom && !member.IsDestroyed)
            {
                inactive.Add(member);
            }
            else
            {
                Destroy(member, ref first);
            }
        }

        internal void Destroy(Member<T> member, ref FirstException first)
        {
            Forget(member);
            member.Call(onDestroy, ref first);
        }

        internal void Clear(ref FirstException first)
        {
            while (Pop() is Member<T> member)
            {
                Destroy(member, ref first);
            }
        }

        internal void Forget(Member<T> member) => members.TryRemove(member.Target, out _);

        /// <summary>Looks at up to this many inactive objects, in rotation, and forgets those that have been destroyed.</summary>
        internal void Sweep(int most)
        {
            // It goes downwards, so the last object, which fills a gap, has just had its turn.
            if (swept == 0 || swept > inactive.Count || most >= inactive.Count)
            {
                swept = inactive.Count;
            }
            for (int end = Math.Max(swept - most, 0); swept > end;)
            {
                swept--;
                if (inactive[swept].IsDestroyed)
                {
                    Forget(inactive[swept]);
                    inactive[swept] = inactive[^1];
                    Pop();
                }
            }
        }

        private Member<T> Create()
        {
            T target = create() ?? throw new InvalidOperationException("createFunc has returned null.");
            return members[target] = new Member<T>(target);
        }

        private Member<T>? Pop()
        {
            if (inactive.Count == 0)
            {
                return null;
            }
            Member<T> last = inactive[^1];
            inactive.RemoveAt(inactive.Count - 1);
            return last;
        }

        /// <summary>Two objects may be equal by value, as records are, and their hash codes may change.</summary>
        private sealed class Identity : IEqualityComparer<T>
        {
            public bool Equals(T x, T y) => ReferenceEquals(x, y);

            public int GetHashCode(T obj) => RuntimeHelpers.GetHashCode(obj);
        }
    }
}
